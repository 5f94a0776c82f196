package compare

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A figureKey names one figure of a phase.
type figureKey struct {
	metric    *metric.Metric
	statistic string
}

// figureKeys lists the figures of a match. The list is part of the method, and so is not metric.All.
func figureKeys(load record.Load) []figureKey {
	var all []figureKey
	for _, m := range []*metric.Metric{metric.TTFT, metric.ITL, metric.E2E} {
		for _, statistic := range []string{"mean", "p50", "p95", "p99"} {
			all = append(all, figureKey{m.Under(load.Scheduled()), statistic})
		}
	}
	return append(all, figureKey{metric.RequestRate, ""}, figureKey{metric.TokenRate, ""}, figureKey{metric.CharRate, ""}, figureKey{metric.InputRate, ""},
		figureKey{metric.AudioRate, ""}, figureKey{metric.Ready, "mean"}, figureKey{metric.FirstTTFT, "mean"})
}

// A sidePhase is one run's phase in a match, with how it relates to the first run's.
type sidePhase struct {
	run     string
	phase   *stats.Phase // nil where the run has none
	options stats.Options
}

// setByPlan reports whether a figure differs from round to round chiefly because the plan's arrivals
// do. That spread is no error of the figure, since the same plan would bring the same arrivals again.
func (c sidePhase) setByPlan(m *metric.Metric) bool {
	load := c.phase.Plan.Load
	return load.Scheduled() && load.Arrival != record.Constant && (m.Rate != nil || m.Economy != nil)
}

// pairingOf says how a run's units of evidence go with those of the run that it is held against.
func pairingOf(base, run analysis.Run) (o stats.Options) {
	if interleaved(base, run) {
		o.Pairing = stats.Interleaved
	} else if digest := base.Report.Run.Digest; digest != "" && digest == run.Report.Run.Digest {
		o.Pairing = stats.SamePlan
	}
	return o
}

func sidePhases(runs []analysis.Run, g group) []sidePhase {
	all := make([]sidePhase, len(runs))
	for i, p := range g {
		if p == nil {
			continue
		}
		all[i] = sidePhase{run: runs[i].Name, phase: stats.Of(&runs[i].Report.Run, p), options: pairingOf(runs[0], runs[i])}
	}
	return all
}

func measure(runs []analysis.Run, g group) (Match, error) {
	m := Match{Name: g.first().Name, Place: placeOf(g.first()), Phases: make([]*Population, len(runs)), Figures: []Figure{}}
	all := sidePhases(runs, g)
	for i, p := range g {
		if p == nil {
			continue
		}
		m.Phases[i] = population(p)
		if errors := all[i].phase.ErrorRate(); errors.Total > 0 {
			m.Phases[i].ErrorRate = &Estimate{errors.Value(), new(errors.Interval(alpha))}
			if i > 0 && g[0] != nil && m.Phases[0].ErrorRate != nil {
				gap := stats.Difference([]*stats.Share{all[0].phase.ErrorRate()}, errors, all[i].options)
				m.Phases[i].ErrorGap = &Estimate{gap.Difference, new(gap.Interval(alpha))}
			}
		}
	}
	err := m.addFigures(figureKeys(m.Load), all)
	return m, err
}

// addFigures leaves out those that no run has.
func (m *Match) addFigures(keys []figureKey, all []sidePhase) error {
	for _, key := range keys {
		f, err := key.across(all)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(f.Values, func(v *Value) bool { return v != nil }) {
			m.Figures = append(m.Figures, f)
		}
	}
	return nil
}

func (key figureKey) across(all []sidePhase) (Figure, error) {
	f := Figure{key.metric.Name, key.statistic, make([]*Value, len(all))}
	var first *stats.Sample
	for i, c := range all {
		if c.phase == nil {
			continue
		}
		s, err := c.phase.Sample(key.metric, key.statistic)
		if err != nil {
			return f, fmt.Errorf("run %q: %w", c.run, err)
		}
		if s == nil {
			continue
		}
		summary := key.metric.In(c.phase.Phase)
		v := &Value{Estimate: Estimate{Value: s.Value}, TooFew: slices.Contains(summary.TooFew, key.statistic), Estimated: summary.Estimated}
		f.Values[i] = v
		if s.Value <= 0 { // Intervals and ratios are taken in logarithms.
			continue
		}
		if !c.setByPlan(key.metric) {
			v.Interval = s.Interval(alpha)
		}
		if i == 0 {
			first = s
		} else if first != nil {
			change := stats.Ratio([]*stats.Sample{first}, s, c.options)
			v.Ratio, v.Paired = &Estimate{change.Ratio, change.Interval(alpha)}, change.Paired
		}
	}
	return f, nil
}

func population(p *report.Phase) *Population {
	perRequest := func(sum *int64) *float64 {
		if sum == nil || p.Requests.OK == 0 {
			return nil
		}
		return new(float64(*sum) / float64(p.Requests.OK))
	}
	pop := &Population{Phase: p.Name, Requests: p.Requests, Failures: []Failure{},
		InputTokens: perRequest(p.Tokens.Input), OutputTokens: perRequest(p.Tokens.Output),
		CacheVerdict: p.Cache.Verdict, HitRate: p.Cache.HitRate, Throttled: p.Throttled, InFlight: p.Concurrency.Mean}
	for _, f := range p.Failures {
		pop.Failures = append(pop.Failures, Failure{f.Cause, f.Count})
	}
	if p.Goodput != nil {
		pop.GoodShare = p.Goodput.Share
	}
	if s := p.Plan.Server; s != nil {
		pop.Running, pop.Waiting = new(s.Running), new(s.Waiting)
	}
	return pop
}
