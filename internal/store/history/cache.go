package history

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/signing"
)

// Summarize verifies a run, and returns its summary. Its files and signatures are checked every time,
// and its figures are recomputed once for each digest.
func Summarize(ctx context.Context, dir string, trust ...signing.Policy) (*series.Summary, error) {
	digest, _, err := folder.CheckSignatures(ctx, dir, trust...)
	if err != nil {
		return nil, err
	}
	s := new(series.Summary)
	if text, err := os.ReadFile(cached(digest)); err == nil && json.Unmarshal(text, s) == nil && s.Digest == digest {
		return s, nil
	}
	run, err := folder.OpenRunToJudge(ctx, dir, trust...)
	if err != nil {
		return nil, err
	}
	if s, err = series.Summarize(run, nil); err != nil {
		return nil, err
	}
	// Without the cache the next reading is only slower, and half a file does not decode.
	if text, err := json.Marshal(s); err == nil && os.MkdirAll(filepath.Dir(cached(s.Digest)), 0o700) == nil {
		_ = os.WriteFile(cached(s.Digest), text, 0o600)
	}
	return s, nil
}

// cached returns the file for a run's summary. It is the user's own, since others may write to a history.
func cached(digest string) string {
	dir := filepath.Join(os.Getenv("ASSAY_HOME"), "cache")
	if os.Getenv("ASSAY_HOME") == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(user, "assay")
	}
	return filepath.Join(dir, series.EntrySchema, strings.TrimPrefix(digest, "sha256:")+".json")
}
