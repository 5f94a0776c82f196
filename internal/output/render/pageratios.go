package render

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/report"
)

func (v *comparisonView) matchCharts(m *compare.Match, reports map[string]*report.Report) []block {
	var chief []compare.Figure
	var names []string
	for _, f := range m.Figures {
		if minor := f.Statistic == "mean" && len(m.Figures) > 8 || f.Metric == metric.CharRate.Name && !v.byChars(); !minor {
			chief, names = append(chief, f), append(names, figureName(f))
		}
	}
	var sources []curveSource
	var blocks []block
	for run, p := range m.Phases {
		if p == nil {
			continue
		}
		if r := reports[v.Runs[run].Name]; r != nil {
			if at := slices.IndexFunc(r.Phases, func(own report.Phase) bool { return own.Name == p.Phase }); at >= 0 {
				sources = append(sources, curveSource{v.Runs[run].Name, seriesClass(run), &r.Phases[at]})
			}
		}
		blocks = append(blocks, v.ratioBars(chief, names, run))
	}
	var own legend
	details := fold{summary: "The figures in full", blocks: []block{v.figureTable(m, &own), note(headlineNote(m.Load)), v.populationTable(m), own.note()}}
	return section("Phase "+m.Name+": "+place(m.Place), append(blocks, v.outside(m), percentilePlots(sources), details)...)
}

// ratioAxis holds every run's ratios. It is logarithmic, so that half and twice are equally far.
func ratioAxis(figures []compare.Figure) chart.Axis {
	firm, all := reach{0.8, 1.25, true}, reach{0.8, 1.25, true}
	for _, f := range figures {
		for _, value := range f.Values {
			if value != nil && value.Ratio != nil {
				c := ratioChange(*value.Ratio)
				firm.add(c.value)
				all.add(c.value, c.low, c.high)
			}
		}
	}
	lo, hi := max(all.lo, firm.lo/2), min(all.hi, firm.hi*2)
	axis := chart.Log(lo, hi)
	if hi/lo < 4 {
		axis = chart.Axis{Min: lo / 1.03, Max: hi * 1.03, Log: true}
		for _, t := range chart.Linear(lo, hi, 6).Ticks {
			if t.Value >= axis.Min && t.Value <= axis.Max {
				axis.Ticks = append(axis.Ticks, t)
			}
		}
	}
	return axis.Labelled(func(v float64) string { return chart.Short(v) + "x" })
}

func ratioChange(e compare.Estimate) change {
	if e.Interval == nil {
		return change{e.Value, math.NaN(), math.NaN()}
	}
	return change{e.Value, e.Interval.Low, e.Interval.High}
}

// stepCharts draws the change in throughput and in TTFT at a few steps of a sweep.
func (v *comparisonView) stepCharts(s compare.Sweep) []block {
	var steps []*compare.Match
	for i := range v.Matches {
		if v.stepOf(s, &v.Matches[i]) {
			steps = append(steps, &v.Matches[i])
		}
	}
	slices.SortStableFunc(steps, func(a, b *compare.Match) int { return cmp.Compare(a.Series.Value, b.Series.Value) })
	var chief []compare.Figure
	var names []string
	for _, name := range []string{cmp.Or(when(v.byChars(), "Chars/s"), "Tokens/s"), "TTFT p50"} {
		for _, m := range spread(steps, 6) {
			if at := slices.IndexFunc(m.Figures, func(f compare.Figure) bool { return figureName(f) == name }); at >= 0 {
				chief, names = append(chief, m.Figures[at]), append(names, name+", "+settingValue(s.Setting, m.Series.Value))
			}
		}
	}
	var blocks []block
	for run := range v.Runs {
		blocks = append(blocks, v.ratioBars(chief, names, run))
	}
	return section("Sweep "+s.Name, blocks...)
}

// ratioBars has a row for each figure in which the run has a ratio, which the first run never has.
func (v *comparisonView) ratioBars(figures []compare.Figure, names []string, run int) bars {
	b := bars{Title: when(len(v.Runs) > 2, v.Runs[run].Name), Axis: ratioAxis(figures), Unit: v.Runs[run].Name + " / " + v.Runs[0].Name + ", log scale"}
	tolerance := gate.DefaultPolicy().Tolerance
	for i, f := range figures {
		first, value := f.Values[0], f.Values[run]
		if first == nil || value == nil || value.Ratio == nil {
			continue
		}
		c, p, unit := ratioChange(*value.Ratio), barPlot(b.Axis), ""
		if strings.HasSuffix(f.Metric, "_ms") {
			unit = " ms"
			p.Add(chart.Boxes, "zone", pt(1+tolerance, 0), pt(b.Axis.Max, 1))
		} else {
			p.Add(chart.Boxes, "zone", pt(b.Axis.Min, 0), pt(1-tolerance, 1))
		}
		p.Add(chart.Segments, "zero", pt(1, 0), pt(1, 1))
		p.change(seriesClass(run), c)
		text := v.ratio(f, run, &v.marks)
		row := bar{Name: names[i], About: words.Number(first.Value) + " → " + words.Number(value.Value) + unit, Plot: p, Tone: toneNone,
			Word: cmp.Or(when(c.low > 1, "higher"), when(c.high < 1, "lower"), "unclear")}
		estimate, rest, _ := strings.Cut(text, " (")
		bounds, mark, _ := strings.Cut(rest, ")")
		row.Value, row.Detail = estimate+mark, strings.Replace(bounds, "-", " to ", 1)
		p.tip(pt(c.value, math.NaN()), row.Name+": "+text, shorten(v.Runs[0].Name, longestName)+": "+words.Number(first.Value)+unit+interval(first.Estimate, words.Number),
			shorten(v.Runs[run].Name, longestName)+": "+words.Number(value.Value)+unit+interval(value.Estimate, words.Number))
		b.Rows = append(b.Rows, row)
	}
	return b
}
