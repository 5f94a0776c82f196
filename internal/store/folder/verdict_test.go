package folder_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/show"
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
	verified, err := folder.Verify(t.Context(), sampleVerdict, signing.Policy{Keys: []*signing.PublicKey{key}})
	if err != nil || !strings.Contains(verified.String(), `the verdict "fail" on the run sha256:`) {
		t.Fatal(err)
	}
	for format, want := range map[render.Format]string{render.Markdown: "TTFT p50", render.HTML: "</html>", render.JSON: `"regressed"`} {
		var shown strings.Builder
		if err := show.Folder(&shown, format, sampleVerdict, true); err != nil || !strings.Contains(shown.String(), want) {
			t.Errorf("as %v it lacks %q: %v", format, want, err)
		}
	}
}

func TestVerdictsThatCannotBeRead(t *testing.T) {
	sample, err := os.ReadFile(filepath.Join(sampleVerdict, folder.VerdictFile))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]error{
		string(bytes.Replace(sample, []byte("verdict/v1"), []byte("verdict/v2"), 1)): report.ErrLaterFormat,
		string(sample[:len(sample)/2]): report.ErrMismatch,
		"{}":                           report.ErrMismatch,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, folder.VerdictFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := folder.ReadVerdict(dir); !errors.Is(err, want) {
			t.Errorf("%.40q: the error is %v, want %v", text, err, want)
		}
	}
}
