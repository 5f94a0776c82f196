package interleave

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Race runs the planned rounds against every target, in turns, and stores their comparison as g says.
func Race(ctx context.Context, plan *scenarios.Plan, targets []Target, g folder.Gathering) (*compare.Comparison, []*report.Report, error) {
	into := g.Out
	if g.Publish {
		// What is to be left out never enters the folder that is published, however that is spelt.
		whole, err := filepath.Abs(g.Out)
		if err != nil {
			return nil, nil, err
		}
		into = whole + "-private"
	}
	for i := range targets {
		targets[i].Dir = folder.RunDir(into, targets[i].Endpoint.Name)
		g.Dirs = append(g.Dirs, targets[i].Dir)
	}
	c, err := newContest(plan, targets)
	if err == nil {
		err = c.enlist(nil, true)
	}
	if err == nil {
		err = report.CheckFree(into)
	}
	if err != nil {
		return nil, nil, err
	}
	units := c.unitsOf(c.rounds)
	for err = c.begin(ctx); err == nil && c.units < units; {
		targets[0].Progress.Status("turn %d of %d", c.units+1, units)
		err = c.playUnit(ctx)
	}
	reports, err := c.finish(ctx, err, g.Signer)
	if err != nil {
		// Only empty folders go.
		_ = os.Remove(filepath.Dir(g.Dirs[0]))
		if g.Publish {
			_ = os.Remove(into)
		}
		return nil, nil, err
	}
	comparison, err := g.Store(context.WithoutCancel(ctx))
	if err != nil {
		return nil, nil, fmt.Errorf("%w\nhint: the runs are kept in %s", err, into)
	}
	if g.Publish {
		err = os.RemoveAll(into)
	}
	return comparison, reports, err
}
