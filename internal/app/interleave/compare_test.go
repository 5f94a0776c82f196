package interleave

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func TestRaceMatchesTokensForOneModelAndTextForTwo(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		const preamble = "Another template, which has many more tokens than the usual one has."
		var logs [2]sim.Log
		targets := []Target{
			simulate(t, "first", sim.Config{}, &logs[0]),
			simulate(t, "other-model", sim.Config{Model: "other", Preamble: preamble}, &logs[1]),
			simulate(t, "other-engine", sim.Config{Preamble: preamble}, nil),
		}
		out := t.TempDir()
		c, reports, err := Compare(t.Context(), planOf(t, "{requests: 6, rounds: 3}"), targets, app.CompareOptions{Out: out, Signer: signer})
		must(t, err)
		a, b := prompts(t, folder.RunDir(out, "first"), &logs[0]), prompts(t, folder.RunDir(out, "other-model"), &logs[1])
		if !slices.Equal(afterNonce(a), afterNonce(b)) {
			t.Errorf("two models got other text:\n%q\n%q", a, b)
		}
		tokens := func(i int) int64 { return *reports[i].Phases[0].Tokens.Input }
		if tokens(0) != 6*64 || tokens(1) <= tokens(0) || tokens(2) != tokens(0) {
			t.Errorf("the prompts had %d, %d and %d tokens", tokens(0), tokens(1), tokens(2))
		}
		if !c.Runs[1].Interleaved || !c.Runs[2].Interleaved {
			t.Errorf("the runs are not marked as taking turns: %+v", c.Runs)
		}
		_, err = folder.Verify(t.Context(), out, signer.Policy())
		must(t, err)
	})
}

func TestOneTargetsCapStopsTheRace(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		targets := []Target{simulate(t, "free", sim.Config{}, nil), simulate(t, "paid", sim.Config{}, nil)}
		targets[1].Limits = &scenarios.Limits{TotalTokens: 2000}
		_, reports, err := Compare(t.Context(), planOf(t, "{requests: 100}"), targets, app.CompareOptions{Out: t.TempDir(), Signer: signer})
		must(t, err)
		for _, rep := range reports {
			if rep.Status != report.Partial || !strings.HasPrefix(rep.Stopped, "paid: ") {
				t.Errorf("a run is %s: %q", rep.Status, rep.Stopped)
			}
		}
	})
}

func TestPublishedRace(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		targets := []Target{simulate(t, "a", sim.Config{}, nil), simulate(t, "b", sim.Config{Faults: []sim.Fault{{Kind: "503", After: 8}}}, nil)}
		dataset := fileOf(t, "prompts.jsonl", `{"prompt":"Name a metal."}`+"\n")
		plan := planOf(t, "{name: restart, requests: 2, cache: engine-cold, engine: {if_possible: true}}",
			"{requests: 10, workload: {dataset: '"+filepath.ToSlash(dataset)+"'}}")
		parent := t.TempDir()
		out := filepath.Join(parent, "out")
		c, reports, err := Compare(t.Context(), plan, targets, app.CompareOptions{Out: out + string(filepath.Separator), Publish: true, Signer: signer})
		must(t, err)
		_, err = folder.Verify(t.Context(), out, signer.Policy())
		must(t, err)
		if failed := c.Matches[0].Phases[1].Requests.Failed; failed == 0 || failed != reports[1].Phases[0].Requests.Failed {
			t.Errorf("%d requests are shown as failed, of %+v", failed, reports[1].Phases[0].Requests)
		}
		must(t, filepath.WalkDir(parent, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			for _, private := range []string{"127.0.0.1", "server is overloaded", filepath.ToSlash(filepath.Dir(dataset))} {
				if bytes.Contains(text, []byte(private)) {
					t.Errorf("%s holds %q", path, private)
				}
			}
			if entry.Name() == "phases.jsonl" && !bytes.Contains(text, []byte(`"skipped"`)) {
				t.Errorf("%s has lost the skipped phase", path)
			}
			return err
		}))
	})
}

func TestRaceThatCannotStartLeavesNothing(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		for _, publish := range []bool{false, true} {
			targets := []Target{simulate(t, "a", sim.Config{}, nil), simulate(t, "b", sim.Config{APIKey: "unknown-to-us"}, nil)}
			out := filepath.Join(t.TempDir(), "out")
			_, _, err := Compare(t.Context(), planOf(t, "{requests: 2}"), targets, app.CompareOptions{Out: out, Publish: publish, Signer: signer})
			wantError(t, err, "b: ")
			must(t, report.CheckFree(out))
			must(t, report.CheckFree(out+"-private"))
		}
	})
}
