// Package show reads a folder and writes it out afresh. It verifies nothing.
package show

import (
	"cmp"
	"errors"
	"io"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/export"
	"github.com/assay/assay/internal/output/page"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/historyview"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
)

// Folder shows a run, a comparison or a verdict. Each has a short form, which full turns off.
func Folder(w io.Writer, format render.Format, dir string, full bool) error {
	kind, err := folder.KindOf(dir)
	if err != nil {
		return err
	}
	switch kind {
	case folder.Comparison:
		c, err := folder.ReadComparison(dir)
		if err != nil {
			return unreadable(err)
		}
		return Comparison(w, format, dir, c, full)
	case folder.Entry:
		e, err := folder.ReadEntry(dir)
		if err != nil {
			return unreadable(err)
		}
		return render.Write(w, format, e, historyview.Entry)
	case folder.Verdict:
		v, err := folder.ReadVerdict(dir)
		if err != nil {
			return unreadable(err)
		}
		return render.VerdictOptions{Full: full, Dir: dir}.Write(w, format, v)
	}
	rep, err := report.Read(dir)
	if err == nil {
		err = Run(w, format, dir, rep, full)
	}
	return unreadable(err)
}

// unreadable takes the distrust out of an error. Where nothing is verified, a damaged folder is only
// one that cannot be read.
func unreadable(err error) error {
	if folder.NotTrusted(err) {
		return errors.New(err.Error())
	}
	return err
}

// Run shows a run's report, the gist of its evidence, and what its kept answers show. As text, that is
// one screen unless full is set.
func Run(w io.Writer, format render.Format, dir string, rep *report.Report, full bool) error {
	switch format {
	case render.HTML:
		return runPage(w, dir, rep, page.Evidence{})
	case render.JSON:
		return render.Report(w, format, rep)
	}
	// The figures stand without the evidence, so what cannot be read is only noted.
	e, unread := evidence.Read(dir, 0)
	screen := runview.Screen{Dir: dir, Telemetry: e.Telemetry, Unread: unread}
	var unanswered error
	if folder.KeepsAnswers(rep) {
		var answers agreement.Answers
		if answers, unanswered = folder.Answers(folder.RunOf(dir, rep)); unanswered == nil {
			screen.Answers = new(answers.Summary())
		}
	}
	layout := screen.Brief
	if full || format == render.Markdown {
		layout = func(r *report.Report) *doc.Document {
			d := runview.Report(r)
			d.Add(runview.Evidence(e, unread).Blocks)
			if screen.Answers != nil {
				d.Add(doc.Section("Answers", runview.Answers(*screen.Answers).Blocks))
			}
			return d
		}
	}
	return cmp.Or(render.Write(w, format, rep, layout), unanswered)
}

// Comparison shows one that is stored in dir, unless that is empty. As text, it is one screen unless full is set.
func Comparison(w io.Writer, format render.Format, dir string, c *compare.Comparison, full bool) error {
	switch {
	case format == render.CSV:
		return export.ComparisonCSV(w, c)
	case format == render.HTML && dir != "":
		return comparisonPage(w, dir, c, false)
	case (format == render.Text || format == "") && !full:
		return render.Write(w, format, c, func(c *compare.Comparison) *doc.Document { return compareview.Brief(c, dir) })
	}
	return render.Comparison(w, format, c)
}

// Export writes a run, or one phase of it, in another tool's format.
func Export(w io.Writer, write export.Writer, dir, phase string) error {
	run, err := folder.ReadRun(dir)
	if err == nil && phase != "" {
		run, err = export.Only(run, phase)
	}
	if err == nil {
		err = write(w, run)
	}
	return unreadable(err)
}

// Telemetry shows a run's telemetry, with at most so many points to a series.
func Telemetry(w io.Writer, format render.Format, dir string, points int) error {
	if err := folder.Run.Check(dir); err != nil {
		return err
	}
	t, err := telemetry.Read(dir, points)
	if err != nil {
		return err
	} else if t == nil {
		return errors.New(dir + " has no telemetry, as after --no-telemetry")
	}
	return render.Write(w, format, t, runview.Telemetry)
}

// Config shows a run's configuration.
func Config(w io.Writer, format render.Format, dir string) error {
	if err := folder.Run.Check(dir); err != nil {
		return err
	}
	c, err := setup.Read(dir)
	if err != nil {
		return err
	} else if c == nil {
		return errors.New(dir + " has no recorded configuration")
	}
	return render.Write(w, format, c, runview.Config)
}
