package scenarios

import (
	"iter"
	"math"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/arrival"
)

// tailPerUser is how many sessions each user of a closed loop may send while the last measured ones end.
const tailPerUser = 4

// Measure returns a block's load: its lead-in, its measured sessions and its tail, in that order.
// Under a schedule the first measured session is at 0.
func (w *Workload) Measure(b Block) LoadPart {
	ids := w.ids(b)
	part := w.emptyPart(b, ids)
	w.narrowPart(&part, ids)
	duration := time.Duration(part.Load.DurationUS) * time.Microsecond
	d := w.design
	slicing := d.slicing(w.pass)
	count := ids.end - ids.first
	part.Sessions = func(yield func(record.Session) bool) {
		var origin time.Duration
		var last entry
		for e := range w.entries(ids) {
			if e.id == ids.first {
				// The lead-in waits for the first entry, which may lie deep in a file.
				origin = e.at
				if !w.leadIn(b, e.id, d.leadIn(count, b.Pace), yield) {
					return
				}
				if d.Engine != nil {
					e.reusable = []int{w.wholeTokens(e.row)}
				}
			}
			round := b.FirstRound
			if !d.endless() {
				round = slicing.round(e.id)
			}
			last = e
			if w.owns(e.id) && !w.measured(e, round, e.at-origin, yield) {
				return
			}
		}
		if count > 0 && w.Err() == nil {
			w.tail(b, last.id, d.tail(count, b.Pace), last.at-origin, duration, yield)
		}
	}
	part.Sessions = w.untilFailed(part.Sessions)
	return part
}

// measured yields an entry's session. In an agreement phase, a priming request precedes a prompt's repeats.
func (w *Workload) measured(e entry, round int, at time.Duration, yield func(record.Session) bool) bool {
	s := w.session(e.sessionPlan, record.Measure)
	s.ID, s.Seq, s.Round, s.At = e.id, e.seq, round, at
	if a := w.design.Agreement; a != nil {
		s.First.Keep = answerToKeep(e.Turns[0])
		if e.id%w.pass.sessions%int64(a.Repeats) == 0 {
			prime := w.single(e.sessionPlan, record.Prime)
			prime.Round, prime.At = round, at
			if !yield(prime) {
				return false
			}
		}
	}
	return yield(s)
}

// emptyPart returns a block's part without its sessions.
func (w *Workload) emptyPart(b Block, ids idRange) LoadPart {
	d, pass := w.design, w.pass
	part := LoadPart{Load: w.Phase.Load}
	part.Load.Rounds = b.Rounds
	if !d.Scheduled() {
		part.Load.Concurrency, part.Joins = d.joins(b)
	}
	wholePasses := ids.first%pass.sessions == 0 && ids.end%pass.sessions == 0
	switch {
	case d.endless():
		part.Load.DurationUS = max(1, part.Load.DurationUS*int64(b.Rounds)/int64(d.Rounds))
	case wholePasses:
		passes := (ids.end - ids.first) / pass.sessions
		part.Requests = new(passes * pass.requests())
		part.Load.DurationUS *= passes
	case d.Duration == 0 && !pass.conversations():
		part.Requests = new(ids.end - ids.first)
	default:
		// The block lasts until the next one's first session is due.
		var first, last, next entry
		for next = range w.entries(idRange{ids.first, ids.end + 1}) {
			if next.id == ids.first {
				first = next
			}
			if next.id < ids.end {
				last = next
			}
		}
		part.Requests = new(next.seq - first.seq)
		if d.Duration > 0 {
			part.Load.DurationUS = max(next.at-first.at, last.at-first.at+2*time.Microsecond).Microseconds()
		}
	}
	return part
}

// warmupLeads reports whether a warm-up is the lead-in. If not, it is a part of its own: cold prompts
// would evict primed ones, and would spoil a start that is meant to be seen.
func (d *design) warmupLeads() bool {
	return d.steady() && !d.Arrival.Together && d.Cache.State != record.Warm
}

// leadIn returns the number of unmeasured requests that bring the server up to load before the measured ones.
func (d *design) leadIn(measured int64, pace time.Duration) int64 {
	switch {
	case !d.steady() || d.Arrival.Together:
		return 0
	case d.Warmup != nil && (*d.Warmup == 0 || d.warmupLeads()):
		return int64(*d.Warmup)
	case d.Scheduled():
		return max(1, d.arrivalsIn(pace.Seconds(), measured))
	}
	return int64(d.concurrency())
}

// tail returns the number of unmeasured sessions that keep up the load while the last measured ones end.
func (d *design) tail(measured int64, pace time.Duration) int64 {
	if d.Arrival.Together && measured <= int64(d.concurrency()) {
		return 0
	}
	return d.tailAtMost(measured, pace)
}

// tailAtMost never falls as the concurrency rises, so that it can bound the steps of a search.
func (d *design) tailAtMost(measured int64, pace time.Duration) int64 {
	switch users := int64(d.concurrency()); {
	case !d.steady():
		return 0
	case d.Scheduled():
		return d.arrivalsIn(2*pace.Seconds(), measured)
	case users > 1 && d.endless():
		return tailPerUser * users
	case users > 1:
		allowed := d.allowance() / d.meanTurns()
		return min(tailPerUser*users, max(users, allowed/2), allowed)
	}
	return 0
}

func (d *design) arrivalsIn(seconds float64, most int64) int64 {
	return int64(min(math.Ceil(d.Arrival.Rate*seconds-1e-9), float64(most)))
}

// leadIn yields n single requests before the measured session first.
func (w *Workload) leadIn(b Block, first, n int64, yield func(record.Session) bool) bool {
	purpose := record.Warmup
	if w.design.Cache.State == record.Warm {
		purpose = record.Prime
	}
	a := w.newAssigner(0)
	own := w.supply("lead-in").in(b)
	arrivals, length := w.steadyArrivals(own, n)
	for i, next := range arrivals {
		if !w.owns(i) {
			continue
		}
		plan := w.standIn(a, own, i, first%w.pass.sessions-n+i)
		plan.row = plan.firstTurn()
		s := w.session(plan, purpose)
		s.Round, s.At = b.FirstRound, next.At-length
		if i < int64(w.design.concurrency()) {
			s.First.Delay = 0 // A user's first request has nothing to think about.
		}
		if !yield(s) {
			return false
		}
	}
	return true
}

// tail yields n sessions after the measured session last, which is due at lastAt in a block of some duration.
func (w *Workload) tail(b Block, last, n int64, lastAt, duration time.Duration, yield func(record.Session) bool) {
	a := w.newAssigner(0)
	own := w.supply("tail").in(b)
	arrivals, length := w.steadyArrivals(own, n)
	for i, next := range arrivals {
		s := w.session(w.standIn(a, own, i, last%w.pass.sessions+1+i), record.Tail)
		s.Round, s.At = b.FirstRound+b.Rounds-1, duration+next.At
		if duration == 0 {
			s.At += lastAt + length/time.Duration(n)
		}
		if w.owns(i) && !yield(s) {
			return
		}
	}
}

// steadyArrivals draws n arrivals at the phase's rate, and returns how long they take. All are at 0 in a closed loop.
func (w *Workload) steadyArrivals(own promptSupply, n int64) (iter.Seq2[int64, arrival.Arrival], time.Duration) {
	stretch := arrival.Stretch{Count: n}
	if rate := w.design.Arrival.Rate; rate > 0 {
		stretch = arrival.Counted(n, rate)
	}
	return arrival.Schedule{Shape: w.design.gapShape(), Stretches: []arrival.Stretch{stretch}}.Arrivals(own.words), stretch.Length
}

// standIn returns an unmeasured session that loads the server as a measured one does. In a warm phase
// it continues the pool's cycle from a place, or joins a group. In a replay it has the common prefix.
func (w *Workload) standIn(a *assigner, own promptSupply, i, place int64) sessionPlan {
	s := w.unplanned(own, i)
	switch n := int64(len(w.pass.pool)); {
	case n > 0:
		place = (place%n + n) % n
		s.row = w.pass.pool[place]
		return a.fromPool(s, place)
	case w.design.Cache.State == record.Warm:
		return a.inGroup(s, i)
	case w.design.Cache.State == record.Replay && w.design.prefixTokens() > 0:
		s.seed, s.reusable = s.seed.sharing(a.replay, 0), []int{min(w.design.prefixTokens(), s.Turns[0].InputTokens)}
	}
	return s
}

// unplanned returns a cold session in the shape of one of the first planned ones.
func (w *Workload) unplanned(own promptSupply, i int64) sessionPlan {
	shape := own.words.Named("shape").At(i).Rand().Below(int64(len(w.pass.head)))
	return sessionPlan{row: w.pass.head[shape], seed: own.cold(i), own: own, index: i}
}
