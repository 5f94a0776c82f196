package stats

import (
	"math"

	"github.com/assay/assay/report"
)

// Across returns the geometric mean of positive values, each of which is a unit of evidence.
func Across(values []float64) *Sample {
	parts := make([]part, len(values))
	for i, v := range values {
		parts[i] = part{unitID(i), Log(v), 1}
	}
	mean, without := leaveOut(parts)
	s := &Sample{Value: math.Exp(mean), Units: len(values), without: without}
	if len(values) == 1 {
		s.Value = values[0]
	}
	return s
}

// GoodRate returns the good requests a second, as the report states them, given the good requests of each round.
func (p *Phase) GoodRate(good func(*report.Round) int64) *Sample {
	s := p.weighted(func(r *report.Round) (*float64, int64) {
		if r.Throughput.Requests == nil {
			return nil, 0
		}
		return new(*r.Throughput.Requests * float64(good(r)) / float64(max(r.Requests.OK, 1))), r.Throughput.WindowUS
	})
	if s == nil || p.Goodput == nil || p.Goodput.PerSecond == nil {
		return nil
	}
	s.Value = *p.Goodput.PerSecond
	return s
}
