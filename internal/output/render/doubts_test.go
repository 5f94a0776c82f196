package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/report"
)

// says checks that each text is in the output, or after a ! is not, however its lines are wrapped.
func says(t *testing.T, output string, texts ...string) {
	t.Helper()
	output = strings.Join(strings.Fields(output), " ")
	for _, text := range texts {
		if part, absent := strings.CutPrefix(text, "!"); strings.Contains(output, part) == absent {
			t.Errorf("want %q in:\n%.3000s", text, output)
		}
	}
}

func TestFiguresThatTheClientCouldHaveMovedAreMarked(t *testing.T) {
	for _, r := range []*report.Report{coldWarmReport(), seriesReport()} {
		p := &r.Phases[0]
		p.ITL.P50, p.Timing.Shifts = new(7.77), []report.Shift{{Metric: "itl_ms", Percentile: "p50", Reported: 7.77, Punctual: 12}}
		for _, format := range []Format{Text, Markdown, HTML} {
			says(t, rendered(t, Report, format, r), "7.77?", "own lateness could have moved", "!"+words.Number(*p.TTFT.P50)+"?")
		}
		if got := phaseScore("p", p, new(legend)).Tiles[1]; got.Value != "7.77?" || strings.Contains(got.Detail, "?") {
			t.Errorf("the tile is %+v", got)
		}
	}
}

func TestAnInvalidStepShowsNoCapacity(t *testing.T) {
	const met, missed = 3, 2
	for _, c := range []struct {
		invalid       int
		text, heading string
	}{
		{met, "not known: the client could not keep up at concurrency 64", "Capacity not known: the client could not keep up at 64 users"},
		{missed, "at least concurrency 64; the client could not keep up at 256", "Capacity: at least 64 users"},
		{0, "concurrency 64 met the objective; 256 missed it", "Capacity: 64 users"},
	} {
		r := seriesReport()
		r.Capacities[0].Phase, r.Phases[c.invalid].Timing.Invalid = r.Phases[met].Name, true
		says(t, rendered(t, Report, Text, r), c.text)
		says(t, rendered(t, Report, HTML, r), c.heading, when(c.invalid == met, "!")+"capacity: 64 users", "invalid: the client fell behind")
	}
}

func TestChunksAreNotTabledAsTokens(t *testing.T) {
	plain, series := coldWarmReport(), seriesReport()
	plain.Phases[0].Tokens.OutputFromChunks, plain.Phases[1].Tokens.OutputFromChunks, series.Phases[0].Tokens.OutputFromChunks = 200, 1, 200
	says(t, rendered(t, Report, Text, plain), "output chunks/s", "output tokens or chunks/s", "!output tokens/s")
	says(t, rendered(t, Report, Text, series), words.Number(*series.Phases[0].Throughput.OutputTokens)+"^", "^ Chunks, not tokens")
	c := sampleComparison(t)
	c.Runs[1].Findings = []string{"no-usage"}
	says(t, rendered(t, Comparison, Text, c), "gave no usage: new.", ")^", "ratio chars/s", "^ Chunks, not tokens")
}

func TestAnInvalidRunCitesItsCauses(t *testing.T) {
	r := coldWarmReport()
	r.Status, r.Phases[0].Timing.Invalid = report.Invalid, true
	r.Findings = []report.Finding{{Code: "invalid", Phase: "cold"}, {Code: "merged-reads", Phase: "cold"}, {Code: "prompt-cut", Phase: "cold"}, {Code: "client-lag", Phase: "warm"}}
	says(t, statusCheck(r).Text, "findings: invalid, merged-reads.")
}

func TestAnUndecidedRuleExplainsItsInterval(t *testing.T) {
	seen := 0
	for seed := range uint64(8) {
		before, after := gatetest.New(2*seed, gatetest.Quiet), gatetest.New(2*seed+1, gatetest.Quiet)
		after.MedianMS[gatetest.TTFT] *= 1.3
		v, err := gate.Judge([]analysis.Run{{Report: before.Report(2)}}, analysis.Run{Report: after.Report(2)}, nil, gate.Options{Decode: gatetest.Decode})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range v.With(gate.Inconclusive) {
			if c, bound, highIsBad := ruleGeometry(r); highIsBad && c.low > bound {
				seen++
				says(t, r.Reason, "wider interval than the one shown")
			}
		}
	}
	if seen == 0 {
		t.Error("no undecided rule had its interval beyond the tolerance")
	}
}

func TestAComparisonNamesALateClient(t *testing.T) {
	c := sampleComparison(t)
	c.Runs[0].Findings, c.Runs[1].Findings = nil, []string{"merged-reads"}
	for _, format := range []Format{Text, HTML} {
		says(t, rendered(t, Comparison, format, c), "may have moved the latencies. See the findings of: new.")
	}
}

func TestDoubtfulStepsAreDrawnApart(t *testing.T) {
	p := new(plot)
	p.curve("s0", []stepPoint{{Point: pt(1, 1)}, {Point: pt(2, 2), tooFew: true}, {Point: pt(3, 3), invalid: true}})
	for at, want := range map[chart.Point][]string{
		pt(1, 1): {"line s0 weak", "line s0", "dots s0"}, pt(2, 2): {"line s0 weak", "dots s0 weak"}, pt(3, 3): {"dots large bad"},
	} {
		var got []string
		for _, m := range p.Marks {
			if slices.Contains(m.Points, at) {
				got = append(got, string(m.Shape)+" "+m.Class)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v is drawn as %q, want %q", at, got, want)
		}
	}
	r := seriesReport()
	says(t, rendered(t, Report, HTML, r), "!pale: too few", "!invalid: the client")
	r.Phases[0].TTFT.TooFew = []string{"p95"}
	says(t, rendered(t, Report, HTML, r), "pale: too few samples")
}

func TestReproducingKeepsServerTimingAndTellsOfShards(t *testing.T) {
	r := coldWarmReport()
	says(t, fmt.Sprint(runCommands(r)), "!--server-timing", "!shard")
	r.Run.Target.Fields, r.Run.Merged = []string{"return_progress"}, []report.MergedShard{{Shard: report.Shard{Count: 2}}, {}}
	says(t, fmt.Sprint(runCommands(r)), "--server-timing", "--shard I/2", "assay merge")
	r.Run.Target.Fields, r.Run.Target.Headers, r.Run.Merged, r.Run.Shard = nil, []string{timingHeader}, nil, &report.Shard{Index: 1, Count: 2}
	says(t, fmt.Sprint(runCommands(r)), "--server-timing", "!the headers", "--shard 1/2")
}
