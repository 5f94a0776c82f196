package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/report"
)

// A part is what gives each run one figure for its rank: a phase, a sweep of the load, or a search. It holds
// the phases by run.
type part struct {
	search bool
	phases [][]*report.Phase
}

// partsOf divides the runs' phases. Work is taken at a run's own best load, and a latency at each load.
func partsOf(runs []analysis.Run, m *metric.Metric) []part {
	var parts []part
	places := map[string]int{}
	inSeries := func(p *report.Phase) bool {
		s := p.Plan.Series
		return s != nil && !m.IsTime() && (s.Setting == "concurrency" || s.Setting == "rate")
	}
	for r, run := range runs {
		for i := range run.Report.Phases {
			if p := &run.Report.Phases[i]; inSeries(p) {
				s := p.Plan.Series
				key := fmt.Sprint(s.Search, s.Setting, cmp.Or(p.Plan.RepeatOf, s.Name))
				if _, ok := places[key]; !ok {
					places[key] = len(parts)
					parts = append(parts, part{s.Search, make([][]*report.Phase, len(runs))})
				}
				own := &parts[places[key]].phases[r]
				*own = append(*own, p)
			}
		}
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.runs() < min(2, len(runs)) })
	var taken []*report.Phase
	for _, p := range parts {
		taken = append(taken, slices.Concat(p.phases...)...)
	}
	for _, g := range groupsOf(runs) {
		first := g.first()
		// Which steps a search takes depends on the server.
		unshared := stats.SearchStep(first) && slices.ContainsFunc(g, func(p *report.Phase) bool { return p == nil || p.Plan.Overloaded })
		if !first.Plan.Agreement && !unshared && !slices.Contains(taken, first) {
			parts = append(parts, part{phases: mapped(g, func(p *report.Phase) []*report.Phase {
				return slices.DeleteFunc([]*report.Phase{p}, func(p *report.Phase) bool { return p == nil })
			})})
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return m == metric.Capacity && !p.search })
}

func groupsOf(runs []analysis.Run) (groups []group) {
	if len(runs) > 1 {
		groups, _ = matchPhases(runs)
		return groups
	}
	for i := range runs[0].Report.Phases {
		groups = append(groups, group{&runs[0].Report.Phases[i]})
	}
	return groups
}

func (p part) runs() int {
	return len(slices.DeleteFunc(slices.Clone(p.phases), func(own []*report.Phase) bool { return len(own) == 0 }))
}

// A reading is one run's figure in one part. Its sample is nil where it has none.
type reading struct {
	sample *stats.Sample
	// phase is where it was taken, or was to be, and counts covers all the phases that it rests on.
	phase  *report.Phase
	counts report.Counts
	turns  int
	// above is the factor by which a search leaves the truth open above the figure. It may be infinite.
	above float64
	// bracket is set where the figure is a capacity, whose bracket is an interval even after one search.
	bracket bool
	caveats []Caveat
}

// A reader takes the goal's figure from one run.
type reader struct {
	run       analysis.Run
	metric    *metric.Metric
	statistic string
	good      map[roundKey]int64
}

type roundKey struct {
	phase        string
	block, round int
}

func newReader(run analysis.Run, goal Goal) (*reader, error) {
	r := &reader{run: run, metric: metric.Named(goal.Metric), statistic: goal.Statistic, good: map[roundKey]int64{}}
	if r.metric != metric.GoodRate || run.Records == nil {
		return r, nil
	}
	plans := map[string]*report.PhaseLog{}
	for i, p := range run.Report.Phases {
		plans[p.Name] = &run.Report.Phases[i].Plan
	}
	for rec, err := range run.Records {
		if err != nil {
			return nil, err
		}
		if plan := plans[rec.Phase]; rec.Measured && plan != nil && plan.Objectives != nil {
			if good, _ := report.Judge(rec, plan.Load, *plan.Objectives); good {
				r.good[roundKey{rec.Phase, rec.Block, rec.Round}]++
			}
		}
	}
	return r, nil
}

func (r *reader) better(a, b float64) bool {
	return r.metric.HigherIsBetter && a > b || !r.metric.HigherIsBetter && a < b
}

func (r *reader) inPhase(p *report.Phase) (_ reading, err error) {
	got := reading{phase: p, counts: p.Requests, turns: blocksOf(p), above: 1}
	phase, m := stats.Of(&r.run.Report.Run, p), r.metric.Under(p.Plan.Load.Scheduled())
	switch {
	case p.Requests.OK == 0:
	case m == metric.GoodRate:
		got.sample = phase.GoodRate(func(round *report.Round) int64 { return r.good[roundKey{p.Name, round.Block, round.Round}] })
	default:
		got.sample, err = phase.Sample(m, r.statistic)
	}
	if got.sample != nil && got.sample.Value <= 0 {
		got.sample = nil
		if m == metric.GoodRate {
			got.caveats = append(got.caveats, ObjectivesMissed)
		}
	}
	if slices.Contains(m.In(p).TooFew, r.statistic) {
		got.caveats = append(got.caveats, TooFewSamples)
	}
	return got, err
}

// atBest reads the best of a sweep's steps, or the one phase. A step that failed too often is the last resort.
func (r *reader) atBest(phases []*report.Phase) (best reading, _ error) {
	unreached := false
	for _, p := range phases {
		got, err := r.inPhase(p)
		if err != nil {
			return best, err
		}
		unreached = unreached || p.Requests.OK == 0
		switch sounder := failing(best.counts) && !failing(got.counts); {
		case best.phase == nil, got.sample != nil && (best.sample == nil || sounder):
			best = got
		case got.sample != nil && failing(got.counts) == failing(best.counts) && r.better(got.sample.Value, best.sample.Value):
			best = got
		}
	}
	if unreached || len(phases) == 0 {
		best.caveats = append(best.caveats, LoadNotReached)
	}
	return best, nil
}

// atCapacity reads a search at the highest step that met the objectives. Its repeats are the units of evidence.
func (r *reader) atCapacity(steps []*report.Phase) (got reading, err error) {
	searches := slices.DeleteFunc(slices.Clone(r.run.Report.Capacities), func(c report.Capacity) bool {
		return !slices.ContainsFunc(steps, func(p *report.Phase) bool { return p.Plan.Series.Name == c.Name })
	})
	if n := len(searches); n > 1 && r.run.Report.Status == report.Partial {
		searches = searches[:n-1] // It may have been cut short.
	}
	var values, open []float64
	var counts report.Counts
	for _, c := range searches {
		if c.Met == nil && c.Missed != nil {
			at := slices.IndexFunc(steps, func(p *report.Phase) bool { return p.Plan.Series.Name == c.Name && p.Plan.Series.Value == *c.Missed })
			return reading{phase: steps[at], counts: sentOnly(steps[at].Requests), turns: len(searches), caveats: []Caveat{ObjectivesMissed}}, nil
		} else if c.Met == nil {
			continue
		}
		step := steps[slices.IndexFunc(steps, named(c.Phase))]
		got = reading{phase: step, sample: stats.Across([]float64{*c.Met}), bracket: true}
		if r.metric != metric.Capacity {
			if got, err = r.inPhase(step); err != nil || got.sample == nil {
				return got, err
			}
		}
		values, open, counts = append(values, got.sample.Value), append(open, openAbove(c)), added(counts, step.Requests)
	}
	if len(values) == 0 {
		return reading{caveats: []Caveat{LoadNotReached}}, nil
	}
	if len(values) > 1 {
		got.sample = stats.Across(values)
	}
	got.counts, got.turns, got.above = counts, len(values), 1
	if math.IsInf(slices.Max(open), 1) {
		got.caveats = append(got.caveats, LimitNotFound)
	}
	if got.bracket {
		got.above = stats.Across(open).Value
	}
	return got, nil
}

// openAbove returns the factor from the highest value that met the objectives to the highest that may.
func openAbove(c report.Capacity) float64 {
	switch {
	case c.Missed == nil:
		return math.Inf(1)
	case c.Setting == "concurrency":
		return (*c.Missed - 1) / *c.Met
	}
	return *c.Missed / *c.Met
}

// sentOnly leaves out what a search did not send once it had given a step up.
func sentOnly(c report.Counts) report.Counts {
	return report.Counts{Planned: c.OK + c.Failed, Sent: c.OK + c.Failed, OK: c.OK, Failed: c.Failed}
}

func added(a, b report.Counts) report.Counts {
	return report.Counts{
		Planned: a.Planned + b.Planned, Sent: a.Sent + b.Sent, OK: a.OK + b.OK, Failed: a.Failed + b.Failed, Cancelled: a.Cancelled + b.Cancelled,
		Unsent: a.Unsent + b.Unsent, CancelledByPlan: a.CancelledByPlan + b.CancelledByPlan, NoText: a.NoText + b.NoText,
	}
}

// mostFailures is the share of its requests that a run may fail, and still be ranked by those that succeeded.
const mostFailures = 0.01

func failing(c report.Counts) bool {
	failures := stats.Share{Count: c.Failed, Total: c.OK + c.Failed}
	return failures.Interval(alpha).Low > mostFailures
}

func blocksOf(p *report.Phase) int {
	return len(slices.Compact(mapped(p.Rounds, func(r report.Round) int { return r.Block })))
}

// turnsOf returns the most turns that any phase or search of a run had, or 0 if it took none.
func turnsOf(r *report.Report) (turns int) {
	if r.Run.Interleaving == nil {
		return 0
	}
	repeats := map[string]map[string]bool{}
	for i := range r.Phases {
		p := &r.Phases[i]
		turns = max(turns, blocksOf(p))
		if of := p.Plan.RepeatOf; of != "" && p.Plan.Series != nil {
			if repeats[of] == nil {
				repeats[of] = map[string]bool{of: true}
			}
			repeats[of][p.Plan.Series.Name] = true
			turns = max(turns, len(repeats[of]))
		}
	}
	return turns
}

// interval returns the reading's own interval, whose upper end may be infinite, or nil.
func (r reading) interval() *stats.Interval {
	in := r.sample.Interval(alpha)
	if in == nil && r.bracket {
		in = &stats.Interval{Low: r.sample.Value, High: r.sample.Value}
	}
	if in != nil {
		in.High *= r.above
	}
	return in
}

// over returns the ratio of r to a base. With borrow, a reading from one start is taken to vary as the base's starts do.
func (r reading) over(base reading, o stats.Options, borrow bool) Estimate {
	change := stats.Ratio([]*stats.Sample{base.sample}, r.sample, o)
	e := Estimate{change.Ratio, change.Interval(alpha)}
	if own := base.sample.Interval(alpha); e.Interval == nil && own != nil && borrow {
		factor := math.Pow(own.High/own.Low, math.Sqrt(float64(base.sample.Units+1))/2)
		e.Interval = &stats.Interval{Low: e.Value / factor, High: e.Value * factor}
	} else if e.Interval == nil && r.bracket {
		e.Interval = &stats.Interval{Low: e.Value, High: e.Value}
	}
	if e.Interval != nil {
		e.Interval.Low, e.Interval.High = e.Interval.Low/base.above, e.Interval.High*r.above
	}
	return e
}
