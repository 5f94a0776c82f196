// Package doc is the model of a document: a title, and blocks such as tables and lists. Its strings
// are all plain text. Only the writers (packages text, markdown and html) escape them, so nothing
// that a server or a user wrote can become markup.
package doc

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
)

// A Document is a title and the blocks beneath it. One without a title continues another.
type Document struct {
	Title  string
	Blocks Blocks
}

// New returns a document that starts with the given blocks.
func New(title string, blocks ...Block) *Document { return &Document{title, blocks} }

// Add appends blocks.
func (d *Document) Add(blocks ...Block) { d.Blocks = append(d.Blocks, blocks...) }

// A Block is a part of a document. Writers leave out one that is nil or empty.
type Block interface{ Empty() bool }

// The simple blocks.
type (
	// Blocks are several blocks that are passed around as one.
	Blocks    []Block
	Heading   string
	Paragraph string
	// A Lead is the paragraph that gives a document's answer.
	Lead string
	// A Note is small print.
	Note string
	// A Command is a line for a shell. It is never wrapped, so that it can be copied.
	Command string
	// Pairs is a list of labels and their values. An empty label continues the pair above.
	Pairs []Item
	// A List has a bullet for each item. Labels may be empty.
	List []Item
)

// Shown returns the blocks that have something in them, with nested Blocks flattened.
func (b Blocks) Shown() (shown Blocks) {
	for _, block := range b {
		if nested, ok := block.(Blocks); ok {
			shown = append(shown, nested.Shown()...)
		} else if block != nil && !block.Empty() {
			shown = append(shown, block)
		}
	}
	return shown
}

// Under returns the blocks under a heading of any kind, or nothing if they are all empty.
func Under(heading Block, blocks ...Block) Blocks {
	if Blocks(blocks).Empty() {
		return nil
	}
	return Blocks{heading, Blocks(blocks)}
}

// Section is Under for a plain heading.
func Section(title string, blocks ...Block) Blocks { return Under(Heading(title), blocks...) }

// An Item is an entry of Pairs or of a List.
type Item struct {
	Label, Text string
	// HasCommands says that Text has commands between backticks, which a page and Markdown set as code.
	HasCommands bool
}

// A Span is some prose, and the command that follows it.
type Span struct{ Prose, Command string }

// Spans splits an item's text at its commands.
func (item Item) Spans() (all []Span) {
	if !item.HasCommands || strings.Count(item.Text, "`")%2 == 1 {
		return []Span{{Prose: item.Text}}
	}
	for pair := range slices.Chunk(append(strings.Split(item.Text, "`"), ""), 2) {
		all = append(all, Span{pair[0], pair[1]})
	}
	return all
}

// Add appends a pair, unless it has no value.
func (p *Pairs) Add(label, value string) {
	if value != "" {
		*p = append(*p, Item{Label: label, Text: value})
	}
}

// Add appends an item for each text.
func (l *List) Add(label string, texts ...string) {
	for _, text := range texts {
		*l = append(*l, Item{Label: label, Text: text})
	}
}

// A Tone is a colour, where there is colour. The words must say the same without it.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warn    Tone = "warn"
	Bad     Tone = "bad"
	Neutral Tone = "none"
	Even    Tone = "even"
)

// A Banner is a statement that must not be missed.
type Banner struct {
	Tone Tone
	Text string
}

// Banner returns a banner in this tone.
func (t Tone) Banner(text string) Banner { return Banner{t, text} }

// A Table's first column names its rows. A row may be shorter than the columns, and cells
// beyond the last column are not shown.
type Table struct {
	Columns []Column
	Rows    [][]string
	// Tones is by row and column, for the cells that have one.
	Tones map[[2]int]Tone
}

// SetTone gives a cell a tone, which its words must say too.
func (t *Table) SetTone(row, col int, tone Tone) {
	if t.Tones == nil {
		t.Tones = map[[2]int]Tone{}
	}
	t.Tones[[2]int{row, col}] = tone
}

// A Column that is numeric is aligned to the right, and its cells are not wrapped.
type Column struct {
	Name    string
	Numeric bool
}

// TooFewMark ends a figure that rests on too few samples. Writers hang it outside a numeric column,
// so that the digits line up.
const TooFewMark = "*"

// NewTable returns a table with a column of text for each name.
func NewTable(names ...string) Table { return Table{}.WithText(names...) }

// WithText returns the table with further columns of text.
func (t Table) WithText(names ...string) Table { return t.with(names, false) }

// WithFigures returns the table with further numeric columns.
func (t Table) WithFigures(names ...string) Table { return t.with(names, true) }

func (t Table) with(names []string, numeric bool) Table {
	for _, name := range names {
		t.Columns = append(slices.Clip(t.Columns), Column{name, numeric})
	}
	return t
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Cell is empty beyond the end of a short row.
func (t Table) Cell(row, col int) string {
	if col < len(t.Rows[row]) {
		return t.Rows[row][col]
	}
	return ""
}

// Known returns the table without the numeric columns in which no figure is known.
func (t Table) Known() Table {
	known := Table{Rows: make([][]string, len(t.Rows))}
	for col, c := range t.Columns {
		says := col == 0 || !c.Numeric
		for row := range t.Rows {
			says = says || t.Cell(row, col) != "" && t.Cell(row, col) != words.Unknown
		}
		if says {
			known.Columns = append(known.Columns, c)
			for row := range t.Rows {
				known.SetTone(row, len(known.Rows[row]), t.Tones[[2]int{row, col}])
				known.Rows[row] = append(known.Rows[row], t.Cell(row, col))
			}
		}
	}
	return known
}

// A Fold is a section that starts closed.
type Fold struct {
	Summary  string
	Blocks   Blocks
	Optional bool
}

// Folded returns a fold that is shown open where nothing can fold: in text, and on paper.
func Folded(summary string, blocks ...Block) Fold { return Fold{summary, blocks, false} }

// Optional returns a fold that is left out where nothing can fold.
func Optional(summary string, blocks ...Block) Fold { return Fold{summary, blocks, true} }

func (b Blocks) Empty() bool    { return len(b.Shown()) == 0 }
func (h Heading) Empty() bool   { return h == "" }
func (p Paragraph) Empty() bool { return p == "" }
func (l Lead) Empty() bool      { return l == "" }
func (n Note) Empty() bool      { return n == "" }
func (c Command) Empty() bool   { return c == "" }
func (p Pairs) Empty() bool     { return len(p) == 0 }
func (l List) Empty() bool      { return len(l) == 0 }
func (b Banner) Empty() bool    { return b.Text == "" }
func (t Table) Empty() bool     { return len(t.Rows) == 0 }
func (f Fold) Empty() bool      { return f.Blocks.Empty() }
