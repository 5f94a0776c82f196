package render

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/base/sanitize"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle template.CSS
	//go:embed page.js
	pageScript template.JS
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"text": sanitize.Line}).Parse(pageSource))
})

// A page is a document in the form that the template can read.
type page struct {
	Title    string
	Head     *masthead
	Chapters []element
	Children []element
	Style    template.CSS
	Script   template.JS
}

// Policy lets the browser apply this style and run this script, and load or run nothing else.
func (p page) Policy() string {
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; style-src " + hash(string(p.Style)) + "; script-src " + hash(string(p.Script)) + "; base-uri 'none'; form-action 'none'"
}

// An element is a block in the form that a template can read. Kind says which fields are set.
type element struct {
	Kind, Text string
	ID         string
	Tone       tone
	Items      []htmlItem
	Head       []htmlCell
	Rows       [][]htmlCell
	Children   []element
	// Printed marks a fold that is opened for printing.
	Printed bool
	Data    pageBlock
}

type htmlItem struct{ Label, Text string }

// Spans parts an item into prose, as Label, and the command after it, as Text. Only a diagnosis'
// next check has commands, which it sets between backticks.
func (i htmlItem) Spans() (spans []htmlItem) {
	if i.Label != "Next check" || strings.Count(i.Text, "`")%2 == 1 {
		return []htmlItem{{Label: i.Text}}
	}
	for pair := range slices.Chunk(append(strings.Split(i.Text, "`"), ""), 2) {
		spans = append(spans, htmlItem{pair[0], pair[1]})
	}
	return spans
}

type htmlCell struct {
	Text, Mark string
	Numeric    bool
}

func writeHTML(w io.Writer, d *document) error { return writePage(w, nil, d) }

func writePage(w io.Writer, head *masthead, d *document) error {
	// A checkout may have changed the line ends, which a browser would change back before it hashes.
	unix := strings.NewReplacer("\r\n", "\n").Replace
	p := page{Title: d.title, Head: head, Children: elements(d.blocks),
		Style: template.CSS(unix(string(pageStyle))), Script: template.JS(unix(string(pageScript)))}
	for i := range p.Children {
		if e := &p.Children[i]; e.Kind == "chapter" {
			e.ID = "part-" + strconv.Itoa(len(p.Chapters)+1)
			p.Chapters = append(p.Chapters, *e)
		}
	}
	var out bytes.Buffer
	if err := pageTemplate().Execute(&out, p); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}

func elements(blocks []block) []element {
	var out []element
	for _, b := range shown(blocks) {
		var e element
		switch b := b.(type) {
		case heading:
			e = element{Kind: "heading", Text: string(b)}
		case paragraph:
			e = element{Kind: "paragraph", Text: string(b)}
		case note:
			e = element{Kind: "note", Text: string(b)}
		case banner:
			e = element{Kind: "banner", Text: b.text, Tone: b.tone}
		case pairs:
			e.Kind = "pairs"
			for _, kv := range b {
				e.Items = append(e.Items, htmlItem{kv.key, kv.value})
			}
		case findings:
			e.Kind = "findings"
			for _, f := range b {
				e.Items = append(e.Items, htmlItem{f.label, f.text})
			}
		case table:
			e = tableElement(b)
		case fold:
			e = element{Kind: "fold", Text: b.summary, Children: elements(b.blocks), Printed: !b.pageOnly}
		case pageBlock:
			e = element{Kind: b.kind(), Data: b}
		}
		out = append(out, e)
	}
	return out
}

func tableElement(t table) element {
	e := element{Kind: "table", Rows: make([][]htmlCell, len(t.rows))}
	for col, c := range t.columns {
		e.Head = append(e.Head, htmlCell{Text: c.name, Numeric: c.numeric})
		for row := range t.rows {
			cell := htmlCell{Text: t.cell(row, col), Numeric: c.numeric}
			if figure, marked := strings.CutSuffix(cell.Text, tooFewMark); marked && c.numeric {
				cell.Text, cell.Mark = figure, tooFewMark
			}
			e.Rows[row] = append(e.Rows[row], cell)
		}
	}
	return e
}
