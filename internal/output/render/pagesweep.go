package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// sweepsLoad reports whether a setting's steps are best read against the throughput that they gave.
func sweepsLoad(setting string) bool { return setting == "concurrency" || setting == "rate" }

func settingValue(name string, v float64) string {
	switch name {
	case "concurrency":
		return setting(v) + " user" + when(v != 1, "s")
	case "rate":
		return setting(v) + " requests/s"
	}
	return setting(v) + " " + settingUnit(name)
}

func settingUnit(name string) string {
	return cmp.Or(map[string]string{"concurrency": "users", "rate": "requests/s asked", "input_tokens": "tokens in",
		"output_tokens": "tokens out", "working_set": "tokens in the working set"}[name], settingName(name))
}

func stepName(p *report.Phase) string {
	return settingValue(p.Plan.Series.Setting, p.Plan.Series.Value)
}

func capacityStep(steps []*report.Phase, capacities []report.Capacity) *report.Phase {
	for _, p := range steps {
		if slices.ContainsFunc(capacities, func(c report.Capacity) bool { return c.Met != nil && c.Phase == p.Name && !p.Timing.Invalid }) {
			return p
		}
	}
	return nil
}

// stepWork picks the throughput that every step with a success knows.
func stepWork(steps []*report.Phase) (of func(*report.Phase) *float64, unit string) {
	if slices.ContainsFunc(steps, func(p *report.Phase) bool {
		return p.Throughput.Requests != nil && p.Requests.OK > 0 && !countsTokens(p)
	}) {
		return func(p *report.Phase) *float64 { return p.Throughput.Requests }, "requests/s"
	}
	return func(p *report.Phase) *float64 { return p.Throughput.OutputTokens }, "output tokens/s"
}

// A sweepView draws the steps of one series.
type sweepView struct {
	steps      []*report.Phase
	capacity   *report.Phase
	objectives record.Objectives
	// tail is the percentile that is drawn beside the median: the nearest to the objective's share.
	tail string
}

// sweepBlocks puts charts under the heading of a series, and folds a long table of its steps.
func sweepBlocks(steps []*report.Phase, capacities []report.Capacity) []block {
	const longestTable = 16
	var marks legend
	blocks := seriesSection(steps, capacities, &marks)
	rest := slices.IndexFunc(blocks, func(b block) bool { _, ok := b.(table); return ok })
	if rest < 0 {
		return blocks
	}
	v := sweepView{steps: steps, capacity: capacityStep(steps, capacities), tail: "p95"}
	if o := steps[0].Plan.Objectives; o != nil {
		v.objectives = *o
		if o.Share > 0.97 {
			v.tail = "p99"
		} else if o.Share < 0.925 {
			v.tail = "p90"
		}
	}
	figures := slices.Insert(slices.Clone(blocks[rest:]), 1, block(marks.note()))
	if len(steps) > longestTable {
		figures = []block{fold{summary: "All " + words.Plural(len(steps), "step"), blocks: figures}}
	}
	return slices.Concat(blocks[:rest], []block{v.latencies(), v.outcomes()}, figures)
}

func (v sweepView) latencies() plots {
	group := plots{Legend: []key{{chart.Line, "s0", "median"}, {chart.Line, "s1", v.tail}}}
	plan := when(v.steps[0].Plan.Load.Scheduled(), " from plan")
	ttft, e2e := waitMetrics(v.steps[0].Plan.Load)
	pace, paceOf := "Inter-token latency", metric.ITL
	if v.objectives.ITLUS > 0 { // That objective is held against each request's mean.
		pace, paceOf = "Time per output token", metric.TPOT
	}
	group.add(
		v.latency("Time to first token"+plan, v.objectives.TTFTUS, ttft),
		v.latency(pace, v.objectives.ITLUS, paceOf),
		v.latency("End to end"+plan, v.objectives.E2EUS, e2e))
	if v.steps[0].Plan.Objectives != nil {
		group.Legend = append(group.Legend, key{chart.Segments, "limit", "objective"})
	}
	if v.capacity != nil {
		group.Legend = append(group.Legend, key{chart.Segments, "found", "capacity: " + stepName(v.capacity)})
	}
	group.explainDoubts()
	return group
}

func stepValue(p *report.Phase) *float64 { return &p.Plan.Series.Value }

func (v sweepView) latency(title string, limitUS int64, m *metric.Metric) *plot {
	name := v.steps[0].Plan.Series.Setting
	across, unit := stepValue, settingUnit(name)
	if sweepsLoad(name) {
		across, unit = stepWork(v.steps)
	}
	p := &plot{Title: title, Unit: "ms", XTitle: unit, nearest: true}
	for i, stat := range []string{"p50", v.tail} {
		var points []stepPoint
		for _, step := range v.steps {
			s, marks := m.In(step), new(legend)
			at := pt(orNaN(across(step)), orNaN(metric.Statistic(s, stat)))
			points = append(points, stepPoint{at, step.Timing.Invalid, slices.Contains(s.TooFew, stat)})
			if s.Count > 0 && across(step) != nil {
				p.tip(at, stepName(step), when(sweepsLoad(name), words.Number(at.X)+" "+unit), "median: "+inMS(marks.latency(step, m, "p50")),
					v.tail+": "+inMS(marks.latency(step, m, v.tail)), stepOutcome(step), when(marks.tooFew, "* few samples"), when(marks.shifted, "? the client was late"))
			}
		}
		p.curve(seriesClass(i), points)
	}
	x, y := p.reach()
	if !x.any {
		return nil
	}
	if limitUS > 0 {
		y.add(float64(limitUS) / 1000)
	}
	p.X, p.Y = chart.Linear(0, x.hi, 5), chart.Fit(y.lo, y.hi, 4)
	if !sweepsLoad(name) {
		p.settingAxis(x)
	}
	v.guides(p, float64(limitUS)/1000, across)
	return p
}

func stepOutcome(p *report.Phase) string {
	return join(", ", okOf(p.Requests)+" ok", when(p.Timing.Invalid, "INVALID"),
		phrase("objective %s", p.Goodput, func(g report.Goodput) string { return outcome(g.Met) }))
}

// A stepPoint is a step's place on a chart, with what casts doubt on it.
type stepPoint struct {
	chart.Point
	invalid, tooFew bool
}

// The classes of the points that are in doubt.
const invalidClass, weakClass = "bad", "weak"

// curve draws a dot at each point, and a line through them unless they are many and turn back, as
// they do past saturation, where it would be a scribble. An invalid step stays off the line, and
// one with too few samples is pale.
func (p *plot) curve(class string, points []stepPoint) {
	var valid, firm, weak, invalid []chart.Point
	for _, at := range points {
		switch {
		case at.invalid:
			valid, firm, invalid = append(valid, chart.Gap), append(firm, chart.Gap), append(invalid, at.Point)
		case at.tooFew:
			valid, firm, weak = append(valid, at.Point), append(firm, chart.Gap), append(weak, at.Point)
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
	size := when(many, " small")
	p.Add(chart.Dots, class+size, firm...)
	p.Add(chart.Dots, class+size+" "+weakClass, weak...)
	p.Add(chart.Dots, "large "+invalidClass, invalid...)
}

// explainDoubts adds a key for each kind of doubtful point that the group's curves have.
func (p *plots) explainDoubts() {
	explain := func(class string, k key) {
		drawn := func(m chart.Mark) bool { return len(m.Points) > 0 && strings.HasSuffix(m.Class, " "+class) }
		if slices.ContainsFunc(p.Plots, func(one *plot) bool { return slices.ContainsFunc(one.Marks, drawn) }) {
			p.Legend = append(p.Legend, k)
		}
	}
	explain(weakClass, key{chart.Dots, "plain " + weakClass, "pale: too few samples"})
	explain(invalidClass, key{chart.Dots, "large " + invalidClass, "invalid: the client fell behind"})
}

func (p *plot) settingAxis(x reach) {
	if p.X = chart.Fit(x.lo, x.hi, 5); p.X.Log && len(p.tips) > 40 {
		p.X = chart.Linear(0, x.hi, 5) // So many steps are evenly spaced.
	}
	p.XTitle += when(p.X.Log, ", log scale")
}

// guides draws the objective, if it is above zero, and the capacity.
func (v sweepView) guides(p *plot, limit float64, across func(*report.Phase) *float64) {
	var under chart.Plot
	if limit > 0 {
		under.Add(chart.Segments, "limit", pt(p.X.Min, limit), pt(p.X.Max, limit))
	}
	if v.capacity != nil {
		x := orNaN(across(v.capacity))
		under.Add(chart.Segments, "found", pt(x, p.Y.Min), pt(x, p.Y.Max))
	}
	p.Marks = append(under.Marks, p.Marks...)
}

// outcomes draws what each step achieved, against its setting.
func (v sweepView) outcomes() plots {
	var group plots
	work, unit := stepWork(v.steps)
	group.add(v.outcome("Throughput", unit, 0, work))
	group.add(v.outcome("Requests within the objective", "%", v.objectives.Share, func(p *report.Phase) *float64 {
		return cmp.Or(p.Goodput, new(report.Goodput)).Share
	}))
	if first := v.steps[0]; first.Plan.Objectives == nil && sweepsLoad(first.Plan.Series.Setting) {
		group.add(v.outcome("Median time to first token", "ms", 0, func(p *report.Phase) *float64 { s, _ := waits(&p.Latencies, p.Plan.Load); return s.P50 }))
	}
	if sweepsWorkingSet(v.steps[0]) {
		group.add(v.outcome("Cache hit rate", "%", 0, func(p *report.Phase) *float64 { return p.Cache.HitRate }))
	} else {
		group.add(v.outcome("In flight", "requests", 0, func(p *report.Phase) *float64 { return p.Concurrency.Mean }))
	}
	group.explainDoubts()
	return group
}

// outcome takes shares from 0 to 1 where the unit is %.
func (v sweepView) outcome(title, unit string, limit float64, figure func(*report.Phase) *float64) *plot {
	p := &plot{Title: title, Unit: unit, XTitle: settingUnit(v.steps[0].Plan.Series.Setting), Size: "low"}
	format := func(v float64) string { return words.Number(v) + " " + unit }
	if unit == "%" {
		format = words.Percent
	}
	var points []stepPoint
	for _, step := range v.steps {
		at := pt(step.Plan.Series.Value, orNaN(figure(step)))
		points = append(points, stepPoint{Point: at, invalid: step.Timing.Invalid})
		p.tip(at, stepName(step), known(figure(step), format), stepOutcome(step))
	}
	p.curve("plain", points)
	x, y := p.reach()
	if !x.any {
		return nil
	}
	p.settingAxis(x)
	p.Y = chart.Linear(0, y.hi, 3)
	if unit == "%" {
		p.Y = chart.Linear(0, 1, 2).Labelled(func(v float64) string { return chart.Short(100 * v) })
	}
	v.guides(p, limit, stepValue)
	return p
}
