package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// These keep the parser quick, whose time grows as the square of the nesting.
const (
	maxBytes  = 64 << 10
	maxTokens = 5000
)

// Load reads a policy file. An error names the file and the line.
func Load(path string) (*Policy, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return Parse(path, text)
}

// Parse reads the text of the policy file at path.
func Parse(path string, text []byte) (*Policy, error) {
	p := Default()
	p.Path, p.Digest = path, digest(text)
	root, err := parse(text)
	if err == nil {
		err = p.keys().read(node{root, "a policy", root.GetToken().Position.Line})
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return p, nil
}

func parse(text []byte) (root ast.Node, err error) {
	defer func() {
		// The parser is known to panic on some broken input.
		if recover() != nil {
			root, err = nil, &lineError{1, "this is not valid YAML"}
		}
	}()
	switch {
	case len(text) > maxBytes:
		return nil, &lineError{1, fmt.Sprintf("a policy has at most %d KiB", maxBytes>>10)}
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, &lineError{1, "this is not UTF-8 text: save the policy as UTF-8"}
	}
	// The lexer miscounts lines that end in CR LF.
	tokens := lexer.Tokenize(strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n"))
	if len(tokens) > maxTokens {
		return nil, &lineError{tokens[maxTokens].Position.Line, fmt.Sprintf("a policy has at most %d keys, values and marks: let patterns stand for several phases", maxTokens)}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(err)
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		_, directive := d.Body.(*ast.DirectiveNode)
		return d.Body == nil || directive
	})
	switch len(docs) {
	case 0:
		return nil, &lineError{1, "the policy is empty: for the default policy, name none"}
	case 1:
		return docs[0].Body, nil
	}
	return nil, &lineError{docs[1].Body.GetToken().Position.Line, "a policy is one YAML document: remove the --- above"}
}

func syntaxError(err error) error {
	var placed yaml.Error
	if errors.As(err, &placed) && placed.GetToken() != nil {
		return &lineError{placed.GetToken().Position.Line, "this is not valid YAML: " + placed.GetMessage() + `; check the indentation, and put patterns in quotes, as in "*"`}
	}
	return &lineError{1, "this is not valid YAML"}
}

// resolve makes a path relative to the policy file. It leaves URIs, such as env://KEY, alone.
func (p *Policy) resolve(ref string) (string, error) {
	if strings.Contains(ref, "://") || filepath.IsAbs(ref) {
		return ref, nil
	}
	return filepath.Join(filepath.Dir(p.Path), filepath.FromSlash(ref)), nil
}
