package render

import (
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/report"
)

// PageEvidence is what a run's page shows beyond its report. Any of it may be missing.
type PageEvidence struct {
	Timeline *timeline.Timeline
	Answers  *agreement.Summary
	// Evidence has at most PagePoints points in a series of its telemetry.
	evidence.Evidence
	Diagnosis *diagnose.Diagnosis
	// Undiagnosed is set where the run was too large to be diagnosed at once.
	Undiagnosed bool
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
	var top, marks legend
	d.add(simulatedBanner(r.Run.Engine.Simulated), statusBanner(r), runScores(r, plain, series, &top), top.note(), runChecks(r))
	if e.Diagnosis != nil && len(e.Diagnosis.Causes) > 0 {
		d.add(pairs{{"Diagnosis", e.Diagnosis.Summary}})
	}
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
	d.add(findingsChapter(r, e)...)
	d.add(diagnosisChapter(e)...)
	d.add(chapter{Short: "Figures", Title: "All the figures"}.part(append(tables, marks.note())...)...)
	if e.Answers != nil {
		d.add(section("Answers", answerFacts(*e.Answers))...)
	}
	d.add(configurationChapter(r, e.Evidence)...)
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

func findingsChapter(r *report.Report, e PageEvidence) []block {
	found := findingList(slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return saidAbove(r, f) }))
	for _, why := range e.Unread {
		found = append(found, finding{"not shown", why})
	}
	return chapter{Short: "Findings", Title: "Findings"}.part(found)
}

func diagnosisChapter(e PageEvidence) []block {
	c := chapter{Short: "Diagnosis", Title: "Diagnosis"}
	if e.Diagnosis == nil {
		return c.part(note(when(e.Undiagnosed, "A run of this size is not diagnosed as it ends. Run assay explain DIR, or assay show DIR --format html for this page with it.")))
	}
	// Its banners are the summary, and what the top of the page has said already.
	blocks := slices.DeleteFunc(diagnosisDocument(e.Diagnosis).blocks, func(b block) bool { _, ok := b.(banner); return ok })
	if len(e.Diagnosis.Symptoms) > 3 && len(e.Diagnosis.Causes) > 0 && blocks[0] == heading("Symptoms") { // The causes must not be far down.
		blocks = slices.Replace(blocks, 0, 2, block(fold{summary: words.Plural(len(e.Diagnosis.Symptoms), "symptom"), blocks: []block{blocks[1]}}))
	}
	return c.part(slices.Insert(blocks, 0, block(paragraph(e.Diagnosis.Summary)))...)
}

func configurationChapter(r *report.Report, e evidence.Evidence) []block {
	var facts pairs
	var folds []block
	for _, kv := range slices.Concat(overview(r, 0), configuration(&r.Run)) {
		if kv.key == "Settings" {
			folds = append(folds, fold{summary: "The scenario's settings", blocks: []block{commands{{Lines: []string{kv.value}}}}})
		} else {
			facts = append(facts, kv)
		}
	}
	if e.Config != nil {
		for _, b := range configGist(e.Config) {
			gist, _ := b.(pairs)
			for _, kv := range gist {
				facts.add(strings.Replace(kv.key, "Engine", "Engine's settings", 1), kv.value)
			}
		}
		folds = append(folds, fold{summary: "Every recorded setting", blocks: configDocument(e.Config).blocks, pageOnly: true})
	}
	for _, p := range e.Probes {
		folds = append(folds, section("Storage probe of "+p.Started.UTC().Format("2006-01-02 15:04 UTC"), probeBlocks(p)...)...)
	}
	return chapter{Short: "Configuration", Title: "Configuration"}.part(slices.Insert(folds, 0, block(facts))...)
}
