package page

import (
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// tradeBlocks draws each run's work against its users' speed, over the frontier of them all. runs has their names, by colour.
func tradeBlocks(t runview.Trade, runs []string) doc.Blocks {
	if len(t.Steps) == 0 {
		return nil
	}
	p := &html.Plot{Title: "Throughput against each user's speed", Unit: t.Unit(), XTitle: "output tokens/s per user", Size: "tall", Nearest: true}
	plots := html.Plots{Plots: []*html.Plot{p}}
	var frontier []chart.Point
	for _, s := range t.Frontier() {
		frontier = append(frontier, chart.Pt(s.PerUser, s.Output))
	}
	p.Add(chart.Line, "frontier", frontier...)
	p.Add(chart.Dots, "frontier", frontier...)
	for _, steps := range group.By(t.Steps, func(s runview.TradeStep) string { return s.Run }) {
		run := steps[0].Run
		class := seriesClass(max(slices.Index(runs, run), 0))
		var points []stepPoint
		for _, s := range steps {
			at := chart.Pt(s.PerUser, s.Output)
			points = append(points, stepPoint{at, s.Invalid, !s.Sound})
			p.AddTip(at, phrase.Join(", ", phrase.Shorten(run, longestName), runview.SettingValue(t.Setting, s.Value)), words.Number(s.Output)+" "+t.Unit(),
				words.Number(s.PerUser)+" tokens/s per user", phrase.If(s.OnFrontier, "on the frontier"), phrase.If(!s.Sound, runview.RequestCounts(s.Requests)))
		}
		drawSteps(p, class, points)
		if run != "" {
			plots.Legend.Add(chart.Line, class, run)
		}
	}
	plots.Legend.Add(chart.Line, "frontier", "Pareto frontier")
	if slices.ContainsFunc(t.Steps, func(s runview.TradeStep) bool { return !s.Sound }) {
		plots.Legend.Add(chart.Dots, "plain "+weakClass, "pale: abandoned, or with failures")
	}
	x, y := p.Extent()
	p.X, p.Y = chart.Linear(0, x.Hi, 5), chart.Linear(0, y.Hi, 4)
	return doc.Blocks{plots, t.Blocks()}
}
