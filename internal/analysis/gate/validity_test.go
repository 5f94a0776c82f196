package gate

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func TestTheShareOfValidAnswersIsJudged(t *testing.T) {
	with := func(seed uint64, valid int64) analysis.Run {
		run := logged(seed, nil)
		if valid >= 0 {
			run.Report.Phases[0].Validity = &report.Validity{Checked: 200, Valid: valid}
		}
		return run
	}
	for name, c := range map[string]struct {
		before, after int64
		policy        string
		status        int
		want          string
	}{
		"all valid":             {200, 200, "", 0, "valid_share pass"},
		"unchanged, and faulty": {170, 165, "", 0, "valid_share pass"},
		"better":                {100, 200, "", 0, "valid_share pass"},
		"a tenth lost":          {200, 180, "", 1, "valid_share fail"},
		"a tolerance":           {200, 180, "rules: {metric: valid, tolerance: 25%}", 0, "valid_share pass"},
		"an objective":          {150, 150, "objectives: {metric: valid, min: 95%}", 1, "valid_share fail objective-missed"},
		"an older baseline":     {-1, 200, "", 0, "valid_share skipped one-sided"},
		"no longer checked":     {200, -1, "", 3, "valid_share inconclusive one-sided"},
		"nothing to judge":      {-1, -1, "rules: {metric: valid}", 3, "reason rule-unmatched"},
		"the first method":      {200, 100, "method: assay.gate/1", 0, "!valid_share"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, judged(t, c.policy, Options{}, with(1, c.before), with(2, c.after)), c.status, strings.Split(c.want, "|")...)
		})
	}
}

func TestAServerThatStopsCallingToolsFails(t *testing.T) {
	with := func(seed uint64, calls int64) analysis.Run {
		run := logged(seed, nil)
		run.Report.Phases[0].Validity = &report.Validity{Checked: 200, Valid: 200, WithToolCalls: calls}
		return run
	}
	expect(t, judged(t, "", Options{}, with(1, 120), with(2, 105)), 0, "tool_call_share pass")
	expect(t, judged(t, "", Options{}, with(1, 120), with(2, 0)), 1, "tool_call_share fail", "valid_share pass")
}

// A few long answers move the mean length by more than the tolerance, which is chance on a route that forces none.
func TestLengthsThatDifferByChanceOnMessages(t *testing.T) {
	run := func(seed uint64, longShare float64) analysis.Run {
		random, total := rand.New(rand.NewPCG(seed, 7)), int64(0)
		r := logged(seed, func(_ int, r *record.Record) {
			if random.Float64() < longShare {
				r.HiddenTokens, r.OutputTokens = 200, new(*r.OutputTokens+200)
			}
			total += int64(*r.OutputTokens)
		})
		r.Report.Run.Target.API, r.Report.Phases[0].Tokens.Output = record.Messages, &total
		return r
	}
	b, c := run(1, 0.02), run(2, 0.025)
	expect(t, judged(t, "", Options{}, b, c), 0, "!tokens-differ")
	b.Report.Run.Target.API, c.Report.Run.Target.API = record.Chat, record.Chat
	expect(t, judged(t, "", Options{}, b, c), 3, "reason tokens-differ")
	expect(t, judged(t, "", Options{}, run(1, 0.02), run(2, 0.3)), 3, "reason tokens-differ")
}
