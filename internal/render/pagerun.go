package render

import (
	"cmp"
	"io"
	"slices"

	"github.com/assay/assay/internal/agreement"
	"github.com/assay/assay/internal/telemetry"
	"github.com/assay/assay/internal/timeline"
	"github.com/assay/assay/report"
)

// PageEvidence is what a run's page shows beyond its report. Any of it may be missing.
type PageEvidence struct {
	Timeline *timeline.Timeline
	Answers  *agreement.Summary
	// Telemetry has at most PagePoints points in a series.
	Telemetry *telemetry.Timeline
	// Unread says which files could not be read, and why.
	Unread []string
}

// RunPage writes a run as one self-contained HTML page.
func RunPage(w io.Writer, r *report.Report, e PageEvidence) error {
	d := &document{title: join(": ", "Assay report", join(", ", r.Run.Target.Model, r.Run.Scenario))}
	var plain []*report.Phase
	var series [][]*report.Phase
	for _, group := range bySeries(r.Phases) {
		if group[0].Plan.Series == nil {
			plain = append(plain, group[0])
		} else {
			series = append(series, group)
		}
	}
	found := findingList(slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return saidAbove(r, f) }))
	for _, why := range e.Unread {
		found = append(found, finding{"not shown", why})
	}

	var top, marks legend
	d.add(simulatedBanner(r.Run.Engine.Simulated), statusBanner(r), runScores(r, plain, series, &top), top.note(), runChecks(r))
	var curves, sweeps, tables []block
	var coloured []*report.Phase
	groups := withTwins(plain)
	if len(groups) == 1 && len(series) == 0 {
		coloured = groups[0]
	}
	for _, group := range groups {
		curves = append(curves, phaseCurves(group))
	}
	for _, steps := range series {
		sweeps = append(sweeps, sweepBlocks(steps, r.Capacities)...)
		curves = append(curves, stepCurves(steps, r.Capacities))
	}
	for _, p := range plain {
		tables = append(tables, phaseSection(p, &marks)...)
	}
	var own legend
	d.add(chapter{Short: "Sweep", Title: "Latency against load"}.part(sweeps...)...)
	d.add(chapter{"Latency", "Latency by percentile", percentileLead}.part(append(curves, cacheTable(r.Phases, &own), own.note())...)...)
	d.add(timeChapter(r, e, coloured)...)
	d.add(stageChapter(r)...)
	d.add(slowestChapter(r, e.Timeline)...)
	d.add(chapter{Short: "Findings", Title: "Findings"}.part(found)...)
	d.add(chapter{Short: "Figures", Title: "All the figures"}.part(append(tables, marks.note())...)...)
	if e.Answers != nil {
		d.add(section("Answers", answerFacts(*e.Answers))...)
	}
	d.add(configurationChapter(r)...)
	d.add(chapter{Short: "Reproduce", Title: "Verify and reproduce"}.part(runCommands(r)...)...)
	d.add(fold{summary: "What the figures mean", blocks: []block{glossary}})
	return writePage(w, runMasthead(r), d)
}

// longestTitle keeps a name from filling the first screen. The configuration has it in full.
const longestTitle = 90

func runMasthead(r *report.Report) *masthead {
	run := &r.Run
	facts := []string{when(run.Scenario != "", "Scenario "+run.Scenario), join(" ", run.Target.Name, run.Target.URL),
		when(!run.Started.IsZero(), run.Started.UTC().Format("2006-01-02 15:04 UTC")), labelList(run.Labels)}
	return &masthead{Kind: "Assay report", Facts: mastheadFacts(facts...),
		Title: join(" on ", shorten(run.Target.Model, longestTitle), shorten(engineName(run.Engine), longestTitle))}
}

func mastheadFacts(facts ...string) []string {
	var all []string
	for _, f := range facts {
		if f != "" {
			all = append(all, shorten(f, longestMessage))
		}
	}
	return all
}

func configurationChapter(r *report.Report) []block {
	var facts pairs
	var settings fold
	for _, kv := range slices.Concat(overview(r, 0), configuration(&r.Run)) {
		if kv.key == "Settings" {
			settings = fold{summary: "The scenario's settings", blocks: []block{commands{{Lines: []string{kv.value}}}}}
		} else {
			facts = append(facts, kv)
		}
	}
	return chapter{Short: "Configuration", Title: "Configuration"}.part(facts, settings)
}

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
		rows = append(rows[:mostScores], scoreRow{About: count(more) + " more phases are below."})
	}
	return rows
}

// seriesScores shows the two steps that tell most: the lowest, and the one at capacity, at the
// highest throughput or, where the setting is not a load, the highest.
func seriesScores(steps []*report.Phase, capacities []report.Capacity, marks *legend) scores {
	good := slices.DeleteFunc(slices.Clone(steps), func(p *report.Phase) bool { return p.Requests.OK == 0 })
	if len(good) == 0 {
		return nil
	}
	last, why := good[len(good)-1], "Highest step"
	if c := capacityStep(good, capacities); c != nil {
		last, why = c, "Capacity"
		if slices.ContainsFunc(capacities, func(found report.Capacity) bool { return found.Phase == c.Name && found.Missed == nil }) {
			why = "Capacity of at least"
		}
	} else if sweepsLoad(last.Plan.Series.Setting) {
		work, _ := stepWork(good)
		last, why = slices.MaxFunc(good, func(a, b *report.Phase) int { return cmp.Compare(orNaN(work(a)), orNaN(work(b))) }), "Most throughput"
	}
	rows := scores{phaseScore(why+": "+stepName(last), last, marks)}
	if good[0] != last {
		rows = append(scores{phaseScore("Lowest step: "+stepName(good[0]), good[0], marks)}, rows...)
	}
	return rows
}

func phaseScore(name string, p *report.Phase, marks *legend) scoreRow {
	ttft, e2e := waits(&p.Latencies, p.Plan.Load)
	latency := func(label string, s report.Summary) tile {
		if s.Count == 0 {
			return tile{Label: label, Value: unknown, Detail: "not measured"}
		}
		return tile{label, marks.stat(s, "p50"), "ms", "p95 " + marks.stat(s, "p95") + " · p99 " + marks.stat(s, "p99")}
	}
	work := tile{"Throughput", known(p.Throughput.OutputTokens, number), "tokens/s", phrase("%s requests/s", p.Throughput.Requests, number)}
	if p.Throughput.OutputTokens == nil {
		work = tile{"Throughput", known(p.Throughput.Requests, number), when(p.Throughput.Requests != nil, "requests/s"), "tokens/s unknown"}
	}
	plan := when(p.Plan.Load.Scheduled(), " from plan")
	lengths := join(", ", phrase("%s tokens in", perRequest(p.Tokens.Input, p.Requests), tokens), phrase("%s out", perRequest(p.Tokens.Output, p.Requests), tokens))
	return scoreRow{Name: shorten(name, longestTitle),
		About: join(" · ", when(p.Plan.Series == nil || p.Plan.Series.Setting != "concurrency", askedLoad(p.Plan.Load)), when(string(p.Cache.Intent) != name, string(p.Cache.Intent)), lengths,
			phrase("first token %s as fast as cold", p.Cache.Speedup, factor),
			phrase("objective %s", p.Goodput, func(g report.Goodput) string { return outcome(g.Met) })),
		Tiles: []tile{latency("Median TTFT"+plan, ttft), latency("Median ITL", p.ITL), latency("Median E2E"+plan, e2e), work}}
}
