package drive

import (
	"net/http"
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

// runSession sends a session's requests one after another, and then gives up its slot.
func (d *driver) runSession(j *job) {
	var last *record.Record
	for turn := 0; ; turn++ {
		out, sent := d.send(j, turn)
		if !sent {
			out.Ended = time.Now()
		}
		last = out.Record
		if !sent || last.Status != record.OK || turn+1 >= j.Turns {
			j.planned = out.Ended
			break
		}
		j.call = d.Prepare(j.Next(last, out.Answer), turn+2 < j.Turns)
		j.planned, j.lag, j.filling = out.Ended, record.Lag{}, false
		d.Emit(last)
	}
	d.leave(j)
	if rest := d.restAfter(last); rest > 0 {
		pace.Sleep(d.starting, rest)
		j.planned = time.Now()
	}
	if d.slots != nil {
		d.slots <- slot{free: j.planned}
	}
	if last != nil {
		d.Emit(last)
	}
}

func (d *driver) restAfter(last *record.Record) time.Duration {
	switch {
	case last == nil || d.Load.Scheduled():
	case last.Status == record.NoConnect || gatewayFailed(last):
		return outageRest
	case d.timed() && last.Status != record.OK && last.Status != record.Cancelled:
		return failureRest
	}
	return 0
}

// gatewayFailed reports whether a reply is what a gateway gives while the server behind it is away.
func gatewayFailed(r *record.Record) bool {
	return r.HTTPStatus == http.StatusBadGateway || r.HTTPStatus == http.StatusServiceUnavailable || r.HTTPStatus == http.StatusGatewayTimeout
}

// send waits until a turn may start, and sends it. It reports false if the load ended first.
func (d *driver) send(j *job, turn int) (out Outcome, sent bool) {
	request := &j.call.Request
	if request.Delay > 0 {
		j.planned = j.planned.Add(request.Delay)
		d.think(j)
	}
	j.lag.ThrottleUS = d.awaitPause().Microseconds()
	if turn > 0 || request.Delay > 0 || j.lag.ThrottleUS > 0 {
		d.assignRound(j)
	}
	// A stop can reach a request in flight, and free its user, before it reaches starting.
	if d.starting.Err() != nil || d.sending.Err() != nil {
		return out, false
	}
	var settle func(*record.Record)
	if d.Admit != nil {
		asked := time.Now()
		var err error
		if settle, err = d.Admit(d.starting, request); err != nil {
			d.stopStarting()
			return out, false
		}
		if waited := time.Since(asked); waited >= leastThrottle {
			j.lag.ThrottleUS += waited.Microseconds()
			d.assignRound(j)
		}
	}
	out = j.call.Send(d.sending, j.planned, j.lag)
	r := out.Record
	r.Seq, r.Session, r.Turn, r.Round, r.Filling = j.Seq+int64(turn), j.ID, turn, j.Round, j.filling
	r.Purpose, r.Measured = j.Purpose, j.Purpose == record.Measure
	if settle != nil {
		settle(r)
	}
	d.noteOutcome(r)
	return out, true
}

// think waits for a request's planned time. One that is planned past the end of a timed loop can only
// be a tail, and must not keep the loop going.
func (d *driver) think(j *job) {
	if d.timed() && j.Purpose == record.Measure {
		end := d.beganAt().Add(d.duration)
		if j.planned.After(end) && pace.Sleep(d.starting, time.Until(end)) {
			d.assignRound(j)
		}
	}
	pace.Sleep(d.starting, time.Until(j.planned))
}

// leastThrottle is the shortest call of Admit that counts as a wait under a limit.
const leastThrottle = time.Millisecond

// noteOutcome keeps track of how long requests take, and pauses a closed loop that was told to come back later.
// Scheduled arrivals go on: they stand for users who do not hear each other's refusals.
func (d *driver) noteOutcome(r *record.Record) {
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
		until, began := d.pausedUntil, d.began
		d.mu.Unlock()
		left := time.Until(until)
		if end := began.Add(d.duration); left > 0 && d.timed() && !began.IsZero() && until.After(end) {
			pace.Sleep(d.starting, time.Until(end))
			d.stopStarting()
			return waited
		}
		if left <= 0 || !pace.Sleep(d.starting, left) {
			return waited
		}
		waited += left
	}
}
