// Package jsonfile reads users' JSON: small documents whole, and long files a record at a time.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
)

// MaxSize is the largest document that is read.
const MaxSize = 4 << 20

// SchemaOf returns the schema that a file declares.
func SchemaOf(path string) (string, error) {
	var head struct {
		Schema string `json:"schema"`
	}
	err := decode(path, &head)
	return head.Schema, err
}

// Load decodes a file that declares the given schema.
func Load(path, schema string, into any) error {
	got, err := SchemaOf(path)
	if err != nil {
		return err
	}
	if got != schema {
		return fmt.Errorf("%s: the schema is %.64q, and this release reads %q", path, got, schema)
	}
	return decode(path, into)
}

func decode(path string, into any) error {
	data, err := textfile.ReadRegular(path, MaxSize)
	if err != nil {
		return err
	}
	text, err := textfile.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(text), into)
	}
	line := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = textfile.Errorf(line(syntax.Offset), "this is not JSON: %w", err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = textfile.Errorf(line(wrong.Offset), "a JSON %s does not belong at .%s", wrong.Value, wrong.Field)
	}
	return textfile.InFile(path, err)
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

// Tree decodes JSON of any shape, and keeps each number as it is written. No bytes give nil.
func Tree(raw []byte) (tree any, err error) {
	if len(raw) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}
