package spec

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxNodes = 50_000 // counting what aliases stand for
	maxDepth = 32
	maxKey   = 100
)

type kind int

const (
	null kind = iota
	scalar
	mapping
	list
)

// A node is a YAML value with its aliases resolved. Scalars stay text until their key says what they are.
type node struct {
	kind    kind
	line    int
	text    string
	entries []entry
	items   []*node
	size    int // nodes, this one included
	// partial marks a mapping that only spells the dotted key of an override.
	partial bool
}

type entry struct {
	key   string
	line  int
	value *node
}

func (n *node) has(key string) bool {
	return slices.ContainsFunc(n.entries, func(e entry) bool { return e.key == key })
}

// A reader turns one YAML text into nodes.
type reader struct {
	origin  origin
	anchors map[string]*node
}

func (r *reader) at(line int) origin {
	o := r.origin
	if o.layer.inFile() {
		o.line = max(1, line)
	}
	return o
}

const syntaxHint = "check the indentation, the brackets and the quotes; text with a colon or a # needs quotes"

func parse(text string, o origin) (n *node, err error) {
	r := &reader{origin: o, anchors: map[string]*node{}}
	defer func() {
		// The library panics on some malformed input, which is no fault of the program.
		if recover() != nil {
			n, err = nil, r.at(1).errorf(syntaxHint, "this is not valid YAML")
		}
	}()
	lines, tokens := strings.Split(text, "\n"), lexer.Tokenize(text)
	if err := r.screen(tokens, lines); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, r.syntaxError(err, lines)
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return r.node(doc.Body)
		}
	}
	return &node{line: 1}, nil
}

// screen refuses, before parsing, what the parser would be slow over or would pass in silence.
func (r *reader) screen(tokens token.Tokens, lines []string) error {
	var flow, run int
	var content, ended bool
	for i, t := range tokens {
		line := t.Position.Line
		run++
		switch t.Type {
		case token.CommentType:
			run--
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = content
			continue
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow, run = flow-1, 0
		case token.SequenceEntryType, token.MappingValueType:
			if flow == 0 && tabbed(lines, line) {
				return r.tabError(line)
			}
			if t.Type == token.MappingValueType && i > 0 && len(tokens[i-1].Value) > maxKey {
				return r.at(line).errorf(syntaxHint, "unknown key %s", quote(tokens[i-1].Value))
			}
			content = true
		case token.MappingKeyType, token.TagType, token.AnchorType:
		default:
			run = 0
		}
		switch {
		case ended:
			return r.at(line).errorf("a file holds one scenario: list its parts under phases, or use two files", "a second document starts here")
		case flow > maxDepth || run > maxDepth || flow == 0 && t.Type == token.MappingValueType && t.Position.Column > 2*maxKey:
			return r.at(line).errorf("no scenario needs so many levels", "values are nested too deeply")
		case i > maxNodes:
			return r.tooMany(line)
		}
	}
	return nil
}

func tabbed(lines []string, line int) bool {
	if line < 1 || line > len(lines) {
		return false
	}
	s := lines[line-1]
	rest := strings.TrimLeft(s, " \t")
	return rest != "" && rest[0] != '#' && strings.Contains(s[:len(s)-len(rest)], "\t")
}

func (r *reader) tabError(line int) error {
	return r.at(line).errorf("YAML indents with spaces: replace each tab by two", "this line is indented with a tab")
}

func (r *reader) tooMany(line int) error {
	return r.at(line).errorf("put long lists of requests in a dataset or a trace",
		"the scenario has more than %d values, counting what its aliases stand for", maxNodes)
}

func (r *reader) syntaxError(err error, lines []string) error {
	line, message := 1, err.Error()
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		line, message = e.GetToken().Position.Line, e.GetMessage()
	}
	for _, near := range []int{line, line + 1} {
		if tabbed(lines, near) {
			return r.tabError(near)
		}
	}
	hint := syntaxHint
	if line >= 1 && line <= len(lines) {
		for _, slip := range slips {
			if slip.line.MatchString(lines[line-1]) {
				hint = slip.hint
			}
		}
	}
	return r.at(line).errorf(hint, "this is not valid YAML: %.200s", message)
}

// slips are common causes of a syntax error, by the look of its line.
var slips = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^[ -]*\w+(:\S| *=)`), "write key: value, with a space after the colon"},
	{regexp.MustCompile(`"[^"]*\\`), "put a path with backslashes in single quotes"},
	{regexp.MustCompile("^ *```"), "remove the Markdown fences around the scenario"},
}

func (r *reader) node(a ast.Node) (*node, error) {
	n := &node{line: a.GetToken().Position.Line, size: 1}
	switch a := a.(type) {
	case *ast.NullNode:
	case *ast.StringNode:
		n.kind, n.text = scalar, a.Value
	case *ast.LiteralNode:
		n.kind, n.text = scalar, a.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		n.kind, n.text = scalar, a.GetToken().Value
	case *ast.AnchorNode:
		value, err := r.node(a.Value)
		r.anchors[a.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := a.Value.GetToken().Value
		if n := r.anchors[name]; n != nil {
			return n, nil
		}
		return nil, r.at(n.line).errorf("an alias follows the whole value that its &anchor names", "no anchor is named %s", quote(name))
	case *ast.MappingNode:
		return n, r.fillMapping(n, a.Values)
	case *ast.SequenceNode:
		return n, r.fillList(n, a.Values)
	default:
		return nil, r.at(n.line).errorf("write plain values, lists and mappings", "%s has no meaning in a scenario", quote(a.GetToken().Value))
	}
	return n, nil
}

func (r *reader) child(parent *node, a ast.Node) (*node, error) {
	n, err := r.node(a)
	if err != nil {
		return nil, err
	}
	parent.size += n.size
	if parent.size > maxNodes {
		return nil, r.tooMany(a.GetToken().Position.Line)
	}
	return n, nil
}

func (r *reader) fillList(n *node, values []ast.Node) error {
	n.kind = list
	for _, a := range values {
		item, err := r.child(n, a)
		if err != nil {
			return err
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (r *reader) fillMapping(n *node, values []*ast.MappingValueNode) error {
	n.kind = mapping
	seen := map[string]int{}
	var merged []*node
	for _, pair := range values {
		key, line := pair.Key.GetToken().Value, pair.Key.GetToken().Position.Line
		if first, ok := seen[key]; ok {
			return r.at(line).errorf("keep one of the two; each phase of a list starts with a dash", "%s is already set on line %d", quote(key), first)
		}
		seen[key] = line
		value, err := r.child(n, pair.Value)
		switch {
		case err != nil:
			return err
		case !pair.Key.IsMergeKey():
			n.entries = append(n.entries, entry{key, line, value})
		case value.kind == list:
			merged = value.items
		default:
			merged = []*node{value}
		}
	}
	for _, m := range merged {
		if m.kind != mapping {
			return r.at(m.line).errorf("write <<: *name, where &name marks a mapping", "only a mapping can be merged")
		}
		for _, e := range m.entries {
			if _, ok := seen[e.key]; !ok {
				seen[e.key], n.entries = e.line, append(n.entries, e)
			}
		}
	}
	return nil
}
