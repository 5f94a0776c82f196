package pace

import (
	"testing"
	"time"
)

func TestDelayingPaysOnlyForManySlowStreams(t *testing.T) {
	for _, c := range []struct {
		slow, quick int
		want        bool
	}{{2500, 0, true}, {2500, 200, true}, {1000, 0, false}, {2500, 500, false}} {
		n := NewPollDelay()
		for range c.slow {
			n.Note(20 * time.Millisecond)
		}
		for range c.quick {
			n.Note(pollPeriod)
		}
		if got := n.pays(reviewPeriod); got != c.want || n.pays(reviewPeriod) {
			t.Errorf("%d slow and %d quick reads: got %v, and nothing may carry over", c.slow, c.quick, got)
		}
	}
}

// sleepProbe asks, while it is waited on, how long a sleep would be.
type sleepProbe struct {
	Timer
	ask func()
}

func (p sleepProbe) Until(time.Time) bool { p.ask(); return true }

func TestASleepEndsBeforeARequestIsDue(t *testing.T) {
	n := NewPollDelay()
	cycle := n.origin.Add(time.Second)
	now := cycle.Add(100 * time.Microsecond)
	var during time.Duration
	n.Exempt(sleepProbe{ask: func() { during = n.sleepLength(cycle, now) }}).Until(cycle.Add(500 * time.Microsecond))
	if after := n.sleepLength(cycle, now); during != 400*time.Microsecond-wakeAhead || after != 900*time.Microsecond {
		t.Errorf("a sleep is %v with a request due, and %v without", during, after)
	}
}
