// Package stats gives the figures of a phase, and the changes between runs, with intervals.
//
// Requests that are close in time share their noise, so the unit of evidence is the round, or the
// block where the server was started anew for each. Errors come from leaving out one unit at a time.
package stats

import (
	"fmt"
	"slices"

	"github.com/assay/assay/report"
)

// A Metric is a latency, named as in report.json.
type Metric string

// The latencies that a report keeps for each round.
const (
	TTFT         Metric = "ttft_ms"
	TTFTFromPlan Metric = "ttft_from_plan_ms"
	ITL          Metric = "itl_ms"
	TPOT         Metric = "tpot_ms"
	E2E          Metric = "e2e_ms"
	E2EFromPlan  Metric = "e2e_from_plan_ms"
)

// In returns the metric's summary, which is empty for a metric that is not known.
func (m Metric) In(l *report.Latencies) report.Summary {
	switch m {
	case TTFT:
		return l.TTFT
	case TTFTFromPlan:
		return l.TTFTFromPlan
	case ITL:
		return l.ITL
	case TPOT:
		return l.TPOT
	case E2E:
		return l.E2E
	case E2EFromPlan:
		return l.E2EFromPlan
	}
	return report.Summary{}
}

// A Rate is a throughput, named as in report.json.
type Rate string

// The throughputs.
const (
	Requests     Rate = "requests_per_s"
	InputTokens  Rate = "input_tokens_per_s"
	OutputTokens Rate = "output_tokens_per_s"
	OutputChars  Rate = "output_chars_per_s"
)

// In returns the rate, or nil where it is unknown.
func (r Rate) In(t report.Throughput) *float64 {
	switch r {
	case Requests:
		return t.Requests
	case InputTokens:
		return t.InputTokens
	case OutputTokens:
		return t.OutputTokens
	case OutputChars:
		return t.OutputChars
	}
	return nil
}

// A Decoder returns the buckets of a summary's histogram.
type Decoder func(report.Summary) ([]report.Bucket, error)

// A Phase is a report's phase, divided into units of evidence. It is not safe for concurrent use.
type Phase struct {
	*report.Phase
	// Decode is report.Summary.Buckets unless it is replaced.
	Decode Decoder
	// ByBlock is set where the unit of evidence is the block.
	ByBlock bool

	units []unit
	pools map[Metric]*pool
}

// A unitID is a unit's place in its phase, by which the units of two runs are paired.
type unitID int

type unit struct {
	id     unitID
	rounds []*report.Round
}

// Of divides a phase of the given run into its units.
func Of(run *report.Run, phase *report.Phase) *Phase {
	p := &Phase{Phase: phase, Decode: report.Summary.Buckets, pools: map[Metric]*pool{}}
	p.ByBlock = run.Interleaving != nil && run.Interleaving.Restarted
	type slice struct{ block, round int }
	place := map[slice]int{}
	for i := range phase.Rounds {
		round := &phase.Rounds[i]
		id := slice{round.Block, round.Round}
		if p.ByBlock {
			id.round = 0
		}
		if _, ok := place[id]; !ok {
			place[id] = len(p.units)
			p.units = append(p.units, unit{id: unitID(len(p.units))})
		}
		p.units[place[id]].rounds = append(p.units[place[id]].rounds, round)
	}
	return p
}

// Units returns the number of units of evidence.
func (p *Phase) Units() int { return len(p.units) }

// Percentile returns a percentile of a latency in milliseconds, for pct as in 95, or nil where
// there are no samples.
func (p *Phase) Percentile(m Metric, pct int) (*Sample, error) {
	if pct < 1 || pct > 99 {
		return nil, fmt.Errorf("percentile %d is not from 1 to 99", pct)
	}
	if p.pools[m] == nil {
		pool, err := p.pool(m)
		if err != nil {
			return nil, fmt.Errorf("phase %q, %s: %w", p.Name, m, err)
		}
		p.pools[m] = pool
	}
	return p.pools[m].percentile(pct), nil
}

// Mean returns the mean of a latency in milliseconds, or nil where there are no samples.
func (p *Phase) Mean(m Metric) *Sample {
	return p.weighted(func(r *report.Round) (*float64, int64) {
		s := m.In(&r.Latencies)
		return s.Mean, s.Count
	})
}

// Throughput returns a rate over the steady window, or nil where it is unknown.
func (p *Phase) Throughput(rate Rate) *Sample {
	value := rate.In(p.Phase.Throughput)
	s := p.weighted(func(r *report.Round) (*float64, int64) { return rate.In(r.Throughput), r.Throughput.WindowUS })
	if value == nil || s == nil {
		return nil
	}
	s.Value = *value
	return s
}

// Ready returns the mean time from the engine's start until it was ready, in milliseconds, with
// the start as the unit. It is nil where no start was timed.
func (p *Phase) Ready() *Sample {
	return p.overStarts(func(s report.StartResult) *int64 { return s.ReadyUS })
}

// FirstTTFT is like Ready, for the TTFT of the first request after each start.
func (p *Phase) FirstTTFT() *Sample {
	return p.overStarts(func(s report.StartResult) *int64 { return s.FirstTTFTUS })
}

func (p *Phase) overStarts(of func(report.StartResult) *int64) *Sample {
	var parts []part
	for i, start := range p.Starts {
		if us := of(start); us != nil {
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
	for i, u := range p.units {
		parts[i].id = u.id
		for _, r := range u.rounds {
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
		without.values[i] = logOf(v)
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
