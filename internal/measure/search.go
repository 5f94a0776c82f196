package measure

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// A bracket holds what a search knows: capacity lies from met up to missed. Zero is not yet found.
type bracket struct {
	scenarios.Search
	met, missed float64
}

// next doubles the load until a step misses, and then halves the bracket on a log scale.
func (b bracket) next() (value float64, ok bool) {
	switch {
	case b.met == 0:
		return b.From, b.missed == 0
	case b.missed == 0:
		return min(2*b.met, b.To), b.met < b.To
	}
	value = math.Sqrt(b.met * b.missed)
	if b.Setting == "concurrency" {
		value = math.Round(value)
	} else {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	}
	return value, b.missed > b.met*(1+b.Precision) && b.met < value && value < b.missed
}

// search runs steps, each a phase of the report, until the capacity is bracketed closely enough.
func (p *phase) search(ctx context.Context) error {
	p.begun = true
	b := bracket{Search: *p.Search}
	var last *phase
	for range b.MaxSteps {
		value, ok := b.next()
		if !ok {
			break
		}
		step, err := newPhase(ctx, p.run, p.Step(value))
		if err != nil {
			return err
		}
		if last != nil && last.pace > 0 {
			step.begun, step.pace = true, last.pace
		}
		result, err := step.runStep(ctx)
		last = step
		if err != nil {
			return err
		}
		if result.Goodput != nil && result.Goodput.Met {
			b.met = value
		} else {
			b.missed = value
		}
		if result.Timing.Invalid {
			p.journal.find("search-ended-by-client", result.Name, "the search ends at %s, since the client could not keep up", result.Name)
			break
		}
	}
	return nil
}

func (p *phase) runStep(ctx context.Context) (*report.Phase, error) {
	p.canSucceed = p.earlyStop()
	p.journal.logPhase(p.log)
	if err := p.runRounds(ctx, p.work.Phase.Load.Rounds); err != nil {
		return nil, err
	}
	if p.log.Overloaded {
		// The server is through its backlog when a request that came after it has been answered.
		if _, err := p.timeAlone(ctx, record.Trial, p.work.Sample(), false); err != nil {
			return nil, err
		}
	}
	rep, err := p.run.Summary()
	if err != nil {
		return nil, err
	}
	return &rep.Phases[slices.IndexFunc(rep.Phases, func(done report.Phase) bool { return done.Name == p.log.Name })], nil
}

// Where only time bounds a step, it is given up once most of this many requests have missed.
const leastToGiveUp = 20

// earlyStop returns a function that reports false once a step has more misses than it can afford.
func (p *phase) earlyStop() func(*record.Record) bool {
	var judged, missed float64
	objectives := *p.log.Objectives
	return func(rec *record.Record) bool {
		if good, counts := report.Judge(rec, p.log.Load, objectives); rec.Measured && counts {
			judged++
			if !good {
				missed++
			}
		}
		if planned := p.log.Requests; planned != nil {
			p.log.Overloaded = p.log.Overloaded || float64(*planned)-missed < objectives.Share*float64(*planned)-1e-9
		} else {
			p.log.Overloaded = p.log.Overloaded || judged >= leastToGiveUp && (judged-missed)/judged < objectives.Share/2
		}
		return !p.log.Overloaded
	}
}
