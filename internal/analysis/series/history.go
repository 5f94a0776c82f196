package series

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
)

// Schema names the JSON form of a History.
const Schema = "assay.history/v1"

// A History is what a folder of runs shows. Its lists are never null.
type History struct {
	Schema string `json:"schema"`
	// Series come in the order of their last runs, the latest first.
	Series []*Series `json:"series"`
	// Changes lasted. Outliers were gone by the next run, or are of the last one.
	Changes  []Change `json:"changes"`
	Outliers []Change `json:"outliers"`
	// Creep has the figures that are surely worse than in the anchor, with no change point to show for it.
	// Each runs from the anchor to the last run.
	Creep   []Change  `json:"creep"`
	LeftOut []LeftOut `json:"left_out"`
}

// A LeftOut is a folder that does not count.
type LeftOut struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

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

// New sorts runs into series, by the given labels too, and finds their changes.
func New(members []Member, leftOut []LeftOut, by []string) (*History, error) {
	groups, err := group(members, by)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(groups, func(a, b []Member) int { return b[len(b)-1].Started.Compare(a[len(a)-1].Started) })
	h := &History{Schema: Schema, Series: []*Series{}, Changes: []Change{}, Outliers: []Change{}, Creep: []Change{}, LeftOut: append([]LeftOut{}, leftOut...)}
	for _, peers := range groups {
		s := newSeries(peers, by)
		s.Figures = slices.DeleteFunc(s.Figures, func(t Track) bool { return !t.Chief() })
		for i := range s.Figures {
			s.Figures[i].Level = s.Level(s.Figures[i].Key, 0)
		}
		h.addChanges(s)
		h.addCreep(s)
		h.Series = append(h.Series, s)
	}
	return h, nil
}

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

// Spare returns the runs that thinning may replace by their summaries. It keeps whole the last so many
// fit runs of each series, those that are or could be an anchor, and those on either side of a change.
func (h *History) Spare(keep int) (spare []Member) {
	kept := map[string]bool{}
	for _, c := range h.Changes {
		kept[c.Run], kept[c.Previous] = true, true
	}
	for _, s := range h.Series {
		s.markEnds(kept)
		later := 0
		for i, r := range slices.Backward(s.Runs) {
			if later >= keep && r.Accepted == nil && !r.Thinned && !kept[r.Path] {
				spare = append(spare, s.members[i])
			}
			if r.Unfit == "" {
				later++
			}
		}
	}
	return spare
}

// markEnds marks the first and the last fit run of each series that a gate might make of this one by
// its labels. A label such as a commit, whose values seldom recur, makes none.
func (s *Series) markEnds(marked map[string]bool) {
	values := map[string]map[Subject]bool{}
	for _, m := range s.members {
		for _, name := range append(slices.Collect(maps.Keys(m.Labels)), ByURL) {
			if values[name] == nil {
				values[name] = map[Subject]bool{}
			}
			values[name][m.subjectBy([]string{name})] = true
		}
	}
	by := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return 2*len(values[name]) > len(s.members) })
	last := map[string]string{}
	for i, m := range s.members {
		if labels := m.subjectBy(by).Labels; s.Runs[i].Unfit == "" {
			marked[m.Path] = marked[m.Path] || last[labels] == ""
			last[labels] = m.Path
		}
	}
	for _, path := range last {
		marked[path] = true
	}
}

// Find returns the run that has an id, or nil.
func (h *History) Find(id string) *Run {
	for _, s := range h.Series {
		if i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.ID == id }); i >= 0 {
			return &s.Runs[i]
		}
	}
	return nil
}

// ChangesByRun divides the changes into those that start at one run. The parts share their memory.
func (h *History) ChangesByRun() (points [][]Change) {
	for rest := h.Changes; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Run == rest[0].Run {
			n++
		}
		points, rest = append(points, rest[:n]), rest[n:]
	}
	return points
}
