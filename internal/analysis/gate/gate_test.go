package gate

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var now = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func cache(r analysis.Run, intent record.Cache, verdict report.Verdict) {
	only(r).Plan.Cache, only(r).Cache = intent, report.Cache{Intent: intent, Verdict: verdict}
}

func withoutITL(r analysis.Run) {
	only(r).ITL = report.Summary{}
	for i := range only(r).Rounds {
		only(r).Rounds[i].ITL = report.Summary{}
	}
}

func halveAnswers(_, c analysis.Run) { *only(c).Tokens.Output /= 2 }

func doublePrompts(_, c analysis.Run) {
	*only(c).Tokens.Input *= 2
	if c.Records != nil {
		for r := range c.Records {
			r.PromptChars *= 2
		}
	}
}

// Each case spoils one thing about two runs that would otherwise pass.
func TestWhatStopsAPass(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(b, c analysis.Run)
		policy string
		allow  []string
		status int
		want   string
	}{
		"nothing":          {status: 0, want: "note drift-unmeasured|ttft_ms p99 pass|output_tokens_per_s pass|error_rate pass"},
		"partial":          {spoil: func(_, c analysis.Run) { c.Report.Status = report.Partial }, status: 3, want: "partial-run"},
		"invalid baseline": {spoil: func(b, _ analysis.Run) { b.Report.Status = report.Invalid }, status: 3, want: "invalid-run: The run of the baseline"},
		"same id":          {spoil: func(b, c analysis.Run) { c.Report.Run.ID = b.Report.Run.ID }, status: 3, want: "same-run"},
		"other plan": {spoil: func(b, c analysis.Run) {
			c.Report.Run.Digest = "other"
			b.Report.Run.Settings, c.Report.Run.Settings = []byte(`{"phases":[{"rate":4}]}`), []byte(`{"phases":[{"rate":8}]}`)
		}, status: 3, want: "phases[0].rate is 8 against the baseline's 4|!ttft_ms"},
		"other plan, allowed": {spoil: func(_, c analysis.Run) { c.Report.Run.Digest = "other" }, allow: []string{"plan"}, status: 0, want: "allowed plan"},
		"other settings": {spoil: func(_, c analysis.Run) {
			c.Report.Run.Target.Model, c.Report.Run.Target.Temperature, c.Report.Run.Engine.Simulated = "other", new(1.0), true
		}, status: 0, want: "differs model|differs temperature|differs simulated|note simulated"},
		"a late client": {spoil: func(_, c analysis.Run) {
			c.Report.Findings = []report.Finding{{Code: "merged-reads", Message: "Read late."}}
		},
			status: 0, want: "note merged-reads"},
		"renamed phase": {spoil: func(_, c analysis.Run) { only(c).Name = "new" }, status: 3, want: "the candidate has no such|the baseline has no such"},

		"fewer tokens":          {spoil: halveAnswers, status: 3, want: "tokens-differ|50.0 tokens a request, against the baseline's 100.0|!ttft_ms p50 pass"},
		"fewer tokens, allowed": {spoil: halveAnswers, policy: "allow: output_tokens", status: 0, want: "allowed output_tokens"},
		"longer prompts":        {spoil: doublePrompts, allow: []string{"output_tokens"}, status: 3, want: "--allow input_tokens"},
		"shortened, allowed": {spoil: func(b, c analysis.Run) { halveAnswers(b, c); only(c).Tokens.OutputShort = 400 },
			allow: []string{"output_tokens"}, status: 3, want: "reason shortened"},
		"uncounted prompts": {spoil: func(_, c analysis.Run) { only(c).Tokens.Input = nil }, status: 0, want: "note tokens-unchecked"},
		"uncounted, shorter answers": {spoil: func(b, c analysis.Run) {
			only(c).Tokens.Output, only(b).Tokens.OutputChars, only(c).Tokens.OutputChars = nil, 4000, 2000
		}, status: 3, want: "characters a request"},

		"shedding":             {spoil: func(_, c analysis.Run) { lose(c, 5) }, allow: []string{"plan", "input_tokens", "output_tokens"}, status: 1, want: "error_rate fail"},
		"shedding, no rule":    {spoil: func(_, c analysis.Run) { lose(c, 5) }, policy: "default_rules: false\nrules: {metric: ttft}", status: 1, want: "error_rate fail"},
		"shedding, shortening": {spoil: func(b, c analysis.Run) { lose(c, 5); halveAnswers(b, c) }, status: 1, want: "tokens-differ"},
		"unsent":               {spoil: func(_, c analysis.Run) { only(c).Requests.Planned += 100; only(c).Requests.Unsent = 100 }, status: 1, want: "error_rate fail"},
		"cancelled by plan":    {spoil: func(_, c analysis.Run) { only(c).Requests.Planned += 100; only(c).Requests.CancelledByPlan = 100 }, status: 0},
		"fewer errors":         {spoil: func(b, c analysis.Run) { lose(b, 10); lose(c, 1) }, status: 0},
		"no success":           {spoil: func(b, c analysis.Run) { lose(b, 50); lose(c, 50) }, status: 1, want: "None of the candidate's 500"},
		"no baseline success":  {spoil: func(b, _ analysis.Run) { lose(b, 50) }, status: 3, want: "no-success"},

		"warmth lost": {spoil: func(b, c analysis.Run) {
			cache(b, record.Warm, report.Confirmed)
			cache(c, record.Warm, report.Refuted)
		}, status: 1, want: "cache-lost"},
		"never proved warm": {spoil: func(b, c analysis.Run) {
			cache(b, record.Warm, report.Unverified)
			cache(c, record.Warm, report.Refuted)
		}, status: 3, want: "cache-refuted"},
		"baseline not warm": {spoil: func(b, c analysis.Run) {
			cache(b, record.Warm, report.Refuted)
			cache(c, record.Warm, report.Confirmed)
		}, status: 3, want: "cache-refuted"},
		"not cold": {spoil: func(_, c analysis.Run) { cache(c, record.Cold, report.Refuted) }, status: 3, want: "cache-refuted"},

		"one-token answers":    {spoil: func(b, c analysis.Run) { withoutITL(b); withoutITL(c) }, status: 0, want: "itl_ms p50 skipped absent"},
		"a rule on absent ITL": {spoil: func(b, c analysis.Run) { withoutITL(b); withoutITL(c) }, policy: "rules: {metric: itl}", status: 3, want: "rule-unmatched"},
		"ITL on one side":      {spoil: func(_, c analysis.Run) { withoutITL(c) }, status: 3, want: "itl_ms p50 inconclusive one-sided"},
		"a rule on no phase":   {policy: "\nrules: {phase: 'warm*', metric: ttft}", status: 3, want: "policy.yaml:2 matches nothing"},
		"no goodput":           {policy: "objectives: {metric: goodput, min: 90%}", status: 3, want: "rule-unmatched"},
		"no agreement phase":   {policy: "agreement: {min_score: 90%}", status: 3, want: "rule-unmatched"},
		"no rules":             {policy: "default_rules: false", status: 3, want: "no-rules"},

		"expected":      {spoil: func(_, c analysis.Run) { c.Report.Run.Labels = map[string]string{"sha": "abc1"} }, policy: "expect: {model: model, labels: {sha: abc*}}", status: 0},
		"other build":   {policy: "expect: {engine: vllm, engine_version: 1.2, labels: {sha: abc}}", status: 3, want: `"vllm", but|engine version "1.2"|label sha`},
		"young enough":  {spoil: func(b, _ analysis.Run) { b.Report.Run.Started = now.Add(-47 * time.Hour) }, policy: "max_age: 2d", status: 0},
		"too old":       {spoil: func(b, _ analysis.Run) { b.Report.Run.Started = now.Add(-49 * time.Hour) }, policy: "max_age: 2d", status: 3, want: "too-old"},
		"in the future": {spoil: func(_, c analysis.Run) { c.Report.Run.Started = now.Add(49 * time.Hour) }, policy: "max_age: 2d", status: 3, want: "in the future"},
		"much drift":    {policy: "run_noise: 10%", status: 3, want: "inconclusive drift"},
	} {
		check := func(t *testing.T, b, candidate analysis.Run) {
			b.Report.Run.Started, candidate.Report.Run.Started = now, now
			if c.spoil != nil {
				c.spoil(b, candidate)
			}
			v := judged(t, c.policy, Options{Now: now, Allow: c.allow}, b, candidate)
			expect(t, v, c.status, strings.Split(c.want, "|")...)
			if v.Open() {
				t.Error("more rounds are said to help")
			}
		}
		t.Run(name+", by intervals", func(t *testing.T) { check(t, quiet(1), quiet(2)) })
		t.Run(name+", by pairs", func(t *testing.T) { check(t, logged(1, nil), logged(2, nil)) })
	}
}

func TestTheSameRunTwice(t *testing.T) {
	a, b, c := quiet(1), quiet(2), quiet(3)
	expect(t, judged(t, "", Options{}, a, b, c), 0, "!drift-unmeasured")
	expect(t, judged(t, "", Options{}, a, a, c), 3, "as baseline 1 and as baseline 2")
	b.Digest, c.Digest = "sha256:1", "sha256:1"
	expect(t, judged(t, "", Options{}, a, b, c), 3, "as baseline 2 and as the candidate")
}

func TestUnknownAllowance(t *testing.T) {
	if _, err := Judge(nil, quiet(1), nil, Options{Allow: []string{"output-tokens"}}); err == nil || !strings.Contains(err.Error(), "did you mean output_tokens?") {
		t.Errorf("got %v", err)
	}
}

func TestTolerances(t *testing.T) {
	b, slow := quiet(1), quiet(2, times(gatetest.TTFT, 1.3))
	expect(t, judged(t, "", Options{}, b, slow), 1, "ttft_ms p50 fail", "e2e_ms p50 pass")
	expect(t, judged(t, "", Options{}, slow, b), 0)
	expect(t, judged(t, "tolerance: 50%", Options{}, b, slow), 0)
	expect(t, judged(t, "min_difference: 50ms", Options{}, b, slow), 0, "smallest difference")
	expect(t, judged(t, "rules: [{metric: ttft, tolerance: 50%}, {metric: ttft, statistic: p95, tolerance: 20%}]", Options{}, b, slow),
		1, "ttft_ms p50 pass", "ttft_ms p95 fail")
	expect(t, judged(t, "", Options{}, b, quiet(2, times(gatetest.E2E, 1.3))), 1, "output_tokens_per_s fail")
	// From 0.1 ms to 0.3 ms, and from nothing at all, as where chunks come together.
	expect(t, judged(t, "", Options{}, quiet(1, times(gatetest.ITL, 0.005)), quiet(2, times(gatetest.ITL, 0.013))), 0)
	expect(t, judged(t, "", Options{}, quiet(1, times(gatetest.ITL, 0)), quiet(2, times(gatetest.ITL, 0.001))), 0)
	expect(t, judged(t, "", Options{}, quiet(1, times(gatetest.ITL, 0)), quiet(2)), 1, "itl_ms p50 fail")
}

func TestScheduledPhasesCountFromThePlan(t *testing.T) {
	b, c, stalled := quiet(1), quiet(2), quiet(3, times(gatetest.TTFT, 5))
	for i := range only(c).Rounds {
		only(c).Rounds[i].TTFTFromPlan = only(stalled).Rounds[i].TTFT
	}
	expect(t, judged(t, "", Options{}, b, c), 0)
	only(b).Plan.Load.Arrival, only(c).Plan.Load.Arrival = record.Poisson, record.Poisson
	expect(t, judged(t, "", Options{}, b, c), 1, "ttft_from_plan_ms p50 fail", "e2e_from_plan_ms p50 pass")
}

func TestThroughputUnderASchedule(t *testing.T) {
	b, c := quiet(1), quiet(2)
	for i := range only(c).Rounds {
		*only(c).Rounds[i].Throughput.OutputTokens *= 0.5 + float64(i%2)
	}
	expect(t, judged(t, "", Options{}, b, c), 3, "output_tokens_per_s inconclusive")
	only(c).Plan.Load.Arrival = record.Poisson
	expect(t, judged(t, "", Options{}, b, c), 0, "output_tokens_per_s pass scheduled")
	*only(c).Throughput.OutputTokens *= 0.3
	expect(t, judged(t, "", Options{}, b, c), 1, "output_tokens_per_s fail")
}

func TestTailsFallBack(t *testing.T) {
	used := func(v *Verdict) (all []string) {
		for _, r := range v.Rules {
			if r.Metric == "ttft_ms" && r.Verdict != Skipped {
				all = append(all, r.Asked+" as "+r.Statistic)
			}
		}
		return all
	}
	for _, c := range []struct {
		requests int
		policy   string
		want     []string
	}{
		{20, "", []string{"p50 as p50", "p95 as p95"}},
		{6, "", []string{"p50 as p50", "p95 as p90"}},
		{3, "", []string{"p50 as p50"}},
		{20, "default_rules: false\nrules: {metric: ttft, statistic: p99}", []string{"p99 as p95"}},
		{20, "rules: {metric: ttft, statistic: p95, tolerance: 50%}", []string{"p50 as p50", "p95 as p95", "p99 as p95"}},
	} {
		// Only the baseline is short of samples.
		v := judged(t, c.policy, Options{}, quiet(1, requests(c.requests)), quiet(2))
		expect(t, v, 0, "note fallback")
		if !slices.Equal(used(v), c.want) {
			t.Errorf("%d requests a round, %q: judged %q, want %q", c.requests, c.policy, used(v), c.want)
		}
	}
}

func TestObjectivesNeedNoBaseline(t *testing.T) {
	c := quiet(1, requests(20))
	only(c).Goodput = &report.Goodput{Good: 190, Judged: 200}
	for text, status := range map[string]int{
		"{metric: ttft, statistic: [mean, p95], max: 200ms}": 0,
		"{metric: ttft, statistic: p95, max: 50ms}":          1,
		"{metric: ttft, statistic: p99, max: 200ms}":         3,
		"{metric: throughput, min: 300 tokens/s}":            0,
		"{metric: throughput, min: 5 requests/s}":            1,
		"{metric: goodput, min: 80%}":                        0,
		"{metric: goodput, min: 94%}":                        3,
		"{metric: goodput, min: 99%}":                        1,
		"{metric: error_rate, max: 0%}":                      0,
	} {
		t.Run(text, func(t *testing.T) { expect(t, judged(t, "objectives: "+text, Options{}, c), status) })
	}
	const easy = "objectives: [{metric: ttft, statistic: p50, max: 1s}"
	expect(t, judged(t, "", Options{}, c), 3, "no-rules")
	expect(t, judged(t, easy+"]\nrules: {metric: e2e}", Options{}, c), 3, "A rule needs a baseline")
	lose(c, 2)
	expect(t, judged(t, easy+"]", Options{}, c), 1, "error_rate fail")
	expect(t, judged(t, easy+", {metric: error_rate, max: 20%}]", Options{}, c), 0)
	only(c).Tokens.OutputShort = 100
	expect(t, judged(t, easy+", {metric: error_rate, max: 20%}]", Options{}, c), 3, "shortened")
}

func TestMoreRoundsSettleIt(t *testing.T) {
	open, settled := 0, 0
	for seed := range uint64(20) {
		b, c := gatetest.New(2*seed, gatetest.Noisy), gatetest.New(2*seed+1, gatetest.Noisy)
		after := func(rounds int) *Verdict {
			return judged(t, "default_rules: false\nrules: {metric: ttft}", Options{}, analysis.Run{Report: b.Report(rounds)}, analysis.Run{Report: c.Report(rounds)})
		}
		v := after(10)
		if v.Open() != (v.Verdict == Inconclusive) {
			t.Fatalf("%q", facts(v))
		}
		if v.Open() {
			open++
			if after(10+v.MoreRounds).Verdict == Pass {
				settled++
			}
		}
	}
	if open < 5 || 2*settled <= open {
		t.Errorf("the rounds asked for settled %d of %d", settled, open)
	}
	one := func(seed uint64) analysis.Run {
		return analysis.Run{Report: gatetest.New(seed, gatetest.Quiet).Report(1)}
	}
	expect(t, judged(t, "", Options{}, one(1), one(2)), 3, "too-few-rounds")
}

func TestDuelsArePaired(t *testing.T) {
	b, c := quiet(1), quiet(2)
	b.Report.Run.Interleaving = &report.Interleaving{ID: "a", Restarted: true, Looks: []int{4, 5}}
	c.Report.Run.Interleaving = b.Report.Run.Interleaving
	for i := range only(c).Rounds {
		only(b).Rounds[i].Block, only(c).Rounds[i].Block = i/2, i/2
	}
	v := judged(t, "run_noise: 50%", Options{}, b, c)
	expect(t, v, 0, "!drift")
	if v.Evidence != (Evidence{"block", true, 2, 0.93}) || !v.Rules[0].Paired || v.Rules[0].Units != 5 {
		t.Errorf("got %+v and %+v", v.Evidence, v.Rules[0])
	}
	b.Report.Run.Interleaving = &report.Interleaving{ID: "another"}
	expect(t, judged(t, "", Options{}, b, c), 0, "drift-unmeasured")
}

func TestLooks(t *testing.T) {
	for _, c := range [][]int{{10, 60, 10, 20, 35, 60}, {10, 20, 10, 20}, {10, 10, 10}, {10, 4, 4}, {4, 12, 4, 6, 12}, {4, 8, 4, 8}, {10, 1000, 10, 45, 215, 1000}, {10, 0}} {
		if got := fewLooks(c[0], c[1]); !slices.Equal(got, c[2:]) {
			t.Errorf("Looks(%d, %d) = %v, want %v", c[0], c[1], got, c[2:])
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	baselines, c := []analysis.Run{logged(1, nil)}, logged(2, nil)
	for b.Loop() {
		if _, err := Judge(baselines, c, nil, Options{Decode: gatetest.Decode}); err != nil {
			b.Fatal(err)
		}
	}
}
