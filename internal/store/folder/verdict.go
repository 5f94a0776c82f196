package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/report"
)

// ReadVerdict returns a stored verdict, unverified.
func ReadVerdict(dir string) (*gate.Verdict, error) {
	path := filepath.Join(dir, VerdictFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Join(report.ErrMismatch, err)
	}
	return gate.Decode(path, text)
}

// A verdict names its runs and does not hold them, so it is checked only against itself.
func checkVerdict(dir string) (string, error) {
	v, err := ReadVerdict(dir)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("the verdict %q on the run %s", v.Verdict, v.Candidate.Digest), nil
}
