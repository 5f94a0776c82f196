package stats

import (
	"math"

	"github.com/assay/assay/report"
)

// A Share is a count out of a total, such as the requests that failed.
type Share struct {
	Count, Total int64
	without      series
}

// Value returns the share, from 0 to 1. It is 0 where the total is.
func (s *Share) Value() float64 { return float64(s.Count) / float64(max(s.Total, 1)) }

// ErrorRate returns the share of the planned requests that did not succeed: those that failed,
// were never sent, or were cancelled. Those that the workload itself cancels are left out.
func (p *Phase) ErrorRate() *Share { return p.share(errorsIn) }

// NoText returns the share of the successful requests whose answers had no text.
func (p *Phase) NoText() *Share {
	return p.share(func(c report.Counts) (count, total int64) { return c.NoText, c.OK })
}

// Errors is ErrorRate for counts that are not divided into rounds.
func Errors(c report.Counts) *Share {
	count, total := errorsIn(c)
	return &Share{Count: count, Total: total}
}

func (p *Phase) share(in func(report.Counts) (count, total int64)) *Share {
	s := new(Share)
	s.Count, s.Total = in(p.Requests)
	parts := p.parts(func(r *report.Round) (float64, float64) {
		count, total := in(r.Requests)
		return float64(count), float64(total)
	})
	if len(parts) > 1 {
		_, s.without = leaveOut(parts)
	}
	return s
}

func errorsIn(c report.Counts) (count, total int64) {
	total = c.Planned - c.CancelledByPlan
	return total - c.OK, total
}

// Interval returns an interval that misses at each end with chance alpha. It is Wilson's, widened
// to the jackknife's where the counts come in clusters.
func (s *Share) Interval(alpha float64) Interval {
	in := s.wilson(alpha)
	if n := len(s.without.values); n > 1 {
		m := spread{s.without.variance(), float64(n - 1)}.margin(alpha)
		in = Interval{max(min(in.Low, s.Value()-m), 0), min(max(in.High, s.Value()+m), 1)}
	}
	// A share that was seen at all is not zero, however it clusters.
	if s.Count > 0 {
		in.Low = max(in.Low, alpha/float64(s.Total))
	}
	return in
}

func (s *Share) wilson(alpha float64) Interval {
	if s.Total <= 0 {
		return Interval{0, 1}
	}
	n, p, z := float64(s.Total), s.Value(), Normal(alpha)
	centre := (p + z*z/(2*n)) / (1 + z*z/n)
	half := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return Interval{max(min(centre-half, p), 0), min(max(centre+half, p), 1)}
}

// A Gap is a candidate's share less a baseline's.
type Gap struct {
	// Baseline pools the counts of the baselines.
	Baseline, Candidate *Share
	Difference          float64
	within              spread
}

// Difference compares a candidate's share with that of one or more baselines.
func Difference(baselines []*Share, candidate *Share, o Options) *Gap {
	g := &Gap{Baseline: new(Share), Candidate: candidate}
	var without []series
	fewest := len(candidate.without.values)
	for _, b := range baselines {
		g.Baseline.Count += b.Count
		g.Baseline.Total += b.Total
		without = append(without, b.without)
		fewest = min(fewest, len(b.without.values))
	}
	g.Difference = candidate.Value() - g.Baseline.Value()
	if fewest > 1 {
		g.within, _ = o.within(without, candidate.without)
	}
	return g
}

// Interval returns an interval for the difference that misses at each end with chance alpha. It is
// Newcombe's, widened to the jackknife's where the counts come in clusters.
func (g *Gap) Interval(alpha float64) Interval {
	b, c := g.Baseline.wilson(alpha), g.Candidate.wilson(alpha)
	below := math.Hypot(g.Candidate.Value()-c.Low, b.High-g.Baseline.Value())
	above := math.Hypot(c.High-g.Candidate.Value(), g.Baseline.Value()-b.Low)
	if g.within.df > 0 {
		m := g.within.margin(alpha)
		below, above = max(below, m), max(above, m)
	}
	return Interval{max(g.Difference-below, -1), min(g.Difference+above, 1)}
}
