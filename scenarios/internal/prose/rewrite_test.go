package prose

import (
	"math/rand/v2"
	"testing"
)

func TestRewriteGivesWhatRenderDoes(t *testing.T) {
	text, rng := New(1), rand.New(rand.NewPCG(1, 2))
	var earlier []Segment
	var was string
	for range 300 {
		segments := append([]Segment(nil), earlier[:rng.IntN(len(earlier)+1)]...)
		for range rng.IntN(5) {
			end := rng.IntN(300) - 20 // some are empty
			if n := len(segments); n > 0 {
				end += segments[n-1].End
			}
			segments = append(segments, Segment{Label: rng.Uint64(), LabelWords: rng.IntN(MaxLabelWords), Seed: rng.Uint64(), End: end})
		}
		got := text.Rewrite(was, earlier, segments)
		if got != text.Render(segments...) {
			t.Fatalf("%v over %v gives another text", segments, earlier)
		}
		earlier, was = segments, got
	}
}
