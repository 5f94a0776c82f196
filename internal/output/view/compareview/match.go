package compareview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// MatchTitle heads the phases that are set side by side.
func MatchTitle(m *compare.Match) string { return "Phase " + m.Name + ": " + Place(m.Place) }

func (v View) matchSection(m *compare.Match, marks *figure.Marks) doc.Blocks {
	return doc.Section(MatchTitle(m), v.MatchTables(m, marks), v.LeftOut(m))
}

// MatchTables gives every figure of a match, and the requests that stand behind them.
func (v View) MatchTables(m *compare.Match, marks *figure.Marks) doc.Blocks {
	return doc.Blocks{v.figureTable(m, marks), runview.HeadlineNote(m.Load, v.Streamed()), v.populationTable(m)}
}

// FigureName names a figure in few characters, as in "TTFT p50".
func FigureName(f compare.Figure) string {
	return phrase.Join(" ", metric.Named(f.Metric).Heading, f.Statistic)
}

// Typical returns a rate, or a latency's median, or its mean where the samples are too few for that.
func Typical(m *compare.Match, of *metric.Metric) (compare.Figure, bool) {
	like := compare.Figure{Metric: of.Name, Statistic: phrase.If(of.IsTime(), "p50")}
	if lacksMedian(m, of, nil) {
		like.Statistic = "mean"
	}
	if f := find(m, like); f != nil {
		return *f, true
	}
	return like, false
}

// RatioName names the ratio of a run to the first.
func (v View) RatioName(run int) string { return v.Runs[run].Name + " / " + v.Runs[0].Name }

// figureTable has a column for each run in the match, and after it one for its ratio to the first run.
func (v View) figureTable(m *compare.Match, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Figure")
	for _, f := range m.Figures {
		t.Add(FigureName(f))
	}
	column := func(name string, cell func(compare.Figure) string) {
		t = t.WithFigures(name)
		for row, f := range m.Figures {
			t.Rows[row] = append(t.Rows[row], cell(f))
		}
	}
	for run, p := range m.Phases {
		if p == nil {
			continue
		}
		column(v.Runs[run].Name, func(f compare.Figure) string {
			return figure.OrDash(f.Values[run], func(value compare.Value) string {
				text := words.Number(value.Value) + Interval(value.Estimate, words.Number)
				return marks.Output(marks.Mark(text, value.TooFew, value.Estimated), v.countsChunks(f, run))
			})
		})
		if run > 0 && m.Phases[0] != nil {
			column(v.RatioName(run), func(f compare.Figure) string { return v.Ratio(f, run, marks).Full })
		}
	}
	return t
}

// countsChunks reports whether a run's figure counts chunks as tokens.
func (v View) countsChunks(f compare.Figure, run int) bool {
	return f.Metric == metric.TokenRate.Name && fromChunks(v.Runs[run])
}

// Interval is an estimate's interval in brackets, if it has one.
func Interval(e compare.Estimate, format func(float64) string) string {
	return phrase.Of(" (%s)", e.Interval, func(in stats.Interval) string { return format(in.Low) + "-" + format(in.High) })
}

// A Ratio is a run's figure over the first run's, in words. It carries the marks of both figures.
type Ratio struct {
	// Full is the Value with its Interval.
	Full, Value, Interval string
}

func digits(ratio float64) string {
	if ratio >= 0.1 && ratio < 1 {
		return fmt.Sprintf("%.2f", ratio)
	}
	return words.Number(ratio)
}

// Ratio writes the ratio of a run's figure to the first run's.
func (v View) Ratio(f compare.Figure, run int, marks *figure.Marks) Ratio {
	first, value := f.Values[0], f.Values[run]
	if first == nil || value == nil || value.Ratio == nil {
		return Ratio{Full: words.Unknown}
	}
	marked := func(text string) string {
		text = marks.Mark(text, first.TooFew || value.TooFew, first.Estimated || value.Estimated)
		return marks.Output(text, v.countsChunks(f, 0) || v.countsChunks(f, run))
	}
	times := digits(value.Ratio.Value) + "x"
	interval := phrase.Of("%s", value.Ratio.Interval, span)
	return Ratio{marked(times + Interval(*value.Ratio, digits)), marked(times), interval}
}

// populationTable shows what stands behind each run's figures, leaving out the rows that no run knows.
func (v View) populationTable(m *compare.Match) doc.Table {
	t := doc.NewTable("Behind the figures")
	var present []*compare.Population
	for i, p := range m.Phases {
		if p != nil {
			t = t.WithFigures(v.Runs[i].Name)
			present = append(present, p)
		}
	}
	row := func(name string, of func(*compare.Population) string) {
		cells := words.Each(present, of)
		if slices.ContainsFunc(cells, func(c string) bool { return c != words.Unknown }) {
			t.Add(append([]string{name}, cells...)...)
		}
	}
	if slices.ContainsFunc(present, func(p *compare.Population) bool { return p.Phase != m.Name }) {
		row("Phase", func(p *compare.Population) string { return p.Phase })
	}
	row("Requests ok", func(p *compare.Population) string { return figure.Successes(p.Requests) })
	if slices.ContainsFunc(present, func(p *compare.Population) bool { return p.ErrorRate != nil && p.ErrorRate.Value > 0 }) {
		row("Error rate", func(p *compare.Population) string {
			return figure.OrDash(p.ErrorRate, func(e compare.Estimate) string { return words.Percent(e.Value) + Interval(e, words.Percent) })
		})
		row("Points above "+v.Runs[0].Name, func(p *compare.Population) string { return figure.OrDash(p.ErrorGap, errorGap) })
	}
	row("Good", func(p *compare.Population) string { return figure.Percent(p.GoodShare) })
	row("Tokens in / out", func(p *compare.Population) string {
		return figure.OrDash(p.InputTokens, figure.MeanCount) + " / " + figure.OrDash(p.OutputTokens, figure.MeanCount)
	})
	row("Cache", func(p *compare.Population) string {
		return phrase.Join(", ", runview.CacheVerdict(p.CacheVerdict), phrase.Of("%s hit", p.HitRate, words.Percent))
	})
	row("In flight at the client", func(p *compare.Population) string { return figure.Number(p.InFlight) })
	row("Running at the server", func(p *compare.Population) string { return figure.Number(p.Running) })
	row("Waiting at the server", func(p *compare.Population) string { return figure.Number(p.Waiting) })
	return t
}

func errorGap(e compare.Estimate) string {
	text := fmt.Sprintf("%+.1f", 100*e.Value)
	if e.Interval != nil {
		text += fmt.Sprintf(" (%+.1f to %+.1f)", 100*e.Interval.Low, 100*e.Interval.High)
	}
	return text
}

// LeftOut lists, for each run, the requests that its latencies leave out.
func (v View) LeftOut(m *compare.Match) (list doc.List) {
	for i, p := range m.Phases {
		if p == nil {
			list.Add(v.Runs[i].Name, "has no such phase.")
			continue
		}
		failures := phrase.Each(", ", p.Failures, func(f compare.Failure) string { return words.Count(f.Count) + " " + string(f.Cause) })
		text := phrase.Join(", ", failures, phrase.Some(p.Requests.Unsent, "never sent"), phrase.Some(p.Requests.NoText, "with no text (TTFT and ITL only)"))
		if text != "" {
			list.Add(v.Runs[i].Name, "the latencies leave out "+text+".")
		}
	}
	return list
}

// matches returns those that pass a test.
func (v View) matches(wanted func(*compare.Match) bool) (found []*compare.Match) {
	for i := range v.Matches {
		if wanted(&v.Matches[i]) {
			found = append(found, &v.Matches[i])
		}
	}
	return found
}

// OutsideSweeps returns the matches that are not shown with a sweep.
func (v View) OutsideSweeps() []*compare.Match {
	return v.matches(func(m *compare.Match) bool {
		return !slices.ContainsFunc(v.Sweeps, func(s compare.Sweep) bool { return v.isStep(s, m) })
	})
}

// Steps returns the matches of a sweep, by rising value.
func (v View) Steps(s compare.Sweep) []*compare.Match {
	steps := v.matches(func(m *compare.Match) bool { return v.isStep(s, m) })
	slices.SortStableFunc(steps, func(a, b *compare.Match) int { return cmp.Compare(a.Series.Value, b.Series.Value) })
	return steps
}

// isStep reports whether every phase of a match is a step of the sweep.
func (v View) isStep(s compare.Sweep, m *compare.Match) bool {
	for i, p := range m.Phases {
		if p != nil && !slices.ContainsFunc(s.Points, func(pt compare.Point) bool { return pt.Run == v.Runs[i].Name && pt.Phase == p.Phase }) {
			return false
		}
	}
	return m.Series != nil
}

// FromPlan reports whether any latency of a sweep counts from the planned send time.
func FromPlan(s compare.Sweep) bool {
	return slices.ContainsFunc(s.Points, func(p compare.Point) bool { return p.FromPlan })
}

// Sweep lays out a sweep's tables, after its charts, which may be nil, and its Trade.
func (v View) Sweep(s compare.Sweep, charts, trade doc.Block, marks *figure.Marks) doc.Blocks {
	var details doc.Blocks
	var own figure.Marks
	for _, m := range v.Steps(s) {
		details = append(details, v.matchSection(m, &own))
	}
	return doc.Section("Sweep "+s.Name+", by "+runview.InWords(s.Setting), trade, charts, v.curveTable(s, marks),
		doc.Note("Latencies in ms"+phrase.If(FromPlan(s), "; "+phrase.If(v.Streamed(), "TTFT and ")+"E2E from the planned send time where arrivals are scheduled")+"."),
		v.stepRatios(s, marks), doc.Optional("Each step in full", details, own.Note()))
}

// Trade sets each run's work against the speed of its users. Chunks are not tokens, so a run without usage is left out.
func (v View) Trade(s compare.Sweep) runview.Trade {
	var steps []runview.TradeStep
	for _, p := range s.Points {
		if !slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Name == p.Run && fromChunks(s) }) {
			steps = append(steps, runview.TradeStep{Run: p.Run, Value: p.Value, Requests: p.Requests, Invalid: p.Invalid,
				TPOT: p.TPOT, OutputTokens: p.OutputTokens, Economics: p.Economics})
		}
	}
	return runview.NewTrade(s.Setting, steps)
}

// curveTable gives latency against throughput, a run at a time within each step.
func (v View) curveTable(s compare.Sweep, marks *figure.Marks) doc.Table {
	t := doc.NewTable(runview.SettingColumn(s.Setting), "run").WithFigures("ok", "tokens/s", "chars/s", "inputs/s").WithFigures("TTFT p50", "TTFT p95", "ITL p50", "E2E p50", "E2E p95")
	if s.Setting == "working_set" { // Any other table has no column for the last cell of its rows.
		t = t.WithFigures("hit rate")
	}
	stat := func(l compare.Latency, value *float64, name string) string {
		return marks.Mark(figure.Number(value), slices.Contains(l.TooFew, name), l.Estimated)
	}
	for i, p := range s.Points {
		chunked := slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Name == p.Run && fromChunks(s) })
		t.Add(phrase.If(i == 0 || s.Points[i-1].Value != p.Value, figure.Setting(p.Value)), p.Run, figure.Successes(p.Requests),
			marks.Output(figure.Number(p.OutputTokens), chunked), figure.Number(p.OutputChars), figure.Number(p.Inputs),
			stat(p.TTFT, p.TTFT.P50, "p50"), stat(p.TTFT, p.TTFT.P95, "p95"), stat(p.ITL, p.ITL.P50, "p50"), stat(p.E2E, p.E2E.P50, "p50"), stat(p.E2E, p.E2E.P95, "p95"),
			figure.Percent(p.HitRate))
	}
	return t.Known()
}

// stepRatios gives the chief ratios at each step that the first run shares with another.
func (v View) stepRatios(s compare.Sweep, marks *figure.Marks) doc.Table {
	chief := v.ChiefMetrics()
	first, pace, rate := chief[0], chief[1], chief[2]
	t := doc.NewTable(runview.SettingColumn(s.Setting), "ratio").WithFigures(string(rate.Unit), "typical "+first.Heading, "typical "+pace.Heading)
	for _, m := range v.Steps(s) {
		for run, p := range m.Phases {
			cell := func(of *metric.Metric) string {
				if f, ok := Typical(m, of); ok {
					return v.Ratio(f, run, marks).Full
				}
				return words.Unknown
			}
			if run > 0 && p != nil && m.Phases[0] != nil {
				t.Add(figure.Setting(m.Series.Value), v.RatioName(run), cell(rate), cell(first), cell(pace))
			}
		}
	}
	return t.Known()
}
