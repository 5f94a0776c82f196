package pace

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestATimerIsNeverEarlyAndEndsWithItsContext(t *testing.T) {
	for _, newTimer := range []func(context.Context) Timer{New, Portable} {
		ctx, stop := context.WithCancel(t.Context())
		timer := newTimer(ctx)
		for _, d := range []time.Duration{-time.Hour, 0, time.Microsecond, time.Millisecond, 0, 3 * time.Millisecond} {
			if due := time.Now().Add(d); !timer.Until(due) || time.Now().Before(due) {
				t.Errorf("a wait of %v ended early", d)
			}
		}
		time.AfterFunc(time.Millisecond, stop)
		if timer.Until(time.Now().Add(time.Hour)) || timer.Until(time.Time{}) {
			t.Error("a wait succeeded after its context was done")
		}
	}
}

// A lateTimer oversleeps its first wait by 50 ms.
type lateTimer struct {
	Timer
	overslept bool
}

func (l *lateTimer) Until(t time.Time) bool {
	if !l.overslept {
		l.overslept, t = true, t.Add(50*time.Millisecond)
	}
	return l.Timer.Until(t)
}

func (*lateTimer) Slack() time.Duration { return 0 }

func TestAWatchSeesAStallAndThenForgetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		w := StartLagMeter(&lateTimer{Timer: Portable(t.Context())})
		for _, c := range [][2]time.Duration{{0, 0}, {30, 30}, {51, 50}, {90, 50}, {200, 0}} {
			time.Sleep(time.Until(start.Add(tickPeriod + c[0]*time.Millisecond)))
			if got := w.Behind(); got != c[1]*time.Millisecond {
				t.Errorf("%d ms into the stall it is %v behind, want %d ms", c[0], got, c[1])
			}
		}
	})
}
