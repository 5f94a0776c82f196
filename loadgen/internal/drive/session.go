package drive

import (
	"time"

	"github.com/assay/assay/loadgen/internal/pace"
	"github.com/assay/assay/loadgen/record"
)

// A job is a session on its way through the driver. Its call, planned and lag are the current turn's.
type job struct {
	record.Session
	firstRound int
	call       Call
	planned    time.Time
	lag        record.Lag
	filling    bool
	counted    bool // it is among the driver's open sessions
}

// play sends a session's requests one after another, and then gives up its slot.
func (d *driver) play(j *job) {
	var last *record.Record
	for turn := 0; ; turn++ {
		out, sent := d.send(j, turn)
		if !sent {
			out.Ended = time.Now()
		}
		if last = out.Record; !sent || last.Status != record.OK || turn+1 >= j.Turns {
			j.planned = out.Ended
			break
		}
		j.call = d.Prepare(j.Next(last, out.Answer), turn+2 < j.Turns)
		j.planned, j.lag, j.filling = out.Ended, record.Lag{}, false
		d.Emit(last)
	}
	d.leave(j)
	if d.timed() && last != nil && last.Status != record.OK && last.Status != record.Cancelled {
		pace.Sleep(d.starting, failureRest)
		j.planned = time.Now()
	}
	if d.slots != nil {
		d.slots <- slot{free: j.planned}
	}
	if last != nil {
		d.Emit(last)
	}
}

// send waits until a turn may start, and sends it. It reports false if the load ended first.
func (d *driver) send(j *job, turn int) (out Outcome, sent bool) {
	request := &j.call.Request
	if request.Delay > 0 {
		j.planned = j.planned.Add(request.Delay)
		pace.Sleep(d.starting, time.Until(j.planned))
	}
	j.lag.ThrottleUS = d.awaitPause().Microseconds()
	if d.timed() && j.Purpose == record.Measure && (turn > 0 || request.Delay > 0 || j.lag.ThrottleUS > 0) {
		if d.placeInTime(j); j.Purpose == record.Tail {
			d.seal()
			d.leave(j)
		}
	}
	if d.starting.Err() != nil {
		return out, false
	}
	settle := func(*record.Record) {}
	if d.Admit != nil {
		asked := time.Now()
		var err error
		if settle, err = d.Admit(d.starting, request); err != nil {
			d.stopStarting()
			return out, false
		}
		if waited := time.Since(asked); waited >= leastThrottle {
			j.lag.ThrottleUS += waited.Microseconds()
		}
	}
	out = j.call.Send(d.sending, j.planned, j.lag)
	r := out.Record
	r.Seq, r.Session, r.Turn, r.Round, r.Filling = j.Seq+int64(turn), j.ID, turn, j.Round, j.filling
	r.Purpose, r.Measured = j.Purpose, j.Purpose == record.Measure
	settle(r)
	d.learn(r)
	return out, true
}

// leastThrottle tells a wait under a limit from the cost of asking.
const leastThrottle = time.Millisecond

// learn notes how long requests take, and pauses a closed loop that was told to come back later.
// Scheduled arrivals go on: they stand for users who do not hear each other's refusals.
func (d *driver) learn(r *record.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.Status == record.OK {
		d.longest = max(d.longest, time.Duration(r.EndUS)*time.Microsecond)
	}
	if r.RetryAfterUS > 0 && !d.Load.Scheduled() {
		until := time.Now().Add(min(time.Duration(r.RetryAfterUS)*time.Microsecond, maxRetryAfter))
		if until.After(d.pausedUntil) {
			d.pausedUntil = until
		}
	}
}

// awaitPause waits out a Retry-After, but not past the end of a timed loop.
func (d *driver) awaitPause() (waited time.Duration) {
	for {
		d.mu.Lock()
		left := time.Until(d.pausedUntil)
		if d.timed() && !d.began.IsZero() {
			if toEnd := time.Until(d.began.Add(d.duration)); left > toEnd {
				d.mu.Unlock()
				pace.Sleep(d.starting, toEnd)
				d.stopStarting()
				return waited
			}
		}
		d.mu.Unlock()
		if left <= 0 || !pace.Sleep(d.starting, left) {
			return waited
		}
		waited += left
	}
}
