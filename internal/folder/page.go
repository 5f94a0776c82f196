package folder

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/compare"
	"github.com/assay/assay/internal/render"
	"github.com/assay/assay/internal/telemetry"
	"github.com/assay/assay/internal/timeline"
	"github.com/assay/assay/report"
)

const pageFile = "report.html"

// runPage writes a run's page. It reads the records for a timeline, unless it is given one. What it
// cannot read, the page names and goes without.
func runPage(w io.Writer, dir string, rep *report.Report, seen *timeline.Timeline) error {
	e := render.PageEvidence{Timeline: seen}
	unread := func(what string, err error) {
		if err != nil {
			e.Unread = append(e.Unread, what+" could not be read: "+strings.ReplaceAll(err.Error(), filepath.Clean(dir)+string(filepath.Separator), ""))
		}
	}
	var err error
	if seen == nil {
		e.Timeline, err = timeline.Of(report.Records(dir))
		unread("The requests", err)
	}
	if err == nil && keepsAnswers(rep) {
		answers, err := Answers(dir, rep)
		if unread("The answers", err); err == nil {
			e.Answers = new(answers.Summary())
		}
	}
	e.Telemetry, err = telemetry.Read(dir, render.PagePoints)
	unread("The telemetry", err)
	return render.RunPage(w, rep, e)
}

// comparisonPage writes the page of a stored comparison, with the curves of the runs that it can read.
func comparisonPage(w io.Writer, dir string, c *compare.Comparison) error {
	reports := map[string]*report.Report{}
	for _, run := range c.Runs {
		if filepath.IsLocal(run.Name) {
			reports[run.Name], _ = report.Read(RunDir(dir, run.Name))
		}
	}
	return render.ComparisonPage(w, c, reports)
}
