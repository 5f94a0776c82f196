package drive

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/record"
)

// Requests are prepared ahead of their time, up to these limits.
const (
	queueDepth = 1024
	queueBytes = 64 << 20
	// A session counts for no less than this, so that a vast closed loop does not hold a second request for each user.
	leastWeight = queueBytes / (2 * queueDepth)
	// The users who join a closed loop, and their next sessions, have room of their own. The queue is then
	// full by the time they have joined, and is not filled while they all start.
	joiningBytes = 192 << 20
	// A conversation that waits holds its prompt twice, and once the load has started those in progress hold
	// theirs too. It then counts for this many times its body.
	conversationWeight = 4
	// Making a body of this size, or its prompt, takes long enough to hold a start up.
	slowBytes = 128 << 10
)

// A queue holds sessions whose first request is ready for the wire.
type queue struct {
	ready chan *job
	done  chan struct{} // closed once the sessions' iterator is no longer in use
}

// prefetch returns once the queue is full, or holds everything, so that the load starts with its
// bodies made.
func prefetch(ctx context.Context, p Plan) *queue {
	q := &queue{make(chan *job, max(queueDepth, p.Load.Concurrency)), make(chan struct{})}
	filled := make(chan struct{})
	full := sync.OnceFunc(func() { close(filled) })
	go func() {
		defer close(q.done)
		defer close(q.ready)
		defer full()
		// Unlike Gosched, a timer lets the goroutines whose sockets and timers are ready go first.
		timer := sync.OnceValue(func() pace.Timer { return p.NewTimer(ctx) })
		slow := false // going by the session before
		giveWay := func() {
			if slow && closed(filled) {
				timer().Until(time.Time{})
			}
		}
		room, joiningRoom := semaphore.NewWeighted(queueBytes), semaphore.NewWeighted(joiningBytes)
		joining := p.Load.Concurrency + min(p.Load.Concurrency, queueDepth)
		for s := range p.Sessions {
			giveWay()
			s.Purpose = cmp.Or(s.Purpose, record.Measure)
			j := &job{Session: s}
			j.first = &turn{job: j, purpose: s.Purpose, round: s.Round, call: p.Prepare(s.First, &j.Session, turnsOf(&s) > 1)}
			j.First.Messages, j.First.Tokens = nil, nil // the call has all that is needed
			j.room, j.weight, slow = room, weigh(j, closed(filled)), j.first.call.Size >= slowBytes
			if joining > 0 && !p.Load.Scheduled() {
				joining--
				j.room, j.weight = joiningRoom, int64(min(j.first.call.Size, joiningBytes))
			}
			if !q.put(ctx, j, full) {
				return
			}
			giveWay()
		}
	}()
	<-filled
	return q
}

func (q *queue) put(ctx context.Context, j *job, full func()) bool {
	fits := j.room.TryAcquire(j.weight)
	if !fits || len(q.ready) == cap(q.ready) {
		full()
		// What makes room is the start of a request, whose write must not wait for the next body to be made.
		defer runtime.Gosched()
	}
	if !fits && j.room.Acquire(ctx, j.weight) != nil {
		return false
	}
	select {
	case q.ready <- j:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func weigh(j *job, started bool) int64 {
	size := j.first.call.Size
	if started && turnsOf(&j.Session) > 1 {
		size *= conversationWeight
	}
	return int64(min(max(size, leastWeight), queueBytes))
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
