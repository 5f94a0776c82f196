package watch

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

const token = "a-token-that-must-not-leak"

// A rig is a small plan, and a simulator that can be made to refuse everything.
type rig struct {
	plan   *scenarios.Plan
	run    measure.Options
	signer *keys.Signer
	notes  strings.Builder
	down   atomic.Bool
}

func newRig(t *simtest.T) *rig {
	t.Helper()
	t.Setenv("ASSAY_HOME", t.TempDir())
	r := new(rig)
	var err error
	r.signer, err = new(keys.SignFlags).Resolve(t.Context())
	must(t, err)
	r.plan, err = scenarios.Load(t.Context(), "cold-warm", scenarios.Override{Key: "requests", Value: "2"}, scenarios.Override{Key: "workload.output_tokens", Value: "2"})
	must(t, err)
	engine := sim.New(sim.Config{FirstToken: 20 * time.Millisecond})
	url := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.down.Load() {
			http.Error(w, "refused "+req.Header.Get("X-Api-Key"), http.StatusForbidden)
		} else {
			engine.ServeHTTP(w, req)
		}
	}))
	r.run = measure.Options{
		Endpoint: endpoint.Settings{URL: url, Headers: []string{"X-Api-Key: " + token}},
		Dir:      filepath.Join(t.TempDir(), "history"), Progress: progress.New(&r.notes),
	}
	return r
}

func quick() Options {
	return Options{Every: time.Hour, Keep: 2, Count: 1, Listen: "0", Trend: io.Discard}
}

func TestAWatchIsNamedByItsPlansRoute(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t)
		plan, err := scenarios.Load(t.Context(), "embeddings", scenarios.Override{Key: "price.input", Value: "0.02"})
		must(t, err)
		w, err := open(t.Context(), plan, r.run, r.signer, quick())
		must(t, err)
		defer w.close()
		expect(t, w.subject.URL, "/v1/embeddings")
	})
}

func TestChecksAreSignedRunsAndAnOutagePasses(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t)
		w, err := open(t.Context(), r.plan, r.run, r.signer, quick())
		must(t, err)
		defer w.close()
		url := strings.TrimSpace(strings.TrimPrefix(r.notes.String(), "serving metrics at "))
		first := w.check(t.Context())

		r.down.Store(true)
		if c := w.check(t.Context()); c.Outcome != history.Failed || !strings.Contains(c.Reason, "403") || strings.Contains(c.Reason, token) {
			t.Errorf("during the outage: %+v", c)
		}
		reply, err := t.Client().Get(url)
		must(t, err)
		defer reply.Body.Close()
		page, err := io.ReadAll(reply.Body)
		must(t, err)
		expect(t, string(page), "check_success 0", `checks_total{outcome="failed"} 1`, "!ttft", "!"+token)

		r.down.Store(false)
		for _, c := range []history.Check{w.check(t.Context()), w.check(t.Context())} {
			_, err := folder.Verify(t.Context(), w.store.Path(c.Name), r.signer.Policy())
			must(t, err)
			rep, err := report.Read(w.store.Path(c.Name))
			must(t, err)
			for i, p := range rep.Phases {
				if got := c.Phases[i]; c.Outcome != history.OK || got.Verdict != report.Confirmed || *got.TTFT.P50 != 20 || *got.TTFT.P50 != *p.TTFT.P50 {
					t.Errorf("check %d: %+v", c.Number, got)
				}
			}
		}
		if _, err := os.Stat(w.store.Path(first.Name)); first.Run == "" || err == nil {
			t.Errorf("the first run was not made and then pruned: %+v", first)
		}
	})
}

func TestBadSettingsEndTheWatchBeforeAnyCheck(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t)
		aRun := t.TempDir()
		must(t, os.WriteFile(filepath.Join(aRun, "run.json"), nil, 0o644))
		for want, spoil := range map[string]func(*measure.Options, *Options){
			"--keep":      func(_ *measure.Options, o *Options) { o.Keep = 0 },
			"--count":     func(_ *measure.Options, o *Options) { o.Count = -1 },
			"--every":     func(_ *measure.Options, o *Options) { o.Every = 0 },
			"--listen":    func(_ *measure.Options, o *Options) { o.Listen = "soon" },
			"--url":       func(b *measure.Options, _ *Options) { b.Endpoint.URL = "" },
			"holds a run": func(b *measure.Options, _ *Options) { b.Dir = aRun },
		} {
			run, o := r.run, quick()
			spoil(&run, &o)
			if _, err := Run(t.Context(), r.plan, run, r.signer, o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v", want, err)
			}
			if _, err := os.Stat(r.run.Dir); err == nil {
				t.Fatalf("%s: a folder was left", want)
			}
		}
	})
}
