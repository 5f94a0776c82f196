package show

import (
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/render"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/page"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
)

// StoredPage writes the page that a run's folder keeps. seen is as for runPage.
func StoredPage(w io.Writer, dir string, rep *report.Report, seen *timeline.Timeline) error {
	return runPage(w, dir, rep, page.Evidence{Timeline: seen, Undiagnosed: !quickToDiagnose(dir), Links: madeFor(dir, &rep.Run)})
}

// madeFor links to the page that will be written once the run is signed: that of its comparison, or of its duel's verdict.
func madeFor(dir string, run *report.Run) html.Links {
	switch turns := run.Interleaving; {
	case filepath.Base(filepath.Dir(dir)) == folder.RunsFolder && (turns != nil || run.Redacted):
		return html.Links{{Text: "The comparison that holds this run", URL: "../../" + folder.PageFile}}
	case turns != nil && len(turns.Looks) > 0:
		return html.Links{{Text: "The verdict of this duel", URL: "../verdict/" + folder.PageFile}}
	}
	return nil
}

// quickToDiagnose reports whether a run is small enough to be diagnosed as it ends. A diagnosis reads
// the records twice, and keeps much of the telemetry in memory.
func quickToDiagnose(dir string) bool {
	for name, most := range map[string]int64{"requests.jsonl": 32 << 20, telemetry.File: 4 << 20} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() > most {
			return false
		}
	}
	return true
}

// runPage writes a run's page. It reads the records for a timeline, unless e has one. What it
// cannot read, the page names and goes without.
func runPage(w io.Writer, dir string, rep *report.Report, e page.Evidence) error {
	read := func(what string, err error) bool {
		if err != nil { // The page may be published, so it does not say where the folder was.
			e.Unread = append(e.Unread, what+" could not be read: "+strings.ReplaceAll(err.Error(), filepath.Clean(dir)+string(filepath.Separator), ""))
		}
		return err == nil
	}
	var err error
	if e.Timeline == nil {
		e.Timeline, err = timeline.Of(report.Records(dir))
	}
	if read("The requests", err) && folder.KeepsAnswers(rep) {
		if answers, err := folder.Answers(folder.RunOf(dir, rep)); read("The answers", err) {
			e.Answers = new(answers.Summary())
		}
	}
	e.Evidence, err = evidence.Read(dir, page.MostPoints)
	read("Some evidence", err)
	if !e.Undiagnosed && len(e.Unread) == 0 {
		run, err := folder.ReadRunWithEvidence(dir)
		if err == nil {
			e.Diagnosis, err = diagnose.Explain(run, nil, diagnose.Options{})
		}
		read("What a diagnosis needs", err)
	}
	return page.Run(w, rep, e)
}

// StoredComparison writes the page that a comparison's folder keeps, which links to those of its runs.
func StoredComparison(w io.Writer, dir string, c *compare.Comparison) error {
	return comparisonPage(w, dir, c, true)
}

// comparisonPage writes the page of a stored comparison, with the curves of the runs that it can read.
func comparisonPage(w io.Writer, dir string, c *compare.Comparison, linked bool) error {
	runs := map[string]page.RunPage{}
	for _, run := range c.Runs {
		if own := folder.RunDir(dir, run.Name); filepath.IsLocal(run.Name) {
			rep, _ := report.Read(own)
			runs[run.Name] = page.RunPage{Report: rep, URL: phrase.If(linked, link(dir, filepath.Join(own, folder.PageFile)))}
		}
	}
	return page.Comparison(w, c, runs)
}

// StoredVerdict writes a form of a verdict that was just given, for the folder dir. Its page links to
// those of its runs. A page that is printed has no links, since nobody knows where it will be put.
func StoredVerdict(w io.Writer, format render.Format, dir string, v *gate.Verdict) error {
	pages := map[string]string{}
	for _, run := range v.Runs() {
		pages[run.Path] = link(dir, filepath.Join(run.Path, folder.PageFile))
	}
	return render.VerdictOptions{Pages: pages}.Write(w, format, v)
}

// link returns the URL of a file, relative to a folder. It is empty if there is no such file.
func link(dir, file string) string {
	from, dirErr := filepath.Abs(dir)
	to, fileErr := filepath.Abs(file)
	path, err := filepath.Rel(from, to)
	if _, statErr := os.Stat(to); errors.Join(dirErr, fileErr, err, statErr) != nil {
		return ""
	}
	return (&url.URL{Path: filepath.ToSlash(path)}).String()
}
