// Package yamlfile reads small settings files strictly: every key is known, and every fault has its line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These keep the parser quick, whose time grows as the square of the nesting.
const (
	MaxBytes  = 64 << 10
	maxTokens = 5000
)

// ReadFile returns as much of a file as Parse needs to read or refuse it.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

// Parse hands the file's one document to read. What names the file's kind in errors, as in "a policy".
func Parse(path, what string, text []byte, read Reader) error {
	root, err := parse(what, text)
	if err == nil {
		err = read(Node{root, what, root.GetToken().Position.Line})
	}
	if err != nil {
		return fmt.Errorf("%s:%w", path, err)
	}
	return nil
}

func parse(what string, text []byte) (root ast.Node, err error) {
	defer func() {
		// The parser is known to panic on some broken input.
		if recover() != nil {
			root, err = nil, &lineError{1, "this is not valid YAML"}
		}
	}()
	if len(text) > MaxBytes {
		return nil, &lineError{1, fmt.Sprintf("%s has at most %d KiB", what, MaxBytes>>10)}
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, &lineError{1, "this is not UTF-8 text: save it as UTF-8"}
	}
	// The lexer miscounts lines that end in CR LF.
	tokens := lexer.Tokenize(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if len(tokens) > maxTokens {
		return nil, &lineError{tokens[maxTokens].Position.Line, fmt.Sprintf("%s has at most %d keys, values and marks", what, maxTokens)}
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
		return nil, &lineError{1, "the file is empty"}
	case 1:
		return docs[0].Body, nil
	}
	return nil, &lineError{docs[1].Body.GetToken().Position.Line, what + " is one YAML document: remove the --- above"}
}

func syntaxError(err error) error {
	var placed yaml.Error
	if errors.As(err, &placed) && placed.GetToken() != nil {
		return &lineError{placed.GetToken().Position.Line, "this is not valid YAML: " + placed.GetMessage() + `; check the indentation, and put patterns in quotes, as in "*"`}
	}
	return &lineError{1, "this is not valid YAML"}
}
