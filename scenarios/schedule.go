package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/arrival"
)

// concurrency is a closed loop's greatest number of users, or a schedule's cap.
func (d *design) concurrency() int {
	switch a := d.Arrival; {
	case !d.Scheduled() && a.Ramp != nil:
		return int(a.Ramp.To)
	case !d.Scheduled() && len(a.Steps) > 0:
		return a.Steps[len(a.Steps)-1].Concurrency
	}
	return d.Arrival.Concurrency
}

// users is the concurrency of warm-up and priming.
func (d *design) users() int { return cmp.Or(d.concurrency(), uncappedUsers) }

// slicing keeps a burst in one round, and likewise the repeats of a prompt.
func (d *design) slicing(pass *pass) slicing {
	groupSize := int64(1)
	switch a := d.Arrival; {
	case d.Agreement != nil:
		groupSize = int64(d.Agreement.Repeats)
	case a.Burst != nil && a.Process == "" && d.Engine == nil:
		groupSize = int64(a.Burst.Size)
	}
	return slicing{pass.sessions, min(int64(d.Rounds), ceilDiv(pass.sessions, groupSize)), groupSize}
}

// meanRate is the sessions a second of a schedule that is not a trace, or 0.
func (d *design) meanRate() float64 {
	a := d.Arrival
	rate := a.Rate
	switch {
	case !d.Scheduled() || d.traced():
		return 0
	case a.Ramp != nil:
		rate = (a.Ramp.From + a.Ramp.To) / 2
	}
	for _, s := range a.Steps {
		rate += s.Rate * float64(s.Duration) / float64(d.Duration)
	}
	if a.Burst != nil {
		rate += float64(a.Burst.Size) / a.Burst.Every.D().Seconds()
	}
	return rate
}

func (d *design) gapShape() float64 {
	switch d.Arrival.Process {
	case record.Poisson:
		return 1
	case record.Gamma:
		return d.Arrival.Burstiness
	}
	return 0
}

// schedule returns the arrivals of a pass. Where time bounds the phase, that decides their number.
func (d *design) schedule(sessions int64) arrival.Schedule {
	a, length := d.Arrival, d.Duration.D()
	s := arrival.Schedule{Shape: d.gapShape()}
	if b := a.Burst; b != nil {
		s.Bursts = arrival.Bursts{Size: int64(b.Size), Every: b.Every.D(), Tag: "burst"}
		s.Bursts.Count = ceilDiv(int64(length), int64(b.Every)) * s.Bursts.Size
		if length == 0 {
			s.Bursts.Count = s.Bursts.Among(sessions, a.Rate)
		}
	}
	switch {
	case a.Ramp != nil:
		s.Stretches = []arrival.Stretch{arrival.Timed(length, a.Ramp.From, a.Ramp.To)}
	case a.Rate > 0 && length > 0:
		s.Stretches = []arrival.Stretch{arrival.Timed(length, a.Rate, a.Rate)}
	case a.Rate > 0:
		s.Stretches = []arrival.Stretch{arrival.Counted(sessions-s.Bursts.Count, a.Rate)}
	}
	if a.Burst != nil && len(s.Stretches) > 0 {
		s.Stretches[0].Tag = "background"
	}
	for i, step := range a.Steps {
		st := arrival.Timed(step.Duration.D(), step.Rate, step.Rate)
		st.Tag = fmt.Sprintf("step %d (%s/s)", i+1, number(step.Rate))
		s.Stretches = append(s.Stretches, st)
	}
	return s
}

// extent returns a scheduled pass's span, and the time from its start to that of the next pass.
func (d *design) extent(pass *pass) (span, length time.Duration) {
	switch {
	case d.traced():
		return pass.lastAt, cmp.Or(d.Duration.D(), pass.lastAt+pass.lastAt/time.Duration(max(1, pass.sessions-1)))
	case d.Duration > 0:
		return d.Duration.D(), d.Duration.D()
	}
	return d.schedule(pass.sessions).Extent()
}

// describe returns the phase as a report has it, less its name and its ties to other phases.
func (d *design) describe(pass *pass) record.Phase {
	a := d.Arrival
	p := record.Phase{Cache: d.Cache.State, Agreement: d.Agreement != nil, Load: record.Load{
		Arrival:        cmp.Or(a.Process, record.Closed),
		Concurrency:    d.concurrency(),
		Rate:           d.meanRate(),
		Varying:        d.varying(),
		Thinking:       d.meanThink() > 0 || d.input != nil && d.input.HasDelays || pass.branches,
		DurationUS:     d.Duration.D().Microseconds(),
		DrainUS:        d.Drain.D().Microseconds(),
		Rounds:         d.Rounds,
		NewConnections: a.NewConnections(),
	}}
	if d.traced() {
		p.Load.Arrival = record.Trace
	} else if a.Burst != nil {
		p.Load.Arrival = record.Burst
	}
	if !d.endless() {
		p.Requests = new(pass.requests())
		p.Load.Rounds = int(d.slicing(pass).rounds)
	}
	if o := d.Objectives; o != nil {
		p.Objectives = &record.Objectives{
			TTFTUS: o.TTFT.D().Microseconds(), ITLUS: o.ITL.D().Microseconds(), E2EUS: o.E2E.D().Microseconds(), Share: o.Share,
		}
	}
	return p
}

// joins returns the users of a closed loop's block, and when each starts. Those who would start
// together are spread over the time that one request and its pause take.
func (d *design) joins(b Block) (int, []time.Duration) {
	a, users := d.Arrival, d.concurrency()
	spread := b.Pace + cmp.Or(d.meanThink(), d.recordedPause())
	if a.Together {
		spread = 0
	}
	if !d.varying() && (spread == 0 || users == 1) {
		return users, nil
	}
	// A block of a ramp or of steps takes up where the one before it left off.
	round := d.Duration.D() / time.Duration(d.Rounds)
	offset := round * time.Duration(b.FirstRound%d.Rounds)
	var joins []time.Duration
	raise := func(to int, at, within time.Duration) {
		n := to - len(joins)
		for i := range n {
			joins = append(joins, at+time.Duration(float64(min(spread, within))*float64(i)/float64(n)))
		}
	}
	levels := d.levels()
	for i, level := range levels {
		switch {
		case i+1 < len(levels) && levels[i+1].at <= offset:
		case level.at <= offset || level.at < offset+round*time.Duration(b.Rounds):
			raise(level.users, max(0, level.at-offset), level.length)
		}
	}
	return len(joins), joins
}

// recordedPause is the median pause in an agents' trace, up to what a user may be kept from joining.
func (d *design) recordedPause() time.Duration {
	const longest = 10 * time.Second
	if d.input == nil || !d.input.Agents {
		return 0
	}
	pauses := []time.Duration{0}
	for _, r := range d.pass.head {
		for _, t := range r.Turns[1:] {
			pauses = append(pauses, t.Delay)
		}
	}
	slices.Sort(pauses)
	return min(pauses[len(pauses)/2], longest)
}

// A level is a time for which a closed loop has one number of users.
type level struct {
	users      int
	at, length time.Duration
}

func (d *design) levels() []level {
	var levels []level
	var at time.Duration
	add := func(users int, length time.Duration) {
		levels = append(levels, level{users, at, length})
		at += length
	}
	if r := d.Arrival.Ramp; r != nil {
		from, to := max(1, int(r.From)), int(r.To)
		for users := from; users <= to; users++ {
			add(users, d.Duration.D()/time.Duration(to-from+1))
		}
	}
	for _, s := range d.Arrival.Steps {
		add(s.Concurrency, s.Duration.D())
	}
	if levels == nil {
		add(d.concurrency(), longestPhase)
	}
	return levels
}
