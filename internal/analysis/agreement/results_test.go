package agreement

import (
	"math"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func TestCosine(t *testing.T) {
	for want, others := range map[float64][][]float64{1: {{3, 4}, {6, 8}}, 0.96: {{4, 3}}, 0: {{-3, -4}, {0, 0}, {3, 4, 0}, nil}} {
		for _, other := range others {
			if got := cosine([]float64{3, 4}, other); !(math.Abs(got-want) < 1e-12) {
				t.Errorf("to %v it is %v, want %v", other, got, want)
			}
		}
	}
}

func TestSameOrder(t *testing.T) {
	scores := func(values ...float64) (all []record.Score) {
		for i, v := range values {
			all = append(all, record.Score{Index: i, Value: v})
		}
		return all
	}
	for name, c := range map[string]struct {
		other []record.Score
		want  float64
	}{
		"on another scale":      {scores(9, 1.01, 1, -7), 1},
		"a near tie swapped":    {scores(1, 0.5, 0.501, 0), 1},
		"a near tie torn apart": {scores(1, 0.2, 0.8, 0), 5.0 / 6},
		"reversed":              {scores(0, 0.5, 0.5, 1), 0},
		"all alike":             {scores(1, 1, 1, 1), 0},
	} {
		if got := sameOrder(scores(1, 0.501, 0.5, 0), c.other); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
