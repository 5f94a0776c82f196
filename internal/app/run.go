// Package app does what a command does, from its settings to its result. The commands and the public
// package bench both call it. Commands that need more than a file each are its subpackages.
package app

import (
	"cmp"
	"context"
	"fmt"

	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Measure runs a whole plan and signs its folder. A run that is stopped early has a partial report
// and no error. Where the folder could not be finished, the report comes beside the error.
func Measure(ctx context.Context, plan *scenarios.Plan, o measure.Options, signer *keys.Signer) (*report.Report, error) {
	return MeasureResumably(ctx, plan, o, signer, resume.Never)
}

// MeasureResumably is Measure with a checkpoint after each phase, and each step of a search. A partial run keeps it.
func MeasureResumably(ctx context.Context, plan *scenarios.Plan, o measure.Options, signer *keys.Signer, mode resume.Mode) (*report.Report, error) {
	work := resume.Work{Command: "run", Plan: plan, Targets: []measure.Options{o}}
	checkpoint, err := resume.Open(ctx, resume.Options{Dir: o.Dir, Mode: mode, Work: work, Signer: signer, Notes: o.Progress})
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	var r *Runner
	o.OnProgress = func() {
		checkpoint.Mark(o.Dir, r.Runner)
		checkpoint.Save()
	}
	if err := checkpoint.Attach(&o, ""); err != nil {
		return nil, err
	}
	if r, err = NewRunner(plan, o); err != nil {
		return nil, err
	}
	defer r.Close()
	if err = r.Open(ctx); err == nil {
		o.OnProgress()
		err = r.Run(ctx)
	} else if !r.Opened() {
		return nil, err
	}
	if err == nil {
		err = checkpoint.Remove()
	} else if checkpoint.Kept() {
		defer o.Progress.Note("the same command with --resume goes on from what is finished in %s", o.Dir)
	}
	return r.Save(ctx, err, signer)
}

// A Runner is a measure.Runner whose run can be saved with its page, and signed.
type Runner struct {
	*measure.Runner
	dir      string
	timeline timeline.Timeline
}

// NewRunner is as measure.New.
func NewRunner(plan *scenarios.Plan, o measure.Options) (_ *Runner, err error) {
	r := &Runner{dir: o.Dir}
	o.OnRecord = r.timeline.Add
	if r.Runner, err = measure.New(plan, o); err != nil {
		return nil, err
	}
	return r, nil
}

// Save writes the report, which is partial if stopped is not nil, and signs the folder. It does so
// even if ctx has ended.
func (r *Runner) Save(ctx context.Context, stopped error, signer *keys.Signer) (*report.Report, error) {
	rep, err := r.Finish(ctx, stopped)
	if err == nil {
		err = save.Run(context.WithoutCancel(ctx), r.dir, rep, &r.timeline, signer)
	}
	if err = cmp.Or(r.WriteErr(), err); err != nil {
		return rep, fmt.Errorf("%w\nhint: the finished requests are kept; assay show %s reads them", err, r.dir)
	}
	r.Note("wrote and signed %s", r.dir)
	return rep, nil
}

// CheckAnswered returns an error if no measured request of a run succeeded, for any reason but an early stop.
func CheckAnswered(rep *report.Report) error {
	var ok, failed int64
	var cause string
	for _, p := range rep.Phases {
		ok += p.Requests.OK + p.Requests.CancelledByPlan
		failed += p.Requests.Failed
		if cause == "" && len(p.Failures) > 0 {
			cause = ": " + cmp.Or(p.Failures[0].Message, string(p.Failures[0].Cause))
		}
	}
	if ok > 0 || failed == 0 && rep.Status == report.Partial {
		return nil
	}
	if name := rep.Run.Target.Name; name != "" {
		cause = " against " + name + cause
	}
	return fmt.Errorf("no request succeeded%s", cause)
}
