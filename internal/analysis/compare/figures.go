package compare

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// waits returns the TTFT and E2E of a load: from the plan where arrivals are scheduled, so that a
// server cannot look quick by making the client wait.
func waits(load record.Load) (ttft, e2e stats.Metric) {
	if load.Scheduled() {
		return stats.TTFTFromPlan, stats.E2EFromPlan
	}
	return stats.TTFT, stats.E2E
}

// A probe takes one figure from a phase. The sample is nil where the figure is unknown.
type probe struct {
	metric, statistic string
	take              func(*stats.Phase) (*stats.Sample, error)
}

var rates = []stats.Rate{stats.Requests, stats.OutputTokens, stats.OutputChars}

func probes(load record.Load) []probe {
	var all []probe
	add := func(metric, statistic string, take func(*stats.Phase) *stats.Sample) {
		all = append(all, probe{metric, statistic, func(p *stats.Phase) (*stats.Sample, error) { return take(p), nil }})
	}
	ttft, e2e := waits(load)
	for _, m := range []stats.Metric{ttft, stats.ITL, e2e} {
		add(string(m), "mean", func(p *stats.Phase) *stats.Sample { return p.Mean(m) })
		for _, pct := range []int{50, 95, 99} {
			all = append(all, probe{string(m), fmt.Sprint("p", pct), func(p *stats.Phase) (*stats.Sample, error) { return p.Percentile(m, pct) }})
		}
	}
	for _, rate := range rates {
		add(string(rate), "", func(p *stats.Phase) *stats.Sample { return p.Throughput(rate) })
	}
	add("ready_ms", "mean", (*stats.Phase).Ready)
	add("first_ttft_ms", "mean", (*stats.Phase).FirstTTFT)
	return all
}

// A contender is one run's phase in a match, with how it relates to the first run's.
type contender struct {
	run     string
	phase   *stats.Phase // nil where the run has none
	options stats.Options
}

// planSets reports whether a figure differs from round to round chiefly because the plan's arrivals
// do. That spread is no error of the figure, since the same plan would bring the same arrivals again.
func (c contender) planSets(metric string) bool {
	load := c.phase.Plan.Load
	return load.Scheduled() && load.Arrival != record.Constant && slices.Contains(rates, stats.Rate(metric))
}

func measure(runs []analysis.Run, g group) (Match, error) {
	m := Match{Name: g.first().Name, Place: placeOf(g.first()), Phases: make([]*Population, len(runs)), Figures: []Figure{}}
	all := make([]contender, len(runs))
	for i, p := range g {
		if p == nil {
			continue
		}
		all[i] = contender{run: runs[i].Name, phase: stats.Of(&runs[i].Report.Run, p)}
		if interleaved(runs[0], runs[i]) {
			all[i].options.Pairing = stats.Interleaved
		} else if digest := runs[0].Report.Run.Digest; digest != "" && digest == runs[i].Report.Run.Digest {
			all[i].options.Pairing = stats.SamePlan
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
	for _, pr := range probes(m.Load) {
		f, err := pr.across(all)
		if err != nil {
			return m, err
		}
		if slices.ContainsFunc(f.Values, func(v *Value) bool { return v != nil }) {
			m.Figures = append(m.Figures, f)
		}
	}
	return m, nil
}

func (pr probe) across(all []contender) (Figure, error) {
	f := Figure{pr.metric, pr.statistic, make([]*Value, len(all))}
	var first *stats.Sample
	for i, c := range all {
		if c.phase == nil {
			continue
		}
		s, err := pr.take(c.phase)
		if err != nil {
			return f, fmt.Errorf("run %q: %w", c.run, err)
		}
		if s == nil {
			continue
		}
		summary := stats.Metric(pr.metric).In(&c.phase.Latencies)
		v := &Value{Estimate: Estimate{Value: s.Value}, TooFew: slices.Contains(summary.TooFew, pr.statistic), Estimated: summary.Estimated}
		f.Values[i] = v
		if s.Value <= 0 { // Intervals and ratios are taken in logarithms.
			continue
		}
		if !c.planSets(pr.metric) {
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
