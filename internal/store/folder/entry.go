package folder

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// ReadEntry returns a history's entry, unverified.
func ReadEntry(dir string) (*series.Entry, error) {
	path := filepath.Join(dir, EntryFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Join(report.ErrMismatch, err)
	}
	e := new(series.Entry)
	return e, frozen.Decode(path, text, series.EntrySchema, e)
}

// OpenEntry is ReadEntry once the signatures hold. The policies are as for OpenRun.
func OpenEntry(ctx context.Context, dir string, policies ...signing.Policy) (*series.Entry, error) {
	if _, _, err := Entry.checkSignatures(ctx, dir, policies); err != nil {
		return nil, err
	}
	return ReadEntry(dir)
}

// checkEntry has nothing to recompute, since an entry holds no records.
func checkEntry(dir string) (string, error) {
	e, err := ReadEntry(dir)
	if err != nil {
		return "", err
	}
	what := "the summary"
	if e.Accepted != nil {
		what = "the acceptance"
	}
	return what + " of the run " + e.Run.Digest + "; its figures rest on its signer's word", nil
}
