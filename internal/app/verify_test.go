package app_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/save"
)

func TestAVerdictIsRecomputedWhereItsRunsAreAtHand(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		dir := filepath.Join(t.TempDir(), "made")
		baseline := measured(t, filepath.Join(dir, "old"), "requests: 100", scripted(t, 1, nil))
		candidate := measured(t, filepath.Join(dir, "new"), "requests: 100", scripted(t, 2, func(*reply) { time.Sleep(150 * time.Millisecond) }))
		v, err := app.Gate{Policy: gate.DefaultPolicy()}.Judge(t.Context(), baseline, candidate)
		t.Must(err)
		t.Must(save.Verdict(t.Context(), filepath.Join(dir, "true"), v, signer))
		// With its failed rules cut out, it does not contradict itself.
		v.Verdict, v.Reasons, v.Diagnosis = gate.Pass, nil, nil
		v.Rules = slices.DeleteFunc(v.Rules, func(r gate.Rule) bool { return r.Verdict != gate.Pass })
		t.Must(save.Verdict(t.Context(), filepath.Join(dir, "forged"), v, signer))

		v.Candidate.Digest = "sha256:another"
		t.Must(save.Verdict(t.Context(), filepath.Join(dir, "astray"), v, signer))

		check := func(path, want string) {
			t.Helper()
			verified, err := folder.Verify(t.Context(), path, signer.Policy())
			got := "not trusted"
			if !folder.NotTrusted(err) {
				t.Must(err)
				got = verified.String()
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s: want %q in %q", path, want, got)
			}
		}
		const recomputed = "follows from its policy and the records of its 2 runs"
		check(filepath.Join(dir, "true"), recomputed)
		check(filepath.Join(dir, "forged"), "not trusted")
		check(filepath.Join(dir, "astray"), "not trusted")

		retitled := filepath.Join(dir, "retitled")
		t.Must(os.CopyFS(retitled, os.DirFS(filepath.Join(dir, "true"))))
		t.Must(os.RemoveAll(filepath.Join(retitled, "signatures")))
		t.Must(os.WriteFile(filepath.Join(retitled, folder.VerdictMarkdownFile), []byte("## Assay gate: PASS\n"), 0o600))
		if _, err := folder.Sign(t.Context(), retitled, signer); !folder.NotTrusted(err) {
			t.Errorf("signing a verdict whose Markdown says otherwise gives %v", err)
		}

		apart := filepath.Join(t.TempDir(), "verdict")
		t.Must(os.CopyFS(apart, os.DirFS(filepath.Join(dir, "true"))))
		check(apart, recomputed)

		moved := filepath.Join(t.TempDir(), "moved")
		t.Must(os.Rename(dir, moved))
		check(filepath.Join(moved, "true"), recomputed)
		check(filepath.Join(moved, "forged"), "not trusted")
		check(apart, "was not recomputed")
	})
}
