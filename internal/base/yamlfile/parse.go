package yamlfile

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 256 << 10

const (
	// maxValues counts what aliases stand for too, and a value for every bytesPerValue of text.
	maxValues     = 50_000
	bytesPerValue = 100
	// The parser's time grows with the tokens, times their depth and the length of the keys above them.
	// So those two are limited in a file with more than fewTokens.
	fewTokens = 5000
	maxDepth  = 32
	maxKey    = 100
)

// Parse returns the one document in a file's bytes. Its errors are of type *Error.
func Parse(source string, data []byte) (Node, error) { return (&builder{source: source}).parse(data) }

// A builder turns one file into nodes.
type builder struct {
	source string
	// asWritten leaves no-break spaces and tabs at the start of a line for the library to judge.
	asWritten bool
	lines     []string
	anchors   map[string]Node
}

func (b *builder) at(line int) Place { return Place{b.source, max(1, line)} }

const syntaxHint = `check the indentation, the brackets and the quotes; put text with a colon, a # or a * in quotes, as in "*-cold"`

// lineHead is a line's indentation and first key, where text copied from a web page has no-break spaces.
var lineHead = regexp.MustCompile(`(?m)^[ \x{a0}-]*(\w+:[ \x{a0}]*)?`)

func (b *builder) parse(data []byte) (root Node, err error) {
	defer func() {
		// The library panics on some malformed input, which is no fault of the program.
		if recover() != nil {
			err = b.at(1).Errorf(syntaxHint, "this is not valid YAML")
		}
	}()
	text, err := textfile.Decode(data)
	if e, ok := errors.AsType[*textfile.LineError](err); ok {
		cause, hint, _ := strings.Cut(e.Err.Error(), "; ")
		return root, b.at(e.Line).Errorf(hint, "%s", cause)
	}
	if !b.asWritten {
		text = lineHead.ReplaceAllStringFunc(text, func(head string) string { return strings.ReplaceAll(head, "\u00a0", " ") })
	}
	b.lines = strings.Split(text, "\n")
	b.anchors = map[string]Node{}
	tokens := rejoinItems(lexer.Tokenize(text))
	if err := b.screen(tokens); err != nil {
		return root, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return root, b.syntaxError(err)
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return b.node(doc.Body)
		}
	}
	return Node{At: b.at(1), Kind: Null}, nil
}

// rejoinItems undoes the library's cut at the colon of a list's item, as in {url: [host:8000]}. In YAML a colon
// needs a space after it to make a key.
func rejoinItems(tokens token.Tokens) (joined token.Tokens) {
	plain := func(t *token.Token) bool { return t.Indicator == token.NotIndicator && t.Value != "" }
	var open []token.Type
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			open = open[:max(0, len(open)-1)]
		}
		for len(open) > 0 && open[len(open)-1] == token.SequenceStartType && plain(t) && i+2 < len(tokens) &&
			tokens[i+1].Type == token.MappingValueType && plain(tokens[i+2]) && strings.HasPrefix(tokens[i+2].Origin, tokens[i+2].Value) {
			t = token.String(t.Value+":"+tokens[i+2].Value, t.Origin+":"+tokens[i+2].Origin, t.Position)
			i += 2
		}
		joined.Add(t)
	}
	return joined
}

// screen refuses, before parsing, what the parser would be slow over or would pass in silence.
func (b *builder) screen(tokens token.Tokens) error {
	var brackets int // open ones
	var openers int  // tokens in a row that each open a level
	var begun, ended bool
	for i, t := range tokens {
		line := t.Position.Line
		openers++
		switch t.Type {
		case token.CommentType:
			openers--
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			begun = true
		case token.SequenceEndType, token.MappingEndType:
			brackets--
			openers = 0
		case token.SequenceEntryType, token.MappingValueType:
			if brackets == 0 && !b.asWritten && b.tabbed(line) {
				return b.tabError(line)
			}
			begun = true
		case token.MappingKeyType, token.TagType, token.AnchorType:
		default:
			openers = 0
		}
		colon := t.Type == token.MappingValueType
		switch {
		case ended:
			return b.at(line).Errorf("a file is one YAML document: remove the --- above, or use two files", "a second document starts here")
		case len(tokens) <= fewTokens:
		case colon && i > 0 && len(tokens[i-1].Value) > maxKey:
			return b.at(line).Errorf(syntaxHint, "a key is longer than %d bytes", maxKey)
		case brackets > maxDepth || openers > maxDepth || colon && brackets == 0 && t.Position.Column > 2*maxKey:
			return b.at(line).Errorf("check the brackets and the dashes", "values are nested too deeply")
		case i > maxValues:
			return tooMany(b.at(line))
		}
	}
	return nil
}

// line returns the text of a line, counted from 1, or "" if the file has none.
func (b *builder) line(n int) string {
	if n < 1 || n > len(b.lines) {
		return ""
	}
	return b.lines[n-1]
}

var tabIndent = regexp.MustCompile(`^ *\t[ \t]*[^ \t#]`)

func (b *builder) tabbed(line int) bool { return tabIndent.MatchString(b.line(line)) }

func (b *builder) tabError(line int) error {
	return b.at(line).Errorf("YAML indents with spaces: replace each tab by two", "this line is indented with a tab")
}

func tooMany(at Place) error {
	return at.Errorf("use fewer aliases; long lists of requests go in a dataset or a trace",
		"the file has more than %d values, counting what its aliases stand for", maxValues)
}

func (b *builder) syntaxError(err error) error {
	line, message := 1, err.Error()
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		line, message = e.GetToken().Position.Line, e.GetMessage()
	}
	for _, near := range []int{line, line + 1} {
		if b.tabbed(near) {
			return b.tabError(near)
		}
	}
	hint := syntaxHint
	for _, slip := range slips {
		if slip.line.MatchString(b.line(line)) {
			hint = slip.hint
		}
	}
	return b.at(line).Errorf(hint, "this is not valid YAML: %.200s", message)
}

// slips are common causes of a syntax error, by the look of its line.
var slips = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^[ -]*\w+(:\S| *=)`), "write key: value, with a space after the colon"},
	{regexp.MustCompile(`"[^"]*\\`), "put a path with backslashes in single quotes"},
	{regexp.MustCompile("^ *```"), "remove the Markdown fences around the text"},
}

// node never quotes a value in an error, since it may be a secret.
func (b *builder) node(a ast.Node) (n Node, err error) {
	n = Node{At: b.at(a.GetToken().Position.Line), Kind: Scalar, Value: a.GetToken().Value, parsed: a}
	switch a := a.(type) {
	case *ast.AnchorNode:
		n, err = b.node(a.Value)
		b.anchors[a.Name.GetToken().Value] = n
		return n, err
	case *ast.AliasNode:
		if anchored, ok := b.anchors[a.Value.GetToken().Value]; ok {
			return anchored, nil
		}
		return n, n.At.Errorf(`*name stands for an earlier value marked &name; put a pattern in quotes, as in "*-cold"`, "no anchor has the name of this alias")
	case *ast.MappingKeyNode:
		return b.node(a.Value)
	case *ast.NullNode:
		n.Kind = Null
	case *ast.LiteralNode:
		n.Value = a.Value.Value
	case *ast.TagNode:
		n.Kind = Tagged
		err = b.addItems(&n, a.Value)
	case *ast.SequenceNode:
		n.Kind = Sequence
		err = b.addItems(&n, a.Values...)
	case *ast.MappingNode:
		n.Kind = Mapping
		err = b.addEntries(&n, a.Values)
	}
	n.size += 1 + len(n.Value)/bytesPerValue
	return n, err
}

// child builds a part of parent, and counts it towards the limit that stops an alias bomb.
func (b *builder) child(parent *Node, a ast.Node) (Node, error) {
	n, err := b.node(a)
	parent.size += n.size
	if err == nil && parent.size > maxValues {
		err = tooMany(b.at(a.GetToken().Position.Line))
	}
	return n, err
}

func (b *builder) addItems(n *Node, values ...ast.Node) error {
	for _, a := range values {
		item, err := b.child(n, a)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	return nil
}

func (b *builder) addEntries(n *Node, pairs []*ast.MappingValueNode) error {
	lineOf := map[string]int{}
	var merged []Node
	for _, pair := range pairs {
		key, err := b.node(pair.Key)
		if err != nil {
			return err
		}
		if key.Kind == Tagged {
			key = key.Items[0]
		}
		if first, ok := lineOf[key.Value]; ok {
			return key.At.Errorf("keep one of the two; each item of a list starts with a dash", "%s is already set on line %d", words.Quote(key.Value), first)
		}
		lineOf[key.Value] = key.At.Line
		n.size += len(key.Value) / bytesPerValue
		value, err := b.child(n, pair.Value)
		switch {
		case err != nil:
			return err
		case !pair.Key.IsMergeKey():
			value.Key, value.At = key.Value, key.At
			n.Items = append(n.Items, value)
		case value.Kind == Sequence:
			merged = value.Items
		default:
			merged = []Node{value}
		}
	}
	// The mapping's own keys beat merged ones, and of those the first wins.
	for _, m := range merged {
		if m.Kind != Mapping {
			return m.At.Errorf("write <<: *name, where &name marks a mapping", "only a mapping can be merged")
		}
		for _, item := range m.Items {
			if _, ok := lineOf[item.Key]; !ok {
				lineOf[item.Key] = item.At.Line
				n.Items = append(n.Items, item)
			}
		}
	}
	return nil
}
