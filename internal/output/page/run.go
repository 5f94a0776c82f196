package page

import (
	"io"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// Evidence is what a run's page shows beyond its report. Any of it may be missing.
type Evidence struct {
	Timeline *timeline.Timeline
	Answers  *agreement.Summary
	// Evidence has at most MostPoints points in a series of its telemetry.
	evidence.Evidence
	Diagnosis *diagnose.Diagnosis
	// Undiagnosed is set where the run was too large to be diagnosed at once.
	Undiagnosed bool
	// Links lead to the comparison or the verdict that the run was made for.
	Links html.Links
	// Unread says which files could not be read, and why.
	Unread []string
}

// Run writes the page of a run.
func Run(w io.Writer, r *report.Report, e Evidence) error {
	var (
		single                 []*report.Phase // those of no series
		series                 [][]*report.Phase
		curves, sweeps, tables doc.Blocks
		// Each part explains its own marks.
		scoreMarks, cacheMarks, tableMarks figure.Marks
	)
	for _, phases := range runview.BySeries(r.Phases) {
		if phases[0].Plan.Series == nil {
			single = append(single, phases[0])
			tables = append(tables, runview.Phase(phases[0], &tableMarks))
		} else {
			series = append(series, phases)
			sweeps = append(sweeps, sweepBlocks(phases, r.Capacities))
		}
	}
	charted := chartGroups(single)
	for _, phases := range charted {
		curves = append(curves, phaseCurves(phases, func(p *report.Phase) string { return p.Name }))
	}
	for _, steps := range series {
		curves = append(curves, phaseCurves(chiefSteps(steps, r.Capacities), stepName))
	}
	var coloured []*report.Phase // Colours name phases throughout the page only if one chart has them all.
	if len(charted) == 1 && len(series) == 0 {
		coloured = charted[0]
	}
	var diagnosis doc.Pairs
	if e.Diagnosis != nil && len(e.Diagnosis.Causes) > 0 {
		diagnosis.Add("Diagnosis", e.Diagnosis.Summary)
	}
	findings := runview.Findings(r)
	findings.Add("not shown", e.Unread...)

	run := &r.Run
	d := doc.New(phrase.Join(": ", "Assay report", phrase.Join(", ", run.Target.Model, run.Scenario)),
		runview.SimulatedBanner(run.Engine.Simulated), runview.StatusBanner(r), runview.Answer(r), doc.Warn.Banner(runview.Hindrance(e.Telemetry)),
		runScores(r, single, series, &scoreMarks), scoreMarks.Note(), runChecks(r), e.Links, diagnosis,
		chapter("Sweep", "Latency against load", "", sweeps),
		chapter("Latency", "Latency by percentile", percentileLead, curves, runview.CacheTable(r.Phases, &cacheMarks), cacheMarks.Note()),
		chapter("Economics", "Economics", "", runview.Economics(r)),
		timeChapter(r, e, coloured), stageChapter(r), slowestChapter(r, e.Timeline),
		chapter("Findings", "Findings", "", findings),
		chapter("Diagnosis", "Diagnosis", "", diagnosisBlocks(e)),
		chapter("Figures", "All the figures", "", tables, tableMarks.Note()))
	if e.Answers != nil {
		d.Add(doc.Section("Answers", runview.Answers(*e.Answers).Blocks))
	}
	d.Add(configurationChapter(r, e.Evidence), ending(runview.Streamed(r), runCommands(r)))
	return html.Write(w, &html.Masthead{
		Kind:  "Assay report",
		Title: phrase.Join(" on ", phrase.Shorten(run.Target.Model, longestTitle), phrase.Shorten(runview.Engine(run.Engine.Name, run.Engine.Version), longestTitle)),
		Facts: mastheadFacts(phrase.If(run.Scenario != "", "Scenario "+run.Scenario), phrase.Join(" ", run.Target.Name, run.Target.URL),
			figure.Date(run.Started), runview.Labels(run.Labels)),
	}, d)
}

func diagnosisBlocks(e Evidence) doc.Block {
	d := e.Diagnosis
	if d == nil {
		return doc.Note(phrase.If(e.Undiagnosed,
			"A run of this size is not diagnosed as it ends. Run assay explain DIR, or assay show DIR --format html for this page with it."))
	}
	symptoms := doc.Block(doc.Section("Symptoms", runview.Symptoms(d)))
	if len(d.Symptoms) > 3 && len(d.Causes) > 0 { // The causes must not be far down.
		symptoms = doc.Folded(words.Plural(len(d.Symptoms), "symptom"), runview.Symptoms(d))
	}
	return doc.Blocks{doc.Paragraph(d.Summary), symptoms, runview.Causes(d)}
}

func configurationChapter(r *report.Report, e evidence.Evidence) doc.Blocks {
	facts := append(runview.Overview(r, 0), runview.Configuration(&r.Run)...)
	var folds doc.Blocks
	if settings := runview.CompactJSON(r.Run.Settings); settings != "" {
		folds = append(folds, doc.Folded("The scenario's settings", html.Commands{command("", settings)}))
	}
	if e.Config != nil {
		facts = append(facts, runview.ConfigGist(e.Config, "Engine's settings")...)
		folds = append(folds, doc.Optional("Every recorded setting", runview.Config(e.Config).Blocks))
	}
	return chapter("Configuration", "Configuration", "", facts, folds, runview.Probes(e.Probes))
}
