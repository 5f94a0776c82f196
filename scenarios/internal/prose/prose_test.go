package prose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func cold(label uint64, words int) Segment {
	return Segment{Label: label, LabelWords: NonceWords, Seed: label, End: words}
}

// blocks cuts a prompt of that many words into labelled segments of about size words.
func blocks(seed uint64, words, size, labelWords int) []Segment {
	r := random(seed)
	var segments []Segment
	for end := size; ; end += size {
		segments = append(segments, Segment{Label: r.next(), LabelWords: labelWords, Seed: r.next(), End: min(end, words)})
		if end >= words {
			return segments
		}
	}
}

// Runs of one seed must send the same text in every release and on every CPU.
func TestPinnedSample(t *testing.T) {
	const want = "file link item wood core cook built our seed. His fair child drove by the house with her warm note. " +
		"The writer took this seed from this bank. Their aunt also came and the clever king kept the round coat. " +
		"The pilot agreed as the tired aunt lost the white"
	if got := New(1).Render(cold(0x2545f4914f6cdd1d, 50)); got != want {
		t.Errorf("got %q", got)
	}
}

func TestVocabulary(t *testing.T) {
	for c, list := range vocabulary {
		if len(byLength[c][labelLetters]) == 0 {
			t.Errorf("no word as long as a label in %q", list)
		}
	}
	seen := map[word]bool{}
	for _, w := range labels {
		if w.letters() != labelLetters || seen[w] {
			t.Errorf("label word %q is repeated or of the wrong length", appendWord(nil, w))
		}
		seen[w] = true
	}
}

func TestSentences(t *testing.T) {
	sentence := regexp.MustCompile(`^[A-Z][a-z]+( [a-z]{2,6}){7,11}$`)
	for seed := range uint64(4) {
		text := New(seed).Render(Segment{Seed: seed, End: 2*period + pairWords})
		for s := range strings.SplitSeq(strings.TrimSuffix(text, "."), ". ") {
			if !sentence.MatchString(s) {
				t.Fatalf("seed %d: %q is no sentence", seed, s)
			}
		}
	}
}

func TestPromptsOfOneLengthHaveTheSameWords(t *testing.T) {
	text := New(7)
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.IntRange(1, 1000).Draw(t, "words")
		size := rapid.IntRange(1, 600).Draw(t, "size")
		a := strings.Fields(text.Render(Segment{End: words}))
		b := strings.Fields(text.Render(blocks(rapid.Uint64().Draw(t, "seed"), words, size, 0)...))
		slices.Sort(a)
		slices.Sort(b)
		if len(a) != words || !slices.Equal(a, b) {
			t.Fatalf("%v\n%v", a, b)
		}
	})
}

func TestEqualSegmentsShareAPrefix(t *testing.T) {
	text := New(1)
	head := cold(5, 300)
	a := text.Render(head, Segment{Label: 1, LabelWords: 3, End: 400})
	b := text.Render(head, Segment{Label: 2, LabelWords: 3, End: 900})
	shared := text.Render(head) + " "
	if !strings.HasPrefix(a, shared) || !strings.HasPrefix(b, shared) {
		t.Fatal("the shared segment differs")
	}
	if strings.Fields(a)[300] == strings.Fields(b)[300] {
		t.Error("the prompts go on alike past the shared segment")
	}
	if text.Render(Segment{Seed: 1, End: 100}) == text.Render(Segment{Seed: 2, End: 100}) {
		t.Error("the segment's seed changes nothing")
	}
	if text.Render(head) == New(2).Render(head) {
		t.Error("the text's seed changes nothing")
	}
}

func TestLabelsSpellTheirBits(t *testing.T) {
	text := New(1)
	first := map[string]bool{}
	for label := range uint64(len(labels)) {
		prompt := text.Render(cold(1000+label, 30))
		first[strings.Fields(prompt)[0]] = true
		if nonce := Nonce(1000 + label); !strings.HasPrefix(prompt, strings.TrimSuffix(nonce, "\n")+" ") {
			t.Fatalf("%q does not start with %q", prompt, nonce)
		}
	}
	if len(first) != len(labels) {
		t.Errorf("%d consecutive nonces have %d first words", len(labels), len(first))
	}
	zero := text.Render(Segment{LabelWords: MaxLabelWords, End: 30})
	for bit := range labelBits * MaxLabelWords {
		if text.Render(Segment{Label: 1 << bit, LabelWords: MaxLabelWords, End: 30}) == zero {
			t.Errorf("bit %d is not spelled", bit)
		}
	}
}

func TestOddSegments(t *testing.T) {
	text := New(1)
	for want, segments := range map[int][]Segment{
		0:  {{End: -3}, {LabelWords: 4}},
		2:  {{LabelWords: 9, End: 2}},
		12: {{LabelWords: -1, End: 10}, {LabelWords: 3, End: 4}, {LabelWords: 50, End: 12}},
	} {
		if got := text.Render(segments...); len(strings.Fields(got)) != want {
			t.Errorf("%v gave %q, want %d words", segments, got, want)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	text := New(1)
	for _, words := range []int{100, 100_000} {
		b.Run(fmt.Sprint(words), func(b *testing.B) {
			b.ReportAllocs()
			for i := uint64(0); b.Loop(); i++ {
				text.Render(cold(i, words))
			}
		})
	}
}
