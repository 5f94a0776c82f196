package page

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/historyview"
	"github.com/assay/assay/internal/output/view/runview"
)

// History writes the page of a history, and more at its end.
func History(w io.Writer, h *series.History, more doc.Block) error {
	d := doc.New(historyview.Title, historyview.LeftOut(h.LeftOut))
	for i, s := range h.Series {
		name := historyview.Name(s)
		d.Add(chapter(phrase.Shorten(name, longestName), name, "", runview.SimulatedBanner(s.Simulated), historyview.About(s), historyview.Changes(h, i),
			trackPlots(h, i), historyview.Levels(s, false), doc.Folded("Every run", historyview.Runs(s, 0))))
	}
	d.Add(historyview.Legend, more)
	headline := historyview.Headline(h)
	return html.Write(w, &html.Masthead{Kind: historyview.Title, Title: headline.Text, Tone: headline.Tone}, d)
}

// trackPlots draws each figure of the i-th series over its runs, which are evenly spaced.
func trackPlots(h *series.History, i int) (blocks doc.Blocks) {
	s := h.Series[i]
	axis := chart.Axis{Min: -0.5, Max: float64(len(s.Runs)) - 0.5}
	for _, at := range spread(indices(len(s.Runs)), 3) {
		axis.Ticks = append(axis.Ticks, chart.Tick{Value: float64(at), Label: s.Runs[at].Started.UTC().Format("Jan 2 15:04")})
	}
	for _, phase := range historyview.Phases(s) {
		var plots html.Plots
		plots.Legend.Add(chart.Dots, "s0", "a run")
		plots.Legend.Add(chart.Dots, "plain weak", "not counted")
		plots.Legend.Add(chart.Segments, "zero", "the anchor's value")
		plots.Legend.Add(chart.Segments, "bad", "worse from here")
		plots.Legend.Add(chart.Segments, "good", "better from here")
		for _, t := range phase {
			changes := slices.DeleteFunc(slices.Clone(h.Changes), func(c series.Change) bool { return c.Series != i || c.Key != t.Key })
			plots.Add(trackPlot(s, t, changes, axis))
		}
		blocks = append(blocks, doc.Section("Phase "+phase[0].Phase, plots))
	}
	return blocks
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func trackPlot(s *series.Series, t series.Track, changes []series.Change, axis chart.Axis) *html.Plot {
	p := &html.Plot{Title: historyview.FigureName(t.Key), Unit: string(metric.Named(t.Metric).Unit), Size: "short", Plot: chart.Plot{X: axis}}
	scale := 1.0
	if t.IsShare() {
		p.Unit, scale = "%", 100
	}
	at := func(i int) chart.Point { return chart.Pt(float64(i), scale*orNaN(t.Values[i])) }
	var counted, others []chart.Point
	for i, r := range s.Runs {
		if r.Unfit == "" {
			counted = append(counted, at(i))
		} else {
			others = append(others, at(i))
		}
	}
	size := phrase.If(len(s.Runs) > 100, " small")
	p.Add(chart.Dots, "plain weak"+size, others...)
	p.Add(chart.Dots, "s0"+size, counted...)
	// A steady figure should look steady, so the axis spans a tenth of its size at least.
	_, y := p.Extent()
	p.Y = chart.Linear(y.Lo*0.95, cmp.Or(y.Hi*1.05, 1), 3)
	if anchor := s.AnchorIndex(); anchor >= 0 && t.Values[anchor] != nil {
		p.Add(chart.Segments, "zero", at(anchor), chart.Pt(axis.Max, at(anchor).Y))
	}
	tipped := spread(indices(len(s.Runs)), MostPoints)
	for _, c := range changes {
		class := "good"
		if c.Worse {
			class = "bad"
		}
		p.Add(chart.Segments, class, chart.Pt(float64(c.Index)-0.5, p.Y.Min), chart.Pt(float64(c.Index)-0.5, p.Y.Max))
		tipped = append(tipped, c.Index)
	}
	slices.Sort(tipped)
	for _, i := range slices.Compact(tipped) {
		if r := s.Runs[i]; t.Values[i] != nil {
			p.AddTip(at(i), fmt.Sprint(phrase.Shorten(r.Path, longestID), ": ", historyview.Value(t.Key, *t.Values[i])),
				figure.Date(r.Started), phrase.Shorten(runview.Labels(r.Labels), longestTitle), phrase.Shorten(r.Unfit, longestTitle))
		}
	}
	return p
}
