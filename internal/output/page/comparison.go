package page

import (
	"io"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/compare"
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

type comparisonPage struct {
	compareview.View
	// marks are those of the sweeps and the changes, which share one note.
	marks *figure.Marks
}

// A RunPage is what a comparison's page may have of one of its runs: its report, for the percentiles, and a link to its page.
type RunPage struct {
	Report *report.Report
	URL    string
}

// Comparison writes the page of a comparison. runs is by name, and may lack any.
func Comparison(w io.Writer, c *compare.Comparison, runs map[string]RunPage) error {
	v := comparisonPage{compareview.New(c), new(figure.Marks)}
	name := func(s compare.Side) string { return phrase.Shorten(s.Name, longestName) }
	var links html.Links
	for _, s := range c.Runs {
		if url := runs[s.Name].URL; url != "" {
			links = append(links, html.Link{Text: name(s) + "'s page", URL: url})
		}
	}
	var changes, sweeps doc.Blocks
	for _, m := range v.OutsideSweeps() {
		changes = append(changes, v.matchCharts(m, runs))
	}
	for _, s := range v.Sweeps {
		changes = append(changes, v.stepCharts(s))
		sweeps = append(sweeps, v.Sweep(s, v.sweepPlots(s), tradeBlocks(v.Trade(s), words.Each(c.Runs, func(s compare.Side) string { return s.Name })), v.marks))
	}
	lead := "Ratios are to " + name(c.Runs[0]) + ", with " + words.Percent(v.Confidence) +
		" intervals. The shading, for scale, is what the gate's default tolerance would not allow; a comparison gives no verdict."
	commands := html.Commands{
		verifyCommand(" of a stored comparison, and that its table follows from the records"),
		command("Compare the runs again. Each has a page of its own, with the commands that repeat it.",
			"assay compare "+phrase.Each(" ", c.Runs, func(s compare.Side) string { return "DIR/runs/" + words.Shell(s.Name) })),
	}
	head := &html.Masthead{Kind: "Assay comparison", Title: phrase.Join(" against ", phrase.Each(", ", c.Runs[1:], name), name(c.Runs[0]))}
	if len(c.Runs) > 3 {
		head.Title = words.Count(max(len(c.Runs), len(c.Ranking))) + " servers compared"
	}
	return html.Write(w, head, doc.New(head.Kind+": "+head.Title,
		v.Opening(compareview.FullRows), v.checks(),
		chapter("Runs", "What was measured", "", v.RunList(), links, v.WholeRanking(compareview.FullRows)),
		chapter("Sweeps", "Latency against load", "", sweeps, v.Capacity()),
		chapter("Changes", "Each change, with its interval", lead, changes),
		v.marks.Note(), v.ThinnedNote(),
		chapter("Differences", "Settings and findings", "", v.Settings(), v.NotCompared(), v.Findings()),
		chapter("Answers", "Do the answers agree?", "", v.Answers()),
		ending(v.Streamed(), commands, doc.Folded("Run identities", v.Identities()))))
}

func (v comparisonPage) checks() html.Checks {
	drift, byRun := check(v.Turns()), v.Requests()
	all := runview.Total(byRun)
	var short []string
	for run, c := range byRun {
		if runview.Shortfall(c) != "" {
			short = append(short, phrase.Shorten(v.Runs[run].Name, longestName))
		}
	}
	text := runview.Shortfall(all) + " They are of " + phrase.Few(short, 3) + ". Latencies cover the successes only."
	switch {
	case all.Planned == 0:
		return html.Checks{drift, signatureCheck}
	case all.Failed > 0:
		return html.Checks{drift, check(doc.Bad, "Some requests failed", text), signatureCheck}
	case len(short) > 0:
		return html.Checks{drift, check(doc.Warn, "Some requests are missing", text), signatureCheck}
	}
	return html.Checks{drift, check(doc.Good, "No request failed", "In the phases that are compared."), signatureCheck}
}

func (v comparisonPage) sweepPlots(s compare.Sweep) (plots html.Plots) {
	for run, side := range v.Runs {
		if slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.Run == side.Name }) {
			plots.Legend.Add(chart.Line, seriesClass(run), side.Name)
		}
	}
	plots.Add(v.sweepPlot(s, metric.TTFT, func(p compare.Point) compare.Latency { return p.TTFT }),
		v.sweepPlot(s, metric.ITL, func(p compare.Point) compare.Latency { return p.ITL }),
		v.sweepPlot(s, metric.E2E, func(p compare.Point) compare.Latency { return p.E2E }))
	return explainDoubts(plots)
}

// sweepPlot draws the tail of a wait if every step that was finished can carry it, and else the median.
func (v comparisonPage) sweepPlot(s compare.Sweep, m *metric.Metric, of func(compare.Point) compare.Latency) *html.Plot {
	stat, yOf := "p95", func(l compare.Latency) *float64 { return l.P95 }
	lacksTail := func(p compare.Point) bool {
		return of(p).P50 != nil && of(p).P95 == nil && !runview.Abandoned(p.Requests)
	}
	if m == metric.ITL || slices.ContainsFunc(s.Points, lacksTail) {
		stat, yOf = "p50", func(l compare.Latency) *float64 { return l.P50 }
	}
	xOf, unit := func(p compare.Point) *float64 { return p.OutputTokens }, metric.TokenRate.Label
	if !runview.SweepsLoad(s.Setting) || v.Throughput() == metric.RequestRate || v.Throughput() == metric.InputRate {
		xOf, unit = func(p compare.Point) *float64 { return &p.Value }, runview.SettingUnit(s.Setting)
	} else if v.Throughput() == metric.CharRate || slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.OutputTokens == nil && p.OutputChars != nil }) {
		xOf, unit = func(p compare.Point) *float64 { return p.OutputChars }, "output characters/s"
	}
	p := &html.Plot{Title: m.Title + fromPlan(m, compareview.FromPlan(s)) + ", " + stat, Unit: "ms", XTitle: unit, Nearest: true}
	for run, side := range v.Runs {
		var points []stepPoint
		for _, step := range s.Points {
			if step.Run != side.Name {
				continue
			}
			l := of(step)
			at := chart.Pt(orNaN(xOf(step)), orNaN(yOf(l)))
			tooFew := slices.Contains(l.TooFew, stat) || runview.Abandoned(step.Requests)
			points = append(points, stepPoint{Point: at, tooFew: tooFew})
			if !math.IsNaN(at.X + at.Y) {
				p.AddTip(at, phrase.Shorten(side.Name, longestName)+", "+runview.SettingValue(s.Setting, step.Value), phrase.If(runview.SweepsLoad(s.Setting), words.Number(at.X)+" "+unit),
					stat+": "+phrase.If(l.Estimated, figure.EstimatedMark)+words.Number(at.Y)+" ms"+phrase.If(tooFew, " (few samples)"), figure.Successes(step.Requests)+" ok")
			}
		}
		drawSteps(p, seriesClass(run), points)
	}
	if !fitLatencyAxes(p, s.Setting, 0) {
		return nil
	}
	return p
}
