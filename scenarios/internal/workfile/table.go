package workfile

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
)

// table is the layout of a delimited file.
type table struct {
	sep     byte // 0 for a single column
	line    int  // of the header
	header  [][]byte
	columns []column // those that are fields
	others  []column
	length  field // the one that a table without text must fill
	lengths bool  // it has no text
	above   []int // lines over the header that could as well be prompts
}

type column struct {
	index int
	name  *alias
}

// findTable looks for a header among the first lines, and returns nil if there is none. A lone
// word such as "question" could be a prompt, so it counts only on the first line or in a file named as a table.
func findTable(top [][]byte, named bool) (*table, error) {
	seps := []byte(",;\t|")
	first := true // Only comments and blank lines are above.
	var partial error
	for i, line := range top {
		if s := bytes.Trim(line, `" `); len(s) == 5 && bytes.EqualFold(s[:4], []byte("sep=")) {
			seps = []byte{s[4]}
			named = true
			continue
		}
		header, sep, known := bestSplit(line, seps)
		spaced := bytes.Contains(line, []byte{sep, ' '})
		if !named && (!first || len(header) < 2 || countFunc(header, plainName.Match) < len(header) || spaced && known < len(header)) {
			known = countFunc(header, isTelling)
		}
		if known > 1 || known == 1 && (named || first && !spaced) {
			t, err := newTable(header, sep, i+1)
			if err == nil {
				for j, title := range top[:i] {
					if !named && !t.lengths && !jsonfile.IsDecoration(title) {
						t.above = append(t.above, j+1)
					}
				}
				return t, checkTitle(top[:i], t)
			}
			if partial == nil && (known > 1 || named && len(header) > 1 || errors.Is(err, errResults)) {
				partial = textfile.At(i+1, err)
			}
			if errors.Is(err, errResults) {
				break
			}
		}
		first = first && jsonfile.IsDecoration(line)
	}
	return nil, partial
}

func isKnown(name []byte) bool {
	a, _ := numbered(name)
	return a != nil || lookup(name) != nil
}

// isTelling reports a known name that a line of prose would hardly hold between its commas.
func isTelling(name []byte) bool {
	if a := lookup(name); a != nil && a.field != fRequest && !a.added {
		return true
	}
	return isKnown(name) && bytes.ContainsAny(name, "_(")
}

// bestSplit picks the separator under which the line has the most known names.
func bestSplit(line, seps []byte) (header [][]byte, sep byte, known int) {
	for _, s := range seps {
		cells := splitLine(line, s)
		n := countFunc(cells, isKnown)
		if n > known || n == known && len(cells) > len(header) {
			header, sep, known = cells, s, n
		}
	}
	if len(header) == 1 {
		sep = 0
	}
	return header, sep, known
}

// checkTitle refuses data above the header, which would be lost as a title.
func checkTitle(above [][]byte, t *table) error {
	for i, line := range above {
		if cells := splitLine(line, t.sep); len(cells) == len(t.header) && countFunc(cells, isFigure) >= 2 && !jsonfile.IsDecoration(line) {
			return textfile.Errorf(i+1, "a row of data above the header on line %d; move the header to the top", t.line)
		}
	}
	return nil
}

func newTable(header [][]byte, sep byte, line int) (*table, error) {
	t := &table{sep: sep, line: line, header: header}
	var v values
	for i, name := range header {
		if a := lookup(name); a != nil {
			// Cells that differ make set refuse a name that is given twice.
			if err := v.set(cell{b: []byte(strconv.Itoa(i)), name: a}); err != nil {
				return nil, err
			}
		}
	}
	turns := false
	for i, name := range header {
		if a := lookup(name); a != nil && string(v.cell[a.field].b) == strconv.Itoa(i) {
			t.columns = append(t.columns, column{i, a})
			continue
		}
		t.others = append(t.others, column{i, lookup(name)})
		a, _ := numbered(name)
		turns = turns || a != nil && slices.Contains([]field{fPrompt, fInstruction, fInput, fFallback, fInputTokens}, a.field)
	}
	t.length = fRecorded
	for _, f := range [...]field{fCap, fOutputTokens} {
		if v.has(f) {
			t.length = f
		}
	}
	body := v.has(fBody) && !v.cell[fBody].name.added
	mayBeText := turns || v.hasAny(fBody, fFallback, fContext, fTokens, fImage, fAudio)
	t.lengths = !v.hasText() && !body && (!mayBeText || v.hasAny(fInputTokens, fBlocks) && v.has(t.length))
	switch {
	case v.has(fResult):
		return nil, errResults
	case t.lengths && !v.hasAny(fInputTokens, fBlocks):
		return nil, errors.New("no column gives the input; " + wantColumns)
	case t.lengths && !v.has(t.length):
		return nil, errors.New("no column gives the output length; " + wantColumns)
	}
	return t, nil
}

func (t *table) read(in *textfile.Reader, b *builder) error {
	for _, line := range t.above {
		if err := b.emit(&record{line: line, skip: "lines above the header"}); err != nil {
			return err
		}
	}
	skipLines(in, t.line)
	b.table = true
	b.pointMayGroup = t.sep != ','
	s := splitter{sep: t.sep, more: in.Next}
	var v values
	begun := false // a row of data was read
	return in.Each(func(text []byte) error {
		line := in.Line
		// A comment needs its space, since a spreadsheet's errors start with # too.
		if jsonfile.IsFence(text) || t.lengths && bytes.HasPrefix(text, []byte("# ")) {
			return nil
		}
		cells, err := s.split(text)
		switch {
		case err != nil:
			return err
		case !slices.ContainsFunc(cells, func(c []byte) bool { return len(c) > 0 }), t.repeatsHeader(cells):
			return nil
		case !begun && t.takeUnits(cells):
			return nil
		case isTotal(cells) && (t.lengths || begun && onlySums(cells[1:])):
			if !t.lengths {
				b.note(Corrected, "a row of totals is left out")
				b.commitNotes()
			}
			return b.emit(&record{line: line, skip: "a row of totals"})
		}
		begun = true
		if err := t.fill(&v, cells); err != nil {
			return err
		}
		return b.add(line, &v, delimited)
	})
}

// repeatsHeader reports the header of a second file joined to the first.
func (t *table) repeatsHeader(cells [][]byte) bool {
	return t.sep != 0 && slices.EqualFunc(cells, t.header, func(c, h []byte) bool {
		return bytes.Equal(bytes.TrimPrefix(c, []byte(bom)), h)
	})
}

// takeUnits reports a row of units under the header, and keeps the unit of time that it states.
func (t *table) takeUnits(cells [][]byte) bool {
	counts := slices.ContainsFunc(t.columns, func(c column) bool {
		return c.name.field == fInputTokens || c.name.field == t.length
	})
	if !counts || countFunc(cells, isUnit) < len(cells) {
		return false
	}
	for i, c := range t.columns {
		if f := c.name.field; (f == fTime || f == fDelay) && c.index < len(cells) {
			if unit := unitWords[fold(string(cells[c.index]))]; unit != 0 {
				stated := *c.name
				stated.unit = unit
				t.columns[i].name = &stated
			}
		}
	}
	return true
}

func isUnit(cell []byte) bool {
	word := fold(string(cell))
	return unitWords[word] != 0 || slices.Contains([]string{"", "tokens", "token", "count", "utc", "date", "datetime", "text"}, word)
}

func isTotal(cells [][]byte) bool {
	label := cells[0]
	return len(label) > 0 && label[0] > '9' && len(label) < 16 &&
		slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, fold(string(label)))
}

// onlySums tells the rest of a row of totals from that of a prompt such as "Total".
func onlySums(cells [][]byte) bool {
	sums := countFunc(cells, isFigure)
	return sums > 0 && sums == countFunc(cells, func(c []byte) bool { return len(c) > 0 })
}

// fill checks that a row fits the header, since a lost or stray separator shifts its values.
func (t *table) fill(v *values, cells [][]byte) error {
	width := len(t.header)
	for width > 1 && len(t.header[width-1]) == 0 {
		width--
	}
	for i := len(t.header); i < len(cells); i++ {
		if len(cells[i]) > 0 {
			return errors.New("the row has more cells than the header; put quotes around a value that holds the separator")
		}
	}
	if t.lengths && len(cells) < width {
		return errors.New("the row has fewer cells than the header; complete or remove it")
	}
	*v = values{rest: v.rest[:0], inTable: true}
	for _, c := range t.others {
		if c.index < len(cells) {
			v.rest = append(v.rest, cell{b: cells[c.index], key: t.key(c), name: c.name})
		}
	}
	for _, c := range t.columns {
		f := c.name.field
		var b []byte
		if c.index < len(cells) {
			b = cells[c.index]
		}
		switch {
		case len(b) > 0:
			v.cell[f] = cell{b: b, key: t.key(c), name: c.name, nested: (b[0] == '[' || b[0] == '{') && slices.Contains(jsonColumns, f)}
		case t.lengths && (f == fInputTokens || f == t.length):
			return errors.New(strings.TrimSpace(string(t.header[c.index])) + " is empty; fill it in, or remove the row")
		case f == fPrompt || f == fInstruction || f == fInput || f == fFallback:
			v.cell[f] = cell{key: t.key(c), name: c.name}
		}
	}
	return nil
}

func (t *table) key(c column) []byte {
	if len(t.header[c.index]) == 0 {
		return []byte("column " + strconv.Itoa(c.index+1))
	}
	return t.header[c.index]
}

// jsonColumns are the fields whose cells in a table may hold JSON.
var jsonColumns = []field{fBlocks, fMessages, fConversation, fTurns, fBody, fExtra}
