package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/assay/assay/internal/base/sanitize"
)

// A Format is a kind of output. A *Format is a flag's value, and the zero Format means Text.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
	HTML     Format = "html"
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

// write sends data as JSON, and for the other formats the document that layout returns.
func write(w io.Writer, format Format, data any, layout func() *document) error {
	switch format {
	case Text, "":
		return writeText(w, layout())
	case Markdown:
		return writeMarkdown(w, layout())
	case HTML:
		return writeHTML(w, layout())
	case JSON:
		return writeJSON(w, data)
	}
	return unknownFormat(string(format))
}

func writeJSON(w io.Writer, data any) error {
	encoded, err := json.MarshalIndent(data, "", "  ")
	if err != nil {
		return err
	}
	return writeEscaped(w, encoded)
}

// JSONLine writes data as one line of JSON.
func JSONLine(w io.Writer, data any) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	return writeEscaped(w, encoded)
}

// writeEscaped also escapes the controls that JSON allows raw, since it often goes to a terminal.
func writeEscaped(w io.Writer, encoded []byte) error {
	var out bytes.Buffer
	for _, r := range string(encoded) {
		if r == '\n' || !sanitize.Hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	out.WriteByte('\n')
	_, err := out.WriteTo(w)
	return err
}

// compactJSON puts stored JSON on one line. It is empty for nothing and for null.
func compactJSON(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return string(raw)
	}
	return when(out.String() != "null", out.String())
}
