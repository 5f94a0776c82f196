package render

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// ComparisonPage writes a comparison as one self-contained HTML page. Where reports has the runs'
// own, by name, it draws their percentiles too.
func ComparisonPage(w io.Writer, c *compare.Comparison, reports map[string]*report.Report) error {
	v := &comparisonView{Comparison: c}
	var names []string
	for _, s := range c.Runs {
		names = append(names, shorten(s.Name, longestName))
	}
	head := &masthead{Kind: "Assay comparison", Title: join(" against ", strings.Join(names[1:], ", "), names[0])}
	d := &document{title: head.Kind + ": " + head.Title}
	var top legend
	d.add(v.banners()...)
	d.add(append(v.runList(), v.subjects()...), v.scores(&top), top.note(), v.checks())

	var changes, sweeps []block
	for i := range v.Matches {
		if m := &v.Matches[i]; !v.inSweep(m) {
			changes = append(changes, v.matchCharts(m, reports)...)
		}
	}
	for _, s := range v.Sweeps {
		changes = append(changes, v.stepCharts(s)...)
		blocks := v.sweepSection(s)
		sweeps = append(sweeps, slices.Insert(blocks, min(1, len(blocks)), block(v.sweepPlots(s)))...)
	}
	d.add(chapter{Short: "Sweeps", Title: "Latency against load"}.part(slices.Concat(sweeps, section("Capacity", v.capacityList()))...)...)
	d.add(chapter{"Changes", "Each change, with its interval", "Ratios are to " + names[0] + ", with " + words.Percent(v.Confidence) +
		" intervals. The shading, for scale, is what the gate's default tolerance would not allow; a comparison gives no verdict."}.part(changes...)...)
	d.add(v.marks.note())
	d.add(chapter{Short: "Differences", Title: "What differs"}.part(slices.Concat([]block{v.differenceTable()},
		section("Not compared", v.unmatchedList()), section("Findings of the runs", v.findingCodes()))...)...)
	var answers []block
	for i := range v.Agreement {
		answers = append(answers, agreementSection(&v.Agreement[i].Result, v.Runs[0].Name, v.Agreement[i].Run)...)
	}
	d.add(chapter{Short: "Answers", Title: "Do the answers agree?"}.part(answers...)...)
	again := []string{"assay compare"}
	for _, s := range c.Runs {
		again = append(again, "DIR/runs/"+quoted(s.Name))
	}
	d.add(chapter{Short: "Reproduce", Title: "Verify and reproduce"}.part(commands{
		verifyCommand(" of a stored comparison, and that its table follows from the records"),
		{"Compare the runs again. Each has a page of its own, with the commands that repeat it.", []string{strings.Join(again, " ")}}},
		fold{summary: "Run identities", blocks: []block{v.identities()}})...)
	d.add(fold{summary: "What the figures mean", blocks: []block{glossary}})
	return writePage(w, head, d)
}

// subjects says in a line what the runs' servers differ in, beyond what their list says.
func (v *comparisonView) subjects() pairs {
	var parts []string
	for _, d := range v.Differences {
		if d.Kind == compare.Subject && d.Setting != "model" && !strings.HasPrefix(d.Setting, "engine") {
			var values []string
			for _, value := range d.Values {
				values = append(values, known(value, func(s string) string { return shorten(s, longestName) }))
			}
			parts = append(parts, d.Setting+": "+strings.Join(values, " → "))
		}
	}
	var p pairs
	p.add("What differs", shorten(strings.Join(parts, "; "), longestMessage))
	return p
}

func (v *comparisonView) checks() checks {
	first := v.Runs[0].Name
	drift := check{toneGood, "The runs took turns", "All met the same drift."}
	if apart := v.names(func(s compare.Side) bool { return !s.Interleaved && s.Name != first }); apart != "" {
		drift = check{toneWarn, "Drift is unmeasured", shorten(apart+" did not take turns with "+first, longestMessage) + "."}
	}
	requests := check{toneGood, "No request failed", "In the phases that are compared."}
	var failed []string
	for i, s := range v.Runs {
		var n int64
		for _, m := range v.Matches {
			if p := m.Phases[i]; p != nil {
				n += p.Requests.Failed
			}
		}
		failed = append(failed, when(n > 0, words.Count(n)+" in "+shorten(s.Name, longestName)))
	}
	if text := join(", ", failed...); text != "" {
		requests = check{toneBad, "Some requests failed", text + ". Latencies cover the successes only."}
	}
	if len(v.Matches) == 0 {
		return checks{drift, signatureCheck}
	}
	return checks{drift, requests, signatureCheck}
}

// scores shows each run in one match: the first, or the highest step if there are only steps.
func (v *comparisonView) scores(marks *legend) scores {
	if len(v.Matches) == 0 {
		return nil
	}
	at := slices.IndexFunc(v.Matches, func(m compare.Match) bool { return m.Series == nil })
	m := &v.Matches[max(at, 0)]
	for i := 0; at < 0 && i < len(v.Matches); i++ {
		if s := v.Matches[i].Series; s.Name == m.Series.Name && s.Value > m.Series.Value {
			m = &v.Matches[i]
		}
	}
	shown := [][3]string{{"TTFT p50", "Median TTFT", "ms"}, {"ITL p50", "Median ITL", "ms"}, {"E2E p50", "Median E2E", "ms"}, {"Tokens/s", "Throughput", "tokens/s"}}
	if v.byChars() {
		shown[3] = [3]string{"Chars/s", "Throughput", "chars/s"}
	}
	var rows scores
	for run, p := range m.Phases {
		if p == nil {
			continue
		}
		row := scoreRow{Name: v.Runs[run].Name, Class: seriesClass(run), About: join(" · ", when(m.Series == nil && m.Name != string(m.Cache), shorten(m.Name, longestName)), place(m.Place),
			phrase("%s", m.Series, func(s record.Series) string { return when(!sweepsLoad(s.Setting), settingValue(s.Setting, s.Value)) }))}
		for _, s := range shown {
			t := tile{Label: s[1], Value: unknown}
			if at := slices.IndexFunc(m.Figures, func(f compare.Figure) bool { return figureName(f) == s[0] }); at >= 0 && m.Figures[at].Values[run] != nil {
				value := m.Figures[at].Values[run]
				t.Label += when(strings.Contains(m.Figures[at].Metric, "from_plan"), " from plan")
				t.Value, t.Unit = marks.around(words.Number(value.Value), value.TooFew, value.Estimated), s[2]
				t.Detail = when(value.Ratio != nil, v.ratio(m.Figures[at], run, marks))
			}
			row.Tiles = append(row.Tiles, t)
		}
		rows = append(rows, row)
	}
	return rows
}

func (v *comparisonView) sweepPlots(s compare.Sweep) plots {
	var group plots
	for run, side := range v.Runs {
		if slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.Run == side.Name }) {
			group.Legend = append(group.Legend, key{chart.Line, seriesClass(run), side.Name})
		}
	}
	plan := when(slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.FromPlan }), " from plan")
	group.add(v.sweepPlot(s, "Time to first token"+plan, "p95", func(p compare.Point) (compare.Latency, *float64) { return p.TTFT, p.TTFT.P95 }),
		v.sweepPlot(s, "Inter-token latency", "p50", func(p compare.Point) (compare.Latency, *float64) { return p.ITL, p.ITL.P50 }),
		v.sweepPlot(s, "End to end"+plan, "p95", func(p compare.Point) (compare.Latency, *float64) { return p.E2E, p.E2E.P95 }))
	group.explainDoubts()
	return group
}

func (v *comparisonView) sweepPlot(s compare.Sweep, title, stat string, metric func(compare.Point) (compare.Latency, *float64)) *plot {
	across, unit := func(p compare.Point) *float64 { return p.OutputTokens }, "output tokens/s"
	if !sweepsLoad(s.Setting) {
		across, unit = func(p compare.Point) *float64 { return &p.Value }, settingUnit(s.Setting)
	} else if v.byChars() || slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.OutputTokens == nil && p.OutputChars != nil }) {
		across, unit = func(p compare.Point) *float64 { return p.OutputChars }, "output characters/s"
	}
	p := &plot{Title: title + ", " + stat, Unit: "ms", XTitle: unit, nearest: true}
	for run, side := range v.Runs {
		var points []stepPoint
		for _, step := range s.Points {
			if step.Run != side.Name {
				continue
			}
			l, value := metric(step)
			at := pt(orNaN(across(step)), orNaN(value))
			points = append(points, stepPoint{Point: at, tooFew: slices.Contains(l.TooFew, stat)})
			if !math.IsNaN(at.X + at.Y) {
				p.tip(at, shorten(side.Name, longestName)+", "+settingValue(s.Setting, step.Value), when(sweepsLoad(s.Setting), words.Number(at.X)+" "+unit),
					stat+": "+when(l.Estimated, estimatedMark)+words.Number(at.Y)+" ms"+when(slices.Contains(l.TooFew, stat), " (few samples)"), okOf(step.Requests)+" ok")
			}
		}
		p.curve(seriesClass(run), points)
	}
	x, y := p.reach()
	if !x.any {
		return nil
	}
	p.X, p.Y = chart.Linear(0, x.hi, 5), chart.Fit(y.lo, y.hi, 4)
	if !sweepsLoad(s.Setting) {
		p.settingAxis(x)
	}
	return p
}
