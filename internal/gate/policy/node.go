package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"
)

// A node is a value of the file, with the key under which it stands. The library's own decoder is
// not used, since it takes an empty value for an absent one and rewrites text such as 1.10.
type node struct {
	ast.Node
	key  string
	line int
}

// A lineError is a fault at a line of the file.
type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.text) }

func (n node) errorf(format string, args ...any) error {
	return &lineError{n.line, n.key + " " + fmt.Sprintf(format, args...)}
}

// unfit explains why n is not what was wanted.
func (n node) unfit(want string) error {
	switch n.Node.(type) {
	case *ast.NullNode:
		return n.errorf("has no value: give %s, or leave it out", want)
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode:
		return n.errorf(`starts with &, * or !, and a policy has no anchors or tags: put a pattern in quotes, as in "*-cold"`)
	}
	return n.errorf("must be %s", want)
}

// A reader takes one value.
type reader func(node) error

// keys holds the reader of each key that a mapping may have.
type keys map[string]reader

func (k keys) read(n node) error {
	return n.entries(func(value node) error {
		if read := k[value.key]; read != nil {
			return read(value)
		}
		return &lineError{value.line, fmt.Sprintf("%s has no key %s: %s", n.key, quote(value.key), suggest(value.key, slices.Sorted(maps.Keys(k))))}
	})
}

func (n node) entries(read reader) error {
	m, ok := n.Node.(*ast.MappingNode)
	if !ok {
		return n.unfit("keys with values, as in key: value")
	}
	for _, entry := range m.Values {
		key := node{entry.Key, "a key", entry.Key.GetToken().Position.Line}
		name, err := key.text()
		if err != nil {
			return err
		}
		if err := read(node{entry.Value, name, key.line}); err != nil {
			return err
		}
	}
	return nil
}

// each reads every item of a list. A single value is a list of one.
func each(read reader) reader {
	return func(n node) error {
		list, ok := n.Node.(*ast.SequenceNode)
		if !ok {
			return read(n)
		}
		for _, item := range list.Values {
			if err := read(node{item, n.key, item.GetToken().Position.Line}); err != nil {
				return err
			}
		}
		return nil
	}
}

// text returns a single value as it was written.
func (n node) text() (string, error) {
	switch v := n.Node.(type) {
	case *ast.StringNode:
		if v.Value == "" {
			return "", n.errorf("is empty: give a value, or leave it out")
		}
		return v.Value, nil
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return v.GetToken().Value, nil
	}
	return "", n.unfit("a single value")
}

// into reads a single value with parse, whose error says what the value must be.
func into[T any](to *T, parse func(string) (T, error)) reader {
	return func(n node) error {
		text, err := n.text()
		if err != nil {
			return err
		}
		if *to, err = parse(text); err != nil {
			return n.errorf("is %s: %v", quote(text), err)
		}
		return nil
	}
}

func optional[T any](to **T, parse func(string) (T, error)) reader {
	return func(n node) error {
		*to = new(T)
		return into(*to, parse)(n)
	}
}

func list[T any](to *[]T, parse func(string) (T, error)) reader {
	return each(func(n node) error {
		var v T
		err := into(&v, parse)(n)
		*to = append(*to, v)
		return err
	})
}

func plain[T ~string](text string) (T, error) { return T(text), nil }

func oneOf[T ~string](choices ...string) func(string) (T, error) {
	return func(text string) (T, error) {
		if !slices.Contains(choices, text) {
			return "", errors.New(suggest(text, choices))
		}
		return T(text), nil
	}
}

func boolean(text string) (bool, error) {
	if text = strings.ToLower(text); text != "true" && text != "false" {
		return false, errors.New("give true or false")
	}
	return text == "true", nil
}

var quantityForm = regexp.MustCompile(`^([0-9]{1,12}(?:\.[0-9]+)?|\.[0-9]+) ?(\S+)$`)

// quantity splits a number that is not negative from its unit, which is empty if text is not of that form.
func quantity(text string) (float64, string) {
	m := quantityForm.FindStringSubmatch(text)
	if m == nil {
		return 0, ""
	}
	v, _ := strconv.ParseFloat(m[1], 64) // The pattern admits only numbers.
	return v, m[2]
}

func share(text string) (float64, error) {
	v, unit := quantity(text)
	if unit != "%" || v > 100 {
		return 0, errors.New("give a percentage from 0% to 100%, with its sign, such as 5%")
	}
	return v / 100, nil
}

// tolerance is a percentage that may pass 100%, as a latency can.
func tolerance(text string) (float64, error) {
	v, unit := quantity(text)
	if unit != "%" || v <= 0 || v > 10_000 {
		return 0, errors.New("give a percentage above 0% and up to 10000%, with its sign, such as 10%")
	}
	return v / 100, nil
}

var millisecondsIn = map[string]float64{"us": 1e-3, "µs": 1e-3, "ms": 1, "s": 1e3, "m": 60e3, "h": 3600e3, "d": 86400e3}

func milliseconds(text string) (float64, error) {
	v, unit := quantity(text)
	if v *= millisecondsIn[unit]; millisecondsIn[unit] == 0 || v > 36500*millisecondsIn["d"] {
		return 0, errors.New("give a time of up to 100 years with one unit (us, ms, s, m, h or d), such as 500ms")
	}
	return v, nil
}

func quote(text string) string {
	if runes := []rune(text); len(runes) > 40 {
		text = string(runes[:40]) + "..."
	}
	return strconv.Quote(text)
}

// suggest names the choice that word is a slip for, or else all of them.
func suggest(word string, choices []string) string {
	best, least := "", min(len(word)/3, 3)+1
	if len(word) < 100 {
		word = strings.TrimSuffix(strings.ToLower(word), "_ms")
		for _, c := range choices {
			if d := levenshtein.ComputeDistance(word, c); d < least {
				best, least = c, d
			}
		}
	}
	if best != "" {
		return "did you mean " + best + "?"
	}
	return "choose from " + strings.Join(choices, ", ")
}
