package spec

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
)

const maxItems = 200 // in any list: phases, steps, kinds, the values of a sweep

// A decoder checks one layer's keys, types and ranges, and gathers them as settings.
type decoder struct {
	origin origin
	// override is the dotted key of an override. The mappings on the way to it replace nothing.
	override string
	out      settings
}

// at returns the origin of a value. All the values of an override are at its flag.
func (d decoder) at(n yamlfile.Node) origin {
	if d.origin.layer.inFile() {
		d.origin.Place = n.At
	}
	return d.origin
}

func (d decoder) value(n yamlfile.Node, f field, path string) error {
	at := d.at(n)
	n.Key, n.At = cmp.Or(path, "a phase"), at.Place // for errors
	if f.typ == sweepType && n.Kind == yamlfile.Mapping && len(n.Items) == 0 {
		n.Kind = yamlfile.Null
	}
	switch {
	case shortForms[f.typ] != "" && n.Kind == yamlfile.Scalar:
		return d.shortForm(n, f, path)
	case f.typ == documentType && (n.Kind == yamlfile.Mapping || n.Kind == yamlfile.Sequence):
		text, err := inOrder(n)
		d.out[path] = setting{at: at, value: reflect.ValueOf(Document(text)), typ: f.typ}
		return err
	case f.typ.Kind() == reflect.Struct:
		return d.mapping(n, f, path)
	case f.typ.Kind() == reflect.Slice:
		return d.list(n, f, path)
	}
	if err := n.Want(yamlfile.Scalar, shapeHint(f, n, "write one value after the colon")); err != nil {
		return err
	}
	v, err := decodeScalar(n, f)
	d.out[path] = setting{at: at, value: v, typ: f.typ}
	return err
}

// shapeHint returns the usual hint for a value of the wrong kind, unless it was meant as a sweep.
func shapeHint(f field, got yamlfile.Node, usual string) string {
	if _, sweepable := (field{typ: sweepType}).child(f.key); sweepable && got.Kind == yamlfile.Sequence {
		return "to run several values, write sweep: {" + f.key + ": [...]} in the phase"
	}
	return usual
}

// shortForms names the key that a single value stands for.
var shortForms = map[reflect.Type]string{lengthType: "value", pauseType: "value", cacheType: "state"}

// shortForm decodes a length, a pause or a cache state that is written as a single value.
func (d decoder) shortForm(n yamlfile.Node, f field, path string) error {
	at := d.at(n)
	inner, _ := f.child(shortForms[f.typ])
	inner.doc = f.doc
	v, err := decodeScalar(n, inner)
	d.out[path] = setting{at: at, typ: f.typ, whole: isDistribution(f)}
	d.out[join(path, inner.key)] = setting{at: at, value: v, typ: inner.typ}
	if isDistribution(f) {
		d.out[join(path, "distribution")] = setting{at: at, value: reflect.ValueOf(Constant)}
	}
	return err
}

func isDistribution(f field) bool { return f.typ == lengthType || f.typ == pauseType }

func (d decoder) mapping(n yamlfile.Node, f field, path string) error {
	hint := "write {key: value}, or indent the keys under it; the keys are " + strings.Join(keysOf(f.typ), ", ")
	if err := n.Want(yamlfile.Mapping, shapeHint(f, n, hint)); err != nil {
		return err
	}
	d.out[path] = setting{at: d.at(n), typ: f.typ, whole: isDistribution(f) && !strings.HasPrefix(d.override, path+".")}
	return n.Entries(func(item yamlfile.Node) error { return d.entry(item, f, path) })
}

// entry decodes one key of the mapping at path.
func (d decoder) entry(n yamlfile.Node, parent field, path string) error {
	if f, ok := parent.child(n.Key); ok {
		return d.value(n, f, join(path, n.Key))
	}
	in := ""
	if path != "" {
		in = " in " + path
	}
	return d.at(n).Errorf(unknownKeyHint(n.Key, parent.typ), "unknown key %s%s", words.Quote(n.Key), in)
}

func checkLength(n yamlfile.Node) error {
	switch {
	case len(n.Items) == 0:
		return n.Errorf("list at least one item", "is empty")
	case len(n.Items) > maxItems:
		return n.Errorf("split the scenario", "has %d items, and the limit is %d", len(n.Items), maxItems)
	}
	return nil
}

// list decodes the items under path.1, path.2 and so on, and then gives path all of them as one value.
func (d decoder) list(n yamlfile.Node, f field, path string) error {
	if err := cmp.Or(n.Want(yamlfile.Sequence, "write [a, b], or start each item with a dash on a line of its own"), checkLength(n)); err != nil {
		return err
	}
	all := reflect.MakeSlice(f.typ, len(n.Items), len(n.Items))
	for i, item := range n.Items {
		own := decoder{origin: d.origin, out: settings{}}
		if err := own.value(item, f.item(), itemOf(path, i)); err != nil {
			return err
		}
		own.out.fill(all.Index(i), itemOf(path, i))
		for _, p := range own.out.paths() {
			if err := own.out.checkRequired(p); err != nil {
				return err
			}
			d.out[p] = setting{at: own.out[p].at}
		}
	}
	d.out[path] = setting{at: d.at(n), value: all, typ: f.typ, whole: true}
	return nil
}

func itemOf(path string, i int) string { return join(path, strconv.Itoa(i+1)) }
