package gate

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// searched returns a search that ended between met and missed, where 0 stands for neither.
func searched(seed uint64, met, missed float64) analysis.Run {
	r := quiet(seed, times(gatetest.TTFT, float64(seed))) // The steps' latencies must not count.
	only(r).Name, only(r).Plan.Series = fmt.Sprint("step ", seed), &record.Series{Name: "search", Setting: "rate", Search: true}
	c := report.Capacity{Name: "search", Setting: "rate"}
	if met > 0 {
		c.Met, c.Phase = &met, only(r).Name
	}
	if missed > 0 {
		c.Missed = &missed
	}
	r.Report.Capacities = []report.Capacity{c}
	return r
}

func TestCapacity(t *testing.T) {
	for _, c := range []struct {
		baseline, candidate [2]float64
		status              int
	}{
		{[2]float64{100, 105}, [2]float64{95, 100}, 0},
		{[2]float64{100, 105}, [2]float64{88, 93}, 3},
		{[2]float64{100, 105}, [2]float64{80, 85}, 1},
		{[2]float64{100, 200}, [2]float64{100, 200}, 0},
		{[2]float64{100, 0}, [2]float64{100, 0}, 0},
		{[2]float64{100, 0}, [2]float64{50, 100}, 3},
		{[2]float64{100, 105}, [2]float64{0, 1}, 1},
		{[2]float64{0, 1}, [2]float64{0, 1}, 3},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			expect(t, judged(t, "", Options{}, searched(1, c.baseline[0], c.baseline[1]), searched(2, c.candidate[0], c.candidate[1])), c.status, "!ttft")
		})
	}
	b, c := searched(1, 100, 105), searched(2, 200, 210)
	for limit, status := range map[string]int{"200 requests/s": 0, "205 requests/s": 3, "210 requests/s": 1, "5 users": 3} {
		expect(t, judged(t, "objectives: {metric: capacity, min: "+limit+"}", Options{}, c), status)
	}
	halveAnswers(b, c)
	expect(t, judged(t, "", Options{}, b, c), 3, "tokens-differ")
	lose(c, 5)
	expect(t, judged(t, "", Options{}, b, c), 1, "error_rate fail")
	c.Report.Capacities = nil
	expect(t, judged(t, "", Options{}, b, c), 3, "phase-missing")
}

func TestEngineStarts(t *testing.T) {
	started := func(seed uint64, readyMS ...int64) analysis.Run {
		r := quiet(seed, times(gatetest.TTFT, float64(seed)))
		cache(r, record.EngineCold, report.Confirmed)
		for i, ms := range readyMS {
			only(r).Starts = append(only(r).Starts, report.StartResult{Start: report.Start{Block: i, ReadyUS: new(1000 * ms)}, FirstTTFTUS: new(int64(90_000 + 100*i))})
		}
		return r
	}
	b := started(1, 5000, 5100, 4950)
	expect(t, judged(t, "", Options{}, b, started(2, 5050, 4990, 5080)), 0, "ready_ms mean pass", "first_ttft_ms mean pass", "!e2e")
	expect(t, judged(t, "", Options{}, b, started(2, 9050, 8990, 9080)), 1, "ready_ms mean fail")
	expect(t, judged(t, "", Options{}, b, started(2, 5000)), 3, "at least two starts")
}

// answered returns a run that answers 40 prompts twice, the first few of them wrongly.
func answered(t *testing.T, seed uint64, wrong int) analysis.Run {
	r := quiet(seed, times(gatetest.TTFT, float64(seed)))
	only(r).Plan.Agreement = true
	var err error
	r.Answers, err = agreement.Collect(func(yield func(*record.Record, error) bool) {
		for i := range 80 {
			a := &record.Answer{Prompt: fmt.Sprint(i / 2), Expected: "right", Text: "right"}
			if i/2 < wrong {
				a.Text = "wrong"
			}
			yield(&record.Record{Seq: int64(i), Phase: "main", Measured: true, Status: record.OK, Answer: a}, nil)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAgreement(t *testing.T) {
	b, same, worse := answered(t, 1, 0), answered(t, 2, 0), answered(t, 2, 20)
	for _, limit := range []string{"min_common_share: 80%", "max_drop_beyond_self: 10%", "max_score_drop: 5%", "min_score: 90%"} {
		expect(t, judged(t, "agreement: {"+limit+"}", Options{}, b, same), 0, "!ttft")
		expect(t, judged(t, "agreement: {"+limit+"}", Options{}, b, worse), 1)
	}
	expect(t, judged(t, "", Options{}, b, worse), 3, "agreement-unjudged", "no-rules")
	expect(t, judged(t, "agreement: {min_score: 90%}", Options{}, same), 0)
	same.Answers = agreement.Answers{}
	expect(t, judged(t, "agreement: {min_common_share: 1%}", Options{}, b, same), 3, "no-answers")
}

// written makes a run the way a benchmark does, from records.
func written(t *testing.T, seed uint64, ttftUS int64) analysis.Run {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Join(t.TempDir(), "run")
	w, err := report.Create(dir, report.Run{ID: fmt.Sprint(seed), Digest: "plan"})
	must(err)
	must(w.Phase(report.PhaseLog{Phase: record.Phase{Name: "main", Cache: record.Cold, Requests: new(int64(200)), Load: record.Load{Arrival: record.Closed, Concurrency: 1, Rounds: 10}}}))
	random := rand.New(rand.NewPCG(seed, 1))
	var clock int64
	for i := range 200 {
		first := ttftUS + random.Int64N(2000)
		end := first + 400_000 + random.Int64N(2000)
		must(w.Append(&record.Record{
			ID: fmt.Sprint(i), Seq: int64(i), Session: int64(i), Phase: "main", Round: i / 20, Measured: true, Purpose: record.Measure, Status: record.OK,
			InputTokens: new(100), OutputTokens: new(3), OutputSource: record.FromUsage, PlannedUS: clock, SentUS: clock, InFlight: 1,
			ChunksUS: []int64{first, first + 200_000, end}, FinishUS: &end, EndUS: end,
		}))
		clock += end
	}
	r, err := w.Finish("")
	must(err)
	return analysis.Run{Report: r, Records: report.Records(dir)}
}

func TestRealReports(t *testing.T) {
	b := written(t, 1, 50_000)
	for ttftUS, want := range map[int64]string{50_000: "", 65_000: "ttft_ms p50,ttft_ms p95"} {
		c := written(t, 2, ttftUS)
		v, err := Judge([]analysis.Run{b}, c, parsed(t, "method: assay.gate/1"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		var failed []string
		for _, r := range v.With(Fail) {
			failed = append(failed, r.Name())
		}
		if strings.Join(failed, ",") != want || len(v.With(Inconclusive)) > 0 || *v.Rules[1].Candidate != *only(c).TTFT.P95 {
			t.Errorf("at %d µs:\n%s", ttftUS, strings.Join(facts(v), "\n"))
		}
	}
	only(b).Rounds[0].TTFT.HDR = "broken"
	if _, err := Judge([]analysis.Run{b}, written(t, 2, 50_000), nil, Options{}); err == nil {
		t.Error("a broken histogram was judged")
	}
}
