package series

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/analysis/stats"
)

// leastNoise is about the rounding of a figure. Without it, any difference between equal runs would be a change.
const leastNoise = 0.001

// A fit explains a series of values as stretches of constant level, single values that stand apart, and noise.
type fit struct {
	// y leaves out the values that stand apart, and at has the place of each that is left.
	y  []float64
	at []int
	// starts has the index in y of each stretch.
	starts []int
	// apart has the places of the values that stand apart.
	apart []int
}

// fitTo finds a step, or a value that stands apart, in pure noise with chance alpha. A stretch starts at
// each place in breaks, whatever the values do.
func fitTo(values []float64, breaks []int, alpha float64) *fit {
	alpha /= 2 * float64(len(values)) // either way, and at any place
	f := fitWithout(values, breaks, suspects(values, breaks), alpha)
	deviation, df := f.noise()
	belongs := func(place, stretch int) bool {
		y := f.stretch(stretch)
		return math.Abs(values[place]-stat.Mean(y, nil)) < stats.Student(df, alpha)*deviation*math.Sqrt(1+1/float64(len(y)))
	}
	apart := slices.DeleteFunc(slices.Clone(f.apart), func(place int) bool {
		// One that lies between two stretches may belong to either.
		next, _ := slices.BinarySearch(f.at, place)
		return df < leastDF || belongs(place, f.stretchAt(place)) || next < len(f.at) && belongs(place, f.stretchAt(f.at[next]))
	})
	if len(apart) < len(f.apart) {
		return fitWithout(values, breaks, apart, alpha)
	}
	return f
}

// roughNoise takes the noise from the differences between neighbours, of which a step spoils only one.
func roughNoise(y []float64) float64 {
	if len(y) < 2 {
		return leastNoise
	}
	gaps := make([]float64, len(y)-1)
	for i := range gaps {
		gaps[i] = math.Abs(y[i+1] - y[i])
	}
	return max(stats.Median(gaps)/(math.Sqrt2*stats.Normal(0.25)), leastNoise)
}

// suspects returns the places of the values that lie far from both their neighbours. One that starts the
// series, or follows a break, is never among them, since it is an anchor.
func suspects(values []float64, breaks []int) (places []int) {
	far := 3 * roughNoise(values)
	for i := 1; i < len(values); i++ {
		from := min(i-1, len(values)-3)
		if from < 0 || slices.Contains(breaks, from+1) || slices.Contains(breaks, from+2) {
			continue
		}
		if math.Abs(values[i]-stats.Median(slices.Clone(values[from:from+3]))) > far {
			places = append(places, i)
		}
	}
	return places
}

// leastDF is the fewest degrees of freedom from which the noise is known well enough to tell anything from it.
const leastDF = 2

// fitWithout looks for stretches, each of whose steps is significant against the noise within them all.
// The noise depends on the stretches, so it goes round until the two agree.
func fitWithout(values []float64, breaks, apart []int, alpha float64) *fit {
	f := &fit{apart: apart}
	var forced []int
	for place, v := range values {
		if place == 0 || slices.Contains(breaks, place) {
			forced = append(forced, len(f.y))
		}
		if !slices.Contains(apart, place) {
			f.y, f.at = append(f.y, v), append(f.at, place)
		}
	}
	deviation, df := roughNoise(f.y), float64(len(f.y)-len(forced)-1)
	const mostTries = 8
	for try := 0; try < mostTries && df >= leastDF; try++ {
		margin := stats.Student(df, alpha) * deviation
		var starts []int
		for i, from := range forced {
			for _, start := range partition(f.y[from:f.end(forced, i)], margin*margin) {
				starts = append(starts, from+start)
			}
		}
		if slices.Equal(starts, f.starts) {
			return f
		}
		f.starts = starts
		deviation, df = f.noise()
	}
	f.starts = forced
	return f
}

// partition returns the starts of the stretches that minimise the squared error, where each costs a penalty.
func partition(y []float64, penalty float64) (starts []int) {
	sums, cost, from := make([]float64, len(y)+1), make([]float64, len(y)+1), make([]int, len(y)+1)
	for end := 1; end <= len(y); end++ {
		sums[end] = sums[end-1] + y[end-1] - y[0]
		cost[end] = math.Inf(1)
		for start := range end {
			sum := sums[end] - sums[start]
			if c := cost[start] + penalty - sum*sum/float64(end-start); c < cost[end] {
				cost[end], from[end] = c, start
			}
		}
	}
	for end := len(y); end > 0; end = from[end] {
		starts = append(starts, from[end])
	}
	slices.Reverse(starts)
	return starts
}

func (f *fit) end(starts []int, i int) int {
	if i+1 < len(starts) {
		return starts[i+1]
	}
	return len(f.y)
}

func (f *fit) stretch(i int) []float64 { return f.y[f.starts[i]:f.end(f.starts, i)] }

// stretchAt returns the number of the stretch that a place lies in.
func (f *fit) stretchAt(place int) (i int) {
	for i+1 < len(f.starts) && f.at[f.starts[i+1]] <= place {
		i++
	}
	return i
}

// noise returns the standard deviation within the stretches, and its degrees of freedom.
func (f *fit) noise() (deviation, df float64) {
	var sum float64
	for i := range f.starts {
		sum += squaredError(f.stretch(i))
	}
	df = float64(len(f.y) - len(f.starts))
	return max(math.Sqrt(sum/max(df, 1)), leastNoise), df
}

func squaredError(y []float64) float64 { return stat.PopVariance(y, nil) * float64(len(y)) }
