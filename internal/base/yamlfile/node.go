package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/assay/assay/internal/base/words"
)

// A Node is a value of the file, with the key under which it stands. The library's own decoder is
// not used, since it takes an empty value for an absent one and rewrites text such as 1.10.
type Node struct {
	value ast.Node
	Key   string
	Line  int
}

// A lineError is a fault at a line of the file.
type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.text) }

// Errorf returns an error at the value's line, which starts with its key.
func (n Node) Errorf(format string, args ...any) error {
	return &lineError{n.Line, n.Key + " " + fmt.Sprintf(format, args...)}
}

// unfit explains why n is not what was wanted.
func (n Node) unfit(want string) error {
	switch n.value.(type) {
	case *ast.NullNode:
		return n.Errorf("has no value: give %s, or leave it out", want)
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode:
		return n.Errorf(`starts with &, * or !, and this file has no anchors or tags: put a pattern in quotes, as in "*-cold"`)
	}
	return n.Errorf("must be %s", want)
}

// A Reader takes one value.
type Reader func(Node) error

// Keys holds the reader of each key that a mapping may have.
type Keys map[string]Reader

// Read reads a mapping, and refuses a key that k does not have.
func (k Keys) Read(n Node) error {
	return n.Entries(func(value Node) error {
		if read := k[value.Key]; read != nil {
			return read(value)
		}
		return &lineError{value.Line, fmt.Sprintf("%s has no key %s: %s", n.Key, Quote(value.Key), Suggest(value.Key, slices.Sorted(maps.Keys(k))))}
	})
}

// Entries reads each value of a mapping.
func (n Node) Entries(read Reader) error {
	m, ok := n.value.(*ast.MappingNode)
	if !ok {
		return n.unfit("keys with values, as in key: value")
	}
	for _, entry := range m.Values {
		key := Node{entry.Key, "a key", entry.Key.GetToken().Position.Line}
		name, err := key.Text()
		if err != nil {
			return err
		}
		if err := read(Node{entry.Value, name, key.Line}); err != nil {
			return err
		}
	}
	return nil
}

// Each reads every item of a list. A single value is a list of one.
func Each(read Reader) Reader {
	return func(n Node) error {
		items, ok := n.value.(*ast.SequenceNode)
		if !ok {
			return read(n)
		}
		for _, item := range items.Values {
			if err := read(Node{item, n.Key, item.GetToken().Position.Line}); err != nil {
				return err
			}
		}
		return nil
	}
}

// Text returns a single value as it was written.
func (n Node) Text() (string, error) {
	switch v := n.value.(type) {
	case *ast.StringNode:
		if v.Value == "" {
			return "", n.Errorf("is empty: give a value, or leave it out")
		}
		return v.Value, nil
	case *ast.LiteralNode:
		block := *v.Value
		block.Value = strings.TrimRight(block.Value, "\n")
		return Node{&block, n.Key, n.Line}.Text()
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return v.GetToken().Value, nil
	}
	return "", n.unfit("a single value")
}

// Into reads a single value with parse, whose error says what the value must be.
func Into[T any](to *T, parse func(string) (T, error)) Reader {
	return func(n Node) error {
		text, err := n.Text()
		if err != nil {
			return err
		}
		if *to, err = parse(text); err != nil {
			return n.Errorf("is %s: %v", Quote(text), err)
		}
		return nil
	}
}

// Optional is Into for a value that is nil unless given.
func Optional[T any](to **T, parse func(string) (T, error)) Reader {
	return func(n Node) error {
		*to = new(T)
		return Into(*to, parse)(n)
	}
}

// List is Into for a list of single values.
func List[T any](to *[]T, parse func(string) (T, error)) Reader {
	return Each(func(n Node) error {
		var v T
		err := Into(&v, parse)(n)
		*to = append(*to, v)
		return err
	})
}

// Plain takes text as it is.
func Plain[T ~string](text string) (T, error) { return T(text), nil }

// OneOf takes one of the choices.
func OneOf[T ~string](choices ...string) func(string) (T, error) {
	return func(text string) (T, error) {
		if !slices.Contains(choices, text) {
			return "", errors.New(Suggest(text, choices))
		}
		return T(text), nil
	}
}

// Boolean takes true or false.
func Boolean(text string) (bool, error) {
	if text = strings.ToLower(text); text != "true" && text != "false" {
		return false, errors.New("give true or false")
	}
	return text == "true", nil
}

// Quote quotes the start of a text.
func Quote(text string) string {
	if runes := []rune(text); len(runes) > 40 {
		text = string(runes[:40]) + "..."
	}
	return strconv.Quote(text)
}

// Suggest names the choice that word is a slip for, or else all of them.
func Suggest(word string, choices []string) string {
	if best := words.Nearest(strings.TrimSuffix(word, "_ms"), choices); best != "" {
		return "did you mean " + best + "?"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// IsMapping reports whether the value is keys with values.
func (n Node) IsMapping() bool {
	_, ok := n.value.(*ast.MappingNode)
	return ok
}

// JSON returns a value of any shape as JSON.
func (n Node) JSON() ([]byte, error) {
	var value any
	if err := yaml.NodeToValue(n.value, &value); err == nil {
		if text, err := json.Marshal(value); err == nil {
			return text, nil
		}
	}
	return nil, n.unfit("something that JSON can hold")
}
