package compareview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// A headToHead sets the best run against its rivals in every phase, which one figure of a ranking cannot do.
type headToHead struct {
	View
	best   int
	rivals []int
	// phases has the matches, and the steps of a sweep that only one run reached.
	phases []*compare.Match
	// columns are the figures that tell most, without values.
	columns []compare.Figure
}

func (v View) headToHead() headToHead {
	h := headToHead{View: v, phases: v.OutsideSweeps()}
	place := func(run int) int {
		return slices.IndexFunc(v.Ranking, func(r compare.Rank) bool { return r.Name == v.Runs[run].Name })
	}
	order := make([]int, len(v.Runs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(place(a), place(b)) })
	// The few requests of a setting that a matrix dropped early would only blur the leaders' figures.
	dropped := func(run int) bool {
		return place(run) >= 0 && slices.Contains(v.Ranking[place(run)].Caveats, compare.ScreenedOut)
	}
	if leaders := slices.DeleteFunc(slices.Clone(order), dropped); len(leaders) > 1 {
		order = leaders
	}
	h.best, h.rivals = order[0], order[1:]
	for _, s := range v.Sweeps {
		steps := append(v.Steps(s), v.loneSteps(s)...)
		slices.SortStableFunc(steps, func(a, b *compare.Match) int { return cmp.Compare(a.Series.Value, b.Series.Value) })
		// Which steps a search takes depends on the server, so one that the best did not take says nothing of it.
		h.phases = append(h.phases, slices.DeleteFunc(steps, func(m *compare.Match) bool { return m.Series.Search && m.Phases[h.best] == nil })...)
	}
	for _, of := range v.ChiefMetrics() {
		column := compare.Figure{Metric: of.Name, Statistic: phrase.If(of.IsTime(), "p50")}
		if slices.ContainsFunc(h.phases, func(m *compare.Match) bool { return lacksMedian(m, of, order) }) {
			column.Statistic = "mean"
		}
		if slices.ContainsFunc(h.phases, func(m *compare.Match) bool { return find(m, column) != nil }) {
			h.columns = append(h.columns, column)
		}
	}
	return h
}

// ChiefMetrics are the wait for the answer, its pace, and the throughput.
func (v View) ChiefMetrics() []*metric.Metric {
	paced := slices.ContainsFunc(v.Matches, func(m compare.Match) bool { _, ok := Typical(&m, metric.ITL); return ok })
	if paced && v.Throughput() == metric.TokenRate { // Unlike tokens have unlike gaps.
		return []*metric.Metric{metric.TTFT, metric.ITL, metric.TokenRate}
	}
	return []*metric.Metric{metric.TTFT, metric.E2E, v.Throughput()}
}

// loneSteps makes a match of each step of a sweep that has no counterpart.
func (v View) loneSteps(s compare.Sweep) (steps []*compare.Match) {
	for _, u := range v.Unmatched {
		at := slices.IndexFunc(s.Points, func(p compare.Point) bool { return p.Run == u.Run && p.Phase == u.Phase })
		run := slices.IndexFunc(v.Runs, func(s compare.Side) bool { return s.Name == u.Run })
		if at < 0 || run < 0 || u.Ambiguous || u.Series == nil || u.Series.Search {
			continue
		}
		p := s.Points[at]
		m := &compare.Match{Name: u.Phase, Place: u.Place, Phases: make([]*compare.Population, len(v.Runs))}
		m.Phases[run] = &compare.Population{Phase: u.Phase, Requests: p.Requests}
		add := func(of *metric.Metric, value *float64, tooFew []string) {
			if value != nil && !slices.Contains(tooFew, "p50") {
				f := compare.Figure{Metric: of.Name, Statistic: phrase.If(of.IsTime(), "p50"), Values: make([]*compare.Value, len(v.Runs))}
				f.Values[run] = &compare.Value{Estimate: compare.Estimate{Value: *value}}
				m.Figures = append(m.Figures, f)
			}
		}
		add(metric.TTFT, p.TTFT.P50, p.TTFT.TooFew)
		add(metric.ITL, p.ITL.P50, p.ITL.TooFew)
		add(metric.E2E, p.E2E.P50, p.E2E.TooFew)
		add(metric.TokenRate, p.OutputTokens, nil)
		add(metric.CharRate, p.OutputChars, nil)
		steps = append(steps, m)
	}
	return steps
}

// find goes by the name, under which a latency from the plan stands for the plain one.
func find(m *compare.Match, like compare.Figure) *compare.Figure {
	if at := slices.IndexFunc(m.Figures, func(f compare.Figure) bool { return FigureName(f) == FigureName(like) }); at >= 0 {
		return &m.Figures[at]
	}
	return nil
}

// lacksMedian reports whether one of the runs, or with nil any, has enough samples for a latency's mean only.
func lacksMedian(m *compare.Match, of *metric.Metric, runs []int) bool {
	mean, median := find(m, compare.Figure{Metric: of.Name, Statistic: "mean"}), find(m, compare.Figure{Metric: of.Name, Statistic: "p50"})
	for run := range m.Phases {
		if (runs == nil || slices.Contains(runs, run)) && mean != nil && mean.Values[run] != nil && (median == nil || median.Values[run] == nil) {
			return true
		}
	}
	return false
}

// label names a phase in few words.
func (v View) label(m *compare.Match) string {
	if m.Series == nil {
		return m.Name
	}
	return phrase.If(len(v.Sweeps) > 1, m.Series.Name+", ") + runview.SettingValue(m.Series.Setting, m.Series.Value)
}

// where puts "in" before a phase, and "at" before a step.
func (v View) where(phases ...*compare.Match) string {
	return cmp.Or(phrase.If(phases[0].Series != nil, "at "), "in ") + listed(words.Each(phases, v.label))
}

// A gap is a rival's figure over the best's, in one phase.
type gap struct {
	phase   *compare.Match
	column  compare.Figure
	ratio   float64
	reading Reading
}

func (h headToHead) gaps(rival int) (all []gap) {
	for _, m := range h.phases {
		for _, column := range h.columns {
			if f := find(m, column); f != nil {
				if ratio := between(*f, rival, h.best); ratio != nil {
					all = append(all, gap{m, column, ratio.Value, Read(*ratio, metric.Named(column.Metric))})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b gap) int { return cmp.Compare(factor(b.ratio), factor(a.ratio)) })
	return all
}

// widest returns the widest gap of a reading, if it is worth a sentence.
func widest(gaps []gap, reading Reading) *gap {
	least := 1.05
	if reading == Unclear {
		least = 1.25
	}
	if at := slices.IndexFunc(gaps, func(g gap) bool { return g.reading == reading && factor(g.ratio) >= least }); at >= 0 {
		return &gaps[at]
	}
	return nil
}

// story says where a rival is furthest behind, where it is ahead, where they are level, and what either did not finish.
func (h headToHead) story(rival int) string {
	gaps, theirs, ours := h.gaps(rival), h.Runs[rival].Name, h.Runs[h.best].Name
	say := func(g gap) string {
		slower, quicker, verb := theirs, ours, "is"
		if metric.Named(g.column.Metric).HigherIsBetter == (g.ratio > 1) {
			slower, quicker = ours, theirs
		}
		if g.reading == Unclear {
			verb = "may be"
		}
		by := phrase.Join(" ", map[string]string{"p50": "median", "mean": "mean"}[g.column.Statistic], metric.Named(g.column.Metric).Label)
		return fmt.Sprintf("%s %s %s times slower than %s %s, by %s", slower, verb, words.Number(factor(g.ratio)), quicker, h.where(g.phase), by)
	}
	behind, ahead := widest(gaps, Worse), widest(gaps, Better)
	if behind == nil && ahead == nil {
		behind = widest(gaps, Unclear)
	}
	text := phrase.Join("; but ", phrase.Of("%s", behind, say), phrase.Of("%s", ahead, say))
	level := slices.DeleteFunc(slices.Clone(h.phases), func(m *compare.Match) bool {
		own := slices.DeleteFunc(slices.Clone(gaps), func(g gap) bool { return g.phase != m })
		return len(own) == 0 || cmp.Or(widest(own, Worse), widest(own, Better), widest(own, Unclear)) != nil
	})
	if text != "" && len(level) > 0 {
		text += "; " + h.where(level...) + " no difference shows"
	}
	return phrase.Join(" ", phrase.If(text != "", text+"."), h.unfinished(rival))
}

func (h headToHead) unfinished(run int) string {
	missed := slices.DeleteFunc(slices.Clone(h.phases), func(m *compare.Match) bool {
		return shortOf(m.Phases[run]) == "" || m.Series != nil && m.Series.Search
	})
	if len(missed) == 0 {
		return ""
	}
	return h.Runs[run].Name + " has no result " + h.where(missed...) + "."
}

// sentences cover every rival of a few, and the nearest of many.
func (h headToHead) sentences() string {
	rivals := h.rivals
	if len(rivals) > 2 {
		rivals = rivals[:1]
	}
	return phrase.Join(" ", phrase.Each(" ", rivals, h.story), h.unfinished(h.best))
}

// telling keeps so many phases: first those that the sentences name, and then others from both ends.
func (h headToHead) telling(rivals []int, most int) []*compare.Match {
	var wanted []*compare.Match
	for _, reading := range []Reading{Worse, Better} {
		for _, rival := range rivals {
			if g := widest(h.gaps(rival), reading); g != nil {
				wanted = append(wanted, g.phase)
			}
		}
	}
	for i := range h.phases {
		wanted = append(wanted, h.phases[len(h.phases)-1-i], h.phases[i])
	}
	distinct := group.By(wanted, func(m *compare.Match) *compare.Match { return m })
	kept := slices.Concat(distinct[:min(len(distinct), most)]...)
	return slices.DeleteFunc(slices.Clone(h.phases), func(m *compare.Match) bool { return !slices.Contains(kept, m) })
}

// table has the best's figures in each phase, and under them each rival against those. It has about so many rows.
func (h headToHead) table(rows int) doc.Blocks {
	if len(h.rivals) == 0 || len(h.phases) == 0 {
		return nil
	}
	rivals := h.rivals[:min(len(h.rivals), max(rows/4, 2))]
	runs := append([]int{h.best}, rivals...)
	phases := h.telling(rivals, max(rows/len(runs), 1))
	t := doc.NewTable("Phase", "run").WithFigures("ok").WithFigures(words.Each(h.columns, FigureName)...)
	var marks figure.Marks
	for _, m := range phases {
		for _, run := range runs {
			cells := []string{phrase.If(run == h.best, h.label(m)), h.Runs[run].Name, words.Unknown}
			if p := m.Phases[run]; p != nil {
				cells[2] = figure.Successes(p.Requests)
			}
			if short := shortOf(m.Phases[run]); short != "" {
				t.SetTone(len(t.Rows), len(cells), doc.Warn)
				t.Add(append(cells, short)...)
				continue
			}
			for _, column := range h.columns {
				text, tone := h.cell(find(m, column), run, &marks)
				t.SetTone(len(t.Rows), len(cells), tone)
				cells = append(cells, text)
			}
			t.Add(cells...)
		}
	}
	more := phrase.Join(" and ", phrase.If(len(phases) < len(h.phases), words.Plural(len(h.phases)-len(phases), "more phase")),
		phrase.If(len(rivals) < len(h.rivals), words.Plural(len(h.Runs)-len(runs), "more run")))
	return doc.Blocks{t, doc.Note(phrase.Join(" ", phrase.If(more != "", "Not in this table: "+more+"."), string(marks.Note())))}
}

// cell sets a rival's figure against the best's, or gives the figure itself where there is none to set it against.
func (h headToHead) cell(f *compare.Figure, run int, marks *figure.Marks) (string, doc.Tone) {
	if f == nil || f.Values[run] == nil {
		return words.Unknown, ""
	}
	of, value, ratio := metric.Named(f.Metric), f.Values[run], between(*f, run, h.best)
	if run == h.best || ratio == nil {
		return marks.Mark(words.Number(value.Value), false, value.Estimated) + phrase.If(of.IsTime(), " ms"), ""
	}
	switch reading := Read(*ratio, of); reading {
	case Same:
		return reading.Word, reading.Tone
	case Unclear:
		return words.Number(value.Value) + phrase.If(of.IsTime(), " ms") + ", " + reading.Word, reading.Tone
	default:
		return figure.Factor(factor(ratio.Value)) + " " + reading.Word, reading.Tone
	}
}
