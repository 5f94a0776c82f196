// Package compareview lays out runs side by side as a document: a comparison, the cost of
// instrumentation, and how far answers agree. The parts that are exported recur in the pages.
package compareview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// Comparison lays out a whole comparison.
func Comparison(c *compare.Comparison) *doc.Document {
	v := New(c)
	var marks figure.Marks
	d := doc.New("Assay comparison", v.Opening(FullRows), v.WholeRanking(FullRows), doc.Section("The runs", v.RunList(), v.methodNote()), v.Settings())
	for _, m := range v.OutsideSweeps() {
		d.Add(v.matchSection(m, &marks))
	}
	for _, s := range v.Sweeps {
		d.Add(v.Sweep(s, nil, v.Trade(s).Blocks(), &marks))
	}
	d.Add(marks.Note(), v.ThinnedNote(), v.Capacity(), v.NotCompared(), v.Answers(), v.Findings(),
		doc.Optional("Run identities", v.Identities()),
		doc.Optional(runview.GlossaryTitle, runview.Glossary(v.Streamed())))
	return d
}

// names lists the runs for which a condition holds.
func (v View) names(holds func(compare.Side) bool) string {
	names := group.Names(v.Runs, func(s compare.Side) string { return phrase.If(holds(s), s.Name) })
	if len(names) == len(v.Runs) && len(names) > mostNames {
		return "all " + words.Count(len(names))
	}
	return phrase.Few(names, mostNames)
}

func (v View) published() bool {
	return slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Redacted })
}

func (v View) modelsDiffer() bool {
	return slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Model != v.Runs[0].Model })
}

// fromChunks reports whether a run's output was counted in chunks anywhere, for want of usage.
func fromChunks(s compare.Side) bool { return slices.Contains(s.Findings, "no-usage") }

// Throughput returns the better measure of output: characters where the runs' tokens are not alike, and
// requests where there is no output.
func (v View) Throughput() *metric.Metric {
	writes := func(m compare.Match) bool {
		return slices.ContainsFunc(m.Phases, func(p *compare.Population) bool { return p != nil && p.OutputTokens != nil && *p.OutputTokens > 0 })
	}
	hasInputs := func(m compare.Match) bool { _, ok := Typical(&m, metric.InputRate); return ok }
	if len(v.Matches) > 0 && !slices.ContainsFunc(v.Matches, writes) {
		if slices.ContainsFunc(v.Matches, hasInputs) {
			return metric.InputRate
		}
		return metric.RequestRate
	}
	if v.modelsDiffer() || slices.ContainsFunc(v.Runs, fromChunks) {
		return metric.CharRate
	}
	return metric.TokenRate
}

// Streamed is false where the replies of all that is compared came in one piece.
func (v View) Streamed() bool {
	return len(v.Matches) == 0 || slices.ContainsFunc(v.Matches, func(m compare.Match) bool {
		return slices.ContainsFunc(m.Phases, func(p *compare.Population) bool { return p != nil && !p.Requests.NoneStreamed() })
	})
}

// banners has all that a reader must know before the figures.
func (v View) banners() doc.Blocks {
	naming := func(text string, holds func(compare.Side) bool) string {
		names := v.names(holds)
		return phrase.If(names != "", text+names+".")
	}
	late := func(s compare.Side) bool {
		return s.Status != report.Invalid && slices.ContainsFunc(s.Findings, runview.IsLateness)
	}
	repeated := func(s compare.Side) bool {
		return s.ID != "" && slices.ContainsFunc(v.Runs, func(o compare.Side) bool { return o.ID == s.ID && o.Name != s.Name })
	}
	return doc.Blocks{
		doc.Warn.Banner(naming("SIMULATED, not a real model: ", func(s compare.Side) bool { return s.Simulated })),
		doc.Bad.Banner(naming("INVALID, since the client disturbed its own measurement: ", func(s compare.Side) bool { return s.Status == report.Invalid })),
		v.hindrances(),
		doc.Warn.Banner(naming("A late client may have moved the latencies of: ", late)),
		doc.Warn.Banner(naming("Compare characters a second, since chunks stand in for tokens where the server gave no usage: ", fromChunks)),
		doc.Warn.Banner(naming("PARTIAL, stopped before the plan ended: ", func(s compare.Side) bool { return s.Status == report.Partial })),
		doc.Bad.Banner(naming("The same run appears more than once: ", repeated)),
		doc.Bad.Banner(phrase.If(len(v.Matches) == 0 && len(v.Runs) > 1 && !v.ranked(), "No phases had the same load and cache state, so there are no ratios.")),
	}
}

// hindrances tells of the engines that something held back: of two in full, and of any others by name.
func (v View) hindrances() doc.Banner {
	hindered := slices.DeleteFunc(slices.Clone(v.Runs), func(s compare.Side) bool { return s.Hindrance == "" })
	told := min(len(hindered), 2)
	text := phrase.Join("; ", phrase.Each("; ", hindered[:told], func(s compare.Side) string { return "for " + s.Name + ", " + s.Hindrance }),
		phrase.If(len(hindered) > told, "likewise "+listed(words.Each(hindered[told:], func(s compare.Side) string { return s.Name }))))
	return doc.Warn.Banner(phrase.If(text != "", "The figures understate a server: "+text+"."))
}

// eachRun has a line for each run of which describe says anything.
func (v View) eachRun(describe func(compare.Side) string) (list doc.Pairs) {
	for _, s := range v.Runs {
		list.Add(s.Name, describe(s))
	}
	return list
}

// Identities gives each run's id and digest.
func (v View) Identities() doc.Pairs {
	return v.eachRun(func(s compare.Side) string { return cmp.Or(phrase.Join(", ", s.ID, s.Digest), words.Unknown) })
}

func (v View) methodNote() doc.Note {
	first := v.Runs[0].Name
	_, _, drift := v.Turns()
	return doc.Note(phrase.Join(" ", "Ratios are to "+first+", with "+words.Percent(v.Confidence)+" intervals in brackets.", drift,
		phrase.If(v.published(), "Host names and server messages were left out.")))
}

// Settings tells those that differ from those that some run does not give.
func (v View) Settings() doc.Blocks {
	return doc.Blocks{doc.Section("What differs", v.DifferenceTable(false)), doc.Section("What is unknown", v.DifferenceTable(true))}
}

// DifferenceTable has a row for each setting in which the runs differ, or for each that is only unknown.
func (v View) DifferenceTable(unknown bool) doc.Table {
	t := doc.NewTable("Setting").WithText(words.Each(v.Runs, func(s compare.Side) string { return s.Name })...)
	for _, d := range v.Differences {
		if unknown != (d.Kind == compare.Unknown) {
			continue
		}
		longest := 120
		if d.Setting == "plan_digest" {
			longest = 12
		}
		name := phrase.Join(" in ", strings.TrimPrefix(d.Setting, "settings."), d.Phase)
		t.Add(append([]string{name}, Values(d, longest)...)...)
	}
	return t
}

// Values returns each run's value of a setting, shortened.
func Values(d compare.Difference, longest int) []string {
	short := func(s string) string { return phrase.Shorten(s, longest) }
	return words.Each(d.Values, func(value *string) string { return figure.OrDash(value, short) })
}

// Capacity says what the runs' searches found.
func (v View) Capacity() doc.Blocks {
	var list doc.Pairs
	for _, c := range v.Capacities {
		found := runview.Capacity(c.Capacity, nil)
		// A comparison does not say which of a run's steps are invalid.
		if slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Name == c.Run && s.Status == report.Invalid }) {
			found = "not known: the run is invalid"
		}
		list.Add(c.Run, c.Name+": "+found+phrase.If(c.Objectives != nil, " ("+runview.Objectives(c.Objectives)+")"))
	}
	return doc.Section("Capacity", list)
}

// NotCompared lists the phases that have no counterpart.
func (v View) NotCompared() doc.Blocks {
	var list doc.List
	for _, u := range v.Unmatched {
		why := "no other run has this load and cache state"
		if u.Ambiguous {
			why = "other phases have this load and cache state, but none that is surely its counterpart"
		}
		list.Add(u.Run, u.Phase+" ("+Place(u.Place)+"): "+why+".")
	}
	return doc.Section("Not compared", list)
}

// Answers sets each run's answers against those of the first.
func (v View) Answers() (blocks doc.Blocks) {
	for _, a := range v.Agreement {
		blocks = append(blocks, Agreement(&a.Result, v.Runs[0].Name, a.Run))
	}
	return blocks
}

// Place describes the load and the cache state at which phases are matched.
func Place(p compare.Place) string {
	return phrase.Join(", ", runview.AskedLoad(p.Load), phrase.If(p.Load.NewConnections, "new connections"), string(p.Cache))
}
