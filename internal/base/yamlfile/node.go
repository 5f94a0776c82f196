// Package yamlfile reads scenarios, policies and targets files strictly: every key is known, and every
// fault has its line and a hint. Anchors, aliases and merge keys work. The library only parses, since
// its decoder takes an empty value for an absent one and rewrites text such as 1.10.
package yamlfile

import (
	"encoding/json"
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/assay/assay/internal/base/sanitize"
)

// A Place is a line of a file. With no Line it is a whole file, or a flag.
type Place struct {
	Source string
	Line   int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.Source
	}
	return fmt.Sprintf("%s:%d", p.Source, p.Line)
}

// Errorf returns an *Error at p.
func (p Place) Errorf(hint, format string, args ...any) error {
	return &Error{p, fmt.Sprintf(format, args...), hint}
}

// An Error says what is wrong, where, and what to try.
type Error struct {
	At          Place
	Cause, Hint string
}

func (e *Error) Error() string {
	return sanitize.Line(e.At.String()+": "+e.Cause) + "\nhint: " + sanitize.Line(e.Hint)
}

// A Kind is the shape of a value, in the words of an error.
type Kind string

// The kinds. Only JSON takes a Tagged value.
const (
	Null     Kind = "empty"
	Scalar   Kind = "a single value"
	Mapping  Kind = "a mapping of keys"
	Sequence Kind = "a list"
	Tagged   Kind = "a !tag, which has no meaning here"
)

// A Node is a value with its aliases resolved.
type Node struct {
	// Key is what the value stands under in a mapping. At is then the place of the key.
	Key  string
	At   Place
	Kind Kind
	// Value is a Scalar as it was written. Its key decides whether that is a number.
	Value string
	// Items are those of a Mapping or a Sequence, or the one value under a tag.
	Items []Node

	parsed ast.Node
	size   int // in values, those in Items included
}

// Errorf returns an *Error whose cause starts with the value's key.
func (n Node) Errorf(hint, format string, args ...any) error {
	return n.At.Errorf(hint, "%s %s", n.Key, fmt.Sprintf(format, args...))
}

// Want returns an error unless the value is of that kind. The hint says how to write one that is.
func (n Node) Want(kind Kind, hint string) error {
	switch n.Kind {
	case kind:
		return nil
	case Null:
		return n.Errorf(hint+", or leave it out", "has no value")
	}
	return n.Errorf(hint, "must be %s, not %s", kind, n.Kind)
}

// MarshalJSON writes a value of any shape, with the types that YAML gives its scalars.
func (n Node) MarshalJSON() ([]byte, error) {
	var value any
	switch {
	case n.Kind == Mapping:
		members := map[string]Node{}
		for _, item := range n.Items {
			members[item.Key] = item
		}
		value = members
	case n.Kind == Sequence:
		value = append([]Node{}, n.Items...)
	case n.Kind == Tagged && n.Items[0].Items != nil:
		value = n.Items[0]
	default:
		if err := yaml.NodeToValue(n.parsed, &value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(value)
}
