package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// bySeries groups the steps of each sweep or search, by rising value, where its first step stood.
// Any other phase is a group of one.
func bySeries(phases []report.Phase) [][]*report.Phase {
	var groups [][]*report.Phase
	at := map[string]int{}
	for i := range phases {
		p := &phases[i]
		if s := p.Plan.Series; s != nil {
			if g, seen := at[s.Name]; seen {
				groups[g] = append(groups[g], p)
				continue
			}
			at[s.Name] = len(groups)
		}
		groups = append(groups, []*report.Phase{p})
	}
	for _, g := range at {
		slices.SortStableFunc(groups[g], func(a, b *report.Phase) int { return cmp.Compare(a.Plan.Series.Value, b.Plan.Series.Value) })
	}
	return groups
}

func sweepsWorkingSet(p *report.Phase) bool {
	return p.Plan.Series != nil && p.Plan.Series.Setting == "working_set"
}

// settingName puts the setting of a series in words.
func settingName(name string) string { return strings.ReplaceAll(name, "_", " ") }

// settingColumn heads the column of a setting's values.
func settingColumn(name string) string {
	return cmp.Or(map[string]string{"concurrency": "Users", "rate": "Rate", "input_tokens": "Tokens in",
		"output_tokens": "Tokens out", "working_set": "Working set"}[name], name)
}

func seriesSection(steps []*report.Phase, capacities []report.Capacity, marks *legend) []block {
	first := steps[0]
	s := first.Plan.Series
	var facts pairs
	for _, c := range capacities {
		if c.Name == s.Name {
			facts.add("Capacity", capacity(c, steps))
		}
	}
	facts.add("Objective", objectives(first.Plan.Objectives))
	facts.add("Load", common(steps, func(p *report.Phase) string { return askedLoad(p.Plan.Load) }))
	facts.add("Tokens", common(steps, tokenCounts))
	verdict := common(steps, func(p *report.Phase) string { return cacheState(p.Cache) })
	facts.add("Cache", when(verdict != "", verdict+" in every step"))

	kind, rows, unit := "Sweep ", stepTable, headlineNote(first.Plan.Load)
	if s.Search {
		kind = "Search "
	}
	if sweepsWorkingSet(first) {
		rows, unit = tierTable, "Working sets in tokens, TTFT in ms."
	}
	return section(kind+s.Name+", by "+settingName(s.Setting),
		facts, rows(steps, marks), note(unit), stepRemarks(steps, verdict == "" && !sweepsWorkingSet(first)), stepDetails(steps))
}

// common returns what holds for every step that had a success, or nothing.
func common(steps []*report.Phase, describe func(*report.Phase) string) string {
	shared := ""
	for _, p := range steps {
		if p.Requests.OK == 0 {
			continue
		}
		text := describe(p)
		if shared != "" && text != shared {
			return ""
		}
		shared = text
	}
	return shared
}

// invalidAt reports whether the step at a value is invalid, and so says nothing of the server.
func invalidAt(steps []*report.Phase, value *float64) bool {
	return value != nil && slices.ContainsFunc(steps, func(p *report.Phase) bool { return p.Plan.Series.Value == *value && p.Timing.Invalid })
}

func capacity(c report.Capacity, steps []*report.Phase) string {
	load := func(v float64) string {
		if c.Setting == "rate" {
			return setting(v) + " requests/s"
		}
		return settingName(c.Setting) + " " + setting(v)
	}
	switch {
	case invalidAt(steps, c.Met):
		return "not known: the client could not keep up at " + load(*c.Met)
	case invalidAt(steps, c.Missed) && c.Met == nil:
		return "not known: the client could not keep up at " + load(*c.Missed)
	case invalidAt(steps, c.Missed):
		return "at least " + load(*c.Met) + "; the client could not keep up at " + setting(*c.Missed)
	case c.Met != nil && c.Missed != nil:
		return load(*c.Met) + " met the objective; " + setting(*c.Missed) + " missed it"
	case c.Met != nil:
		return "at least " + load(*c.Met) + "; no step missed the objective"
	case c.Missed != nil:
		return "not found: even " + load(*c.Missed) + " missed the objective"
	}
	return "not found: no step could be judged"
}

func stepTable(steps []*report.Phase, marks *legend) table {
	first := steps[0]
	load, achieved := []string{"ok", "in flight", "req/s"}, func(p *report.Phase) *float64 { return p.Concurrency.Mean }
	if first.Plan.Load.Scheduled() {
		load, achieved = []string{"ok", "sent/s", "done/s"}, func(p *report.Phase) *float64 { return p.Rate.Achieved }
	}
	t := figures(settingColumn(first.Plan.Series.Setting), slices.Concat(load, []string{"output tok/s"}, headlineColumns)...)
	if first.Plan.Objectives != nil {
		t.columns = append(t.columns, column{"good", true})
	}
	for _, p := range steps {
		row := append([]string{setting(p.Plan.Series.Value), okOf(p.Requests), known(achieved(p), words.Number),
			known(p.Throughput.Requests, words.Number), marks.output(known(p.Throughput.OutputTokens, words.Number), p.Tokens.OutputFromChunks > 0)},
			headline(p, &p.Latencies, marks)...)
		if g := p.Goodput; g != nil {
			row = append(row, known(g.Share, words.Percent))
		}
		t.add(row...)
	}
	return t
}

// tierTable shows where each tier of a cache ends.
func tierTable(steps []*report.Phase, marks *legend) table {
	t := figures("Working set", "ok", "TTFT p50", "TTFT p95", "hit rate", "speed-up")
	t.columns = append(t.columns, column{name: "cache"})
	for _, p := range steps {
		t.add(setting(p.Plan.Series.Value), okOf(p.Requests), marks.latency(p, metric.TTFT, "p50"), marks.latency(p, metric.TTFT, "p95"),
			known(p.Cache.HitRate, words.Percent), known(p.Cache.Speedup, factor), cacheState(p.Cache))
	}
	return t
}

// stepRemarks holds what a row of the table cannot.
func stepRemarks(steps []*report.Phase, verdictsDiffer bool) findings {
	var list findings
	for _, p := range steps {
		parts := []string{
			when(p.Timing.Invalid, "INVALID, the client fell behind"),
			when(p.Goodput != nil && !p.Goodput.Met, "missed the objective"),
			when(p.Plan.Overloaded, "stopped early, overloaded"),
			when(p.Throttled, "throttled by a limit"),
			when(verdictsDiffer && p.Requests.OK > 0, cacheState(p.Cache)),
		}
		for _, f := range p.Failures {
			parts = append(parts, failure(f))
		}
		if text := join("; ", parts...); text != "" {
			list = append(list, finding{"At " + setting(p.Plan.Series.Value), text})
		}
	}
	return list
}

func stepDetails(steps []*report.Phase) fold {
	var marks legend
	details := fold{summary: "Each step in full", pageOnly: true}
	for _, p := range steps {
		if p.Requests.Sent > 0 {
			details.blocks = append(details.blocks, section(p.Name, phaseBlocks(p, &marks, true)...)...)
		}
	}
	details.blocks = append(details.blocks, marks.note())
	return details
}
