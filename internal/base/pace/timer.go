// Package pace wakes the load generator on time, and watches how late it runs.
package pace

import (
	"context"
	"time"
)

// A Timer sleeps for one goroutine at a time.
type Timer interface {
	// Until returns at t, or with false once the timer's context is done. It always lets goroutines
	// that have data to read go first, even if t is past.
	Until(t time.Time) bool
	// Slack is how late the timer may wake on an idle machine.
	Slack() time.Duration
}

// Portable returns a Timer that sleeps on Go's own timers, which wake up to a millisecond late.
func Portable(ctx context.Context) Timer { return portable{ctx} }

type portable struct{ ctx context.Context }

func (p portable) Until(t time.Time) bool { return Sleep(p.ctx, max(time.Until(t), time.Nanosecond)) }

func (portable) Slack() time.Duration { return 2 * time.Millisecond }

// Sleep waits for d, and reports false if ctx was done first.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
