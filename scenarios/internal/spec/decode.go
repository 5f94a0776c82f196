package spec

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"
)

const maxItems = 200 // in any list: phases, steps, kinds, the values of a sweep

// A decoder checks one layer's keys, types and ranges, and gathers them as settings.
type decoder struct {
	origin origin
	out    settings
}

func decode(n *node, typ reflect.Type, o origin) (settings, error) {
	d := decoder{o, settings{}}
	return d.out, d.value(n, n.line, field{typ: typ}, "")
}

func (d decoder) at(line int) origin { return (&reader{origin: d.origin}).at(line) }

func (d decoder) value(n *node, line int, f field, path string) error {
	at, name := d.at(line), cmp.Or(path, "a phase")
	want := scalar
	switch {
	case f.typ.Kind() == reflect.Struct:
		want = mapping
		if n.kind == scalar {
			var err error
			if n, err = spellOut(n, line, f, name, at); err != nil {
				return err
			}
		}
	case f.typ.Kind() == reflect.Slice:
		want = list
	}
	switch {
	case n.kind == null, f.typ == sweepType && n.kind == mapping && len(n.entries) == 0:
		return at.errorf(shapeHint(f, n)+", or leave it out", "%s has no value", name)
	case n.kind != want:
		nouns := [...]string{scalar: "a single value", mapping: "a mapping of keys", list: "a list"}
		return at.errorf(shapeHint(f, n), "%s must be %s, not %s", name, nouns[want], nouns[n.kind])
	case want == mapping:
		return d.mapping(n, at, f, path)
	case want == list:
		return d.list(n, at, f, path)
	}
	v, err := decodeScalar(f, n.text, path, at)
	d.out[path] = setting{at: at, value: v, typ: f.typ}
	return err
}

// shortForms names the key that a single value stands for.
var shortForms = map[reflect.Type]string{lengthType: "value", pauseType: "value", cacheType: "state"}

// spellOut turns the short form of a length, a pause or a cache state into its mapping.
func spellOut(n *node, line int, f field, path string, at origin) (*node, error) {
	key := shortForms[f.typ]
	if key == "" {
		return n, nil
	}
	// Checked here too, so that an error names the key as it was written.
	inner, _ := f.child(key)
	inner.doc = f.doc
	if _, err := decodeScalar(inner, n.text, path, at); err != nil {
		return nil, err
	}
	long := &node{kind: mapping, line: line, entries: []entry{{key, line, n}}}
	if f.typ != cacheType {
		long.entries = append(long.entries, entry{"distribution", line, &node{kind: scalar, text: Constant}})
	}
	return long, nil
}

func shapeHint(f field, got *node) string {
	_, sweepable := field{typ: sweepType}.child(f.key)
	switch {
	case got.kind == list && sweepable && f.typ.Kind() != reflect.Slice:
		return "to run several values, write sweep: {" + f.key + ": [...]} in the phase"
	case f.typ.Kind() == reflect.Struct:
		return "write {key: value}, or indent the keys under it; the keys are " + strings.Join(keysOf(f.typ), ", ")
	case f.typ.Kind() == reflect.Slice:
		return "write [a, b], or start each item with a dash on a line of its own"
	}
	return "write one value after the colon"
}

func (d decoder) mapping(n *node, at origin, f field, path string) error {
	d.out[path] = setting{at: at, typ: f.typ, whole: !n.partial && (f.typ == lengthType || f.typ == pauseType)}
	for _, e := range n.entries {
		child, ok := f.child(e.key)
		if !ok {
			in := ""
			if path != "" {
				in = " in " + path
			}
			return d.at(e.line).errorf(unknownKeyHint(e.key, f.typ), "unknown key %s%s", quote(e.key), in)
		}
		if err := d.value(e.value, e.line, child, join(path, e.key)); err != nil {
			return err
		}
	}
	return nil
}

func checkLength(n *node, path string, at origin) error {
	switch {
	case len(n.items) == 0:
		return at.errorf("list at least one item", "%s is empty", path)
	case len(n.items) > maxItems:
		return at.errorf("split the scenario", "%s has %d items, and the limit is %d", path, len(n.items), maxItems)
	}
	return nil
}

// list decodes the items under path.1, path.2 and so on, and then gives path all of them as one value.
func (d decoder) list(n *node, at origin, f field, path string) error {
	if err := checkLength(n, path, at); err != nil {
		return err
	}
	all := reflect.MakeSlice(f.typ, len(n.items), len(n.items))
	for i, item := range n.items {
		own, itemPath := decoder{d.origin, settings{}}, itemOf(path, i)
		if err := own.value(item, item.line, f.item(), itemPath); err != nil {
			return err
		}
		if v := own.out[itemPath].value; v.IsValid() {
			all.Index(i).Set(v)
		} else {
			own.out.fillStruct(all.Index(i), itemPath)
		}
		for _, p := range own.out.paths() {
			if err := own.out.lacks(p); err != nil {
				return err
			}
			d.out[p] = setting{at: own.out[p].at}
		}
	}
	d.out[path] = setting{at: at, value: all, typ: f.typ, whole: true}
	return nil
}

func itemOf(path string, i int) string { return join(path, strconv.Itoa(i+1)) }
