// Package strict reads JSON in a way that leaves no room for two readers to disagree, and names
// the first difference between two values.
package strict

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/go-faster/jx"
)

// Unmarshal is json.Unmarshal, except that a known key may be neither repeated nor in another case.
// encoding/json takes "P99" for "p99" and merges repeated objects; jq does neither.
func Unmarshal(data []byte, into any) error {
	w := walker{json: jx.DecodeBytes(data), room: 1<<20 + maxGrowth*int64(len(data))}
	if err := w.value(reflect.TypeOf(into)); err != nil {
		return cmp.Or(w.fault, err)
	}
	return json.Unmarshal(data, into)
}

// maxGrowth bounds the memory that lists take for each byte of their text. Three bytes, "{},", would
// otherwise make a struct of any size.
const maxGrowth = 8

type walker struct {
	json  *jx.Decoder
	fault error // kept apart from what jx returns, which it wraps in words of its own
	room  int64
}

func (w *walker) value(t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch next := w.json.Next(); {
	case next == jx.Array && t.Kind() == reflect.Slice && t != rawType:
		return w.list(t.Elem())
	case next == jx.Object && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return w.object(t)
	}
	return w.json.Skip()
}

func (w *walker) list(element reflect.Type) error {
	return w.json.Arr(func(*jx.Decoder) error {
		w.room -= int64(element.Size())
		if w.room < 0 {
			w.fault = errors.New("a list has too many entries that hold next to nothing")
			return w.fault
		}
		return w.value(element)
	})
}

func (w *walker) object(t reflect.Type) error {
	seen := map[string]bool{}
	return w.json.Obj(func(_ *jx.Decoder, key string) error {
		if seen[key] {
			w.fault = fmt.Errorf("%.64q is given twice", key)
			return w.fault
		}
		seen[key] = true
		if t.Kind() == reflect.Map {
			return w.value(t.Elem())
		}
		for _, f := range Fields(t) {
			if key == f.Name {
				return w.value(f.Type)
			}
		}
		w.fault = InOtherCase(key, Fields(t))
		return cmp.Or(w.fault, w.json.Skip())
	})
}

// InOtherCase returns an error if a key that names none of the fields would name one but for its case.
func InOtherCase(key string, fields []reflect.StructField) error {
	for _, f := range fields {
		if strings.EqualFold(key, f.Name) {
			return fmt.Errorf("%q differs from %s only in case", key, f.Name)
		}
	}
	return nil
}

var fieldCache sync.Map

// Fields lists the stored fields of a struct, those of embedded structs too, by their JSON names.
func Fields(t reflect.Type) []reflect.StructField {
	if known, ok := fieldCache.Load(t); ok {
		return known.([]reflect.StructField)
	}
	var fields []reflect.StructField
	for _, f := range reflect.VisibleFields(t) {
		f.Name, _, _ = strings.Cut(f.Tag.Get("json"), ",")
		if f.Name != "" && f.Name != "-" {
			fields = append(fields, f)
		}
	}
	fieldCache.Store(t, fields)
	return fields
}
