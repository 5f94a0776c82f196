// Package drive decides when each request starts. It knows nothing of HTTP, so that its timing can be
// tested exactly, on a fake clock.
package drive

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/record"
)

// ErrDrained is the cause with which requests that outlast the drain are cancelled.
var ErrDrained = errors.New("the request outlasted the drain")

// A Call is a request that is ready to be sent.
type Call struct {
	Request record.Request
	// Size is the memory that it holds.
	Size int
	// Send returns once the request has ended. The attempt was due at planned, and has since waited as lag says.
	Send func(ctx context.Context, planned time.Time, lag record.Lag) Outcome
}

// An Outcome is what became of a Call.
type Outcome struct {
	Record *record.Record
	Answer string
	Ended  time.Time
}

// A Plan is one stretch of continuous load.
type Plan struct {
	Load record.Load
	// Start, if set, is the time from which Joins and the sessions' At count.
	Start time.Time
	// Joins holds the times at which the users of a closed loop start; nil starts all at once.
	Joins    []time.Duration
	Sessions iter.Seq[record.Session]
	// Prepare readies a session's request. With keep, the Outcome must have the answer.
	Prepare func(r record.Request, s *record.Session, keep bool) Call
	// Admit, if set, holds a request back until it may be sent, and returns a function to be told the
	// outcome. After an error no more requests are started.
	Admit func(context.Context, *record.Request) (func(*record.Record), error)
	// NewTimer makes the timers that start sessions and end pauses.
	NewTimer func(context.Context) pace.Timer
	// Emit is called from many goroutines.
	Emit func(*record.Record)
}

const (
	// After this many starts in a row, replies that are waiting get read: a late start is only recorded
	// as late, but a late read can merge two chunks and lose a time. The number is no smaller because on
	// a full core that reading takes a whole token gap, and the starts would fall ever further behind.
	startsPerYield = 32
	// A timed closed loop has no planned tail, and may send this many sessions per user as one.
	tailsPerUser = 4
	// A closed loop's user rests after a failure, so as not to spin on a dead server until the time is
	// up, nor spend the whole plan on one that is restarting.
	failureRest   = 20 * time.Millisecond
	outageRest    = 100 * time.Millisecond
	maxRetryAfter = time.Minute
	// startMargin keeps the first scheduled request from being late by the setting up.
	startMargin = 2 * time.Millisecond
)

// A slot is the right to have a session in progress.
type slot struct {
	free  time.Time
	first bool // its user has sent nothing yet
}

type driver struct {
	Plan
	duration time.Duration
	// When sending ends, requests in flight are cancelled. When starting ends, they may finish.
	sending, starting context.Context
	stopSending       context.CancelCauseFunc
	stopStarting      context.CancelFunc
	slots             chan slot // nil without a limit
	running           sync.WaitGroup
	alarm             *pace.Alarm // ends pauses

	mu            sync.Mutex
	open          int // turns in their pause or in flight, other than tails
	onlyTailsLeft bool
	began         time.Time // of the measured requests
	longest       time.Duration
	pausedUntil   time.Time
	drain         *time.Timer
	tailLimit     *time.Timer
}

// Run sends the plan's sessions, and returns when each request that it started has been emitted.
func Run(ctx context.Context, p Plan) {
	d := &driver{Plan: p, duration: time.Duration(p.Load.DurationUS) * time.Microsecond}
	d.sending, d.stopSending = context.WithCancelCause(ctx)
	d.starting, d.stopStarting = context.WithCancel(d.sending)
	defer d.stopSending(nil)
	d.alarm = pace.NewAlarm(d.starting, p.NewTimer)

	queue := prefetch(d.starting, p)
	if p.Load.Concurrency > 0 {
		d.slots = make(chan slot, p.Load.Concurrency)
		d.running.Go(d.join)
	}
	d.dispatch(queue)
	d.endMeasured()
	d.running.Wait()
	d.stopStarting()
	<-queue.done

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, timer := range []*time.Timer{d.drain, d.tailLimit} {
		if timer != nil {
			timer.Stop()
		}
	}
}

// join hands out the slots, each at its user's time.
func (d *driver) join() {
	if !d.Start.IsZero() && !d.Load.Scheduled() {
		if d.Load.Varying {
			d.begin(d.Start) // a ramp starts on time even if its first users belong to another shard
		}
		if !pace.Sleep(d.starting, time.Until(d.Start)) {
			return
		}
	}
	start := time.Now()
	for i := range d.Load.Concurrency {
		if d.Load.Scheduled() {
			d.slots <- slot{}
			continue
		}
		free := start
		if i < len(d.Joins) && d.Joins[i] > 0 {
			if !pace.Sleep(d.starting, time.Until(start.Add(d.Joins[i]))) {
				return
			}
			free = time.Now()
		}
		d.slots <- slot{free: free, first: true}
	}
}

// dispatch is the one loop that starts sessions. Its schedule is absolute: a late start moves no other.
func (d *driver) dispatch(queue *queue) {
	timer := d.NewTimer(d.starting)
	var zero time.Time
	var inARow, tails int
	for j := range queue.ready {
		j.room.Release(j.weight)
		t := j.first
		if t.purpose == record.Tail {
			d.endMeasured()
		}
		wake := time.Time{}
		if d.Load.Scheduled() {
			if zero.IsZero() {
				zero = cmp.Or(d.Start, time.Now().Add(startMargin-min(j.At, 0)))
				d.begin(zero)
			}
			t.planned = zero.Add(j.At)
			wake = t.planned
		}
		inARow++
		if inARow > startsPerYield || time.Until(wake) > 0 {
			inARow = 1
			if !timer.Until(wake) {
				return
			}
		}
		if !d.takeSlot(t) {
			return
		}
		if d.timed() && t.purpose == record.Measure {
			d.begin(time.Now())
			d.assignRound(t)
			if t.purpose == record.Tail {
				tails++
				if tails > tailsPerUser*d.Load.Concurrency {
					return
				}
			}
		}
		if !d.enter(t) {
			return
		}
		d.running.Go(func() { d.runSession(j) })
	}
}

// takeSlot waits for a slot. In a closed loop the moment at which it came free is the planned time.
func (d *driver) takeSlot(t *turn) bool {
	if d.slots == nil {
		return true
	}
	select {
	case s := <-d.slots:
		if d.Load.Scheduled() {
			t.lag.CapUS = max(0, s.free.Sub(t.planned)).Microseconds()
		} else {
			t.planned, t.filling = s.free, s.first
		}
		return true
	case <-d.starting.Done():
		return false
	}
}

// timed reports whether the clock, not the plan, says which requests are measured.
func (d *driver) timed() bool { return d.duration > 0 && !d.Load.Scheduled() }

// assignRound puts a measured request of a timed loop into the round that is running, or makes it a
// tail if the time is up. It is called again after each wait, so that the round is that of the sending.
func (d *driver) assignRound(t *turn) {
	if !d.timed() || t.purpose != record.Measure {
		return
	}
	elapsed := time.Since(d.beganAt())
	rounds := max(d.Load.Rounds, 1)
	t.round = t.job.Round + min(int(float64(elapsed)/float64(d.duration)*float64(rounds)), rounds-1)
	if elapsed >= d.duration {
		t.purpose = record.Tail
		d.endMeasured()
		d.leave(t)
	}
}

func (d *driver) beganAt() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.began
}

// begin starts the duration, once.
func (d *driver) begin(at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.began.IsZero() {
		d.began = at
		if d.duration > 0 {
			d.startDrain(time.Until(at) + d.duration)
		}
	}
}

func (d *driver) startDrain(after time.Duration) {
	if d.drain == nil && d.Load.DrainUS > 0 {
		d.drain = time.AfterFunc(after+time.Duration(d.Load.DrainUS)*time.Microsecond, func() { d.stopSending(ErrDrained) })
	}
}

// enter counts a turn in, unless starting has ended.
func (d *driver) enter(t *turn) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.starting.Err() != nil {
		return false
	}
	t.counted = t.purpose != record.Tail
	if t.counted {
		d.open++
	}
	return true
}

func (d *driver) leave(t *turn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if t.counted {
		t.counted = false
		d.open--
		d.windDown()
	}
}

// endMeasured notes that only tails are still to come.
func (d *driver) endMeasured() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.onlyTailsLeft = true
	d.startDrain(0)
	d.windDown()
}

// windDown ends the load once only tails are left. They may finish, which leaves the server idle for
// what comes next, unless they take far longer than any request before them.
func (d *driver) windDown() {
	if d.onlyTailsLeft && d.open == 0 && d.tailLimit == nil {
		d.stopStarting()
		d.tailLimit = time.AfterFunc(2*d.longest+time.Second, func() { d.stopSending(ErrDrained) })
	}
}
