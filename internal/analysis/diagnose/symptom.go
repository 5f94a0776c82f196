package diagnose

import (
	"fmt"
	"math"
	"slices"
)

// A shape is the way in which a symptom was found.
type shape int

const (
	regressed   shape = iota // slower than in the baseline
	missed                   // beyond the phase's objective
	outlying                 // some requests are far slower than the phase's others
	crowded                  // slower than at a lighter load
	growing                  // slower and slower
	notWarm                  // the cache saved less than the plan allows
	opening                  // the first requests are slow, and no others
	stalled                  // streams pause
	starved                  // the engine was kept from running
	mismeasured              // the client was late
)

// A symptom holds the requests that are slow, and those that they are to be set against.
type symptom struct {
	Symptom
	shape shape
	phase *phase
	value measure
	// calm holds the others, which may be none, or the baseline's.
	// reference names it, as in "in the baseline".
	slow, calm group
	reference  string
	// expected is unknown where ExpectedMS is nil.
	expected float64
	stored   *storage
}

func (p *phase) symptom(shape shape, part Part, value measure, slow, calm group, reference string) *symptom {
	s := &symptom{shape: shape, phase: p, value: value, slow: slow, calm: calm, reference: reference, expected: calm.median(value)}
	s.Symptom = Symptom{
		Phase: p.Name, Part: part, Cache: string(p.Plan.Cache), Reach: Tail, Against: "own-run",
		ObservedMS: orZero(slow.median(value)), Slow: len(slow), Requests: len(p.measured),
	}
	if 2*len(slow) > len(p.measured) {
		s.Reach = Median
	}
	return s
}

// withMessage completes the symptom. The format takes the observed time and then the expected one.
func (s *symptom) withMessage(format string) *symptom {
	if known(s.expected) {
		s.ExpectedMS = &s.expected
	}
	s.Message = fmt.Sprintf(format, asTime(s.ObservedMS), asTime(s.expected))
	return s
}

// slowCount counts the slow requests, for a message.
func (s *symptom) slowCount() string { return outOf(s.Slow, s.Requests) }

// window returns the time in which a request was slow, or would have been.
func (s *symptom) window(r *request) (fromUS, toUS int64) {
	switch {
	case s.Part == FirstToken:
		return r.sent, r.first
	case s.shape == stalled:
		return r.gapFrom, r.gapTo
	}
	return r.first, r.last
}

// excess is the time that a slow request lost, on average.
func (s *symptom) excess() float64 {
	if s.shape == regressed && s.Reach == Median {
		return math.Max(s.slow.mean(s.value)-s.calm.mean(s.value), s.ObservedMS-s.expected)
	}
	return s.slow.mean(s.value) - s.expected
}

// loss is the share of a slow request's time that was lost.
func (s *symptom) loss() float64 {
	if !known(s.expected) {
		return 0.75
	}
	return math.Max(0, 1-s.expected/s.ObservedMS)
}

// severity orders the symptoms. What changed since the baseline comes before what only this run shows.
func (s *symptom) severity() float64 {
	severity := orZero(s.loss()) * (0.6 + 0.4*float64(s.Slow)/float64(max(s.Requests, 1)))
	switch s.shape {
	case regressed:
		return 1.25 * severity
	case starved: // Its loss is an upper bound, where the others' were seen.
		return 0.7 * severity
	}
	return severity
}

// userExpected reports whether the user set the expectation, by a baseline or an objective. Only then is
// the ordinary cost of a workload worth naming.
func (s *symptom) userExpected() bool { return s.shape == regressed || s.shape == missed }

// acrossRuns reports whether the calm requests are the baseline's.
func (s *symptom) acrossRuns() bool { return len(s.calm) > 0 && s.calm[0].phase.run != s.phase.run }

func (s *symptom) contrast(of measure) contrast { return compare(s.slow, s.calm, of) }

// symptoms leaves out what the baseline shows as much, since that is not why the run got slower.
func (p *phase) symptoms() (found []*symptom, shared int) {
	own := p.ownSymptoms()
	if p.baseline == nil {
		return own, 0
	}
	found = present(p.regression(FirstToken, waitOf), p.regression(Stream, tpotOf))
	old := p.baseline.ownSymptoms()
	for _, s := range own {
		if s.shape != missed && s.shape != mismeasured && slices.ContainsFunc(old, s.matches) {
			shared++
		} else {
			found = append(found, s)
		}
	}
	return found, shared
}

// matches reports whether an earlier symptom was of the same kind, and at least two thirds as bad.
func (s *symptom) matches(old *symptom) bool {
	return old.shape == s.shape && old.Part == s.Part && 1.5*old.burden() >= s.burden()
}

// burden is the lost time as a multiple of the expected, since a slower engine stretches both, times
// the share of the requests that lost it.
func (s *symptom) burden() float64 {
	return s.loss() / (1 - math.Min(s.loss(), 0.999)) * float64(s.Slow) / float64(max(s.Requests, 1))
}

func (p *phase) ownSymptoms() []*symptom {
	if len(p.measured) == 0 {
		return nil
	}
	first := p.slowStart()
	if first == nil {
		first = p.outliers(FirstToken, waitOf)
	}
	return present(p.lateClient(), p.growth(), p.crowding(), p.coldWhenWarm(), first,
		p.stalls(), p.outliers(Stream, tpotOf), p.starvation(), p.objective(FirstToken), p.objective(Stream))
}

func present(all ...*symptom) []*symptom {
	return slices.DeleteFunc(all, func(s *symptom) bool { return s == nil })
}
