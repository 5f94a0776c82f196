package folder

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

const sampleVerdict = "testdata/v1/verdict"

// If this fails, signed verdicts have stopped verifying. Undo the change; never regenerate the sample.
func TestSampleVerdictHoldsForEver(t *testing.T) {
	key, err := signing.LoadPublicKey(t.Context(), sampleVerdict+".pub")
	if err != nil {
		t.Fatal(err)
	}
	verified, err := Verify(t.Context(), sampleVerdict, signing.Policy{Keys: []*signing.PublicKey{key}})
	if err != nil || !strings.Contains(verified.String(), `the verdict "fail" on the run sha256:`) {
		t.Fatal(verified.found, err)
	}
	for format, want := range map[render.Format]string{render.Markdown: "TTFT p50", render.HTML: "</html>", render.JSON: `"regressed"`} {
		var shown strings.Builder
		if err := Show(&shown, format, sampleVerdict); err != nil || !strings.Contains(shown.String(), want) {
			t.Errorf("as %v it lacks %q: %v", format, want, err)
		}
	}
}

func TestVerdictsThatCannotBeRead(t *testing.T) {
	sample, err := os.ReadFile(filepath.Join(sampleVerdict, verdictFile))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]error{
		string(bytes.Replace(sample, []byte("verdict/v1"), []byte("verdict/v2"), 1)): report.ErrLaterFormat,
		string(sample[:len(sample)/2]): report.ErrMismatch,
		"{}":                           report.ErrMismatch,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, verdictFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := checkVerdict(t.Context(), dir); !errors.Is(err, want) {
			t.Errorf("%.40q: the error is %v, want %v", text, err, want)
		}
	}
}

func TestNothingIsWrittenIntoARun(t *testing.T) {
	parent := t.TempDir()
	t.Chdir(parent)
	if err := os.Mkdir("run", 0o755); err != nil {
		t.Fatal(err)
	}
	for out, allowed := range map[string]bool{
		"run": false, "run/a/b": false, filepath.Join(parent, "run", "a"): false, "x/../run/a": false, "run-2": true, "run/../a": true,
	} {
		if err := CheckOut(out, []string{"absent", "./run/"}); (err == nil) != allowed {
			t.Errorf("%s: %v", out, err)
		}
	}
}
