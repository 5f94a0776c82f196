package render

import (
	"cmp"
	"fmt"
	"io"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/overhead"
	"github.com/assay/assay/internal/base/words"
)

// Overhead writes what instrumentation costs.
func Overhead(w io.Writer, format Format, r *overhead.Result) error {
	return write(w, format, r, func() *document {
		d := &document{title: "What instrumentation costs"}
		var scope pairs
		scope.add("Switched", join("; ", r.Switched...))
		scope.add("Not measured", join(" ", r.NotSwitched...))
		d.add(simulatedBanner(r.Simulated))
		for _, doubt := range r.Doubts {
			d.add(banner{toneWarn, doubt})
		}
		d.add(scope)
		var marks legend
		for _, p := range r.Phases {
			d.add(section("Phase "+p.Name, costList(p), costTable(p, &marks))...)
		}
		d.add(marks.note(), note(fmt.Sprintf("In brackets: %s intervals, each on its own, from rounds taken in turns. More rounds narrow them.", words.Percent(r.Confidence))))
		return d
	})
}

func costName(c overhead.Cost) string {
	return cmp.Or(when(c.Metric == metric.TokenRate.Name, "Throughput"), metric.Named(c.Metric).Label)
}

// costList speaks of the means alone, since every further figure is another chance to see a cost in noise.
func costList(p overhead.Phase) (list pairs) {
	for _, c := range p.Costs {
		if c.Statistic == "mean" || c.Metric == metric.TokenRate.Name {
			list.add(join(" ", costName(c), c.Statistic), costSentence(c))
		}
	}
	return list
}

func costSentence(c overhead.Cost) string {
	unit, worse := "ms", 1.0
	if c.Metric == metric.TokenRate.Name {
		unit, worse = "tokens/s", -1
	}
	amount := func(share float64) string {
		return fmt.Sprintf("%s %s (%s%%)", words.Number(worse*share*c.Without), unit, words.Number(100*worse*share))
	}
	if c.Finding == overhead.SetByPlan {
		return "set by the schedule; a closed loop (--concurrency alone) shows the cost"
	}
	if c.Share == nil || c.Share.Interval == nil {
		return "unknown: an interval needs two rounds of each side"
	}
	least, most := c.Share.Interval.Low, c.Share.Interval.High
	if worse < 0 {
		least, most = most, least
	}
	switch c.Finding {
	case overhead.Costs:
		return fmt.Sprintf("costs %s, between %s and %s", amount(c.Share.Value), amount(least), amount(most))
	case overhead.Gains:
		return "better with it, which points to chance or to another difference between the sides"
	}
	return "no measurable cost: at most " + amount(most)
}

func costTable(p overhead.Phase, marks *legend) table {
	t := figures("", "Without", "With", "Change", "In percent")
	signed := func(v float64) string { return when(v > 0, "+") + words.Number(v) }
	for _, c := range p.Costs {
		change, share := unknown, unknown
		if c.Share != nil {
			change, share = signed(c.Change.Value), signedPercent(c.Share.Value)
		}
		if c.Share != nil && c.Share.Interval != nil {
			change += fmt.Sprintf(" [%s, %s]", signed(c.Change.Interval.Low), signed(c.Change.Interval.High))
			share += fmt.Sprintf(" [%s, %s]", signedPercent(c.Share.Interval.Low), signedPercent(c.Share.Interval.High))
		}
		name := cmp.Or(when(c.Metric == metric.TokenRate.Name, "Tokens/s"), costName(c)+" "+c.Statistic+", ms")
		t.add(name, marks.mark(&c.Without, c.TooFew, c.Estimated), marks.mark(&c.With, c.TooFew, c.Estimated), change, share)
	}
	return t
}
