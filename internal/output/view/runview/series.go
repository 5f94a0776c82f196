package runview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// BySeries groups the steps of each sweep or search, by rising value, where its first step stood.
// Any other phase is a group of one.
func BySeries(phases []report.Phase) [][]*report.Phase {
	all := make([]*report.Phase, len(phases))
	for i := range phases {
		all[i] = &phases[i]
	}
	groups := group.By(all, func(p *report.Phase) any {
		if p.Plan.Series == nil {
			return p
		}
		return p.Plan.Series.Name
	})
	for _, steps := range groups {
		slices.SortStableFunc(steps, func(a, b *report.Phase) int { return cmp.Compare(a.Plan.Series.Value, b.Plan.Series.Value) })
	}
	return groups
}

// SweepsWorkingSet reports whether a phase is a step of a sweep over working sets.
func SweepsWorkingSet(p *report.Phase) bool {
	return p.Plan.Series != nil && p.Plan.Series.Setting == "working_set"
}

// InWords turns a name such as input_tokens into words.
func InWords(name string) string { return strings.ReplaceAll(name, "_", " ") }

// SettingColumn heads the column of a setting's values.
func SettingColumn(name string) string {
	return cmp.Or(map[string]string{"concurrency": "Users", "rate": "Rate", "input_tokens": "Tokens in",
		"output_tokens": "Tokens out", "working_set": "Working set", "batch": "Batch"}[name], name)
}

// SeriesFacts heads a series, and says what holds for all of its steps.
func SeriesFacts(steps []*report.Phase, capacities []report.Capacity) doc.Blocks {
	s, kind := steps[0].Plan.Series, "Sweep "
	if s.Search {
		kind = "Search "
	}
	var facts doc.Pairs
	for _, c := range capacities {
		if c.Name == s.Name {
			facts.Add("Capacity", Capacity(c, steps))
		}
	}
	facts.Add("Objective", Objectives(steps[0].Plan.Objectives))
	facts.Add("Load", common(steps, func(p *report.Phase) string { return AskedLoad(p.Plan.Load) }))
	facts.Add("Tokens", common(steps, tokenCounts))
	if state := common(steps, cacheState); state != "" {
		facts.Add("Cache", state+" in every step")
	}
	return doc.Blocks{doc.Heading(kind + s.Name + ", by " + InWords(s.Setting)), facts}
}

// common returns the description that all steps with a success share, or nothing.
func common(steps []*report.Phase, describe func(*report.Phase) string) string {
	all := group.Names(steps, func(p *report.Phase) string { return phrase.If(p.Requests.OK > 0, describe(p)) })
	if len(all) != 1 {
		return ""
	}
	return all[0]
}

// InvalidAt reports whether the step at a value is invalid, and so says nothing of the server.
func InvalidAt(steps []*report.Phase, value *float64) bool {
	return value != nil && slices.ContainsFunc(steps, func(p *report.Phase) bool { return p.Plan.Series.Value == *value && p.Timing.Invalid })
}

// Capacity says what a search found. Without its steps, all of them are taken for valid.
func Capacity(c report.Capacity, steps []*report.Phase) string {
	load := func(v float64) string {
		if c.Setting == "rate" {
			return figure.Setting(v) + " requests/s"
		}
		return InWords(c.Setting) + " " + figure.Setting(v)
	}
	switch {
	case InvalidAt(steps, cmp.Or(c.Met, c.Missed)):
		return "not known: the client could not keep up at " + load(*cmp.Or(c.Met, c.Missed))
	case InvalidAt(steps, c.Missed):
		return "at least " + load(*c.Met) + "; the client could not keep up at " + figure.Setting(*c.Missed)
	case c.Met != nil && c.Missed != nil:
		return load(*c.Met) + " met the objective; " + figure.Setting(*c.Missed) + " missed it"
	case c.Met != nil:
		return "at least " + load(*c.Met) + "; no step missed the objective"
	case c.Missed != nil:
		return "not found: even " + load(*c.Missed) + " missed the objective"
	}
	return "not found: no step could be judged"
}

// StepTable has a row for each step of a series.
func StepTable(steps []*report.Phase, marks *figure.Marks) doc.Table {
	if SweepsWorkingSet(steps[0]) {
		return tierTable(steps, marks)
	}
	plan := steps[0].Plan
	load, achieved := []string{"ok", "in flight", "req/s"}, func(p *report.Phase) *float64 { return p.Concurrency.Mean }
	if plan.Load.Scheduled() {
		load, achieved = []string{"ok", "sent/s", "done/s"}, func(p *report.Phase) *float64 { return p.Rate.Achieved }
	}
	t := headlineTable(doc.NewTable(SettingColumn(plan.Series.Setting)).WithFigures(load...).WithFigures(workColumn(steps[0])), steps[0].Requests)
	if plan.Objectives != nil {
		t = t.WithFigures("good")
	}
	for _, p := range steps {
		row := headlineRow(p, steps[0].Requests, &p.Latencies, marks, figure.Setting(p.Plan.Series.Value), figure.Successes(p.Requests), figure.Number(achieved(p)),
			figure.Number(p.Throughput.Requests), workCell(p, p.Throughput, marks))
		if g := p.Goodput; g != nil {
			row = append(row, figure.Percent(g.Share))
		}
		t.Add(row...)
	}
	return t
}

// tierTable shows where each tier of a cache ends.
func tierTable(steps []*report.Phase, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Working set").WithFigures("ok", "TTFT p50", "TTFT p95", "hit rate", "speed-up").WithText("cache")
	for _, p := range steps {
		t.Add(figure.Setting(p.Plan.Series.Value), figure.Successes(p.Requests), marks.Latency(p, metric.TTFT, "p50"), marks.Latency(p, metric.TTFT, "p95"),
			figure.Percent(p.Cache.HitRate), figure.OrDash(p.Cache.Speedup, figure.Factor), cacheState(p))
	}
	return t
}

// StepNotes follows a StepTable with what its rows cannot hold: units, remarks, and each step in full.
func StepNotes(steps []*report.Phase) doc.Blocks {
	units, statesDiffer := phaseNote(steps[0]), common(steps, cacheState) == ""
	if SweepsWorkingSet(steps[0]) { // Its table has the cache states.
		units, statesDiffer = "Working sets in tokens, TTFT in ms.", false
	}
	var remarks doc.List
	var details doc.Blocks
	var marks figure.Marks
	for _, p := range steps {
		remark := phrase.Join("; ",
			phrase.If(p.Timing.Invalid, "INVALID, the client fell behind"),
			phrase.If(p.Goodput != nil && !p.Goodput.Met, "missed the objective"),
			phrase.If(p.Plan.Overloaded, "stopped early, overloaded"),
			phrase.If(p.Throttled, "throttled by a limit"),
			phrase.If(statesDiffer && p.Requests.OK > 0, cacheState(p)),
			phrase.Each("; ", p.Failures, failure))
		if remark != "" {
			remarks.Add("At "+figure.Setting(p.Plan.Series.Value), remark)
		}
		if p.Requests.Sent > 0 {
			details = append(details, doc.Section(p.Name, phaseBlocks(p, &marks, false)))
		}
	}
	return doc.Blocks{units, remarks, doc.Optional("Each step in full", details, marks.Note())}
}
