// Package jsonfile reads the small JSON documents that users carry from one machine to another.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest file that is read.
const MaxSize = 4 << 20

// Text returns a small file as UTF-8. A redirection in PowerShell writes UTF-16, which its mark tells.
func Text(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(encoding.Nop.NewDecoder())), MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, MaxSize>>20)
	}
	return data, nil
}

// SchemaOf returns the schema that a file declares.
func SchemaOf(path string) (string, error) {
	data, err := Text(path)
	if err != nil {
		return "", err
	}
	return schemaOf(path, data)
}

func schemaOf(path string, data []byte) (string, error) {
	var head struct {
		Schema string `json:"schema"`
	}
	err := decode(path, data, &head)
	return head.Schema, err
}

// Load decodes a file that declares the given schema.
func Load(path, schema string, into any) error {
	data, err := Text(path)
	if err != nil {
		return err
	}
	if got, err := schemaOf(path, data); err != nil {
		return err
	} else if got != schema {
		return fmt.Errorf("%s: the schema is %.64q, and this release reads %q", path, got, schema)
	}
	return decode(path, data, into)
}

func decode(path string, data []byte, into any) error {
	err := json.Unmarshal(data, into)
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: this is not JSON: %w", path, line(syntax.Offset), err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: a JSON %s does not belong at .%s", path, line(wrong.Offset), wrong.Value, wrong.Field)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Marshal returns a document as it is stored.
func Marshal(document any) ([]byte, error) {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	err := e.Encode(document)
	return b.Bytes(), err
}
