package stats

import (
	"math"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A series holds a statistic as it comes out without each unit in turn.
type series struct {
	ids    []unitID
	values []float64
}

// variance is the jackknife's estimate of the statistic's variance.
func (s series) variance() float64 {
	n := float64(len(s.values))
	if n < 2 {
		return 0
	}
	return max(stat.Variance(s.values, nil), 0) * (n - 1) * (n - 1) / n
}

// A spread is a variance, with the degrees of freedom of its estimate.
type spread struct{ variance, df float64 }

// margin is how far the truth may lie to one side of the estimate, but for a chance of alpha.
func (s spread) margin(alpha float64) float64 { return Student(s.df, alpha) * math.Sqrt(s.variance) }

// independentSpread returns the spread of the candidate less the mean of the baselines, all independent.
// The degrees of freedom are Welch's.
func independentSpread(baselines []series, candidate series) spread {
	var sum, squares float64
	fewest := math.Inf(1)
	add := func(s series, weight float64) {
		v, df := s.variance()*weight*weight, float64(len(s.values)-1)
		sum += v
		squares += v * v / df
		fewest = min(fewest, df)
	}
	add(candidate, 1)
	for _, b := range baselines {
		add(b, 1/float64(len(baselines)))
	}
	if squares == 0 {
		return spread{0, fewest}
	}
	return spread{sum, sum * sum / squares}
}

// pairedSpread is like independentSpread where each unit is left out of all the runs at once. It reports false
// unless they have the same units.
func pairedSpread(baselines []series, candidate series) (spread, bool) {
	diff := series{values: slices.Clone(candidate.values)}
	for _, b := range baselines {
		if !slices.Equal(b.ids, candidate.ids) {
			return spread{}, false
		}
		for i, v := range b.values {
			diff.values[i] -= v / float64(len(baselines))
		}
	}
	return spread{diff.variance(), float64(len(diff.values) - 1)}, true
}

// Student is Normal for a standard deviation that is estimated with so many degrees of freedom.
func Student(df, alpha float64) float64 {
	students.Lock()
	defer students.Unlock()
	key := [2]float64{df, alpha}
	t, ok := students.known[key]
	if !ok {
		if students.known == nil || len(students.known) == mostStudents {
			students.known = map[[2]float64]float64{}
		}
		t = -distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(alpha)
		students.known[key] = t
	}
	return t
}

// students remembers the quantiles, each of which takes a search. Without it they are half of a verdict's time.
var students struct {
	sync.Mutex
	known map[[2]float64]float64
}

const mostStudents = 1 << 14

// Normal returns the number of standard deviations that are exceeded with chance alpha.
func Normal(alpha float64) float64 { return -distuv.UnitNormal.Quantile(alpha) }

// nearZero stands in for a zero, which has no logarithm. For a latency it is one microsecond.
const nearZero = 0.001

// Log is the natural logarithm, which takes a zero for a very small value.
func Log(v float64) float64 {
	if v <= 0 {
		v = nearZero
	}
	return math.Log(v)
}

// maxUnits bounds what UnitsFor answers.
const maxUnits = 100_000

// UnitsFor estimates how many units in all would shrink a margin, taken from n of them at alpha, to
// the given part of its width. The answer is more than n.
func UnitsFor(n int, alpha, part float64) int {
	width := func(n int) float64 { return Student(float64(n-1), alpha) / math.Sqrt(float64(n)) }
	n = max(n, 2)
	want := part * width(n)
	// Student's t is above the normal quantile and falls with the units, which brackets the answer.
	needs := func(quantile float64) int {
		root := quantile / want
		return max(n+1, int(math.Ceil(min(root*root, maxUnits))))
	}
	low := needs(Normal(alpha))
	high := needs(Student(float64(low-1), alpha))
	return low + sort.Search(high-low, func(i int) bool { return width(low+i) <= want })
}

// Widening returns the factor by which a margin from n units grows when alpha goes from one value to another.
func Widening(n int, from, to float64) float64 {
	df := float64(max(n-1, 1))
	return Student(df, to) / Student(df, from)
}

// MeanInterval returns Student's interval for the mean of n independent values.
func MeanInterval(mean, stdErr float64, n int, alpha float64) *Interval {
	if n < 2 {
		return nil
	}
	m := Student(float64(n-1), alpha) * stdErr
	return &Interval{mean - m, mean + m}
}
