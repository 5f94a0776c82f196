package bench_test

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/bench"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// simulatedEngine serves an engine, and returns its URL and an empty folder, which also holds the user's key.
func simulatedEngine() (url, dir string, cleanUp func()) {
	server, err := sim.Start(context.Background(), sim.Config{})
	if err == nil {
		dir, err = os.MkdirTemp("", "assay-example-")
	}
	if err == nil {
		err = os.Setenv("ASSAY_HOME", dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	return server.URL, dir, func() {
		server.Close()
		os.RemoveAll(dir)
	}
}

func measure(t *simtest.T, firstToken time.Duration) string {
	t.Helper()
	plan, err := scenarios.Load(t.Context(), "", scenarios.Override{Key: "requests", Value: "600"}, scenarios.Override{Key: "workload.output_tokens", Value: "4"})
	t.Must(err)
	server := t.Sim(sim.Config{FirstToken: firstToken, DecodePerToken: 10 * time.Millisecond})
	out := filepath.Join(t.TempDir(), "run")
	rep, err := bench.Run(t.Context(), plan, bench.RunOptions{Endpoint: bench.Endpoint{URL: server.URL}, Out: out, Labels: map[string]string{"by": "go"}})
	t.Must(err)
	if rep.Status != report.Complete || rep.Run.Labels["by"] != "go" {
		t.Errorf("the run is %s, with the labels %v", rep.Status, rep.Run.Labels)
	}
	return out
}

func TestAnUnchangedEnginePassesAndASlowerOneFails(t *testing.T) {
	t.Setenv("ASSAY_HOME", t.TempDir())
	simtest.Run(t, func(t *simtest.T) {
		baseline := measure(t, 100*time.Millisecond)
		for firstToken, want := range map[time.Duration]bench.Outcome{100 * time.Millisecond: bench.Pass, 150 * time.Millisecond: bench.Fail} {
			out := filepath.Join(t.TempDir(), "verdict")
			v, err := bench.Gate(t.Context(), bench.GateOptions{Baselines: []string{baseline}, Candidate: measure(t, firstToken), Out: out})
			t.Must(err)
			t.Must(bench.Verify(t.Context(), out))
			encoded, err := json.Marshal(v)
			t.Must(err)
			if v.Outcome != want || !strings.Contains(v.String(), strings.ToUpper(string(want))) || !strings.Contains(string(encoded), `"verdict":"`+string(want)) {
				t.Errorf("at %v, want %s:\n%v", firstToken, want, v)
			}
		}

		t.Must(os.WriteFile(filepath.Join(baseline, "requests.jsonl"), nil, 0o644))
		if err := bench.Verify(t.Context(), baseline); !bench.NotTrusted(err) {
			t.Errorf("a run without its records gives %v", err)
		}
		if _, err := bench.Gate(t.Context(), bench.GateOptions{Candidate: baseline}); !bench.NotTrusted(err) {
			t.Errorf("the gate takes that run with %v", err)
		}
	})
}

func TestARunInWhichNothingSucceedsIsAnError(t *testing.T) {
	t.Setenv("ASSAY_HOME", t.TempDir())
	simtest.Run(t, func(t *simtest.T) {
		plan, err := scenarios.Load(t.Context(), "smoke")
		t.Must(err)
		server := t.Sim(sim.Config{Faults: []sim.Fault{{Kind: "503", After: 1}}})
		rep, err := bench.Run(t.Context(), plan, bench.RunOptions{Endpoint: bench.Endpoint{URL: server.URL}, Out: filepath.Join(t.TempDir(), "run")})
		if rep == nil || err == nil || !strings.Contains(err.Error(), "no request succeeded") {
			t.Errorf("the error is %v", err)
		}
	})
}
