package prose

import (
	"math"

	"github.com/assay/assay/scenarios/internal/draw"
)

const (
	// Sentences come in pairs of pairWords words, so full stops never stray from a straight line.
	pairWords = 20
	period    = 400 * pairWords
)

// A slot is one place in the pattern.
type slot struct {
	word  word
	class class
	stop  bool // a full stop follows; the word then has labelLetters letters
}

type part struct {
	class    class
	optional bool
}

const optionalParts = 4

// Each shape has optionalParts parts that a sentence may leave out.
var shapes = [][]part{
	// The tall girl then took the blue book from the dark barn.
	{{opener, false}, {trait, true}, {person, false}, {adverb, true}, {verb, false}, {determiner, false},
		{quality, true}, {thing, false}, {where, false}, {determiner, false}, {setting, true}, {place, false}},
	// The tall girl then went past the dark barn with her blue book.
	{{opener, false}, {trait, true}, {person, false}, {adverb, true}, {motion, false}, {way, false}, {determiner, false},
		{setting, true}, {place, false}, {with, false}, {determiner, false}, {quality, true}, {thing, false}},
	// The tall girl also sang when the busy cook found her blue book.
	{{opener, false}, {trait, true}, {person, false}, {adverb, true}, {act, false}, {joiner, false}, {determiner, false},
		{trait, true}, {person, false}, {verb, false}, {determiner, false}, {quality, true}, {thing, false}},
}

// lengthShare is the percentage of the words that have each number of letters. The mean is labelLetters.
var lengthShare = [maxLetters + 1]int{2: 4, 3: 24, 4: 47, 5: 18, 6: 7}

// A builder writes the pattern so that the number of words of each length, and with it the number of
// characters, grows in a straight line. A token count that adds up over words then does too.
type builder struct {
	random random
	slots  []slot
	count  [maxLetters + 1]int
}

func buildPattern(seed uint64) []slot {
	b := builder{random: newRandom(seed, 0), slots: make([]slot, 0, period)}
	for len(b.slots) < period {
		first := pairWords/2 - 2 + b.random.below(5)
		b.sentence(first)
		b.sentence(pairWords - first)
	}
	return b.slots
}

func (b *builder) sentence(words int) {
	var shape []part
	for len(shape) < words || len(shape)-optionalParts > words {
		shape = shapes[b.random.below(len(shapes))]
	}
	left, omit := optionalParts, len(shape)-words
	for i, p := range shape {
		if p.optional {
			skip := b.random.below(left) < omit
			left--
			if skip {
				omit--
				continue
			}
		}
		b.add(p.class, i == len(shape)-1)
	}
}

func (b *builder) add(c class, stop bool) {
	// A label takes the first places, and may take a sentence's last. Words of a label's
	// length there mean that this changes no count.
	letters := labelLetters
	if !stop && len(b.slots) >= MaxLabelWords {
		letters = b.bestLength(c)
	}
	b.count[letters]++
	words := byLength[c][letters]
	b.slots = append(b.slots, slot{words[b.random.below(len(words))], c, stop})
}

func (b *builder) bestLength(c class) int {
	best, least := 0, math.MaxInt
	for letters, words := range byLength[c] {
		if len(words) == 0 {
			continue
		}
		if e := b.strayWith(letters); e < least {
			best, least = letters, e
		}
	}
	return best
}

// strayWith returns the squared error, after one more word of that length, of the number of characters
// and of the number of words of at least each length. Whole numbers make every CPU write the same text.
func (b *builder) strayWith(letters int) int {
	words := len(b.slots) + 1
	var stray, atLeast, characters int
	for n := maxLetters; n > 0; n-- {
		atLeast += 100*b.count[n] - words*lengthShare[n]
		if n == letters {
			atLeast += 100
		}
		stray += 4 * atLeast * atLeast
		characters += atLeast
	}
	return stray + characters*characters
}

// random is SplitMix64. Prompts must not change with the standard library's generators.
type random uint64

func newRandom(seed, stream uint64) random {
	r := random(seed)
	return random(r.next() ^ stream*0xd1342543de82ef95)
}

func (r *random) next() uint64 { return draw.Next((*uint64)(r)) }

func (r *random) below(n int) int { return int(r.next() >> 32 * uint64(n) >> 32) }
