package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// resolution is the least variance of a logarithm: that of rounding to three digits, twice.
const resolution = 2 * (1.0 / 1024) * (1.0 / 1024) / 12

type direction int

const (
	down direction = -1
	up   direction = 1
)

// An Interval holds the truth but for a stated chance at each end.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Sample is a positive statistic of one phase, with the evidence for its error.
type Sample struct {
	Value float64
	// Units counts the units of evidence that contributed. An interval needs two.
	Units int

	without series // in logs
	ranks   *ranks // nil unless this is a percentile
}

// Interval returns an interval that misses at each end with chance alpha, so that 0.025 gives a
// 95% interval. It is nil with fewer than two units.
func (s *Sample) Interval(alpha float64) *Interval {
	if s.Units < 2 {
		return nil
	}
	t := Student(float64(s.Units-1), alpha)
	end := func(d direction) float64 {
		m := t * math.Sqrt(max(s.without.variance(), resolution/2))
		if s.ranks != nil {
			m = max(m, s.ranks.reach(d, t*math.Sqrt(s.ranks.shares(d).variance())))
		}
		return s.Value * grow(d, m)
	}
	return &Interval{end(down), end(up)}
}

// grow turns a margin in logs into a factor, which stays finite so that it can be stored.
func grow(d direction, margin float64) float64 { return math.Exp(float64(d) * min(margin, 20)) }

// Pairing says what the units of different runs have in common.
type Pairing int

const (
	// Independent runs have nothing in common.
	Independent Pairing = iota
	// SamePlan runs sent the same requests in each unit, at different times. They are paired where
	// the workload explains most of the variation between units.
	SamePlan
	// Interleaved runs took turns, and are always paired.
	Interleaved
)

// Options says how runs relate. The zero value takes them as independent, and free of drift.
type Options struct {
	Pairing Pairing
	// RunNoise is a relative standard deviation between runs, known beforehand, to add to the error.
	RunNoise float64
}

func (o Options) within(baselines []series, candidate series) (s spread, paired bool) {
	s = independentSpread(baselines, candidate)
	if pair, ok := pairedSpread(baselines, candidate); ok && (o.Pairing == Interleaved || o.Pairing == SamePlan && pair.variance < s.variance/4) {
		return pair, true
	}
	return s, false
}

// A Change is the ratio of a candidate's statistic to a baseline's.
type Change struct {
	// Baseline is the geometric mean of the baselines.
	Baseline, Candidate, Ratio float64
	// Units is the fewest that any of the runs has. An interval needs two.
	Units  int
	Paired bool

	baselines []*Sample
	candidate *Sample
	within    spread
	// between is the spread of a further run about the baselines' mean; zero with one baseline.
	between spread
	noise   float64
}

// Ratio compares a candidate with one or more baselines. None may be nil.
func Ratio(baselines []*Sample, candidate *Sample, o Options) *Change {
	c := &Change{Candidate: candidate.Value, Units: candidate.Units, baselines: baselines, candidate: candidate}
	var logs []float64
	var without []series
	for _, b := range baselines {
		logs = append(logs, Log(b.Value))
		without = append(without, b.without)
		c.Units = min(c.Units, b.Units)
	}
	mean, k := stat.Mean(logs, nil), float64(len(baselines))
	c.Baseline, c.Ratio = baselines[0].Value, math.Exp(Log(candidate.Value)-mean)
	if k > 1 {
		c.Baseline = math.Exp(mean)
		c.between = spread{max(stat.Variance(logs, nil), 0) * (1 + 1/k), k - 1}
	}
	if c.Units >= 2 {
		c.within, c.Paired = o.within(without, candidate.without)
		c.within.variance = max(c.within.variance, resolution)
		c.noise = o.RunNoise * math.Sqrt(1+1/k)
	}
	return c
}

// Interval returns an interval for the ratio that misses at each end with chance alpha. It is nil
// with fewer than two units.
func (c *Change) Interval(alpha float64) *Interval {
	if c.Units < 2 {
		return nil
	}
	drift := c.DriftMargin(alpha)
	end := func(d direction) float64 {
		within := math.Hypot(max(c.within.margin(alpha), c.rankMargin(d, alpha)), Normal(alpha)*c.noise)
		// The baselines' spread already holds their noise within a run, so it is not added to it.
		return c.Ratio * grow(d, max(within, drift))
	}
	return &Interval{end(down), end(up)}
}

// The drift between runs is taken to be no more than the greater of these. Two or three baselines
// say so little of it that Student's t alone would excuse a server that is many times slower.
const (
	driftCeiling  = 0.10 // a relative standard deviation
	driftMultiple = 2    // times the spread that the baselines show
)

// DriftMargin returns the margin, in logs, that comes from differences between runs, and that more
// units therefore cannot narrow.
func (c *Change) DriftMargin(alpha float64) float64 {
	m := Normal(alpha) * c.noise
	if c.between.df == 0 {
		return m
	}
	ceiling := max(driftCeiling*math.Sqrt(1+1/(c.between.df+1)), driftMultiple*math.Sqrt(c.between.variance))
	return max(m, min(c.between.margin(alpha), Normal(alpha)*ceiling))
}

// rankMargin is Woodruff's margin for a ratio of percentiles: the candidate moves in direction d,
// and the baselines against it.
func (c *Change) rankMargin(d direction, alpha float64) float64 {
	if c.candidate.ranks == nil {
		return 0
	}
	own := c.candidate.ranks.shares(d)
	var others []series
	for _, b := range c.baselines {
		if b.ranks == nil {
			return 0
		}
		others = append(others, b.ranks.shares(-d))
	}
	t := Student(c.within.df, alpha)
	if pair, ok := pairedSpread(others, own); ok && c.Paired {
		// What the runs have in common cancels, so each keeps only its share of what is left.
		if alone := independentSpread(others, own); alone.variance > 0 {
			t *= math.Sqrt(pair.variance / alone.variance)
		}
	}
	m := c.candidate.ranks.reach(d, t*math.Sqrt(own.variance()))
	for i, b := range c.baselines {
		m = math.Hypot(m, b.ranks.reach(-d, t*math.Sqrt(others[i].variance()))/float64(len(others)))
	}
	return m
}

// RunMargin returns the margin, in logs, of a further run about the mean of so many, whose logs have the
// given standard deviation. It has the ceiling of DriftMargin.
func RunMargin(deviation float64, runs int, alpha float64) float64 {
	k := float64(runs)
	return (&Change{between: spread{deviation * deviation * (1 + 1/k), k - 1}}).DriftMargin(alpha)
}
