package pace

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// napCycle is how often a napping process looks at its sockets.
	napCycle = time.Millisecond
	// Below this many reads a second the core has time to spare, and a nap could only delay a request
	// that is connecting. Above, it is safe while few reads follow their stream's last within a few cycles.
	leastReadRate  = 30_000
	quickGap       = 4 * napCycle
	mostQuickShare = 0.1
	reviewPeriod   = 50 * time.Millisecond
	// wakeAhead covers the kernel's slack on a sleep.
	wakeAhead = 80 * time.Microsecond
)

// A Nap saves CPU where one core reads many slow streams. Waking for each chunk costs more than
// reading it, and the kernel has already taken its time, so the process sleeps between looks at its
// sockets. It never sleeps past the time at which a request is due.
type Nap struct {
	reads, quick atomic.Int64
	origin       time.Time
	due          atomic.Int64 // since origin
}

// NewNap returns a Nap that does nothing until it is run.
func NewNap() *Nap { return &Nap{origin: time.Now()} }

// Note counts a read that came gap after its stream's previous one.
func (n *Nap) Note(gap time.Duration) {
	n.reads.Add(1)
	if gap < quickGap {
		n.quick.Add(1)
	}
}

// Heed returns a Timer whose wakings no nap delays.
func (n *Nap) Heed(t Timer) Timer { return heeded{t, n} }

type heeded struct {
	Timer
	nap *Nap
}

func (h heeded) Until(t time.Time) bool {
	h.nap.due.Store(max(1, int64(t.Sub(h.nap.origin))))
	defer h.nap.due.Store(0)
	return h.Timer.Until(t)
}

// Run naps whenever that pays, until the timer's context is done. With more than one core, another
// thread would be woken in its place, so it returns at once.
func (n *Nap) Run(timer Timer) {
	for napping := false; runtime.GOMAXPROCS(0) == 1; {
		from := time.Now()
		for napping && time.Since(from) < reviewPeriod {
			cycle := time.Now()
			if !timer.Until(cycle) {
				return
			}
			runtime.Gosched() // the streams that the poller found go first
			hold(n.length(cycle, time.Now()))
		}
		if !timer.Until(from.Add(reviewPeriod)) {
			return
		}
		napping = n.pays(time.Since(from))
	}
}

func (n *Nap) length(cycle, now time.Time) time.Duration {
	left := napCycle - now.Sub(cycle)
	if due := n.due.Load(); due != 0 {
		left = min(left, time.Duration(due)-now.Sub(n.origin)-wakeAhead)
	}
	return left
}

func (n *Nap) pays(period time.Duration) bool {
	reads, quick := float64(n.reads.Swap(0)), float64(n.quick.Swap(0))
	return reads >= leastReadRate*period.Seconds() && quick <= mostQuickShare*reads
}
