package pace

import (
	"sync"
	"time"
)

// tickPeriod trades the shortest stall that is sure to be seen against the CPU that the ticks
// take from an engine on the same machine.
const tickPeriod = 4 * time.Millisecond

// A LagMeter measures how long the process takes to attend to an event. Its ticks wait their turn
// with the sockets, so when they are late, reads are late by as much.
type LagMeter struct {
	slack time.Duration

	mu     sync.Mutex
	due    time.Time     // the next tick
	late   time.Duration // the worst recent tick
	forget time.Time     // when the backlog from that tick can be taken to be cleared
}

// StartLagMeter measures until the timer's context is done.
func StartLagMeter(timer Timer) *LagMeter {
	m := &LagMeter{slack: timer.Slack(), due: time.Now().Add(tickPeriod)}
	go func(due time.Time) {
		for timer.Until(due) {
			due = m.tick(time.Now())
		}
	}(m.due)
	return m
}

func (m *LagMeter) tick(now time.Time) (next time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if late := now.Sub(m.due); late >= m.late || now.After(m.forget) {
		m.late, m.forget = late, now.Add(late)
	}
	m.due = now.Add(tickPeriod)
	return m.due
}

// Behind returns how long data that is read now may have waited, to within one period.
func (m *LagMeter) Behind() time.Duration {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	return max(0, max(now.Sub(m.due), m.late)-m.slack)
}
