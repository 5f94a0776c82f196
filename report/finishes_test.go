package report

import (
	"slices"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func TestFinishReasonsAreTallied(t *testing.T) {
	reasons := []string{"length", "LENGTH", "length", "stop", "", "see http://host", "abort", "", "stop"}
	records := steady(len(reasons), func(i int, r *record.Record) {
		r.FinishReason = reasons[i]
		switch i {
		case 6, 7:
			fail(r, record.ErrorFrame)
		case 8:
			unmeasured(r, record.Tail)
		}
	})
	same(t, "tally", onePhase(t, closedLoop("p", 1), records...).Finishes, `[{"reason":"length","count":3},`+
		`{"reason":"(none)","count":1},{"reason":"(other)","count":1},{"reason":"abort","count":1},{"reason":"stop","count":1}]`)
}

func TestTheTallyOfFinishReasonsIsBoundedInAnyOrder(t *testing.T) {
	records := steady(200, func(i int, r *record.Record) {
		r.FinishReason = string([]byte{'a' + byte(i*7%10), 'a' + byte(i/10%10)})
	})
	forward := onePhase(t, closedLoop("p", 1), records...).Finishes
	slices.Reverse(records)
	backward := onePhase(t, closedLoop("p", 1), records...).Finishes
	if len(forward) != maxFinishes || forward[0] != (Finish{otherFinish, 200 - 2*31}) || !slices.Equal(forward, backward) {
		t.Errorf("the tallies are %v and %v", forward, backward)
	}
}
