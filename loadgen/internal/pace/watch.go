package pace

import (
	"sync"
	"time"
)

// watchPeriod trades the shortest stall that is sure to be seen against the CPU that the watch
// takes from an engine on the same machine.
const watchPeriod = 4 * time.Millisecond

// A Watch measures how long the process takes to attend to an event. Its ticks wait their turn
// with the sockets, so when they are late, reads are late by as much.
type Watch struct {
	slack time.Duration

	mu     sync.Mutex
	due    time.Time     // the next tick
	late   time.Duration // the worst recent tick
	forget time.Time     // when the backlog from that tick can be taken to be cleared
}

// StartWatch watches until the timer's context is done.
func StartWatch(timer Timer) *Watch {
	w := &Watch{slack: timer.Slack(), due: time.Now().Add(watchPeriod)}
	go func(due time.Time) {
		for timer.Until(due) {
			due = w.tick(time.Now())
		}
	}(w.due)
	return w
}

func (w *Watch) tick(now time.Time) (next time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if late := now.Sub(w.due); late >= w.late || now.After(w.forget) {
		w.late, w.forget = late, now.Add(late)
	}
	w.due = now.Add(watchPeriod)
	return w.due
}

// Behind returns how long data that is read now may have waited, to within one period.
func (w *Watch) Behind() time.Duration {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(0, max(now.Sub(w.due), w.late)-w.slack)
}
