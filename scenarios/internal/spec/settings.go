package spec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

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
		return cmp.Or(cmp.Compare(s[a].at.line, s[b].at.line), cmp.Compare(a, b))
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
			return v.at.errorf("give it once", "%s is already set to something else by %s", path, old.at)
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

// fill writes the settings into the struct that target points to.
func (s settings) fill(target any) { s.fillStruct(reflect.ValueOf(target).Elem(), "") }

func (s settings) fillStruct(v reflect.Value, prefix string) {
	for _, f := range fieldsOf(v.Type()) {
		path := join(prefix, f.key)
		set, ok := s[path]
		if !ok {
			continue
		}
		to := v.Field(f.index)
		if to.Kind() == reflect.Pointer {
			to.Set(reflect.New(f.typ))
			to = to.Elem()
		}
		if set.value.IsValid() {
			to.Set(set.value)
		} else {
			s.fillStruct(to, path)
		}
	}
}

// lacks returns the error for a mapping at path that is without a key that it needs, or nil.
func (s settings) lacks(path string) *Error {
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
			return set.at.errorf(hint, "%s has no %s", path, f.key)
		}
	}
	return nil
}
