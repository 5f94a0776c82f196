package interleave

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Compare runs the planned rounds against every target, in turns, and stores their comparison as o says.
func Compare(ctx context.Context, plan *scenarios.Plan, targets []Target, o app.CompareOptions) (*compare.Comparison, []*report.Report, error) {
	searches := slices.ContainsFunc(plan.Phases, func(p *scenarios.Phase) bool { return p.Search != nil })
	objectives := slices.ContainsFunc(plan.Phases, func(p *scenarios.Phase) bool { return p.Objectives != nil })
	if _, err := o.Goal.Within(searches, objectives); err != nil {
		return nil, nil, err
	}
	into := o.Out
	if o.Publish {
		// What is to be left out never enters the folder that is published, however that is spelt.
		whole, err := filepath.Abs(o.Out)
		if err != nil {
			return nil, nil, err
		}
		into = whole + "-private"
	}
	var dirs []string
	for i := range targets {
		targets[i].Dir = folder.RunDir(into, targets[i].Endpoint.Name)
		dirs = append(dirs, targets[i].Dir)
	}
	c, err := newSchedule(plan, targets)
	if err == nil {
		err = c.newRunners(nil, false)
	}
	if err == nil {
		err = report.CheckFree(into)
	}
	if err != nil {
		return nil, nil, err
	}
	turns := c.turnsFor(c.rounds)
	for err = c.begin(ctx); err == nil && c.turns < turns; {
		targets[0].Progress.Status("turn %d of %d", c.turns+1, turns)
		err = c.runTurn(ctx)
	}
	reports, err := c.finish(ctx, err, o.Signer)
	if err != nil {
		// Only empty folders go.
		_ = os.Remove(filepath.Dir(dirs[0]))
		if o.Publish {
			_ = os.Remove(into)
		}
		return nil, nil, err
	}
	o.JustMade = true
	comparison, err := app.Compare(context.WithoutCancel(ctx), dirs, o)
	if err != nil {
		return nil, nil, fmt.Errorf("%w\nhint: the runs are kept in %s", err, into)
	}
	if o.Publish {
		err = os.RemoveAll(into)
	}
	return comparison, reports, err
}
