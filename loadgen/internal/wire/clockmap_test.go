package wire

import (
	"testing"
	"time"
)

func TestAStepOfTheWallClockEntersNoTime(t *testing.T) {
	const ms = time.Millisecond
	for _, step := range []time.Duration{time.Hour, -time.Hour, ms, -ms} {
		start := time.Now()
		m := clockMap{mono: start, wall: start.UnixNano()}
		check := func(stamp, now, offset, want time.Duration, wantOK bool) {
			t.Helper()
			wall := func(d time.Duration) int64 { return start.UnixNano() + int64(d) }
			if at, ok := m.toMonotonic(wall(stamp), start.Add(now), wall(now+offset)); at.Sub(start) != want || ok != wantOK {
				t.Errorf("with a step of %v the time is %v, stamped %v; want %v, %v", step, at.Sub(start), ok, want, wantOK)
			}
		}
		check(10*ms, 15*ms, 0, 10*ms, true)
		check(20*ms, 25*ms, step, 25*ms, false) // stamped before the step, and read after it
		check(30*ms+step, 35*ms, step, 30*ms, true)
		check(50*ms+step, 45*ms, step, 45*ms, false) // from the future
	}
}
