package prose

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	probesPerLength = 4
	probesPerFit    = 24
	// Where a count costs a generation, fewer will do: the others rarely gain more than a token.
	costlyProbesPerFit = 12

	// Longer prompts are sized by extending the line. The costly limit leaves room under 4,096
	// tokens for an error in the first slope.
	longestProbe       = 1 << 18
	longestCostlyProbe = 3900

	// The first two probes end on a full stop, so that they give the slope and the template exactly.
	firstWords    = pairWords
	secondWords   = 6 * pairWords
	firstAttempts = 3
	// firstAllowance is more than either costs under any tokenizer and usual template.
	firstAllowance = 1024
)

// A Sizer finds how many words make a prompt of so many tokens on one server. It is safe for
// concurrent use. A later Fit may move an answer by a word, so size prompts that must match together.
type Sizer struct {
	text  *Text
	count func(ctx context.Context, prompt string) (int, error)
	cheap bool

	known  atomic.Pointer[knowledge]
	probes atomic.Int64

	fitting sync.Mutex
	budget  int // the probes left to this Fit
	ceiling int // no probe is aimed at this many tokens or more: the server cut or refused one
}

type knowledge struct {
	line     line
	template int
}

// NewSizer returns a Sizer that asks count for the tokens of a whole request with that prompt. cheap
// says that count does not run the model. With a nil count, each word and each full stop is taken
// for a token, and the template for none.
func NewSizer(t *Text, count func(ctx context.Context, prompt string) (int, error), cheap bool) *Sizer {
	s := &Sizer{text: t, count: count, cheap: cheap, ceiling: longestCostlyProbe + 1}
	if cheap {
		s.ceiling = longestProbe + 1
	}
	s.known.Store(&knowledge{})
	return s
}

// Words returns the End of a whole prompt of that many tokens, template included. It is at least
// NonceWords, and never falls as tokens rises.
func (s *Sizer) Words(tokens int) int { return max(NonceWords, s.known.Load().line.words(tokens)) }

// BareWords is Words without the template, for a later turn's text. It is at least 1.
func (s *Sizer) BareWords(tokens int) int {
	k := s.known.Load()
	return max(1, k.line.words(tokens+k.template))
}

// Template returns the tokens that the server adds to a prompt. They are known once a Fit has counted.
func (s *Sizer) Template() (tokens int, known bool) {
	k := s.known.Load()
	return k.template, len(k.line) > 0
}

// Probes returns the number of counts asked for so far, failed ones included.
func (s *Sizer) Probes() int { return int(s.probes.Load()) }

// MaxProbeCost bounds what one Fit of these lengths sends where each count is a generation.
func MaxProbeCost(tokens ...int) (requests, inputTokens int64) {
	requests = 2 + firstAttempts - 1 // the first two probes, and their retries
	inputTokens = requests * firstAllowance
	aims := aimsFor(tokens, longestCostlyProbe)
	slices.Sort(aims)
	left := int64(costlyProbesPerFit - 2)
	for _, aim := range slices.Backward(aims) {
		n := min(probesPerLength, left)
		left -= n
		requests += n
		inputTokens += n * int64(aim+aim/20+2)
	}
	return min(requests, costlyProbesPerFit), inputTokens
}

// aimsFor returns the distinct lengths to probe: the longest, which settles the slope, then the rest
// from the shortest, whose tolerance is tightest.
func aimsFor(tokens []int, longest int) []int {
	var aims []int
	for _, n := range tokens {
		aims = append(aims, max(1, min(n, longest)))
	}
	slices.Sort(aims)
	aims = slices.Compact(aims)
	if n := len(aims); n > 1 {
		aims = append([]int{aims[n-1]}, aims[:n-1]...)
	}
	return aims
}

// Fit probes the server so that these lengths, and those between, come out right. It sends at most
// 24 probes, and none for what earlier ones have settled. Lengths that the server cuts or refuses
// are sized from shorter ones; that is no error.
func (s *Sizer) Fit(ctx context.Context, tokens ...int) error {
	if s.count == nil {
		return nil
	}
	s.fitting.Lock()
	defer s.fitting.Unlock()
	s.budget = costlyProbesPerFit
	longest := longestCostlyProbe
	if s.cheap {
		s.budget, longest = probesPerFit, longestProbe
	}
	if len(s.known.Load().line) == 0 {
		if err := s.start(ctx); err != nil {
			return err
		}
	}
	for _, aim := range aimsFor(tokens, longest) {
		if err := s.refine(ctx, aim); err != nil {
			return err
		}
	}
	return nil
}

// probe counts a prompt that no earlier probe starts like, since some servers leave cached tokens
// out of their count.
func (s *Sizer) probe(ctx context.Context, words int) (point, error) {
	if err := ctx.Err(); err != nil {
		return point{}, err
	}
	s.budget--
	r := newRandom(s.text.seed, 1)
	label := r.next() + uint64(s.probes.Add(1))
	tokens, err := s.count(ctx, s.text.Render(Segment{Label: label, LabelWords: NonceWords, Seed: label, End: words}))
	return point{words, tokens}, err
}

// start takes the slope and the template from two small probes.
func (s *Sizer) start(ctx context.Context) error {
	var l line
	for failures := 0; len(l) < 2; {
		p, err := s.probe(ctx, [...]int{firstWords, secondWords}[len(l)])
		if err == nil {
			l = append(l, p)
			continue
		}
		failures++
		if failures == firstAttempts {
			return fmt.Errorf("counting the tokens of a short prompt: %w", err)
		}
	}
	slope := l.slope()
	template := round(float64(l[0].tokens) - slope*firstWords)
	switch {
	case l[0].tokens == l[1].tokens:
		return fmt.Errorf("the server counts %d tokens for both %d and %d words, so %w",
			l[0].tokens, firstWords, secondWords, ErrCannotSize)
	case slope < 0.25 || slope > 8 || l[0].tokens <= 0 || template < -firstWords || template > 1<<20:
		return unsteady(l[0], l[1])
	}
	s.known.Store(&knowledge{l, max(0, template)})
	return nil
}

// ErrCannotSize means that a server's counts are not those of a tokenizer.
var ErrCannotSize = errors.New("its count cannot size prompts")

func unsteady(a, b point) error {
	return fmt.Errorf("the server counts %d tokens for %d words and %d for %d, which no tokenizer would, so %w",
		a.tokens, a.words, b.tokens, b.words, ErrCannotSize)
}

// refine probes where the line says that aim lies, until a probe is there.
func (s *Sizer) refine(ctx context.Context, aim int) error {
	failed := false
	for range probesPerLength {
		// Beyond the ceiling, the best to be had is a long base from which to extend the line.
		l := s.known.Load().line
		if aim >= s.ceiling {
			aim = s.ceiling / 4
			if aim < 2*l.last().tokens {
				return nil
			}
		}
		words := s.Words(aim)
		if s.budget <= 0 || l.has(words) || l.near(aim) {
			return nil
		}
		p, err := s.probe(ctx, words)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			if err := s.learn(p, aim); err != nil {
				return err
			}
		case failed && words > l.last().words:
			s.ceiling = aim // The server refused this length twice.
			failed = false
		default:
			failed = true
		}
	}
	return nil
}

// near reports whether a point is within 0.2% of tokens.
func (l line) near(tokens int) bool {
	return slices.ContainsFunc(l, func(p point) bool { return 500*max(p.tokens-tokens, tokens-p.tokens) < tokens })
}

// learn adds a probe to the line, unless it shows that the server cut the prompt.
func (s *Sizer) learn(p point, aim int) error {
	k := *s.known.Load()
	last := k.line.last()
	const slack = 8 // tokens: a count may be this far from a straight line
	gain := k.line.slope() * float64(p.words-last.words)
	switch {
	case p.words == NonceWords: // The shortest prompt there is, whatever the aim.
		k.line = k.line.with(p)
	case p.tokens > aim+aim/2+slack:
		return unsteady(last, p)
	case p.tokens < aim-aim/10-slack:
		if p.words < last.words {
			return unsteady(p, last)
		}
		s.ceiling = aim
	case gain > slack/2 && p.tokens <= last.tokens && len(k.line) > 2:
		// More words gave no more tokens, so the last point had been cut too, if only a little.
		k.line = k.line[:len(k.line)-1]
		s.ceiling = last.tokens
	default:
		k.line = k.line.with(p)
	}
	s.known.Store(&k)
	return nil
}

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
