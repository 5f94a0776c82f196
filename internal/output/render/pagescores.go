package render

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// mostScores is the number of rows that leave room for the checks on the first screen.
const mostScores = 3

func runScores(r *report.Report, plain []*report.Phase, series [][]*report.Phase, marks *legend) scores {
	var rows scores
	for _, steps := range series {
		rows = append(rows, seriesScores(steps, r.Capacities, marks)...)
	}
	for _, p := range plain {
		if p.Requests.OK > 0 {
			rows = append(rows, phaseScore(p.Name, p, marks))
		}
	}
	if more := len(rows) - mostScores; more > 1 {
		rows = append(rows[:mostScores], scoreRow{About: words.Count(more) + " more phases are below."})
	}
	return rows
}

// seriesScores shows the two steps that tell most: the lowest, and the one at capacity, the last
// within the objective, the one with the most throughput or, where the setting is not a load, the highest.
func seriesScores(steps []*report.Phase, capacities []report.Capacity, marks *legend) scores {
	good := slices.DeleteFunc(slices.Clone(steps), func(p *report.Phase) bool { return p.Requests.OK == 0 })
	if len(good) == 0 {
		return nil
	}
	last, why := good[len(good)-1], "Highest step: "
	if step, words := capacityScore(steps, capacities); step != nil {
		last, why = step, words
	} else if missed := slices.IndexFunc(steps, func(p *report.Phase) bool { return p.Goodput != nil && !p.Goodput.Met }); missed > 0 && steps[missed-1].Requests.OK > 0 {
		last, why = steps[missed-1], "Last within the objective: "
	} else if sweepsLoad(last.Plan.Series.Setting) {
		work, _ := stepWork(good)
		last, why = slices.MaxFunc(good, func(a, b *report.Phase) int { return cmp.Compare(orNaN(work(a)), orNaN(work(b))) }), "Most throughput: "
	}
	rows := scores{phaseScore(why+stepName(last), last, marks)}
	if good[0] != last {
		rows = append(scores{phaseScore("Lowest step: "+stepName(good[0]), good[0], marks)}, rows...)
	}
	return rows
}

// capacityScore returns the step that shows a search's outcome, if any does, and the words before its name.
func capacityScore(steps []*report.Phase, capacities []report.Capacity) (*report.Phase, string) {
	for _, c := range capacities {
		at := slices.IndexFunc(steps, func(p *report.Phase) bool {
			value := cmp.Or(c.Met, c.Missed)
			return value != nil && p.Plan.Series.Name == c.Name && p.Plan.Series.Value == *value && p.Requests.OK > 0
		})
		switch {
		case at < 0:
		case steps[at].Timing.Invalid:
			return steps[at], "Capacity not known: the client could not keep up at "
		case c.Met != nil:
			return steps[at], "Capacity: " + when(c.Missed == nil || invalidAt(steps, c.Missed), "at least ")
		}
	}
	return nil, ""
}

// countsTokens is false too where chunks were counted for want of usage, since a chunk may hold many tokens.
func countsTokens(p *report.Phase) bool {
	return p.Throughput.OutputTokens != nil && p.Tokens.OutputFromChunks == 0
}

func phaseScore(name string, p *report.Phase, marks *legend) scoreRow {
	ttft, e2e := waitMetrics(p.Plan.Load)
	latency := func(label string, m *metric.Metric) tile {
		if m.In(p).Count == 0 {
			return tile{Label: label, Value: unknown, Detail: "not measured"}
		}
		return tile{label, marks.latency(p, m, "p50"), "ms", "p95 " + marks.latency(p, m, "p95") + " · p99 " + marks.latency(p, m, "p99")}
	}
	work := tile{"Throughput", known(p.Throughput.OutputTokens, words.Number), "tokens/s", phrase("%s requests/s", p.Throughput.Requests, words.Number)}
	if !countsTokens(p) {
		work = tile{"Throughput", known(p.Throughput.Requests, words.Number), when(p.Throughput.Requests != nil, "requests/s"), "tokens/s unknown"}
	}
	plan := when(p.Plan.Load.Scheduled(), " from plan")
	lengths := join(", ", phrase("%s tokens in", perRequest(p.Tokens.Input, p.Requests), tokens),
		when(p.Tokens.OutputFromChunks == 0, phrase("%s"+when(p.Tokens.Input == nil, " tokens")+" out", perRequest(p.Tokens.Output, p.Requests), tokens)))
	return scoreRow{Name: shorten(name, longestTitle),
		About: join(" · ", when(p.Timing.Invalid, "INVALID"), when(p.Plan.Series == nil || p.Plan.Series.Setting != "concurrency", askedLoad(p.Plan.Load)), when(string(p.Cache.Intent) != name, string(p.Cache.Intent)), lengths,
			phrase("first token %s as fast as cold", p.Cache.Speedup, factor),
			phrase("objective %s", p.Goodput, func(g report.Goodput) string { return outcome(g.Met) })),
		Tiles: []tile{latency("Median TTFT"+plan, ttft), latency("Median ITL", metric.ITL), latency("Median E2E"+plan, e2e), work}}
}
