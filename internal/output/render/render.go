// Package render writes a result in the format that the user asked for. It picks the view that lays
// the result out, or its page, and the writer of that format.
package render

import (
	"io"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/view/historyview"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/output/page"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/gateview"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// Report writes a run's report. As JSON it is the content of report.json.
func Report(w io.Writer, format Format, r *report.Report) error {
	if format == HTML {
		return page.Run(w, r, page.Evidence{})
	}
	return Write(w, format, r, runview.Report)
}

// Comparison writes runs side by side. As JSON it is the content of comparison.json.
func Comparison(w io.Writer, format Format, c *compare.Comparison) error {
	if format == HTML {
		return page.Comparison(w, c, nil)
	}
	return Write(w, format, c, compareview.Comparison)
}

// History writes a history, and more at its end. In text and Markdown it lists every run only if full is set.
func History(w io.Writer, format Format, h *series.History, full bool, more doc.Block) error {
	if format == HTML {
		return page.History(w, h, more)
	}
	return Write(w, format, h, func(h *series.History) *doc.Document {
		d := historyview.History(h, full)
		d.Add(more)
		return d
	})
}

// Verdict writes a gate's verdict, in text and Markdown in short. As JSON it is the content of verdict.json.
func Verdict(w io.Writer, format Format, v *gate.Verdict) error {
	return VerdictOptions{}.Write(w, format, v)
}

// VerdictOptions say more of how a verdict is written.
type VerdictOptions struct {
	// Full has text and Markdown give every rule and note, as the other formats always do.
	Full bool
	// Dir is the folder that the short form names for the rest.
	Dir string
	// Pages has the URL of each run's page, relative to the verdict's, by the run's path.
	Pages map[string]string
}

// Write is Verdict with these options.
func (o VerdictOptions) Write(w io.Writer, format Format, v *gate.Verdict) error {
	switch {
	case format == HTML:
		return page.Verdict(w, v, o.Pages)
	case format == JUnit:
		return gateview.TestCases(v).Write(w)
	case o.Full:
		return Write(w, format, v, gateview.Full)
	}
	return Write(w, format, v, func(v *gate.Verdict) *doc.Document { return gateview.Short(v, o.Dir) })
}
