package page

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

const percentileLead = "The tail is stretched: each step to the right leaves a tenth as many samples. A line fades where fewer than five lie beyond it."

// A curveSource is one phase under the name and the colour that a chart gives it.
type curveSource struct {
	name, class string
	phase       *report.Phase
}

// chartGroups divides phases into groups that one chart has colours for, and keeps each with its cold twin.
func chartGroups(phases []*report.Phase) (groups [][]*report.Phase) {
	for _, twins := range group.By(withSuccess(phases), func(p *report.Phase) string { return cmp.Or(p.Plan.ColdTwin, p.Name) }) {
		for members := range slices.Chunk(twins, seriesColours) {
			if last := len(groups) - 1; last >= 0 && len(groups[last])+len(members) <= seriesColours {
				groups[last] = append(groups[last], members...)
			} else {
				groups = append(groups, members)
			}
		}
	}
	return groups
}

func phaseCurves(phases []*report.Phase, name func(*report.Phase) string) html.Plots {
	var sources []curveSource
	for i, p := range phases {
		sources = append(sources, curveSource{name(p), seriesClass(i), p})
	}
	return percentilePlots(sources)
}

// chiefSteps picks a few steps of a series, evenly spread, and the one at capacity.
func chiefSteps(steps []*report.Phase, capacities []report.Capacity) []*report.Phase {
	steps = withSuccess(steps)
	picked := append([]*report.Phase{capacityStep(steps, capacities)}, spread(steps, 4)...)
	return slices.DeleteFunc(steps, func(p *report.Phase) bool { return !slices.Contains(picked, p) })
}

func percentilePlots(sources []curveSource) (plots html.Plots) {
	scheduled := 0
	for _, s := range sources {
		plots.Legend.Add(chart.Line, s.class, s.name)
		if s.phase.Plan.Load.Scheduled() {
			scheduled++
		}
	}
	for _, m := range chartedLatencies {
		suffix := fromPlan(m, scheduled > 0)
		plots.Add(percentilePlot(m.Title+suffix+phrase.If(suffix != "" && scheduled < len(sources), " where scheduled"), sources, m))
	}
	return plots
}

// A distribution gives a summary's samples by rank. Its x axis counts nines: 1 is p90, and 2 is p99.
type distribution struct {
	curveSource
	report.Summary
	buckets []report.Bucket
	// figures has the value at each of namedTails, as the report itself would give it.
	figures []string
}

// namedTails are the percentiles that have a tip, as the parts in a million that lie beyond them.
var namedTails = []int64{900_000, 750_000, 500_000, 250_000, 100_000, 50_000, 10_000, 5000, 1000, 100, 10, 1, 0}

const million = 1_000_000

// at returns, in milliseconds, the sample that leaves a tail of so many parts in a million.
func (d distribution) at(tail int64) float64 {
	rank := d.Count - (d.Count/million*tail + d.Count%million*tail/million)
	for _, b := range d.buckets {
		rank -= b.Count
		if rank <= 0 {
			return toMS(b.US)
		}
	}
	return math.NaN()
}

func nines(tail int64) float64 { return -math.Log10(float64(tail) / million) }

// end is a little past where the curve reaches its maximum, and firmUpTo is where five samples are left.
func (d distribution) end() float64      { return math.Log10(float64(d.Count)) + 0.15 }
func (d distribution) firmUpTo() float64 { return math.Log10(float64(d.Count) / 5) }

func (d distribution) draw(p *html.Plot) {
	const points = 150
	var firm, faint []chart.Point
	for i := range points + 1 {
		x := min(d.end(), p.X.Max) * float64(i) / points
		point := chart.Pt(x, d.at(int64(math.Round(million*math.Pow(10, -x)))))
		if i == points {
			point.Y = d.at(0)
		}
		if point.Y < p.Y.Min && i < points {
			continue
		}
		if x <= d.firmUpTo() {
			firm = append(firm, point)
			faint = []chart.Point{point} // The faint line starts where the firm one ends.
		} else {
			faint = append(faint, point)
		}
	}
	p.Add(chart.Line, d.class+" faint", faint...)
	p.Add(chart.Line, d.class, firm...)
	p.Add(chart.Dots, d.class, faint[len(faint)-1])
}

func percentileOf(tail int64) float64 { return float64(million-tail) / 10_000 }

func percentileName(tail int64) string {
	return "p" + strconv.FormatFloat(percentileOf(tail), 'f', -1, 64)
}

// percentilePlot is nil where no phase has a histogram of the metric with two samples or more.
func percentilePlot(title string, sources []curveSource, m *metric.Metric) *html.Plot {
	const mostNines = 6
	var all []distribution
	p := &html.Plot{Title: title, Unit: "ms", XTitle: "percentile", Nearest: true, Plot: chart.Plot{X: chart.Axis{Max: 1.15}}}
	for _, s := range sources {
		d := distribution{curveSource: s, Summary: m.Under(s.phase.Plan.Load.Scheduled()).In(s.phase)}
		d.buckets, _ = d.Buckets()
		if len(d.buckets) > 0 && d.Count > 1 {
			for _, tail := range namedTails {
				value, _ := d.Percentile(percentileOf(tail))
				d.figures = append(d.figures, figure.Number(value))
			}
			all = append(all, d)
			p.X.Max = min(max(p.X.Max, d.end()), mostNines+0.15)
		}
	}
	if len(all) == 0 {
		return nil
	}
	var y, medians chart.Range
	for _, d := range all {
		y.Add(d.at(million), d.at(0))
		medians.Add(d.at(million / 2))
	}
	// The least gaps between tokens are near zero, and must not stretch a log scale over them.
	p.Y = chart.Fit(medians.Lo, y.Hi, 4)
	if p.Y.Log {
		p.Y = chart.Log(max(y.Lo, medians.Lo/4), y.Hi)
	}
	for _, d := range all {
		d.draw(p)
		if d.Estimated {
			p.Unit = "ms, estimated"
		}
		d.tips(p, all)
	}
	for i, tail := range []int64{500_000, 100_000, 10_000, 1000, 100, 10, 1} {
		if crowded := p.X.Max > 4.5 && i%2 == 1; nines(tail) <= p.X.Max && !crowded {
			p.X.Ticks = append(p.X.Ticks, chart.Tick{Value: nines(tail), Label: percentileName(tail)})
		}
	}
	return p
}

// tips gives, at each of d's well-known percentiles, every curve's value there.
func (d distribution) tips(p *html.Plot, all []distribution) {
	for i, tail := range namedTails {
		title, x := "Maximum", min(d.end(), p.X.Max)
		if tail > 0 {
			title, x = percentileName(tail), nines(tail)
			if x >= d.end()-0.1 {
				continue
			}
		}
		lines := []string{title}
		for _, o := range all {
			tooFew := tail > 0 && nines(tail) > o.firmUpTo()+1e-9
			lines = append(lines, phrase.Shorten(o.name, longestName)+": "+phrase.If(o.Estimated, figure.EstimatedMark)+o.figures[i]+" ms"+phrase.If(tooFew, " (few samples)"))
		}
		p.AddTip(chart.Pt(x, d.at(tail)), lines...)
	}
}
