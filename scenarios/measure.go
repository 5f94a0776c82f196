package scenarios

import (
	"math"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/arrival"
)

// tailPerUser is how many sessions each user of a closed loop may send while the last measured ones end.
const tailPerUser = 4

// Measure returns a block's load: its lead-in, its measured sessions and its tail, in that order.
// Under a schedule the first measured session is at 0.
func (w *Workload) Measure(b Block) Stage {
	s := w.span(b)
	stage := w.frame(b, s)
	w.narrowStage(&stage, s)
	duration := time.Duration(stage.Load.DurationUS) * time.Microsecond
	stage.Sessions = func(yield func(record.Session) bool) {
		d, slicing, count := w.design, w.design.slicing(w.lap), s.end-s.first
		var origin time.Duration
		var last entry
		for e := range w.entries(s) {
			if e.id == s.first {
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
	return stage
}

// measured yields an entry's session. In an agreement phase, a priming request precedes a prompt's repeats.
func (w *Workload) measured(e entry, round int, at time.Duration, yield func(record.Session) bool) bool {
	s := w.session(e.script, record.Measure)
	s.ID, s.Seq, s.Round, s.At = e.id, e.seq, round, at
	if a := w.design.Agreement; a != nil {
		s.First.Keep = keep(e.Turns[0])
		if e.id%w.lap.sessions%int64(a.Repeats) == 0 {
			prime := w.single(e.script, record.Prime)
			prime.Round, prime.At = round, at
			if !yield(prime) {
				return false
			}
		}
	}
	return yield(s)
}

// frame returns a block's stage without its sessions.
func (w *Workload) frame(b Block, s span) Stage {
	d, l := w.design, w.lap
	stage := Stage{Load: w.Phase.Load}
	stage.Load.Rounds = b.Rounds
	if !d.Scheduled() {
		stage.Load.Concurrency, stage.Joins = d.joins(b)
	}
	wholeLaps := s.first%l.sessions == 0 && s.end%l.sessions == 0
	switch {
	case d.endless():
		stage.Load.DurationUS = max(1, stage.Load.DurationUS*int64(b.Rounds)/int64(d.Rounds))
	case wholeLaps:
		laps := (s.end - s.first) / l.sessions
		stage.Requests, stage.Load.DurationUS = new(laps*l.requests()), laps*stage.Load.DurationUS
	case d.Duration == 0 && !l.conversations():
		stage.Requests = new(s.end - s.first)
	default:
		// The block lasts until the next one's first session is due.
		var first, last, next entry
		for next = range w.entries(span{s.first, s.end + 1}) {
			if next.id == s.first {
				first = next
			}
			if next.id < s.end {
				last = next
			}
		}
		stage.Requests = new(next.seq - first.seq)
		if d.Duration > 0 {
			stage.Load.DurationUS = max(next.at-first.at, last.at-first.at+2*time.Microsecond).Microseconds()
		}
	}
	return stage
}

// warmupLeads reports whether a warm-up is the lead-in. If not, it is a stage of its own: cold prompts
// would evict primed ones, and would spoil a start that is meant to be seen.
func (d *design) warmupLeads() bool {
	return d.steady() && !d.Arrival.Together && d.Cache.State != record.Warm
}

// leadIn returns the number of requests that fill the server before so many measured sessions.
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

// tail returns the number of sessions that may hold the load after so many measured ones.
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
	case users > 1:
		return tailPerUser * users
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
	c, own := w.newCaster(0), w.lane("lead-in").in(b)
	next, length := w.steadyTimes(own, n)
	for i := range n {
		at := next() - length
		if !w.owns(i) {
			continue
		}
		script := w.standIn(c, own, i, first%w.lap.sessions-n+i)
		script.row = script.opener()
		s := w.session(script, purpose)
		s.Round, s.At = b.FirstRound, at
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
	c, own := w.newCaster(0), w.lane("tail").in(b)
	next, length := w.steadyTimes(own, n)
	for i := range n {
		s := w.session(w.standIn(c, own, i, last%w.lap.sessions+1+i), record.Tail)
		s.Round, s.At = b.FirstRound+b.Rounds-1, duration+next()
		if duration == 0 {
			s.At += lastAt + length/time.Duration(n)
		}
		if w.owns(i) && !yield(s) {
			return
		}
	}
}

// steadyTimes draws n arrivals at the phase's rate, and returns how long they take. All are 0 in a closed loop.
func (w *Workload) steadyTimes(own lane, n int64) (next func() time.Duration, length time.Duration) {
	d := w.design
	if !d.Scheduled() || n == 0 {
		return func() time.Duration { return 0 }, 0
	}
	stretch := arrival.Counted(n, d.Arrival.Rate)
	times := arrival.Schedule{Shape: d.gapShape(), Stretches: []arrival.Stretch{stretch}}.Times(own.words)
	return func() time.Duration {
		at, _ := times.Next()
		return at
	}, stretch.Length
}

// standIn returns an unmeasured session that loads the server as a measured one does. In a warm phase
// it continues the pool's cycle from a place, or joins a group.
func (w *Workload) standIn(c *caster, own lane, i, place int64) script {
	s := w.unplanned(own, i)
	switch n := int64(len(w.lap.pool)); {
	case n > 0:
		place = (place%n + n) % n
		s.row = w.lap.pool[place]
		return c.fromPool(s, place)
	case w.design.Cache.State == record.Warm:
		return c.inGroup(s, i)
	}
	return s
}

// unplanned returns a cold session in the shape of one of the first planned ones.
func (w *Workload) unplanned(own lane, i int64) script {
	shape := own.words.Named("shape").At(i).Rand().Below(int64(len(w.lap.head)))
	return script{row: w.lap.head[shape], voice: own.cold(i), own: own, index: i}
}
