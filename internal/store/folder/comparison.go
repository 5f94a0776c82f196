package folder

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/signing"
)

// RunDir returns where a comparison keeps the run of a given name.
func RunDir(comparison, name string) string { return filepath.Join(comparison, RunsFolder, name) }

var unfitForName = regexp.MustCompile(`^\.|[^\pL\pN._=-]+|\.$`)

// OpenRuns is OpenRun for the runs of a comparison. It names each after its folder, with a number
// where two names would clash on any file system.
func OpenRuns(ctx context.Context, dirs []string, policies ...signing.Policy) ([]analysis.Run, error) {
	var runs []analysis.Run
	for _, dir := range dirs {
		run, err := OpenRun(ctx, dir, policies...)
		if err != nil {
			return nil, err
		}
		whole, _ := filepath.Abs(dir)
		base := unfitForName.ReplaceAllString(filepath.Base(cmp.Or(whole, dir)), "-")
		run.Name = base
		for n := 2; slices.ContainsFunc(runs, func(r analysis.Run) bool { return strings.EqualFold(r.Name, run.Name) }); n++ {
			run.Name = fmt.Sprintf("%s-%d", base, n)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// ReadComparison returns a stored comparison, unverified.
func ReadComparison(dir string) (*compare.Comparison, error) {
	stored, err := os.ReadFile(filepath.Join(dir, ComparisonFile))
	if err != nil {
		return nil, err
	}
	return compare.Decode(stored)
}

func checkComparison(ctx context.Context, dir string) (string, error) {
	stored, err := os.ReadFile(filepath.Join(dir, ComparisonFile))
	if err != nil {
		return "", frozen.Mismatchf("%w", err)
	}
	entries, err := os.ReadDir(filepath.Join(dir, RunsFolder))
	if err != nil {
		return "", frozen.Mismatchf("%w", err)
	}
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, RunDir(dir, entry.Name()))
		}
	}
	runs, err := OpenRuns(ctx, dirs)
	if err == nil {
		err = compare.Check(stored, runs)
	}
	return fmt.Sprintf("a comparison; its table follows from the records of its %d runs", len(runs)), err
}
