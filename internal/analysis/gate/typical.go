package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
)

// weighPhase works out what several rules of a phase need to know.
func (j *judge) weighPhase(m *match) {
	m.typical = map[*metric.Metric]*stats.Typical{}
	m.drift = map[*metric.Metric]drift{}
	m.learned = map[*metric.Metric]*learned{}
	for _, of := range []*metric.Metric{metric.E2E, metric.TTFT, metric.TPOT} {
		m.typical[of] = stats.TypicalOf(j.fairTwins(m, of.Under(m.scheduled()), ""), j.verdict.Evidence.Interleaved)
		if j.learnTypical(m, of) {
			continue
		}
		m.drift[of] = j.driftOf(m, of)
		// What drifts is mostly the machine, which bears on every figure, so none is taken to drift less
		// than E2E, unless that varies with the lengths of the answers.
		if !m.lengthsVary {
			m.drift[of] = m.drift[of].atLeast(m.drift[metric.E2E])
		}
	}

	m.bunching = 1
	perBurst := func(t *traffic) float64 { return float64(t.streamed) / float64(max(t.bursts, 1)) }
	if pace, ratio := m.typical[metric.TPOT], perBurst(m.own())/perBurst(m.traffic[0]); pace != nil && pace.Ratio <= 1 && ratio > 1.1 {
		m.bunching = min(ratio, mostBunching)
	}
}

// mostBunching is more tokens than a step of speculative decoding gives.
const mostBunching = 16

// measureTwins adds the rule for one want on twins, tails or counts.
func (j *judge) measureTwins(m *match, w want) error {
	r := newRule(m.name, w)
	figure := w.metric.Under(m.scheduled())
	r.Metric, r.Unit = figure.Name, figure.Unit
	var t *test
	var err error
	switch {
	case m.barred != "":
		j.used(w)
		return nil
	case w.statistic == policy.Typical:
		t = j.typicalTest(m, w, r, "")
	case w.statistic == policy.Outliers:
		t = j.outlierTest(m, w, r, figure)
	case w.statistic == policy.Stalls:
		t = j.stallTest(m, w, r, figure)
	case w.statistic == "":
		t = j.countTest(m, w, r)
	default:
		t, err = j.tailTest(m, w, r, figure)
	}
	if t == nil {
		if r.Verdict != "" {
			j.used(w)
			j.add(r)
		}
		return err
	}
	j.used(w)
	t.role = w.role
	if w.guard {
		j.guards++
	}
	if w.written || w.role != watched || j.standsOut(m, w, t) {
		j.add(r)
		j.tests = append(j.tests, t)
	}
	return nil
}

// standsOut reports whether a watched figure is worth a row. One that is a variant or a part of another
// must be beyond its tolerance, and not merely because the other is. Those without a row still count as tried.
func (j *judge) standsOut(m *match, w want, t *test) bool {
	const margin = 1.05
	beyond := t.badness(t.estimate) > t.badness(t.limit)
	switch {
	case j.chosen(t.rule) || w.statistic == "" || w.statistic == policy.Stalls || w.metric == w.parent && t.rule.Group == "":
		return true
	case w.statistic == policy.Outliers:
		whole := slices.IndexFunc(j.rules, func(r *Rule) bool {
			return w.parent != nil && r.Phase == m.name && r.Metric == w.parent.Under(m.scheduled()).Name && r.Statistic == w.statistic
		})
		beyond = beyond && (whole < 0 || t.estimate > max(*j.rules[whole].Change, 0)+t.limit)
	default:
		whole := m.typical[paced(w.parent)]
		beyond = beyond && (whole == nil || whole.Ratio <= t.limit || t.estimate > margin*whole.Ratio)
	}
	if !beyond {
		j.unlisted++
	}
	return beyond
}

// typicalTest compares the typical request of a phase, or of one of its groups. It is nil without twins.
func (j *judge) typicalTest(m *match, w want, r *Rule, group string) *test {
	change, known := m.typical[w.metric]
	if !known || group != "" {
		change = stats.TypicalOf(j.fairTwins(m, w.metric.Under(m.scheduled()), group), j.verdict.Evidence.Interleaved)
		m.learned[paced(w.parent)].follow(change)
	}
	if change == nil {
		return nil
	}
	r.Baseline, r.Candidate, r.Change = &change.Baseline, new(change.Baseline*change.Ratio), new(change.Ratio-1)
	r.Units, r.Paired = change.Units, true
	t := &test{rule: r, ratio: true, estimate: change.Ratio, neutral: 1, interval: change.Interval, higherIsBetter: w.metric.HigherIsBetter}
	if t.higherIsBetter {
		t.limit = 1 - w.tolerance
		return t
	}
	t.drift = m.driftFor(w)
	t.limit = 1 + w.tolerance
	if group == "" {
		t.learned = m.learned[w.metric]
	}
	// A slow wander of one server's speed hides in a few rounds, and would pass one that is just beyond the
	// tolerance. So a pass must be clear of that by a part of the spread between rounds, and an early one by more.
	t.leastMargin = min(0.75*change.Spread, math.Log(t.limit)/3.5) * math.Sqrt(j.look.toCome)
	if floor := 1 + w.minDifference/change.Baseline; floor > t.limit {
		t.limit = floor
		r.Reason = fmt.Sprintf("The tolerance here is the smallest difference, %g ms. ", w.minDifference)
	}
	return t
}

// driftFor returns the drift of the figure that a want is about, or of the one that it follows.
func (m *match) driftFor(w want) drift {
	for _, of := range []*metric.Metric{w.metric, w.parent} {
		if d, ok := m.drift[paced(of)]; ok {
			return d
		}
	}
	return m.drift[metric.E2E]
}

// kinds watches each group of a phase, such as an entry of a mix or a turn, since a small one that
// suffers hardly moves the whole.
func (j *judge) kinds(m *match, classic []want) {
	for _, g := range m.candidate.Groups {
		j.kindErrors(m, g, classic)
		if m.barred != "" || !j.policy.DefaultRules {
			continue
		}
		for _, u := range usualRulesOf(g.Requests) {
			if u.role != typical || u.metric == metric.E2E && metric.TTFT.AppliesTo(g.Requests) {
				continue
			}
			w := j.inherited(u, classic)
			r := newRule(m.name, w)
			r.Metric, r.Unit, r.Group = w.metric.Under(m.scheduled()).Name, w.metric.Unit, g.Name
			if t := j.typicalTest(m, w, r, g.Name); t != nil && j.standsOut(m, w, t) {
				t.role = watched
				j.add(r)
				j.tests = append(j.tests, t)
			}
		}
	}
}
