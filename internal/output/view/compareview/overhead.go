package compareview

import (
	"cmp"
	"fmt"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/overhead"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// Overhead lays out what instrumentation costs.
func Overhead(r *overhead.Result) *doc.Document {
	d := doc.New("What instrumentation costs", runview.SimulatedBanner(r.Simulated))
	for _, doubt := range r.Doubts {
		d.Add(doc.Warn.Banner(doubt))
	}
	var scope doc.Pairs
	scope.Add("Switched", phrase.Join("; ", r.Switched...))
	scope.Add("Not measured", phrase.Join(" ", r.NotSwitched...))
	d.Add(scope)
	var marks figure.Marks
	for _, p := range r.Phases {
		d.Add(doc.Section("Phase "+p.Name, costList(p), costTable(p, &marks)))
	}
	d.Add(marks.Note(), doc.Note("In brackets: "+words.Percent(r.Confidence)+" intervals, each on its own, from rounds taken in turns. More rounds narrow them."))
	return d
}

func costName(c overhead.Cost) string {
	return cmp.Or(phrase.If(c.Metric == metric.TokenRate.Name, "Throughput"), metric.Named(c.Metric).Label)
}

// costList speaks of the means alone, since every further figure is another chance to see a cost in noise.
func costList(p overhead.Phase) (list doc.Pairs) {
	for _, c := range p.Costs {
		if c.Statistic == "mean" || c.Metric == metric.TokenRate.Name {
			list.Add(phrase.Join(" ", costName(c), c.Statistic), costSentence(c))
		}
	}
	return list
}

func costSentence(c overhead.Cost) string {
	m, worse := metric.Named(c.Metric), 1.0
	if m.HigherIsBetter {
		worse = -1
	}
	amount := func(share float64) string {
		return fmt.Sprintf("%s %s (%s%%)", words.Number(worse*share*c.Without), m.Unit, words.Number(100*worse*share))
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

func costTable(p overhead.Phase, marks *figure.Marks) doc.Table {
	t := doc.NewTable("").WithFigures("Without", "With", "Change", "In percent")
	signed := func(v float64) string { return phrase.If(v > 0, "+") + words.Number(v) }
	for _, c := range p.Costs {
		change, share := words.Unknown, words.Unknown
		if c.Share != nil {
			change, share = signed(c.Change.Value), figure.Change(c.Share.Value)
		}
		if c.Share != nil && c.Share.Interval != nil {
			change += fmt.Sprintf(" [%s, %s]", signed(c.Change.Interval.Low), signed(c.Change.Interval.High))
			share += fmt.Sprintf(" [%s, %s]", figure.Change(c.Share.Interval.Low), figure.Change(c.Share.Interval.High))
		}
		name := cmp.Or(phrase.If(c.Metric == metric.TokenRate.Name, metric.TokenRate.Heading), costName(c)+" "+c.Statistic+", ms")
		t.Add(name, marks.Mark(words.Number(c.Without), c.TooFew, c.Estimated), marks.Mark(words.Number(c.With), c.TooFew, c.Estimated), change, share)
	}
	return t
}
