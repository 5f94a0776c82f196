package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Twin compares two requests that stand at the same place in the plans of two runs.
type Twin struct {
	// Unit numbers the unit of evidence, from 0 and in order of time.
	Unit                int
	Baseline, Candidate float64
}

// clipAt bounds the pull of one pair of twins on the estimate, in logs. On a batching engine most twins
// are close and a few are far apart, and clipping those takes a third off the error of the mean.
const clipAt = 0.25

// A Typical is the change in the typical request: Huber's estimate of the log ratio between twins.
type Typical struct {
	// Baseline is the baseline's geometric mean, and Ratio the candidate over the baseline.
	Baseline, Ratio float64
	Units           int
	// Spread is the standard deviation of the log ratio between units, and Wander the part of that
	// which the scatter of single requests does not explain.
	Spread, Wander float64

	betweenUnits, betweenTwins spread
}

// TypicalOf returns nil where there are no twins. Between separate runs, the caller allows for a speed
// that wanders, as part of their drift.
func TypicalOf(twins []Twin, interleaved bool) *Typical {
	if len(twins) == 0 {
		return nil
	}
	n := float64(len(twins))
	logs := make([]float64, len(twins))
	var level float64
	units := 0
	for i, t := range twins {
		logs[i] = Log(t.Candidate) - Log(t.Baseline)
		level += Log(t.Baseline) / n
		units = max(units, t.Unit+1)
	}
	centre, bound := huber(logs)

	// Each twin's pull, divided by the number that are not clipped, is its share of the estimate's error.
	pulls, seen := make([]float64, units), make([]bool, units)
	var squares, unclipped float64
	for i, t := range twins {
		pull := clip(logs[i]-centre, bound)
		pulls[t.Unit] += pull
		seen[t.Unit] = true
		squares += pull * pull
		if math.Abs(pull) < bound {
			unclipped++
		}
	}
	unclipped = max(unclipped, 1)
	var errors []float64
	for unit, pull := range pulls {
		if seen[unit] {
			errors = append(errors, pull/unclipped)
		}
	}
	t := &Typical{Baseline: math.Exp(level), Ratio: math.Exp(centre), Units: len(errors)}
	if t.Units < 2 {
		return t
	}
	k := float64(t.Units)
	variance := sumOfProducts(errors, errors) * k / (k - 1)
	t.betweenTwins = spread{squares / (unclipped * unclipped), n - 1}
	t.betweenUnits = spread{variance, k - 1}
	if interleaved {
		t.betweenUnits = withMemory(t.betweenUnits, errors)
	}
	t.Spread = math.Sqrt(k * variance)
	t.Wander = math.Sqrt(k * max(variance-t.betweenTwins.variance, 0))
	return t
}

// Interval returns an interval for the ratio that misses at each end with chance alpha. It is nil
// with fewer than two units.
func (t *Typical) Interval(alpha float64) *Interval {
	if t.Units < 2 {
		return nil
	}
	m := max(t.betweenUnits.margin(alpha), t.betweenTwins.margin(alpha))
	return &Interval{t.Ratio * grow(down, m), t.Ratio * grow(up, m)}
}

// huber returns the value from which the clipped distances sum to zero, and the bound at which they are
// clipped. That is wide enough to leave half of them whole.
func huber(values []float64) (centre, bound float64) {
	centre = Median(slices.Clone(values))
	distances := make([]float64, len(values))
	for i, v := range values {
		distances[i] = math.Abs(v - centre)
	}
	bound = max(clipAt, 1.01*Median(distances))
	for range 100 {
		var step float64
		for _, v := range values {
			step += clip(v-centre, bound)
		}
		step /= float64(len(values))
		centre += step
		if math.Abs(step) < 1e-12 {
			break
		}
	}
	return centre, bound
}

// LevelUnits takes out of some twins the median ratio that another figure's twins have in the same unit.
// What is left is how each request differs from its neighbours. A unit too small for a median is left alone.
func LevelUnits(twins, by []Twin) {
	const fewest = 5
	logs := map[int][]float64{}
	for _, t := range by {
		logs[t.Unit] = append(logs[t.Unit], Log(t.Candidate)-Log(t.Baseline))
	}
	halves := map[int]float64{}
	for unit, all := range logs {
		if len(all) >= fewest {
			halves[unit] = Median(all) / 2
		}
	}
	for i, t := range twins {
		factor := math.Exp(halves[t.Unit])
		twins[i].Baseline *= factor
		twins[i].Candidate /= factor
	}
}

// LevelOrder takes out of a duel's twins the effect of going second, which changes sides with every unit.
// An engine that spins for a while after its turn slows the other on the same cores. That cancels in the
// estimate, but would count as noise. Unless it outweighs the rest of the noise it is left in, since what
// is taken out by chance makes an interval too narrow.
func LevelOrder(twins []Twin) {
	const fewestEachWay = 5
	var logs [][]float64
	for _, t := range twins {
		for len(logs) <= t.Unit {
			logs = append(logs, nil)
		}
		logs[t.Unit] = append(logs[t.Unit], Log(t.Candidate)-Log(t.Baseline))
	}
	var means [2][]float64
	for unit, all := range logs {
		if len(all) > 0 {
			means[unit%2] = append(means[unit%2], stat.Mean(all, nil))
		}
	}
	if min(len(means[0]), len(means[1])) < fewestEachWay {
		return
	}
	even, evenVariance := stat.MeanVariance(means[0], nil)
	odd, oddVariance := stat.MeanVariance(means[1], nil)
	effect := (even - odd) / 2
	if effect*effect <= (evenVariance+oddVariance)/2 {
		return
	}
	factors := [2]float64{math.Exp(effect / 2), math.Exp(-effect / 2)}
	for i, t := range twins {
		twins[i].Baseline *= factors[t.Unit%2]
		twins[i].Candidate /= factors[t.Unit%2]
	}
}

func clip(v, bound float64) float64 { return min(max(v, -bound), bound) }

// Median sorts its argument.
func Median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func sumOfProducts(a, b []float64) (sum float64) {
	for i := range min(len(a), len(b)) {
		sum += a[i] * b[i]
	}
	return sum
}

// withMemory widens the spread of a sum whose neighbouring terms are alike, as they are when one server's
// speed wanders more slowly than the rounds pass. It fits a first-order autoregression, with Kendall's
// correction for a short series.
func withMemory(s spread, terms []float64) spread {
	const leastTerms, mostLikeness = 6, 0.9
	if len(terms) < leastTerms || s.variance == 0 {
		return s
	}
	r := sumOfProducts(terms, terms[1:]) / sumOfProducts(terms, terms)
	r = min(max(r+(1+3*r)/float64(len(terms)), 0), mostLikeness)
	factor := (1 + r) / (1 - r)
	return spread{s.variance * factor, max(s.df/factor, 2)}
}

// MeanDifference returns Student's interval for the mean of the candidate less the baseline, with the
// twins taken as independent. It is nil with fewer than two.
func MeanDifference(twins []Twin, alpha float64) *Interval {
	differences := make([]float64, len(twins))
	for i, t := range twins {
		differences[i] = t.Candidate - t.Baseline
	}
	mean, deviation := stat.MeanStdDev(differences, nil)
	return MeanInterval(mean, deviation/math.Sqrt(float64(len(twins))), len(twins), alpha)
}
