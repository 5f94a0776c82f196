package gate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/analysis/stats"
)

// The points by which each kind of slow request may grow. Each is about the least that a thousand
// requests to a real engine can rule out.
var tailPoints = map[string]float64{policy.OverP95: 0.04, policy.OverP99: 0.02, policy.Outliers: 0.025, policy.Stalls: 0}

const (
	// An outlier takes outlierFactor times as long as its twin, and is among the slowest outlierShare of
	// both runs. On a batching engine a request twice as slow as its twin is common, but seldom slow in itself.
	outlierFactor = 2.3
	outlierShare  = 0.15
	// A stream that is sent all at its end keeps its reader waiting almost twice as long as an even one.
	heldBackFactor = 1.5
	// A stall is longer than stallFactor times the baseline's p99, and longer than it by stallMS.
	stallFactor = 3
	stallMS     = 500
	// fewestSlow is the number of slow requests that a whole run cannot tell from none.
	fewestSlow = 5
)

// beyond returns the time from which a figure is worse than ms by more than its tolerance.
func (w want) beyond(ms float64) float64 { return max(ms*(1+w.tolerance), ms+w.minDifference) }

// tailTest compares the baseline's share beyond its own percentile with the candidate's share beyond
// that percentile and the tolerance. The error of a share does not depend on the shape of the tail.
func (j *judge) tailTest(m *match, w want, r *Rule, figure *metric.Metric) (*test, error) {
	percentile := map[string]string{policy.OverP95: "p95", policy.OverP99: "p99"}[w.statistic]
	var level float64
	var theirs []*stats.Share
	for _, b := range m.baselines {
		at, err := b.Sample(figure, percentile)
		if at == nil || figure.In(m.candidate.Phase).Count == 0 {
			return nil, err
		}
		share, err := b.Over(figure, at.Value)
		if err != nil {
			return nil, err
		}
		theirs = append(theirs, share)
		level += math.Log(max(at.Value, 0.001)) / float64(len(m.baselines))
	}
	if !carries(figure, percentile, m.all()) {
		r.Kind, r.Unit, r.Tolerance = Absolute, metric.Share, nil
		r.settle(Skipped, "too-few-samples", "There are too few samples for a %s.", percentile)
		return nil, nil
	}
	if l := j.learn(series.Key{Phase: m.name, Metric: figure.Name, Statistic: percentile}, 0); l != nil {
		level = math.Log(l.baseline)
	}
	edge := w.beyond(math.Exp(level))
	if figure == metric.ITL {
		edge *= m.bunching
	}
	own, err := m.candidate.Over(figure, edge)
	if err != nil {
		return nil, err
	}
	r.EdgeMS = &edge
	return j.slowShareTest(m, w, r, func(allowance float64) *stats.Gap {
		share := own
		if allowance > 1 {
			share, _ = m.candidate.Over(figure, edge*allowance) // its histograms were read above
		}
		return stats.Difference(theirs, share, j.pairing())
	}), nil
}

// stallTest counts the stalls on either side.
func (j *judge) stallTest(m *match, w want, r *Rule, figure *metric.Metric) *test {
	twins := m.twins(figure, "")
	if len(twins) == 0 {
		return nil
	}
	var values []float64
	for _, t := range twins {
		values = append(values, t.Baseline)
	}
	p99 := slowest(values, 0.01)
	edge := max(stallFactor*p99, p99+stallMS, w.beyond(p99))
	r.EdgeMS = &edge
	return j.twinShareTest(m, w, r, twins, func(own, _ float64) bool { return own > edge })
}

// outlierTest counts the outliers on either side.
func (j *judge) outlierTest(m *match, w want, r *Rule, figure *metric.Metric) *test {
	twins, factor := j.fairTwins(m, figure, ""), outlierFactor
	switch {
	case figure == metric.CharsPerToken:
		twins = twinsOf(m.pairs, "", func(r *request) float64 { return 1 / r.figure(figure) })
		w.minDifference = 0
	case figure == metric.Delivery:
		// Against its own pace, so that only holding back counts, and only as far as speed does not make up for it.
		twins = twinsOf(m.pairs, "", func(r *request) float64 { return r.figure(figure) / r.figure(metric.TPOT) })
		for i := range twins {
			twins[i].Candidate *= min(m.typical[metric.TPOT].Ratio, 1)
		}
		factor, w.minDifference = heldBackFactor, 0
	case !m.lengthsVary:
		// A round in which every request is slow is more often the host's doing than the server's, and is
		// left to the other rules.
		stats.LevelUnits(twins, j.fairTwins(m, metric.E2E, ""))
	}
	if len(twins) == 0 {
		return nil
	}
	var values []float64
	for _, t := range twins {
		values = append(values, t.Baseline, t.Candidate)
	}
	edge := slowest(values, outlierShare)
	return j.twinShareTest(m, w, r, twins, func(own, twin float64) bool { return own >= edge && own > max(factor*twin, w.beyond(twin)) })
}

// slowest returns the value from which the given share is counted. It sorts the values.
func slowest(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(float64(len(values)-1)*(1-share))]
}

func (j *judge) twinShareTest(m *match, w want, r *Rule, twins []stats.Twin, slow func(own, twin float64) bool) *test {
	return j.slowShareTest(m, w, r, func(allowance float64) *stats.Gap {
		allowed := slices.Clone(twins)
		for i := range allowed {
			allowed[i].Candidate /= allowance
		}
		theirs, own := sharesOf(allowed, slow)
		return stats.Difference([]*stats.Share{theirs}, own, j.pairing())
	})
}

// slowShareTest holds the growth of a share of slow requests to its points. gap gives that growth
// once the candidate's times are divided by an allowance, which is how drift is kept from failing it.
func (j *judge) slowShareTest(m *match, w want, r *Rule, gap func(allowance float64) *stats.Gap) *test {
	g := gap(1)
	limit := tailPoints[w.statistic]
	if limit > 0 {
		// A run that could never rule so few out is held to what it can, and the verdict says how many.
		limit = min(max(limit, fewestSlow/(float64(g.Candidate.Total)/float64(max(len(m.baselines), 1))*j.look.toCome)), 1)
	}
	r.Kind, r.Unit, r.Tolerance = Absolute, metric.Share, &limit
	r.Baseline, r.Candidate, r.Change = new(g.Baseline.Value()), new(g.Candidate.Value()), &g.Difference
	r.Units, r.Paired = m.candidate.Units(), j.verdict.Evidence.Interleaved
	t := &test{rule: r, estimate: g.Difference, limit: limit, interval: g.ByUnits}
	// Drift changes speed, and neither the shape of a stream nor its text.
	if d := m.driftFor(w); d.fail > 0 && w.metric != metric.Delivery && w.metric.IsTime() {
		t.kindest = gap(math.Exp(d.fail)).ByUnits
	}
	return t
}
