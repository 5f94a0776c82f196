package workfile

import (
	"bytes"
	"slices"
)

// A stretch is a prompt's block ids, as so many that it keeps of an earlier prompt's and then its own.
type stretch struct {
	earlier *stretch
	kept    int
	own     []uint64
}

// Pack makes the row's turns share what their prompts have in common, so that a long session takes the
// memory of its last prompt and not of them all. Read the block ids of a packed row with BlockIDs.
func (r Row) Pack() {
	if len(r.Turns) > 1 {
		r.packBlocks()
		r.packMessages()
	}
}

func (r Row) packBlocks() {
	for i := range r.Turns {
		t := &r.Turns[i]
		if t.Blocks == nil {
			continue
		}
		t.packed = new(stretch)
		if after := r.After(i); after != SessionStart {
			t.packed.earlier, t.packed.kept = r.Turns[after].packed, CommonPrefix(r.Turns[after].Blocks, t.Blocks)
		}
		t.packed.own = slices.Clone(t.Blocks[t.packed.kept:])
	}
	for i := range r.Turns {
		r.Turns[i].Blocks = nil
	}
}

func (r Row) packMessages() {
	for i, t := range r.Turns {
		if after := r.After(i); after != SessionStart {
			shareText(r.Turns[after].Messages, t.Messages)
		}
	}
	for i, t := range slices.Backward(r.Turns) {
		if after := r.After(i); after != SessionStart && t.Whole && t.Extends(&r.Turns[after]) {
			n := len(r.Turns[after].Messages)
			r.Turns[after].Messages = t.Messages[:n:n]
		}
	}
}

// shareText lets go of a later prompt's copy of the messages that it starts with.
func shareText(earlier, later []Message) {
	for i := range commonMessages(earlier, later) {
		later[i] = earlier[i]
	}
}

// BlockIDs returns the turn's Blocks, also where its row is packed. The caller must not change them.
func (t *Turn) BlockIDs() []uint64 {
	if t.packed == nil {
		return t.Blocks
	}
	missing := t.packed.kept + len(t.packed.own)
	ids := make([]uint64, missing)
	for s := t.packed; missing > 0; s = s.earlier {
		if s.kept < missing {
			copy(ids[s.kept:missing], s.own)
			missing = s.kept
		}
	}
	return ids
}

// SetBlocks replaces the turn's block ids.
func (t *Turn) SetBlocks(ids []uint64) { t.Blocks, t.packed = ids, nil }

// BlocksHeld returns the number of ids that the turn keeps in memory.
func (t *Turn) BlocksHeld() int {
	if t.packed != nil {
		return len(t.packed.own)
	}
	return len(t.Blocks)
}

// Extends reports whether the turn's messages start with all of another's.
func (t *Turn) Extends(earlier *Turn) bool {
	return earlier.Messages != nil && commonMessages(earlier.Messages, t.Messages) == len(earlier.Messages)
}

func commonMessages(a, b []Message) (n int) {
	for n < min(len(a), len(b)) && a[n].Role == b[n].Role && a[n].Content == b[n].Content && bytes.Equal(a[n].Extra, b[n].Extra) {
		n++
	}
	return n
}

// CommonPrefix returns the number of leading ids that two prompts share.
func CommonPrefix(a, b []uint64) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
