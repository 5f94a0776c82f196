package demo

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/scenarios"
)

// The gate's verdict is left unchecked, since runs this short cannot settle it.
func TestTheDemoTellsItsStoryAndKeepsRunsThatVerify(t *testing.T) {
	t.Setenv("ASSAY_HOME", t.TempDir())
	signer, err := new(keys.SignFlags).Resolve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	brief := []scenarios.Override{
		{Key: "requests", Value: "20"}, {Key: "arrival.concurrency", Value: "10"},
		{Key: "workload.input_tokens", Value: "128"}, {Key: "workload.output_tokens", Value: "2"},
	}
	var out strings.Builder
	dir := filepath.Join(t.TempDir(), "demo")
	if err := tell(t.Context(), &out, io.Discard, dir, signer, brief); err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{"SIMULATED", "warm, confirmed", "the gate would exit", `"report.json" was changed`, "but the records give"} {
		if !strings.Contains(out.String(), part) {
			t.Errorf("no %q in:\n%s", part, &out)
		}
	}
	for _, run := range []string{"baseline", "candidate"} {
		if _, err := folder.Verify(t.Context(), filepath.Join(dir, run), signer.Policy()); err != nil {
			t.Error(err)
		}
	}
	if Run(t.Context(), io.Discard, io.Discard, dir, signer) == nil {
		t.Error("a second demo wrote over the first")
	}
}
