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
			time.Sleep(time.Until(start.Add(shortestPeriod + c[0]*time.Millisecond)))
			if got := w.Behind().Seen; got != c[1]*time.Millisecond {
				t.Errorf("%d ms into the stall it is %v behind, want %d ms", c[0], got, c[1])
			}
		}
	})
}

func TestTicksComeAsOftenAsTheQuickestChunks(t *testing.T) {
	const ms = time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		m := StartLagMeter(Portable(t.Context()))
		for _, c := range []struct{ gap, lasts, want time.Duration }{
			{noGap, 3 * gapMemory, 4 * ms}, {20 * ms, 100 * ms, 20 * ms}, {10 * ms, 100 * ms, 10 * ms}, {0, 100 * ms, 4 * ms},
			{time.Hour, gapMemory / 2, 4 * ms}, {time.Hour, 2 * gapMemory, 32 * ms}, {noGap, 3 * gapMemory, 32 * ms},
		} {
			for range c.lasts / ms {
				m.NoteGap(c.gap)
				time.Sleep(ms)
			}
			if got := m.Behind().Unseen; got != c.want {
				t.Errorf("after %v of gaps of %v, a stall of %v may go unseen, want %v", c.lasts, c.gap, got, c.want)
			}
		}
	})
}
