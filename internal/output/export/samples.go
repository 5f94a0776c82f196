package export

import (
	"maps"
	"math"
	"slices"
)

// samples counts how often each value came, in tenths of a microsecond. Its memory follows the
// spread of the values rather than their number, and its percentiles are exact.
type samples map[int64]int64

func (s samples) add(us float64) { s[int64(math.Round(us*10))]++ }

// spread is in milliseconds, and nil without samples.
type spread struct{ mean, median, std, p99 *float64 }

// spread follows NumPy: percentiles are interpolated, and the deviation is the population's.
func (s samples) spread() spread {
	const perMS = 10_000
	values := slices.Sorted(maps.Keys(s))
	var n, sum, squares float64
	for _, v := range values {
		n, sum = n+float64(s[v]), sum+float64(s[v])*float64(v)
	}
	if n == 0 {
		return spread{}
	}
	for _, v := range values {
		squares += float64(s[v]) * (float64(v) - sum/n) * (float64(v) - sum/n)
	}
	at := func(rank int64) float64 {
		for _, v := range values {
			rank -= s[v]
			if rank < 0 {
				return float64(v)
			}
		}
		return float64(values[len(values)-1])
	}
	percentile := func(p float64) *float64 {
		rank, between := math.Modf(p * (n - 1))
		low := at(int64(rank))
		return new((low + between*(at(int64(rank)+1)-low)) / perMS)
	}
	return spread{new(sum / n / perMS), percentile(0.5), new(math.Sqrt(squares/n) / perMS), percentile(0.99)}
}
