package page

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// A namedFigure is a figure under the name of its row.
type namedFigure struct {
	compare.Figure
	name string
}

func (v comparisonPage) matchCharts(m *compare.Match, runs map[string]RunPage) doc.Blocks {
	var chief []namedFigure
	for _, f := range m.Figures {
		of := metric.Named(f.Metric)
		typical, _ := compareview.Typical(m, of)
		minor := f.Statistic == "mean" && typical.Statistic != "mean" && of.PerRequest() || of == metric.CharRate && v.Throughput() != of ||
			of.Economy != nil && (of == metric.TotalPerGPU || of == metric.TotalCost || of == metric.TotalEnergy) != (v.Throughput() == metric.RequestRate)
		if !minor {
			chief = append(chief, namedFigure{f, compareview.FigureName(f)})
		}
	}
	var sources []curveSource
	for run, p := range m.Phases {
		if r := runs[v.Runs[run].Name].Report; p != nil && r != nil {
			if at := slices.IndexFunc(r.Phases, func(own report.Phase) bool { return own.Name == p.Phase }); at >= 0 {
				sources = append(sources, curveSource{v.Runs[run].Name, seriesClass(run), &r.Phases[at]})
			}
		}
	}
	var own figure.Marks
	return doc.Section(compareview.MatchTitle(m), v.ratioCharts(chief), v.LeftOut(m), percentilePlots(sources),
		doc.Folded("The figures in full", v.MatchTables(m, &own), own.Note()))
}

// ratioAxis holds every run's ratios. It is logarithmic, so that half and twice are equally far.
func ratioAxis(figures []namedFigure) chart.Axis {
	needed := chart.Range{Lo: 0.8, Hi: 1.25, Any: true}
	all := needed
	for _, f := range figures {
		for _, value := range f.Values {
			if value != nil && value.Ratio != nil {
				c := newEstimate(value.Ratio.Value, value.Ratio.Interval)
				needed.Add(c.value)
				all.Add(c.value, c.low, c.high)
			}
		}
	}
	lo, hi := max(all.Lo, needed.Lo/2), min(all.Hi, needed.Hi*2)
	axis := chart.Log(lo, hi)
	if hi/lo < 4 {
		axis = chart.Axis{Min: lo / 1.03, Max: hi * 1.03, Log: true}
		axis.Ticks = slices.DeleteFunc(chart.Linear(lo, hi, 6).Ticks, func(t chart.Tick) bool { return t.Value < axis.Min || t.Value > axis.Max })
	}
	return axis.Labelled(func(v float64) string { return chart.Short(v) + "x" })
}

// stepCharts draws the change in throughput and in TTFT at a few steps of a sweep.
func (v comparisonPage) stepCharts(s compare.Sweep) doc.Blocks {
	var chief []namedFigure
	for _, of := range v.ChiefMetrics() {
		for _, m := range spread(v.Steps(s), 6) {
			if f, ok := compareview.Typical(m, of); ok {
				chief = append(chief, namedFigure{f, compareview.FigureName(f) + ", " + runview.SettingValue(s.Setting, m.Series.Value)})
			}
		}
	}
	return doc.Section("Sweep "+s.Name, v.ratioCharts(chief))
}

// ratioCharts has a chart for each run, with a row for each figure in which that run has a ratio to the first.
func (v comparisonPage) ratioCharts(figures []namedFigure) (charts doc.Blocks) {
	axis := ratioAxis(figures)
	for run, side := range v.Runs {
		b := html.Bars{Title: phrase.If(len(v.Runs) > 2, side.Name), Axis: axis, Unit: v.RatioName(run) + ", log scale"}
		for _, f := range figures {
			if f.Values[0] != nil && f.Values[run] != nil && f.Values[run].Ratio != nil {
				b.Rows = append(b.Rows, v.ratioBar(f, run, axis))
			}
		}
		charts = append(charts, b)
	}
	return charts
}

func (v comparisonPage) ratioBar(f namedFigure, run int, axis chart.Axis) html.Bar {
	m, p, tolerance := metric.Named(f.Metric), barPlot(axis), gate.DefaultPolicy().Tolerance
	if m.HigherIsBetter {
		p.Add(chart.Boxes, "zone", chart.Pt(axis.Min, 0), chart.Pt(1-tolerance, 1))
	} else {
		p.Add(chart.Boxes, "zone", chart.Pt(1+tolerance, 0), chart.Pt(axis.Max, 1))
	}
	p.Add(chart.Segments, "zero", chart.Pt(1, 0), chart.Pt(1, 1))
	first, value := f.Values[0], f.Values[run]
	c := newEstimate(value.Ratio.Value, value.Ratio.Interval)
	reading := compareview.Read(*value.Ratio, m)
	c.draw(p, cmp.Or(phrase.If(reading == compareview.Unclear, "plain"), string(reading.Tone)))
	ratio, unit := v.Ratio(f.Figure, run, v.marks), phrase.If(m.IsTime(), " ms")
	side := func(run int) string {
		e := f.Values[run].Estimate
		return phrase.Shorten(v.Runs[run].Name, longestName) + ": " + words.Number(e.Value) + unit + compareview.Interval(e, words.Number)
	}
	p.AddTip(across(c.value), f.name+": "+ratio.Full, side(0), side(run))
	return html.Bar{Name: f.name, About: words.Number(first.Value) + " → " + words.Number(value.Value) + unit, Plot: p, Value: ratio.Value, Detail: ratio.Interval,
		Word: reading.Word, Tone: reading.Tone}
}
