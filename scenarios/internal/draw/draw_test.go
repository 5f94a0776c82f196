package draw

import (
	"math"
	"testing"
)

func TestGammaHasItsMeanAndVariance(t *testing.T) {
	const n = 100_000
	for _, shape := range []float64{0.25, 1, 4} {
		r := Key(1).Rand()
		var sum, squares float64
		for range n {
			x := r.Gamma(shape)
			sum, squares = sum+x, squares+x*x
		}
		mean := sum / n
		if variance := squares/n - mean*mean; math.Abs(mean/shape-1) > 0.02 || math.Abs(variance/shape-1) > 0.05 {
			t.Errorf("shape %v gives a mean of %v and a variance of %v", shape, mean, variance)
		}
	}
}

func TestChosenKeepsItsShareThroughout(t *testing.T) {
	for _, share := range []float64{0.01, 0.1, 0.29, 0.7, 1} {
		chosen := 0.0
		for n := range int64(3000) {
			if Key(1).Chosen(n, share) {
				chosen++
			}
			if want := share * float64(n+1); math.Abs(chosen-want) > 1 {
				t.Fatalf("a share of %v chose %v of the first %d", share, chosen, n+1)
			}
		}
	}
}
