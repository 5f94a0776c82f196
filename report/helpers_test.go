package report

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
)

const second = 1_000_000

func testRun() Run {
	return Run{
		ID: "run-1", Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Scenario: "test", Digest: "sha256:00",
		Settings: json.RawMessage(`{"seed": 1, "note": "<a>"}`),
		Target:   Target{URL: "http://127.0.0.1:8000/v1", Model: "m", API: record.Chat},
		Engine:   Engine{Name: "test", CacheCounts: CountsTrue},
	}
}

func closedLoop(name string, users int) PhaseLog {
	return PhaseLog{Phase: record.Phase{Name: name, Cache: record.Cold, Load: record.Load{Arrival: record.Closed, Concurrency: users}}}
}

func scheduled(name string) PhaseLog {
	return PhaseLog{Phase: record.Phase{Name: name, Cache: record.Cold, Load: record.Load{Arrival: record.Constant, Rate: 1}}}
}

// request makes a measured request of phase p that succeeds with its last chunk.
func request(seq, sentUS int64, chunks ...int64) *record.Record {
	end := chunks[len(chunks)-1]
	return &record.Record{
		ID: fmt.Sprint("r", seq), Seq: seq, Session: seq, Phase: "p", Measured: true, Purpose: record.Measure, Status: record.OK,
		FinishReason: "length", InputTokens: new(1000), CachedTokens: new(0), OutputTokens: new(len(chunks)), OutputSource: record.FromUsage,
		OutputChars: 4 * len(chunks), PlannedUS: sentUS, SentUS: sentUS, InFlight: 1, Clock: record.KernelClock,
		AnswerUS: new(chunks[0]), FinishUS: new(end), EndUS: end, ChunksUS: chunks,
	}
}

// steady makes n requests that follow each other, a second each, in ten rounds.
func steady(n int, edit func(i int, r *record.Record)) []*record.Record {
	var all []*record.Record
	for i := range n {
		r := request(int64(i), int64(i)*second, 100_000, 400_000, 700_000, second)
		r.Round = i * 10 / n
		if edit != nil {
			edit(i, r)
		}
		all = append(all, r)
	}
	return all
}

func fail(r *record.Record, status record.Status) {
	r.Status, r.FinishUS, r.AnswerUS, r.ChunksUS = status, nil, nil, nil
	r.InputTokens, r.CachedTokens, r.OutputTokens = nil, nil, nil
}

func cancel(r *record.Record, by record.Canceller) {
	fail(r, record.Cancelled)
	r.CancelledBy = by
}

func unmeasured(r *record.Record, purpose record.Purpose) *record.Record {
	r.Measured, r.Purpose, r.Seq = false, purpose, -1-r.Seq
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, run Run, plans []PhaseLog, records []*record.Record) (*Writer, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	w, err := Create(dir, run)
	must(t, err)
	t.Cleanup(func() {
		_, _ = w.requests.file.Close(), w.phases.file.Close()
		w.reserve.free()
	})
	for _, p := range plans {
		must(t, w.Phase(p))
	}
	for _, r := range records {
		must(t, w.Append(r))
	}
	return w, dir
}

// figures computes a report without files or encoded histograms, which take most of a small run's time.
func figures(t testing.TB, run Run, plans []PhaseLog, records []*record.Record) *Report {
	t.Helper()
	s := spans{}
	for _, r := range records {
		s.add(r)
	}
	tally := newRunTally(methods.All[len(methods.All)-1], run, plans, s.windows)
	for _, r := range records {
		must(t, tally.add(r))
	}
	rep, err := tally.result(options{fingerprints: true})
	must(t, err)
	return rep
}

func onePhase(t testing.TB, plan PhaseLog, records ...*record.Record) Phase {
	t.Helper()
	return figures(t, testRun(), []PhaseLog{plan}, records).Phases[0]
}

// same compares a value with its expected JSON.
func same(t testing.TB, name string, got any, want string) {
	t.Helper()
	text, err := json.Marshal(got)
	must(t, err)
	if string(text) != want {
		t.Errorf("%s = %s, want %s", name, text, want)
	}
}

func codes(rep *Report) []string {
	var all []string
	for _, f := range rep.Findings {
		all = append(all, f.Code)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// varied is a run that uses every part of the method.
func varied() (Run, []PhaseLog, []*record.Record) {
	run := testRun()
	run.Price, run.Labels = &Price{Input: 0.3, CachedInput: 0.03, Output: 1.1}, map[string]string{"build": "1", "Build": "2"}
	cold, warm := closedLoop("p", 2), scheduled("warm")
	cold.Requests, cold.TemplateTokens = new(int64(12)), new(24)
	cold.Cache, cold.Starts = record.EngineCold, []Start{{Method: "restart", ReadyUS: new(int64(second))}}
	warm.Cache, warm.ColdTwin, warm.Objectives = record.Warm, "p", &record.Objectives{TTFTUS: 40_000, Share: 0.5}
	warm.Series = &record.Series{Name: "search", Setting: "rate", Value: 1, Search: true}
	trial := unmeasured(request(0, 0, 90_000), record.Trial)
	trial.Phase = ""
	records := []*record.Record{trial, unmeasured(request(1, 13*second, 7000, 2*second), record.Tail)}
	for i := range int64(24) {
		r := request(i, (i+2)*second+37*i, 100_000+911*i, 400_003, 700_000+i, 1_700_001)
		r.Round, r.InFlight, r.Filling, r.Tags = int(i%12/6), 2, i < 2, []string{"chat"}
		r.Lag.ClientUS, r.PlannedUS = 150*i, r.SentUS-150*i
		if i >= 12 {
			r.Phase, r.Filling, r.Tags, r.Turn = "warm", false, nil, int(i%2)
			r.ChunksUS[0], r.AnswerUS = 20_000+1013*i, nil
			r.CachedTokens, r.ReusableTokens = new(992), 1000
			r.ChunkTokens, r.ChunkSource, r.OutputTokens = []int{1, 3, 1, 2}, record.FromEstimate, new(8)
			r.MergedChunks, r.Doubts = 1, []record.Doubt{{Chunk: 0, US: 1500}, {Chunk: 2, US: 900}, {Chunk: -1, US: 10}}
		}
		if i == 5 {
			fail(r, record.Unavailable)
			r.Error, r.HTTPStatus = `queue is "full"`, 503
		}
		records = append(records, r)
	}
	return run, []PhaseLog{cold, warm}, records
}

func finishVaried(t testing.TB) (dir string) {
	t.Helper()
	run, plans, records := varied()
	w, dir := start(t, run, plans, records)
	_, err := w.Finish("")
	must(t, err)
	return dir
}
