package gate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// slower multiplies a request's wait for its first token, and each later gap.
func slower(ttft, pace float64) func(int, *record.Record) {
	return func(_ int, r *record.Record) {
		first := r.ChunksUS[0]
		for i, us := range r.ChunksUS {
			r.ChunksUS[i] = int64(float64(first)*ttft + float64(us-first)*pace)
		}
		*r.FinishUS = r.ChunksUS[len(r.ChunksUS)-1]
	}
}

func every(n int, change func(int, *record.Record)) func(int, *record.Record) {
	return func(i int, r *record.Record) {
		if i%n == n/2 {
			change(i, r)
		}
	}
}

func TestPairedVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		change func(int, *record.Record)
		policy string
		status int
		want   string
	}{
		"unchanged":         {status: 0, want: "ttft_ms typical pass within|ttft_ms over_p95 pass|ttft_ms p99 pass covered"},
		"faster":            {change: slower(0.5, 0.5), status: 0},
		"later first token": {change: slower(1.25, 1), status: 1, want: "ttft_ms typical fail|ttft_ms p50 fail|tpot_ms typical pass"},
		"slower tokens":     {change: slower(1, 1.25), status: 1, want: "tpot_ms typical fail|itl_ms p50 fail|ttft_ms typical pass"},
		"5% tripled":        {change: every(20, slower(3, 1)), status: 1, want: "ttft_ms outliers fail|ttft_ms typical pass"},
		"a slow connection": {change: func(_ int, r *record.Record) { r.Lag.ConnectUS = 80_000 }, status: 1, want: "ttft_with_connect_ms typical fail|ttft_ms typical pass"},
		"longer reasoning":  {change: func(_ int, r *record.Record) { r.AnswerUS = &r.ChunksUS[5] }, status: 1, want: "first_answer_ms typical fail"},
		"filtered answers":  {change: every(10, func(_ int, r *record.Record) { r.FinishReason = "content_filter" }), status: 1, want: `odd_finish_rate fail|reason "content_filter"`},
		"less text":         {change: func(_ int, r *record.Record) { r.PromptChars /= 2 }, status: 3, want: "reason less-text"},

		"a wider tolerance":          {change: slower(1.25, 1), policy: "rules: {metric: ttft, tolerance: 40%}\ntolerance: 30%", status: 0},
		"a written rule's tolerance": {change: slower(1.2, 1), policy: "rules: [{metric: ttft, tolerance: 40%}, {metric: e2e, tolerance: 30%}]", status: 0, want: "ttft_ms p99 pass within"},
		"a written percentile":       {change: every(20, slower(1.6, 1)), policy: "default_rules: false\nrules: {metric: ttft, statistic: p99}", status: 1, want: "ttft_ms p99 fail|!typical"},
		"advisory":                   {change: slower(1.15, 1), policy: "rules: {metric: ttft, advisory: true}", status: 0, want: "ttft_ms typical fail|ttft_ms p50 fail"},
		"the first method":           {policy: "method: assay.gate/1", status: 0, want: "ttft_ms p99 pass within|!typical"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, judged(t, c.policy, Options{}, logged(1, nil), logged(2, c.change)), c.status, strings.Split(c.want, "|")...)
		})
	}
}

func TestTheSecondMethodKeepsTheRowsOfTheFirst(t *testing.T) {
	b, c := logged(1, nil), logged(2, slower(1.25, 1))
	first, second := judged(t, "method: assay.gate/1", Options{}, b, c), judged(t, "", Options{}, b, c)
	for i, was := range first.Rules {
		if is := second.Rules[i]; is.Name() != was.Name() || *is.Candidate != *was.Candidate || *is.Baseline != *was.Baseline {
			t.Errorf("row %d was %s, and is %s", i, was.Name(), is.Name())
		}
	}
}

func TestAPassSaysWhatItRuledOut(t *testing.T) {
	v := judged(t, "", Options{}, logged(1, nil), logged(2, nil))
	if want := "Typical latency is within 10%; slow requests grew by at most "; !strings.HasPrefix(v.RuledOut, want) || v.Next != nil {
		t.Errorf("it says %q, and then %+v", v.RuledOut, v.Next)
	}
}

// duel returns two runs that took turns for some rounds of ten requests, out of a budget of 100.
func duel(seed uint64, noise gatetest.Noise, rounds int, change func(int, *record.Record)) []analysis.Run {
	var runs []analysis.Run
	for side, id := range []string{"baseline", "candidate"} {
		s := gatetest.New(2*seed+uint64(side), noise)
		s.Requests = 10
		log := gatetest.Log{ID: id, Turns: &report.Interleaving{ID: "duel", Looks: manyLooks(rounds, 100)}}
		for round := range rounds {
			answers := s.Answers()
			for i, r := range answers {
				if side == 1 {
					change(round*len(answers)+i, r)
				}
				r.SentUS = int64(round) * 6e6
				r.PlannedUS = r.SentUS
			}
			log.Add(answers)
		}
		runs = append(runs, log.Run())
	}
	return runs
}

func TestGoingSecondIsNeitherNoiseNorAChange(t *testing.T) {
	// In A B B A the candidate goes second in even rounds. An odd number of rounds has one more of those.
	inTurns := func(factor float64) func(int, *record.Record) {
		return func(i int, r *record.Record) { slower(factor*[]float64{1.5, 1 / 1.5}[i/10%2], 1)(i, r) }
	}
	for _, rounds := range []int{38, 39} {
		for factor, want := range map[float64]Outcome{1: Pass, 1.2: Fail} {
			v := judged(t, "", Options{}, duel(1, gatetest.Quiet, rounds, inTurns(factor))...)
			i := slices.IndexFunc(v.Rules, func(r Rule) bool { return r.Metric == "ttft_ms" && r.Statistic == "typical" })
			if r := v.Rules[i]; r.Verdict != want || math.Abs(1+*r.Change-factor) > 0.02 {
				t.Errorf("%d rounds: want %s at %v, got %s at %+.3f", rounds, want, factor, r.Verdict, *r.Change)
			}
		}
	}
}

func TestAGrossChangeFailsInFewRounds(t *testing.T) {
	for seed := range uint64(20) {
		expect(t, judged(t, "", Options{}, duel(seed, gatetest.Noisy, 4, slower(2.92, 1))...), 1, "ttft_ms typical fail")
	}
}

// Whatever the runs, each rule's outcome can be read off the interval that it shows.
func TestTheShownIntervalDecides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	seen := map[Outcome]int{}
	for seed := range uint64(100) {
		noise := []gatetest.Noise{gatetest.Quiet, gatetest.Noisy}[seed%2]
		change := every(1+random.IntN(3)*10, slower(1+random.ExpFloat64()/8, 1+random.NormFloat64()/20))
		v := judged(t, "", Options{}, duel(seed, noise, 2+random.IntN(60), change)...)
		seen[v.Verdict]++
		if err := rulesFollowFromIntervals(v); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	if len(seen) != 3 {
		t.Errorf("the verdicts were only %v", seen)
	}
}

func TestAnOpenVerdictSaysWhatADecisionTakes(t *testing.T) {
	v := judged(t, "", Options{}, duel(1, gatetest.Quiet, 10, slower(1, 1))...)
	if !v.Open() || v.Next == nil || v.RuledOut == "" {
		t.Fatalf("the verdict is %s, having ruled out %q, with %+v", v.Verdict, v.RuledOut, v.Next)
	}
	// A round of both sides takes six seconds.
	if n := v.Next; n.Rounds != max(10+v.MoreRounds, requestsForTails/10) || math.Abs(n.Minutes-float64(n.Rounds)/10) > 1+n.Minutes/10 || n.MaxRounds < n.Rounds {
		t.Errorf("%d more rounds are said to take %+v", v.MoreRounds, n)
	}
}

func TestHopelessDuels(t *testing.T) {
	wild := gatetest.Noise{Request: 0.3, Round: 1}
	if v := judged(t, "", Options{}, duel(3, wild, 20, slower(1, 1))...); !v.Hopeless(20, 24) {
		t.Errorf("with such noise, %d rounds are said to be enough", v.fewestUnits)
	}
	if v := judged(t, "", Options{}, duel(3, gatetest.Quiet, 20, slower(1, 1))...); v.Hopeless(20, 100) {
		t.Errorf("a quiet server is said to need %d rounds", v.fewestUnits)
	}
}

// A figure that lies just at its limit passes one of a duel's looks less often than falsePass.
func TestLooksShareTheChanceOfAFalsePass(t *testing.T) {
	const trials = 40_000
	random := rand.New(rand.NewPCG(2, 2))
	for _, plan := range [][2]int{{10, 100}, {10, 60}, {4, 24}, {10, 1000}, {10, 12}} {
		looks := manyLooks(plan[0], plan[1])
		var bounds []float64
		for _, n := range looks {
			bounds = append(bounds, stats.Normal(lookAt(n, plan[1]).passAlpha)*math.Sqrt(float64(n)))
		}
		passed := 0
		for range trials {
			sum, before := 0.0, 0
			for i, n := range looks {
				sum += random.NormFloat64() * math.Sqrt(float64(n-before))
				before = n
				if sum > bounds[i] {
					passed++
					break
				}
			}
		}
		if share := float64(passed) / trials; share > falsePass || share < falsePass/2 {
			t.Errorf("the looks %v pass %.2f%%", looks, 100*share)
		}
	}
}

func TestADisturbedRunGivesNoVerdict(t *testing.T) {
	host := func(r analysis.Run, engine, wait, others float64) analysis.Run {
		r.Telemetry = new(telemetry.Timeline)
		for signal, mean := range map[telemetry.Signal]float64{telemetry.CPUCount: 2, telemetry.CPUEngine: engine, telemetry.CPUEngineWait: wait, telemetry.CPUOther: others} {
			r.Telemetry.Series = append(r.Telemetry.Series, &telemetry.Series{
				Signal: signal, Host: telemetry.Server, Phases: map[string]telemetry.Summary{"main": {Samples: 9, Mean: mean}},
			})
		}
		return r
	}
	calm := func(r analysis.Run) analysis.Run { return host(r, 1, 0.01, 0.05) }
	starved := func(r analysis.Run) analysis.Run { return host(r, 0.7, 0.3, 1.2) }
	b, c, slowB, slowC := logged(1, nil), logged(2, nil), logged(1, slower(1.4, 1.4)), logged(2, slower(1.4, 1.4))
	expect(t, judged(t, "", Options{}, calm(b), starved(slowC)), 3, "The run of the candidate was disturbed: other programs took 1.2 cores")
	expect(t, judged(t, "", Options{}, starved(slowB), calm(slowC)), 3, "The run of the baseline was disturbed")
	expect(t, judged(t, "", Options{}, calm(b), calm(slowC)), 1, "!disturbed")
	expect(t, judged(t, "", Options{}, starved(b), starved(c)), 0, "!disturbed")
	// An engine that only sleeps does not mind its neighbours.
	expect(t, judged(t, "", Options{}, host(b, 0.02, 0, 0), host(slowC, 0.02, 0, 1.5)), 1, "!disturbed")
	// Failures are no less real for it.
	lose(c, 10)
	expect(t, judged(t, "", Options{}, calm(b), starved(c)), 1, "error_rate fail")
}

func TestFindingsThatOnlyTheCandidateHasAreNamed(t *testing.T) {
	b, c := logged(1, nil), logged(2, nil)
	both := report.Finding{Code: "in-both", Message: "Old news."}
	b.Report.Findings = []report.Finding{both}
	c.Report.Findings = []report.Finding{both, {Code: "of-a-new-kind", Message: "Something is off."}}
	v := judged(t, "", Options{}, b, c)
	worse := slices.DeleteFunc(v.Notes, func(n Note) bool { return !n.Worse })
	if len(worse) != 1 || worse[0].Message != "Something is off." {
		t.Errorf("the verdict names %+v", worse)
	}
}
