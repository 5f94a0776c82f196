package spec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/yamlfile"
)

// A layer is a source of settings. Each beats those before it.
type layer int

const (
	inDefaults layer = iota
	inPhase
	forAllPhases
	forOnePhase
)

func (l layer) inFile() bool { return l <= inPhase }

// An origin is where a setting was written. That of an override has no line.
type origin struct {
	yamlfile.Place
	layer layer
	index int // of the phase or the override, so that no two of them share an origin
}

// A setting is one key and where it was written. A key that holds others, and any key inside a list,
// has no value: it only marks the place.
type setting struct {
	at    origin
	value reflect.Value
	typ   reflect.Type
	// whole marks a key that replaces what lower layers have under it, rather than add to it.
	whole bool
}

// settings are the keys of a phase, or of the top level, by dotted path. Layers are merged and
// contradictions settled in this form, since it tells unset from zero and remembers origins.
type settings map[string]setting

func (s settings) has(path string) bool {
	_, ok := s[path]
	return ok
}

// at returns the origin of path, or of the nearest key above it that was written.
func (s settings) at(path string) origin {
	for !s.has(path) && path != "" {
		path = path[:max(0, strings.LastIndex(path, "."))]
	}
	return s[path].at
}

// paths returns the keys in the order in which they were written.
func (s settings) paths() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(cmp.Compare(s[a].at.Line, s[b].at.Line), cmp.Compare(a, b))
	})
}

// remove takes out path with all that is under it, and returns that.
func (s settings) remove(path string) settings {
	removed := settings{}
	if !s.has(path) {
		return removed
	}
	for p, v := range s {
		if p == path || strings.HasPrefix(p, path+".") {
			removed[p] = v
			delete(s, p)
		}
	}
	return removed
}

// merge lays upper over s. Two overrides may set the same key only to the same value.
func (s settings) merge(upper settings) error {
	for _, path := range upper.paths() {
		old, v := s[path], upper[path]
		if old.value.IsValid() && v.value.IsValid() && old.at.layer == v.at.layer &&
			!reflect.DeepEqual(old.value.Interface(), v.value.Interface()) {
			return v.at.Errorf("give it once", "%s is already set to something else by %s", path, old.at)
		}
	}
	for path, v := range upper {
		if v.whole {
			s.remove(path)
		}
	}
	maps.Copy(s, upper)
	return nil
}

// fill writes the setting at path into v, or if v is a struct, the settings under it.
func (s settings) fill(v reflect.Value, path string) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if value := s[path].value; value.IsValid() {
		v.Set(value)
		return
	}
	for _, f := range fieldsOf(v.Type()) {
		if inner := join(path, f.key); s.has(inner) {
			s.fill(v.Field(f.index), inner)
		}
	}
}

// checkRequired returns an error if the mapping at path lacks a key that it needs.
func (s settings) checkRequired(path string) error {
	set := s[path]
	if set.typ == nil || set.typ.Kind() != reflect.Struct || set.value.IsValid() {
		return nil
	}
	for _, f := range fieldsOf(set.typ) {
		if f.need && !s.has(join(path, f.key)) {
			hint := "add " + f.key + ". " + f.doc
			if f.enum != nil {
				hint = "add " + f.key + ", one of " + strings.Join(f.enum, ", ")
			}
			return set.at.Errorf(hint, "%s has no %s", path, f.key)
		}
	}
	return nil
}
