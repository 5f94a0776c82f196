package interleave

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
)

// killedAt has a server copy a folder as it is at one request, which is what kill -9 would leave, and then interrupt the work.
func killedAt(t *simtest.T, config sim.Config, request int64, dir *string) (_ sim.Config, ctx context.Context, copied string) {
	ctx, interrupt := context.WithCancel(t.Context())
	t.Cleanup(interrupt)
	copied = t.TempDir()
	var requests atomic.Int64
	config.OnRequest = func(sim.Entry) {
		if requests.Add(1) == request {
			if err := os.CopyFS(copied, os.DirFS(*dir)); err != nil {
				t.Error(err)
			}
			interrupt()
		}
	}
	return config, ctx, copied
}

func TestASweepIsResumed(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		dir := t.TempDir()
		config, ctx, killed := killedAt(t, noisy(1, nil), 16, &dir)
		server := t.Sim(config)
		phases := []string{"{name: one, requests: 8, rounds: 2}", "{name: two, requests: 8, rounds: 2}"}
		run := func(ctx context.Context, dir string, phases ...string) (*report.Report, error) {
			o := target("", server.URL).Options
			o.Dir = dir
			return app.MeasureResumably(ctx, planOf(t, phases...), o, signer, resume.GoOn)
		}
		_, err := run(ctx, dir, phases...)
		must(t, err)

		_, err = run(t.Context(), killed, phases[0], "{name: two, requests: 9, rounds: 2}")
		wantError(t, err, "scenario.phases[1].requests was 8, and is now 9")
		for _, dir := range []string{dir, killed} {
			for _, file := range []string{"requests.jsonl", "run.json", "resume.json"} {
				path := filepath.Join(dir, file)
				text, err := os.ReadFile(path)
				must(t, err)
				must(t, os.WriteFile(path, bytes.Replace(text, []byte(`one"`), []byte(`won"`), 1), 0o600))
				if _, err := run(t.Context(), dir, phases...); !folder.NotTrusted(err) {
					t.Errorf("with an edit to %s: %v", path, err)
				}
				must(t, os.WriteFile(path, text, 0o600))
			}
			rep, err := run(t.Context(), dir, phases...)
			must(t, err)
			at := rep.Run.Resumed[0]
			if two := rep.Phases[1]; rep.Status != report.Complete || len(measured(t, dir)) != 16 || two.Cache.Verdict != report.Confirmed ||
				at.Where != "phase two" || at.SetAside == 0 || rep.Spent.Requests < 16+at.SetAside || rep.Findings[0].Code != "resumed" {
				t.Errorf("the run is %s, resumed at %+v, with %+v and %v", rep.Status, at, two.Requests, rep.Findings)
			}
			_, err = folder.Verify(t.Context(), dir, signer.Policy())
			must(t, err)
		}
		_, err = run(t.Context(), dir, phases...)
		wantError(t, err, "holds no unfinished work")
	})
}

func TestADuelIsResumedAtAWholeTurn(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		var dir string
		config, ctx, killed := killedAt(t, noisy(2, nil), 9, &dir)
		candidate := t.Sim(config)
		d := duelOf(t, planOf(t, "{requests: 16, rounds: 4}"), simulate(t, "a", noisy(1, nil), nil), target("b", candidate.URL), undecided)
		dir, d.MaxRounds, d.Resume = filepath.Dir(d.Baseline.Dir), 4, resume.GoOn
		_, err := d.Run(ctx)
		must(t, err)

		d.Baseline.Dir, d.Candidate.Dir, d.MaxRounds = filepath.Join(killed, "baseline"), filepath.Join(killed, "candidate"), 8
		_, err = d.Run(t.Context())
		wantError(t, err, "flags.max-rounds was 4, and is now 8")
		d.MaxRounds = 4
		address := candidate.URL[len("http://"):]
		must(t, candidate.Close())
		other := t.SimAt(address, sim.Config{Model: "other"})
		_, err = d.Run(t.Context())
		wantError(t, err, `model was "sim", and is now "other"`)
		must(t, other.Close())

		t.SimAt(address, noisy(3, nil))
		reports, v := fight(t, d)
		for _, rep := range reports {
			if p := rep.Phases[0]; p.Requests.Planned != 16 || p.Requests.OK != 16 || len(p.Rounds) != 4 || rep.Run.Resumed[0].Where != "turn 2" {
				t.Errorf("%s has %+v in %d rounds, and was resumed at %+v", rep.Run.Target.Name, p.Requests, len(p.Rounds), rep.Run.Resumed)
			}
		}
		if !v.Evidence.Interleaved || !slices.ContainsFunc(v.Notes, func(r gate.Note) bool { return r.Code == "resumed" }) {
			t.Errorf("the verdict has %+v and %v", v.Evidence, v.Notes)
		}
		if _, err := os.Stat(filepath.Join(killed, "resume.json")); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the checkpoint of a finished duel: %v", err)
		}
	})
}
