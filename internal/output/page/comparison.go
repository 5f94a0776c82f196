package page

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/report"
)

type comparisonPage struct {
	compareview.View
	// marks are those of the sweeps and the changes, which share one note.
	marks *figure.Marks
}

// Comparison writes the page of a comparison. Where reports has the runs' own, by name, it draws their
// percentiles too.
func Comparison(w io.Writer, c *compare.Comparison, reports map[string]*report.Report) error {
	v := comparisonPage{compareview.View{Comparison: c}, new(figure.Marks)}
	var changes, sweeps doc.Blocks
	for _, m := range v.OutsideSweeps() {
		changes = append(changes, v.matchCharts(m, reports))
	}
	for _, s := range v.Sweeps {
		changes = append(changes, v.stepCharts(s))
		sweeps = append(sweeps, v.Sweep(s, v.sweepPlots(s), v.marks))
	}
	name := func(s compare.Side) string { return phrase.Shorten(s.Name, longestName) }
	lead := "Ratios are to " + name(c.Runs[0]) + ", with " + words.Percent(v.Confidence) +
		" intervals. The shading, for scale, is what the gate's default tolerance would not allow; a comparison gives no verdict."
	commands := html.Commands{
		verifyCommand(" of a stored comparison, and that its table follows from the records"),
		command("Compare the runs again. Each has a page of its own, with the commands that repeat it.",
			"assay compare "+phrase.Each(" ", c.Runs, func(s compare.Side) string { return "DIR/runs/" + words.Shell(s.Name) })),
	}
	head := &html.Masthead{Kind: "Assay comparison", Title: phrase.Join(" against ", phrase.Each(", ", c.Runs[1:], name), name(c.Runs[0]))}
	var scoreMarks figure.Marks
	return html.Write(w, head, doc.New(head.Kind+": "+head.Title,
		v.Banners(), v.summary(), v.scores(&scoreMarks), scoreMarks.Note(), v.checks(),
		chapter("Sweeps", "Latency against load", "", sweeps, v.Capacity()),
		chapter("Changes", "Each change, with its interval", lead, changes),
		v.marks.Note(),
		chapter("Differences", "What differs", "", v.DifferenceTable(), v.NotCompared(), v.Findings()),
		chapter("Answers", "Do the answers agree?", "", v.Answers()),
		ending(commands, doc.Folded("Run identities", v.Identities()))))
}

// summary lists the runs, and says in a line what else their servers differ in.
func (v comparisonPage) summary() doc.Pairs {
	differences := phrase.Each("; ", v.Differences, func(d compare.Difference) string {
		values := strings.Join(compareview.Values(d, longestName), " → ")
		return phrase.If(d.Kind == compare.Subject && d.Setting != "model" && !strings.HasPrefix(d.Setting, "engine"), d.Setting+": "+values)
	})
	list := v.RunList()
	list.Add("What differs", phrase.Shorten(differences, phrase.LongestMessage))
	return list
}

func (v comparisonPage) checks() html.Checks {
	drift := check(doc.Good, "The runs took turns", "All met the same drift.")
	if apart := v.NotInterleaved(); apart != "" {
		drift = check(doc.Warn, "Drift is unmeasured", phrase.Shorten(apart+" did not take turns with "+v.Runs[0].Name, phrase.LongestMessage)+".")
	}
	requests := check(doc.Good, "No request failed", "In the phases that are compared.")
	var failed string
	for i, s := range v.Runs {
		var n int64
		for _, m := range v.Matches {
			if p := m.Phases[i]; p != nil {
				n += p.Requests.Failed
			}
		}
		failed = phrase.Join(", ", failed, phrase.Some(n, "in "+phrase.Shorten(s.Name, longestName)))
	}
	if failed != "" {
		requests = check(doc.Bad, "Some requests failed", failed+". Latencies cover the successes only.")
	}
	if len(v.Matches) == 0 {
		return html.Checks{drift, signatureCheck}
	}
	return html.Checks{drift, requests, signatureCheck}
}

// chiefMatch returns the first match that is no step, or else the highest step of the first sweep.
func (v comparisonPage) chiefMatch() *compare.Match {
	chief := &v.Matches[0]
	for _, m := range v.Matches {
		if m.Series == nil {
			return &m
		} else if m.Series.Name == chief.Series.Name && m.Series.Value > chief.Series.Value {
			chief = &m
		}
	}
	return chief
}

// scores shows each run in the chief match.
func (v comparisonPage) scores(marks *figure.Marks) (rows html.Scores) {
	if len(v.Matches) == 0 {
		return nil
	}
	m := v.chiefMatch()
	about := compareview.Place(m.Place)
	if m.Series == nil && m.Name != string(m.Cache) {
		about = phrase.Join(" · ", phrase.Shorten(m.Name, longestName), about)
	} else if m.Series != nil && !sweepsLoad(m.Series.Setting) {
		about = phrase.Join(" · ", about, settingValue(m.Series.Setting, m.Series.Value))
	}
	tile := func(run int, label string, of *metric.Metric) html.Tile {
		f, ok := compareview.Typical(m, of)
		if !ok || f.Values[run] == nil {
			return html.Tile{Label: label, Value: words.Unknown}
		}
		value := f.Values[run]
		return html.Tile{Label: label + fromPlan(of, f.Metric != of.Name), Unit: string(of.Unit),
			Value: marks.Mark(words.Number(value.Value), value.TooFew, value.Estimated), Detail: phrase.If(value.Ratio != nil, v.Ratio(f, run, marks).Full)}
	}
	for run, p := range m.Phases {
		if p != nil {
			var tiles []html.Tile
			for _, of := range chartedLatencies {
				tiles = append(tiles, tile(run, "Median "+of.Label, of))
			}
			tiles = append(tiles, tile(run, "Throughput", v.Throughput()))
			rows = append(rows, html.ScoreRow{Name: v.Runs[run].Name, Class: seriesClass(run), About: about, Tiles: tiles})
		}
	}
	return rows
}

func (v comparisonPage) sweepPlots(s compare.Sweep) (plots html.Plots) {
	for run, side := range v.Runs {
		if slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.Run == side.Name }) {
			plots.Legend.Add(chart.Line, seriesClass(run), side.Name)
		}
	}
	plots.Add(v.sweepPlot(s, metric.TTFT, "p95", func(p compare.Point) (compare.Latency, *float64) { return p.TTFT, p.TTFT.P95 }),
		v.sweepPlot(s, metric.ITL, "p50", func(p compare.Point) (compare.Latency, *float64) { return p.ITL, p.ITL.P50 }),
		v.sweepPlot(s, metric.E2E, "p95", func(p compare.Point) (compare.Latency, *float64) { return p.E2E, p.E2E.P95 }))
	return explainDoubts(plots)
}

func (v comparisonPage) sweepPlot(s compare.Sweep, m *metric.Metric, stat string, yOf func(compare.Point) (compare.Latency, *float64)) *html.Plot {
	xOf, unit := func(p compare.Point) *float64 { return p.OutputTokens }, metric.TokenRate.Label
	if !sweepsLoad(s.Setting) {
		xOf, unit = func(p compare.Point) *float64 { return &p.Value }, settingUnit(s.Setting)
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
			l, value := yOf(step)
			at := chart.Pt(orNaN(xOf(step)), orNaN(value))
			tooFew := slices.Contains(l.TooFew, stat)
			points = append(points, stepPoint{Point: at, tooFew: tooFew})
			if !math.IsNaN(at.X + at.Y) {
				p.AddTip(at, phrase.Shorten(side.Name, longestName)+", "+settingValue(s.Setting, step.Value), phrase.If(sweepsLoad(s.Setting), words.Number(at.X)+" "+unit),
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
