// Package overhead reads what instrumentation costs from a comparison of two runs that took turns:
// the first without it, and the second with it.
package overhead

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/report"
)

// A Result is the cost in each phase, with what it is the cost of.
type Result struct {
	Schema     string  `json:"schema"`
	Confidence float64 `json:"confidence"`
	Simulated  bool    `json:"simulated"`
	Scope
	// Doubts lists the reasons why a difference, or the lack of one, may not be the instrumentation's.
	Doubts []string `json:"doubts"`
	Phases []Phase  `json:"phases"`
}

// A Phase has no entry for a figure that either side lacks.
type Phase struct {
	Name  string `json:"name"`
	Costs []Cost `json:"costs"`
}

// A Finding says where a cost's interval lies.
type Finding string

// The findings.
const (
	Costs        Finding = "cost"
	NoMeasurable Finding = "no-measurable-cost" // the interval holds zero, and its worse end bounds the cost
	Gains        Finding = "gain"
	SetByPlan    Finding = "set-by-plan" // a schedule fixes the throughput of a server that keeps up
	Unknown      Finding = "unknown"
)

// A Cost is one figure on both sides, named as in a comparison.
type Cost struct {
	Metric    string  `json:"metric"`
	Statistic string  `json:"statistic"`
	Without   float64 `json:"without"`
	With      float64 `json:"with"`
	// Share is With / Without − 1. Change is that times Without, so in the metric's unit.
	Share     *compare.Estimate `json:"share"`
	Change    *compare.Estimate `json:"change"`
	Finding   Finding           `json:"finding"`
	TooFew    bool              `json:"too_few"`
	Estimated bool              `json:"estimated"`
}

// Of takes the comparison, and the report of the side with instrumentation.
func Of(c *compare.Comparison, with *report.Report, scope Scope) *Result {
	r := &Result{Schema: "assay.overhead/v1", Confidence: c.Confidence, Simulated: c.Runs[0].Simulated || c.Runs[1].Simulated,
		Scope: scope, Doubts: doubts(c, with, scope), Phases: []Phase{}}
	for _, m := range c.Matches {
		p := Phase{Name: m.Name, Costs: []Cost{}}
		for _, f := range m.Figures {
			if wanted(f) && f.Values[0] != nil && f.Values[1] != nil {
				p.Costs = append(p.Costs, costOf(f, m.Load.Scheduled()))
			}
		}
		r.Phases = append(r.Phases, p)
	}
	return r
}

func wanted(f compare.Figure) bool {
	m := metric.Named(f.Metric)
	return m == metric.TokenRate || m.PerRequest() && f.Statistic != "p99"
}

func costOf(f compare.Figure, scheduled bool) Cost {
	without, with := f.Values[0], f.Values[1]
	c := Cost{Metric: f.Metric, Statistic: f.Statistic, Without: without.Value, With: with.Value, Finding: Unknown,
		TooFew: without.TooFew || with.TooFew, Estimated: without.Estimated || with.Estimated}
	if with.Ratio == nil {
		return c
	}
	c.Share, c.Change = beyondOne(with.Ratio, 1), beyondOne(with.Ratio, without.Value)
	in := c.Share.Interval
	if in == nil {
		return c
	}
	m := metric.Named(f.Metric)
	worse, better := in.Low > 0, in.High < 0
	if m.HigherIsBetter {
		worse, better = better, worse
	}
	switch {
	case worse:
		c.Finding = Costs
	case m.Rate != nil && scheduled:
		c.Finding = SetByPlan
	case better:
		c.Finding = Gains
	default:
		c.Finding = NoMeasurable
	}
	return c
}

func beyondOne(ratio *compare.Estimate, scale float64) *compare.Estimate {
	e := &compare.Estimate{Value: (ratio.Value - 1) * scale}
	if in := ratio.Interval; in != nil {
		e.Interval = &stats.Interval{Low: (in.Low - 1) * scale, High: (in.High - 1) * scale}
	}
	return e
}

func doubts(c *compare.Comparison, with *report.Report, scope Scope) []string {
	all := []string{}
	add := func(format string, values ...any) { all = append(all, fmt.Sprintf(format, values...)) }
	for _, side := range c.Runs {
		if side.Status != report.Complete {
			add("The run %s instrumentation is %s, so these figures give no verdict.", side.Name, side.Status)
		}
	}
	if scope.spans && slices.Contains(c.Runs[1].Findings, "no-spans") {
		add("No span came, so nothing shows that tracing was on.")
	} else if !slices.ContainsFunc(with.Phases, func(p report.Phase) bool { return p.Stages != nil }) {
		add("The instrumented side gave no stage times, so nothing shows that its instrumentation was on.")
	}
	if n := straySpans(with); n > 0 {
		add("%d spans of requests came that are not the instrumented side's. If they are the other side's, "+
			"both were traced, and these figures do not show what tracing costs.", n)
	}
	for _, d := range c.Differences {
		// The fields that ask for times are what is switched.
		if d.Setting != "optional_fields" && d.Setting != "refused_fields" && d.Setting != "status" {
			add("The sides also differ in %s, which enters these figures.", d.Setting)
		}
	}
	for _, m := range c.Matches {
		if a, b := m.Phases[0], m.Phases[1]; a != nil && b != nil && a.Requests.Failed+b.Requests.Failed > 0 {
			add("In %s, %d requests failed without instrumentation and %d with it. Latencies are of the others.", m.Name, a.Requests.Failed, b.Requests.Failed)
		}
	}
	for _, u := range c.Unmatched {
		add("Phase %s ran only %s instrumentation.", u.Phase, u.Run)
	}
	return slices.Compact(all)
}

// straySpans counts the spans of requests that are not the run's, if there are enough to be the other
// side's. A server that ignores the sampled flag sends them, as does a twin that traces too.
func straySpans(with *report.Report) int64 {
	var spans, requests int64
	for _, s := range with.StageSources {
		if strings.HasSuffix(s.Name, "-spans") && len(s.Clocks) > 0 {
			spans += s.Unmatched
		}
	}
	for i := range with.Phases {
		requests += with.Phases[i].Requests.OK
	}
	if 2*spans < requests {
		return 0
	}
	return spans
}
