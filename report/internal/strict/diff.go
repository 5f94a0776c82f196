package strict

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
)

var (
	rawType  = reflect.TypeFor[json.RawMessage]()
	timeType = reflect.TypeFor[time.Time]()
)

// A Difference is a place at which two values differ, as a path for jq, with the two values there.
type Difference struct{ Path, A, B string }

// Diff returns the first difference between the stored fields of a and b, or nil.
func Diff[T any](a, b T) *Difference {
	d := diff(reflect.ValueOf(a), reflect.ValueOf(b))
	if d != nil {
		d.Path = strings.TrimPrefix(d.Path, ".")
	}
	return d
}

func diff(a, b reflect.Value) *Difference {
	switch t := a.Type(); {
	case t == rawType || t == timeType || t.Kind() == reflect.Map:
		if canonical(a) == canonical(b) {
			return nil
		}
	case t.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return diff(a.Elem(), b.Elem())
	case t.Kind() == reflect.Struct:
		for _, f := range fieldsOf(t) {
			if d := diff(a.FieldByIndex(f.Index), b.FieldByIndex(f.Index)); d != nil {
				d.Path = "." + f.Name + d.Path
				return d
			}
		}
		return nil
	case t.Kind() == reflect.Slice:
		return diffLists(a, b)
	case a.Equal(b):
		return nil
	}
	return &Difference{A: fmt.Sprintf("%.200s", canonical(a)), B: fmt.Sprintf("%.200s", canonical(b))}
}

func diffLists(a, b reflect.Value) *Difference {
	if a.Len() != b.Len() {
		return &Difference{A: fmt.Sprintf("a list of %d", a.Len()), B: fmt.Sprintf("a list of %d", b.Len())}
	}
	for i := range a.Len() {
		if d := diff(a.Index(i), b.Index(i)); d != nil {
			d.Path = fmt.Sprintf("[%d]%s", i, d.Path)
			return d
		}
	}
	return nil
}

// canonical returns v as JSON with sorted keys and no spaces.
func canonical(v reflect.Value) string {
	if v.Kind() == reflect.Map && v.Len() == 0 {
		return "{}"
	}
	text, err := json.Marshal(v.Interface())
	if err != nil {
		return fmt.Sprint(v.Interface())
	}
	var tree any
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if v.Type() == rawType && d.Decode(&tree) == nil {
		text, _ = json.Marshal(tree) // what was decoded from JSON always marshals
	}
	return string(text)
}
