package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
)

const (
	verdictFile     = "verdict.json"
	verdictMarkdown = "verdict.md"
)

// StoreVerdict writes a verdict in each of its forms into a new folder, and signs it.
func StoreVerdict(ctx context.Context, dir string, v *gate.Verdict, signer *keys.Signer) error {
	if err := report.CheckFree(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	forms := map[string]render.Format{verdictFile: render.JSON, verdictMarkdown: render.Markdown, "junit.xml": render.JUnit, "report.html": render.HTML}
	for name, format := range forms {
		if err := write(dir, name, func(w io.Writer) error { return render.VerdictFormat{Format: format}.Write(w, v) }); err != nil {
			return err
		}
	}
	_, err := signer.Sign(ctx, dir, verdictKind.predicate())
	return err
}

func readVerdict(dir string) (*gate.Verdict, error) {
	path := filepath.Join(dir, verdictFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Join(report.ErrMismatch, err)
	}
	return gate.Decode(path, text)
}

// A verdict names its runs and does not hold them, so it is checked only against itself.
func checkVerdict(_ context.Context, dir string) (string, error) {
	v, err := readVerdict(dir)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("the verdict %q on the run %s", v.Verdict, v.Candidate.Digest), nil
}

func showVerdict(w io.Writer, format render.Format, dir string) error {
	v, err := readVerdict(dir)
	if err != nil {
		return err
	}
	return render.Verdict(w, format, v)
}
