package export

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

const hostile = "=cmd|' /C calc'!A0;@SUM(1)\x1b[2J\n\"end"

// sample has three successes and a failure in the phase "a b,c", after a warm-up request.
func sample(t *testing.T) analysis.Run {
	t.Helper()
	dir := t.TempDir()
	w, err := report.Create(dir, report.Run{
		ID: "run", Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Labels: map[string]string{"gpu": "h100", "completed": "no"},
		Target:   report.Target{Model: "m", API: record.Chat},
		Settings: json.RawMessage(`{"phases":[{"name":"a b,c","arrival":{"burstiness":0.5}}]}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	phase := record.Phase{Name: "a b,c", Cache: record.Cold, Requests: new(int64(4)), Load: record.Load{Arrival: record.Gamma, Rate: 2, Rounds: 2}}
	if err := w.Phase(report.PhaseLog{Phase: phase}); err != nil {
		t.Fatal(err)
	}
	ok := func(seq int64, sentMS int64, tokens int, chunksMS ...int64) *record.Record {
		r := &record.Record{
			ID: "r", Seq: seq, Phase: phase.Name, Round: int(max(seq, 0) / 2), Measured: seq >= 0, Purpose: record.Measure, Status: record.OK,
			InputTokens: new(10), OutputTokens: &tokens, OutputSource: record.FromUsage, PlannedUS: sentMS * 1000, SentUS: sentMS * 1000,
		}
		for _, ms := range chunksMS {
			r.ChunksUS, r.EndUS = append(r.ChunksUS, ms*1000), ms*1000
		}
		r.FinishUS = new(r.EndUS)
		return r
	}
	warmup := ok(-1, 0, 2, 900, 950)
	warmup.Purpose = record.Warmup
	failed := &record.Record{
		ID: "f", Seq: 3, Phase: phase.Name, Round: 1, Measured: true, Purpose: record.Measure, Status: record.HTTPError, Error: hostile,
		PlannedUS: 2_900_000, SentUS: 2_900_000, EndUS: 100_000,
	}
	for _, r := range []*record.Record{warmup, ok(0, 1000, 3, 100, 110, 130), ok(1, 1500, 5, 200, 600), ok(2, 2200, 1, 600), failed} {
		if err := w.Append(r); err != nil {
			t.Fatal(err)
		}
	}
	rep, err := w.Finish("")
	if err != nil {
		t.Fatal(err)
	}
	return analysis.Run{Report: rep, Records: report.Records(dir)}
}

func exported(t *testing.T, format string, run analysis.Run) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	if err := Formats[format](&out, run); err != nil {
		t.Fatal(err)
	}
	return &out
}

func TestCSV(t *testing.T) {
	rows, err := csv.NewReader(exported(t, "csv", sample(t))).ReadAll()
	if err != nil || len(rows) != 6 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, want := range []struct {
		row          int
		column, cell string
	}{
		{1, "measured", "false"}, {2, "ttft_ms", "100.000"}, {2, "tpot_ms", "15.000"}, {2, "e2e_ms", "130.000"}, {2, "cached_tokens", ""},
		{3, "tpot_ms", "100.000"}, {4, "tpot_ms", ""}, {5, "ttft_ms", ""}, {5, "phase", "a b,c"},
		{5, "error", `'=cmd|' /C calc'!A0;'@SUM(1)\x1b[2J "end`},
	} {
		if got := rows[want.row][slices.Index(rows[0], want.column)]; got != want.cell {
			t.Errorf("row %d, %s is %q, want %q", want.row, want.column, got, want.cell)
		}
	}
}

func TestVLLMFollowsItsDefinitions(t *testing.T) {
	var got map[string]any
	if err := json.Unmarshal(exported(t, "vllm", sample(t)).Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]any{
		"date": "20260102-030405", "backend": "openai-chat", "gpu": "h100", "request_goodput": nil, "max_concurrency": nil,
		"request_rate": 2.0, "burstiness": 0.5, "num_prompts": 4.0, "completed": 3.0, "failed": 1.0, "duration": 2.0,
		"total_input_tokens": 30.0, "total_output_tokens": 9.0, "request_throughput": 1.5, "output_throughput": 4.5, "total_token_throughput": 19.5,
		"mean_ttft_ms": 300.0, "median_ttft_ms": 200.0, "p99_ttft_ms": 592.0, "std_ttft_ms": math.Sqrt(140000.0 / 3),
		"median_itl_ms": 20.0, "p99_itl_ms": 392.4, "mean_tpot_ms": 57.5, "median_e2el_ms": 600.0,
		"max_output_tokens_per_s": 4.0, "max_concurrent_requests": 2.0,
	} {
		value, present := got[name]
		if x, ok := want.(float64); ok {
			if y, ok := value.(float64); !ok || math.Abs(x-y) > 1e-6 {
				t.Errorf("%s is %v, want %v", name, value, want)
			}
		} else if !present || value != want {
			t.Errorf("%s is %v, want %v", name, value, want)
		}
	}
}

func TestVLLMSkipsASummaryOfReasoning(t *testing.T) {
	p := &vllmPhase{blocks: map[int]*span{}, ttft: samples{}, tpot: samples{}, itl: samples{}, e2e: samples{}}
	p.addLatencies(&record.Record{
		Status: record.OK, ChunksUS: []int64{5000, 900_000, 2_000_000, 2_010_000, 2_020_000}, FinishUS: new(int64(2_020_000)),
		UnpacedChunks: 2, OutputTokens: new(503), HiddenTokens: 500,
	})
	if ttft, itl, tpot := *p.ttft.spread().mean, *p.itl.spread().mean, *p.tpot.spread().mean; ttft != 5 || itl != 10 || tpot != 10 {
		t.Errorf("TTFT is %v ms, ITL %v and TPOT %v", ttft, itl, tpot)
	}
}

func TestIntervalLogAddsUpToThePhase(t *testing.T) {
	reader := hdrhistogram.NewHistogramLogReader(exported(t, "hlog", sample(t)))
	counts, longest := map[string]int64{}, int64(0)
	for {
		h, err := reader.NextIntervalHistogram()
		if err != nil {
			t.Fatal(err)
		} else if h == nil {
			break
		}
		counts[h.Tag()] += h.TotalCount()
		if h.Tag() == "a_b_c.ttft" {
			longest = max(longest, h.Max())
		}
	}
	if counts["a_b_c.ttft"] != 3 || counts["a_b_c.itl"] != 3 || counts["a_b_c.tpot"] != 2 || longest < 600_000 || longest > 600_600 {
		t.Errorf("counts %v, longest TTFT %d µs", counts, longest)
	}
}

func TestOnlyNamesThePhases(t *testing.T) {
	if _, err := Only(sample(t), "warm"); err == nil || !strings.Contains(err.Error(), "a b,c") {
		t.Errorf("got %v", err)
	}
}
