package render

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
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
func splitBars(title, unit string, splits []split) bars {
	splits = slices.DeleteFunc(splits, func(s split) bool { return math.IsNaN(s.total) })
	var totals reach
	for _, s := range splits {
		totals.add(s.total)
	}
	b := bars{Title: title, Unit: unit, Axis: chart.Linear(0, totals.hi, 6)}
	for stage := range report.StageCount {
		if slices.ContainsFunc(splits, func(s split) bool { return s.stages[stage] != nil }) {
			b.Legend = append(b.Legend, key{chart.Boxes, stageClass(stage), stageName(stage)})
		}
	}
	for _, s := range splits {
		p, at, lines := barPlot(b.Axis), 0.0, []string{s.name}
		row := bar{Name: s.name, About: s.about, Plot: p, Value: words.Number(s.total) + " ms", Detail: "not joined", Tone: toneNone}
		largest := 0.0
		for stage := range report.StageCount {
			if ms := s.stages[stage]; ms != nil {
				part := when(s.total > 0, words.Percent(*ms/s.total))
				p.Add(chart.Boxes, stageClass(stage), pt(at, 0.22), pt(at+*ms, 0.78))
				at, lines = at+*ms, append(lines, stageName(stage)+": "+join(", ", words.Number(*ms)+" ms", part))
				if *ms >= largest {
					largest, row.Detail = *ms, join(" ", part, stageName(stage))
				}
			}
		}
		if len(lines) == 1 {
			p.Add(chart.Boxes, "outline", pt(0, 0.22), pt(s.total, 0.78))
		}
		p.tip(pt(s.total, math.NaN()), append(lines, s.detail)...)
		b.Rows = append(b.Rows, row)
	}
	return b
}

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

func stageChapter(r *report.Report) []block {
	const mostPhases = 6
	var staged []*report.Phase
	for _, p := range slices.Concat(bySeries(r.Phases)...) {
		if p.Stages != nil && p.Stages.Join.Joined > 0 {
			staged = append(staged, p)
		}
	}
	var splits []split
	for _, p := range spread(staged, mostPhases) {
		s, name := p.Stages, shorten(p.Name, longestName)
		if p.Plan.Series != nil {
			name = stepName(p)
		}
		splits = append(splits, meanSplit(name, words.Plural(s.Join.Joined, "request")+", "+words.Percent(s.Coverage)+" joined", s.Join.JoinedTTFT, &s.StageSummaries))
		if s.Slowest.TTFT.Count < s.Join.Joined {
			splits = append(splits, meanSplit(name+", the slowest", words.Plural(s.Slowest.TTFT.Count, "request")+" at or above p95", s.Slowest.TTFT, &s.Slowest.StageSummaries))
		}
	}
	lead := "The stages never overlap, and their means add up to the mean TTFT. What no source covers is unattributed" +
		when(slices.ContainsFunc(staged, func(p *report.Phase) bool { return queueUnknown(p.Stages) }), ", which here includes any wait for a slot") + "."
	var marks legend
	// The slowest requests have a chapter of their own.
	tables := slices.DeleteFunc(stageSections(r, &marks), func(b block) bool { _, ok := b.(findings); return ok })
	tables = append(tables, marks.note())
	if len(splits) > 0 {
		tables = []block{splitBars("", "mean TTFT, ms", splits), note(when(len(staged) > mostPhases, words.Count(mostPhases)+" of "+words.Plural(len(staged), "phase")+" are drawn.")),
			fold{summary: "Percentiles, coverage and clocks", blocks: tables}}
	}
	return chapter{"Stages", "Where the first token's time goes", when(len(splits) > 0, lead)}.part(tables...)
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
			s := split{name: shorten(w.ID, longestID), total: toMS(w.TTFTUS), detail: shorten(p.Name, longestName) + ", sent at " + words.Span(w.SentUS)}
			s.about = cmp.Or(join(", ", when(o.Waiting > 0, words.Count(o.Waiting)+" waiting"), when(o.Prefill > 0, words.Count(o.Prefill)+" in prefill"),
				when(o.Unknown > 0, words.Count(o.Unknown)+" with no token yet"), when(o.Decode > 0, words.Count(o.Decode)+" in decode")), "none in flight")
			s.about = "others: " + s.about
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
