package render

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/base/sanitize"
)

// A markdownPage collects GitHub-flavoured Markdown.
type markdownPage struct{ strings.Builder }

func writeMarkdown(w io.Writer, d *document) error {
	var p markdownPage
	// Second level, since it goes into a pull request or a job summary that has a title.
	if d.title != "" {
		fmt.Fprintf(&p, "## %s\n", markdownText(d.title))
	}
	p.blocks(d.blocks)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *markdownPage) blocks(blocks []block) {
	for _, b := range shown(blocks) {
		p.WriteByte('\n')
		switch b := b.(type) {
		case heading:
			fmt.Fprintf(p, "### %s\n", markdownText(string(b)))
		case paragraph:
			fmt.Fprintf(p, "%s\n", markdownText(string(b)))
		case note:
			fmt.Fprintf(p, "<sub>%s</sub>\n", markdownText(string(b)))
		case banner:
			fmt.Fprintf(p, "> **%s**\n", markdownText(b.text))
		case pairs:
			p.pairs(b)
		case findings:
			for _, f := range b {
				p.item(f.label, f.text)
			}
		case table:
			p.table(b)
		case fold:
			fmt.Fprintf(p, "<details>\n<summary>%s</summary>\n", summaryText(b.summary))
			p.blocks(b.blocks)
			p.WriteString("\n</details>\n")
		}
	}
}

func (p *markdownPage) pairs(list pairs) {
	for i, kv := range list {
		if kv.key == "" && i > 0 {
			p.WriteString("  ")
		}
		p.item(kv.key, kv.value)
	}
}

func (p *markdownPage) item(label, text string) {
	if label = markdownText(label); label != "" {
		label = "**" + label + ":** "
	}
	fmt.Fprintf(p, "- %s%s\n", label, markdownText(text))
}

func (p *markdownPage) table(t table) {
	rule := "|"
	for _, c := range t.columns {
		fmt.Fprintf(p, "| %s ", markdownCell(c.name))
		if c.numeric {
			rule += " --: |"
		} else {
			rule += " :-- |"
		}
	}
	fmt.Fprintf(p, "|\n%s\n", rule)
	for row := range t.rows {
		for col := range t.columns {
			fmt.Fprintf(p, "| %s ", markdownCell(t.cell(row, col)))
		}
		p.WriteString("|\n")
	}
}

var (
	// A word ends at the characters that a code span cannot safely hold inside a table.
	markdownWord = regexp.MustCompile("[^ |`\\\\]+|[|`\\\\]")
	// GitHub and GitLab find links, mentions, references and emoji after the Markdown is parsed, so
	// a backslash does not stop them. Only a code span does.
	linkable = regexp.MustCompile(`(?i)@|://|www\.|[#!&$%][0-9]|gh-[0-9]|:[\w+-]+:`)
	// An underscore between letters or digits is not emphasis.
	markdownSyntax = regexp.MustCompile(`[*~\[\]<>#$&]|\b_+|_+\b`)
	// What opens a list, a rule or a GitLab quick action at the start of a line.
	markdownOpener = regexp.MustCompile(`^[-+=/:]|^[0-9]+[.)]( |$)`)
)

// markdownText escapes text that may stand at the start of a line.
func markdownText(s string) string {
	return markdownOpener.ReplaceAllStringFunc(markdownCell(s), func(opener string) string {
		at := strings.IndexAny(opener, "-+=/:.)")
		return opener[:at] + `\` + opener[at:]
	})
}

func markdownCell(s string) string {
	return markdownWord.ReplaceAllStringFunc(strings.TrimSpace(sanitize.Line(s)), func(word string) string {
		switch {
		case word == "|":
			return `\|`
		case word == "`" || word == `\`:
			return fmt.Sprintf("&#%d;", word[0])
		case linkable.MatchString(word):
			bare := strings.TrimRight(word, ",;")
			return "`" + bare + "`" + word[len(bare):]
		}
		return markdownSyntax.ReplaceAllStringFunc(word, func(syntax string) string {
			return strings.Repeat(`\`+syntax[:1], len(syntax))
		})
	})
}

// summaryText escapes a fold's summary, which is read as HTML and not as Markdown.
func summaryText(s string) string {
	escaped := html.EscapeString(sanitize.Line(s))
	if linkable.MatchString(s) {
		return "<code>" + escaped + "</code>"
	}
	return escaped
}
