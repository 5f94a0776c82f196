package wire

import "time"

// A clockMap turns the kernel's wall-clock stamps into monotonic times. The two clocks tick
// together, so their offset changes only when the wall clock is stepped.
type clockMap struct {
	mono time.Time
	wall int64
}

// stepTolerance is above the time between the two readings that make up a time.Now.
const stepTolerance = 20 * time.Microsecond

func (m *clockMap) agrees(now time.Time, wall int64) bool {
	return (time.Duration(wall-m.wall) - now.Sub(m.mono)).Abs() <= stepTolerance
}

// toMonotonic returns the time of a stamp that is read at now, when the wall clock shows wall. If the wall
// clock was stepped since the last call, the stamp may be from either side of the step, and is not used.
func (m *clockMap) toMonotonic(stamp int64, now time.Time, wall int64) (at time.Time, ok bool) {
	if !m.agrees(now, wall) {
		m.mono, m.wall = now, wall
		return now, false
	}
	if stamp == 0 || time.Duration(stamp-wall) > stepTolerance {
		return now, false
	}
	return m.mono.Add(time.Duration(stamp - m.wall)), true
}
