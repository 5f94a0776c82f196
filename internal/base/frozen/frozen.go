// Package frozen reads signed documents, which every later release must still read and check.
//
// A document names its schema, which fixes the shape of its fields, and its method, which fixes how
// they were computed. Both are numbered from 1, as in assay.report/v1 and assay/1.
package frozen

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/strict"
)

// The two ways in which a document can fail. The report package exports them.
var (
	ErrMismatch = errors.New("the run's files do not agree")
	ErrLater    = errors.New("written by a later release of Assay")
)

type mismatch struct{ error }

func (mismatch) Is(target error) bool { return target == ErrMismatch }

// Mismatchf returns an ErrMismatch whose message is the given one alone.
func Mismatchf(format string, args ...any) error { return mismatch{fmt.Errorf(format, args...)} }

// Decode reads a document of the given schema. It looks at the schema first, since a later one may
// give any field another shape.
func Decode(path string, data []byte, schema string, into any) error {
	var head struct {
		Schema string `json:"schema"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return Mismatchf("%s: %w", path, err)
	}
	if head.Schema != schema {
		return unknown(path, "schema", head.Schema, schema)
	}
	if err := strict.Unmarshal(data, into); err != nil {
		return Mismatchf("%s: %w", path, err)
	}
	return nil
}

// Methods lists the ways of computing one kind of document. A new method is appended, and none is
// ever changed or removed.
type Methods[T any] struct {
	// Prefix and a method's place in All, counted from 1, make its name.
	Prefix string
	All    []T
}

// Latest returns the name of the method by which new documents are made.
func (m Methods[T]) Latest() string { return m.Prefix + strconv.Itoa(len(m.All)) }

// Named returns the method that the document at path names.
func (m Methods[T]) Named(path, name string) (method T, err error) {
	n := Number(name)
	if n > len(m.All) || name != m.Prefix+strconv.Itoa(n) {
		return method, unknown(path, "method", name, m.Latest())
	}
	return m.All[n-1], nil
}

// Number returns the number that ends the name of a schema or a method, or 1 if none does.
func Number(name string) int {
	n, _ := strconv.Atoi(name[len(prefix(name)):])
	return max(n, 1)
}

func prefix(name string) string { return strings.TrimRight(name, "0123456789") }

// unknown tells a name that a later release may know from one that no release wrote.
func unknown(path, field, got, latest string) error {
	if prefix(got) == prefix(latest) && Number(got) > Number(latest) {
		return fmt.Errorf("%s: %w: its %s is %.64q, and this one knows %q; upgrade to read it", path, ErrLater, field, got, latest)
	}
	return Mismatchf("%s: %s is %.64q, not %q", path, field, got, latest)
}
