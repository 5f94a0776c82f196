package render

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/doc"
)

const pageWidth = 80

var awkwardTexts = []string{
	"\x1b[31mred\x1b[0m", "\x1b]8;;http://x.example\x07link\x1b]8;;\x07", "\u009b2J\x00\x7f\b", "a\u202eb\u2066c\u200b", "\xff\xfe",
	"one\r\n# two\n\n- three", "a|b\\|c\\", "`code` ``` fence", "`@a`|`#1`", "<script>alert(1)</script>", "</sub></summary></details><img src=x>", "&lt; &#64;x",
	"[a](http://x.example) ![i](x) <http://x.example> www.x.example a@x.example [^1]", "@octocat #12 !34 GH-5 :tada:", "**b** _i_ __u__ ~~s~~ a_b_c é_é_ $x$",
	"# h", "> q", "- l", "+ l", "1. l", "2) l", "---", "===", "/close", "    indented", "[ ] task", "::error::boom", "ends in a mark*",
	strings.Repeat("模型", 60), strings.Repeat("e\u0301👩‍💻", 50), strings.Repeat("x", 300), strings.Repeat(":", 200), strings.Repeat("word ", 60),
}

// everywhere puts one text into every place that a document has for one.
func everywhere(s string) (d *doc.Document, places int) {
	items := []doc.Item{{Label: s, Text: s}, {Text: s}}
	table := doc.NewTable(s).WithFigures(s)
	table.Add(s, s)
	return doc.New(s, doc.Heading(s), doc.Paragraph(s), doc.Note(s), doc.Bad.Banner(s), doc.Pairs(items), doc.List(items), table, doc.Folded(s, doc.Paragraph(s))), 17
}

func written(t *testing.T, format Format, d *doc.Document) string {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, format, d, func(d *doc.Document) *doc.Document { return d }); err != nil {
		t.Fatal(err)
	}
	if !utf8.Valid(out.Bytes()) || strings.ContainsFunc(out.String(), func(r rune) bool {
		return r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}) {
		t.Errorf("a control reached the output: %q", out.String())
	}
	return out.String()
}

// parsed returns a page's elements, its text, and the part of that which is outside code spans.
func parsed(t *testing.T, page string) (tags []string, text, prose string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && n.Data != "code" && n.Data != "span" {
			tags = append(tags, n.Data)
		} else if n.Type == html.TextNode {
			text += n.Data
			if n.Parent.Data != "code" {
				prose += n.Data + " "
			}
		}
	}
	return tags, text, prose
}

func viaMarkdown(t *testing.T, d *doc.Document) string {
	t.Helper()
	var page bytes.Buffer
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	if err := parser.Convert([]byte(written(t, Markdown, d)), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

var mention = regexp.MustCompile(`@\w|#\d|://`)

// FuzzTextStaysText holds every writer to the structure that it gives harmless text.
func FuzzTextStaysText(f *testing.F) {
	for _, s := range awkwardTexts {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if squeeze(sanitize.Line(s)) == "" {
			t.Skip("blank text makes no block")
		}
		d, places := everywhere(s)
		harmless, _ := everywhere("harmless")
		for _, line := range strings.Split(written(t, Text, d), "\n") {
			if uniseg.StringWidth(line) > pageWidth || strings.HasPrefix(strings.TrimSpace(line), "::") {
				t.Errorf("text has the line %q, of %d cells", line, uniseg.StringWidth(line))
			}
		}
		for format, page := range map[Format]func(*doc.Document) string{
			Markdown: func(d *doc.Document) string { return viaMarkdown(t, d) },
			HTML:     func(d *doc.Document) string { return written(t, HTML, d) },
		} {
			want, _, _ := parsed(t, page(harmless))
			tags, text, prose := parsed(t, page(d))
			if !slices.Equal(tags, want) || strings.Count(squeeze(text), squeeze(sanitize.Line(s))) < places || format == Markdown && mention.MatchString(prose) {
				t.Errorf("in %s %q became\n%s", format, s, page(d))
			}
		}
	})
}

func TestSanitize(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[2Jok\n\tnext\u202e": `\x1b[2Jok  next\u202e`,
		"模型 می\u200cخواهم 👩‍💻":    "模型 می\u200cخواهم 👩‍💻",
		"\xff": "\ufffd",
	} {
		if got := sanitize.Line(in); got != want {
			t.Errorf("Sanitize(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := sanitize.Lines("a\r\n  ::error::\x07\rb"), "a\n  \\::error::\\x07 b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTextTables(t *testing.T) {
	aligned := doc.NewTable("model").WithFigures("ms")
	aligned.Add("模型", "1.5*")
	aligned.Add("e\u0301", "100")
	wide := doc.NewTable("figure").WithFigures("first run", "second run", "third run")
	wide.Add(append([]string{"TTFT"}, slices.Repeat([]string{"1,000,000 (900,000-1,100,000)"}, 3)...)...)
	want := `t
=

model   ms
模型   1.5*
é      100

figure                      first run                     second run
TTFT    1,000,000 (900,000-1,100,000)  1,000,000 (900,000-1,100,000)

figure                      third run
TTFT    1,000,000 (900,000-1,100,000)
`
	if got := written(t, Text, doc.New("t", aligned, wide)); got != strings.ReplaceAll(want, "é", "e\u0301") {
		t.Errorf("got\n%s", got)
	}
}
