package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/report"
)

// A Rank is one run's place in the ranking, or that of a setting which did not start.
type Rank struct {
	Name string `json:"name"`
	// Rank counts from 1, and is shared by ties. It is 0 without a figure.
	Rank     int      `json:"rank"`
	Standing Standing `json:"standing"`
	// Value is the goal's figure, and over several loads their geometric mean. Ratio is that over the best's.
	Value    *float64        `json:"value"`
	Interval *stats.Interval `json:"interval"`
	Ratio    *Estimate       `json:"ratio"`
	At       []RankedLoad    `json:"at"`
	// Requests and Turns are those that the figure rests on.
	Requests report.Counts `json:"requests"`
	Turns    int           `json:"turns"`
	Caveats  []Caveat      `json:"caveats"`
	// Start is the target's start command, without secrets, and Matrix its values in a matrix of settings.
	Start  string            `json:"start,omitempty"`
	Matrix map[string]string `json:"matrix,omitempty"`
}

// A RankedLoad is a run's figure in one phase, at the best step of a sweep, or at the end of a search.
type RankedLoad struct {
	Phase string `json:"phase"`
	Place
	Figure    *Estimate         `json:"figure"`
	Ratio     *Estimate         `json:"ratio"`
	Economics *report.Economics `json:"economics,omitempty"`
}

// A Standing says how a run compares with the first in the ranking.
type Standing string

// The standings.
const (
	Best     Standing = "best"
	Tie      Standing = "tie"      // the ratio's interval holds 1, or lies within 1% of it
	Behind   Standing = "behind"   // by its figure, or by its failures
	Unclear  Standing = "unclear"  // the ratio has no interval, or a shorter measurement contradicts the order
	Unranked Standing = "unranked" // there is no figure, and the caveats say why
)

// A Caveat is what a reader of a rank should know.
type Caveat string

// The caveats.
const (
	SomeFailed       Caveat = "some-failed"
	ManyFailed       Caveat = "many-failed"
	LoadNotReached   Caveat = "load-not-reached"
	NothingShared    Caveat = "nothing-shared"
	ObjectivesMissed Caveat = "objectives-missed"
	LimitNotFound    Caveat = "limit-not-found"
	TooFewSamples    Caveat = "too-few"
	StoppedEarly     Caveat = "partial"
	ClientLate       Caveat = "invalid"
	ScreenedOut      Caveat = "screened-out"
	FailedRestart    Caveat = "failed-restart"
	NotStarted       Caveat = "not-started"
)

// Meaning puts a caveat in words.
func (c Caveat) Meaning() string {
	return cmp.Or(map[Caveat]string{
		SomeFailed:       "some requests failed",
		ManyFailed:       "over 1% of its requests failed, so it follows those that answered",
		LoadNotReached:   "it answered nothing at some load",
		NothingShared:    "it lacks this figure at the loads that the runs share",
		ObjectivesMissed: "it missed the objectives",
		LimitNotFound:    "no step missed the objectives, so its capacity is at least this",
		TooFewSamples:    "too few samples for this percentile",
		StoppedEarly:     "its run was stopped early",
		ClientLate:       "the client could not keep up",
		ScreenedOut:      "dropped before the final turns",
		FailedRestart:    "it did not start every time, so it follows those that did",
		NotStarted:       "it did not start",
	}[c], string(c))
}

// An Unstarted is a setting of a matrix whose server did not start. It has a run only if it had started before.
type Unstarted struct {
	Name   string            `json:"name"`
	URL    string            `json:"url"`
	Start  string            `json:"start"`
	Matrix map[string]string `json:"matrix"`
	Cause  string            `json:"cause"`
}

// Given is what a comparison takes from its maker, and not from its runs.
type Given struct {
	Goal      Goal
	Unstarted []Unstarted
}

// tieWithin is the ratio below which a difference is none, however sure.
const tieWithin = 1.01

// A contender is a run with a reading for each part.
type contender struct {
	run      analysis.Run
	readings []reading
	counts   report.Counts
	missing  int
	// unreliable is set where its server failed to start.
	unreliable bool
	// mean is that of the logarithms of its figures, with the sign that makes more better.
	mean float64
}

// addRanking is a step of the second method.
func (c *Comparison) addRanking(runs []analysis.Run, given Given) error {
	goal, ranking, err := Ranking(runs, given)
	if err != nil {
		return err
	}
	c.Goal, c.Ranking, c.Unstarted = &goal, ranking, given.Unstarted
	for _, u := range given.Unstarted {
		if slices.ContainsFunc(runs, func(r analysis.Run) bool { return r.Name == u.Name }) {
			continue
		}
		c.Ranking = append(c.Ranking, Rank{Name: u.Name, Standing: Unranked, At: []RankedLoad{}, Caveats: []Caveat{NotStarted}, Start: u.Start, Matrix: u.Matrix})
	}
	for i, run := range runs {
		c.Runs[i].Turns = turnsOf(run.Report)
	}
	return nil
}

// Ranking orders one or more runs, best first, and returns the goal as it was settled for them.
func Ranking(runs []analysis.Run, given Given) (Goal, []Rank, error) {
	goal, err := given.Goal.among(runs)
	if err != nil {
		return goal, nil, err
	}
	all, err := contenders(runs, goal)
	if err != nil {
		return goal, nil, err
	}
	for _, c := range all {
		c.unreliable = slices.ContainsFunc(given.Unstarted, func(u Unstarted) bool { return u.Name == c.run.Name })
	}
	slices.SortStableFunc(all, func(a, b *contender) int {
		return cmp.Or(cmp.Compare(a.missing, b.missing), cmp.Compare(a.class(), b.class()), cmp.Compare(b.mean, a.mean))
	})
	m := metric.Named(goal.Metric)
	ranks := make([]Rank, len(all))
	leader := 0 // of the latest group of ties
	for i, own := range all {
		ranks[i] = own.rank(all[0], m)
		if ranks[i].Standing == Unranked {
			continue
		}
		if own.standing(all[leader], m) != Tie {
			leader = i
		}
		ranks[i].Rank = leader + 1
		if ranks[i].Standing == Tie {
			ranks[i].Rank = 1
		}
	}
	// A noisy run may tie with the best, and a steadier one above it not.
	slices.SortStableFunc(ranks, func(a, b Rank) int { return cmp.Compare(cmp.Or(a.Rank, math.MaxInt), cmp.Or(b.Rank, math.MaxInt)) })
	return goal, ranks, nil
}

func contenders(runs []analysis.Run, goal Goal) ([]*contender, error) {
	m := metric.Named(goal.Metric)
	parts := partsOf(runs, m)
	all := make([]*contender, len(runs))
	for i, run := range runs {
		r, err := newReader(run, goal)
		all[i] = &contender{run: run, readings: make([]reading, len(parts))}
		for k := 0; err == nil && k < len(parts); k++ {
			read := r.atBest
			if parts[k].search {
				read = r.atCapacity
			}
			all[i].readings[k], err = read(parts[k].phases[i])
		}
		if err != nil {
			return nil, fmt.Errorf("run %q: %w", run.Name, err)
		}
	}
	// A part in which no run has a figure tells them apart in nothing, unless it is all that there is.
	for k := len(parts) - 1; k >= 0 && len(all[0].readings) > 1; k-- {
		if !slices.ContainsFunc(all, func(c *contender) bool { return c.readings[k].sample != nil }) {
			for _, c := range all {
				c.readings = slices.Delete(c.readings, k, k+1)
			}
		}
	}
	for _, c := range all {
		c.sum(m)
	}
	return all, nil
}

func (c *contender) sum(m *metric.Metric) {
	for _, r := range c.readings {
		c.counts = added(c.counts, r.counts)
		if r.sample == nil {
			c.missing++
		} else {
			c.mean += math.Log(r.sample.Value)
		}
	}
	if c.mean /= float64(max(len(c.readings)-c.missing, 1)); !m.HigherIsBetter {
		c.mean = -c.mean
	}
	// Equal figures must keep their order on a CPU that rounds logarithms differently.
	c.mean = math.Round(c.mean * 1e8)
}

func (c *contender) screenedOut() bool {
	turns := c.run.Report.Run.Interleaving
	return turns != nil && turns.Screening
}

// manyFailed is false for a capacity, whose objectives say how many requests may fail.
func (c *contender) manyFailed() bool {
	return slices.ContainsFunc(c.readings, func(r reading) bool { return !r.bracket && failing(r.counts) })
}

// failed is the last class.
const failed = 2

// class comes before the figure in the order.
func (c *contender) class() int {
	switch {
	case c.manyFailed() || c.unreliable:
		return failed
	case c.screenedOut():
		return 1
	}
	return 0
}

func (c *contender) ranked() bool { return len(c.readings) > 0 && c.missing == 0 }

// ratios returns c's ratio to another in each part, or nil where either has no figure.
func (c *contender) ratios(base *contender) []*Estimate {
	o := pairingOf(base.run, c.run)
	all := make([]*Estimate, len(c.readings))
	for k, r := range c.readings {
		if theirs := base.readings[k]; c == base && r.sample != nil {
			all[k] = &Estimate{Value: 1}
		} else if r.sample != nil && theirs.sample != nil {
			all[k] = new(r.over(theirs, o, c.screenedOut()))
		}
	}
	return all
}

func (c *contender) standing(base *contender, m *metric.Metric) Standing {
	switch {
	case !c.ranked():
		return Unranked
	case c == base:
		return Best
	case c.class() == failed && base.class() != failed:
		return Behind
	}
	in := together(c.ratios(base)).Interval
	switch {
	case in == nil:
		return Unclear
	case in.Low <= 1+1e-9 && in.High >= 1-1e-9, in.Low >= 1/tieWithin && in.High <= tieWithin:
		if c.class() != base.class() {
			return Unclear
		}
		return Tie
	case m.HigherIsBetter == (in.High < 1):
		return Behind
	}
	return Unclear
}

func (c *contender) rank(best *contender, m *metric.Metric) Rank {
	target := c.run.Report.Run.Target
	rank := Rank{Name: c.run.Name, Standing: c.standing(best, m), At: []RankedLoad{}, Requests: c.counts, Caveats: c.caveats(), Start: target.Start, Matrix: target.Matrix}
	ratios, figures := c.ratios(best), make([]*Estimate, len(c.readings))
	for k, r := range c.readings {
		if r.sample != nil {
			figures[k] = &Estimate{r.sample.Value, r.interval()}
			// The spread of a plan's own arrivals is no error of the figure.
			if (sidePhase{phase: &stats.Phase{Phase: r.phase}}).setByPlan(m) && r.turns < 2 {
				figures[k].Interval = nil
			}
		}
		if r.phase != nil {
			rank.At = append(rank.At, RankedLoad{Phase: r.phase.Name, Place: placeOf(r.phase), Figure: storable(figures[k]), Ratio: storable(ratios[k])})
		}
		if c.run.Report.Run.Interleaving != nil {
			rank.Turns = max(rank.Turns, r.turns)
		}
	}
	if c.ranked() {
		whole := storable(together(figures))
		rank.Value, rank.Interval, rank.Ratio = &whole.Value, whole.Interval, storable(together(ratios))
	}
	return rank
}

func (c *contender) caveats() []Caveat {
	all := []Caveat{}
	add := func(caveat Caveat, holds bool) {
		if holds && !slices.Contains(all, caveat) {
			all = append(all, caveat)
		}
	}
	add(ManyFailed, c.manyFailed())
	add(SomeFailed, !c.manyFailed() && slices.ContainsFunc(c.run.Report.Phases, func(p report.Phase) bool { return p.Requests.Failed > 0 }))
	for _, r := range c.readings {
		for _, caveat := range r.caveats {
			add(caveat, true)
		}
	}
	add(NothingShared, !c.ranked() && len(all) == 0)
	add(StoppedEarly, c.run.Report.Status == report.Partial)
	add(ClientLate, c.run.Report.Status == report.Invalid)
	add(FailedRestart, c.unreliable)
	add(ScreenedOut, c.screenedOut())
	return all
}

// together returns the geometric mean of estimates, and of each end of their intervals. That takes their errors
// to go the same way, as those of one start of a server do.
func together(all []*Estimate) *Estimate {
	mean := func(of func(*Estimate) float64) float64 {
		product := 1.0
		for _, e := range all {
			product *= math.Pow(of(e), 1/float64(len(all)))
		}
		return product
	}
	whole := &Estimate{Value: mean(func(e *Estimate) float64 { return e.Value })}
	if !slices.ContainsFunc(all, func(e *Estimate) bool { return e.Interval == nil }) {
		whole.Interval = &stats.Interval{
			Low: mean(func(e *Estimate) float64 { return e.Interval.Low }), High: mean(func(e *Estimate) float64 { return e.Interval.High }),
		}
	}
	return whole
}

// storable leaves out an interval that has no upper end.
func storable(e *Estimate) *Estimate {
	if e != nil && e.Interval != nil && math.IsInf(e.Interval.High, 1) {
		return &Estimate{Value: e.Value}
	}
	return e
}
