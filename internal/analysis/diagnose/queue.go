package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// A queue is what is known of a phase's waiting for a place in the engine.
type queue struct {
	// ceiling is the number of requests served at once: the engine's slots, or the most seen streaming.
	ceiling float64
	// light holds the requests with usual prompts that found a free place, and full the measured ones that did not.
	light, full group
	// waiting is the mean length of the engine's own queue.
	waiting float64
	// basis is empty where nothing shows a queue.
	basis Basis
}

func findQueue(p *phase) queue {
	all := slices.Concat(p.measured, p.unmeasured)
	q := queue{ceiling: all.max(streamingOf), waiting: p.summary(telemetry.EngineWaiting).Mean}
	// More streams than slots means several servers behind one address.
	slots := float64(p.run.Report.Run.Engine.Slots)
	if slots >= q.ceiling {
		q.ceiling = slots
	}
	if server := p.Plan.Server; !known(q.waiting) && server != nil && server.Samples > 0 {
		q.waiting = server.Waiting
	}
	usual := p.measured.median((*request).computed)
	q.full = p.measured.where(func(r *request) bool { return r.inFlight > q.ceiling })
	q.light = all.where(func(r *request) bool {
		return r.inFlight <= q.ceiling && !r.overtaken() && !(r.computed() > 2*usual+64 || r.computed() < usual/2-16)
	})
	free := q.light.highMedian(ttftOf)
	// A slow spell of any kind also puts more in flight. But only in a queue does the first token follow
	// another's end by a usual TTFT, while those that find a place stay quick.
	delayed := q.full.median(ttftOf)
	waited := p.enough(q.full) && q.full.quantile(ttftOf, 0.25) >= 1.5*free &&
		q.full.share(func(r *request) bool { return r.freed > r.sent && millis(r.first-r.freed) <= 2*free }) >= 0.7 &&
		q.light.share(func(r *request) bool { return r.ttft >= 0.8*delayed }) <= 0.1
	// With places free, a queue stage may be only the wait for the step in progress.
	timed := p.enough(q.full.where(func(r *request) bool { return r.queue >= math.Max(noticeMS, r.ttft/2) }))
	switch {
	case q.waiting >= 0.5, q.waiting > 0 && waited, timed:
		q.basis = Measured
	case waited && !known(q.waiting), p.enough(q.full) && slots == q.ceiling:
		q.basis = Inferred
	}
	return q
}

// overtaken reports whether a request was sent together with others, and overtaken. It then found no
// free place, however few were in flight as it left.
func (r *request) overtaken() bool {
	opened, ok := r.phase.opened[r.block]
	return ok && math.Abs(millis(r.sent-opened)) < noticeMS && r.joined > 0 && r.ended >= r.inFlight
}

// unseenQueue says why a queue cannot be ruled out, where the requests' times show none.
func (p *phase) unseenQueue() string {
	q := p.queue
	switch queued := p.summary(telemetry.EngineQueueTime).Mean; {
	case q.basis != "":
	case queued >= math.Max(noticeMS, p.measured.mean(ttftOf)/2):
		return fmt.Sprintf("By the engine's own count, requests of %s spent %s in its queue on average. Which ones did, and why, is not known.", p.Name, asTime(queued))
	case !known(q.waiting) && p.enough(q.full) && len(q.light) < 3:
		return "The server has no gauge of its queue, and too few requests were sent at a lighter load."
	}
	return ""
}

// queuedOf is the time that a request waited for a place: by the server's clock, or else what its
// TTFT has beyond that of the requests that found one free.
func queuedOf(free map[*phase]float64) measure {
	return func(r *request) float64 {
		q := &r.phase.queue
		switch {
		case q.basis == "":
			return 0
		case known(r.queue):
			return r.queue
		case r.inFlight <= q.ceiling:
			return 0
		}
		if _, ok := free[r.phase]; !ok {
			free[r.phase] = q.light.highMedian(ttftOf)
		}
		if known(free[r.phase]) {
			return math.Max(0, r.ttft-free[r.phase])
		}
		// Little's law: the mean wait is the queue's length over the rate of requests.
		return math.Min(r.ttft, 1000*q.waiting/orUnknown(r.phase.Throughput.Requests))
	}
}

// crowding finds requests that spent at least half of their TTFT waiting for a place.
func (p *phase) crowding() *symptom {
	queued := queuedOf(map[*phase]float64{})
	slow := p.measured.where(func(r *request) bool { return queued(r) >= math.Max(noticeMS, r.ttft/2) })
	if !p.enough(slow) {
		return nil
	}
	s := p.symptom(crowded, FirstToken, ttftOf, slow, p.queue.light, "at a lighter load")
	if len(s.calm) == 0 {
		s.expected = slow.median(func(r *request) float64 { return r.ttft - queued(r) })
	}
	return s.withMessage("In " + s.slowCount() + " the first token took about %s, against %s with no wait for a place.")
}

func queueing(s *symptom) finding {
	f := waitForPlace(s)
	if f.state == isNamed {
		return f
	}
	if timed := s.read(telemetry.EngineQueueTime); timed.linesUp() && timed.rise() >= math.Max(noticeMS, s.excess()/2) {
		f = named(Measured, timed.rise()/s.excess(), s.says("Mean time in the queue, by the engine's own count", timed.contrast, asTime))
		f.follows = true // that time includes the wait for a step in progress, and for KV blocks
	} else if reason := s.phase.unseenQueue(); reason != "" {
		return unmeasured("%s", reason)
	}
	return f
}

func waitForPlace(s *symptom) finding {
	q, queued := s.phase.queue, queuedOf(map[*phase]float64{})
	switch {
	case q.basis != "":
	case known(q.waiting):
		return ruledOut("The engine's queue held %s requests on average. A queue in a gateway before it would not show there.", figure(q.waiting))
	case len(q.full) == 0:
		return ruledOut("No more requests were in flight than the %s that the server served at once.", figure(q.ceiling))
	case len(q.light) == 0:
		return unmeasured("The server has no gauge of its queue, and no request was sent at a lighter load.")
	default:
		return ruledOut("First tokens did not wait for other requests to end. They took %s with more than %s in flight, and %s with fewer.", asTime(q.full.median(ttftOf)), figure(q.ceiling), asTime(q.light.median(ttftOf)))
	}
	c := s.contrast(queued)
	share := (c.slow - orZero(c.calm)) / s.excess()
	if share < 0.4 || !known(share) {
		return ruledOut("%s", s.says("The wait for a place", c, asTime))
	}
	f := named(q.basis, share, fmt.Sprintf("The slow requests were sent with %s in flight, and the server served at most %s at once.", figure(s.slow.median(inFlightOf)), figure(q.ceiling)))
	if known(q.waiting) {
		f.add("The engine's own queue held %s requests on average.", figure(q.waiting))
	}
	subject := "The wait for a place, estimated from TTFT"
	if known(s.slow.median(func(r *request) float64 { return r.queue })) {
		subject, f.basis = "The queue stage", Measured
	}
	f.add("%s", s.says(subject, c, asTime))
	if b := s.phase.baseline; b != nil && b.queue.basis == "" {
		f.add("The baseline had %s in flight, and no sign of a queue.", figure(b.measured.median(inFlightOf)))
	} else if b != nil {
		f.add("The baseline had %s in flight, and served at most %s at once.", figure(b.measured.median(inFlightOf)), figure(b.queue.ceiling))
	}
	f.follows = s.phase.sameLoad()
	return f
}

// sameLoad reports whether the baseline had this load and as many places. A longer queue then comes
// of slower service.
func (p *phase) sameLoad() bool {
	return p.baseline != nil && !p.heavierThan(p.baseline) && p.queue.ceiling >= p.baseline.queue.ceiling
}

func (p *phase) heavierThan(other *phase) bool {
	return p.Plan.Load.Concurrency > other.Plan.Load.Concurrency || p.Plan.Load.Rate > other.Plan.Load.Rate
}

// growth finds a backlog that grows through each block of scheduled arrivals.
func (p *phase) growth() *symptom {
	if !p.Plan.Load.Scheduled() || len(p.measured) < 9 {
		return nil
	}
	age := func(r *request) float64 { return float64(r.sent - p.opened[r.block]) }
	a, b := p.measured.quantile(age, 1.0/3), p.measured.quantile(age, 2.0/3)
	early, rest := p.measured.split(func(r *request) bool { return age(r) < a })
	middle, late := rest.split(func(r *request) bool { return age(r) < b })
	backlog := func(r *request) float64 { return r.backlog }
	grew := late.median(backlog) - early.median(backlog)
	arrived := float64(p.Requests.Sent) * 2 / 3 / float64(max(len(p.opened), 1))
	from, by, to := early.median(waitOf), middle.median(waitOf), late.median(waitOf)
	// A burst's requests are all due at once, and wait in turn however fast the server is.
	spread := late.median(func(r *request) float64 { return millis(r.planned - p.opened[r.block]) }) >= noticeMS
	if !spread || !(grew >= 4 && grew >= 0.08*arrived && from < by && by < to && to >= 1.5*from+noticeMS) {
		return nil
	}
	s := p.symptom(growing, FirstToken, waitOf, rest, early, "in the first third")
	s.ObservedMS, s.expected = to, math.Min(from, orElse(p.queue.light.median(waitOf), from))
	return s.withMessage("The first token came later and later: after %s in the last third of the phase, against %s at its start.")
}

func overload(s *symptom) finding {
	p := s.phase
	if !p.Plan.Load.Scheduled() {
		return ruledOut("In a closed loop no request starts until another ends.")
	}
	g := p.growth()
	if g == nil {
		return ruledOut("The backlog did not grow through the phase.")
	}
	if held := g.contrast(heldOf); p.queue.basis == "" && held.rise() >= g.contrast(waitOf).rise()/2 {
		return unmeasured("The backlog grew in the client, under its cap or limit, and the server showed no queue. It was never sent the whole schedule.")
	}
	backlog := func(r *request) float64 { return r.backlog }
	f := named(Measured, 1, fmt.Sprintf("Requests that were due and not finished rose from %s in the first third of the phase to %s.", figure(g.calm.median(backlog)), figure(g.slow.max(backlog))))
	if due, done := p.Rate.Planned, p.Throughput.Requests; due != nil && done != nil {
		f.add("%s were due, and %s completed.", perSecond(*due), perSecond(*done))
	}
	f.add("Latency under overload depends on how long the phase runs.")
	f.follows = p.sameLoad()
	return f
}
