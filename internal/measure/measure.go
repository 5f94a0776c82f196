package measure

import (
	"cmp"
	"context"
	"fmt"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Measure runs a whole plan and signs its folder. A run that is stopped early has a partial report
// and no error. Where the folder could not be finished, the report comes beside the error.
func Measure(ctx context.Context, plan *scenarios.Plan, o Options, signer *keys.Signer) (*report.Report, error) {
	r, err := New(plan, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err = r.Open(ctx); err == nil {
		err = r.Run(ctx)
	} else if !r.Opened() {
		return nil, err
	}
	return r.Seal(ctx, err, signer)
}

// Seal writes the report, which is partial if stopped is not nil, and signs the folder. It goes
// through with that even if ctx has ended.
func (r *Runner) Seal(ctx context.Context, stopped error, signer *keys.Signer) (*report.Report, error) {
	if stopped != nil {
		r.note("stopped: %v", stopped)
	}
	r.joinStages(ctx)
	rep, err := r.finish(cmp.Or(stopped, r.writeErr))
	if err == nil {
		err = folder.SealWatchedRun(context.WithoutCancel(ctx), r.options.Dir, rep, &r.timeline, signer)
	}
	if err = cmp.Or(r.writeErr, err); err != nil {
		return rep, fmt.Errorf("%w\nhint: the finished requests are kept; assay show %s reads them", err, r.options.Dir)
	}
	r.note("wrote and signed %s", r.options.Dir)
	return rep, nil
}

// AllFailed reports whether no measured request of a run succeeded, for any reason but an early stop.
func AllFailed(rep *report.Report) bool {
	var ok, failed int64
	for _, p := range rep.Phases {
		ok, failed = ok+p.Requests.OK+p.Requests.CancelledByPlan, failed+p.Requests.Failed
	}
	return ok == 0 && (failed > 0 || rep.Status != report.Partial)
}
