package demo

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/signing"
)

func TestTheDemoFailsItsUpgradeForTheColdTailAndKeepsRunsThatVerify(t *testing.T) {
	t.Setenv("ASSAY_HOME", t.TempDir())
	simtest.Run(t, func(t *simtest.T) {
		signer, err := new(keys.SignFlags).Resolve(t.Context())
		t.Must(err)
		var out strings.Builder
		dir := filepath.Join(t.TempDir(), "demo")
		t.Must(Run(t.Context(), &out, io.Discard, dir, signer))
		for _, part := range []string{"SIMULATED", "warm, confirmed", "the gate would exit with status 1.", `"report.json" was changed`, "but the records give"} {
			if !strings.Contains(out.String(), part) {
				t.Errorf("no %q in:\n%s", part, &out)
			}
		}

		v, err := app.Gate{Trust: []signing.Policy{signer.Policy()}}.Judge(t.Context(), filepath.Join(dir, "baseline"), filepath.Join(dir, "candidate"))
		t.Must(err)
		var failed []string
		for _, rule := range v.With(gate.Fail) {
			failed = append(failed, strings.TrimSpace(fmt.Sprint(rule.Phase, " ", rule.Metric, " ", rule.Statistic)))
		}
		// The medians hold, and so does all of the warm phase.
		want := []string{"cold ttft_ms p95", "cold ttft_ms p99", "cold e2e_ms p95", "cold e2e_ms p99", "cold output_tokens_per_s"}
		if !slices.Equal(failed, want) {
			t.Errorf("the rules that failed are %q, want %q", failed, want)
		}

		if Run(t.Context(), io.Discard, io.Discard, dir, signer) == nil {
			t.Error("a second demo wrote over the first")
		}
	})
}
