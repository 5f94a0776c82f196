package workfile

import (
	"bytes"
	"fmt"
)

// cell is a key's value in one record: text, or a JSON array or object.
type cell struct {
	b    []byte
	key  []byte // as the file spells it
	name *alias // nil where the record lacks the field, or the key is unknown
	// nested marks a JSON array or object, and quoted a JSON string.
	nested, quoted bool
	// taken is set once the value has had its effect.
	taken bool
}

// values is a record's fields, still as the file spells them.
type values struct {
	cell [numFields]cell
	// rest holds request fields, unknown keys, and those that lost to a preferred name.
	rest []cell
	// inTable marks a row of a table, whose cells are all text.
	inTable bool
	// span marks an item of a list of spans.
	span bool
}

func (v *values) has(f field) bool { return v.cell[f].name != nil }

func (v *values) hasAny(fields ...field) bool {
	for _, f := range fields {
		if v.has(f) {
			return true
		}
	}
	return false
}

func (v *values) hasText() bool {
	return v.hasAny(fPrompt, fInstruction, fInput, fMessages, fConversation, fTurns)
}

// take returns a field's cell, which the caller puts to use.
func (v *values) take(f field) cell {
	v.cell[f].taken = true
	return v.cell[f]
}

// text takes a field's text, or "" if the record lacks it. A nested value comes as its JSON.
func (v *values) text(f field) string { return string(v.take(f).b) }

// other returns the cell of a key that is no field, or nil.
func (v *values) other(key string) *cell {
	for i := range v.rest {
		if c := &v.rest[i]; len(c.key) == len(key) && bytes.EqualFold(c.key, []byte(key)) && len(c.b) > 0 {
			return c
		}
	}
	return nil
}

// says reports whether a key that is no field has a value, and if so takes it.
func (v *values) says(key, value string) bool {
	c := v.other(key)
	if c == nil || !bytes.EqualFold(c.b, []byte(value)) {
		return false
	}
	c.taken = true
	return true
}

// move gives a cell another meaning.
func (v *values) move(from, to field) {
	c := v.cell[from]
	v.cell[from] = cell{}
	if v.has(to) {
		c, v.cell[to] = v.cell[to], c
		v.rest = append(v.rest, c)
		return
	}
	v.cell[to] = c
}

// set stores a cell as its field, unless a preferred name for that is present.
func (v *values) set(c cell) error {
	if c.name == nil || c.name.field == fRequest {
		v.rest = append(v.rest, c)
		return nil
	}
	old := &v.cell[c.name.field]
	switch {
	case old.name == nil:
		*old = c
	case c.name.rank < old.name.rank:
		v.rest = append(v.rest, *old)
		*old = c
	case c.name.rank > old.name.rank || c.name.added:
		v.rest = append(v.rest, c)
	case !bytes.Equal(c.b, old.b):
		return fmt.Errorf("%s is given twice; keep one", c.name.name)
	}
	return nil
}

// opens reports whether the value starts as JSON does with these brackets, such as a list of objects with "[{".
func (c cell) opens(brackets string) bool {
	rest := c.b
	for i := range len(brackets) {
		rest = bytes.TrimLeft(rest, " \t\n")
		if len(rest) == 0 || rest[0] != brackets[i] {
			return false
		}
		rest = rest[1:]
	}
	return true
}

// inner parses an object that is a key's value.
func (c cell) inner() (*values, error) {
	v := new(values)
	if err := v.parse(c.b); err != nil {
		return nil, fmt.Errorf("%s: %w", c.key, err)
	}
	return v, nil
}
