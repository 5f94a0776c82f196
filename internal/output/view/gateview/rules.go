package gateview

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
)

// ruleTables has a table for each phase.
func ruleTables(rules []gate.Rule) (blocks doc.Blocks) {
	for _, phase := range group.Adjacent(rules, func(r gate.Rule) string { return r.Phase }) {
		t := doc.NewTable(phase[0].Phase).WithFigures("baseline", "candidate", "change", "interval", "limit")
		for _, r := range phase {
			c := CellsOf(r)
			t.Add(RuleName(r), c.Baseline, c.Candidate, c.Change, c.Interval, c.Limit)
		}
		blocks = append(blocks, t, RuleRemarks(phase))
	}
	return blocks
}

// RuleRemarks gives the reasons that the rules' figures do not make plain.
func RuleRemarks(rules []gate.Rule) (list doc.List) {
	plain := func(r gate.Rule) bool {
		return r.Code == "regressed" || r.Code == "objective-missed" || r.Code == "within"
	}
	for _, same := range group.Adjacent(slices.DeleteFunc(slices.Clone(rules), plain), func(r gate.Rule) string { return r.Reason }) {
		list.Add(phrase.Each(", ", same, RuleName), same[0].Reason)
	}
	return list
}

// NotJudged says why rules were skipped.
func NotJudged(v *gate.Verdict) doc.Fold {
	var list doc.List
	for _, same := range group.Adjacent(v.With(gate.Skipped), func(r gate.Rule) [2]string { return [2]string{r.Phase, r.Reason} }) {
		list.Add(same[0].Phase+", "+phrase.Each(", ", same, func(r gate.Rule) string { return RuleName(asAsked(r)) }), same[0].Reason)
	}
	return doc.Folded("Not judged", list)
}

// asAsked gives a rule the percentile that the policy asked for, in place of the one that stood in.
func asAsked(r gate.Rule) gate.Rule {
	r.Statistic = cmp.Or(r.Asked, r.Statistic)
	return r
}

// RuleName names a rule for a reader.
func RuleName(r gate.Rule) string {
	return phrase.Join(" ", metric.Named(r.Metric).Label, r.Statistic) + phrase.If(r.Metric == metric.Capacity.Name, ", "+string(r.Unit))
}

// Cells are the figures of a rule, with their units.
type Cells struct{ Baseline, Candidate, Change, Interval, Limit string }

// CellsOf writes the figures of a rule.
func CellsOf(r gate.Rule) Cells {
	bare := words.Number
	if r.Unit == metric.Share {
		bare = words.Percent
	} else if r.Metric == metric.Capacity.Name {
		bare = figure.Setting
	}
	value := func(v float64) string { return bare(v) + phrase.If(r.Unit == metric.Milliseconds, " ms") }
	interval := func(format func(float64) string) string {
		return figure.OrDash(r.Interval, func(in stats.Interval) string { return format(in.Low) + " to " + format(in.High) })
	}
	c := Cells{Baseline: figure.OrDash(r.Baseline, value), Candidate: figure.OrDash(r.Candidate, value), Change: words.Unknown}
	if r.Limit != nil { // an objective, which needs no baseline
		c.Interval = interval(bare)
		c.Limit = phrase.If(r.Kind == gate.AtMost, "max ") + phrase.If(r.Kind == gate.AtLeast, "min ") + value(*r.Limit)
		return c
	}
	unit, worse := "%", "+"
	if r.Kind == gate.Absolute {
		unit = " pt"
	}
	if metric.Named(r.Metric).HigherIsBetter {
		worse = "-"
	}
	c.Change = figure.OrDash(r.Change, func(v float64) string { return figure.Change(v) + unit })
	c.Interval = interval(figure.Change)
	c.Limit = figure.OrDash(r.Tolerance, func(v float64) string { return worse + figure.Setting(100*v) + unit })
	return c
}
