// Package save finishes the folders that Assay writes: it adds their pages, and signs them.
package save

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/show"
	"github.com/assay/assay/report"
)

// Run adds the page to a run whose report was just computed, and signs it. A caller that fed each
// record to a timeline gives it, which spares reading them again; another gives nil.
func Run(ctx context.Context, dir string, rep *report.Report, seen *timeline.Timeline, signer *keys.Signer) error {
	// A nearly full disk may have room for a signature, and none for the page.
	pageErr := writeFile(dir, folder.PageFile, func(w io.Writer) error { return show.StoredPage(w, dir, rep, seen) })
	if _, err := signer.Sign(ctx, dir, folder.Run.Predicate()); err != nil {
		return fmt.Errorf("the run is not signed, which assay sign can mend: %w", err)
	}
	if pageErr != nil {
		return fmt.Errorf("the run is signed without its page, which assay show --format html can make: %w", pageErr)
	}
	return nil
}

// Comparison adds the table and the page to a folder that holds the runs, and signs it.
func Comparison(ctx context.Context, dir string, runs []analysis.Run, given compare.Given, signer *keys.Signer) (*compare.Comparison, error) {
	c, err := compare.BuildWith(runs, given)
	if err != nil {
		return nil, err
	}
	if err := writeFile(dir, folder.ComparisonFile, func(w io.Writer) error { return render.Comparison(w, render.JSON, c) }); err != nil {
		return nil, err
	}
	if err := writeFile(dir, folder.PageFile, func(w io.Writer) error { return show.StoredComparison(w, dir, c) }); err != nil {
		return nil, err
	}
	_, err = signer.Sign(ctx, dir, folder.Comparison.Predicate())
	return c, err
}

// Verdict writes a verdict in each of its forms into a new folder, and signs it.
func Verdict(ctx context.Context, dir string, v *gate.Verdict, signer *keys.Signer) error {
	dir = filepath.Clean(dir) // as CheckOut saw it
	if err := report.CheckFree(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	forms := map[string]render.Format{
		folder.VerdictFile: render.JSON, folder.VerdictMarkdownFile: render.Markdown, "junit.xml": render.JUnit, folder.PageFile: render.HTML,
	}
	for name, format := range forms {
		if err := writeFile(dir, name, func(w io.Writer) error { return show.StoredVerdict(w, format, dir, v) }); err != nil {
			return err
		}
	}
	_, err := signer.Sign(ctx, dir, folder.Verdict.Predicate())
	return err
}
