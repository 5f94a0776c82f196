package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/history"
)

// ErrNoRuns is matched by the error of a history that has no run, and has left none out.
var ErrNoRuns = errors.New("holds no runs")

// History verifies a folder's runs, sorts them into series by the given labels too, and explains their changes.
func History(ctx context.Context, f *history.Folder, by []string) (*series.History, error) {
	c, err := f.Read(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(c.Members) > 0:
	case c.Untrusted != nil:
		return nil, noneTrusted(f, c)
	case len(c.LeftOut) > 0:
		return nil, fmt.Errorf("no run of %s can be read: %s", f.Dir, c.LeftOut[0].Reason)
	default:
		return nil, fmt.Errorf("%s %w\nhint: make one there, as with assay run --out %s", f.Dir, ErrNoRuns, filepath.Join(f.Dir, "first"))
	}
	h, err := series.New(c.Members, c.LeftOut, by)
	if err == nil {
		explainChanges(f, h)
	}
	return h, err
}

func noneTrusted(f *history.Folder, c *history.Contents) error {
	return fmt.Errorf("%s has no trusted run to go by, and %d left out; the first is %w", f.Dir, len(c.LeftOut), c.Untrusted)
}

// explainChanges diagnoses the slower of the two runs around each change against the faster. Where
// speed improved, that names what had been wrong.
func explainChanges(f *history.Folder, h *series.History) {
	for _, changes := range h.ChangesByRun() {
		speed := slices.DeleteFunc(slices.Clone(changes), func(c series.Change) bool { return len(slowedBy(gate.Rule{Metric: c.Metric})) == 0 })
		if len(speed) == 0 {
			continue
		}
		worse := slices.ContainsFunc(speed, func(c series.Change) bool { return c.Worse })
		slower, faster := changes[0].Run, changes[0].Previous
		if !worse {
			slower, faster = faster, slower
		}
		var rules []gate.Rule
		for _, c := range speed {
			if c.Worse == worse {
				rules = append(rules, gate.Rule{Phase: c.Phase, Metric: c.Metric})
			}
		}
		lead := &diagnose.Lead{Summary: "No cause was looked for, since a run was thinned."}
		if folder.Run.Check(f.Path(slower)) == nil && folder.Run.Check(f.Path(faster)) == nil {
			lead = causeOf(f.Path(slower), f.Path(faster), rules)
			lead.Changes = nil // The change has them, in the order of time.
		}
		for i := range changes {
			changes[i].Diagnosis = lead
		}
	}
}

// JudgeByHistory is Judge for a candidate whose baseline, drift and anchor come from a history.
func (g Gate) JudgeByHistory(ctx context.Context, dir string, choice series.Choice, candidateDir string) (*gate.Verdict, error) {
	if err := choice.Check(); err != nil {
		return nil, err
	}
	candidate, err := folder.OpenRunToJudge(ctx, candidateDir, g.Trust...)
	if err != nil {
		return nil, err
	}
	own, err := series.Summarize(candidate, nil)
	if err != nil {
		return nil, err
	}
	f := &history.Folder{Dir: dir, Trust: g.Trust}
	c, err := f.Read(ctx)
	if err != nil {
		return nil, err
	}
	doubted := series.DoubtedAnchor(c.Members, f.Claims(c), own, choice)
	g.Options.History = &gate.History{Path: dir, Choice: choice, LeftOut: c.LeftOut, Doubted: doubted}
	past, err := series.PastOf(c.Members, own, choice)
	switch {
	case errors.Is(err, series.ErrNoBaseline) && c.Untrusted != nil && (doubted != nil || len(c.Members) == 0):
		return nil, noneTrusted(f, c)
	case errors.Is(err, series.ErrNoBaseline):
		g.Options.History.Missing = err.Error()
		return g.judge(ctx, nil, candidate)
	case err != nil:
		return nil, err
	}
	g.Options.History.Series, g.Options.History.Apart = past.Series, past.Apart
	baseline, err := folder.OpenRunToJudge(ctx, f.Path(past.Baseline), g.Trust...)
	if err == nil && past.Oldest != past.Baseline {
		g.Options.Anchor = new(analysis.Run)
		*g.Options.Anchor, err = folder.OpenRunToJudge(ctx, f.Path(past.Oldest), g.Trust...)
	}
	if err != nil {
		return nil, err
	}
	return g.judge(ctx, []analysis.Run{baseline}, candidate)
}
