package diagnose_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/app"
)

// recorded unpacks the real runs that testdata/README.md describes.
func recorded(t *testing.T) (dir string) {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join("testdata", "runs.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir = t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}

func isPrefill(c diagnose.Cause) bool { return c.Code == diagnose.SlowPrefill }

// An empty code wants no cause at all.
func TestRecordedFaults(t *testing.T) {
	dir := recorded(t)
	for _, c := range []struct {
		run, baseline string
		want          diagnose.Code
		says          string
	}{
		{"llama-one-slot", "llama-eight-slots", diagnose.Queueing, "at most 1 at once"},
		{"llama-cache-off", "llama-cache-on", diagnose.PrefixCacheMiss, "Not one token hit"},
		{"llama-hog", "llama-calm", diagnose.HostCPU, "had no processor"},
		{"vllm-small-kv", "vllm-ample-kv", diagnose.KVPressure, "needs up to 960 tokens"},
		{"vllm-small-kv-busy-host", "vllm-ample-kv", diagnose.KVPressure, "The engine has 640 tokens"},
		{"tier-fio", "tier-calm", diagnose.StorageQueue, "Mean read latency on vda"},
		{"memory-fio", "tier-calm", "", ""},
		{"llama-eight-slots", "llama-eight-slots", "", ""},
		{"llama-cache-on", "llama-cache-off", "", ""},
		{"llama-calm", "llama-hog", "", ""},
		{"tier-calm", "tier-fio", "", ""},
	} {
		for _, baseline := range []string{"", filepath.Join(dir, c.baseline)} {
			d, err := app.Explain(filepath.Join(dir, c.run), baseline, diagnose.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var first diagnose.Cause
			if len(d.Causes) > 0 {
				first = d.Causes[0]
			}
			if first.Code != c.want || !strings.Contains(strings.Join(first.Evidence, " "), c.says) {
				t.Errorf("%s, with a baseline %t: want %q with %q, got %q with %q", c.run, baseline != "", c.want, c.says, first.Code, first.Evidence)
			}
			if slices.ContainsFunc(d.Causes, isPrefill) {
				t.Errorf("%s blames prefill", c.run)
			}
			if c.want != diagnose.StorageQueue && slices.ContainsFunc(d.Causes, func(c diagnose.Cause) bool { return strings.HasPrefix(string(c.Code), "storage") }) {
				t.Errorf("%s blames storage", c.run)
			}
		}
	}
}

// Most of the lost time is in the queue, which is only an effect.
func TestRecordedSlowPrefillLeadsWithItsFlag(t *testing.T) {
	dir := recorded(t)
	slow, usual := filepath.Join(dir, "llama-tiny-batches"), filepath.Join(dir, "llama-whole-batches")
	d, err := app.Explain(slow, usual, diagnose.Options{})
	if err != nil {
		t.Fatal(err)
	}
	lead := d.Lead()
	if !slices.Equal(lead.Changes, []diagnose.Change{{Name: "-ub", Run: "2"}}) || lead.Cause == nil || lead.Cause.Code != diagnose.SlowPrefill ||
		!strings.Contains(lead.Cause.Remedies[0], "-ub") {
		t.Errorf("%+v, with the cause %+v", lead, lead.Cause)
	}
	if d, err = app.Explain(usual, slow, diagnose.Options{}); err != nil || slices.ContainsFunc(d.Causes, isPrefill) {
		t.Errorf("the other way round: %+v, %v", d, err)
	}
}
