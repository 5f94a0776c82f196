package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

const (
	// mostDevices bounds a phase's storage figures. The slowest are kept.
	mostDevices = 32
	// readsForP99 leaves five reads beyond the percentile, as a report asks of its own.
	readsForP99 = 500
	reasonRunes = 1000
)

// A checker makes the runs of a watch.
type checker struct {
	plan    *scenarios.Plan
	options measure.Options
	signer  *keys.Signer
	store   *history.Store
	redact  func(string) string
}

func (k *checker) measure(ctx context.Context, c *history.Check, dir string) {
	o := k.options
	o.Dir = dir
	rep, err := app.Measure(ctx, k.plan, o, k.signer)
	c.Outcome, c.Reason = judge(rep, err, ctx.Err() != nil)
	c.Reason = words.Clip(secret.Scrub(k.redact(c.Reason)), reasonRunes)
	if rep == nil {
		return
	}
	timeline, err := telemetry.Read(dir, 0)
	if err != nil {
		o.Progress.Note("warning: the check has no storage figures: %v", err)
	}
	summarise(c, rep, timeline)
	if c.Outcome == history.OK {
		if c.Cause, err = k.diagnose(c, dir); err != nil {
			o.Progress.Note("warning: the check has no diagnosis: %v", err)
		}
	}
}

// diagnose sets the run against a typical earlier one, since a server that is evenly slow shows
// nothing in a run alone.
func (k *checker) diagnose(c *history.Check, dir string) (*history.Cause, error) {
	var name, baseline string
	present := slices.DeleteFunc(c.Peers(k.store.Checks), func(e history.Check) bool {
		_, err := folder.KindOf(k.store.Path(e.Name))
		return err != nil
	})
	if typical := history.Typical(present); typical != nil {
		name, baseline = typical.Name, k.store.Path(typical.Name)
	}
	d, err := app.Explain(dir, baseline, diagnose.Options{})
	if err != nil || len(d.Causes) == 0 {
		return nil, err
	}
	lead := d.Causes[0]
	return &history.Cause{Code: string(lead.Code), Phase: lead.Phase, Basis: string(lead.Basis), Baseline: name}, nil
}

// judge gives the outcome of what app.Measure returned, and the reason for any but OK.
func judge(rep *report.Report, err error, stopped bool) (history.Outcome, string) {
	switch {
	case stopped && (rep == nil || err == nil && rep.Status == report.Partial):
		return history.Interrupted, "the watch was stopped"
	case err != nil:
		return history.Failed, err.Error()
	}
	for _, p := range rep.Phases {
		if n := p.Requests; n.OK+n.CancelledByPlan == 0 && (n.Failed > 0 || rep.Status != report.Partial) {
			reason := fmt.Sprintf("no request of phase %s succeeded", p.Name)
			if len(p.Failures) > 0 {
				reason += ": " + cmp.Or(p.Failures[0].Message, string(p.Failures[0].Cause))
			}
			return history.Failed, reason
		}
	}
	switch rep.Status {
	case report.Partial:
		return history.Partial, rep.Stopped
	case report.Invalid:
		return history.Invalid, "the client disturbed its own measurement; the run's findings say how"
	}
	return history.OK, ""
}

func summarise(c *history.Check, rep *report.Report, timeline *telemetry.Timeline) {
	engine := rep.Run.Engine
	c.Run, c.Model, c.Simulated = rep.Run.ID, rep.Run.Target.Model, engine.Simulated
	c.Engine = strings.TrimSpace(engine.Name + " " + engine.Version)
	for _, p := range rep.Phases {
		phase := history.Phase{
			Name: p.Name, Requests: p.Requests, Failures: map[string]int64{}, TTFT: metric.TTFT.Under(p.Plan.Load.Scheduled()).In(&p), ITL: p.ITL,
			HitRate: p.Cache.HitRate, Verdict: p.Cache.Verdict, Storage: storage(timeline, p.Name),
		}
		phase.TTFT.HDR, phase.ITL.HDR = "", ""
		if p.Requests.NoneStreamed() {
			phase.E2E = new(metric.E2E.Under(p.Plan.Load.Scheduled()).In(&p))
			phase.E2E.HDR = ""
		}
		for _, f := range p.Failures {
			phase.Failures[string(f.Cause)] = f.Count
		}
		c.Phases = append(c.Phases, phase)
	}
}

// storage leaves out the client's disks, which are no evidence about a remote server.
func storage(timeline *telemetry.Timeline, phase string) (all []history.Storage) {
	for _, signal := range []telemetry.Signal{telemetry.DiskReadLatency, telemetry.ReadLatency, telemetry.TierReadTime} {
		for _, s := range timeline.OfServer(signal) {
			if sum := s.Phases[phase]; sum.Weight > 0 {
				all = append(all, history.Storage{
					Signal: signal, Source: s.Source, Host: s.Host, Device: s.Device,
					MeanMS: sum.Mean, P99MS: sum.P99, TooFew: sum.P99 != nil && sum.Weight < readsForP99,
				})
			}
		}
	}
	slowness := func(s history.Storage) float64 { return max(s.MeanMS, *cmp.Or(s.P99MS, &s.MeanMS)) }
	slices.SortStableFunc(all, func(a, b history.Storage) int { return cmp.Compare(slowness(b), slowness(a)) })
	return all[:min(len(all), mostDevices)]
}
