package scenarios

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/spec"
)

const (
	// boundedSamples is how many calls of Sample an Estimate allows for.
	boundedSamples = 10
	// probeOutputTokens is the longest answer that an Estimate allows a Binding's Count to ask for.
	probeOutputTokens = 16
	// A run begins with short trial requests, which find the body that the server takes.
	trialRequests, trialInputTokens = 12, templateAllowance + 48
)

func (d *design) estimate() Estimate {
	var e Estimate
	if d.endless() {
		e.Span = new(d.Duration.D())
		return e
	}
	total := d.pass.total
	natural := d.Workload.NaturalStop
	e.Requests = new(total.asked.requests)
	if !total.uncounted && d.Workload.Offer == nil && (!natural || !d.pass.conversations()) {
		e.InputTokens = new(total.asked.input)
	}
	if !natural {
		e.OutputTokens = new(total.asked.output)
	}
	if d.Scheduled() {
		span, _ := d.extent(d.pass)
		if d.traced() && d.Arrival.ThinkTime == nil {
			span = d.pass.lastTurnAt
		}
		if d.Duration > 0 && d.Drain > 0 {
			span = min(span, d.Duration.D()+d.Drain.D())
		}
		e.Span = &span
	}
	e.PerBlock = d.unmeasured()
	e.limit(d.bound(false))
	return e
}

// doubtLengths takes the answers out of the estimate if some go to a route on which a length is only a cap.
func (p *Phase) doubtLengths(own record.API) {
	capped := func(r Route) bool {
		speaks, err := protocol.ForAPI(cmp.Or(r.API, own))
		return err == nil && speaks.NaturalStop
	}
	if !slices.ContainsFunc(append(p.design.routes(), Route{}), capped) {
		return
	}
	p.Estimate.OutputTokens = nil
	if p.design.pass.conversations() {
		p.Estimate.InputTokens = nil
	}
}

func (e *Estimate) limit(c cost) {
	e.MaxRequests, e.MaxInputTokens, e.MaxOutputTokens = &c.requests, &c.input, &c.output
}

// bound is the most that the phase can send. With andBelow it also holds for any lower rate or concurrency.
func (d *design) bound(andBelow bool) cost {
	pass := d.pass
	measured := pass.total.bound
	// Another pool, or the rows that replace skipped ones, may all be the largest.
	if andBelow && d.pool > 0 || d.goal.sessions > 0 && d.Workload.TooLong == spec.Skip {
		measured = pass.session.times(pass.sessions)
		if d.Requests > 0 {
			measured = pass.total.largest.times(d.Requests)
		}
	}
	sessions := pass.sessions
	if andBelow && d.Requests > 0 {
		sessions = d.Requests
	}
	const slowest = time.Duration(math.MaxInt64)
	primer := cost{1, pass.firstTurn.input, min(pass.firstTurn.output, primeOutputTokens)}
	perBlock := pass.firstTurn.times(d.separateWarmup() + d.leadIn(sessions, slowest)).
		plus(pass.session.times(d.tailAtMost(sessions, slowest))).
		plus(primer.times(d.primers(pass)))

	var again cost // the measured prompts, sent unmeasured
	switch {
	case d.Agreement != nil:
		again = pass.firstTurn.times(ceilDiv(sessions, int64(d.Agreement.Repeats)))
	case d.Cache.State == record.Evicted:
		again = measured.times(2)
		workingSet := func(tokens int, count int64) cost { return filler(tokens).size().bound.times(count) }
		perBlock = perBlock.plus(workingSet(d.fillers(0)).atLeast(workingSet(d.fillers(1))))
	case d.Cache.State == record.EngineCold:
		perBlock = perBlock.plus(primer)
	case d.primesEveryPrompt():
		again = measured
	}
	once := pass.firstTurn.times(boundedSamples).plus(d.probeBound()).plus(cost{1, trialInputTokens, probeOutputTokens}.times(trialRequests))
	all := measured.plus(again).plus(perBlock.times(d.blocks())).plus(once).plus(d.fixedBound())
	return all.plus(cost{input: d.offerBytes()}.times(all.requests))
}

// probeBound covers the counts that are generations. The others cost nothing.
func (d *design) probeBound() cost {
	var c cost
	fit := func(tokens int) cost {
		requests, input := prose.MaxProbeCost(tokens)
		return cost{requests, input, requests * probeOutputTokens}
	}
	if d.pass.longest > 0 {
		c = fit(d.pass.longest)
		if !d.uniform {
			c = c.times(2) // Skipping may raise the shortest length to any other.
		}
	}
	if tokens, count := d.fillers(0); count > 0 {
		c = c.plus(fit(tokens))
	}
	if d.hasMedia() {
		c = c.plus(cost{1, d.pass.firstTurn.input, probeOutputTokens}.times(1 + mediaProbes))
	}
	if d.Workload.Offer != nil {
		c = c.plus(cost{1, trialInputTokens, max(probeOutputTokens, d.pass.firstTurn.output)}.times(2))
	}
	if d.carries() {
		c = c.plus(cost{1, templateAllowance + nonceAllowance + 3*messageAllowance, probeOutputTokens}.times(2))
	}
	if d.hasText() {
		input := min(d.pass.session.input, costlyCountBytes+templateAllowance+nonceAllowance+messageAllowance)
		c = c.plus(cost{1, input, probeOutputTokens}.times(1 + costlyCounts))
	}
	return c
}
