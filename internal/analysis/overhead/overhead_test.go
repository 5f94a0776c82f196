package overhead

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// side is ten rounds of a closed loop. Their TTFT drifts from 50 to 95 ms, the same on every side,
// and extra adds microseconds to it by round.
func side(t *testing.T, name string, extra func(round int) int64) analysis.Run {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	w, err := report.Create(t.TempDir(), report.Run{ID: name, Interleaving: &report.Interleaving{ID: "both"}})
	must(err)
	must(w.Phase(report.PhaseLog{Phase: record.Phase{Name: "p", Load: record.Load{Arrival: record.Closed, Concurrency: 1, Rounds: 10}}}))
	var now int64
	for i := range 100 {
		first := 50_000 + 5000*int64(i/10) + extra(i/10)
		end := first + 10_000
		must(w.Append(&record.Record{ID: fmt.Sprint(i), Seq: int64(i), Round: i / 10, Phase: "p", Measured: true, Purpose: record.Measure, Status: record.OK,
			PlannedUS: now, SentUS: now, ChunksUS: []int64{first, end}, FinishUS: &end, EndUS: end, InputTokens: new(9), OutputTokens: new(2)}))
		now += end
	}
	rep, err := w.Finish("")
	must(err)
	return analysis.Run{Name: name, Report: rep}
}

func TestACostIsFoundBeneathDrift(t *testing.T) {
	without := side(t, "without", func(int) int64 { return 0 })
	for _, c := range []struct {
		costUS int64
		want   Finding
	}{{3000, Costs}, {0, NoMeasurable}, {-3000, Gains}} {
		with := side(t, "with", func(round int) int64 { return c.costUS + int64(round%2)*1000 - 500 })
		comparison, err := compare.Build([]analysis.Run{without, with})
		if err != nil {
			t.Fatal(err)
		}
		r, got := Of(comparison, with.Report, Scope{}), map[string]Cost{}
		for _, cost := range r.Phases[0].Costs {
			got[cost.Metric+cost.Statistic] = cost
		}
		ttft, ms := got["ttft_msmean"], float64(c.costUS)/1000
		if in := ttft.Change.Interval; ttft.Finding != c.want || in.Low > ms || in.High < ms || in.High-in.Low > 2 {
			t.Errorf("a cost of %v ms is %s, within %+v", ms, ttft.Finding, in)
		}
		if got[metric.TokenRate.Name].Finding != c.want || got["e2e_msmean"].Finding != c.want || got["itl_msmean"].Finding != NoMeasurable {
			t.Errorf("a cost of %v ms gives %+v", ms, got)
		}
		if !strings.Contains(strings.Join(r.Doubts, " "), "gave no stage times") {
			t.Errorf("the doubts are %q", r.Doubts)
		}
	}
}

func TestScopeSaysWhatCannotBeSwitched(t *testing.T) {
	timings, metrics := []string{record.TimingsField}, []string{record.MetricsField}
	for _, c := range []struct {
		Setup
		refused bool
		words   string
	}{
		{Setup{Engine: "llama.cpp", Without: timings, With: []string{record.ProgressField, record.TimingsField}}, false, "always keeps"},
		{Setup{Engine: "llama.cpp", Without: timings, With: timings}, true, "always keeps"},
		{Setup{Engine: vllm, Without: metrics, With: metrics}, true, "--twin"},
		{Setup{Engine: vllm, Spans: true}, true, "server settings"},
		{Setup{Engine: vllm, Twin: true, Without: metrics, With: metrics}, false, "still hold metrics"},
		{Setup{Engine: "sglang", Spans: true}, false, "server setting"},
		{Setup{Engine: "unknown"}, true, "identical"},
	} {
		scope, err := c.Scope()
		if (err != nil) != c.refused || !strings.Contains(fmt.Sprint(scope.NotSwitched, err), c.words) {
			t.Errorf("%+v gives %+v, %v", c.Setup, scope, err)
		}
	}
}

func TestSpansFromBothSidesAreADoubt(t *testing.T) {
	none := func(int) int64 { return 0 }
	with := side(t, "with", none)
	comparison, err := compare.Build([]analysis.Run{side(t, "without", none), with})
	if err != nil {
		t.Fatal(err)
	}
	for unmatched, want := range map[int64]bool{3: false, 100: true} {
		with.Report.StageSources = []report.StageSource{
			{Name: "vllm-spans", Clocks: map[string]string{"queue": "server"}, Unmatched: unmatched}, {Name: "other-spans", Unmatched: 500},
		}
		if doubts := Of(comparison, with.Report, Scope{spans: true}).Doubts; strings.Contains(fmt.Sprint(doubts), "both were traced") != want {
			t.Errorf("with %d unmatched, the doubts are %q", unmatched, doubts)
		}
	}
}
