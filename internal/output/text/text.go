// Package text writes a document as plain text, 80 columns wide.
package text

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
)

const (
	pageWidth = 80
	gutter    = 2
	// A longer label gets a line of its own.
	longestLabel = 30
)

// A writer collects lines that fit pageWidth.
type writer struct{ strings.Builder }

// Write writes a document to out.
func Write(out io.Writer, d *doc.Document) error {
	var w writer
	if d.Title != "" {
		w.underlined(d.Title, "=")
	}
	w.blocks(d.Blocks)
	_, err := io.WriteString(out, w.String())
	return err
}

func (w *writer) blocks(blocks doc.Blocks) {
	afterHeading := false
	for _, b := range blocks.Shown() {
		if f, ok := b.(doc.Fold); ok && f.Optional {
			continue
		}
		if _, command := b.(doc.Command); !afterHeading && !command {
			w.line("")
		}
		_, afterHeading = b.(doc.Heading)
		w.block(b)
	}
}

func (w *writer) block(b doc.Block) {
	switch b := b.(type) {
	case doc.Heading:
		w.underlined(string(b), "-")
	case doc.Paragraph:
		w.hanging("", string(b))
	case doc.Lead:
		w.hanging("", string(b))
	case doc.Note:
		w.hanging("", string(b))
	case doc.Command:
		w.line(spaces(gutter) + sanitize.Line(string(b)))
	case doc.Banner:
		w.hanging("", b.Text)
	case doc.Pairs:
		w.pairs(b)
	case doc.Table:
		w.table(b)
	case doc.List:
		for _, f := range b {
			w.hanging("- ", phrase.Join(": ", f.Label, f.Text))
		}
	case doc.Fold:
		w.hanging("", b.Summary+":")
		w.blocks(b.Blocks)
	}
}

func (w *writer) line(s string) {
	w.WriteString(sanitize.Disarm(strings.TrimRight(s, " ")))
	w.WriteByte('\n')
}

func (w *writer) underlined(title, rule string) {
	longest := 0
	for _, line := range Wrap(sanitize.Line(title), pageWidth) {
		w.line(line)
		longest = max(longest, width(line))
	}
	w.line(strings.Repeat(rule, longest))
}

// hanging writes text after a prefix, and indents its later lines to match.
func (w *writer) hanging(prefix, text string) {
	indent := width(prefix)
	for _, line := range Wrap(sanitize.Line(text), pageWidth-indent) {
		w.line(prefix + line)
		prefix = spaces(indent)
	}
}

func (w *writer) pairs(list doc.Pairs) {
	indent := gutter
	for _, item := range list {
		if n := width(sanitize.Line(item.Label)); n <= longestLabel {
			indent = max(indent, n+gutter)
		}
	}
	for _, item := range list {
		label := sanitize.Line(item.Label)
		if width(label) > longestLabel {
			w.hanging("", item.Label)
			label = ""
		}
		w.hanging(label+spaces(indent-width(label)), item.Text)
	}
}

// width is the number of terminal cells that s takes.
func width(s string) int { return uniseg.StringWidth(s) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// Wrap breaks s at spaces into at least one line. It breaks a word only if no line could hold it.
func Wrap(s string, limit int) []string {
	var lines []string
	line, used := "", 0
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ' ' }) {
		if line != "" {
			if n := width(" " + word); used+n <= limit {
				line, used = line+" "+word, used+n
				continue
			}
			lines = append(lines, line)
		}
		line, used = "", 0
		if strings.HasPrefix(word, "::") {
			word = sanitize.Disarm(word) // here, so that the backslash that this adds counts towards the width
		}
		for g := uniseg.NewGraphemes(word); g.Next(); {
			if line != "" && used+g.Width() > limit {
				lines = append(lines, line)
				line, used = "", 0
				if from, _ := g.Positions(); strings.HasPrefix(word[from:], "::") {
					line, used = `\`, 1
				}
			}
			line, used = line+g.Str(), used+g.Width()
		}
	}
	return append(lines, line)
}
