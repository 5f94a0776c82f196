package merge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/keys/keystest"
	"github.com/assay/assay/internal/store/merge"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var signer *keys.Signer

func TestMain(m *testing.M) { keystest.Main(m, &signer) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A draft is a shard of two, with one user who sends ten requests of 100 ms from the common start.
type draft struct {
	run                report.Run
	phase              report.PhaseLog
	stopped            string
	offsetUS, clientUS int64
	findings           []report.Finding
}

var start = time.Date(2030, 1, 1, 0, 0, 10, 0, time.UTC)

func written(t *testing.T, index int, changes ...func(*draft)) string {
	t.Helper()
	lead := time.Duration(3+index) * time.Second // the shards' processes start at different times
	whole := record.Phase{Name: "p", Cache: record.Cold, Requests: new(int64(20)), Load: record.Load{Arrival: record.Closed, Concurrency: 2, Rounds: 1}}
	d := draft{run: report.Run{
		ID: fmt.Sprint("run-", index), Started: start.Add(-lead), StartAt: &start, Digest: "plan",
		Target: report.Target{URL: "http://llm", Model: "m"}, Labels: map[string]string{"team": "a", "pod": fmt.Sprint(index)},
		Shard: &report.Shard{Index: index, Count: 2, Clock: &report.ClockOffset{LeastUS: -20_000, MostUS: 30_000}},
	}, phase: report.PhaseLog{Phase: whole, Shard: &report.ShardLog{Whole: whole, StartUS: new(lead.Microseconds())}}}
	d.phase.Requests, d.phase.Load.Concurrency = new(int64(10)), 1
	for _, change := range changes {
		change(&d)
	}
	dir := filepath.Join(t.TempDir(), fmt.Sprint("shard-", index))
	w, err := report.Create(dir, d.run)
	must(t, err)
	must(t, w.Phase(d.phase))
	must(t, w.Append(&record.Record{ID: fmt.Sprint("trial-", index), Seq: -1, Session: -1, Purpose: record.Trial, Status: record.NoConnect, Unwritten: true}))
	for i := range int64(10) {
		seq, sent := 2*i+int64(index), lead.Microseconds()+d.offsetUS+100_000*i
		must(t, w.Append(&record.Record{
			ID: fmt.Sprint(seq), Seq: seq, Session: seq, Phase: "p", Measured: true, Purpose: record.Measure, Status: record.OK,
			PlannedUS: sent - d.clientUS, Lag: record.Lag{ClientUS: d.clientUS}, SentUS: sent, InFlight: 1, Clock: record.KernelClock,
			ChunksUS: []int64{10_000 * int64(1+index), 90_000}, FinishUS: new(int64(90_000)), EndUS: 100_000, InputTokens: new(5), OutputTokens: new(2),
		}))
	}
	must(t, w.WriteStages(func(add func(report.StageEvidence) error) (sources []report.StageSource, err error) {
		for seq := index; seq < 20 && err == nil; seq += 2 {
			err = add(report.StageEvidence{ID: fmt.Sprint(seq), Source: "engine", StageTimes: report.StageTimes{QueueUS: new(int64(1000 * (1 + index)))}})
		}
		return []report.StageSource{{Name: "engine", Clocks: map[string]string{"queue": "engine"}}}, err
	}))
	must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(d.run.ID), 0o600))
	rep, err := w.Finish(d.stopped, d.findings...)
	must(t, err)
	must(t, save.Run(t.Context(), dir, rep, nil, signer))
	return dir
}

// merged returns a run that has been verified and recomputed.
func merged(t *testing.T, dirs ...string) (string, *report.Report) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "merged")
	_, err := merge.Run(t.Context(), dirs, out, signer)
	must(t, err)
	run, err := folder.OpenRun(t.Context(), out, signer.Policy())
	must(t, err)
	return out, run.Report
}

func says(rep *report.Report, code, text string) bool {
	return slices.ContainsFunc(rep.Findings, func(f report.Finding) bool { return f.Code == code && strings.Contains(f.Message, text) })
}

func TestAMergedRunIsTheWhole(t *testing.T) {
	t.Parallel()
	dirs := []string{written(t, 1), written(t, 0)}
	out, rep := merged(t, dirs...)
	p := rep.Phases[0]
	got := fmt.Sprint(rep.Status, p.Requests.Planned, p.Requests.OK, *p.Concurrency.Planned, p.Concurrency.Peak, *p.Concurrency.Mean,
		*p.Throughput.Requests, *p.Throughput.OutputTokens, *p.TTFT.Mean, p.Stages.Join.Joined, *p.Plan.Shard.StartUS, rep.Run.Labels)
	if want := "complete20 20 2 2 2 20 40 15 20 4000000 map[team:a]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if !says(rep, "clock-skew", "between 0s and 50ms") || says(rep, "shard-overlap", "") || says(rep, "shard", "") {
		t.Errorf("findings: %+v", rep.Findings)
	}
	seqs := map[int64]bool{}
	for r, err := range report.Records(out) {
		must(t, err)
		seqs[r.Seq] = true
		if r.Measured && r.PlannedUS != 4_000_000+r.Seq/2*100_000 {
			t.Errorf("seq %d is planned at %d", r.Seq, r.PlannedUS)
		}
	}
	if len(seqs) != 22 {
		t.Errorf("%d seqs for 22 records", len(seqs))
	}
	for i, s := range rep.Run.Merged {
		shard, err := folder.OpenRun(t.Context(), dirs[1-i])
		must(t, err)
		kept, err := os.ReadFile(filepath.Join(out, "shards", fmt.Sprint(i), "notes.txt"))
		if s.Digest != shard.Digest || string(kept) != s.ID {
			t.Errorf("shard %d is named as %+v, and its file is %q, %v", i, s, kept, err)
		}
	}
	if _, again := merged(t, dirs[1], dirs[0]); again.Run.ID != rep.Run.ID {
		t.Error("one measurement has two ids")
	}
}

func TestWhatAShardMakesOfTheRun(t *testing.T) {
	t.Parallel()
	first := written(t, 0)
	for _, c := range []struct {
		change     func(*draft)
		status     report.Status
		peak       int
		code, text string
	}{
		{func(d *draft) { d.stopped = "interrupted" }, report.Partial, 2, "partial", "shard 1/2 is partial (interrupted)"},
		// This is over a tenth of its own user's time, and under a tenth of both users'.
		{func(d *draft) { d.clientUS = 15_000 }, report.Invalid, 2, "shard-invalid", "Shard 1/2"},
		{func(d *draft) { d.offsetUS, d.phase.Shard.LateUS = 2e6, 2e6 }, report.Invalid, 1, "shard-overlap", " 0% of the phase's 3s"},
		{func(d *draft) { d.offsetUS = 500_000 }, report.Complete, 2, "shard-overlap", " 33% of the phase's 1.5s"},
		{func(d *draft) { d.run.Shard.Clock = &report.ClockOffset{LeastUS: 700_000, MostUS: 750_000} }, report.Complete, 2, "clock-skew", "disagree: their skew is between 670ms and 770ms"},
		{func(d *draft) { d.run.Shard.Clock = nil }, report.Complete, 2, "clock-skew", "unknown: shard 1/2"},
		{func(d *draft) { d.run.Engine.Version = "2" }, report.Complete, 2, "shards-differ", "engine of shard 1/2"},
		{func(d *draft) { d.findings = []report.Finding{{Code: "client-paused", Message: "zzz"}} }, report.Complete, 2, "client-paused", "Shard 1/2: zzz"},
	} {
		_, rep := merged(t, first, written(t, 1, c.change))
		if peak := rep.Phases[0].Concurrency.Peak; rep.Status != c.status || peak != c.peak || !says(rep, c.code, c.text) {
			t.Errorf("want %s, a peak of %d and %q; got %s, %d and %+v", c.status, c.peak, c.text, rep.Status, peak, rep.Findings)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	first, tampered := written(t, 0), written(t, 1)
	must(t, os.WriteFile(filepath.Join(tampered, "notes.txt"), nil, 0o600))
	unsigned := written(t, 1)
	must(t, os.RemoveAll(filepath.Join(unsigned, "signatures")))
	other := func(change func(*report.Run)) []string {
		return []string{first, written(t, 1, func(d *draft) { change(&d.run) })}
	}
	for text, dirs := range map[string][]string{
		"missing: shard 1/2":                       {first},
		"shard 0/2 is repeated":                    {first, written(t, 1), written(t, 0)},
		"shard-1 is foreign: its plan digest":      other(func(r *report.Run) { r.Digest = "other" }),
		"shard-1 is foreign: its number of shards": other(func(r *report.Run) { r.Shard.Count = 3 }),
		"shard-1 is foreign: its start time":       other(func(r *report.Run) { r.StartAt = new(start.Add(time.Second)) }),
		`shard-1 is foreign: its model is "other"`: other(func(r *report.Run) { r.Target.Model = "other" }),
		"shard-1 is foreign: its target":           other(func(r *report.Run) { r.Target.URL = "http://other" }),
		"shard-1 is not a shard":                   other(func(r *report.Run) { r.Shard = nil }),
		"notes.txt":                                {first, tampered},
		"signed by the key that signs the merged":  {first, unsigned},
	} {
		parent := t.TempDir()
		_, err := merge.Run(t.Context(), dirs, filepath.Join(parent, "merged"), signer)
		left, _ := os.ReadDir(parent)
		untrusted := slices.Contains(dirs, tampered) || slices.Contains(dirs, unsigned)
		if err == nil || !strings.Contains(err.Error(), text) || folder.NotTrusted(err) != untrusted || len(left) > 0 {
			t.Errorf("want %q and nothing left; got %v and %v", text, err, left)
		}
	}
}
