package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/phrase"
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
		tile := fmt.Sprintf("<b>7.77? <small>ms</small></b> <span>p95 %s · p99 %s</span>", words.Number(*p.ITL.P95), words.Number(*p.ITL.P99))
		says(t, rendered(t, Report, HTML, r), tile)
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
		says(t, rendered(t, Report, HTML, r), c.heading, phrase.If(c.invalid == met, "!")+"capacity: 64 users", "invalid: the client fell behind")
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
	says(t, rendered(t, Report, HTML, r), "findings: the client disturbed its measurement, the client read late.")
}

func TestAComparisonNamesALateClient(t *testing.T) {
	c := sampleComparison(t)
	c.Runs[0].Findings, c.Runs[1].Findings = nil, []string{"merged-reads"}
	for _, format := range []Format{Text, HTML} {
		says(t, rendered(t, Comparison, format, c), "may have moved the latencies of: new.")
	}
}

func TestTheLegendExplainsDoubtfulSteps(t *testing.T) {
	r := seriesReport()
	says(t, rendered(t, Report, HTML, r), "!pale: too few", "!invalid: the client")
	r.Phases[0].TTFT.TooFew = []string{"p95"}
	says(t, rendered(t, Report, HTML, r), "pale: too few samples")
}

func TestReproducingKeepsServerTimingAndTellsOfShards(t *testing.T) {
	r := coldWarmReport()
	says(t, rendered(t, Report, HTML, r), "!--server-timing", "!shard")
	r.Run.Target.Fields, r.Run.Merged = []string{"return_progress"}, []report.MergedShard{{Shard: report.Shard{Count: 2}}, {}}
	says(t, rendered(t, Report, HTML, r), "--server-timing", "--shard I/2", "assay merge")
	r.Run.Target.Fields, r.Run.Target.Headers, r.Run.Merged, r.Run.Shard = nil, []string{"X-Trtllm-Return-Metrics"}, nil, &report.Shard{Index: 1, Count: 2}
	says(t, rendered(t, Report, HTML, r), "--server-timing", "!the headers", "--shard 1/2")
}
