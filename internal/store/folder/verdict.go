package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/words"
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

// checkVerdict holds a verdict against itself, and recomputes it if its runs are at hand. It names
// them and does not contain them.
func checkVerdict(ctx context.Context, dir string) (string, error) {
	v, err := ReadVerdict(dir)
	if err != nil {
		return "", err
	}
	if err := checkHeading(dir, v); err != nil {
		return "", err
	}
	found := fmt.Sprintf("the verdict %q on the run %s", v.Verdict, v.Candidate.Digest)
	const notRecomputed = "%s; it is consistent in itself, and was not recomputed: %s"
	if !gate.CanRecompute(v) {
		return fmt.Sprintf(notRecomputed, found, "it does not hold its policy"), nil
	}
	var runs []analysis.Run
	altered := false
	for _, ref := range v.Runs() {
		run, ok := findRun(ctx, dir, ref)
		if !ok {
			return fmt.Sprintf(notRecomputed, found, "no folder beside it, or at "+words.Quote(ref.Path)+", holds that run"), nil
		}
		runs = append(runs, run)
		altered = altered || run.Digest != ref.Digest
	}
	if altered {
		// Evidence may have been attached since, which can change a verdict, but not from a pass to a failure.
		if again, err := gate.JudgeAgain(v, runs); err == nil && v.Verdict == gate.Pass && again.Verdict == gate.Fail {
			return "", frozen.Mismatchf("%s: the verdict is a pass, but the runs with its ids fail, and have other digests than it names", dir)
		}
		return fmt.Sprintf(notRecomputed, found, "a run at hand has other files than it had"), nil
	}
	if err := gate.Recompute(v, runs); err != nil {
		return "", fmt.Errorf("%s: %w", filepath.Join(dir, VerdictFile), err)
	}
	more, err := checkSeries(ctx, v.History)
	if err != nil {
		return "", fmt.Errorf("%s: %w", filepath.Join(dir, VerdictFile), err)
	}
	return found + "; it follows from its policy and the records of its " + words.Plural(len(runs), "run") + more, nil
}

// checkSeries holds the figures that a verdict took from a history against those runs that are still there.
func checkSeries(ctx context.Context, h *gate.History) (string, error) {
	if h == nil || h.Series == nil {
		return "", nil
	}
	checked := 0
	for i, r := range h.Series.Runs {
		run, err := OpenRunToJudge(ctx, filepath.Join(h.Path, filepath.FromSlash(r.Path)))
		if err != nil || run.Digest != r.Digest {
			continue
		}
		figures, err := series.Figures(run, nil)
		if err == nil {
			err = h.Series.CheckRun(i, figures)
		}
		if err != nil {
			return "", frozen.Mismatchf("history.series: %w", err)
		}
		checked++
	}
	return fmt.Sprintf(", and from the figures of %s in its history, of which %d were at hand and agree", words.Plural(len(h.Series.Runs), "run"), checked), nil
}

// checkHeading holds the Markdown, which is what a pull request shows, to the verdict's outcome.
func checkHeading(dir string, v *gate.Verdict) error {
	path := filepath.Join(dir, VerdictMarkdownFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	heading, _, _ := strings.Cut(string(text), "\n")
	if err == nil && !strings.HasSuffix(heading, ": "+strings.ToUpper(string(v.Verdict))) {
		return frozen.Mismatchf("%s is headed %.80q, but the verdict is %q", path, heading, v.Verdict)
	}
	return err
}

// findRun looks for a verdict's run where it was, and then in the folders beside the verdict's. Failing
// that, it returns one with the run's id and another digest.
func findRun(ctx context.Context, verdictDir string, ref gate.RunRef) (found analysis.Run, ok bool) {
	places := []string{ref.Path}
	parent := filepath.Join(verdictDir, "..")
	siblings, _ := os.ReadDir(parent) // a folder that cannot be listed holds no run for us
	for _, sibling := range siblings {
		places = append(places, filepath.Join(parent, sibling.Name()))
	}
	for _, place := range places {
		if stored, err := ReadRun(place); err != nil || stored.Report.Run.ID != ref.ID {
			continue
		}
		if run, err := OpenRunToJudge(ctx, place); err == nil {
			found, ok = run, true
		}
		if ok && found.Digest == ref.Digest {
			break
		}
	}
	return found, ok
}
