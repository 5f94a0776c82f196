package page

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// A split is a time to the first token in its stages, in milliseconds. One that was not measured is nil.
type split struct {
	name, about, detail string
	total               float64
	stages              [report.StageCount]*float64
}

func meanSplit(name, about string, ttft report.Summary, of *report.StageSummaries) split {
	s := split{name: name, about: about, total: orNaN(ttft.Mean)}
	for stage := range report.StageCount {
		s.stages[stage] = of.Of(stage).Mean
	}
	return s
}

func stageClass(s report.Stage) string { return "stage " + s.String() }

// splitBars stacks each split's stages on one axis. A split with no stages is drawn as an outline.
func splitBars(unit string, splits []split) html.Bars {
	splits = slices.DeleteFunc(splits, func(s split) bool { return math.IsNaN(s.total) })
	var totals chart.Range
	for _, s := range splits {
		totals.Add(s.total)
	}
	b := html.Bars{Unit: unit, Axis: chart.Linear(0, totals.Hi, 6)}
	for stage := range report.StageCount {
		if slices.ContainsFunc(splits, func(s split) bool { return s.stages[stage] != nil }) {
			b.Legend.Add(chart.Boxes, stageClass(stage), runview.StageName(stage))
		}
	}
	for _, s := range splits {
		p, lines := barPlot(b.Axis), []string{s.name}
		row := html.Bar{Name: s.name, About: s.about, Plot: p, Value: words.Number(s.total) + " ms", Detail: "not joined"}
		var at, largest float64
		for stage := range report.StageCount {
			if ms := s.stages[stage]; ms != nil {
				part := phrase.If(s.total > 0, words.Percent(*ms/s.total))
				p.Add(chart.Boxes, stageClass(stage), chart.Pt(at, 0.22), chart.Pt(at+*ms, 0.78))
				at += *ms
				lines = append(lines, runview.StageName(stage)+": "+phrase.Join(", ", words.Number(*ms)+" ms", part))
				if *ms >= largest {
					largest, row.Detail = *ms, phrase.Join(" ", part, runview.StageName(stage))
				}
			}
		}
		if len(lines) == 1 {
			p.Add(chart.Boxes, "outline", chart.Pt(0, 0.22), chart.Pt(s.total, 0.78))
		}
		p.AddTip(across(s.total), append(lines, s.detail)...)
		b.Rows = append(b.Rows, row)
	}
	return b
}

func stageChapter(r *report.Report) doc.Blocks {
	const mostPhases = 6
	var staged []*report.Phase
	for _, p := range slices.Concat(runview.BySeries(r.Phases)...) {
		if p.Stages != nil && p.Stages.Join.Joined > 0 {
			staged = append(staged, p)
		}
	}
	var splits []split
	for _, p := range spread(staged, mostPhases) {
		s, name := p.Stages, phrase.Shorten(p.Name, longestName)
		if p.Plan.Series != nil {
			name = stepName(p)
		}
		splits = append(splits, meanSplit(name, words.Plural(s.Join.Joined, "request")+", "+words.Percent(s.Coverage)+" joined", s.Join.JoinedTTFT, &s.StageSummaries))
		if s.Slowest.TTFT.Count < s.Join.Joined {
			splits = append(splits, meanSplit(name+", the slowest", words.Plural(s.Slowest.TTFT.Count, "request")+" at or above p95", s.Slowest.TTFT, &s.Slowest.StageSummaries))
		}
	}
	lead := "The stages never overlap, and their means add up to the mean TTFT. What no source covers is unattributed" +
		phrase.If(slices.ContainsFunc(staged, func(p *report.Phase) bool { return runview.QueueUnknown(p.Stages) }), ", which here includes any wait for a slot") + "."
	var marks figure.Marks
	tables := doc.Blocks{runview.Stages(r, &marks, 0), marks.Note()} // The slowest requests have a chapter of their own.
	if len(splits) > 0 {
		tables = doc.Blocks{splitBars("mean TTFT, ms", splits),
			doc.Note(phrase.If(len(staged) > mostPhases, words.Count(mostPhases)+" of "+words.Plural(len(staged), "phase")+" are drawn.")),
			doc.Folded("Percentiles, coverage and clocks", tables)}
	}
	return chapter("Stages", "Where the first token's time goes", phrase.If(len(splits) > 0, lead), tables)
}

// worstSplits gives the ten slowest requests of the phases that have stages.
func worstSplits(r *report.Report) []split {
	var all []split
	for _, p := range r.Phases {
		if p.Stages == nil {
			continue
		}
		for _, w := range p.Stages.Worst {
			o := w.Others
			s := split{name: phrase.Shorten(w.ID, longestID), total: toMS(w.TTFTUS), detail: phrase.Shorten(p.Name, longestName) + ", sent at " + words.Span(w.SentUS)}
			s.about = "others: " + cmp.Or(phrase.Join(", ", phrase.Some(o.Waiting, "waiting"), phrase.Some(o.Prefill, "in prefill"),
				phrase.Some(o.Unknown, "with no token yet"), phrase.Some(o.Decode, "in decode")), "none in flight")
			for stage := range report.StageCount {
				if w.Stages != nil && w.Stages.Of(stage) != nil {
					s.stages[stage] = new(toMS(*w.Stages.Of(stage)))
				}
			}
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b split) int { return cmp.Compare(b.total, a.total) })
	return all[:min(len(all), 10)]
}

// slowestTable lists the requests that were slowest in each way, and each of them once.
func slowestTable(t *timeline.Timeline) doc.Table {
	const mostEach = 5
	table := doc.NewTable("Request", "among the slowest in", "phase").
		WithFigures("sent at, s", "E2E, ms", "TTFT, ms", "longest pause, ms", "tokens in", "cached", "in flight")
	if t == nil || len(t.Slowest[timeline.E2E]) < 2 {
		return table
	}
	type entry struct {
		timeline.Request
		way string
	}
	var all []entry
	for _, way := range []struct {
		metric timeline.Metric
		name   string
	}{{timeline.E2E, "E2E"}, {timeline.TTFT, "TTFT"}, {timeline.LongestGap, "a pause"}} {
		slowest := t.Slowest[way.metric]
		for _, q := range slowest[:min(len(slowest), mostEach)] {
			all = append(all, entry{q, way.name})
		}
	}
	for _, same := range group.By(all, func(e entry) string { return e.ID }) {
		q := same[0]
		millis := func(m timeline.Metric) string {
			return cmp.Or(phrase.If(q.US[m] != timeline.Unknown, figure.Millis(q.US[m])), words.Unknown)
		}
		table.Add(phrase.Shorten(q.ID, longestID), phrase.Each(", ", same, func(e entry) string { return e.way }), phrase.Shorten(q.Phase, longestTitle),
			strconv.FormatFloat(float64(q.SentUS)/1e6, 'f', 2, 64), millis(timeline.E2E), millis(timeline.TTFT), millis(timeline.LongestGap),
			figure.OrDash(q.Input, words.Count), figure.OrDash(q.Cached, words.Count), words.Count(q.InFlight))
	}
	return table.Known()
}

func slowestChapter(r *report.Report, t *timeline.Timeline) doc.Blocks {
	var bars html.Bars
	if worst := worstSplits(r); len(worst) > 1 {
		bars = splitBars("TTFT, ms", worst)
		bars.Title, bars.Class = "The stages of the longest waits for a first token", "ids"
	}
	lead := phrase.If(runview.Streamed(r), "To the end of the answer, to the first token, and by the longest pause. ") +
		"Each ID was sent as X-Request-Id, so the server's log may have it."
	return chapter("Slowest", "The slowest requests", lead, slowestTable(t), bars)
}
