package prose

import (
	"context"
	"errors"
	"hash/crc32"
	"math"
	"strings"
	"testing"
)

const template = 29

func overWords(cost func(word string) int) func(string) int {
	return func(prompt string) (n int) {
		for w := range strings.FieldsSeq(prompt) {
			n += cost(w)
		}
		return n
	}
}

func subword(p string) int { return strings.Count(p, " ") + 1 + strings.Count(p, ".") }

var tokenizers = map[string]func(string) int{
	"subword":      subword,
	"words":        func(p string) int { return strings.Count(p, " ") + 1 },
	"characters/4": func(p string) int { return (len(p) + 3) / 4 },
	"pieces of 4":  overWords(func(w string) int { return (len(w) + 3) / 4 }),
	"long words split": overWords(func(w string) int {
		bare := strings.TrimSuffix(w, ".")
		return 1 + len(bare)/6 + len(w) - len(bare)
	}),
}

func counter(tokenize func(string) int) func(context.Context, string) (int, error) {
	return func(_ context.Context, prompt string) (int, error) { return template + tokenize(prompt), nil }
}

func fit(t *testing.T, s *Sizer, tokens ...int) {
	t.Helper()
	if err := s.Fit(t.Context(), tokens...); err != nil {
		t.Fatal(err)
	}
}

func within(t *testing.T, what string, got, want int) {
	t.Helper()
	if math.Abs(float64(got-want)) > max(2, 0.01*float64(want)) {
		t.Errorf("%s: %d tokens, want %d", what, got, want)
	}
}

func TestEveryLengthComesOutRight(t *testing.T) {
	for name, tokenize := range tokenizers {
		for seed := range uint64(4) {
			t.Run(name, func(t *testing.T) {
				text, r := New(seed), random(seed)
				s := NewSizer(text, counter(tokenize), seed%2 == 0)
				fit(t, s, template+16, 200_000)
				lengths := []int{template + 16, 20_000}
				if seed < 2 {
					lengths[1] = 200_000
				}
				for range 60 {
					lengths = append(lengths, template+16+r.below(16<<r.below(8)))
				}
				for _, want := range lengths {
					words := s.Words(want)
					within(t, "cold", template+tokenize(text.Render(cold(r.next(), words))), want)
					// A last block that is all label has no room for the long words that it displaces.
					got := template + tokenize(text.Render(blocks(r.next(), words, s.BareWords(16), 3)...))
					if got < want && (name == "pieces of 4" || name == "long words split") {
						got++
					}
					within(t, "blocks of 16", got, want)
					within(t, "blocks of 512", template+tokenize(text.Render(blocks(r.next(), words, s.BareWords(512), MaxLabelWords)...)), want)
				}
			})
		}
	}
}

func TestAskedLengthsAreAsNearAsWordsAllow(t *testing.T) {
	text := New(3)
	for name, tokenize := range tokenizers {
		for want := 16; want < 480; want += 7 {
			count := func(words int) int { return tokenize(text.Render(cold(9, words))) }
			s := NewSizer(text, func(_ context.Context, p string) (int, error) { return tokenize(p), nil }, true)
			fit(t, s, want)
			miss := func(words int) int { return max(count(words)-want, want-count(words)) }
			if w := s.Words(want); miss(w) > min(miss(w-1), miss(w+1)) || s.Probes() > 2+probesPerLength {
				t.Errorf("%s: %d tokens for %d after %d probes", name, count(w), want, s.Probes())
			}
		}
	}
}

// A small vocabulary splits some words, at no steady pace.
func TestUnevenTokenizer(t *testing.T) {
	isLabel := map[string]bool{}
	for _, w := range labels {
		isLabel[string(appendWord(nil, w)[1:])] = true
	}
	tokenize := overWords(func(w string) int {
		bare := strings.TrimSuffix(w, ".")
		if !isLabel[bare] && crc32.ChecksumIEEE([]byte(bare))%12 == 0 {
			return 2 + len(w) - len(bare)
		}
		return 1 + len(w) - len(bare)
	})
	text := New(1)
	lengths := []int{64, 128, 512, 2048, 30_000}
	s := NewSizer(text, counter(tokenize), true)
	fit(t, s, lengths...)
	for _, want := range lengths {
		within(t, "uneven", template+tokenize(text.Render(cold(4, s.Words(want)))), want)
	}
}

func TestTemplateAndBareWords(t *testing.T) {
	text := New(1)
	s := NewSizer(text, counter(subword), true)
	if _, known := s.Template(); known {
		t.Error("the template is known before any probe")
	}
	fit(t, s, 1, 500)
	if got, known := s.Template(); got != template || !known {
		t.Errorf("template %d, %v", got, known)
	}
	for want := 1; want < 300; want++ {
		within(t, "bare", subword(text.Render(Segment{End: s.BareWords(want)})), want)
		if s.Words(want) < NonceWords || s.Words(want+1) < s.Words(want) {
			t.Fatalf("%d words for %d tokens, then %d", s.Words(want), want, s.Words(want+1))
		}
	}
}

func TestWithoutACounter(t *testing.T) {
	text := New(1)
	s := NewSizer(text, nil, false)
	fit(t, s, 1000)
	within(t, "estimate", subword(text.Render(cold(1, s.Words(1000)))), 1000)
	if _, known := s.Template(); known || s.Probes() != 0 {
		t.Errorf("template known: %v; %d probes", known, s.Probes())
	}
}

func TestProbesAreBoundedAndRemembered(t *testing.T) {
	var lengths []int
	for n := 40; n < 1_000_000; n += n / 3 {
		lengths = append(lengths, n)
	}
	for name, tokenize := range tokenizers {
		var total, longest int
		firsts := map[string]bool{}
		count := func(_ context.Context, p string) (int, error) {
			n := template + tokenize(p)
			total, longest, firsts[p[:4]] = total+n, max(longest, n), true
			return n, nil
		}
		s := NewSizer(New(1), count, false)
		fit(t, s, lengths...)
		requests, tokens := MaxProbeCost(lengths...)
		if int64(s.Probes()) > requests || int64(total) > tokens || longest > 4096 || len(firsts) != s.Probes() {
			t.Errorf("%s: %d probes (bound %d) with %d first words and %d tokens (bound %d), the longest %d",
				name, s.Probes(), requests, len(firsts), total, tokens, longest)
		}
	}
	s := NewSizer(New(1), counter(subword), true)
	fit(t, s, lengths[:25]...)
	if s.Probes() > probesPerFit {
		t.Errorf("%d probes", s.Probes())
	}
	s = NewSizer(New(1), counter(subword), true)
	fit(t, s, 512, 100)
	before := s.Probes()
	fit(t, s, 100, 512)
	if s.Probes() != before {
		t.Errorf("%d probes more for the same lengths", s.Probes()-before)
	}
}

func TestAServerThatCutsOrRefusesDoesNotGrowThePrompt(t *testing.T) {
	const limit = 2048
	for name, over := range map[string]func() (int, error){
		"cuts":         func() (int, error) { return limit, nil },
		"cuts to half": func() (int, error) { return limit / 2, nil },
		"refuses":      func() (int, error) { return 0, errors.New("too long") },
	} {
		for _, want := range []int{2040, 2051, 2060, 2100, 2250, 3000, 100_000} {
			text := New(1)
			s := NewSizer(text, func(_ context.Context, p string) (int, error) {
				if n := template + subword(p); n <= limit {
					return n, nil
				}
				return over()
			}, false)
			fit(t, s, 300, want)
			for _, n := range []int{300, 1500, want} {
				within(t, name, template+subword(text.Render(cold(1, s.Words(n)))), n)
			}
		}
	}
}

func TestPassingFailuresAreSurvived(t *testing.T) {
	text, calls := New(1), 0
	s := NewSizer(text, func(_ context.Context, p string) (int, error) {
		calls++
		if calls%2 == 1 {
			return 0, errors.New("busy")
		}
		return template + subword(p), nil
	}, true)
	fit(t, s, 1000)
	within(t, "flaky", template+subword(text.Render(cold(1, s.Words(1000)))), 1000)
}

func TestUselessCounts(t *testing.T) {
	for name, c := range map[string]struct {
		count func(string) int
		want  string
	}{
		"constant":  {func(string) int { return 10 }, "10 tokens for both 20 and 120 words"},
		"zero":      {func(string) int { return 0 }, "0 tokens for both"},
		"falling":   {func(p string) int { return 1000 - len(p) }, "no tokenizer would"},
		"huge":      {func(p string) int { return 1000 * len(p) }, "no tokenizer would"},
		"negative":  {func(p string) int { return len(p) - 1000 }, "no tokenizer would"},
		"quadratic": {func(p string) int { return subword(p) + len(p)*len(p)/5000 }, "no tokenizer would"},
	} {
		s := NewSizer(New(1), func(_ context.Context, p string) (int, error) { return c.count(p), nil }, true)
		if err := s.Fit(t.Context(), 5000); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestErrorsReachTheCaller(t *testing.T) {
	down := errors.New("down")
	s := NewSizer(New(1), func(context.Context, string) (int, error) { return 0, down }, true)
	if err := s.Fit(t.Context(), 100); !errors.Is(err, down) || s.Probes() != firstAttempts {
		t.Errorf("%v after %d probes", err, s.Probes())
	}
	ctx, cancel := context.WithCancel(t.Context())
	s = NewSizer(New(1), func(_ context.Context, p string) (int, error) {
		if len(p) > 2000 {
			cancel()
		}
		return subword(p), ctx.Err()
	}, true)
	if err := s.Fit(ctx, 1000); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}
