package pace

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The time between ticks trades the shortest stall that is sure to be seen against the CPU that they take
	// from an engine on the same machine.
	shortestPeriod, longestPeriod = 4 * time.Millisecond, 32 * time.Millisecond
	// gapMemory is how long gaps must all have been longer for the period to follow them.
	gapMemory = time.Second
	noGap     = math.MaxInt64
)

// A LagMeter measures how long the process takes to attend to an event. Its ticks wait their turn with the sockets,
// so when they are late, reads are late by as much. A stall can merge only chunks that are closer together
// than it is long, so the ticks come no more often than the quickest chunks do.
type LagMeter struct {
	slack time.Duration
	gap   atomic.Int64 // the shortest since gapsFrom

	mu       sync.Mutex
	period   time.Duration
	gapsFrom time.Time
	due      time.Time // the next tick
	worst    Lateness  // of the recent ticks
	forget   time.Time // when the backlog from that one can be taken to be cleared
}

// A Lateness is how long data that is read now may have waited: for Seen, and for up to Unseen more.
type Lateness struct{ Seen, Unseen time.Duration }

// StartLagMeter measures until the timer's context is done.
func StartLagMeter(timer Timer) *LagMeter {
	now := time.Now()
	m := &LagMeter{slack: timer.Slack(), period: shortestPeriod, gapsFrom: now, due: now.Add(shortestPeriod)}
	m.gap.Store(noGap)
	go func(due time.Time) {
		for timer.Until(due) {
			due = m.tick(time.Now())
		}
	}(m.due)
	return m
}

// NoteGap is told the time between two of a stream's chunks. It seldom writes, so cores do not contend for it.
func (m *LagMeter) NoteGap(gap time.Duration) {
	for least := m.gap.Load(); int64(gap) < least && !m.gap.CompareAndSwap(least, int64(gap)); {
		least = m.gap.Load()
	}
}

func (m *LagMeter) tick(now time.Time) (next time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if late := now.Sub(m.due); late >= m.worst.Seen || now.After(m.forget) {
		m.worst, m.forget = Lateness{late, m.period}, now.Add(late)
	}
	gap := time.Duration(m.gap.Load())
	if now.Sub(m.gapsFrom) >= gapMemory && gap != noGap {
		m.period, m.gapsFrom, gap = longestPeriod, now, time.Duration(m.gap.Swap(noGap))
	}
	m.period = max(shortestPeriod, min(m.period, gap))
	m.due = now.Add(m.period)
	return m.due
}

// Behind returns the lateness at this moment.
func (m *LagMeter) Behind() Lateness {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	return Lateness{max(0, max(now.Sub(m.due), m.worst.Seen)-m.slack), max(m.period, m.worst.Unseen)}
}
