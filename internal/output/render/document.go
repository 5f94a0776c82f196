// Package render writes reports, plans, comparisons and verdicts for people and for programs.
//
// Each of them is first laid out as a document, whose strings are all plain text. Only the three
// writers know about escaping, so nothing that a server or a user wrote can become markup.
package render

// A document is a title and the blocks beneath it.
type document struct {
	title  string
	blocks []block
}

func (d *document) add(blocks ...block) { d.blocks = append(d.blocks, blocks...) }

// A block is one of the types below. Writers leave out a block that is empty.
type block interface{ empty() bool }

type (
	heading   string
	paragraph string
	// A note is small print.
	note string
	// pairs is a list of keys and values. An empty key continues the pair above.
	pairs []pair
	// findings is a list of things that a reader should know.
	findings []finding
)

type pair struct{ key, value string }

// add appends a pair, unless it has no value.
func (p *pairs) add(key, value string) {
	if value != "" {
		*p = append(*p, pair{key, value})
	}
}

// A finding's label, such as its code, may be empty.
type finding struct{ label, text string }

// A tone colours a banner where there is colour. The words must say the same without it.
type tone string

const (
	toneGood tone = "good"
	toneWarn tone = "warn"
	toneBad  tone = "bad"
)

// A banner is a statement that must not be missed.
type banner struct {
	tone tone
	text string
}

// A table's first column names its rows. A row may be shorter than the columns.
type table struct {
	columns []column
	rows    [][]string
}

// A numeric column is aligned to the right, and its cells are not wrapped.
type column struct {
	name    string
	numeric bool
}

// figures returns a table whose columns after the first are numeric.
func figures(first string, rest ...string) table {
	t := table{columns: []column{{name: first}}}
	for _, name := range rest {
		t.columns = append(t.columns, column{name, true})
	}
	return t
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t table) cell(row, col int) string {
	if col < len(t.rows[row]) {
		return t.rows[row][col]
	}
	return ""
}

// A fold is a section that starts closed. Text cannot fold, so it prints the section in full, or
// not at all if it is pageOnly.
type fold struct {
	summary  string
	blocks   []block
	pageOnly bool
}

func (h heading) empty() bool   { return h == "" }
func (p paragraph) empty() bool { return p == "" }
func (n note) empty() bool      { return n == "" }
func (p pairs) empty() bool     { return len(p) == 0 }
func (f findings) empty() bool  { return len(f) == 0 }
func (b banner) empty() bool    { return b.text == "" }
func (t table) empty() bool     { return len(t.rows) == 0 }
func (f fold) empty() bool      { return len(shown(f.blocks)) == 0 }

// shown returns the blocks that have something in them.
func shown(blocks []block) []block {
	var out []block
	for _, b := range blocks {
		if b != nil && !b.empty() {
			out = append(out, b)
		}
	}
	return out
}

// section returns the blocks under a heading, or nothing if they are all empty.
func section(title string, blocks ...block) []block {
	if blocks = shown(blocks); len(blocks) == 0 {
		return nil
	}
	return append([]block{heading(title)}, blocks...)
}
