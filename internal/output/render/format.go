package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/markdown"
	"github.com/assay/assay/internal/output/text"
)

// A Format is a kind of output. A *Format is a flag's value, and the zero Format means Text.
type Format string

// The formats. Only a verdict has JUnit, and only a comparison CSV.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
	HTML     Format = "html"
	JUnit    Format = "junit"
	CSV      Format = "csv"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "format" }

// Set takes a format's name in any case, and md for markdown.
func (f *Format) Set(name string) error {
	switch chosen := Format(strings.ToLower(name)); chosen {
	case Text, Markdown, JSON, HTML:
		*f = chosen
	case "md":
		*f = Markdown
	default:
		return unknownFormat(name)
	}
	return nil
}

func unknownFormat(name string) error {
	return fmt.Errorf("no format %q: choose text, markdown, json or html", name)
}

// A VerdictFormat is a flag's value that also takes JUnit.
type VerdictFormat struct{ Format }

// Set takes a format's name in any case.
func (f *VerdictFormat) Set(name string) error {
	if Format(strings.ToLower(name)) == JUnit {
		f.Format = JUnit
	} else if f.Format.Set(name) != nil {
		return fmt.Errorf("no format %q: choose text, markdown, json, junit or html", name)
	}
	return nil
}

// A ComparisonFormat is a flag's value that also takes CSV.
type ComparisonFormat struct{ Format }

// Set takes a format's name in any case.
func (f *ComparisonFormat) Set(name string) error {
	if Format(strings.ToLower(name)) == CSV {
		f.Format = CSV
	} else if f.Format.Set(name) != nil {
		return fmt.Errorf("no format %q: choose text, markdown, json, csv or html", name)
	}
	return nil
}

// Write writes data as JSON, and in any other format the document that layout makes of it.
func Write[T any](w io.Writer, format Format, data T, layout func(T) *doc.Document) error {
	switch format {
	case Text, "":
		return text.Write(w, layout(data))
	case Markdown:
		return markdown.Write(w, layout(data))
	case HTML:
		return html.Write(w, nil, layout(data))
	case JSON:
		return WriteJSON(w, data, "  ")
	}
	return unknownFormat(string(format))
}

// WriteJSON writes data on one line if indent is empty. It also escapes the control characters that
// JSON allows raw, since the output often goes to a terminal.
func WriteJSON(w io.Writer, data any, indent string) error {
	var encoded, out bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(data); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || !sanitize.Hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err := out.WriteTo(w)
	return err
}
