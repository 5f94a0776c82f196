package workfile

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A NoteKind says what a note tells of some rows.
type NoteKind int

// The kinds of note. The text of those that name a key is the key as the file spells it.
const (
	// Unused names a key that had a value and no effect.
	Unused NoteKind = iota
	// Altered says how rows are sent otherwise than they were written.
	Altered
	// Corrected names a reading under which ContentSHA256 is another than the first release gave.
	Corrected
	// These name keys that a phase's own settings may leave without effect.
	LengthKey
	AnswerKey
	ExpectedKey
	// sessionKey has an effect only if the file proves to have sessions.
	sessionKey
	numNoteKinds
)

// Counts holds numbers of rows by name. It keeps few and short names, since a file's keys may be its data.
type Counts map[string]int

const (
	maxNames     = 256
	maxNameBytes = 200
	// Others stands for all the names beyond those that Counts keeps.
	Others = "…"
)

// CommonestFirst returns the names, and those of one count in the order of the alphabet.
func (c Counts) CommonestFirst() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
}

func (c *Counts) add(name string, n int) {
	if len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[:maxNameBytes], "") + Others
	}
	if _, known := (*c)[name]; !known && len(*c) >= maxNames {
		name = Others
	}
	if *c == nil {
		*c = Counts{}
	}
	(*c)[name] += n
}

// Notes counts the rows of which each note holds.
type Notes [numNoteKinds]Counts

type note struct {
	kind NoteKind
	text string
}

// note holds a note until the record proves to be one that is sent.
func (b *builder) note(kind NoteKind, text string) {
	if n := (note{kind, text}); b.notes != nil && !slices.Contains(b.pending[:min(len(b.pending), maxNames)], n) {
		b.pending = append(b.pending, n)
	}
}

func (b *builder) commitNotes() {
	for _, n := range b.pending {
		b.notes[n.kind].add(n.text, 1)
	}
	b.pending = b.pending[:0]
}

// account notes every key of v that nothing took, so that a reader cannot drop one by overlooking it.
// within is the key under which v lies, or nil.
func (b *builder) account(v *values, within []byte) {
	if b.notes == nil {
		return
	}
	for f := range v.cell {
		c := &v.cell[f]
		switch {
		case c.name == nil || c.empty():
		case !c.taken:
			b.note(Unused, c.path(within))
		case field(f) == fCap && c.name.added:
			b.note(LengthKey, c.path(within))
			b.note(Corrected, c.path(within)+" is read")
		case keyNotes[f] != Unused:
			b.note(keyNotes[f], c.path(within))
		case c.name.added && field(f) != fModel:
			b.note(Corrected, c.path(within)+" is read")
		}
	}
	for i := range v.rest {
		if c := &v.rest[i]; !c.taken && !c.empty() {
			b.note(Unused, c.path(within))
		}
	}
}

var keyNotes = [numFields]NoteKind{
	fOutputTokens: LengthKey, fCap: LengthKey, fRecorded: LengthKey, fUsage: LengthKey, fReference: AnswerKey, fAnswer: AnswerKey,
	fExpected: ExpectedKey, fSession: sessionKey,
}

func (c *cell) empty() bool {
	return len(c.b) == 0 || c.nested && len(bytes.TrimSpace(c.b[1:])) <= 1
}

func (c *cell) path(within []byte) string {
	if within == nil {
		return string(c.key)
	}
	return string(within) + "." + string(c.key)
}

// accountFields notes what is left of an object from which the fields in use were deleted.
func (b *builder) accountFields(left object, within string) {
	for _, key := range left.keys() {
		if value := left[key]; value != nil && value != "" {
			b.note(Unused, within+"."+key)
		}
	}
}
