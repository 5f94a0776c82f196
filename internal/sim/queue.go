package sim

import (
	"container/list"
	"sync"
	"time"
)

// queue hands out batch slots, first come first served.
type queue struct {
	slots, limit int // zero for no limit

	mu      sync.Mutex
	running int
	waiting list.List // of *ticket
}

// ticket is a place in the queue, and then a slot.
type ticket struct {
	admitted chan struct{} // closed once the slot is won
	place    *list.Element // nil once the slot is won
}

// join returns nil if the queue is full. Any other ticket must leave once.
func (q *queue) join() *ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := &ticket{admitted: make(chan struct{})}
	switch {
	case q.slots == 0 || q.running < q.slots:
		q.running++
		close(t.admitted)
	case q.limit > 0 && q.waiting.Len() >= q.limit:
		return nil
	default:
		t.place = q.waiting.PushBack(t)
	}
	return t
}

func (q *queue) leave(t *ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case t.place != nil:
		q.waiting.Remove(t.place)
	case q.waiting.Len() > 0:
		next := q.waiting.Remove(q.waiting.Front()).(*ticket)
		next.place = nil
		close(next.admitted)
	default:
		q.running--
	}
}

func (q *queue) load() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running, q.waiting.Len()
}

// bucket is a rate limit that allows a burst of one second's requests.
type bucket struct {
	rate float64 // a second; zero for no limit

	mu   sync.Mutex
	debt float64 // requests let in that time has not yet paid for
	last time.Time
}

// take returns zero if a request may go in, or else how long until one may.
func (b *bucket) take() time.Duration {
	if b.rate == 0 {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.debt = max(0, b.debt-now.Sub(b.last).Seconds()*b.rate)
	b.last = now
	if over := b.debt + 1 - max(1, b.rate); over > 1e-9 {
		return max(1, scale(time.Second, over/b.rate))
	}
	b.debt++
	return 0
}

// scale multiplies a duration, stopping far short of overflow.
func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(d)*factor, 1<<60))
}
