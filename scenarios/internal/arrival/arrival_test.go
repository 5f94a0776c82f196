package arrival

import (
	"math"
	"testing"
	"time"
)

func TestGapsVaryAsTheirShapeSays(t *testing.T) {
	const n = 50_000
	for shape, want := range map[float64]float64{0: 0, 0.25: 2, 1: 1, 4: 0.5} {
		var last time.Duration
		var squares float64
		for i, a := range (Schedule{Shape: shape, Stretches: []Stretch{Counted(n+1, 1)}}).Arrivals(1) {
			if i > 0 {
				squares += math.Pow((a.At-last).Seconds()-1, 2)
			}
			last = a.At
		}
		if deviation := math.Sqrt(squares / n); math.Abs(deviation-want) > 0.03*want+1e-6 || last != n*time.Second {
			t.Errorf("shape %v: gaps of 1 s deviate by %v, want %v, and end at %v", shape, deviation, want, last)
		}
	}
}

func TestBurstsAmongOtherArrivals(t *testing.T) {
	// Each second has a burst of 3, and then 2 others.
	b := Bursts{Size: 3, Every: time.Second}
	for n, want := range []int64{1, 2, 3, 3, 3, 4, 5, 6, 6, 6, 7} {
		if got := b.Among(int64(n+1), 2); got != want {
			t.Errorf("%d of the first %d arrivals are in bursts, want %d", got, n+1, want)
		}
	}
}
