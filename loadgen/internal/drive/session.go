package drive

import (
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/record"
)

// A job is a session on its way through the driver. However many of its turns are in flight, it holds one slot.
type job struct {
	record.Session
	first *turn
	// It takes up so much room while it is in the queue.
	room   *semaphore.Weighted
	weight int64

	mu    sync.Mutex
	graph *graph // nil for a single request
	// active counts the turns that are in their pause or in flight.
	active int
	ended  time.Time
	rest   time.Duration
}

// A turn is one request of a job.
type turn struct {
	job   *job
	index int
	// reply is what a later turn's request is made from.
	reply reply
	// call has no Send until its body is made.
	call    Call
	planned time.Time
	lag     record.Lag
	purpose record.Purpose
	round   int
	filling bool
	counted bool // it is among the driver's open turns
}

// bodyLead is how long before the end of its pause a later turn's body is made: in good time, but not so early
// that every session holds its history twice.
const bodyLead = 250 * time.Millisecond

// runSession sends a session's first turn, and starts those that begin with it.
func (d *driver) runSession(j *job) {
	t := j.first
	j.first, j.active = nil, 1
	if turnsOf(&j.Session) > 1 {
		j.graph = newGraph(&j.Session, t.planned.Add(t.call.Request.Delay+time.Duration(t.lag.CapUS)*time.Microsecond))
		var others []*turn
		for _, i := range j.graph.atStart {
			others = append(others, d.follow(t, j.graph.take(i)))
		}
		d.branch(others)
	}
	d.runFrom(t)
}

func (d *driver) branch(turns []*turn) {
	for _, t := range turns {
		d.running.Go(func() { d.runFrom(t) })
	}
}

// runFrom sends a turn, and then one that its end lets start, for as long as there is one.
func (d *driver) runFrom(t *turn) {
	for t != nil {
		out := d.send(t)
		next, last := d.end(t, out)
		d.leave(t)
		if last {
			d.freeSlot(t.job)
		}
		t = nil
		if len(next) > 0 {
			t = next[0]
			d.branch(next[1:])
		}
		if out.Record != nil {
			d.Emit(out.Record)
		}
	}
}

// end returns the turns that t's end lets start, and whether the session is over.
func (d *driver) end(t *turn, out Outcome) (next []*turn, last bool) {
	j := t.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.graph != nil {
		var got *reply
		if out.Record != nil && out.Record.Status == record.OK {
			got = &reply{new(*out.Record), out.Answer} // a copy, since whoever gets the record may change it
		}
		for _, s := range j.graph.end(t.index, out.Ended, got) {
			next = append(next, d.follow(t, s))
		}
	}
	if out.Ended.After(j.ended) {
		j.ended = out.Ended
	}
	j.rest = max(j.rest, d.restAfter(out.Record))
	j.active--
	return next, j.active == 0
}

// follow counts in a turn that starts on account of another, before that one leaves.
func (d *driver) follow(earlier *turn, s start) *turn {
	t := &turn{job: earlier.job, index: s.index, reply: s.reply, planned: s.from, purpose: earlier.purpose, round: earlier.round}
	t.job.active++
	d.enter(t)
	return t
}

func (d *driver) freeSlot(j *job) {
	free := j.ended
	if j.rest > 0 {
		pace.Sleep(d.starting, j.rest)
		free = time.Now()
	}
	if d.slots != nil {
		d.slots <- slot{free: free}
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

// send waits until a turn may start, and sends it. The outcome has no record if the load ended first.
func (d *driver) send(t *turn) Outcome {
	settle, admitted := d.await(t)
	if !admitted {
		return Outcome{Ended: time.Now()}
	}
	j := t.job
	out := t.call.Send(d.sending, t.planned, t.lag)
	r := out.Record
	r.Seq, r.Session, r.Turn, r.Round, r.Filling = j.Seq+int64(t.index), j.ID, t.index, t.round, t.filling
	r.Purpose, r.Measured = t.purpose, t.purpose == record.Measure
	if j.graph != nil {
		r.Turns = turnsOf(&j.Session)
	}
	if t.index < len(j.Links) {
		r.Agent = j.Links[t.index].Agent
	}
	if settle != nil {
		settle(r)
	}
	d.noteOutcome(r)
	return out
}

// await takes a turn through its pause and the limits. It reports false if the load ended first.
func (d *driver) await(t *turn) (settle func(*record.Record), admitted bool) {
	request := &t.call.Request
	if t.index > 0 && !d.stopped() {
		*request = t.makeRequest()
	}
	t.planned = t.planned.Add(request.Delay)
	if t.index > 0 && d.think(t, bodyLead) {
		t.call = d.Prepare(*request, &t.job.Session, t.job.graph.nodes[t.index].followed)
	}
	paused := t.index > 0 || request.Delay > 0
	if paused {
		d.think(t, 0)
	}
	t.lag.ThrottleUS = d.awaitPause().Microseconds()
	if paused || t.lag.ThrottleUS > 0 {
		d.assignRound(t)
	}
	if d.stopped() {
		return nil, false
	}
	if d.Admit == nil {
		return nil, true
	}
	asked := time.Now()
	settle, err := d.Admit(d.starting, request)
	if err != nil {
		d.stopStarting()
		return nil, false
	}
	if waited := time.Since(asked); waited >= leastThrottle {
		t.lag.ThrottleUS += waited.Microseconds()
		d.assignRound(t)
	}
	return settle, true
}

// stopped looks at both, since a stop can reach a request in flight, and free its user, before it reaches starting.
func (d *driver) stopped() bool { return d.starting.Err() != nil || d.sending.Err() != nil }

func (t *turn) makeRequest() record.Request {
	if t.job.Links != nil {
		return t.job.Make(t.index, t.reply.record, t.reply.answer)
	}
	return t.job.Next(t.reply.record, t.reply.answer)
}

// think waits until so long before a request's planned time, and reports false if the load ended first. One
// that is planned past the end of a timed loop can only be a tail, and must not keep the loop going.
func (d *driver) think(t *turn, before time.Duration) bool {
	until := t.planned.Add(-before)
	if d.timed() && t.purpose == record.Measure {
		end := d.beganAt().Add(d.duration)
		if until.After(end) && pace.Sleep(d.starting, time.Until(end)) {
			d.assignRound(t)
		}
	}
	return d.alarm.Until(until) && !d.stopped()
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
