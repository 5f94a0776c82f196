package gate

import (
	"slices"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/report"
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

func TestTheTimeOfSessionsIsJudgedOnlyIfTheyFinished(t *testing.T) {
	timed := func(seed uint64, factor float64, unfinished int64) analysis.Run {
		run := logged(seed, slower(factor, factor))
		p := only(run)
		p.Session, p.Sessions = p.E2E, &report.Sessions{Started: p.E2E.Count + unfinished, Finished: p.E2E.Count, CutOff: unfinished}
		for i := range p.Rounds {
			p.Rounds[i].Session = p.Rounds[i].E2E
		}
		return run
	}
	const rule = "default_rules: false\nrules: {metric: session, statistic: p50}"
	baseline := timed(1, 1, 0)
	expect(t, judged(t, rule, Options{}, baseline, timed(2, 1, 1)), 0, "session_ms p50 pass")
	expect(t, judged(t, rule, Options{}, baseline, timed(2, 1.5, 0)), 1, "session_ms p50 fail")
	expect(t, judged(t, rule, Options{}, baseline, timed(2, 0.9, 50)), 3, "session_ms p50 inconclusive sessions-unfinished")
}
