package pace

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// pollPeriod is how often the process looks at its sockets while it delays.
	pollPeriod = time.Millisecond
	// Below this many reads a second the core has time to spare, and sleeping could only delay a
	// request that is connecting. Above it, sleeping is safe unless many gaps between a stream's reads are
	// so short that two chunks could merge.
	leastReadRate  = 30_000
	quickGap       = 4 * pollPeriod
	mostQuickShare = 0.1
	reviewPeriod   = 50 * time.Millisecond
	// wakeAhead covers the kernel's slack on a sleep.
	wakeAhead = 80 * time.Microsecond
)

// A PollDelay saves CPU where one core reads many slow streams. Waking for each chunk costs more than
// reading it, and the kernel has already taken its time, so the process sleeps between looks at its
// sockets. It never sleeps past the time at which a request is due.
type PollDelay struct {
	reads, quick atomic.Int64
	origin       time.Time
	due          atomic.Int64 // when the exempt timer is to wake, since origin, or 0
}

// NewPollDelay returns a PollDelay that does nothing until it is run.
func NewPollDelay() *PollDelay { return &PollDelay{origin: time.Now()} }

// Note counts a read that came gap after its stream's previous one.
func (p *PollDelay) Note(gap time.Duration) {
	p.reads.Add(1)
	if gap < quickGap {
		p.quick.Add(1)
	}
}

// Exempt returns a Timer that no delay makes late.
func (p *PollDelay) Exempt(t Timer) Timer { return exemptTimer{t, p} }

type exemptTimer struct {
	Timer
	pollDelay *PollDelay
}

func (e exemptTimer) Until(t time.Time) bool {
	e.pollDelay.due.Store(max(1, int64(t.Sub(e.pollDelay.origin))))
	defer e.pollDelay.due.Store(0)
	return e.Timer.Until(t)
}

// Run delays polls whenever that pays, until the timer's context is done. With more than one core, another
// thread would be woken in its place, so it returns at once.
func (p *PollDelay) Run(timer Timer) {
	delaying := false
	for runtime.GOMAXPROCS(0) == 1 {
		from := time.Now()
		for delaying && time.Since(from) < reviewPeriod {
			cycle := time.Now()
			if !timer.Until(cycle) {
				return
			}
			runtime.Gosched() // the streams that the poller found go first
			blockingSleep(p.sleepLength(cycle, time.Now()))
		}
		if !timer.Until(from.Add(reviewPeriod)) {
			return
		}
		delaying = p.pays(time.Since(from))
	}
}

func (p *PollDelay) sleepLength(cycle, now time.Time) time.Duration {
	left := pollPeriod - now.Sub(cycle)
	if due := p.due.Load(); due != 0 {
		left = min(left, time.Duration(due)-now.Sub(p.origin)-wakeAhead)
	}
	return left
}

func (p *PollDelay) pays(period time.Duration) bool {
	reads, quick := float64(p.reads.Swap(0)), float64(p.quick.Swap(0))
	return reads >= leastReadRate*period.Seconds() && quick <= mostQuickShare*reads
}
