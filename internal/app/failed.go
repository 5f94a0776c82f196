package app

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/store/folder"
)

// FailedRules returns a policy that judges only the rules that failed in a stored verdict. Like a policy
// file, the verdict only asks the question, so it needs no trusted signer.
func FailedRules(dir string) (*gate.Policy, error) {
	file := filepath.Join(dir, folder.VerdictFile)
	if _, err := os.Stat(file); err != nil || dir == "" {
		return nil, fmt.Errorf("%s holds no %s\nhint: name the --out of a gate, or the folder verdict of a duel", words.Quote(dir), folder.VerdictFile)
	}
	v, err := folder.ReadVerdict(dir)
	if err != nil {
		return nil, err
	}
	p, err := gate.OnlyFailed(v, dir+" (narrowed)")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return p, nil
}
