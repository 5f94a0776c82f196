package gateview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
)

// This file puts one rule into words.

// RuleName names a rule for a reader who knows its phase.
func RuleName(r gate.Rule) string { return placed(figureName(r), r.Group, against(r)) }

func against(r gate.Rule) string { return phrase.If(r.Against != "", "since the "+r.Against) }

// placed says where something was found, if anywhere.
func placed(name string, places ...string) string {
	where := phrase.Join(", ", places...)
	return name + phrase.If(where != "", " ("+where+")")
}

func figureName(r gate.Rule) string {
	of := metric.Named(r.Metric)
	edge := cmp.Or(phrase.Of("%s", r.EdgeMS, words.SpanMS), "the baseline's "+strings.TrimPrefix(r.Statistic, "over_"))
	switch {
	case r.Statistic == policy.Typical:
		return of.Label + ", typical request"
	case r.Statistic == policy.Outliers && of == metric.Delivery:
		return "streams held back and sent together"
	case r.Statistic == policy.Outliers && of == metric.CharsPerToken:
		return "answers with far less text for their tokens"
	case r.Statistic == policy.Outliers:
		return of.Label + ", requests far slower than in the other run"
	case r.Statistic == policy.Stalls && of == metric.LongestPause:
		return "requests that paused for over " + edge
	case r.Statistic == policy.Stalls:
		return of.Label + ", requests that stalled for over " + edge
	case overPercentile(r) && of == metric.ITL:
		return of.Label + ", gaps longer than " + edge
	case overPercentile(r):
		return of.Label + ", requests slower than " + edge
	case of == metric.Capacity:
		return of.Label + ", " + string(r.Unit)
	}
	return phrase.Join(" ", of.Label, r.Statistic)
}

func overPercentile(r gate.Rule) bool {
	return r.Statistic == policy.OverP95 || r.Statistic == policy.OverP99
}

// countsSlow reports whether a rule's figure is a share of slow requests, or of long gaps.
func countsSlow(r gate.Rule) bool { return r.Kind == gate.Absolute && r.Statistic != "" }

// Bound returns the limit that decided a rule, on the scale of its interval, and which side of it is bad.
// It is NaN where the rule has none.
func Bound(r gate.Rule) (limit float64, highIsBad bool) {
	tolerance := *cmp.Or(r.Widened, r.Tolerance, new(math.NaN()))
	switch {
	case r.Limit != nil:
		return *r.Limit, r.Kind == gate.AtMost
	case r.HigherIsBetter():
		return -tolerance, false
	}
	return tolerance, true
}

// Cells are the figures of a rule, with their units. Move has the baseline's and the candidate's together.
type Cells struct{ Baseline, Candidate, Move, Change, Interval, Limit string }

// CellsOf writes the figures of a rule.
func CellsOf(r gate.Rule) Cells {
	if r.Verdict == gate.Pass && slices.Contains([]string{"flawless", "scheduled", "negligible"}, r.Code) {
		r.Interval = nil // It passed for the reason that its code names, and the interval had no say.
	}
	bare := words.Number
	if r.Unit == metric.Share {
		bare = words.Percent
	} else if r.Metric == metric.Capacity.Name {
		bare = figure.Setting
	}
	suffix := phrase.If(r.Unit == metric.Milliseconds || r.Unit == metric.Characters, " "+string(r.Unit))
	value := func(v float64) string { return bare(v) + suffix }
	interval := func(format func(float64) string) string {
		return figure.OrDash(r.Interval, func(in stats.Interval) string { return format(in.Low) + " to " + format(in.High) })
	}
	c := Cells{Baseline: figure.OrDash(r.Baseline, value), Candidate: figure.OrDash(r.Candidate, value), Change: words.Unknown, Limit: words.Unknown}
	if r.Limit != nil { // an objective, which needs no baseline
		c.Interval = interval(bare)
		c.Limit = phrase.If(r.Kind == gate.AtMost, "max ") + phrase.If(r.Kind == gate.AtLeast, "min ") + value(*r.Limit)
		return c
	}
	if overPercentile(r) && r.Baseline != nil && *r.Baseline > 0 {
		// The baseline is counted from its own percentile, which lies below the edge that the name gives.
		c.Baseline = "≤" + strings.TrimPrefix(c.Baseline, "<")
	}
	c.Move = strings.TrimSuffix(c.Baseline, suffix) + " → " + c.Candidate
	if countsSlow(r) {
		c.Move = strings.ReplaceAll(c.Move, "%", "") + " in 100"
	}
	unit := changeUnit(r)
	c.Change = figure.OrDash(r.Change, func(v float64) string { return figure.Change(v) + unit })
	c.Interval = interval(figure.Change)
	if limit, highIsBad := Bound(r); !math.IsNaN(limit) {
		c.Limit = cmp.Or(phrase.If(highIsBad, "+"), "-") + words.Short(100*math.Abs(limit)) + unit
	}
	return c
}

func changeUnit(r gate.Rule) string { return cmp.Or(phrase.If(r.Kind == gate.Absolute, " pt"), "%") }

// inOneLine gives a rule's figures as in "120 → 151 ms, +26% (+21 to +31), limit +10%", without those that are unknown.
func inOneLine(r gate.Rule) string {
	c := CellsOf(r)
	known := func(cell string) string { return phrase.If(cell != words.Unknown, cell) }
	if r.Limit != nil {
		return phrase.Join(", ", phrase.If(r.Candidate != nil, placed(c.Candidate, known(c.Interval))), "objective "+c.Limit)
	}
	change := placed(c.Change, known(c.Interval))
	if r.Change != nil && r.Interval != nil && farFromLimits(r, *r.Change, r.Interval.Low, r.Interval.High) {
		change = fmt.Sprintf("%+.0f%s (%+.0f to %+.0f)", 100**r.Change, changeUnit(r), 100*r.Interval.Low, 100*r.Interval.High)
	}
	line := phrase.Join(", ", phrase.If(r.Baseline != nil || r.Candidate != nil, c.Move), phrase.If(r.Change != nil, change),
		phrase.If(c.Limit != words.Unknown, "limit "+c.Limit))
	if countsSlow(r) { // "in 100" is the unit of them all.
		return strings.ReplaceAll(line, " pt", "")
	}
	return line
}

// farFromLimits reports whether whole percents show on which side of the limit, and of no change, each change lies.
func farFromLimits(r gate.Rule, changes ...float64) bool {
	const point, huge = 0.01, 1000
	limit, _ := Bound(r)
	return !slices.ContainsFunc(changes, func(v float64) bool { return math.Abs(v) < point || math.Abs(v-limit) < point || v >= huge })
}

// excess says how far a rule's figure has gone towards its limit, at which it is 1.
func excess(r gate.Rule) float64 {
	const least = 1e-3 // stands in for a limit of zero
	limit, highIsBad := Bound(r)
	value := r.Change
	if r.Limit != nil {
		value = r.Candidate
	}
	if value == nil || math.IsNaN(limit) {
		return 0
	}
	beyond := (*value - limit) / max(math.Abs(limit), least)
	if highIsBad {
		return 1 + beyond
	}
	return 1 - beyond
}

// WorseFirst orders rules: those beyond their limits lead. Among them, lost or wrong answers come before
// times and rates, and those before shares of slow requests, which any slowdown of the whole swells.
func WorseFirst(a, b gate.Rule) int {
	rank := func(r gate.Rule) int {
		switch {
		case excess(r) <= 1:
			return 3
		case countsSlow(r):
			return 2
		case r.Unit != metric.Share:
			return 1
		}
		return 0
	}
	if rank(a) == 2 && rank(b) == 2 && a.Change != nil && b.Change != nil {
		return cmp.Compare(*b.Change, *a.Change)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(excess(b), excess(a)))
}
