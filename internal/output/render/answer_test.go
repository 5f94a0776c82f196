package render

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/output/view/gateview"
	"github.com/assay/assay/report"
)

// duelVerdict judges a duel in which the candidate's times are so many times the baseline's.
func duelVerdict(t *testing.T, noise gatetest.Noise, rounds int, factor float64) *gate.Verdict {
	t.Helper()
	run := func(seed uint64, path string, factor float64) analysis.Run {
		s := gatetest.New(seed, noise)
		s.Requests, s.MedianMS = 50, [3]float64{100 * factor, 20 * factor}
		log := gatetest.Log{ID: path, Turns: &report.Interleaving{ID: "duel"}}
		for range rounds {
			log.Add(s.Answers())
		}
		r := log.Run()
		r.Path, r.Report.Run.Engine.Version, r.Report.Run.Engine.Simulated = "d/"+path, path, true
		return r
	}
	v, err := gate.Judge([]analysis.Run{run(1, "old", 1)}, run(2, "new", factor), nil, gate.Options{Decode: gatetest.Decode})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// slowerVerdict fails most of its rules, in each of four phases.
func slowerVerdict(t *testing.T) *gate.Verdict {
	t.Helper()
	v := duelVerdict(t, gatetest.Quiet, 12, 1.3)
	rules := v.Rules
	v.Rules = nil
	for _, phase := range []string{"cold", "warm", "long-prompts", "steady"} {
		for _, r := range rules {
			r.Phase = phase
			v.Rules = append(v.Rules, r)
		}
	}
	v.Diagnosis = &diagnose.Lead{Summary: "The leading cause is queueing, in cold: requests wait for a place in the batch.", Cause: &diagnose.Cause{
		Evidence: []string{"The server's queue held 6.2 requests on average, against the baseline's 0.1.", "The second piece of evidence."},
		Check:    "Run `assay run concurrency-sweep`: TTFT steps up where the places run out.",
		Remedies: []string{"Raise the number of requests that the engine runs at once, or add replicas."}}}
	return v
}

func TestTheAnswerIsShort(t *testing.T) {
	open := duelVerdict(t, gatetest.Noisy, 4, 1.04)
	if open.Next == nil {
		t.Fatalf("the verdict is %s, with nothing to do next", open.Verdict)
	}
	open.Next.Minutes, open.Next.Command = 12, "assay duel upgrade-gate --baseline http://old.example:8000 --candidate http://new.example:8000 --max-rounds 200"
	for want, c := range map[gate.Outcome]struct {
		v    *gate.Verdict
		says []string
	}{
		gate.Pass:         {duelVerdict(t, gatetest.Quiet, 12, 1), []string{"Typical latency is within 10%; slow requests grew by at most", "!limit"}},
		gate.Fail:         {slowerVerdict(t), []string{"TTFT, typical request (cold):", "TPOT, typical request (cold):", "more, in", "old → new", "is queueing", "held 6.2 requests", "Raise the number", "!second piece", "!TTFT p"}},
		gate.Inconclusive: {open, []string{"Shown so far: typical latency is within", "in about 12 minutes", open.Next.Command}},
	} {
		if c.v.Verdict != want {
			t.Fatalf("the verdict is %s, want %s", c.v.Verdict, want)
		}
		for _, format := range []Format{Text, Markdown} {
			got := rendered(t, Verdict, format, c.v)
			if lines := strings.Count(got, "\n"); lines > 25 {
				t.Errorf("%d lines:\n%s", lines, got)
			}
			says(t, got, append(c.says, "SIMULATED", "--full")...)
		}
	}
	if got := rendered(t, Verdict, Text, open); !strings.Contains(got, "\n  "+open.Next.Command+"\n") {
		t.Errorf("the command is not on one line:\n%s", got)
	}
	open.Next.Command, open.Next.MaxRounds = "", 140
	says(t, rendered(t, Verdict, Text, open), "Run assay duel with --max-rounds 140.")
	says(t, rendered(t, VerdictOptions{Dir: "my duel/verdict"}.Write, Text, open), "assay show 'my duel/verdict' --full")
}

// ruleOf makes a rule whose figures are baseline, candidate, the interval's ends and the tolerance.
func ruleOf(of *metric.Metric, statistic string, kind gate.Kind, f ...float64) gate.Rule {
	r := gate.Rule{Phase: "main", Metric: of.Name, Statistic: statistic, Kind: kind, Unit: of.Unit, Verdict: gate.Fail, Code: "regressed", Reason: "Surely worse.",
		Baseline: &f[0], Candidate: &f[1], Change: new(f[1]/f[0] - 1), Interval: &stats.Interval{Low: f[2], High: f[3]}, Tolerance: &f[4]}
	if kind == gate.Absolute {
		r.Unit, r.Change = metric.Share, new(f[1]-f[0])
	}
	return r
}

func typicalTTFT() gate.Rule {
	return ruleOf(metric.TTFT, policy.Typical, gate.Relative, 120, 151, 0.21, 0.31, 0.1)
}

func slowShare(of *metric.Metric, statistic string, edgeMS float64, f ...float64) gate.Rule {
	r := ruleOf(of, statistic, gate.Absolute, f...)
	r.EdgeMS = &edgeMS
	return r
}

func verdictOf(outcome gate.Outcome, rules ...gate.Rule) *gate.Verdict {
	return &gate.Verdict{Method: policy.ByPairs, Verdict: outcome, Rules: rules, Evidence: gate.Evidence{Unit: "round", Confidence: 0.9}}
}

func TestAVerdictsPageDefinesOnlyItsLatencies(t *testing.T) {
	for _, of := range []*metric.Metric{metric.TTFT, metric.E2E} {
		if got := gateview.Streamed(verdictOf(gate.Fail, ruleOf(of, policy.Typical, gate.Relative, 120, 151, 0.21, 0.31, 0.1))); got != (of == metric.TTFT) {
			t.Errorf("with a rule on %s, streamed is %v", of.Label, got)
		}
	}
}

func TestRulesReadInPlainWords(t *testing.T) {
	widened, firstMethod, grouped := typicalTTFT(), typicalTTFT(), ruleOf(metric.ErrorRate, "", gate.Absolute, 0, 0.3, 0.19, 0.43, 0.01)
	widened.Widened, grouped.Group = new(0.125), "images"
	firstMethod.Statistic, firstMethod.Reason = "p50", "The tolerance here is the smallest difference, 15 ms. Surely worse."
	objective := ruleOf(metric.E2E, "p95", gate.AtMost, 1, 3400, 3300, 3550, 0)
	objective.Baseline, objective.Change, objective.Tolerance, objective.Limit = nil, nil, nil, new(3000.0)
	for want, r := range map[string]gate.Rule{
		"TTFT, typical request: 120 → 151 ms, +26% (+21 to +31), limit +10%":                        typicalTTFT(),
		"TTFT, typical request: 120 → 151 ms, +26% (+21 to +31), limit +12.5%":                      widened,
		"TTFT p50: 120 → 151 ms, +26% (+21 to +31), limit +10%. The tolerance here is the smallest": firstMethod,
		"TPOT, typical request: 10.0 → 11.0 ms, +10.4% (+0.3 to +20.0), limit +10%":                 ruleOf(metric.TPOT, policy.Typical, gate.Relative, 10, 11.04, 0.003, 0.2, 0.1),
		"TTFT, requests slower than 340 ms: ≤5 → 19 in 100, +14 (+9 to +20), limit +4":              slowShare(metric.TTFT, policy.OverP95, 340, 0.05, 0.19, 0.09, 0.2, 0.04),
		"ITL, gaps longer than 34 ms: ≤1 → 9 in 100, +8 (+5 to +12), limit +2":                      slowShare(metric.ITL, policy.OverP99, 34, 0.01, 0.09, 0.05, 0.12, 0.02),
		"requests that paused for over 1.2 s: 0 → 1.5 in 100, +1.5 (+0.4 to +3.0), limit +0":        slowShare(metric.LongestPause, policy.Stalls, 1200, 0, 0.015, 0.004, 0.03, 0),
		"E2E, requests far slower than in the other run: 0 → 7 in 100, +7 (+4 to +11), limit +2.5":  ruleOf(metric.E2E, policy.Outliers, gate.Absolute, 0, 0.07, 0.04, 0.11, 0.025),
		"error rate (images): 0% → 30%, +30 pt (+19 to +43), limit +1 pt":                           grouped,
		"output tokens/s: 400 → 300, -25% (-30 to -20), limit -10%":                                 ruleOf(metric.TokenRate, "", gate.Relative, 400, 300, -0.3, -0.2, 0.1),
		"text per token counted, typical request: 4.00 → 2.00 chars, -50% (-55 to -45), limit -25%": ruleOf(metric.CharsPerToken, policy.Typical, gate.Relative, 4, 2, -0.55, -0.45, 0.25),
		"E2E p95: 3,400 ms (3,300 to 3,550), objective max 3,000 ms":                                objective,
	} {
		says(t, rendered(t, Verdict, Text, verdictOf(gate.Fail, r)), "- "+want)
	}
	for _, format := range []Format{Text, JUnit, HTML} {
		got := strings.ReplaceAll(rendered(t, full, format, verdictOf(gate.Fail, widened)), "&#43;", "+")
		says(t, got, "+12.5%", "!limit +10%", "!limit: +10%")
	}
}

func TestTheWorstComesFirst(t *testing.T) {
	want := []gate.Rule{
		ruleOf(metric.ErrorRate, "", gate.Absolute, 0, 0.02, 0.01, 0.04, 0.01),
		ruleOf(metric.TokenRate, "", gate.Relative, 400, 200, -0.55, -0.45, 0.1),
		typicalTTFT(),
		slowShare(metric.ITL, policy.OverP95, 34, 0.05, 0.9, 0.8, 0.9, 0.04),
	}
	rules := append(slices.Clone(want), slices.Repeat([]gate.Rule{slowShare(metric.E2E, policy.OverP99, 900, 0.01, 0.5, 0.4, 0.6, 0.02)}, 5)...)
	slices.Reverse(rules)
	got, from := rendered(t, Verdict, Text, verdictOf(gate.Fail, rules...)), 0
	for _, name := range []string{"9 failed", "error rate", "output tokens/s", "TTFT, typical", "ITL, gaps", "and 5 more"} {
		at := strings.Index(got[from:], name)
		if at < 0 {
			t.Fatalf("%q is missing or out of order:\n%s", name, got)
		}
		from += at
	}
}

func TestOnlyAShortFailureLeavesOutWhatIsWorse(t *testing.T) {
	passed := ruleOf(metric.E2E, policy.Typical, gate.Relative, 100, 101, -0.02, 0.04, 0.1)
	passed.Verdict, passed.Code = gate.Pass, "within"
	advisory, openAdvisory, chance := typicalTTFT(), passed, ruleOf(metric.TPOT, policy.Typical, gate.Relative, 20, 27, -0.1, 0.9, 0.1)
	advisory.Advisory = true
	openAdvisory.Advisory, openAdvisory.Verdict = true, gate.Inconclusive
	chance.Verdict, chance.Code, chance.Group = gate.Pass, gate.CodeWorseByChance, "turn 2"
	v := verdictOf(gate.Pass, passed, advisory, openAdvisory, chance)
	v.Candidate.Simulated = true
	v.Differences = []gate.Difference{{Name: "output-tokens", Phase: "main", Baseline: "64 a request", Candidate: "31 a request", Blocking: true, Allowed: true}}
	for _, what := range []string{"first", "second", "third", "fourth", "fifth"} {
		v.Notes = append(v.Notes, gate.Note{Code: "slowest-request", Phase: "main", Message: "The " + what + " thing.", Worse: true})
	}
	for _, format := range []Format{Text, Markdown, JUnit, HTML} {
		for _, o := range []VerdictOptions{{}, {Full: true}} {
			says(t, rendered(t, o.Write, format, v), "SIMULATED", "Advisory", "TTFT, typical request: 120 → 151 ms", "TPOT, typical request (turn 2): 20.0 → 27.0 ms",
				"The first thing.", "The fifth thing.", "Allowed", "64 a request → 31 a request")
		}
	}
	if _, read := junitOf(t, v); read != (junitCounts{Tests: 10, Skipped: 9}) {
		t.Errorf("got %+v", read)
	}
	v.Verdict = gate.Fail
	says(t, rendered(t, Verdict, Text, v), "Advisory", "6 further figures", "!The first thing.", "!turn 2")
	says(t, rendered(t, full, Text, v), "The fifth thing.", "turn 2")
}

func TestRepeatedRowsDecideNothing(t *testing.T) {
	row := ruleOf(metric.TTFT, "p50", gate.Relative, 118, 177, -0.777, 0.888, 0.1)
	row.JudgedBy = "ttft_ms typical"
	v := verdictOf(gate.Fail, row, typicalTTFT())
	says(t, rendered(t, Verdict, Text, v), "Rules: 1 failed.", "!p50")
	says(t, rendered(t, full, Text, v), "TTFT p50 118 ms 177 ms +50.0% TTFT, typical request", "!88.8")
	says(t, rendered(t, Verdict, HTML, v), "177 ms", "!88.8")
	if _, read := junitOf(t, v); read != (junitCounts{Tests: 1, Failures: 1}) {
		t.Errorf("got %+v", read)
	}
}

func TestADisturbedRunGivesItsReasonAndNoFigure(t *testing.T) {
	r := typicalTTFT()
	r.Verdict, r.Code = gate.Inconclusive, gate.CodeDisturbed
	v := verdictOf(gate.Inconclusive, r)
	v.Reasons = []gate.Reason{{Code: gate.CodeDisturbed, Phase: "cold", Message: "Other programs took 1.2 cores."},
		{Code: gate.CodeDisturbed, Phase: "warm", Message: "Other programs took 1.2 cores."}, {Code: gate.CodeRulesOpen, Message: "A mere sum."}}
	v.Next = &gate.Next{Rounds: 20, Minutes: 1, Command: "assay duel '```'"}
	says(t, rendered(t, Verdict, Text, v), "disturbed in cold, warm: Other programs took 1.2 cores.", "about 1 minute (20 rounds)", "!151", "!mere sum")
	says(t, rendered(t, Verdict, Markdown, v), "```` assay duel '```' ````")
}

func TestLongSettingsShowWhereTheyDiffer(t *testing.T) {
	const shared = "llama-server -m /models/smol-q8_0.gguf --parallel 4 -ub "
	v := verdictOf(gate.Fail, typicalTTFT())
	for _, name := range []string{"args", "b", "c", "d", "e"} {
		v.Differences = append(v.Differences, gate.Difference{Name: name, Baseline: map[string]string{"args": shared + "512"}[name], Candidate: cmp.Or(map[string]string{"args": shared + "2"}[name], "on")})
	}
	says(t, rendered(t, Verdict, Text, v), "args: ...l 4 -ub 512 → ...l 4 -ub 2; b: unset → on; c: unset → on; also d, e")
}

func TestCommandsAreCodeInMarkdown(t *testing.T) {
	v := verdictOf(gate.Fail, typicalTTFT())
	v.Diagnosis = &diagnose.Lead{Cause: &diagnose.Cause{Check: "Run `assay run capacity`, and <b>watch</b> `iostat`."}}
	says(t, rendered(t, Verdict, Markdown, v), "Run `assay run capacity`, and \\<b\\>watch\\</b\\> `iostat`.")
}

func TestALongNoteIsWholeOnlyInFull(t *testing.T) {
	const first, rest = `22.5% failed: "Busy. Try \"later\". Sorry.".`, "The latencies leave them out."
	v := verdictOf(gate.Fail, typicalTTFT())
	v.Notes = []gate.Note{{Code: "failures", Phase: "main", Message: first + " " + rest, Worse: true}}
	says(t, rendered(t, Verdict, Text, v), first, "!"+rest)
	for _, format := range []Format{Text, JUnit, HTML} {
		says(t, rendered(t, full, format, v), rest)
	}
}
