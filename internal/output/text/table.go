package text

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
)

const (
	// A column of words is wrapped to no less than narrowest, and no cell is wider than widest.
	narrowest = 14
	widest    = (pageWidth - gutter) / 2
)

// A column is a column of sanitised cells, with the widths at which it can be written.
type column struct {
	doc.Column
	cells []string
	// hang is the room kept to the right for a mark, so that the digits line up.
	hang int
	// least is the width with its words wrapped, whole the width without, and width the one chosen.
	least, whole, width int
}

func newColumn(t doc.Table, col int) column {
	c := column{Column: t.Columns[col]}
	c.Name = sanitize.Line(c.Name)
	for row := range t.Rows {
		cell := sanitize.Line(t.Cell(row, col))
		c.cells = append(c.cells, cell)
		if figure, marked := strings.CutSuffix(cell, doc.TooFewMark); marked && c.Numeric {
			cell, c.hang = figure, len(doc.TooFewMark)
		}
		c.whole = max(c.whole, width(cell))
	}
	c.least = max(1, c.whole)
	if !c.Numeric {
		c.least = min(c.least, narrowest)
	}
	for _, word := range strings.Fields(c.Name) {
		c.least = max(c.least, min(width(word), narrowest))
	}
	c.least = min(c.least, widest-c.hang)
	c.whole = max(c.whole, width(c.Name), c.least)
	return c
}

// table wraps headers and words to fit the page. If that is not enough it goes on in a second
// table, which repeats the first column.
func (w *writer) table(t doc.Table) {
	first := newColumn(t, 0)
	part, used := []column{first}, first.least+first.hang
	for col := 1; col < len(t.Columns); col++ {
		c := newColumn(t, col)
		need := gutter + c.least + c.hang
		if used+need > pageWidth && len(part) > 1 {
			w.columns(part, pageWidth-used)
			w.line("")
			part, used = []column{first}, first.least+first.hang
		}
		part, used = append(part, c), used+need
	}
	w.columns(part, pageWidth-used)
}

func (w *writer) columns(cols []column, spare int) {
	widen(cols, spare)
	w.row(cols, true, func(c column) string { return c.Name })
	for i := range cols[0].cells {
		w.row(cols, false, func(c column) string { return c.cells[i] })
	}
}

// widen shares the spare cells among the columns of words, and unwraps the headers of figures only
// if all of them then fit.
func widen(cols []column, spare int) {
	headers := 0
	for i, c := range cols {
		cols[i].width = c.least
		if c.Numeric {
			headers += c.whole - c.least
		}
	}
	for grew := true; grew; {
		grew = false
		for i, c := range cols {
			if spare > 0 && !c.Numeric && c.width < c.whole {
				cols[i].width++
				spare--
				grew = true
			}
		}
	}
	for i, c := range cols {
		if c.Numeric && headers <= spare {
			cols[i].width = c.whole
		}
	}
}

// row writes one row over as many lines as its cells need. Headers are aligned at the
// bottom, and other cells at the top.
func (w *writer) row(cols []column, header bool, text func(column) string) {
	cells, height := make([][]string, len(cols)), 0
	for i, c := range cols {
		cell, mark := text(c), ""
		if c.hang > 0 && strings.HasSuffix(cell, doc.TooFewMark) {
			cell, mark = strings.TrimSuffix(cell, doc.TooFewMark), doc.TooFewMark
		}
		for _, line := range Wrap(cell, c.width) {
			pad := spaces(c.width - width(line))
			if c.Numeric {
				line = pad + line + mark + spaces(c.hang-len(mark))
			} else {
				line += pad
			}
			cells[i], mark = append(cells[i], line), ""
		}
		height = max(height, len(cells[i]))
	}
	for i, c := range cols {
		blank := slices.Repeat([]string{spaces(c.width + c.hang)}, height-len(cells[i]))
		if header {
			cells[i] = append(blank, cells[i]...)
		} else {
			cells[i] = append(cells[i], blank...)
		}
	}
	for n := range height {
		line := words.Each(cells, func(cell []string) string { return cell[n] })
		w.line(strings.Join(line, spaces(gutter)))
	}
}
