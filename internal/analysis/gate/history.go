package gate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
)

// This file holds what a history adds to two separate runs: the level of each figure, which replaces the
// baseline's own, and its drift, which replaces the guess at it.

// A History is what a verdict took from one.
type History struct {
	Path string `json:"path"`
	series.Choice
	// Series has the anchor and the recent runs. Where it is nil, Missing says why.
	Series  *series.Series `json:"series,omitempty"`
	Missing string         `json:"missing,omitempty"`
	// Apart lists the runs that stood apart from their neighbours, and LeftOut the folders that did not count.
	Apart   []string         `json:"apart,omitempty"`
	LeftOut []series.LeftOut `json:"left_out,omitempty"`
	// Doubted is set where a folder that was left out claims to be the anchor.
	Doubted *series.Claim `json:"doubted_anchor,omitempty"`
	// Learned is the gate's own, for the typical requests.
	Learned []Learned `json:"learned,omitempty"`
}

// Learned is what a history says of a figure.
type Learned struct {
	series.Key
	series.Level
}

// The codes of the reasons that a history may give.
const (
	CodeNoBaseline = "no-baseline"
	CodeLargeDrift = "drift-too-large"
)

// showsDrift reports whether the history has two runs to learn from.
func (h *History) showsDrift() bool {
	return h != nil && h.Series != nil && slices.ContainsFunc(h.Series.Figures, func(t series.Track) bool {
		l := h.Series.Level(t.Key, 0)
		return l != nil && l.Drift > 0
	})
}

func (j *judge) takeHistory(candidate analysis.Run) (err error) {
	if j.options.History == nil {
		return nil
	}
	h := *j.options.History
	h.Learned, j.verdict.History = nil, &h
	if h.Series != nil && !j.anchored {
		j.own, err = series.Figures(candidate, j.options.Decode)
	}
	return err
}

// nameWhatIsMissing comes after the objectives, which need no baseline and may still fail.
func (j *judge) nameWhatIsMissing() {
	h := j.verdict.History
	if h == nil {
		return
	}
	if h.Series == nil {
		j.verdict.Reasons = slices.DeleteFunc(j.verdict.Reasons, func(r Reason) bool { return r.Code == "rule-unmatched" })
		j.refuse(CodeNoBaseline, "", "In %s %s.", h.Path, h.Missing)
		return
	}
	if anchor := h.Series.Runs[h.Series.AnchorIndex()]; anchor.Thinned {
		j.note("anchor-thinned", "", "Only a summary is left of the anchor, %s. The rules on single requests take the oldest whole run in its place.", anchor.Path)
	}
	if h.Doubted != nil {
		j.holdAgainstDoubted(h.Doubted)
	}
}

// A learned sets one figure of the candidate against a history.
type learned struct {
	*series.Level
	// baseline is the mean of so many runs.
	baseline, own float64
	runs          int
	// shift turns a ratio to the baseline's one run into a ratio to the level, and rebase that run's value into the level.
	shift, rebase float64
}

// learn is nil where there is no history, or it does not show how far the figure drifts.
func (j *judge) learn(key series.Key, guess float64) *learned {
	own := series.Find(j.own, key)
	if own == nil {
		return nil
	}
	past := j.verdict.History.Series
	if j.policy.RunNoise > 0 {
		guess = j.policy.RunNoise
	}
	level := past.Level(key, guess)
	if level == nil || level.Drift == 0 {
		return nil
	}
	l := &learned{Level: level, baseline: level.Value, own: *own, runs: level.Runs}
	if j.anchored {
		value := past.Track(key).Values[past.AnchorIndex()]
		if value == nil {
			return nil
		}
		l.baseline, l.runs = *value, 1
	}
	return l
}

func (l *learned) ratio() float64 { return math.Exp(stats.Log(l.own) - stats.Log(l.baseline)) }

func (l *learned) margins(runs int, failAlpha float64) drift {
	return drift{l.Margin(runs, falsePass), l.Margin(runs, failAlpha)}
}

// learnTypical moves the change in a phase's typical request to the history's level, and reports whether it could.
func (j *judge) learnTypical(m *match, of *metric.Metric) bool {
	change := m.typical[of]
	if change == nil {
		return false
	}
	// What lasts of the spread between rounds, and the error of a whole run, both for one run of the two.
	guess := min(math.Hypot(change.Wander, change.Spread/math.Sqrt(float64(change.Units))), mostUnmeasured) / math.Sqrt2
	key := series.Key{Phase: m.name, Metric: of.Under(m.scheduled()).Name, Statistic: policy.Typical}
	l := j.learn(key, guess)
	if l == nil {
		return false
	}
	l.shift, l.rebase = l.ratio()/change.Ratio, l.baseline/change.Baseline
	change.Baseline, change.Ratio = l.baseline, l.ratio()
	// The figures that follow this one have only the baseline's one run.
	m.learned[of], m.drift[of] = l, l.margins(1, driftAlpha)
	j.verdict.History.Learned = append(j.verdict.History.Learned, Learned{key, *l.Level})
	return true
}

// follow moves the change in a variant of a figure, or in a part of its requests, as the figure's own was moved.
func (l *learned) follow(change *stats.Typical) {
	if l != nil && change != nil {
		change.Baseline *= l.rebase
		change.Ratio *= l.shift
	}
}

// learnSample moves a percentile, a mean or a rate to its level. A few slow requests sway these, so the
// interval from the two runs' own rounds stays, and the drift only widens it.
func (j *judge) learnSample(t *test) {
	r := t.rule
	l := j.learn(series.Key{Phase: r.Phase, Metric: r.Metric, Statistic: r.Statistic}, 0)
	if l == nil {
		return
	}
	within, shift := t.interval, l.ratio()/t.estimate
	t.interval = func(alpha float64) *stats.Interval {
		if in := within(alpha); in != nil {
			return &stats.Interval{Low: in.Low * shift, High: in.High * shift}
		}
		// One start of the engine has no error of its own, and needs none beside the drift.
		margin := math.Exp(l.Margin(l.runs, alpha))
		return &stats.Interval{Low: l.ratio() / margin, High: l.ratio() * margin}
	}
	t.estimate, t.drift = l.ratio(), l.margins(l.runs, falseFails[plain]/2)
	r.Baseline, r.Candidate, r.Change = &l.baseline, &l.own, new(l.ratio()-1)
}

// These are the chances that drift fails a typical request against the baseline, and against the anchor.
const learnedAlpha, anchorAlpha = 0.0045, 0.002

// setLearnedMargins has the typical requests of all phases share that chance.
func (j *judge) setLearnedMargins() {
	tests := slices.DeleteFunc(slices.Clone(j.tests), func(t *test) bool { return t.learned == nil })
	var levels []*series.Level
	var runs []int
	for _, t := range tests {
		levels, runs = append(levels, t.learned.Level), append(runs, t.learned.runs)
	}
	alpha := learnedAlpha
	if j.anchored {
		alpha = anchorAlpha
	}
	for i, margin := range series.Together(levels, runs, alpha) {
		tests[i].drift = drift{levels[i].Margin(runs[i], falsePass), margin}
	}
}

// nameLargeDrift says so where an unchanged server would often not pass, however long its run.
func (j *judge) nameLargeDrift() {
	const often = 0.7 // of the tolerance, as a margin
	var worst *test
	share := func(t *test) float64 { return t.drift.pass / math.Log(t.limit) }
	for _, t := range j.tests {
		if t.learned != nil && !t.rule.Advisory && !t.rule.Watched && share(t) > often && (worst == nil || share(t) > share(worst)) {
			worst = t
		}
	}
	if worst == nil {
		return
	}
	message := "%s drifts by %s between runs, which is too much for a tolerance of %s: only a slowdown beyond %s would fail. A duel cancels drift."
	if stats.Normal(falsePass)*worst.learned.Drift < often*math.Log(worst.limit) {
		message += " A longer history may do too, since so few runs leave the drift in doubt."
	}
	args := []any{metric.Named(worst.rule.Metric).Label, words.Percent(worst.learned.Drift), words.Percent(worst.limit - 1), words.Percent(max(math.Expm1(worst.drift.fail), worst.limit-1))}
	if j.verdict.Verdict == Inconclusive {
		j.refuse(CodeLargeDrift, worst.rule.Phase, message, args...)
	} else {
		j.note(CodeLargeDrift, worst.rule.Phase, message, args...)
	}
}
