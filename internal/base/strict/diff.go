package strict

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/jsonfile"
)

var (
	rawType  = reflect.TypeFor[json.RawMessage]()
	timeType = reflect.TypeFor[time.Time]()
)

// A Difference is a place at which two values differ, as a path for jq, with the two values there.
type Difference struct{ Path, A, B string }

// Options adapt Diff to one kind of document. Either may be nil.
type Options struct {
	// Adopt is given pointers to the two values at each place before they are compared. It copies
	// from the first to the second whatever may differ.
	Adopt func(a, b any)
	// Name is given an entry of a list, and may return what a path calls it in place of its index.
	Name func(entry any) string
}

// Diff returns the first difference between the stored fields of a and b, or nil.
func Diff[T any](a, b *T, o Options) *Difference {
	d := o.diff(reflect.ValueOf(a), reflect.ValueOf(b))
	if d != nil {
		d.Path = strings.TrimPrefix(d.Path, ".")
	}
	return d
}

func (o Options) diff(a, b reflect.Value) *Difference {
	if o.Adopt != nil && a.CanAddr() {
		o.Adopt(a.Addr().Interface(), b.Addr().Interface())
	}
	switch t := a.Type(); {
	case t == rawType || t == timeType || t.Kind() == reflect.Map:
		if canonical(a) == canonical(b) {
			return nil
		}
	case t.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return o.diff(a.Elem(), b.Elem())
	case t.Kind() == reflect.Struct:
		for _, f := range Fields(t) {
			if d := o.diff(a.FieldByIndex(f.Index), b.FieldByIndex(f.Index)); d != nil {
				d.Path = "." + f.Name + d.Path
				return d
			}
		}
		return nil
	case t.Kind() == reflect.Slice:
		return o.diffLists(a, b)
	case a.Equal(b):
		return nil
	}
	return &Difference{A: fmt.Sprintf("%.200s", canonical(a)), B: fmt.Sprintf("%.200s", canonical(b))}
}

func (o Options) diffLists(a, b reflect.Value) *Difference {
	if a.Len() != b.Len() {
		return &Difference{A: fmt.Sprintf("a list of %d", a.Len()), B: fmt.Sprintf("a list of %d", b.Len())}
	}
	for i := range a.Len() {
		if d := o.diff(a.Index(i), b.Index(i)); d != nil {
			d.Path = "[" + o.name(b.Index(i), i) + "]" + d.Path
			return d
		}
	}
	return nil
}

func (o Options) name(entry reflect.Value, index int) string {
	if o.Name != nil {
		if name := o.Name(entry.Interface()); name != "" {
			return strconv.Quote(name)
		}
	}
	return strconv.Itoa(index)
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
	if v.Type() == rawType {
		tree, _ := jsonfile.Tree(text) // it was marshalled just now
		text, _ = json.Marshal(tree)   // what was decoded from JSON always marshals
	}
	return string(text)
}
