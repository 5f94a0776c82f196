package prose

import (
	"math"
	"slices"
)

// wordsAndStops is the tokens per word where each word and each full stop is a token, as in
// mainstream tokenizers.
const wordsAndStops = 1 + 2.0/pairWords

// A point is a server's count for a prompt of so many words.
type point struct{ words, tokens int }

// A line is what is known of a server's counts: no points, or at least two, in order of words. It is
// never changed in place.
type line []point

func (l line) with(p point) line {
	i, _ := slices.BinarySearchFunc(l, p.words, func(q point, words int) int { return q.words - words })
	return slices.Insert(slices.Clone(l), i, p)
}

func (l line) has(words int) bool {
	return slices.ContainsFunc(l, func(p point) bool { return p.words == words })
}

func (l line) last() point { return l[len(l)-1] }

func (l line) slope() float64 {
	if len(l) == 0 {
		return wordsAndStops
	}
	return float64(l.last().tokens-l[0].tokens) / float64(l.last().words-l[0].words)
}

// words returns the number of words that comes nearest to that many tokens. It never falls as tokens rises.
func (l line) words(tokens int) int {
	if len(l) == 0 {
		return round(float64(tokens) / l.slope())
	}
	from, slope := l.last(), l.slope()
	switch i := slices.IndexFunc(l, func(p point) bool { return p.tokens >= tokens }); {
	case i == 0:
		from = l[0]
	case i > 0:
		from = l[i]
		slope = float64(from.tokens-l[i-1].tokens) / float64(from.words-l[i-1].words)
	}
	return from.words + round(float64(tokens-from.tokens)/slope)
}

func round(x float64) int { return int(math.Round(x)) }
