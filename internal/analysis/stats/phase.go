// Package stats gives the figures of a phase, and the changes between runs, with intervals.
//
// Requests that are close in time share their noise, so the unit of evidence is the round, or the
// block where the server was started anew for each. Errors come from leaving out one unit at a time.
package stats

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/report"
)

// A Phase is a report's phase, divided into units of evidence. It is not safe for concurrent use.
type Phase struct {
	*report.Phase
	// Decode reads a histogram. It is report.Summary.Buckets unless it is replaced.
	Decode func(report.Summary) ([]report.Bucket, error)

	// units holds the rounds of each unit.
	units [][]*report.Round
	pools map[*metric.Metric]*pool
}

// A unitID is a unit's place in its phase, by which the units of two runs are paired.
type unitID int

// Of divides a phase of the given run into its units.
func Of(run *report.Run, phase *report.Phase) *Phase {
	p := &Phase{Phase: phase, Decode: report.Summary.Buckets, pools: map[*metric.Metric]*pool{}}
	byBlock := run.Interleaving != nil && run.Interleaving.Restarted
	type key struct{ block, round int }
	place := map[key]int{}
	for i := range phase.Rounds {
		round := &phase.Rounds[i]
		id := key{round.Block, round.Round}
		if byBlock {
			id.round = 0
		}
		if _, ok := place[id]; !ok {
			place[id] = len(p.units)
			p.units = append(p.units, nil)
		}
		p.units[place[id]] = append(p.units[place[id]], round)
	}
	return p
}

// SearchStep reports whether a phase is a step of a capacity search. Those depend on the server, so runs do not share them.
func SearchStep(p *report.Phase) bool { return p.Plan.Series != nil && p.Plan.Series.Search }

// Units returns the number of units of evidence.
func (p *Phase) Units() int { return len(p.units) }

// Sample returns a statistic of a metric, such as p95, or nil where the phase has none. Any statistic
// that is not a percentile stands for the mean.
func (p *Phase) Sample(m *metric.Metric, statistic string) (*Sample, error) {
	if pct := PercentOf(statistic); pct > 0 {
		return p.percentile(m, pct)
	}
	return p.mean(m), nil
}

// PercentOf returns 95 for p95, and 0 for what is not a percentile.
func PercentOf(statistic string) int {
	pct, _ := strconv.Atoi(strings.TrimPrefix(statistic, "p"))
	return pct
}

func (p *Phase) percentile(m *metric.Metric, pct int) (*Sample, error) {
	if pct > 99 || !m.PerRequest() {
		return nil, fmt.Errorf("%s has no p%d", m.Name, pct)
	}
	pl, err := p.pooled(m)
	if err != nil {
		return nil, err
	}
	return pl.percentile(pct), nil
}

func (p *Phase) pooled(m *metric.Metric) (*pool, error) {
	if p.pools[m] == nil {
		pool, err := p.pool(m)
		if err != nil {
			return nil, fmt.Errorf("phase %q, %s: %w", p.Name, m.Name, err)
		}
		p.pools[m] = pool
	}
	return p.pools[m], nil
}

func (p *Phase) mean(m *metric.Metric) *Sample {
	switch {
	case m.Latency != nil:
		return p.weighted(func(r *report.Round) (*float64, int64) {
			s := m.Latency(&r.Latencies)
			return s.Mean, s.Count
		})
	case m.Rate != nil:
		return p.overWindow(m)
	case m.Economy != nil:
		return p.economy(m)
	case m.StartUS != nil:
		return p.overStarts(m)
	}
	return nil
}

// overWindow returns a rate over the steady window, with the value that the report states.
func (p *Phase) overWindow(m *metric.Metric) *Sample {
	value := m.Rate(&p.Throughput)
	s := p.weighted(func(r *report.Round) (*float64, int64) { return m.Rate(&r.Throughput), r.Throughput.WindowUS })
	if value == nil || s == nil {
		return nil
	}
	s.Value = *value
	return s
}

// economy returns a figure of the phase's economics. A cost is averaged as its inverse, the tokens that a
// unit of it buys, which grow with time as a rate does.
func (p *Phase) economy(m *metric.Metric) *Sample {
	if p.Economics == nil || m.Economy(p.Economics) == nil {
		return nil
	}
	s := p.weighted(func(r *report.Round) (*float64, int64) {
		if r.Economics == nil {
			return nil, 0
		}
		value := m.Economy(r.Economics)
		switch {
		case m.HigherIsBetter:
		case value != nil && *value > 0:
			value = new(1 / *value)
		case m.Unit == metric.Money || r.Economics.Watts != nil:
			value = new(0.0) // The round had no tokens.
		}
		return value, r.Throughput.WindowUS
	})
	if s == nil {
		return nil
	}
	s.Value = *m.Economy(p.Economics)
	if !m.HigherIsBetter {
		floats.Scale(-1, s.without.values)
	}
	return s
}

// overStarts takes each start of the engine as a unit of evidence.
func (p *Phase) overStarts(m *metric.Metric) *Sample {
	var parts []part
	for i, start := range p.Starts {
		if us := m.StartUS(&start); us != nil {
			parts = append(parts, part{unitID(i), float64(*us) / 1000, 1})
		}
	}
	return quotient(parts)
}

// A part is one unit's share of a quotient.
type part struct {
	id          unitID
	sum, weight float64
}

func (p *Phase) parts(of func(*report.Round) (sum, weight float64)) []part {
	parts := make([]part, len(p.units))
	for i, rounds := range p.units {
		parts[i].id = unitID(i)
		for _, r := range rounds {
			sum, weight := of(r)
			parts[i].sum += sum
			parts[i].weight += weight
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.weight <= 0 })
}

func (p *Phase) weighted(of func(*report.Round) (value *float64, weight int64)) *Sample {
	return quotient(p.parts(func(r *report.Round) (float64, float64) {
		if value, weight := of(r); value != nil {
			return *value * float64(weight), float64(weight)
		}
		return 0, 0
	}))
}

func quotient(parts []part) *Sample {
	if len(parts) == 0 {
		return nil
	}
	value, without := leaveOut(parts)
	for i, v := range without.values {
		without.values[i] = Log(v)
	}
	return &Sample{Value: value, Units: len(parts), without: without}
}

// leaveOut returns the quotient of all the parts, and of all but each one.
func leaveOut(parts []part) (float64, series) {
	var sum, weight float64
	for _, p := range parts {
		sum += p.sum
		weight += p.weight
	}
	var s series
	for _, p := range parts {
		if rest := weight - p.weight; rest > 0 {
			s.ids = append(s.ids, p.id)
			s.values = append(s.values, (sum-p.sum)/rest)
		}
	}
	return sum / weight, s
}
