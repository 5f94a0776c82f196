package gate

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
)

// measure adds the rule for one want.
func (j *judge) measure(m *match, w want) error {
	r := j.add(newRule(m.name, w))
	switch w.metric {
	case metric.ErrorRate:
		j.errorRate(m, w, r)
		return nil
	case metric.Valid, metric.ToolCalls:
		j.validity(m, w, r)
		return nil
	case metric.Goodput:
		j.goodput(m, w, r)
		return nil
	}
	sides := m.all()
	if w.objective != nil {
		sides = []*stats.Phase{m.candidate}
	}
	figure := m.figure(w, r, sides)
	if m.barred != "" {
		j.used(w)
		r.settle(Skipped, m.barred, "Not judged, since the phase is not fit to be (%s).", m.barred)
		return nil
	}
	if figure == metric.Session && j.tooManyUnfinished(r, sides) {
		j.used(w)
		return nil
	}
	samples := make([]*stats.Sample, len(sides))
	for i, p := range sides {
		var err error
		if samples[i], err = p.Sample(figure, r.Statistic); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(samples, func(s *stats.Sample) bool { return s != nil }) {
		r.settle(Skipped, "absent", "No run has this figure in this phase.")
		return nil
	}
	j.used(w)
	if i := slices.Index(samples, nil); i >= 0 {
		r.settle(Inconclusive, "one-sided", "The run of %s lacks this figure, and another has it.", j.nameOf(i))
		return nil
	}
	t := j.sampleTest(m, w, r, samples)
	if !w.metric.PerRequest() || j.carried(m, w, t, sides) {
		j.tests = append(j.tests, t)
	}
	return nil
}

func newRule(phase string, w want) *Rule {
	r := &Rule{Phase: phase, Metric: w.metric.Name, Statistic: w.statistic, Asked: w.statistic, Kind: Relative, Advisory: w.advisory}
	switch o := w.objective; {
	case o == nil:
		r.Tolerance = &w.tolerance
	case o.AtLeast:
		r.Kind, r.Limit, r.Unit = AtLeast, new(o.Limit), o.Unit
	default:
		r.Kind, r.Limit, r.Unit = AtMost, new(o.Limit), o.Unit
	}
	return r
}

// figure returns the metric of the reports that stands for a want, and names it in the rule.
func (m *match) figure(w want, r *Rule, sides []*stats.Phase) *metric.Metric {
	figure := w.metric.Under(m.scheduled())
	switch {
	case figure == metric.TokenRate && w.objective == nil && !slices.ContainsFunc(sides, func(p *stats.Phase) bool { return !p.AllAudio() }):
		figure = metric.AudioRate
	case figure == metric.TokenRate:
		uncounted := slices.ContainsFunc(sides, func(p *stats.Phase) bool { return p.Throughput.OutputTokens == nil })
		if w.objective == nil && uncounted || w.objective != nil && w.objective.Unit == metric.RequestsPerSecond {
			figure = metric.RequestRate
		}
	case figure.StartUS != nil:
		r.Statistic = "mean"
	case figure.PerRequest() && w.statistic != "mean" && w.objective == nil:
		r.Statistic = fallback(figure, w.statistic, sides)
	}
	r.Metric, r.Unit = figure.Name, figure.Unit
	return figure
}

var percentiles = []string{"p50", "p90", "p95", "p99"}

func carries(figure *metric.Metric, statistic string, sides []*stats.Phase) bool {
	return !slices.ContainsFunc(sides, func(p *stats.Phase) bool { return slices.Contains(figure.In(p.Phase).TooFew, statistic) })
}

// fallback returns the highest percentile up to the one asked that every side carries, or the median.
func fallback(figure *metric.Metric, asked string, sides []*stats.Phase) string {
	i := max(slices.Index(percentiles, asked), 0)
	for i > 0 && !carries(figure, percentiles[i], sides) {
		i--
	}
	return percentiles[i]
}

// carried reports whether a latency's test is to go ahead. If not, it settles the rule.
func (j *judge) carried(m *match, w want, t *test, sides []*stats.Phase) bool {
	r := t.rule
	figure := w.metric.Under(m.scheduled())
	if r.Statistic != r.Asked {
		r.Reason = fmt.Sprintf("Too few samples for %s, so %s stands in. ", r.Asked, r.Statistic)
		j.note("fallback", m.name, "Where the samples are too few for %s, %s is judged instead.", r.Asked, r.Statistic)
		if j.covered(m, w, r, sides) {
			r.settle(Skipped, "covered", "Another rule judges that.")
			return false
		}
	}
	if carries(figure, r.Statistic, sides) {
		return true
	}
	// A lower percentile would meet an objective more easily, so it cannot stand in for one.
	const beyond = 5
	need, have := int64(beyond*100/(100-stats.PercentOf(r.Statistic))), figure.In(m.candidate.Phase).Count
	for _, p := range sides {
		have = min(have, figure.In(p.Phase).Count)
	}
	r.settle(Inconclusive, "too-few-samples", "%s needs %d samples, and there are %d.", r.Statistic, need, have)
	j.ask(t, int(((need-have)*int64(r.Units)+have-1)/max(have, 1)))
	return false
}

// covered reports whether another comparison judges the statistic that r fell back to, at least as strictly.
func (j *judge) covered(m *match, w want, r *Rule, sides []*stats.Phase) bool {
	return slices.ContainsFunc(j.comparisons(m), func(o want) bool {
		if o.metric != w.metric || o.statistic == w.statistic || o.statistic == "mean" || o.tolerance > w.tolerance || o.minDifference > w.minDifference {
			return false
		}
		if o.advisory && !w.advisory || j.traffic != nil && w.written && !o.written { // It would not decide in this one's place.
			return false
		}
		// Of two that are alike, the lower one is judged.
		alike := o.tolerance == w.tolerance && o.minDifference == w.minDifference
		return fallback(o.metric.Under(m.scheduled()), o.statistic, sides) == r.Statistic && (!alike || o.statistic < w.statistic)
	})
}

func (j *judge) pairing() stats.Options {
	if j.verdict.Evidence.Interleaved {
		return stats.Options{Pairing: stats.Interleaved}
	}
	o := stats.Options{Pairing: stats.SamePlan, RunNoise: j.policy.RunNoise}
	if slices.ContainsFunc(j.baselines, func(b analysis.Run) bool { return b.Report.Run.Digest != j.candidate.Report.Run.Digest }) {
		o.Pairing = stats.Independent
	}
	return o
}

// sampleTest takes the candidate's sample last.
func (j *judge) sampleTest(m *match, w want, r *Rule, samples []*stats.Sample) *test {
	baselines, own := samples[:len(samples)-1], samples[len(samples)-1]
	r.Candidate, r.Units = &own.Value, own.Units
	t := &test{rule: r, higherIsBetter: w.metric.HigherIsBetter}
	if w.metric.StartUS != nil {
		t.unit = "start"
	}
	if w.objective != nil {
		t.estimate, t.limit, t.neutral, t.interval = own.Value, *r.Limit, *r.Limit, own.Interval
		return t
	}
	c := stats.Ratio(baselines, own, j.pairing())
	r.Baseline, r.Change, r.Units, r.Paired = &c.Baseline, new(c.Ratio-1), c.Units, c.Paired
	t.ratio, t.estimate, t.neutral, t.interval, t.between = true, c.Ratio, 1, c.Interval, c.DriftMargin
	j.learnSample(t)
	if t.higherIsBetter {
		t.limit = 1 - w.tolerance
		if m.scheduled() {
			t.excuse = func(float64) (string, string) {
				return "scheduled", "Within the tolerance. The schedule sets throughput, and falling behind it shows in the latencies from plan."
			}
		}
		return t
	}
	t.limit = 1 + w.tolerance
	if floor := 1 + w.minDifference/max(c.Baseline, 0.001); floor > t.limit {
		t.limit = floor
		r.Reason += fmt.Sprintf("The tolerance here is the smallest difference, %g ms. ", w.minDifference)
	}
	t.excuse = func(alpha float64) (string, string) {
		// Near zero a ratio is wild, while the difference is plainly small.
		if in := own.Interval(alpha); in != nil && in.High <= w.minDifference {
			return "negligible", "The whole figure is less than that."
		}
		return "", ""
	}
	return t
}

func (j *judge) errorRate(m *match, w want, r *Rule) {
	own := m.candidate.ErrorRate()
	r.Unit, r.Units = metric.Share, m.candidate.Units()
	if w.objective == nil {
		r.Kind = Absolute
	}
	if own.Total == 0 {
		r.settle(Skipped, "absent", "The phase has no request that was meant to succeed.")
		return
	}
	j.used(w)
	if w.guard {
		j.guards++
	}
	t := shareTest(r, own, own.Count == 0, "No request failed.")
	if w.objective == nil {
		var shares []*stats.Share
		for _, p := range m.all() {
			shares = append(shares, p.ErrorRate())
		}
		excuse := t.excuse
		t = j.gapTest(r, shares, w.tolerance)
		t.excuse = excuse
	}
	j.tests = append(j.tests, t)
}

func (j *judge) goodput(m *match, w want, r *Rule) {
	g := m.candidate.Goodput
	if g == nil || g.Judged == 0 {
		r.settle(Skipped, "absent", "The scenario gives this phase no objectives, so it has no goodput.")
		return
	}
	j.used(w)
	r.Units = m.candidate.Units()
	j.tests = append(j.tests, shareTest(r, &stats.Share{Count: g.Good, Total: g.Judged}, g.Good == g.Judged, "Every request was good."))
}

// shareTest holds a share against the rule's limit, if it has one. A flawless count passes however
// wide its interval is: it would take thousands of requests to prove a rate of failures under 1%,
// and where nothing failed, nothing was gained by failing.
func shareTest(r *Rule, s *stats.Share, flawless bool, why string) *test {
	r.Candidate = new(s.Value())
	t := &test{rule: r, estimate: s.Value(), higherIsBetter: r.Kind == AtLeast}
	t.interval = func(alpha float64) *stats.Interval { return new(s.Interval(alpha)) }
	if r.Limit != nil {
		t.limit, t.neutral = *r.Limit, *r.Limit
	}
	if flawless {
		t.excuse = func(float64) (string, string) { return "flawless", why }
	}
	return t
}
