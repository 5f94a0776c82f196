package report

import (
	"maps"
	"slices"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

// AddMethod makes a further method the latest until the test ends, and returns its name. The method
// adds to each phase a group for each finish reason, named as in "finish: length".
func AddMethod(t *testing.T) string {
	released := methods.All
	t.Cleanup(func() { methods.All = released })
	statistics := slices.Clone(released[len(released)-1].statistics)
	statistics = append(statistics, func(*Run, *PhaseLog) statistic { return byFinish{} })
	methods.All = append(slices.Clone(released), method{statistics, true})
	return methods.Latest()
}

type byFinish map[string]*groupTally

func (b byFinish) add(r *record.Record, s *sample) {
	if !r.Measured || r.FinishReason == "" {
		return
	}
	if b[r.FinishReason] == nil {
		b[r.FinishReason] = new(groupTally)
	}
	b[r.FinishReason].add(r, s)
}

func (b byFinish) fill(p *Phase, z *summarizer) {
	for _, reason := range slices.Sorted(maps.Keys(b)) {
		p.Groups = append(p.Groups, b[reason].result("finish: "+reason, belief{}, z))
	}
}
