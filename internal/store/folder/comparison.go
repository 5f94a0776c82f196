package folder

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

const (
	comparisonFile = "comparison.json"
	runsFolder     = "runs"
)

// RunDir returns where a comparison keeps the run of a given name.
func RunDir(comparison, name string) string { return filepath.Join(comparison, runsFolder, name) }

// Compare sets run folders side by side. The policies are as for OpenRun.
func Compare(ctx context.Context, dirs []string, policies ...signing.Policy) (*compare.Comparison, error) {
	runs, err := openRuns(ctx, dirs, policies)
	if err != nil {
		return nil, err
	}
	return compare.Build(runs)
}

var unfitForName = regexp.MustCompile(`^\.|[^\pL\pN._=-]+|\.$`)

// openRuns names each run after its folder, with a number where two names would clash on any file system.
func openRuns(ctx context.Context, dirs []string, policies []signing.Policy) ([]analysis.Run, error) {
	var runs []analysis.Run
	for _, dir := range dirs {
		run, err := OpenRun(ctx, dir, policies...)
		if err != nil {
			return nil, err
		}
		whole, _ := filepath.Abs(dir)
		base := unfitForName.ReplaceAllString(filepath.Base(cmp.Or(whole, dir)), "-")
		name := base
		for n := 2; slices.ContainsFunc(runs, func(r analysis.Run) bool { return strings.EqualFold(r.Name, name) }); n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		runs = append(runs, analysis.Run{Path: dir, Name: name, Digest: run.Digest, Report: run.Report, Answers: run.Answers, Config: run.Config})
	}
	return runs, nil
}

// A Gathering is a comparison that is to be stored.
type Gathering struct {
	Dirs []string
	Out  string
	// Publish leaves host names and server messages out of the runs, which are then signed anew.
	Publish  bool
	Policies []signing.Policy
	Signer   *keys.Signer
}

// Store copies the runs into a new folder, unless they are there already, and signs it with its table.
func (g Gathering) Store(ctx context.Context) (*compare.Comparison, error) {
	runs, err := openRuns(ctx, g.Dirs, g.Policies)
	if err != nil {
		return nil, err
	}
	if g.Dirs[0] != RunDir(g.Out, runs[0].Name) {
		if err := g.bringIn(ctx, runs); err != nil {
			return nil, err
		}
	}
	c, err := compare.Build(runs)
	if err != nil {
		return nil, err
	}
	if err := write(g.Out, comparisonFile, func(w io.Writer) error { return render.Comparison(w, render.JSON, c) }); err != nil {
		return nil, err
	}
	if err := write(g.Out, pageFile, func(w io.Writer) error { return comparisonPage(w, g.Out, c) }); err != nil {
		return nil, err
	}
	_, err = g.Signer.Sign(ctx, g.Out, comparisonKind.predicate())
	return c, err
}

// bringIn puts all of the runs into the new folder, or none.
func (g Gathering) bringIn(ctx context.Context, runs []analysis.Run) (err error) {
	if err := CheckOut(g.Out, g.Dirs); err != nil {
		return err
	}
	if g.Publish {
		err = g.publish(ctx, runs)
	} else {
		for i := 0; err == nil && i < len(runs); i++ {
			err = os.CopyFS(RunDir(g.Out, runs[i].Name), os.DirFS(g.Dirs[i]))
		}
	}
	if err != nil {
		_ = os.RemoveAll(filepath.Join(g.Out, runsFolder))
	}
	return err
}

// publish writes each run again without what is private, and puts the result in its place in runs.
func (g Gathering) publish(ctx context.Context, runs []analysis.Run) error {
	names, settings := make([]string, len(runs)), make([]*report.Run, len(runs))
	for i, run := range runs {
		names[i], settings[i] = run.Name, new(run.Report.Run)
	}
	names = compare.RedactNames(names, settings...)
	scrub := compare.Scrubber(settings...)
	compare.Redact(settings...)
	for i := range runs {
		run, to := &runs[i], RunDir(g.Out, names[i])
		rep, err := rewrite(g.Dirs[i], to, *settings[i], run.Report)
		if err == nil {
			err = evidence.Publish(g.Dirs[i], to, scrub)
		}
		if err == nil {
			run.Config, err = setup.Read(to)
		}
		if err == nil {
			err = SealRun(ctx, to, rep, g.Signer)
		}
		if err == nil {
			run.Path, run.Name, run.Report = to, names[i], rep
			run.Digest, err = signing.Digest(ctx, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rewrite(from, to string, settings report.Run, old *report.Report) (*report.Report, error) {
	w, err := report.Create(to, settings)
	if err != nil {
		return nil, err
	}
	err = declarePhases(from, w)
	for rec, readErr := range report.Records(from) {
		if err = cmp.Or(err, readErr); err != nil {
			break
		}
		compare.RedactRecord(rec)
		err = w.Append(rec)
	}
	err = cmp.Or(err, w.CopyStages(from))
	// Findings that follow from the records are made again; the others keep their codes.
	var kept []report.Finding
	if again, err := w.Summary(); err == nil {
		kept = slices.DeleteFunc(slices.Clone(old.Findings), func(f report.Finding) bool {
			return slices.ContainsFunc(again.Findings, func(g report.Finding) bool { return g.Code == f.Code && g.Phase == f.Phase })
		})
	}
	rep, finishErr := w.Finish(compare.RedactMessage(old.Stopped), compare.RedactFindings(kept)...)
	return rep, cmp.Or(err, finishErr)
}

// declarePhases goes by the run's log of phases, since its report lacks those that were skipped.
func declarePhases(from string, w *report.Writer) error {
	f, err := os.Open(filepath.Join(from, "phases.jsonl"))
	if err != nil {
		return err
	}
	defer f.Close()
	for lines := json.NewDecoder(f); lines.More(); {
		var p report.PhaseLog
		if err := lines.Decode(&p); err != nil {
			return fmt.Errorf("%s: %w", f.Name(), err)
		}
		compare.RedactPhase(&p)
		if err := w.Phase(p); err != nil {
			return err
		}
	}
	return nil
}

func checkComparison(ctx context.Context, dir string) (string, error) {
	stored, err := os.ReadFile(filepath.Join(dir, comparisonFile))
	if err != nil {
		return "", frozen.Mismatchf("%w", err)
	}
	entries, err := os.ReadDir(filepath.Join(dir, runsFolder))
	if err != nil {
		return "", frozen.Mismatchf("%w", err)
	}
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, RunDir(dir, entry.Name()))
		}
	}
	runs, err := openRuns(ctx, dirs, nil)
	if err == nil {
		err = compare.Check(stored, runs)
	}
	return fmt.Sprintf("a comparison; its table follows from the records of its %d runs", len(runs)), err
}

func showComparison(w io.Writer, format render.Format, dir string) error {
	stored, err := os.ReadFile(filepath.Join(dir, comparisonFile))
	if err != nil {
		return err
	}
	c, err := compare.Decode(stored)
	if err != nil {
		return err
	}
	if format == render.HTML {
		return comparisonPage(w, dir, c)
	}
	return render.Comparison(w, format, c)
}
