package render

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
)

// ruleBlocks lays rules out as a table for each phase. It gives the reasons that the figures do
// not make plain.
func ruleBlocks(rules []gate.Rule) []block {
	var blocks []block
	for len(rules) > 0 {
		n := slices.IndexFunc(rules, func(r gate.Rule) bool { return r.Phase != rules[0].Phase })
		if n < 0 {
			n = len(rules)
		}
		t := figures(rules[0].Phase, "baseline", "candidate", "change", "interval", "limit")
		var why findings
		for _, r := range rules[:n] {
			c := ruleCellsOf(r)
			t.add(ruleName(r), c.baseline, c.candidate, c.change, c.interval, c.limit)
			plain := r.Code == "regressed" || r.Code == "objective-missed" || r.Code == "within"
			if !plain {
				why = why.group(ruleName(r), r.Reason)
			}
		}
		blocks, rules = append(blocks, t, why), rules[n:]
	}
	return blocks
}

// group adds a finding, or only its label if the last one has the same text.
func (f findings) group(label, text string) findings {
	if last := len(f) - 1; last >= 0 && f[last].text == text {
		f[last].label += ", " + label
		return f
	}
	return append(f, finding{label, text})
}

func ruleReasons(rules []gate.Rule) findings {
	var list findings
	for i, r := range rules {
		if r.Asked != "" {
			r.Statistic = r.Asked
		}
		if i > 0 && rules[i-1].Phase == r.Phase && rules[i-1].Reason == r.Reason {
			list = list.group(ruleName(r), r.Reason)
		} else {
			list = append(list, finding{r.Phase + ", " + ruleName(r), r.Reason})
		}
	}
	return list
}

func ruleName(r gate.Rule) string {
	return join(" ", metric.Named(r.Metric).Label, r.Statistic) + when(r.Metric == metric.Capacity.Name, ", "+string(r.Unit))
}

type ruleCells struct{ baseline, candidate, change, interval, limit string }

func ruleCellsOf(r gate.Rule) ruleCells {
	bare, suffix := words.Number, ""
	switch {
	case r.Unit == metric.Milliseconds:
		suffix = " ms"
	case r.Unit == metric.Share:
		bare = words.Percent
	case r.Metric == metric.Capacity.Name:
		bare = setting
	}
	value := func(v float64) string { return bare(v) + suffix }
	c := ruleCells{baseline: known(r.Baseline, value), candidate: known(r.Candidate, value), change: unknown}
	if r.Limit != nil {
		c.interval = known(r.Interval, func(in stats.Interval) string { return bare(in.Low) + " to " + bare(in.High) })
		c.limit = when(r.Kind == gate.AtMost, "max ") + when(r.Kind == gate.AtLeast, "min ") + value(*r.Limit)
		return c
	}
	unit := "%"
	if r.Kind == gate.Absolute {
		unit = " pt"
	}
	c.change = known(r.Change, func(v float64) string { return signedPercent(v) + unit })
	c.interval = known(r.Interval, func(in stats.Interval) string { return signedPercent(in.Low) + " to " + signedPercent(in.High) })
	c.limit = known(r.Tolerance, func(v float64) string {
		if !metric.Named(r.Metric).HigherIsBetter {
			return "+" + setting(100*v) + unit
		}
		return "-" + setting(100*v) + unit
	})
	return c
}

// signedPercent writes a share in hundredths, without the mark.
func signedPercent(share float64) string {
	switch v := 100 * share; {
	case v >= 1e5:
		return ">99999"
	case v >= 99.95:
		return fmt.Sprintf("%+.0f", v)
	case v > -0.05 && v < 0.05:
		return "0.0"
	default:
		return fmt.Sprintf("%+.1f", v)
	}
}
