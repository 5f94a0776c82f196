// Package markdown writes a document as GitHub-flavoured Markdown.
package markdown

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
)

type writer struct{ strings.Builder }

// Write writes a document to out.
func Write(out io.Writer, d *doc.Document) error {
	var w writer
	if d.Title != "" { // at the second level, since the pull request or job summary has a title
		fmt.Fprintf(&w, "## %s\n", escape(d.Title))
	}
	w.blocks(d.Blocks)
	_, err := io.WriteString(out, w.String())
	return err
}

func (w *writer) blocks(blocks doc.Blocks) {
	for _, b := range blocks.Shown() {
		w.WriteByte('\n')
		switch b := b.(type) {
		case doc.Heading:
			fmt.Fprintf(w, "### %s\n", escape(string(b)))
		case doc.Paragraph:
			fmt.Fprintf(w, "%s\n", escape(string(b)))
		case doc.Lead:
			fmt.Fprintf(w, "%s\n", escape(string(b)))
		case doc.Note:
			fmt.Fprintf(w, "<sub>%s</sub>\n", escape(string(b)))
		case doc.Command:
			command := sanitize.Line(string(b))
			fence := strings.Repeat("`", max(3, strings.Count(command, "`")+1))
			fmt.Fprintf(w, "%s\n%s\n%s\n", fence, command, fence)
		case doc.Banner:
			fmt.Fprintf(w, "> **%s**\n", escape(b.Text))
		case doc.Pairs:
			w.pairs(b)
		case doc.List:
			for _, f := range b {
				w.item(f)
			}
		case doc.Table:
			w.table(b)
		case doc.Fold:
			fmt.Fprintf(w, "<details>\n<summary>%s</summary>\n", escapeSummary(b.Summary))
			w.blocks(b.Blocks)
			w.WriteString("\n</details>\n")
		}
	}
}

func (w *writer) pairs(list doc.Pairs) {
	for i, item := range list {
		if item.Label == "" && i > 0 {
			w.WriteString("  ")
		}
		w.item(item)
	}
}

func (w *writer) item(item doc.Item) {
	label := escape(item.Label)
	if label != "" {
		label = "**" + label + ":** "
	}
	fmt.Fprintf(w, "- %s%s\n", label, withCode(item))
}

// withCode escapes an item's prose, and sets its commands as code.
func withCode(item doc.Item) (text string) {
	for _, span := range item.Spans() {
		command := strings.TrimSpace(sanitize.Line(span.Command))
		// Code spans that touched would run together, so only a mark of punctuation follows one directly.
		prose := escape(span.Prose)
		if mark := strings.TrimLeft(span.Prose, ".,:;"); text != "" && mark != span.Prose {
			text += strings.TrimSuffix(span.Prose, mark)
			prose = escape(mark)
		}
		text = phrase.Join(" ", text, prose, phrase.If(command != "", "`"+command+"`"))
	}
	return text
}

func (w *writer) table(t doc.Table) {
	row := func(cell func(col int) string) {
		for col := range t.Columns {
			fmt.Fprintf(w, "| %s ", cell(col))
		}
		w.WriteString("|\n")
	}
	row(func(col int) string { return escapeInline(t.Columns[col].Name) })
	row(func(col int) string { return cmp.Or(phrase.If(t.Columns[col].Numeric, "--:"), ":--") })
	for i := range t.Rows {
		row(func(col int) string { return escapeInline(t.Cell(i, col)) })
	}
}

var (
	// A word ends at the characters that a code span cannot safely hold inside a table.
	wordPattern = regexp.MustCompile("[^ |`\\\\]+|[|`\\\\]")
	// GitHub and GitLab find links, mentions, references and emoji after the Markdown is parsed, so
	// a backslash does not stop them. Only a code span does.
	linkable = regexp.MustCompile(`(?i)@|://|www\.|[#!&$%][0-9]|gh-[0-9]|:[\w+-]+:`)
	// An underscore between letters or digits is not emphasis.
	inlineSyntax = regexp.MustCompile(`[*~\[\]<>#$&]|\b_+|_+\b`)
	// What opens a list, a rule or a GitLab quick action at the start of a line.
	lineOpener = regexp.MustCompile(`^[-+=/:]|^[0-9]+[.)]( |$)`)
)

// escape escapes text that may stand at the start of a line.
func escape(s string) string {
	return lineOpener.ReplaceAllStringFunc(escapeInline(s), func(opener string) string {
		at := strings.IndexAny(opener, "-+=/:.)")
		return opener[:at] + `\` + opener[at:]
	})
}

func escapeInline(s string) string {
	return wordPattern.ReplaceAllStringFunc(strings.TrimSpace(sanitize.Line(s)), func(word string) string {
		switch {
		case word == "|":
			return `\|`
		case word == "`" || word == `\`:
			return fmt.Sprintf("&#%d;", word[0])
		case linkable.MatchString(word):
			bare := strings.TrimRight(word, ",;")
			return "`" + bare + "`" + word[len(bare):]
		}
		return inlineSyntax.ReplaceAllStringFunc(word, func(syntax string) string {
			return strings.Repeat(`\`+syntax[:1], len(syntax))
		})
	})
}

// escapeSummary escapes a fold's summary, which is read as HTML and not as Markdown.
func escapeSummary(s string) string {
	escaped := html.EscapeString(sanitize.Line(s))
	if linkable.MatchString(s) {
		return "<code>" + escaped + "</code>"
	}
	return escaped
}
