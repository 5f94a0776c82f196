package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func stepName(p *report.Phase) string {
	return runview.SettingValue(p.Plan.Series.Setting, p.Plan.Series.Value)
}

func capacityStep(steps []*report.Phase, capacities []report.Capacity) *report.Phase {
	for _, p := range steps {
		if slices.ContainsFunc(capacities, func(c report.Capacity) bool { return c.Met != nil && c.Phase == p.Name && !p.Timing.Invalid }) {
			return p
		}
	}
	return nil
}

// throughputOf picks the measure of throughput that every step with a success knows.
func throughputOf(steps []*report.Phase) *metric.Metric {
	if slices.ContainsFunc(steps, (*report.Phase).AllAudio) {
		return metric.AudioRate
	}
	if slices.ContainsFunc(steps, runview.OnlyInputs) {
		return metric.InputRate
	}
	if slices.ContainsFunc(withSuccess(steps), func(p *report.Phase) bool { return p.Throughput.Requests != nil && !countsTokens(p) }) {
		return metric.RequestRate
	}
	return metric.TokenRate
}

// A sweepView draws the steps of one series.
type sweepView struct {
	steps      []*report.Phase
	setting    string
	rate       *metric.Metric
	capacity   *report.Phase
	objectives record.Objectives
	// tail is the percentile that is drawn beside the median: the nearest to the objective's share.
	tail string
}

// sweepBlocks puts charts under the heading of a series, and folds a long table of its steps.
func sweepBlocks(steps []*report.Phase, capacities []report.Capacity) doc.Blocks {
	v := sweepView{steps: steps, setting: steps[0].Plan.Series.Setting, rate: throughputOf(steps), capacity: capacityStep(steps, capacities), tail: "p95"}
	if o := steps[0].Plan.Objectives; o != nil {
		v.objectives = *o
		if o.Share > 0.97 {
			v.tail = "p99"
		} else if o.Share < 0.925 {
			v.tail = "p90"
		}
	}
	const longestTable = 16
	var marks figure.Marks
	table := doc.Block(doc.Blocks{runview.StepTable(steps, &marks), marks.Note(), runview.StepNotes(steps)})
	if len(steps) > longestTable {
		table = doc.Folded("All "+words.Plural(len(steps), "step"), table)
	}
	return doc.Blocks{runview.SeriesFacts(steps, capacities), v.latencies(), v.outcomes(), tradeBlocks(runview.TradeOf(steps), nil), table}
}

func (v sweepView) latencies() (plots html.Plots) {
	pace := metric.ITL
	if v.objectives.ITLUS > 0 { // That objective is held against each request's mean.
		pace = metric.TPOT
	}
	plots.Add(v.latency(metric.TTFT, v.objectives.TTFTUS), v.latency(pace, v.objectives.ITLUS), v.latency(metric.E2E, v.objectives.E2EUS))
	plots.Legend.Add(chart.Line, seriesClass(0), "median")
	plots.Legend.Add(chart.Line, seriesClass(1), v.tail)
	if v.steps[0].Plan.Objectives != nil {
		plots.Legend.Add(chart.Segments, "limit", "objective")
	}
	if v.capacity != nil {
		plots.Legend.Add(chart.Segments, "found", "capacity: "+stepName(v.capacity))
	}
	return explainDoubts(plots)
}

func stepValue(p *report.Phase) *float64 { return &p.Plan.Series.Value }

func (v sweepView) throughput(p *report.Phase) *float64 {
	return v.rate.Rate(&p.Throughput)
}

func (v sweepView) latency(m *metric.Metric, limitUS int64) *html.Plot {
	xOf, unit := stepValue, runview.SettingUnit(v.setting)
	if runview.SweepsLoad(v.setting) {
		xOf, unit = v.throughput, v.rate.Label
	}
	scheduled := v.steps[0].Plan.Load.Scheduled()
	p := &html.Plot{Title: m.Title + fromPlan(m, scheduled), Unit: "ms", XTitle: unit, Nearest: true}
	m = m.Under(scheduled)
	for i, stat := range []string{"p50", v.tail} {
		var points []stepPoint
		for _, step := range v.steps {
			s := m.In(step)
			at := chart.Pt(orNaN(xOf(step)), orNaN(metric.Statistic(s, stat)))
			points = append(points, stepPoint{at, step.Timing.Invalid, slices.Contains(s.TooFew, stat)})
			if s.Count > 0 && xOf(step) != nil {
				var marks figure.Marks
				inMS := func(stat string) string {
					return marks.Latency(step, m, stat) + phrase.If(metric.Statistic(s, stat) != nil, " ms")
				}
				median, tail := inMS("p50"), inMS(v.tail)
				p.AddTip(at, stepName(step), phrase.If(runview.SweepsLoad(v.setting), words.Number(at.X)+" "+unit), "median: "+median, v.tail+": "+tail,
					stepOutcome(step), phrase.If(marks.TooFew, "* few samples"), phrase.If(marks.Shifted, "? the client was late"))
			}
		}
		drawSteps(p, seriesClass(i), points)
	}
	if !fitLatencyAxes(p, v.setting, toMS(limitUS)) {
		return nil
	}
	v.guides(p, toMS(limitUS), xOf)
	return p
}

// fitLatencyAxes makes room for the steps, and for a limit that is above zero. It reports whether
// any step is drawn.
func fitLatencyAxes(p *html.Plot, setting string, limit float64) bool {
	x, y := p.Extent()
	if limit > 0 {
		y.Add(limit)
	}
	p.X, p.Y = chart.Linear(0, x.Hi, 5), chart.Fit(y.Lo, y.Hi, 4)
	if !runview.SweepsLoad(setting) {
		fitSettingAxis(p, x)
	}
	return x.Any
}

func stepOutcome(p *report.Phase) string {
	return phrase.Join(", ", figure.Successes(p.Requests)+" ok", phrase.If(p.Timing.Invalid, "INVALID"), phrase.Of("objective %s", p.Goodput, runview.MetOrMissed))
}

// A stepPoint is a step's place on a chart, with what casts doubt on it.
type stepPoint struct {
	chart.Point
	invalid, tooFew bool
}

// The classes of the points that are in doubt.
const invalidClass, weakClass = "bad", "weak"

// drawSteps draws a dot at each point, and a line through them unless they are many and turn back, as
// they do past saturation, where it would be a scribble. An invalid step stays off the line, and
// one with too few samples is pale.
func drawSteps(p *html.Plot, class string, points []stepPoint) {
	var valid, firm, weak, invalid []chart.Point
	for _, at := range points {
		switch {
		case at.invalid:
			invalid = append(invalid, at.Point)
			valid, firm = append(valid, chart.Gap), append(firm, chart.Gap)
		case at.tooFew:
			weak = append(weak, at.Point)
			valid, firm = append(valid, at.Point), append(firm, chart.Gap)
		default:
			valid, firm = append(valid, at.Point), append(firm, at.Point)
		}
	}
	many := len(points) > 16
	if !many || slices.IsSortedFunc(points, func(a, b stepPoint) int { return cmp.Compare(a.X, b.X) }) {
		if len(weak) > 0 {
			p.Add(chart.Line, class+" "+weakClass, valid...)
		}
		p.Add(chart.Line, class, firm...)
	}
	size := phrase.If(many, " small")
	p.Add(chart.Dots, class+size, firm...)
	p.Add(chart.Dots, class+size+" "+weakClass, weak...)
	p.Add(chart.Dots, "large "+invalidClass, invalid...)
}

// explainDoubts adds to the legend each kind of doubtful point that the plots have.
func explainDoubts(plots html.Plots) html.Plots {
	has := func(class string) bool {
		drawn := func(m chart.Mark) bool { return len(m.Points) > 0 && strings.HasSuffix(m.Class, " "+class) }
		return slices.ContainsFunc(plots.Plots, func(p *html.Plot) bool { return slices.ContainsFunc(p.Marks, drawn) })
	}
	if has(weakClass) {
		plots.Legend.Add(chart.Dots, "plain "+weakClass, "pale: too few samples")
	}
	if has(invalidClass) {
		plots.Legend.Add(chart.Dots, "large "+invalidClass, "invalid: the client fell behind")
	}
	return plots
}

func fitSettingAxis(p *html.Plot, x chart.Range) {
	p.X = chart.Fit(x.Lo, x.Hi, 5)
	if p.X.Log && len(p.Tips) > 40 {
		p.X = chart.Linear(0, x.Hi, 5) // So many steps are evenly spaced.
	}
	p.XTitle += phrase.If(p.X.Log, ", log scale")
}

// guides draws the objective, if it is above zero, and the capacity.
func (v sweepView) guides(p *html.Plot, limit float64, xOf func(*report.Phase) *float64) {
	var under chart.Plot
	if limit > 0 {
		under.Add(chart.Segments, "limit", chart.Pt(p.X.Min, limit), chart.Pt(p.X.Max, limit))
	}
	if v.capacity != nil {
		x := orNaN(xOf(v.capacity))
		under.Add(chart.Segments, "found", chart.Pt(x, p.Y.Min), chart.Pt(x, p.Y.Max))
	}
	p.Marks = append(under.Marks, p.Marks...)
}

// outcomes draws what each step achieved, against its setting.
func (v sweepView) outcomes() (plots html.Plots) {
	goodShare := func(p *report.Phase) *float64 { return cmp.Or(p.Goodput, new(report.Goodput)).Share }
	plots.Add(v.outcome("Throughput", v.rate.Label, 0, v.throughput),
		v.outcome("Requests within the objective", "%", v.objectives.Share, goodShare))
	if v.steps[0].Plan.Objectives == nil && runview.SweepsLoad(v.setting) {
		first := metric.First(v.steps[0].Requests)
		median := func(p *report.Phase) *float64 { return first.Under(p.Plan.Load.Scheduled()).In(p).P50 }
		plots.Add(v.outcome("Median "+strings.ToLower(first.Title), "ms", 0, median))
	}
	if runview.SweepsWorkingSet(v.steps[0]) {
		plots.Add(v.outcome("Cache hit rate", "%", 0, func(p *report.Phase) *float64 { return p.Cache.HitRate }))
	} else {
		plots.Add(v.outcome("In flight", "requests", 0, func(p *report.Phase) *float64 { return p.Concurrency.Mean }))
	}
	return explainDoubts(plots)
}

// outcome takes shares from 0 to 1 where the unit is %.
func (v sweepView) outcome(title, unit string, limit float64, yOf func(*report.Phase) *float64) *html.Plot {
	p := &html.Plot{Title: title, Unit: unit, XTitle: runview.SettingUnit(v.setting), Size: "low"}
	format := func(v float64) string { return words.Number(v) + " " + unit }
	if unit == "%" {
		format = words.Percent
	}
	var points []stepPoint
	for _, step := range v.steps {
		at := chart.Pt(step.Plan.Series.Value, orNaN(yOf(step)))
		points = append(points, stepPoint{Point: at, invalid: step.Timing.Invalid})
		p.AddTip(at, stepName(step), figure.OrDash(yOf(step), format), stepOutcome(step))
	}
	drawSteps(p, "plain", points)
	x, y := p.Extent()
	if !x.Any {
		return nil
	}
	fitSettingAxis(p, x)
	p.Y = chart.Linear(0, y.Hi, 3)
	if unit == "%" {
		p.Y = chart.Linear(0, 1, 2).Labelled(func(v float64) string { return chart.Short(100 * v) })
	}
	v.guides(p, limit, stepValue)
	return p
}
