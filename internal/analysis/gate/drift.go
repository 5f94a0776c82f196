package gate

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
)

// A drift holds the margins, in logs, that allow for what differs between separate runs of one server.
// More rounds cannot narrow them.
type drift struct{ pass, fail float64 }

func (d drift) atLeast(o drift) drift { return drift{max(d.pass, o.pass), max(d.fail, o.fail)} }

const (
	// driftAlpha is the chance that drift alone goes beyond the margin for a failure. Drift is mostly
	// common to all figures, so it is not divided among the rules.
	driftAlpha = 0.002
	// mostUnmeasured bounds the drift that is inferred from rounds, as a standard deviation. They also
	// differ where a regression strikes only some of them.
	mostUnmeasured = 0.2
)

// driftOf returns the drift of a figure, of which there is none between runs that took turns.
//
// One baseline cannot show it. But a server whose rounds differ does not hold its speed from one run to
// the next either: over restarts of a real engine, the two spreads were alike. So the spread between
// rounds stands for it, unless the policy gives it. A pass leaves out the part that the scatter of single
// requests explains, since that does not last.
func (j *judge) driftOf(m *match, of *metric.Metric) (d drift) {
	change := m.typical[of]
	if j.verdict.Evidence.Interleaved || change == nil {
		return d
	}
	further := math.Sqrt(1 + 1/float64(len(m.baselines)))
	pass, fail := min(change.Wander, mostUnmeasured), min(change.Spread, mostUnmeasured)
	if j.policy.RunNoise > 0 {
		pass = math.Hypot(j.policy.RunNoise*further, change.Spread/math.Sqrt(float64(change.Units)))
		fail = pass
	}
	d = drift{stats.Normal(falsePass) * pass, stats.Normal(driftAlpha) * fail}
	if len(m.baselines) < 2 {
		return d
	}
	var levels []float64
	for _, b := range m.traffic[:len(m.baselines)] {
		twins := twinsOf(pairs(b.requests, m.own().requests, false), "", func(r *request) float64 { return r.figure(of.Under(m.scheduled())) })
		if against := stats.TypicalOf(twins, false); against != nil {
			levels = append(levels, math.Log(against.Ratio))
		}
	}
	if len(levels) < 2 {
		return d
	}
	spread := stat.StdDev(levels, nil)
	return d.atLeast(drift{stats.RunMargin(spread, len(levels), falsePass), stats.RunMargin(spread, len(levels), driftAlpha)})
}
