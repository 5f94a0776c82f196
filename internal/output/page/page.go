// Package page lays out the HTML page of a run, a comparison or a verdict: the parts of its view, in
// chapters, with charts and with checks of how far the figures can be trusted.
package page

import (
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// The lengths at which text from a server or a user is cut. The tables have it in full.
const (
	longestName  = 40 // in a tip, of which there are many
	longestID    = 64
	longestTitle = 90
)

// chapter returns the blocks under a heading that the contents list, or nothing if they are all empty.
func chapter(short, title, lead string, blocks ...doc.Block) doc.Blocks {
	return doc.Under(html.Chapter{Short: short, Title: title, Lead: lead}, blocks...)
}

// ending says how to verify and reproduce what the page shows, and what its figures mean.
func ending(streamed bool, blocks ...doc.Block) doc.Blocks {
	return doc.Blocks{chapter("Reproduce", "Verify and reproduce", "", blocks...), doc.Folded(runview.GlossaryTitle, runview.Glossary(streamed))}
}

func mastheadFacts(facts ...string) (shown []string) {
	for _, f := range facts {
		if f != "" {
			shown = append(shown, phrase.Shorten(f, phrase.LongestMessage))
		}
	}
	return shown
}

// seriesColours is the number of colours that page.css has for series.
const seriesColours = 6

func seriesClass(i int) string { return "s" + strconv.Itoa(i%seriesColours) }

// fromPlan ends the title of a latency that counts from the planned send time under such a load.
func fromPlan(m *metric.Metric, scheduled bool) string {
	return phrase.If(m.Under(scheduled) != m, " from plan")
}

// orNaN turns an unknown figure into a gap.
func orNaN(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
}

// across is a place for a tip that belongs to no mark.
func across(x float64) chart.Point { return chart.Pt(x, math.NaN()) }

func toMS(us int64) float64 { return float64(us) / 1000 }

// spread picks at most so many items, evenly, with the first and the last among them.
func spread[T any](all []T, most int) []T {
	if len(all) <= most {
		return all
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = all[i*(len(all)-1)/(most-1)]
	}
	return picked
}

// withSuccess returns the phases in which some request succeeded.
func withSuccess(phases []*report.Phase) []*report.Phase {
	return slices.DeleteFunc(slices.Clone(phases), func(p *report.Phase) bool { return p.Requests.OK == 0 })
}

// barPlot returns the plot of one row of Bars, whose height runs from 0 to 1.
func barPlot(axis chart.Axis) *html.Plot {
	return &html.Plot{Plot: chart.Plot{X: axis.Unlabelled(), Y: chart.Axis{Max: 1}}}
}

// An estimate is a value within its interval. What is unknown is NaN.
type estimate struct{ value, low, high float64 }

func newEstimate(value float64, in *stats.Interval) estimate {
	if in == nil {
		return estimate{value, math.NaN(), math.NaN()}
	}
	return estimate{value, in.Low, in.High}
}

// draw puts the estimate on a barPlot, with an arrow where its interval goes on beyond the axis.
func (e estimate) draw(p *html.Plot, class string) {
	if !math.IsNaN(e.low + e.high) {
		p.Add(chart.Segments, class+" interval", chart.Pt(e.low, 0.5), chart.Pt(e.high, 0.5))
	}
	if e.low < p.X.Min {
		p.AddLabel(chart.Pt(p.X.Min, 0.5), "beyond "+class, "◀")
	}
	if e.high > p.X.Max {
		p.AddLabel(chart.Pt(p.X.Max, 0.5), "beyond "+class, "▶")
	}
	p.Add(chart.Dots, class+" large", chart.Pt(e.value, 0.5))
}
