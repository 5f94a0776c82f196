package gate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/report"
)

// A bracket holds a capacity: at least low, and at most high, which is infinite if no step missed.
type bracket struct{ low, high float64 }

func bracketOf(c *report.Capacity) bracket {
	b := bracket{0, math.Inf(1)}
	if c.Met != nil {
		b.low = *c.Met
	}
	if c.Missed != nil {
		b.high = *c.Missed
		if c.Setting == "concurrency" {
			b.high-- // Users are whole.
		}
	}
	return b
}

func capacityUnit(setting string) metric.Unit {
	switch setting {
	case "concurrency":
		return metric.Users
	case "rate":
		return metric.RequestsPerSecond
	}
	return metric.Unit(setting)
}

// capacities judges each search by its outcome. Its steps depend on the server, so they do not pair up.
func (j *judge) capacities() {
	var names []string
	for _, r := range j.runs {
		for i := range r.Report.Phases {
			if p := &r.Report.Phases[i]; stats.SearchStep(p) {
				names = appendNew(names, p.Plan.Series.Name)
			}
		}
		for _, c := range r.Report.Capacities {
			names = appendNew(names, c.Name)
		}
	}
	for _, name := range names {
		var found []*report.Capacity
		for i, r := range j.runs {
			if k := slices.IndexFunc(r.Report.Capacities, func(c report.Capacity) bool { return c.Name == name }); k >= 0 {
				found = append(found, &r.Report.Capacities[k])
			} else {
				j.refuse("phase-missing", name, "The run of %s has no outcome of this search.", j.nameOf(i))
			}
		}
		last := len(found) - 1
		if len(found) == len(j.runs) {
			j.capacity(found[:last], found[last])
		}
	}
}

func (j *judge) capacity(baselines []*report.Capacity, own *report.Capacity) {
	barred := j.checkBestSteps(baselines, own)
	for _, w := range j.capacityWants(own, len(baselines) > 0) {
		j.used(w)
		r := j.add(newRule(own.Name, w))
		r.Unit, r.Candidate = capacityUnit(own.Setting), own.Met
		switch {
		case barred != "":
			r.settle(Skipped, barred, "Not judged, since the search is not fit to be (%s).", barred)
		case w.objective != nil:
			capacityObjective(r, bracketOf(own))
		case slices.ContainsFunc(baselines, func(b *report.Capacity) bool { return b.Setting != own.Setting }):
			r.settle(Inconclusive, "one-sided", "The searches varied different settings.")
		default:
			capacityRule(r, baselines, bracketOf(own))
		}
	}
}

// checkBestSteps holds the steps at which the capacities were met to the same checks as any phase, and judges their economics.
func (j *judge) checkBestSteps(baselines []*report.Capacity, own *report.Capacity) (barred string) {
	m := &match{name: own.Name, candidate: j.find(j.candidate, own.Phase)}
	for i, b := range baselines {
		m.baselines = append(m.baselines, j.find(j.baselines[i], b.Phase))
	}
	if slices.Contains(m.all(), nil) {
		return ""
	}
	j.verdict.Populations = append(j.verdict.Populations, m.population())
	if j.traffic != nil {
		j.attachTraffic(m)
	}
	j.checkCache(m)
	if own.Setting == "concurrency" || own.Setting == "rate" {
		j.checkTokens(m)
	}
	// The objectives of a search may leave room for failures, which must not buy capacity.
	if len(baselines) > 0 {
		w := j.usual(metric.ErrorRate, "")
		w.guard = true
		j.errorRate(m, w, j.add(newRule(own.Name, w)))
	}
	for _, w := range j.wanted(m) {
		if w.metric.Economy != nil {
			_ = j.measure(m, w) // Only a percentile can fail.
		}
	}
	return m.barred
}

func (j *judge) capacityWants(c *report.Capacity, compared bool) []want {
	var wants []want
	names := func(s *policy.Selector) bool { return s.Metric == metric.Capacity && s.Phase.Matches(c.Name) }
	w := j.usual(metric.Capacity, "")
	for i := range j.policy.Rules {
		if r := &j.policy.Rules[i]; names(&r.Selector) {
			w.override(r, true)
		}
	}
	if compared && (j.policy.DefaultRules || len(w.from) > 0) {
		wants = append(wants, w)
	}
	for i := range j.policy.Objectives {
		if o := &j.policy.Objectives[i]; names(&o.Selector) && o.Unit == capacityUnit(c.Setting) {
			wants = append(wants, want{metric: metric.Capacity, objective: o, advisory: o.Advisory, from: []*policy.Selector{&o.Selector}})
		}
	}
	return wants
}

func capacityObjective(r *Rule, own bracket) {
	if !math.IsInf(own.high, 0) {
		r.Interval = &stats.Interval{Low: own.low, High: own.high}
	}
	switch {
	case own.low >= *r.Limit:
		r.settle(Pass, "within", "The search met the objective.")
	case own.high < *r.Limit || own.high == *r.Limit && r.Unit != metric.Users:
		r.settle(Fail, "objective-missed", "The search missed at a load no greater than the objective.")
	default:
		r.settle(Inconclusive, "coarse-search", "The search did not try the objective's load. Search more finely, or further.")
	}
}

// capacityRule compares brackets. That of several baselines spans them all.
func capacityRule(r *Rule, baselines []*report.Capacity, own bracket) {
	theirs, best := bracket{math.Inf(1), 0}, 0.0
	for _, c := range baselines {
		b := bracketOf(c)
		theirs, best = bracket{min(theirs.low, b.low), max(theirs.high, b.high)}, max(best, b.low)
	}
	if theirs.low <= 0 {
		r.settle(Inconclusive, "one-sided", "A baseline met its objectives at no load, so it has no capacity to compare with.")
		return
	}
	r.Baseline = &theirs.low
	if own.low > 0 {
		r.Change = new(own.low/theirs.low - 1)
	}
	worst, kindest := own.low/theirs.high-1, own.high/theirs.low-1
	if !math.IsInf(kindest, 0) {
		r.Interval = &stats.Interval{Low: worst, High: kindest}
	}
	switch limit := -*r.Tolerance - slack; {
	case worst >= limit:
		r.settle(Pass, "within", "Within the tolerance wherever in their brackets the capacities lie.")
	case own.low >= best:
		r.settle(Pass, "matched", "The candidate met every load that the baseline met. A loss between the search's steps, or beyond its end, would not show.")
	case kindest < limit:
		r.settle(Fail, "regressed", "Beyond the tolerance wherever in their brackets the capacities lie.")
	default:
		r.settle(Inconclusive, "coarse-search", "The brackets are too wide to tell. Search more finely.")
	}
}
