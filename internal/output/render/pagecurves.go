package render

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/report"
)

const percentileLead = "The tail is stretched: each step to the right leaves a tenth as many samples. A line fades where fewer than five lie beyond it."

// A curveSource is one phase under the name and the colour that a chart gives it.
type curveSource struct {
	name, class string
	phase       *report.Phase
}

// withTwins parts phases into groups that one chart can tell apart, and keeps each with its cold twin.
func withTwins(phases []*report.Phase) [][]*report.Phase {
	var families, groups [][]*report.Phase
	at := map[string]int{}
	for _, p := range phases {
		if p.Requests.OK == 0 {
			continue
		}
		name := cmp.Or(p.Plan.ColdTwin, p.Name)
		if _, seen := at[name]; !seen {
			at[name], families = len(families), append(families, nil)
		}
		families[at[name]] = append(families[at[name]], p)
	}
	for _, family := range families {
		for members := range slices.Chunk(family, seriesColours) {
			if last := len(groups) - 1; last >= 0 && len(groups[last])+len(members) <= seriesColours {
				groups[last] = append(groups[last], members...)
			} else {
				groups = append(groups, members)
			}
		}
	}
	return groups
}

func phaseCurves(phases []*report.Phase) plots {
	var sources []curveSource
	for i, p := range phases {
		sources = append(sources, curveSource{p.Name, seriesClass(i), p})
	}
	return percentilePlots(sources)
}

// stepCurves draws a few steps of a series, evenly spread, with the one at capacity among them.
func stepCurves(steps []*report.Phase, capacities []report.Capacity) plots {
	steps = slices.DeleteFunc(slices.Clone(steps), func(p *report.Phase) bool { return p.Requests.OK == 0 })
	picked := map[*report.Phase]bool{capacityStep(steps, capacities): true}
	for _, p := range spread(steps, 4) {
		picked[p] = true
	}
	var sources []curveSource
	for _, p := range steps {
		if picked[p] {
			sources = append(sources, curveSource{stepName(p), seriesClass(len(sources)), p})
		}
	}
	return percentilePlots(sources)
}

func percentilePlots(sources []curveSource) plots {
	var group plots
	scheduled := 0
	for _, s := range sources {
		group.Legend = append(group.Legend, key{chart.Line, s.class, s.name})
		if s.phase.Plan.Load.Scheduled() {
			scheduled++
		}
	}
	plan := when(scheduled > 0, " from plan") + when(scheduled > 0 && scheduled < len(sources), " where scheduled")
	group.add(
		percentilePlot("Time to first token"+plan, sources, func(p *report.Phase) report.Summary { s, _ := waits(&p.Latencies, p.Plan.Load); return s }),
		percentilePlot("Inter-token latency", sources, func(p *report.Phase) report.Summary { return p.ITL }),
		percentilePlot("End to end"+plan, sources, func(p *report.Phase) report.Summary { _, s := waits(&p.Latencies, p.Plan.Load); return s }))
	return group
}

// A distribution gives a summary's samples by rank. Its places across count nines: 2 is p99.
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
			return float64(b.US) / 1000
		}
	}
	return math.NaN()
}

func nines(tail int64) float64 { return -math.Log10(float64(tail) / million) }

// end is a little past where the curve reaches its maximum, and carried where five samples are left.
func (d distribution) end() float64     { return math.Log10(float64(d.Count)) + 0.15 }
func (d distribution) carried() float64 { return math.Log10(float64(d.Count) / 5) }

func (d distribution) draw(p *plot) {
	const points = 150
	var firm, faint []chart.Point
	for i := range points + 1 {
		x := min(d.end(), p.X.Max) * float64(i) / points
		point := pt(x, d.at(int64(math.Round(million*math.Pow(10, -x)))))
		if i == points {
			point.Y = d.at(0)
		}
		if point.Y < p.Y.Min && i < points {
			continue
		}
		if x <= d.carried() {
			firm, faint = append(firm, point), []chart.Point{point}
		} else {
			faint = append(faint, point)
		}
	}
	p.Add(chart.Line, d.class+" faint", faint...)
	p.Add(chart.Line, d.class, firm...)
	p.Add(chart.Dots, d.class, faint[len(faint)-1])
}

func percentileName(tail int64) string {
	return "p" + strconv.FormatFloat(float64(million-tail)/10_000, 'f', -1, 64)
}

// percentilePlot is nil where no phase has a histogram of the metric with two samples or more.
func percentilePlot(title string, sources []curveSource, metric func(*report.Phase) report.Summary) *plot {
	const mostNines = 6
	var all []distribution
	p := &plot{Title: title, Unit: "ms", XTitle: "percentile", nearest: true, Plot: chart.Plot{X: chart.Axis{Max: 1.15}}}
	for _, s := range sources {
		d := distribution{curveSource: s, Summary: metric(s.phase)}
		if d.buckets, _ = d.Buckets(); len(d.buckets) > 0 && d.Count > 1 {
			for _, tail := range namedTails {
				value, _ := d.Percentile(float64(million-tail) / 10_000)
				d.figures = append(d.figures, known(value, words.Number))
			}
			all, p.X.Max = append(all, d), min(max(p.X.Max, d.end()), mostNines+0.15)
		}
	}
	if len(all) == 0 {
		return nil
	}
	var y, medians reach
	for _, d := range all {
		y.add(d.at(million), d.at(0))
		medians.add(d.at(million / 2))
	}
	// The least gaps between tokens are near zero, and must not stretch a log scale over them.
	if p.Y = chart.Fit(medians.lo, y.hi, 4); p.Y.Log {
		p.Y = chart.Log(max(y.lo, medians.lo/4), y.hi)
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
func (d distribution) tips(p *plot, all []distribution) {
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
			tooFew := tail > 0 && nines(tail) > o.carried()+1e-9
			lines = append(lines, shorten(o.name, longestName)+": "+when(o.Estimated, estimatedMark)+o.figures[i]+" ms"+when(tooFew, " (few samples)"))
		}
		p.tip(pt(x, d.at(tail)), lines...)
	}
}

// longestName bounds a name that is repeated in many tips.
const longestName = 40
