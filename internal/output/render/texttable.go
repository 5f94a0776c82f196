package render

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/sanitize"
)

const (
	// A column of words is wrapped to no less than narrowest, and no cell is wider than widest.
	narrowest = 14
	widest    = (pageWidth - gutter) / 2
)

// A textColumn is a column of sanitised cells, with the widths at which it can be written.
type textColumn struct {
	column
	cells []string
	// hang is the room kept to the right for a mark, so that the digits line up.
	hang                int
	least, whole, width int
}

func newTextColumn(t table, col int) textColumn {
	c := textColumn{column: column{sanitize.Line(t.columns[col].name), t.columns[col].numeric}, least: 1}
	for row := range t.rows {
		cell := sanitize.Line(t.cell(row, col))
		c.cells = append(c.cells, cell)
		if c.numeric && strings.HasSuffix(cell, tooFewMark) {
			c.hang = len(tooFewMark)
		}
	}
	for _, cell := range c.cells {
		if c.numeric {
			cell = strings.TrimSuffix(cell, tooFewMark)
		}
		c.whole = max(c.whole, width(cell))
	}
	c.least = max(c.least, c.whole)
	if !c.numeric {
		c.least = min(c.least, narrowest)
	}
	for _, word := range strings.Fields(c.name) {
		c.least = max(c.least, min(width(word), narrowest))
	}
	c.least = min(c.least, widest-c.hang)
	c.whole = max(c.whole, width(c.name), c.least)
	return c
}

// table wraps headers and words to fit the page. If that is not enough it goes on in a second
// table, which repeats the first column.
func (p *textPage) table(t table) {
	first := newTextColumn(t, 0)
	part, used := []textColumn{first}, first.least+first.hang
	for col := 1; col < len(t.columns); col++ {
		c := newTextColumn(t, col)
		need := gutter + c.least + c.hang
		if used+need > pageWidth && len(part) > 1 {
			p.columns(part, pageWidth-used)
			p.line("")
			part, used = []textColumn{first}, first.least+first.hang
		}
		part, used = append(part, c), used+need
	}
	p.columns(part, pageWidth-used)
}

func (p *textPage) columns(cols []textColumn, spare int) {
	widen(cols, spare)
	p.row(cols, true, func(c textColumn) string { return c.name })
	for i := range cols[0].cells {
		p.row(cols, false, func(c textColumn) string { return c.cells[i] })
	}
}

// widen shares the spare cells among the columns of words, and unwraps the headers of figures only
// if all of them then fit.
func widen(cols []textColumn, spare int) {
	headers := 0
	for i, c := range cols {
		cols[i].width = c.least
		if c.numeric {
			headers += c.whole - c.least
		}
	}
	for grew := true; grew; {
		grew = false
		for i, c := range cols {
			if spare > 0 && !c.numeric && c.width < c.whole {
				cols[i].width++
				spare, grew = spare-1, true
			}
		}
	}
	for i, c := range cols {
		if c.numeric && headers <= spare {
			cols[i].width = c.whole
		}
	}
}

// row writes one row over as many lines as its cells need. A header's last words share a line.
func (p *textPage) row(cols []textColumn, header bool, text func(textColumn) string) {
	cells, height := make([][]string, len(cols)), 0
	for i, c := range cols {
		cell, mark := text(c), ""
		if c.hang > 0 && strings.HasSuffix(cell, tooFewMark) {
			cell, mark = strings.TrimSuffix(cell, tooFewMark), tooFewMark
		}
		for _, line := range wrap(cell, c.width) {
			pad := spaces(c.width - width(line))
			if c.numeric {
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
		line := make([]string, len(cols))
		for i := range cols {
			line[i] = cells[i][n]
		}
		p.line(strings.Join(line, spaces(gutter)))
	}
}
