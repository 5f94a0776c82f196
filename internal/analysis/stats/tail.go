package stats

import (
	"math"

	"github.com/assay/assay/internal/analysis/metric"
)

// ShareOf returns the share that has the given counts and totals in each unit of evidence.
func ShareOf(counts, totals []int64) *Share {
	s := new(Share)
	var parts []part
	for i, total := range totals {
		s.Count += counts[i]
		s.Total += total
		if total > 0 {
			parts = append(parts, part{unitID(i), float64(counts[i]), float64(total)})
		}
	}
	if len(parts) > 1 {
		_, s.without = leaveOut(parts)
	}
	return s
}

// Over returns the share of a latency's samples that are longer than ms.
func (p *Phase) Over(m *metric.Metric, ms float64) (*Share, error) {
	pl, err := p.pooled(m)
	if err != nil {
		return nil, err
	}
	// A bucket is named by its highest value, so the one that holds ms counts as not longer.
	us := int64(min(math.Round(1000*ms*(1+1.0/1024)), 1e18))
	counts, totals := make([]int64, p.Units()), make([]int64, p.Units())
	for i, unit := range pl.units {
		totals[pl.ids[i]] = unit.total()
		counts[pl.ids[i]] = unit.total() - unit.upTo(us)
	}
	return ShareOf(counts, totals), nil
}

// ByUnits returns an interval for a difference of shares from how it varies between units, so that
// what two paired runs have in common cancels. It is nil with fewer than two units.
//
// Rare events may not vary at all. So the margin below is at least that of counts which come singly,
// and the margin above at least the share that could have been missed altogether.
func (g *Gap) ByUnits(alpha float64) *Interval {
	if g.within.df == 0 {
		return nil
	}
	m := g.within.margin(alpha)
	b, c := g.Baseline, g.Candidate
	singly := Normal(alpha) * math.Sqrt(b.Value()/float64(b.Total)+c.Value()/float64(c.Total))
	missed := -math.Log(alpha) / float64(c.Total)
	return &Interval{max(g.Difference-max(m, singly), -1), min(g.Difference+max(m, missed), 1)}
}

// ByCounts is Interval without its widening for clusters.
func (g *Gap) ByCounts(alpha float64) Interval {
	return (&Gap{Baseline: g.Baseline, Candidate: g.Candidate, Difference: g.Difference}).Interval(alpha)
}
