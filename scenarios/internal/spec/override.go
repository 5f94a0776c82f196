package spec

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
)

// An Override sets one key from outside the file.
type Override = struct {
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
	"workload.input_tokens": InputTokens, "workload.output_tokens": OutputTokens, "workload.batch": Batch,
}

const longestKey = 200

// A change is a decoded override.
type change struct {
	settings settings
	topLevel bool
	phase    int // the index of the one phase that it is for, or -1
}

func decodeOverride(o Override, index int, phases []string) (c change, err error) {
	at := origin{Place: yamlfile.Place{Source: cmp.Or(o.Source, o.Key, "override")}, layer: forAllPhases, index: index}
	if len(o.Key) > longestKey || len(o.Value) > yamlfile.MaxBytes {
		return c, at.Errorf("shorten it", "the key or the value is too long")
	}
	key := strings.TrimSpace(o.Key)
	root := field{typ: phaseType}
	c.phase = -1
	switch first, rest, _ := strings.Cut(key, "."); {
	case first == "phases":
		at.layer = forOnePhase
		if c.phase, key, err = findPhase(rest, phases, at); err != nil {
			return c, err
		}
	case first == "defaults":
		return c, at.Errorf("leave out defaults: a phase's key alone applies to every phase", "%s cannot be set", words.Quote(key))
	case slices.Contains(keysOf(scenarioType), first):
		c.topLevel = true
		root.typ = scenarioType
	}
	f, known := root.lookup(key)
	n := yamlfile.Node{Kind: yamlfile.Scalar, Value: o.Value}
	if known && f.typ.Kind() != reflect.String {
		if n, err = parseValue(f, key, strings.TrimSpace(o.Value), at); err != nil {
			return c, err
		}
	}
	if name := sweepable[key]; name != "" && n.Kind == yamlfile.Sequence {
		key = "sweep." + name
	}
	for _, k := range slices.Backward(strings.Split(key, ".")) {
		n.Key = k
		n = yamlfile.Node{Kind: yamlfile.Mapping, Items: []yamlfile.Node{n}}
	}
	c.settings = settings{}
	err = decoder{at, key, c.settings}.value(n, root, "")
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
		return 0, "", at.Errorf("write phases.NAME.KEY, such as phases."+names[0]+".requests", "this names no key of a phase")
	}
	return 0, "", at.Errorf(words.Suggest(name, names), "no phase is named %s", words.Quote(name))
}

// parseValue reads the forms that suit a command line, and otherwise YAML.
func parseValue(f field, key, value string, at origin) (yamlfile.Node, error) {
	switch {
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
	case key == modelsKey:
		return parseModels(value), nil
	case key == "workload.window":
		return parseWindow(value, at)
	case f.typ.Kind() == reflect.Struct && strings.Contains(value, "="):
		return parsePairs(value, at)
	case sweepable[key] != "" && strings.Contains(value, ","),
		f.typ.Kind() == reflect.Slice && f.item().typ.Kind() != reflect.Struct:
		return parseList(value, at)
	}
	n, err := yamlfile.Parse(at.Source, []byte(value))
	if e, ok := errors.AsType[*yamlfile.Error](err); ok {
		e.At = at.Place // A flag has no lines.
	}
	return n, err
}

func parseWindow(value string, at origin) (yamlfile.Node, error) {
	n := yamlfile.Node{Kind: yamlfile.Mapping}
	from, to, ok := strings.Cut(value, "..")
	if !ok || from+to == "" {
		return n, at.Errorf("write FROM..TO, such as 10m..20m; either end may be left out", "%s is not a window", words.Quote(value))
	}
	n.Items = slices.DeleteFunc([]yamlfile.Node{scalar("from", from), scalar("to", to)}, func(end yamlfile.Node) bool { return end.Value == "" })
	return n, nil
}

func parsePairs(value string, at origin) (yamlfile.Node, error) {
	n := yamlfile.Node{Kind: yamlfile.Mapping}
	given := map[string]bool{}
	for pair := range strings.SplitSeq(value, ",") {
		k, v, ok := strings.Cut(pair, "=")
		k = strings.TrimSpace(k)
		if !ok {
			return n, at.Errorf("write key=value pairs with commas between them", "%s is not key=value", words.Quote(pair))
		}
		if given[k] {
			return n, at.Errorf("keep one of the two", "%s is given twice", words.Quote(k))
		}
		given[k] = true
		n.Items = append(n.Items, scalar(k, v))
	}
	return n, nil
}

func parseList(value string, at origin) (yamlfile.Node, error) {
	n := yamlfile.Node{Kind: yamlfile.Sequence}
	for item := range strings.SplitSeq(value, ",") {
		if len(item) == 3 && item[0] == '0' && !strings.Contains(item, ".") {
			return n, at.Errorf("write numbers without commas, as in 4096: commas separate the values of a sweep",
				"%s could be one number or several", words.Quote(value))
		}
		n.Items = append(n.Items, scalar("", item))
	}
	return n, nil
}

func scalar(key, text string) yamlfile.Node {
	return yamlfile.Node{Key: key, Kind: yamlfile.Scalar, Value: strings.TrimSpace(text)}
}
