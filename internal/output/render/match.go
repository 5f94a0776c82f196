package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
)

func (v *comparisonView) matchSection(m *compare.Match, marks *legend) []block {
	return section("Phase "+m.Name+": "+place(m.Place), v.figureTable(m, marks), note(headlineNote(m.Load)), v.populationTable(m), v.outside(m))
}

func figureName(f compare.Figure) string {
	return join(" ", metric.Named(f.Metric).Heading, f.Statistic)
}

// figureTable has a column for each run in the match, and after it one for its ratio to the first run.
func (v *comparisonView) figureTable(m *compare.Match, marks *legend) table {
	t := figures("Figure")
	for i, p := range m.Phases {
		if p != nil {
			t.columns = append(t.columns, column{v.Runs[i].Name, true})
			if i > 0 && m.Phases[0] != nil {
				t.columns = append(t.columns, column{v.Runs[i].Name + " / " + v.Runs[0].Name, true})
			}
		}
	}
	for _, f := range m.Figures {
		row := []string{figureName(f)}
		for i, p := range m.Phases {
			if p == nil {
				continue
			}
			row = append(row, known(f.Values[i], func(value compare.Value) string {
				return marks.output(marks.around(words.Number(value.Value)+interval(value.Estimate, words.Number), value.TooFew, value.Estimated), v.chunked(f, i))
			}))
			if i > 0 && m.Phases[0] != nil {
				row = append(row, v.ratio(f, i, marks))
			}
		}
		t.add(row...)
	}
	return t
}

func interval(e compare.Estimate, format func(float64) string) string {
	if e.Interval == nil {
		return ""
	}
	return " (" + format(e.Interval.Low) + "-" + format(e.Interval.High) + ")"
}

// ratio carries the marks of both values.
func (v *comparisonView) ratio(f compare.Figure, run int, marks *legend) string {
	first, value := f.Values[0], f.Values[run]
	if first == nil || value == nil || value.Ratio == nil {
		return unknown
	}
	digits := func(r float64) string {
		if r >= 0.1 && r < 1 {
			return fmt.Sprintf("%.2f", r)
		}
		return words.Number(r)
	}
	text := marks.around(digits(value.Ratio.Value)+"x"+interval(*value.Ratio, digits), first.TooFew || value.TooFew, first.Estimated || value.Estimated)
	return marks.output(text, v.chunked(f, 0, run))
}

// populationTable shows what stands behind each run's figures, leaving out the rows that no run knows.
func (v *comparisonView) populationTable(m *compare.Match) table {
	t := figures("Behind the figures")
	var present []*compare.Population
	for i, p := range m.Phases {
		if p != nil {
			t.columns, present = append(t.columns, column{v.Runs[i].Name, true}), append(present, p)
		}
	}
	row := func(show bool, name string, of func(*compare.Population) string) {
		var cells []string
		for _, p := range present {
			cells = append(cells, of(p))
		}
		if show && slices.ContainsFunc(cells, func(c string) bool { return c != unknown }) {
			t.add(append([]string{name}, cells...)...)
		}
	}
	renamed := slices.ContainsFunc(present, func(p *compare.Population) bool { return p.Phase != m.Name })
	failing := slices.ContainsFunc(present, func(p *compare.Population) bool { return p.ErrorRate != nil && p.ErrorRate.Value > 0 })
	row(renamed, "Phase", func(p *compare.Population) string { return p.Phase })
	row(true, "Requests ok", func(p *compare.Population) string { return okOf(p.Requests) })
	row(failing, "Error rate", func(p *compare.Population) string {
		return known(p.ErrorRate, func(e compare.Estimate) string { return words.Percent(e.Value) + interval(e, words.Percent) })
	})
	row(failing, "Points above "+v.Runs[0].Name, func(p *compare.Population) string { return known(p.ErrorGap, gap) })
	row(true, "Good", func(p *compare.Population) string { return known(p.GoodShare, words.Percent) })
	row(true, "Tokens in / out", func(p *compare.Population) string {
		return known(p.InputTokens, tokens) + " / " + known(p.OutputTokens, tokens)
	})
	row(true, "Cache", func(p *compare.Population) string {
		return join(", ", verdictWord(p.CacheVerdict), phrase("%s hit", p.HitRate, words.Percent))
	})
	row(true, "In flight at the client", func(p *compare.Population) string { return known(p.InFlight, words.Number) })
	row(true, "Running at the server", func(p *compare.Population) string { return known(p.Running, words.Number) })
	row(true, "Waiting at the server", func(p *compare.Population) string { return known(p.Waiting, words.Number) })
	return t
}

func gap(e compare.Estimate) string {
	text := fmt.Sprintf("%+.1f", 100*e.Value)
	if e.Interval != nil {
		text += fmt.Sprintf(" (%+.1f to %+.1f)", 100*e.Interval.Low, 100*e.Interval.High)
	}
	return text
}

// outside lists, for each run, the requests that its latencies leave out.
func (v *comparisonView) outside(m *compare.Match) findings {
	var list findings
	for i, p := range m.Phases {
		if p == nil {
			list = append(list, finding{v.Runs[i].Name, "has no such phase."})
			continue
		}
		var parts []string
		for _, f := range p.Failures {
			parts = append(parts, words.Count(f.Count)+" "+string(f.Cause))
		}
		parts = append(parts, when(p.Requests.Unsent > 0, words.Count(p.Requests.Unsent)+" never sent"),
			when(p.Requests.NoText > 0, words.Count(p.Requests.NoText)+" with no text (TTFT and ITL only)"))
		if text := join(", ", parts...); text != "" {
			list = append(list, finding{v.Runs[i].Name, "the latencies leave out " + text + "."})
		}
	}
	return list
}

// inSweep reports whether a match is shown with a sweep: only if every phase of it is a step of that sweep.
func (v *comparisonView) inSweep(m *compare.Match) bool {
	return slices.ContainsFunc(v.Sweeps, func(s compare.Sweep) bool { return v.stepOf(s, m) })
}

func (v *comparisonView) stepOf(s compare.Sweep, m *compare.Match) bool {
	for i, p := range m.Phases {
		if p != nil && !slices.ContainsFunc(s.Points, func(pt compare.Point) bool { return pt.Run == v.Runs[i].Name && pt.Phase == p.Phase }) {
			return false
		}
	}
	return m.Series != nil
}

func (v *comparisonView) sweepSection(s compare.Sweep) []block {
	var steps []*compare.Match
	for i := range v.Matches {
		if v.stepOf(s, &v.Matches[i]) {
			steps = append(steps, &v.Matches[i])
		}
	}
	slices.SortStableFunc(steps, func(a, b *compare.Match) int { return cmp.Compare(a.Series.Value, b.Series.Value) })
	var own legend
	details := fold{summary: "Each step in full", pageOnly: true}
	for _, m := range steps {
		details.blocks = append(details.blocks, v.matchSection(m, &own)...)
	}
	details.blocks = append(details.blocks, own.note())
	fromPlan := slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.FromPlan })
	return section("Sweep "+s.Name+", by "+settingName(s.Setting), v.curveTable(s),
		note("Latencies in ms"+when(fromPlan, "; TTFT and E2E from the planned send time where arrivals are scheduled")+"."),
		v.stepRatios(s, steps), details)
}

// curveTable gives latency against throughput, a run at a time within each step.
func (v *comparisonView) curveTable(s compare.Sweep) table {
	t := figures(settingColumn(s.Setting), append([]string{"ok", "tokens/s", "chars/s"}, headlineColumns...)...)
	t.columns = slices.Insert(t.columns, 1, column{name: "run"})
	tiers := s.Setting == "working_set"
	if tiers {
		t.columns = append(t.columns, column{"hit rate", true})
	}
	stat := func(l compare.Latency, value *float64, name string) string {
		return v.marks.mark(value, slices.Contains(l.TooFew, name), l.Estimated)
	}
	for i, p := range s.Points {
		chunked := slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Name == p.Run && fromChunks(s) })
		t.add(when(i == 0 || s.Points[i-1].Value != p.Value, setting(p.Value)), p.Run, okOf(p.Requests),
			v.marks.output(known(p.OutputTokens, words.Number), chunked), known(p.OutputChars, words.Number), stat(p.TTFT, p.TTFT.P50, "p50"), stat(p.TTFT, p.TTFT.P95, "p95"),
			stat(p.ITL, p.ITL.P50, "p50"), stat(p.E2E, p.E2E.P95, "p95"), when(tiers, known(p.HitRate, words.Percent)))
	}
	return t
}

// stepRatios gives the chief ratios at each step that the first run shares with another.
func (v *comparisonView) stepRatios(s compare.Sweep, steps []*compare.Match) table {
	shown := []string{"Tokens/s", "TTFT p50", "ITL p50"}
	if v.byChars() {
		shown = []string{"Chars/s", "TTFT p50", "E2E p50"}
	}
	t := figures(settingColumn(s.Setting), append([]string{strings.ToLower(shown[0])}, shown[1:]...)...)
	t.columns = slices.Insert(t.columns, 1, column{name: "ratio"})
	for _, m := range steps {
		for run := 1; run < len(m.Phases) && m.Phases[0] != nil; run++ {
			if m.Phases[run] == nil {
				continue
			}
			row := []string{setting(m.Series.Value), v.Runs[run].Name + " / " + v.Runs[0].Name}
			for _, name := range shown {
				cell := unknown
				if at := slices.IndexFunc(m.Figures, func(f compare.Figure) bool { return figureName(f) == name }); at >= 0 {
					cell = v.ratio(m.Figures[at], run, &v.marks)
				}
				row = append(row, cell)
			}
			t.add(row...)
		}
	}
	return t
}
