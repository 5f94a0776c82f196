package line

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// A Decoder reads lines. The zero value is ready.
type Decoder struct {
	json jx.Decoder
	line decoded
}

type decoded struct {
	record.Record
	Shown
}

// Decode reads and validates one line. The record's slices are reused by the next call.
func (d *Decoder) Decode(text []byte) (*record.Record, error) {
	l := &d.line
	*l = decoded{Record: record.Record{ChunksUS: l.ChunksUS[:0], ChunkTokens: l.ChunkTokens[:0], Doubts: l.Doubts[:0]}}
	d.json.ResetBytes(text)
	if err := lineMembers.read(&d.json, l); err != nil {
		return nil, err
	}
	if d.json.Next() != jx.Invalid || !errors.Is(d.json.Skip(), io.EOF) {
		return nil, errors.New("text follows the record")
	}
	r := &l.Record
	if err := Validate(r); err != nil {
		return nil, err
	}
	return r, errors.Join(agree("ttft_ms", l.TTFT, TTFT, r), agree("e2e_ms", l.E2E, E2E, r), agree("send_lag_ms", l.SendLag, SendLag, r))
}

func agree(name string, shown *float64, figure func(*record.Record) (int64, bool), r *record.Record) error {
	us, known := figure(r)
	if known == (shown != nil) && (!known || *shown == float64(us)/1000) {
		return nil
	}
	stored := "null"
	if shown != nil {
		stored = strconv.FormatFloat(*shown, 'f', -1, 64)
	}
	return fmt.Errorf("%s is %s, but the line's own times give %s", name, stored, millis(nil, "", figure, r))
}

// members says how to read each known key of an object.
type members[T any] map[string]member[T]

type member[T any] struct {
	bit  uint64
	read func(*jx.Decoder, *T) error
}

func object[T any](readers map[string]func(*jx.Decoder, *T) error) members[T] {
	m := members[T]{}
	for key, read := range readers {
		m[key] = member[T]{1 << len(m), read}
	}
	return m
}

// read skips unknown keys. It refuses a known one that is repeated or in another case, since JSON
// readers differ on which value those have.
func (m members[T]) read(d *jx.Decoder, into *T) error {
	var seen uint64
	var fault error // kept apart from what jx returns, which it wraps in words of its own
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		f, known := m[string(key)]
		switch {
		case !known:
			fault = m.skip(d, key)
		case seen&f.bit != 0:
			fault = fmt.Errorf("%s is given twice", key)
		case d.Next() == jx.Null:
			fault = d.Null()
		default:
			if err := f.read(d, into); err != nil {
				fault = fmt.Errorf("%s: %w", key, err)
			}
		}
		seen |= f.bit
		return fault
	})
	if fault != nil {
		return fault
	}
	return err
}

func (m members[T]) skip(d *jx.Decoder, key []byte) error {
	for name := range m {
		if bytes.EqualFold(key, []byte(name)) {
			return fmt.Errorf("%q differs from %s only in case", key, name)
		}
	}
	return d.Skip()
}

func readInt[T integer](d *jx.Decoder, into *T) error {
	v, err := d.Int64()
	if *into = T(v); err == nil && int64(*into) != v {
		return strconv.ErrRange
	}
	return err
}

func readNew[T any](d *jx.Decoder, into **T, read func(*jx.Decoder, *T) error) error {
	*into = new(T)
	return read(d, *into)
}

func readList[T any](d *jx.Decoder, into *[]T, read func(*jx.Decoder, *T) error) error {
	return d.Arr(func(d *jx.Decoder) error {
		var zero T
		*into = append(*into, zero)
		return read(d, &(*into)[len(*into)-1])
	})
}

func readText[T ~string](d *jx.Decoder, into *T) error {
	s, err := d.Str()
	*into = T(s)
	return err
}

func readBool(d *jx.Decoder, into *bool) (err error) {
	*into, err = d.Bool()
	return err
}

func readFloat(d *jx.Decoder, into *float64) error {
	raw, err := d.Raw()
	if err == nil {
		*into, err = strconv.ParseFloat(string(bytes.TrimSpace(raw)), 64)
	}
	return err
}
