package spec

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

var (
	scenarioType = reflect.TypeFor[Scenario]()
	phaseType    = reflect.TypeFor[Phase]()
	durationType = reflect.TypeFor[Duration]()
	lengthType   = reflect.TypeFor[Length]()
	pauseType    = reflect.TypeFor[Pause]()
	cacheType    = reflect.TypeFor[Cache]()
	sweepType    = reflect.TypeFor[Sweep]()
)

// A field is a key of the format, as its struct tags define it.
type field struct {
	key     string
	index   int
	typ     reflect.Type // with no pointer
	allowed valueRange
	enum    []string
	doc     string
	need    bool
}

var fieldCache sync.Map

func fieldsOf(t reflect.Type) []field {
	if fields, ok := fieldCache.Load(t); ok {
		return fields.([]field)
	}
	var fields []field
	for i := range t.NumField() {
		sf := t.Field(i)
		key, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if key == "-" {
			continue
		}
		f := field{key: key, index: i, typ: sf.Type, allowed: valueRange(sf.Tag.Get("range")), doc: sf.Tag.Get("doc")}
		if f.typ.Kind() == reflect.Pointer {
			f.typ = f.typ.Elem()
		}
		if enum := sf.Tag.Get("enum"); enum != "" {
			f.enum = strings.Split(enum, ",")
		}
		if f.typ == reflect.TypeFor[record.API]() {
			f.enum = protocol.Names()
		}
		_, f.need = sf.Tag.Lookup("need")
		fields = append(fields, f)
	}
	fieldCache.Store(t, fields)
	return fields
}

// child returns a key of a mapping. One with no range of its own, such as a Length's max, has its parent's.
func (f field) child(key string) (field, bool) {
	if f.typ.Kind() != reflect.Struct {
		return field{}, false
	}
	for _, c := range fieldsOf(f.typ) {
		if c.key == key {
			c.allowed = cmp.Or(c.allowed, f.allowed)
			return c, true
		}
	}
	return field{}, false
}

// lookup follows a dotted path.
func (f field) lookup(path string) (field, bool) {
	for key := range strings.SplitSeq(path, ".") {
		var ok bool
		if f, ok = f.child(key); !ok {
			return f, false
		}
	}
	return f, true
}

func (f field) item() field {
	f.typ = f.typ.Elem()
	return f
}

func keysOf(t reflect.Type) []string {
	return words.Each(fieldsOf(t), func(f field) string { return f.key })
}

// keyPaths maps each key to the shortest dotted path that ends in it, from a phase or the top level.
var keyPaths = sync.OnceValue(func() map[string]string {
	type place struct {
		typ  reflect.Type
		path string
	}
	found := map[string]string{}
	for queue := []place{{phaseType, ""}, {scenarioType, ""}}; len(queue) > 0; queue = queue[1:] {
		for _, f := range fieldsOf(queue[0].typ) {
			path := join(queue[0].path, f.key)
			found[f.key] = cmp.Or(found[f.key], path)
			if f.typ.Kind() == reflect.Struct {
				queue = append(queue, place{f.typ, path})
			}
		}
	}
	return found
})

// unknownKeyHint names the key that was meant, or the place where this one belongs.
func unknownKeyHint(key string, in reflect.Type) string {
	keys := keysOf(in)
	if in == scenarioType {
		keys = append(keys, "defaults")
	}
	if strings.ContainsAny(key, ".:=") {
		return "write key: value, with a space after the colon, and nest one key under another in place of a dot"
	}
	path := keyPaths()[key]
	if path == "" && words.Nearest(key, keys) == "" {
		path = keyPaths()[words.Nearest(key, slices.Sorted(maps.Keys(keyPaths())))]
	}
	if path == "" {
		return words.Suggest(key, keys)
	}
	where := "in a phase"
	first, _, _ := strings.Cut(path, ".")
	if !slices.Contains(keysOf(phaseType), first) {
		where = "at the top level"
	}
	return words.DidYouMean(path) + " It belongs " + where
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// A valueRange is a range tag: "1..1e6", "1ms..24h", or with open ends ">0..<1". Durations count nanoseconds.
type valueRange string

type bound struct {
	value float64
	open  bool
	text  string
}

func (s valueRange) bounds() (low, high bound) {
	a, b, _ := strings.Cut(string(s), "..")
	return parseBound(a), parseBound(b)
}

func parseBound(text string) bound {
	b := bound{value: math.MaxUint64, text: strings.TrimLeft(text, "<>")}
	b.open = b.text != text
	if v, err := strconv.ParseFloat(b.text, 64); err == nil {
		b.value = v
		b.text = strconv.FormatFloat(v, 'f', -1, 64)
	} else if d, err := time.ParseDuration(b.text); err == nil {
		b.value = float64(d)
	}
	return b
}

func (s valueRange) holds(v float64) bool {
	low, high := s.bounds()
	return (v > low.value || v == low.value && !low.open) && (v < high.value || v == high.value && !high.open)
}

func (s valueRange) String() string {
	low, high := s.bounds()
	from, to := "at least ", " and at most "
	if low.open {
		from = "above "
	}
	if high.open {
		to = " and below "
	}
	if high.text == "" {
		return from + low.text
	}
	return from + low.text + to + high.text
}
