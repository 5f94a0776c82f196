package series

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
)

// A Change is a figure's move from one level to another.
type Change struct {
	// Series is an index into the history's. Run is the path of the first run at the new level, and
	// Previous that of the last at the old one.
	Series   int               `json:"series"`
	Run      string            `json:"run"`
	RunID    string            `json:"run_id"`
	Previous string            `json:"previous"`
	Started  time.Time         `json:"started"`
	Labels   map[string]string `json:"labels,omitempty"`
	Key
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Change is as Key.Change gives it.
	Change   float64           `json:"change"`
	Worse    bool              `json:"worse"`
	Accepted *Acceptance       `json:"accepted,omitempty"`
	Settings []diagnose.Change `json:"settings,omitempty"`
	// Diagnosis is added by the caller, which can read the two runs.
	Diagnosis *diagnose.Lead `json:"diagnosis,omitempty"`

	// Index is the run's in its series.
	Index int `json:"-"`
}

const (
	// changeAlpha is the chance that a series with no change shows one, in any of its figures.
	changeAlpha = 0.03
	// leastChange is the least that is named, as a ratio or in points. A steady server shows far smaller ones.
	leastChange = 0.04
	leastMS     = 0.25
)

// searched reports whether a figure's changes are looked for. A disk's latency is there to explain the others.
func (k Key) searched() bool { return k.Chief() && k.Metric != metric.ReadLatency.Name }

// fitAll fits each figure that is searched, from a run on. They share the chance alpha.
func (s *Series) fitAll(from int, broken bool, alpha float64) (fits []*fitted) {
	var tracks []*Track
	for i := range s.Figures {
		if s.Figures[i].searched() {
			tracks = append(tracks, &s.Figures[i])
		}
	}
	for _, t := range tracks {
		if f := s.fitTrack(t, from, broken, alpha/float64(len(tracks))); f != nil {
			fits = append(fits, f)
		}
	}
	return fits
}

func (h *History) addChanges(s *Series) {
	fits := s.fitAll(0, false, changeAlpha)
	align(fits)
	var changes, outliers []Change
	for _, f := range fits {
		mean := func(y []float64) float64 { return f.unscaled(stat.Mean(y, nil)) }
		for i := 1; i < len(f.starts); i++ {
			before, after := f.stretch(i-1), f.stretch(i)
			before, after = before[max(len(before)-baselineRuns, 0):], after[:min(len(after), baselineRuns)]
			changes = append(changes, s.change(f.Key, f.runOf(f.starts[i]-1), f.runOf(f.starts[i]), mean(before), mean(after)))
		}
		for _, place := range f.apart {
			outliers = append(outliers, s.change(f.Key, f.runs[place-1], f.runs[place], mean(f.stretch(f.stretchAt(place))), *f.Values[f.runs[place]]))
		}
	}
	notable := func(all []Change) []Change {
		for i := range all {
			all[i].Series = len(h.Series)
		}
		slices.SortStableFunc(all, func(a, b Change) int { return cmp.Compare(a.Index, b.Index) })
		return slices.DeleteFunc(all, func(c Change) bool { return !c.notable() })
	}
	h.Changes, h.Outliers = append(h.Changes, notable(changes)...), append(h.Outliers, notable(outliers)...)
}

func (h *History) addCreep(s *Series) {
	const leastCreep = 0.1
	anchor := s.AnchorIndex()
	for _, t := range s.Figures {
		if t.Level == nil || t.Level.Drift == 0 || t.Statistic != policy.Typical || t.Values[anchor] == nil {
			continue
		}
		c := s.change(t.Key, anchor, len(s.Runs)-1, *t.Values[anchor], t.Level.Value)
		c.Series = len(h.Series)
		unexplained := t.scaled(c.After) - t.scaled(c.Before)
		for _, step := range h.Changes {
			if step.Series == c.Series && step.Key == t.Key && step.Index > anchor {
				unexplained -= math.Log1p(step.Change)
			}
		}
		if c.notable() && c.Change > leastCreep && unexplained > max(math.Log1p(leastCreep), t.Level.Margin(t.Level.Runs, levelAlpha)) {
			h.Creep = append(h.Creep, c)
		}
	}
}

func (c Change) notable() bool {
	return math.Abs(c.Change) >= leastChange && (!metric.Named(c.Metric).IsTime() || math.Abs(c.After-c.Before) >= leastMS)
}

// runOf returns the index in the series of the run of y[i].
func (f *fitted) runOf(i int) int { return f.runs[f.at[i]] }

func (s *Series) change(key Key, previous, first int, before, after float64) Change {
	r := s.Runs[first]
	return Change{
		Run: r.Path, RunID: r.ID, Previous: s.Runs[previous].Path, Started: r.Started, Labels: r.Labels, Index: first,
		Key: key, Before: before, After: after, Change: key.Change(before, after), Worse: after > before != metric.Named(key.Metric).HigherIsBetter,
		Accepted: r.Accepted, Settings: s.members[first].Settings.Since(s.members[previous].Settings),
	}
}

// align moves each step to the run of a clearer one in another figure, if it fits nearly as well there.
// One change in the server then shows as one, and where its clearest figure places it.
func align(fits []*fitted) {
	// nearly is in variances of the noise. The true place of a step seldom fits so much worse than its best.
	const nearly = 12
	type step struct {
		*fitted
		i                  int
		variance, strength float64
	}
	errorWith := func(s step, start int) float64 {
		return (squaredError(s.y[s.starts[s.i-1]:start]) + squaredError(s.y[start:s.end(s.starts, s.i)])) / s.variance
	}
	var steps []step
	for _, f := range fits {
		deviation, _ := f.noise()
		for i := 1; i < len(f.starts); i++ {
			size := math.Abs(stat.Mean(f.stretch(i), nil) - stat.Mean(f.stretch(i-1), nil))
			steps = append(steps, step{f, i, deviation * deviation, size / deviation})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(b.strength, a.strength) })
	placed := map[int]bool{}
	for _, s := range steps {
		least := errorWith(s, s.starts[s.i]) + nearly
		for start := s.starts[s.i-1] + 1; start < s.end(s.starts, s.i); start++ {
			if placed[s.runOf(start)] && errorWith(s, start) < least {
				s.starts[s.i], least = start, errorWith(s, start)
			}
		}
		placed[s.runOf(s.starts[s.i])] = true
	}
}
