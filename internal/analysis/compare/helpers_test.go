package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A server makes up the records of a run.
type server struct {
	run  report.Run
	seed uint64
	// slow multiplies every time, and drift each round's.
	slow  float64
	drift []float64
	// failEvery fails each request with that place in its phase.
	failEvery int
	gauges    *report.ServerLoad
	answer    func(prompt int) string
}

const (
	rounds   = 5
	perRound = 20
)

func newServer(name string, seed uint64) *server {
	return &server{seed: seed, slow: 1, answer: func(prompt int) string { return fmt.Sprint("The answer is ", prompt, ".") }, run: report.Run{
		ID: "run-" + name, Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Scenario: "upgrade", Digest: "5f2b8c1d9e7a4b60c3d1",
		Client:   report.Client{Version: "v1", Clock: record.KernelClock},
		Target:   report.Target{Name: name, URL: fmt.Sprintf("http://gpu%d.corp.example:8000/v1", seed), Model: "smol", API: record.Chat, Temperature: new(0.0), RoundTripUS: new(int64(180))},
		Engine:   report.Engine{Name: "vllm", Version: "0.31.0", CacheCounts: report.CountsTrue},
		Settings: json.RawMessage(`{"seed":1,"phases":[{"name":"cold","workload":{"input_tokens":128}}]}`),
	}}
}

func closed(name string, users int) record.Phase {
	return record.Phase{Name: name, Cache: record.Cold, Requests: new(int64(rounds * perRound)),
		Load: record.Load{Arrival: record.Closed, Concurrency: users, Rounds: rounds}}
}

func step(users int) record.Phase {
	p := closed(fmt.Sprint("load/concurrency=", users), users)
	p.Series = &record.Series{Name: "load", Setting: "concurrency", Value: float64(users), Search: true}
	p.Objectives = &record.Objectives{TTFTUS: 75_000, Share: 0.9}
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes a run folder, and returns it with the run as a comparison takes it.
func (s *server) write(t *testing.T, phases ...record.Phase) (analysis.Run, string) {
	t.Helper()
	dir := t.TempDir()
	w, err := report.Create(dir, s.run)
	must(t, err)
	random := rand.New(rand.NewPCG(s.seed, 0))
	for n, p := range phases {
		must(t, w.Phase(report.PhaseLog{Phase: p, Server: s.gauges}))
		free := make([]int64, max(p.Load.Concurrency, 1))
		for i := range rounds * perRound {
			r := s.request(p, i, random)
			user := i % len(free)
			r.Seq, r.SentUS = int64(n*rounds*perRound+i), int64(n)*1e9+free[user]
			r.ID, r.PlannedUS, free[user] = fmt.Sprint(r.Seq), r.SentUS, free[user]+r.EndUS
			must(t, w.Append(r))
		}
	}
	rep, err := w.Finish("")
	must(t, err)
	answers, err := agreement.Collect(report.Records(dir))
	must(t, err)
	return analysis.Run{Name: s.run.Target.Name, Digest: "sha256:" + s.run.ID, Report: rep, Records: report.Records(dir), Answers: answers}, dir
}

func (s *server) make(t *testing.T, phases ...record.Phase) analysis.Run {
	t.Helper()
	run, _ := s.write(t, phases...)
	return run
}

func (s *server) request(p record.Phase, i int, random *rand.Rand) *record.Record {
	r := &record.Record{Phase: p.Name, Round: i / perRound, Measured: true, Purpose: record.Measure, Status: record.OK,
		InFlight: max(p.Load.Concurrency, 1), Clock: record.KernelClock, EndUS: 1000}
	if s.failEvery > 0 && i%s.failEvery == 1 {
		r.Status, r.Error = record.Unavailable, "upstream "+s.run.Target.URL+" is draining"
		return r
	}
	scale := s.slow * (1 + float64(p.Load.Concurrency)/20)
	if s.drift != nil {
		scale *= s.drift[r.Round]
	}
	draw := func(us float64) int64 { return int64(us * scale * math.Exp(0.1*random.NormFloat64())) }
	for at := draw(40_000); len(r.ChunksUS) < 4; at += draw(10_000) {
		r.ChunksUS, r.EndUS = append(r.ChunksUS, at), at
	}
	r.FinishUS, r.FinishReason, r.ReplyID = new(r.EndUS), "length", "cmpl-pod-7"
	r.InputTokens, r.CachedTokens, r.OutputTokens, r.OutputSource, r.OutputChars = new(128), new(0), new(4), record.FromUsage, 18
	if p.Agreement {
		r.Answer = &record.Answer{Prompt: fmt.Sprint("p", i%10), Expected: fmt.Sprint(i % 10), Text: s.answer(i % 10)}
	}
	return r
}

// planned makes a run that has nothing but the plans of its phases.
func planned(name string, phases ...record.Phase) analysis.Run {
	r := &report.Report{Run: newServer(name, 1).run, Status: report.Complete}
	for _, p := range phases {
		r.Phases = append(r.Phases, report.Phase{Name: p.Name, Plan: report.PhaseLog{Phase: p}})
	}
	return analysis.Run{Name: name, Report: r}
}

func build(t *testing.T, runs ...analysis.Run) *Comparison {
	t.Helper()
	c, err := Build(runs)
	must(t, err)
	return c
}

func figure(t *testing.T, m Match, metric, statistic string) []*Value {
	t.Helper()
	for _, f := range m.Figures {
		if f.Metric == metric && f.Statistic == statistic {
			return f.Values
		}
	}
	t.Fatalf("%s has no %s %s", m.Name, metric, statistic)
	return nil
}
