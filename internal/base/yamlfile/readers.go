package yamlfile

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/assay/assay/internal/base/words"
)

// A Reader takes one value.
type Reader func(Node) error

// Read hands a file's one document to read. What names the file's kind in errors, as in "a policy".
// Unlike Parse, it neither refuses tabs nor mends no-break spaces: stored policies and targets files may have both.
func Read(path, what string, data []byte, read Reader) error {
	root, err := (&builder{source: path, asWritten: true}).parse(data)
	if err != nil {
		return err
	}
	if root.Kind == Null {
		return root.At.Errorf("write the keys of "+what+" in it", "the file is empty")
	}
	root.Key = what
	return read(root)
}

// Keys holds the reader of each key that a mapping may have.
type Keys map[string]Reader

// Read reads a mapping, and refuses a key that k does not have.
func (k Keys) Read(n Node) error {
	return n.Entries(func(value Node) error {
		if read := k[value.Key]; read != nil {
			return read(value)
		}
		return value.At.Errorf(words.Suggest(value.Key, slices.Sorted(maps.Keys(k))), "%s has no key %s", n.Key, words.Quote(value.Key))
	})
}

// Entries reads each value of a mapping.
func (n Node) Entries(read Reader) error {
	if err := n.Want(Mapping, "write {key: value}, or indent the keys under it"); err != nil {
		return err
	}
	for _, value := range n.Items {
		if err := read(value); err != nil {
			return err
		}
	}
	return nil
}

// Each reads every item of a list. A single value is a list of one.
func Each(read Reader) Reader {
	return func(n Node) error {
		if n.Kind != Sequence {
			return read(n)
		}
		for _, item := range n.Items {
			item.Key = n.Key
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// Text returns a single value as it was written, less the line ends that close a block of text.
func (n Node) Text() (string, error) {
	if err := n.Want(Scalar, "write one value after the colon, in quotes if it starts with a symbol"); err != nil {
		return "", err
	}
	text := n.Value
	if _, block := n.parsed.(*ast.LiteralNode); block {
		text = strings.TrimRight(text, "\n")
	}
	if text == "" {
		return "", n.Errorf("give a value, or leave it out", "is empty")
	}
	return text, nil
}

// Into reads a single value with parse, whose error is the hint.
func Into[T any](to *T, parse func(string) (T, error)) Reader {
	return func(n Node) error {
		text, err := n.Text()
		if err != nil {
			return err
		}
		if *to, err = parse(text); err != nil {
			return n.Errorf(err.Error(), "cannot be %s", words.Quote(text))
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

// List is Into for a list of single values. It appends to a copy, since what is there may be shared.
func List[T any](to *[]T, parse func(string) (T, error)) Reader {
	return Each(func(n Node) error {
		var v T
		err := Into(&v, parse)(n)
		*to = append(slices.Clip(*to), v)
		return err
	})
}

// Plain takes text as it is.
func Plain[T ~string](text string) (T, error) { return T(text), nil }

// OneOf takes one of the choices.
func OneOf[T ~string](choices ...string) func(string) (T, error) {
	return func(text string) (T, error) {
		if !slices.Contains(choices, text) {
			return "", errors.New(words.Suggest(text, choices))
		}
		return T(text), nil
	}
}

// Boolean takes true or false.
func Boolean(text string) (bool, error) {
	text = strings.ToLower(text)
	if text != "true" && text != "false" {
		return false, errors.New("give true or false")
	}
	return text == "true", nil
}

// Count takes a whole number above zero.
func Count[T int | int64](text string) (T, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || n <= 0 {
		return 0, errors.New("give a whole number above zero")
	}
	return T(n), nil
}

// Beside returns a path that was written in a file as it opens from the current folder.
func Beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}
