package pace

import (
	"context"
	"time"
)

// handOver is how long before its time a sleeper moves to an exact timer. Go's own wake within it.
const handOver = 2 * time.Millisecond

// alarmTimers bounds the descriptors that an Alarm holds.
const alarmTimers = 16

// An Alarm wakes any number of goroutines as exactly as a Timer wakes one. Each takes a Timer only
// for the end of its sleep, so that a few serve them all.
type Alarm struct {
	ctx      context.Context
	newTimer func(context.Context) Timer
	// timers holds those that are not in use. A nil one is yet to be made.
	timers chan Timer
}

// NewAlarm returns an Alarm that is released when ctx is done.
func NewAlarm(ctx context.Context, newTimer func(context.Context) Timer) *Alarm {
	a := &Alarm{ctx, newTimer, make(chan Timer, alarmTimers)}
	for range alarmTimers {
		a.timers <- nil
	}
	return a
}

// Until returns at t, or with false once the Alarm's context is done.
func (a *Alarm) Until(t time.Time) bool {
	if !Sleep(a.ctx, time.Until(t)-handOver) || time.Until(t) <= 0 {
		return a.ctx.Err() == nil
	}
	select {
	case timer := <-a.timers:
		if timer == nil {
			timer = a.newTimer(a.ctx)
		}
		defer func() { a.timers <- timer }()
		return timer.Until(t)
	default: // With so many about to wake, the process is not asleep long enough for Go's timers to be late.
		return Sleep(a.ctx, time.Until(t))
	}
}
