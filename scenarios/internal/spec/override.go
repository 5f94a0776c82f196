package spec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// An Override sets one key from outside the file.
type Override struct {
	// Key is a dotted path: a top-level key (seed, limits.total_cost), a key of every phase
	// (requests, arrival.concurrency, workload.input_tokens, cache.state), or phases.NAME.KEY.
	Key string
	// Value is YAML, except for paths, commands and other text, which are taken as they are. A setting
	// that can be swept also takes "1,2,4", workload.window takes "FROM..TO", and any mapping "k=v,k=v".
	Value string
	// Source names the override in errors, such as "--concurrency".
	Source string
}

// sweepable maps the keys that can be swept to their names in a sweep.
var sweepable = map[string]string{
	"arrival.concurrency": Concurrency, "arrival.rate": Rate, "cache.working_set": WorkingSet,
	"workload.input_tokens": InputTokens, "workload.output_tokens": OutputTokens,
}

// A change is a decoded override.
type change struct {
	settings settings
	topLevel bool
	phase    int // the index of the one phase that it is for, or -1
}

func (o Override) decode(index int, phases []string) (c change, err error) {
	at := origin{source: cmp.Or(o.Source, o.Key, "override"), layer: forAllPhases, index: index}
	if len(o.Key) > maxKey*2 || len(o.Value) > maxFileBytes {
		return c, at.errorf("shorten it", "the key or the value is too long")
	}
	key, root := strings.TrimSpace(o.Key), field{typ: phaseType}
	c.phase = -1
	switch first, rest, _ := strings.Cut(key, "."); {
	case first == "phases":
		at.layer = forOnePhase
		if c.phase, key, err = findPhase(rest, phases, at); err != nil {
			return c, err
		}
	case first == "defaults":
		return c, at.errorf("leave out defaults: a phase's key alone applies to every phase", "%s cannot be set", quote(key))
	case slices.Contains(keysOf(scenarioType), first):
		c.topLevel, root = true, field{typ: scenarioType}
	}
	f, known := root.lookup(key)
	n := &node{kind: scalar, text: o.Value}
	if known && f.typ.Kind() != reflect.String {
		if n, err = parseValue(f, key, strings.TrimSpace(o.Value), at); err != nil {
			return c, err
		}
	}
	if name := sweepable[key]; name != "" && n.kind == list {
		key = "sweep." + name
	}
	for _, k := range slices.Backward(strings.Split(key, ".")) {
		n = &node{kind: mapping, partial: true, entries: []entry{{key: k, value: n}}}
	}
	c.settings, err = decode(n, root.typ, at)
	delete(c.settings, "")
	return c, err
}

// findPhase splits NAME.KEY, where the name may itself have dots.
func findPhase(path string, names []string, at origin) (index int, key string, err error) {
	index = -1
	for i, name := range names {
		if rest, ok := strings.CutPrefix(path, name+"."); ok && (index < 0 || len(rest) < len(key)) {
			index, key = i, rest
		}
	}
	if index >= 0 {
		return index, key, nil
	}
	name, _, dotted := strings.Cut(path, ".")
	if !dotted {
		return 0, "", at.errorf("write phases.NAME.KEY, such as phases."+names[0]+".requests", "this names no key of a phase")
	}
	return 0, "", at.errorf(choose(name, "the phases", names), "no phase is named %s", quote(name))
}

// parseValue reads the forms that suit a command line, and otherwise YAML.
func parseValue(f field, key, value string, at origin) (*node, error) {
	switch {
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
	case key == "workload.window":
		return parseWindow(value, at)
	case f.typ.Kind() == reflect.Struct && strings.Contains(value, "="):
		return parsePairs(value, at)
	case sweepable[key] != "" && strings.Contains(value, ","),
		f.typ.Kind() == reflect.Slice && f.item().typ.Kind() != reflect.Struct:
		return parseList(value, at)
	}
	return parse(value, at)
}

func parseWindow(value string, at origin) (*node, error) {
	from, to, ok := strings.Cut(value, "..")
	if !ok || from+to == "" {
		return nil, at.errorf("write FROM..TO, such as 10m..20m; either end may be left out", "%s is not a window", quote(value))
	}
	n := &node{kind: mapping}
	for _, e := range []entry{{key: "from", value: plain(from)}, {key: "to", value: plain(to)}} {
		if e.value.text != "" {
			n.entries = append(n.entries, e)
		}
	}
	return n, nil
}

func parsePairs(value string, at origin) (*node, error) {
	n := &node{kind: mapping}
	for pair := range strings.SplitSeq(value, ",") {
		k, v, ok := strings.Cut(pair, "=")
		k = strings.TrimSpace(k)
		if !ok {
			return nil, at.errorf("write key=value pairs with commas between them", "%s is not key=value", quote(pair))
		}
		if n.has(k) {
			return nil, at.errorf("keep one of the two", "%s is given twice", quote(k))
		}
		n.entries = append(n.entries, entry{key: k, value: plain(v)})
		if len(n.entries) > maxItems {
			break // Enough for the decoder to find an unknown key.
		}
	}
	return n, nil
}

func parseList(value string, at origin) (*node, error) {
	n := &node{kind: list}
	for item := range strings.SplitSeq(value, ",") {
		if len(item) == 3 && item[0] == '0' && !strings.Contains(item, ".") {
			return nil, at.errorf("write numbers without commas, as in 4096: commas part the values of a sweep",
				"%s could be one number or several", quote(value))
		}
		n.items = append(n.items, plain(item))
	}
	return n, nil
}

func plain(text string) *node { return &node{kind: scalar, text: strings.TrimSpace(text)} }
