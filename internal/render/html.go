package render

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"strings"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"text": Sanitize}).Parse(pageSource))

// An element is a block in the form that a template can read. Kind says which fields are set.
type element struct {
	Kind, Text string
	Tone       tone
	Items      []htmlItem
	Head       []htmlCell
	Rows       [][]htmlCell
	Children   []element
}

type htmlItem struct{ Label, Text string }

type htmlCell struct {
	Text, Mark string
	Numeric    bool
}

func writeHTML(w io.Writer, d *document) error {
	var page bytes.Buffer
	if err := pageTemplate.Execute(&page, element{Text: d.title, Children: elements(d.blocks)}); err != nil {
		return err
	}
	_, err := page.WriteTo(w)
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
			e = element{Kind: "fold", Text: b.summary, Children: elements(b.blocks)}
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
