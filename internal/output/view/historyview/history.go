// Package historyview lays out a history. The parts that are exported recur in its page.
package historyview

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// Title is that of a history's document.
const Title = "Assay history"

// latestRuns is how many the short form lists.
const latestRuns = 5

// History lays out each series. Unless full is set, it lists only the latest runs.
func History(h *series.History, full bool) *doc.Document {
	d := doc.New(Title, Headline(h))
	for i, s := range h.Series {
		from := max(len(s.Runs)-latestRuns, 0)
		if full {
			from = 0
		}
		d.Add(doc.Section(Name(s), runview.SimulatedBanner(s.Simulated), About(s), Levels(s, true), Changes(h, i), Runs(s, from)))
	}
	d.Add(LeftOut(h.LeftOut), Legend)
	return d
}

// Legend explains the tables.
const Legend doc.Note = "Times are in ms, and of the typical request unless a percentile is named. Now is the mean of up to 20 runs since " +
	"the last change. Drift is the standard deviation between runs with no change."

// Headline counts what was found.
func Headline(h *series.History) doc.Banner {
	runs := 0
	for _, s := range h.Series {
		runs += len(s.Runs)
	}
	points := h.ChangesByRun()
	worse := len(slices.DeleteFunc(slices.Clone(points), func(all []series.Change) bool { return !anyWorse(all) }))
	tone, found := doc.Good, "No change point."
	if len(points) > 0 {
		found = words.Plural(len(points), "change point") + ", " + cmp.Or(phrase.If(worse == 1 && len(points) == 1, "for the worse"), phrase.Some(worse, "for the worse"), "none for the worse") + "."
	}
	if worse+len(h.Creep)+len(h.LeftOut) > 0 {
		tone = doc.Warn
	}
	return tone.Banner(phrase.Join(" ", fmt.Sprintf("%s in %d series.", words.Plural(runs, "run"), len(h.Series)), found,
		phrase.If(len(h.Creep) > 0, "Latency has crept up."),
		phrase.If(len(h.LeftOut) > 0, words.Plural(len(h.LeftOut), "folder")+" left out.")))
}

func anyWorse(all []series.Change) bool {
	return slices.ContainsFunc(all, func(c series.Change) bool { return c.Worse })
}

// Name tells a series from the others.
func Name(s *series.Series) string {
	return phrase.Join(", ", phrase.Join(" on ", s.Scenario, s.Model), s.Part, s.Labels)
}

// About says what a series is of, and names its anchor.
func About(s *series.Series) (p doc.Pairs) {
	p.Add("Plan", fmt.Sprintf("%.12s", s.PlanDigest))
	p.Add("Hardware", cmp.Or(s.Hardware, "not recorded"))
	count := func(is func(series.Run) bool) int {
		return len(s.Runs) - len(slices.DeleteFunc(slices.Clone(s.Runs), is))
	}
	p.Add("Runs", phrase.Join("; ", words.Count(len(s.Runs))+", from "+figure.Date(s.Runs[0].Started)+" to "+figure.Date(s.Runs[len(s.Runs)-1].Started),
		phrase.Some(count(func(r series.Run) bool { return r.Thinned }), "thinned"), phrase.Some(count(func(r series.Run) bool { return r.Unfit != "" }), "not counted")))
	if i := s.AnchorIndex(); i >= 0 {
		p.Add("Anchor", s.Anchor+", "+cmp.Or(accepted(s.Runs[i].Accepted), "the oldest"))
	}
	return p
}

func accepted(a *series.Acceptance) string {
	if a == nil {
		return ""
	}
	return "accepted " + figure.Date(a.At) + ": " + a.Reason
}

// FigureName names a figure for a reader who knows its phase.
func FigureName(k series.Key) string {
	return phrase.Join(" ", metric.Named(k.Metric).Heading, phrase.If(k.Statistic != policy.Typical && k.Statistic != "mean", k.Statistic))
}

// Value writes a figure without its unit.
func Value(k series.Key, v float64) string {
	if k.IsShare() {
		return words.Percent(v)
	}
	return words.Number(v)
}

func change(k series.Key, by float64) string {
	return figure.Change(by) + cmp.Or(phrase.If(k.IsShare(), " pt"), "%")
}

// Phases returns a series' figures by phase, without an error rate that was always zero.
func Phases(s *series.Series) [][]series.Track {
	shown := slices.DeleteFunc(slices.Clone(s.Figures), func(t series.Track) bool {
		return t.Metric == metric.ErrorRate.Name && !slices.ContainsFunc(t.Values, func(v *float64) bool { return v != nil && *v > 0 })
	})
	return group.By(shown, func(t series.Track) string { return t.Phase })
}

// Levels has a table for each phase, of where its figures stand.
func Levels(s *series.Series, sketched bool) (tables doc.Blocks) {
	anchor := s.AnchorIndex()
	for _, phase := range Phases(s) {
		table := doc.NewTable(phase[0].Phase).WithFigures("anchor", "now", "change", "drift")
		if sketched {
			table = table.WithText(fmt.Sprint("last ", min(len(s.Runs), sketchRuns)))
		}
		for _, t := range phase {
			if t.Level == nil {
				continue
			}
			then, since := words.Unknown, words.Unknown
			if v := t.Values[anchor]; v != nil {
				then, since = Value(t.Key, *v), change(t.Key, t.Change(*v, t.Level.Value))
			}
			table.Add(FigureName(t.Key), then, Value(t.Key, t.Level.Value), since, cmp.Or(phrase.If(t.Level.Drift > 0 && !t.IsShare(), words.Percent(t.Level.Drift)), words.Unknown), sketch(s, t))
		}
		tables = append(tables, table)
	}
	return tables
}

const sketchRuns = 24

// sketch draws a figure's latest values in a line of text. Its height is at least a fifth of the level, so that a steady figure looks steady.
func sketch(s *series.Series, t series.Track) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	from := max(len(s.Runs)-sketchRuns, 0)
	counts := func(i int) bool { return t.Values[i] != nil && s.Runs[i].Unfit == "" }
	low, high := math.Inf(1), math.Inf(-1)
	for i := from; i < len(s.Runs); i++ {
		if counts(i) {
			low, high = min(low, *t.Values[i]), max(high, *t.Values[i])
		}
	}
	height := max(high-low, t.Level.Value/5)
	if t.IsShare() || height == 0 {
		height = max(high-low, 0.2)
	}
	line := slices.Repeat([]rune{'·'}, len(s.Runs)-from)
	for i := range line {
		if counts(from + i) {
			line[i] = bars[int(math.Round((*t.Values[from+i]-low)/height*float64(len(bars)-1)))]
		}
	}
	return string(line)
}

// Changes describes those of the history's i-th series, and names the runs that stood apart.
func Changes(h *series.History, i int) (blocks doc.Blocks) {
	s := h.Series[i]
	for _, changes := range h.ChangesByRun() {
		if first := changes[0]; first.Series == i {
			p := describe(s, cmp.Or(phrase.If(anyWorse(changes), "Worse from"), "Better from"), changes)
			if lead := first.Diagnosis; lead != nil && lead.Cause != nil {
				p.Add(cmp.Or(phrase.If(anyWorse(changes), "Cause"), "Mended"), phrase.Join(" ", string(lead.Cause.Code)+":", lead.Cause.Title+".", cmp.Or(lead.Cause.Evidence...)))
			} else if lead != nil && anyWorse(changes) {
				p.Add("Cause", lead.Summary)
			}
			p.Add("Accepted", phrase.Of("%s", first.Accepted, func(a series.Acceptance) string { return a.Reason }))
			blocks = append(blocks, p)
		}
	}
	if creep := slices.DeleteFunc(slices.Clone(h.Creep), func(c series.Change) bool { return c.Series != i }); len(creep) > 0 {
		blocks = append(blocks, describe(s, "Creep up to", creep))
	}
	var passing []string
	for _, outliers := range group.Adjacent(h.Outliers, func(c series.Change) [2]int { return [2]int{c.Series, c.Index} }) {
		switch first := outliers[0]; {
		case first.Series != i || slices.ContainsFunc(h.Changes, func(c series.Change) bool { return c.Run == first.Run }):
		case slices.ContainsFunc(s.Runs[first.Index+1:], func(r series.Run) bool { return r.Unfit == "" }):
			passing = append(passing, first.Run)
		default:
			blocks = append(blocks, append(describe(s, "Latest run", outliers), doc.Item{Text: "The next run will show whether that lasts."}))
		}
	}
	return append(blocks, doc.Paragraph(phrase.If(len(passing) > 0, "Stood apart for one run only: "+phrase.Few(passing, latestRuns)+".")))
}

// mostSettings is how many changed settings are given with their values.
const mostSettings = 4

func describe(s *series.Series, label string, changes []series.Change) (p doc.Pairs) {
	first := changes[0]
	p.Add(label, phrase.Join(", ", first.Run, figure.Date(first.Started), runview.Labels(first.Labels)))
	for _, phase := range group.By(changes, func(c series.Change) string { return c.Phase }) {
		p.Add("", phrase.If(len(Phases(s)) > 1, phase[0].Phase+": ")+phrase.Each("; ", phase, func(c series.Change) string {
			return fmt.Sprintf("%s %s → %s (%s)", FigureName(c.Key), Value(c.Key, c.Before), Value(c.Key, c.After), change(c.Key, c.Change))
		}))
	}
	p.Add("Changed", cmp.Or(phrase.Few(words.Each(first.Settings, diagnose.Change.String), mostSettings), "no setting that was recorded"))
	return p
}

// Runs has a table for each phase of the runs from one on, and says which of them do not count.
func Runs(s *series.Series, from int) (blocks doc.Blocks) {
	for _, phase := range Phases(s) {
		table := doc.NewTable(phase[0].Phase).WithFigures(words.Each(phase, func(t series.Track) string { return FigureName(t.Key) })...)
		for i := from; i < len(s.Runs); i++ {
			table.Add(append([]string{s.Runs[i].Path}, words.Each(phase, func(t series.Track) string {
				return figure.OrDash(t.Values[i], func(v float64) string { return Value(t.Key, v) })
			})...)...)
		}
		blocks = append(blocks, table)
	}
	var unfit doc.List
	for _, r := range s.Runs[from:] {
		if r.Unfit != "" {
			unfit.Add(r.Path, "Not counted, since "+r.Unfit+".")
		}
	}
	return append(blocks, unfit)
}

// LeftOut names each folder that does not count, with the reason.
func LeftOut(all []series.LeftOut) doc.Blocks {
	var list doc.List
	for _, l := range all {
		list.Add(l.Path, l.Reason)
	}
	return doc.Section("Left out", list)
}

// Entry lays out one that stands in a history for a run.
func Entry(e *series.Entry) *doc.Document {
	var p doc.Pairs
	p.Add("Run", phrase.Join(", ", e.Run.ID, figure.Date(e.Run.Started), runview.Labels(e.Run.Labels), accepted(e.Accepted)))
	p.Add("Digest", e.Run.Digest)
	table := doc.NewTable("phase", "figure").WithFigures("value")
	for _, f := range e.Run.Figures {
		if f.Chief() {
			table.Add(f.Phase, FigureName(f.Key), Value(f.Key, f.Value))
		}
	}
	return doc.New("Assay history: the summary of a run", runview.SimulatedBanner(e.Run.Subject.Simulated), p, table)
}
