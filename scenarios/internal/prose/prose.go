// Package prose writes seeded prompts in plain English whose length, as a server counts it, can be
// chosen without a tokenizer.
//
// A seed gives one long pattern of sentences. A prompt of n words is the pattern's first n words,
// with words of the same class changing places. So all prompts of n words have the same words, bar
// their labels, and cost the same under any tokenizer that adds up over words. A Sizer finds n from
// a few counts. docs/workloads.md gives the limits.
package prose

import (
	"encoding/binary"
	"strings"
)

const (
	// NonceWords is the length of a nonce, which spells the lowest 42 bits of its label.
	NonceWords = 6
	// MaxLabelWords is the longest label, which spells 63 bits.
	MaxLabelWords = 9

	// Words change places within windows of this many, counted from the segment's start.
	window = 256
)

// Text is the pattern of one seed. It is safe for concurrent use.
type Text struct {
	seed  uint64
	slots []slot // one period, and its first window again so that no window wraps
}

// New builds the pattern of a seed.
func New(seed uint64) *Text {
	slots := buildPattern(seed)
	return &Text{seed, append(slots, slots[:window]...)}
}

// A Segment is a stretch of a prompt. Two prompts share a prefix as far as their segments are equal.
type Segment struct {
	// Label is spelled as the segment's first LabelWords words, lowest 7 bits first: a nonce, or a block's id.
	Label uint64
	// LabelWords is 0 to MaxLabelWords. A shorter segment spells as many as it has room for.
	LabelWords int
	// Seed picks the order of the words.
	Seed uint64
	// End is the word of the prompt before which the segment ends. It starts where the one before
	// ended, and is empty if End is not past that.
	End int
}

// Render returns the prompt made of the segments. The same segment at the same place is always the same text.
func (t *Text) Render(segments ...Segment) string {
	words := 0
	for _, s := range segments {
		words = max(words, s.End)
	}
	if words == 0 {
		return ""
	}
	var small [1024]byte
	out := small[:0]
	if size := words*(labelLetters+1) + words/8 + 64; size > len(small) {
		out = make([]byte, 0, size)
	}
	start := 0
	var room scratch
	for _, s := range segments {
		out = t.appendSegment(out, start, s, &room)
		start = max(start, s.End)
	}
	return string(out[1:])
}

// Rewrite returns Render(segments...), given the text of some earlier ones. It copies what they have in common.
func (t *Text) Rewrite(text string, earlier, segments []Segment) string {
	var same, kept, had int
	for i, s := range earlier {
		had = max(had, s.End)
		if same == i && i < len(segments) && s == segments[i] {
			same, kept = i+1, had
		}
	}
	if kept == 0 {
		return t.Render(segments...)
	}
	for range had - kept {
		text = text[:strings.LastIndexByte(text, ' ')]
	}
	var added []byte
	var room scratch
	for _, s := range segments[same:] {
		added = t.appendSegment(added, kept, s, &room)
		kept = max(kept, s.End)
	}
	return text + string(added)
}

// A scratch serves all of a prompt's segments, since clearing one costs more than writing a short segment.
type scratch struct {
	words  [window]word
	places places
}

type places [2 * classes][window / 3]uint8 // no class fills a third of a window

func (t *Text) appendSegment(out []byte, start int, s Segment, room *scratch) []byte {
	r := newRandom(s.Seed, t.seed+uint64(start))
	for at := start; at < s.End; at += window {
		slots := t.slots[at%period:][:min(window, s.End-at)]
		words := room.words[:len(slots)]
		shuffle(words, slots, &r, &room.places)
		if at == start {
			spell(words, slots, s.Label, min(s.LabelWords, MaxLabelWords, len(words)))
		}
		for i, w := range words {
			out = appendWord(out, w)
			if slots[i].stop {
				out = append(out, '.')
			}
		}
	}
	return out
}

func appendWord(out []byte, w word) []byte {
	return binary.LittleEndian.AppendUint64(out, uint64(w))[:len(out)+1+w.letters()]
}

// shuffle reorders the slots' words within each class. The last words of sentences keep to
// themselves, since some tokenizers count a word together with its full stop.
func shuffle(words []word, slots []slot, r *random, places *places) {
	var count [2 * classes]int
	for i, s := range slots {
		c := s.class
		if s.stop {
			c += classes
		}
		places[c][count[c]] = uint8(i)
		count[c]++
		j := places[c][r.below(count[c])]
		words[i] = words[j]
		words[j] = s.word
	}
}

// spell writes a label over the first n words. A word of another length than a label's is not lost
// but moves on, over one of a label's length. So the lengths of the words stay as they were, and
// thousands of labels in one prompt do not move a count that goes by length.
func spell(words []word, slots []slot, label uint64, n int) {
	for i := range n {
		if w := words[i]; w.letters() != labelLetters {
			move(w, slots[i].class, words[n:], slots[n:])
		}
		words[i] = labels[label>>(labelBits*i)%uint64(len(labels))]
	}
}

// move puts w over a word of a label's length, and of its own class if there is one.
func move(w word, c class, words []word, slots []slot) {
	spare := -1
	for i, s := range slots {
		switch {
		case words[i].letters() != labelLetters || s.stop:
		case s.class == c:
			words[i] = w
			return
		case spare < 0 || slots[spare].class == opener:
			spare = i
		}
	}
	if spare >= 0 {
		words[spare] = w.lower()
	}
}

// Nonce returns the label as NonceWords words and a line end, to head a prompt from elsewhere.
func Nonce(label uint64) string {
	out := make([]byte, 0, 48)
	for i := range NonceWords {
		out = appendWord(out, labels[label>>(labelBits*i)%uint64(len(labels))])
	}
	return string(append(out[1:], '\n'))
}
