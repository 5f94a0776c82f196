package gateview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
)

// history says what a verdict took from one, and what it did not.
func history(v *gate.Verdict) (p doc.Pairs) {
	h := v.History
	if h == nil {
		return nil
	}
	if h.Series != nil {
		var unfit []string
		for _, r := range h.Series.Runs {
			if r.Unfit != "" {
				unfit = append(unfit, r.Path)
			}
		}
		p.Add("History", phrase.Join(" ", fmt.Sprintf("%s of %s, with the anchor %s.", words.Plural(len(h.Series.Runs)-len(unfit), "run"), h.Path, h.Series.Anchor), Drift(h)))
		p.Add("Unfit", phrase.Few(unfit, few))
		p.Add("Outliers", phrase.Few(h.Apart, few))
	}
	p.Add("Left out", phrase.Few(words.Each(h.LeftOut, func(l series.LeftOut) string { return l.Path }), few))
	return p
}

// Drift gives that of each metric, in the phase where it is largest.
func Drift(h *gate.History) string {
	return phrase.If(len(h.Learned) > 0, "Drift between runs: "+phrase.Each(", ", group.By(h.Learned, driftHeading), func(same []gate.Learned) string {
		return driftHeading(same[0]) + " " + words.Percent(slices.MaxFunc(same, func(a, b gate.Learned) int { return cmp.Compare(a.Drift, b.Drift) }).Drift)
	})+".")
}

func driftHeading(l gate.Learned) string { return metric.Named(l.Metric).Heading }

// acceptStep says how to move the anchor, or to set the first.
func acceptStep(v *gate.Verdict) (p doc.Pairs) {
	h := v.History
	if h == nil || v.Verdict != gate.Fail && h.Series != nil {
		return nil
	}
	when := "If the change is intended"
	switch {
	case len(h.Until) > 0 && h.Series != nil:
		return doc.Pairs{{Label: "Accept", Text: "If the change is intended, merge it, and then accept the main branch's run."}}
	case len(h.Until) > 0 || h.Series == nil && v.Verdict == gate.Fail:
		return nil
	case h.Series == nil:
		when = "To start a series with this run"
	}
	return doc.Pairs{{Label: "Accept", HasCommands: true, Text: fmt.Sprintf("%s: `assay history %s --accept %s --reason TEXT`", when, words.Shell(h.Path), pathOf(v.Candidate))}}
}
