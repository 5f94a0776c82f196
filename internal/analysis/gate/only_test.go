package gate

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func TestOnlyTheFailedRulesAreJudged(t *testing.T) {
	t.Parallel()
	type change = func(int, *record.Record)
	var (
		slowConnection = func(_ int, r *record.Record) { r.Lag.ConnectUS = 80_000 }
		filtered       = every(10, func(_ int, r *record.Record) { r.FinishReason = "content_filter" })
		baseline       = logged(1, nil)
	)
	for name, c := range map[string]struct {
		policy        string
		failed, later change
		status        int
		want          string
	}{
		"the same fault":     {"", slower(1.25, 1), slower(1.25, 1), 1, "ttft_ms typical fail|!tpot_ms"},
		"another fault":      {"", slower(1.25, 1), slower(1, 1.5), 0, "ttft_ms typical pass|note only: This verdict is only about ttft_ms typical in main.|!tpot_ms"},
		"two faults":         {"", slower(1.25, 1.25), slower(1, 1.25), 1, "about ttft_ms typical in main, tpot_ms typical in main."},
		"a tail":             {"", every(20, slower(3, 1)), every(20, slower(3, 1)), 1, "ttft_ms outliers fail|!typical"},
		"lost answers":       {"", slower(1.25, 1), filtered, 3, "reason other-failure|!odd_finish_rate fail"},
		"lost answers again": {"", filtered, filtered, 1, "odd_finish_rate fail|!ttft_ms"},
		"a watched figure":   {"", slowConnection, nil, 0, "ttft_with_connect_ms typical pass within"},
		"its tolerance":      {"\ufeff{tolerance: 40%, expect: {labels: {commit: '*'}}}", slower(2, 1), slower(1.25, 1), 0, "ttft_ms typical pass"},
		"a written rule":     {"default_rules: false\nrules: {metric: ttft, statistic: [mean, p99], tolerance: 30%}", slower(2, 1), slower(1.15, 2), 0, "ttft_ms mean pass"},
		"an objective":       {"tolerance: 200%\nobjectives: {metric: ttft, statistic: p95, max: 150ms}", slower(2, 1), slower(1, 4), 0, "ttft_ms p95 pass within|!over_p95"},
		"the first method":   {"method: assay.gate/1", slower(1.25, 1), slower(1, 1.5), 0, "ttft_ms p50 pass within|!typical|!itl_ms"},
	} {
		t.Run(name, func(t *testing.T) {
			failed := logged(2, c.failed)
			failed.Report.Run.Labels = map[string]string{"commit": "4f2a"}
			p, err := OnlyFailed(judged(t, c.policy, Options{}, baseline, failed), "narrowed")
			if err != nil {
				t.Fatal(err)
			}
			v := judged(t, p.Text, Options{}, baseline, logged(3, c.later))
			expect(t, v, c.status, strings.Split(c.want, "|")...)
			text, _ := json.Marshal(v)
			if _, err := Decode("verdict.json", text); err != nil {
				t.Errorf("the stored verdict does not verify: %v", err)
			}
		})
	}
}

func TestOnlyOneKindOfRequest(t *testing.T) {
	t.Parallel()
	const policy = "only: [{phase: main, group: rare, metric: ttft_ms, statistic: typical}, {phase: main, group: rare, metric: error_rate}]"
	run := func(seed uint64, rare, others float64) analysis.Run {
		r := logged(seed, func(i int, r *record.Record) {
			factor := others
			if i%5 == 0 {
				r.Tags, factor = []string{"rare"}, rare
			}
			slower(factor, 1)(i, r)
		})
		only(r).Groups = []report.Group{{Name: "rare", Requests: only(r).Requests}}
		return r
	}
	baseline := run(1, 1, 1)
	expect(t, judged(t, policy, Options{}, baseline, run(2, 1, 2)), 0, "ttft_ms typical pass within")
	expect(t, judged(t, policy, Options{}, baseline, run(2, 2, 2)), 1, "ttft_ms typical fail")
}

func TestOnlyNeedsSomethingToJudge(t *testing.T) {
	t.Parallel()
	b, c := logged(1, nil), logged(2, nil)
	if _, err := OnlyFailed(judged(t, "", Options{}, b, c), "narrowed"); !strings.Contains(fmt.Sprint(err), "no rule failed") {
		t.Errorf("a pass was narrowed, with the error %v", err)
	}
	expect(t, judged(t, "only: {phase: renamed, metric: ttft_ms, statistic: typical}", Options{}, b, c), 3, "reason rule-unmatched")
}
