package pace

import (
	"testing"
	"time"
)

func TestNappingPaysOnlyForManySlowStreams(t *testing.T) {
	for _, c := range []struct {
		slow, quick int
		want        bool
	}{{2500, 0, true}, {2500, 200, true}, {1000, 0, false}, {2500, 500, false}} {
		n := NewNap()
		for range c.slow {
			n.Note(20 * time.Millisecond)
		}
		for range c.quick {
			n.Note(napCycle)
		}
		if got := n.pays(reviewPeriod); got != c.want || n.pays(reviewPeriod) {
			t.Errorf("%d slow and %d quick reads: got %v, and nothing may carry over", c.slow, c.quick, got)
		}
	}
}

// napProbe asks, while it is waited on, how long a nap would be.
type napProbe struct {
	Timer
	ask func()
}

func (p napProbe) Until(time.Time) bool { p.ask(); return true }

func TestANapEndsBeforeARequestIsDue(t *testing.T) {
	n := NewNap()
	cycle := n.origin.Add(time.Second)
	now := cycle.Add(100 * time.Microsecond)
	var during time.Duration
	n.Heed(napProbe{ask: func() { during = n.length(cycle, now) }}).Until(cycle.Add(500 * time.Microsecond))
	if after := n.length(cycle, now); during != 400*time.Microsecond-wakeAhead || after != 900*time.Microsecond {
		t.Errorf("a nap is %v with a request due, and %v without", during, after)
	}
}
