package interleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Compare runs the planned rounds against every target, in turns, and stores their comparison as o says. Of
// the settings of a matrix, only the leaders take those turns. The reports are of the targets that took them all.
func Compare(ctx context.Context, plan *scenarios.Plan, targets []Target, o app.CompareOptions) (*compare.Comparison, []*report.Report, error) {
	if err := checkComparison(plan, targets, o.Goal); err != nil {
		return nil, nil, err
	}
	r := &race{screening: screening{plan: plan, dir: o.Out, goal: o.Goal, signer: o.Signer, last: map[string]analysis.Run{}}, options: o}
	if o.Publish {
		// What is to be left out never enters the folder that is published, however that is spelt.
		whole, err := filepath.Abs(o.Out)
		if err != nil {
			return nil, nil, err
		}
		r.dir = whole + "-private"
	}
	if err := r.open(ctx, targets); err != nil {
		return nil, nil, err
	}
	defer r.work.checkpoint.Close()
	reports, stopped, err := r.run(ctx, targets)
	if err != nil {
		return nil, nil, r.giveUp(err)
	}
	comparison, err := r.store(ctx, targets, stopped == nil)
	if err == nil && stopped != nil && r.work.checkpoint.Kept() {
		targets[0].Progress.Note("the same command with --resume goes on from what is finished in %s", r.dir)
	}
	return comparison, reports, err
}

// checkComparison finds what would otherwise show only after hours.
func checkComparison(plan *scenarios.Plan, targets []Target, goal compare.Goal) error {
	if _, err := newSchedule(plan, targets); err != nil {
		return err
	}
	searches := slices.ContainsFunc(plan.Phases, func(p *scenarios.Phase) bool { return p.Search != nil })
	objectives := slices.ContainsFunc(plan.Phases, func(p *scenarios.Phase) bool { return p.Objectives != nil })
	priced := !slices.ContainsFunc(targets, func(t Target) bool { return t.GPUHourPrice+plan.GPUHourPrice == 0 })
	if goal.NeedsPrice() && !priced {
		return fmt.Errorf("the goal %s needs a price for each target\nhint: add --price gpu_hour=X", goal)
	}
	fixed := slices.ContainsFunc(plan.Phases, func(p *scenarios.Phase) bool { return p.Search == nil && !p.Agreement })
	if goal.Statistic != "" && !fixed && slices.ContainsFunc(targets, isSetting) {
		return fmt.Errorf("the goal %s needs a fixed load, since each setting's search takes other steps\nhint: give a rate or a concurrency, or make it an objective with --slo", goal)
	}
	_, err := goal.Within(searches, objectives)
	return err
}

func names(targets []Target) []string {
	return words.Each(targets, func(t Target) string { return t.Endpoint.Name })
}

// A race is one comparison that is being made, in the folder of its screening.
type race struct {
	screening
	options app.CompareOptions
	// finalists has the folders of the final runs, in order.
	finalists []string
}

func (r *race) open(ctx context.Context, targets []Target) (err error) {
	o := r.options
	r.work, err = openWork(ctx, resume.Options{Dir: r.dir, Mode: o.Resume, Signer: o.Signer, Work: resume.Work{
		Command: "compare", Plan: r.plan, Flags: map[string]string{"goal": o.Goal.String(), "publish": strconv.FormatBool(o.Publish)},
	}}, targets)
	if err != nil {
		return err
	}
	if c := r.work.checkpoint; c.Resumed() {
		err = r.checkResumed(ctx, targets)
		c.Outdates(filepath.Join(r.dir, "signatures"), filepath.Join(r.dir, folder.ComparisonFile), filepath.Join(r.dir, folder.PageFile))
	} else {
		err = cmp.Or(report.CheckFree(r.dir), report.CheckFree(o.Out))
	}
	if err != nil {
		r.work.checkpoint.Close()
	}
	return err
}

// checkResumed refuses what the comparison's signature would cover though Assay did not write it.
func (r *race) checkResumed(ctx context.Context, targets []Target) error {
	own := []string{folder.RunsFolder, screeningFolder, "signatures", folder.ComparisonFile, folder.PageFile, measure.CheckpointFile, measure.CheckpointFile + ".tmp", ".DS_Store"}
	for dir, known := range map[string][]string{r.dir: own, filepath.Join(r.dir, folder.RunsFolder): append(names(targets), ".DS_Store")} {
		entries, _ := os.ReadDir(dir) // There may be no runs yet.
		for _, entry := range entries {
			if !slices.Contains(known, entry.Name()) {
				return frozen.Mismatchf("%s is no part of the comparison, and would be signed with it\nhint: move it out of the folder", filepath.Join(dir, entry.Name()))
			}
		}
	}
	// What was published of the partial runs makes way for the whole.
	out := r.options.Out
	if !r.options.Publish || report.CheckFree(out) == nil {
		return nil
	}
	if c, err := folder.ReadComparison(out); err != nil || !slices.ContainsFunc(c.Runs, func(s compare.Side) bool { return s.Status == report.Partial }) {
		return report.CheckFree(out)
	}
	r.work.checkpoint.Outdates(out)
	return resume.CheckOwn(ctx, out, r.signer)
}

// run screens the settings of any matrix, and has the leaders and the other targets take their turns. If those
// were stopped, and yet every run is signed, the cause comes in stopped.
func (r *race) run(ctx context.Context, targets []Target) (reports []*report.Report, stopped, err error) {
	others, settings := slices.DeleteFunc(slices.Clone(targets), isSetting), only(targets, isSetting)
	warnOfUnnamed(others)
	r.others = len(others)
	leaders, err := r.leaders(ctx, settings)
	if err != nil {
		return nil, nil, err
	}
	finalists := append(others, leaders...)
	if len(finalists) == 0 {
		return nil, nil, nil
	}
	for i := range finalists {
		finalists[i].Dir = folder.RunDir(r.dir, finalists[i].Endpoint.Name)
	}
	c, err := newSchedule(r.plan, finalists)
	if err != nil {
		return nil, nil, err
	}
	c.work, c.passesOver = r.work, true
	turns := c.turnsFor(c.rounds)
	if len(settings) > 0 {
		turns = c.planFinals()
		targets[0].Progress.Note("%s each for %s", words.Plural(turns, "final turn"), words.List(names(finalists), "and"))
	}
	if err := c.newRunners(nil, false); err != nil {
		return nil, nil, err
	}
	stopped = c.runTurns(ctx, turns)
	reports, err = c.finish(ctx, stopped, r.signer)
	if err != nil && ctx.Err() != nil && len(r.last) > 0 {
		err = fmt.Errorf("%w: it was interrupted", ErrUnfinished)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, rep := range reports {
		r.finalists = append(r.finalists, folder.RunDir(r.dir, rep.Run.Target.Name))
	}
	return slices.DeleteFunc(reports, func(rep *report.Report) bool { return r.work.passedOver(rep.Run.Target.Name) }), stopped, nil
}

// giveUp leaves nothing of work that measured nothing, so that the same command can be tried again.
func (r *race) giveUp(err error) error {
	c := r.work.checkpoint
	if r.work.Measured || len(r.last) > 0 || c.Resumed() {
		if c.Kept() {
			return fmt.Errorf("%w\nhint: the same command with --resume and --out %s goes on from what is finished", err, r.options.Out)
		}
		return err
	}
	_ = c.Remove()
	// Only empty folders go.
	for _, name := range []string{folder.RunsFolder, filepath.Join(screeningFolder, "1"), screeningFolder} {
		_ = os.Remove(filepath.Join(r.dir, name))
	}
	if r.options.Publish {
		_ = os.Remove(r.dir)
	}
	return err
}

// store compares the final runs, and the last run of each setting that has none. Work that is not whole can still be resumed.
func (r *race) store(ctx context.Context, targets []Target, whole bool) (*compare.Comparison, error) {
	dirs := r.finalists
	var moved []string
	for _, t := range targets {
		dir := folder.RunDir(r.dir, t.Endpoint.Name)
		if last, ok := r.last[t.Endpoint.Name]; ok && !slices.Contains(dirs, dir) {
			if err := errors.Join(r.work.checkpoint.Clear(dir), os.CopyFS(dir, os.DirFS(last.Path))); err != nil {
				return nil, err
			}
			dirs, moved = append(dirs, dir), append(moved, last.Path)
		}
	}
	if len(dirs) == 0 {
		first := r.work.Unstarted[0]
		r.work.Measured = false
		return nil, r.giveUp(fmt.Errorf("none of the %s started; %s: %s", words.Plural(len(targets), "setting"), first.Name, first.Cause))
	}
	if whole {
		err := r.work.checkpoint.Remove()
		for _, dir := range moved {
			err = cmp.Or(err, os.RemoveAll(dir))
		}
		if err != nil {
			return nil, err
		}
	}
	o := r.options
	o.JustMade, o.Unstarted, o.Progress = true, r.work.Unstarted, targets[0].Progress
	comparison, err := app.Compare(context.WithoutCancel(ctx), dirs, o)
	if err != nil {
		return nil, fmt.Errorf("%w\nhint: the runs are kept in %s", err, r.dir)
	}
	if o.Publish && !r.work.checkpoint.Kept() {
		err = os.RemoveAll(r.dir)
	}
	return comparison, err
}
