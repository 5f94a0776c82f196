package demo

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate/policy"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/signing"
)

func TestTheDemoFailsItsUpgradeNamesTheCauseAndKeepsRunsThatVerify(t *testing.T) {
	t.Setenv("ASSAY_HOME", t.TempDir())
	simtest.Run(t, func(t *simtest.T) {
		signer, err := new(keys.SignFlags).Resolve(t.Context())
		t.Must(err)
		var out strings.Builder
		dir := filepath.Join(t.TempDir(), "demo")
		t.Must(Run(t.Context(), &out, io.Discard, dir, signer))
		for _, part := range []string{"SIMULATED", "times sooner", "the gate would exit with status 1.", `"report.json" was changed`, "but the records give"} {
			if !strings.Contains(out.String(), part) {
				t.Errorf("no %q in:\n%s", part, &out)
			}
		}

		v, err := app.Gate{Trust: []signing.Policy{signer.Policy()}}.Judge(t.Context(), filepath.Join(dir, "baseline"), filepath.Join(dir, "candidate"))
		t.Must(err)
		// The typical request holds, and so does all of the warm phase.
		failed := v.With(gate.Fail)
		if !slices.ContainsFunc(failed, func(r gate.Rule) bool { return r.Name() == "ttft_ms outliers" }) ||
			slices.ContainsFunc(failed, func(r gate.Rule) bool { return r.Phase != "cold" || r.Statistic == policy.Typical }) {
			t.Errorf("the rules that failed are %+v", failed)
		}
		upgrade := []diagnose.Change{{Name: "version", Baseline: "1.0.0", Run: "1.1.0"}}
		if lead := v.Diagnosis; lead == nil || lead.Cause == nil || lead.Cause.Code != diagnose.SlowPrefill || !slices.Equal(lead.Changes, upgrade) {
			t.Errorf("the diagnosis is %+v", lead)
		}
		if _, ending, _ := strings.Cut(out.String(), "== 4."); !strings.Contains(ending, string(diagnose.SlowPrefill)) {
			t.Errorf("the demo does not end with the cause:\n%s", &out)
		}
		if Run(t.Context(), io.Discard, io.Discard, dir, signer) == nil {
			t.Error("a second demo wrote over the first")
		}
	})
}
