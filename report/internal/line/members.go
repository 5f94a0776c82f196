package line

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/strict"
)

// A reader decodes the next JSON value into a variable of one type. Checking a run is mostly reading
// its lines, which strict.Unmarshal would go over twice.
type reader func(*jx.Decoder, reflect.Value) error

var readLine = readerOf(reflect.TypeFor[decoded]())

func readerOf(t reflect.Type) reader {
	switch {
	case t == reflect.TypeFor[[]int64]():
		return readTimes
	case t.Kind() == reflect.Struct:
		return objectReader(t)
	case t.Kind() == reflect.Pointer:
		read := readerOf(t.Elem())
		return func(d *jx.Decoder, into reflect.Value) error {
			into.Set(reflect.New(t.Elem()))
			return read(d, into.Elem())
		}
	case t.Kind() == reflect.Slice:
		read := readerOf(t.Elem())
		return func(d *jx.Decoder, into reflect.Value) error {
			return d.Arr(func(d *jx.Decoder) error {
				into.Grow(1)
				into.SetLen(into.Len() + 1)
				entry := into.Index(into.Len() - 1)
				entry.SetZero()
				return read(d, entry)
			})
		}
	}
	return readScalar
}

// readTimes does without reflection for each entry, since the times of chunks are most of a line.
func readTimes(d *jx.Decoder, into reflect.Value) error {
	times := into.Addr().Interface().(*[]int64)
	return d.Arr(func(d *jx.Decoder) error {
		us, err := d.Int64()
		*times = append(*times, us)
		return err
	})
}

func readScalar(d *jx.Decoder, into reflect.Value) error {
	switch into.Kind() {
	case reflect.Int, reflect.Int64:
		v, err := d.Int64()
		if into.OverflowInt(v) {
			return strconv.ErrRange
		}
		into.SetInt(v)
		return err
	case reflect.String:
		v, err := d.Str()
		into.SetString(v)
		return err
	case reflect.Bool:
		v, err := d.Bool()
		into.SetBool(v)
		return err
	case reflect.Float64:
		raw, err := d.Raw()
		v, syntax := strconv.ParseFloat(string(bytes.TrimSpace(raw)), 64)
		into.SetFloat(v)
		return cmp.Or(err, syntax)
	}
	return fmt.Errorf("a line cannot hold a %s", into.Type())
}

// objectReader skips unknown keys. It refuses a known one that is repeated or in another case, since
// JSON readers differ on which value those have.
func objectReader(t reflect.Type) reader {
	fields := strict.Fields(t)
	place := map[string]int{}
	var readers []reader
	for i, f := range fields {
		place[f.Name] = i
		readers = append(readers, readerOf(f.Type))
	}
	return func(d *jx.Decoder, into reflect.Value) error {
		var seen [128]bool // by place
		var fault error    // kept apart from what jx returns, which it wraps in words of its own
		err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
			i, known := place[string(key)]
			switch {
			case !known:
				fault = cmp.Or(strict.InOtherCase(string(key), fields), d.Skip())
				return fault
			case seen[i]:
				fault = fmt.Errorf("%s is given twice", key)
			case d.Next() == jx.Null:
				fault = d.Null()
			default:
				if err := readers[i](d, into.FieldByIndex(fields[i].Index)); err != nil {
					fault = fmt.Errorf("%s: %w", key, err)
				}
			}
			seen[i] = true
			return fault
		})
		return cmp.Or(fault, err)
	}
}
