package gateview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/output/doc"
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
		return (r.Code == "regressed" || r.Code == "objective-missed" || r.Code == "within") && widening(r) == ""
	}
	for _, same := range group.By(slices.DeleteFunc(slices.Clone(rules), plain), func(r gate.Rule) string { return r.Reason }) {
		list.Add(phrase.Each("; ", same, RuleName), same[0].Reason)
	}
	return list
}

// widening returns the sentence by which a rule of the first method, which has no Widened, says that its tolerance was.
func widening(r gate.Rule) string {
	first, _, _ := strings.Cut(r.Reason, ". ")
	return phrase.If(r.Widened == nil && strings.Contains(first, "smallest difference"), first+".")
}

// NotJudged says why rules were skipped.
func NotJudged(v *gate.Verdict) doc.Fold {
	var list doc.List
	skipped := where(v.Rules, func(r gate.Rule) bool { return r.Verdict == gate.Skipped })
	for _, same := range group.Adjacent(skipped, func(r gate.Rule) [2]string { return [2]string{r.Phase, r.Reason} }) {
		list.Add("In "+same[0].Phase+", "+phrase.Each("; ", same, func(r gate.Rule) string { return RuleName(asAsked(r)) }), same[0].Reason)
	}
	return doc.Folded("Not judged", list)
}

// asAsked gives a rule the percentile that the policy asked for, in place of the one that stood in.
func asAsked(r gate.Rule) gate.Rule {
	r.Statistic = cmp.Or(r.Asked, r.Statistic)
	return r
}

// where returns the rules that pass a test, without the rows that repeat another's verdict.
func where(rules []gate.Rule, keep func(gate.Rule) bool) []gate.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r gate.Rule) bool { return r.JudgedBy != "" || !keep(r) })
}

// Percentiles has the rows that repeat another rule's verdict. Their own intervals decided nothing, and are left out.
func Percentiles(v *gate.Verdict) doc.Fold {
	var tables doc.Blocks
	rows := slices.DeleteFunc(slices.Clone(v.Rules), func(r gate.Rule) bool { return r.JudgedBy == "" })
	for _, phase := range group.Adjacent(rows, func(r gate.Rule) string { return r.Phase }) {
		t := doc.NewTable(phase[0].Phase).WithFigures("baseline", "candidate", "change").WithText("judged as")
		for _, r := range phase {
			c, by := CellsOf(r), r.JudgedBy
			if i := slices.IndexFunc(v.Rules, func(o gate.Rule) bool { return o.Phase == r.Phase && o.Group == "" && o.Name() == by }); i >= 0 {
				by = RuleName(v.Rules[i])
			}
			t.Add(RuleName(r), c.Baseline, c.Candidate, c.Change, by)
		}
		tables = append(tables, t)
	}
	return doc.Folded("Percentiles, which other rules judge", tables)
}

// Streamed reports whether any rule of a verdict has a figure that only a stream gives.
func Streamed(v *gate.Verdict) bool {
	return slices.ContainsFunc(v.Rules, func(r gate.Rule) bool {
		m := metric.Named(r.Metric)
		return m != nil && m.NeedsStream() && r.Candidate != nil
	})
}

// RuleGlossary explains the kinds of rule that a verdict has, where a percentile would need no explaining.
func RuleGlossary(v *gate.Verdict) (p doc.Pairs) {
	add := func(label, text string, statistics ...string) {
		if slices.ContainsFunc(v.Rules, func(r gate.Rule) bool { return slices.Contains(statistics, r.Statistic) }) {
			p.Add(label, text)
		}
	}
	add("Typical request", "The usual change from a request to the same request in the other run.", policy.Typical)
	add("Slower than", "The time is the baseline's p95 or p99 and the tolerance. The baseline's share is that beyond the percentile itself, hence the ≤.", policy.OverP95, policy.OverP99)
	add("Far slower", "Among the slowest requests, and over twice as slow as the same request in the other run.", policy.Outliers)
	add("Stalled, paused", "For several times the baseline's p99.", policy.Stalls)
	return p
}
