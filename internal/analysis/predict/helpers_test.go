package predict

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func near(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %v", what, want)
	} else if math.Abs(*got-want) > 1e-6 {
		t.Errorf("%s is %v, want %v", what, *got, want)
	}
}

// request has 100 tokens in and 2 out, and decodes for 10 ms. Times are in milliseconds, and what the
// stages leave of the TTFT is unattributed.
func request(sent, ttft int64, stages map[report.Stage]int64) report.Split {
	end := 1000 * (ttft + 10)
	s := report.Split{Record: &record.Record{ID: fmt.Sprint("at-", sent), Phase: "p", Measured: true, Purpose: record.Measure, Status: record.OK,
		SentUS: 1000 * sent, ChunksUS: []int64{1000 * ttft, end}, FinishUS: &end, EndUS: end, InputTokens: new(100), CachedTokens: new(0), OutputTokens: new(2)}}
	if stages != nil {
		s.Stages = new(report.StageTimes)
	}
	for stage, ms := range stages {
		s.Stages.Set(stage, 1000*ms)
	}
	return s
}

func traceOf(t testing.TB, splits ...report.Split) *Trace {
	t.Helper()
	rep := &report.Report{Status: report.Complete, Phases: []report.Phase{{Name: "p"}}}
	rep.Run.Engine.CacheCounts = report.CountsTrue
	trace, err := NewTrace(rep, "", func(yield func(report.Split, error) bool) {
		for _, s := range splits {
			if !yield(s, nil) {
				return
			}
		}
	})
	must(t, err)
	return trace
}

func exported(t *testing.T, trace *Trace) (rows []mooncakeRow) {
	t.Helper()
	var out bytes.Buffer
	must(t, trace.WriteAISim(&out))
	for decoder := json.NewDecoder(&out); decoder.More(); {
		var r mooncakeRow
		must(t, decoder.Decode(&r))
		rows = append(rows, r)
	}
	return rows
}

// simulate answers the exported trace as AISim would, with one queue and one TTFT for all. An edit
// may change a line, or drop it by returning false.
func simulate(t *testing.T, trace *Trace, queue, ttft float64, edit func(int, *aisimLine) bool) *Result {
	t.Helper()
	var text strings.Builder
	for i, r := range exported(t, trace) {
		l := aisimLine{Session: &r.Session, Turn: new(0.0), Arrival: &r.Timestamp, Admit: new(r.Timestamp + queue), TTFT: &ttft, E2E: new(ttft + 10),
			Input: new(float64(r.Input)), Output: new(float64(r.Output)), Reused: new(0.0), Status: "completed"}
		if edit == nil || edit(i, &l) {
			must(t, json.NewEncoder(&text).Encode(l))
		}
	}
	return compareText(t, trace, text.String())
}

func compareText(t *testing.T, trace *Trace, text string) *Result {
	t.Helper()
	p, err := Read(strings.NewReader(text))
	must(t, err)
	r, err := Compare(trace, p)
	must(t, err)
	return r
}

func wantCheck(t *testing.T, r *Result, name string, same, differ, unknown int) {
	t.Helper()
	for _, c := range r.Checks {
		if c.Name == name && c.Same == same && c.Differ == differ && c.Unknown == unknown {
			return
		}
	}
	t.Errorf("want %s with %d the same, %d different and %d unknown, in %+v", name, same, differ, unknown, r.Checks)
}
