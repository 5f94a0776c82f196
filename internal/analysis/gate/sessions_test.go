package gate

import (
	"slices"
	"testing"

	"github.com/assay/assay/internal/analysis/gate/gatetest"
)

func TestTwinsStayTogetherAfterATurnThatWasNeverSent(t *testing.T) {
	sent := func(firstSeq int64, unsent ...int64) *traffic {
		own := &traffic{stride: 1, firstSeq: map[int32]int64{}, finishes: map[string]int64{}}
		for place := range int64(9) {
			if !slices.Contains(unsent, place) {
				r := gatetest.Answer([]int64{1000}, 1000)
				r.Seq, r.Turn, r.Turns = firstSeq+place, int(place%3), 3
				own.add(r)
			}
		}
		own.number(false)
		return own
	}
	for _, interleaved := range []bool{false, true} {
		baseline, candidate := sent(0, 8), sent(50, 1, 2)
		placeBySeq([]*traffic{baseline, candidate})
		all := pairs(baseline.requests, candidate.requests, interleaved)
		if len(all) != 6 || slices.ContainsFunc(all, func(p pair) bool { return p.candidate.seq != 50+p.baseline.seq }) {
			t.Errorf("interleaved %t: %d pairs, or some of strangers", interleaved, len(all))
		}
	}
}
