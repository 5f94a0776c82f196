package series

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/analysis/stats"
)

const (
	// baselineRuns is the most runs that a baseline is the mean of, and slopeRuns the most while the figure keeps moving.
	baselineRuns, slopeRuns = 20, 3
	// levelAlpha is the chance that pure noise is taken for a step, a slope or a run that stands apart.
	levelAlpha = 0.006
	// Two or three runs say so little of the drift that Student's t would excuse a server that is many times
	// slower. So a guess at it counts as guessDF runs, and a margin is at most mostDoubt times as wide as it would be with those.
	guessDF, mostDoubt = 3, 1.6
	// mostUnproved is the most drift that is believed on fewer than fewDF degrees of freedom, unless the guess is more.
	mostUnproved, fewDF = 0.06, leastDF + 1
)

// A Level is where a figure stands after the last run, and how far runs stray with no change.
type Level struct {
	// Value is the mean of so many Runs.
	Value float64 `json:"value"`
	Runs  int     `json:"runs"`
	// Drift is a standard deviation, in logs unless the figure is a share. It is 0 where no run had a peer.
	Drift float64 `json:"drift"`

	// seen is the drift that the runs show, with df degrees of freedom, and blended has the guess in it too.
	seen, blended, guess, df float64
	// residuals has a value for each run, and 0 for one that did not count.
	residuals []float64
}

// Margin returns how far a further run strays to one side of the mean of so many, but for a chance of alpha.
func (l *Level) Margin(runs int, alpha float64) float64 {
	withGuess := stats.Student(l.df+guessDF, alpha)
	margin := max(min(stats.Student(l.df, alpha), mostDoubt*withGuess)*l.seen, withGuess*l.blended)
	if l.df < fewDF { // The runs are too few to show a step, so a large spread is more likely that than drift.
		margin = min(margin, stats.Normal(alpha)*l.mostBelieved())
	}
	return margin * math.Sqrt(1+1/float64(runs))
}

func (l *Level) mostBelieved() float64 { return max(mostUnproved, mostDoubt*l.guess) }

// level leaves steps, steady slopes and runs that stand apart out of the drift, or creep would hide
// behind the spread that it causes. guess is what the drift would be taken for without earlier runs.
func (t *fitted) level(guess float64) *Level {
	l := &Level{guess: guess, residuals: make([]float64, len(t.Values))}
	guessed := guessDF * guess * guess
	withinStretches, df := t.noise()
	total := withinStretches * withinStretches * df
	for i, start := range t.starts {
		y := t.stretch(i)
		residuals, most := append([]float64(nil), y...), baselineRuns
		floats.AddConst(-stat.Mean(y, nil), residuals)
		if len(y) > 2 {
			offLine := slopeResiduals(y)
			explained := floats.Dot(residuals, residuals) - floats.Dot(offLine, offLine)
			// Neighbouring bends fit nearly alike, so they count as few tries.
			critical := stats.Student(df-1+guessDF, levelAlpha/2/(1+math.Log(float64(len(y)-2))))
			if explained > critical*critical*(total-explained+guessed)/(df-1+guessDF) {
				residuals, most = offLine, slopeRuns
				total, df = total-explained, df-1
			}
		}
		for k, r := range residuals {
			l.residuals[t.runs[t.at[start+k]]] = r
		}
		l.Runs = min(len(y), most)
		l.Value = t.unscaled(stat.Mean(y[len(y)-l.Runs:], nil))
	}
	if df > 0 {
		l.seen, l.blended, l.df = math.Sqrt(max(total, 0)/df), math.Sqrt(max(total+guessed, 0)/(df+guessDF)), df
		l.Drift = max(l.seen, l.blended, leastNoise)
		if df < fewDF {
			l.Drift = min(l.Drift, l.mostBelieved())
		}
	}
	return l
}

// slopeResiduals returns what is left of the values by the best line that is level at first, and then
// slopes for at least three of them.
func slopeResiduals(y []float64) (best []float64) {
	x := make([]float64, len(y))
	for bend := 0; bend+2 < len(y); bend++ {
		for i := range x {
			x[i] = float64(max(i-bend, 0))
		}
		intercept, slope := stat.LinearRegression(x, y, nil, false)
		residuals := make([]float64, len(y))
		for i := range y {
			residuals[i] = y[i] - intercept - slope*x[i]
		}
		if best == nil || floats.Norm(residuals, 2) < floats.Norm(best, 2) {
			best = residuals
		}
	}
	return best
}

// Together returns a margin for each of some levels of one series. A further run strays beyond any
// of them with a chance of about alpha. runs is as for Margin, by level.
//
// Most drift is common to all figures, so one that shows less than the others has probably been lucky, and
// is given a little more. Where they drift apart there are more chances to stray, but also more evidence of
// how far, so each counts for less than one in dividing the chance.
func Together(levels []*Level, runs []int, alpha float64) (margins []float64) {
	const mostLuck, weight = 1.15, 0.7
	var variance float64
	for _, l := range levels {
		variance += l.seen * l.seen / float64(len(levels))
	}
	alpha /= max(weight*independent(levels), 1)
	for i, l := range levels {
		raised := *l
		raised.seen = min(max(math.Sqrt(variance), l.seen), mostLuck*l.seen)
		margins = append(margins, raised.Margin(runs[i], alpha))
	}
	return margins
}

// independent returns how many independent figures some levels amount to: 1 where they all drift
// together, and their number where each drifts alone.
func independent(levels []*Level) float64 {
	var shared float64
	for _, a := range levels {
		for _, b := range levels {
			product := floats.Dot(a.residuals, b.residuals)
			shared += product * product / max(floats.Dot(a.residuals, a.residuals)*floats.Dot(b.residuals, b.residuals), math.SmallestNonzeroFloat64)
		}
	}
	n := float64(len(levels))
	return max(n*n/max(shared, n, 1), 1)
}
