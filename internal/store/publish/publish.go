// Package publish writes runs again for publication, without host names, paths or the server's messages.
package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// Runs writes each run into the comparison's folder out, signs it anew, and returns the new runs, and
// what may be published of the settings that did not start.
func Runs(ctx context.Context, runs []analysis.Run, unstarted []compare.Unstarted, out string, signer *keys.Signer) ([]analysis.Run, []compare.Unstarted, error) {
	var names []string
	var settings []*report.Run
	for _, run := range runs {
		names = append(names, run.Name)
		settings = append(settings, new(run.Report.Run))
	}
	for _, u := range unstarted {
		if !slices.Contains(names, u.Name) {
			names = append(names, u.Name)
		}
		settings = append(settings, &report.Run{Target: report.Target{URL: u.URL, Start: u.Start, Matrix: u.Matrix}})
	}
	// One run's labels may name another's host.
	h := hostsOf(settings...)
	models := modelTags{hosts: h.qualified(), public: map[string]string{}}
	published := slices.Clone(runs)
	public := h.redactNames(names)
	unstarted = slices.Clone(unstarted)
	for i, u := range unstarted {
		s := settings[len(runs)+i]
		h.redactRun(s)
		unstarted[i] = compare.Unstarted{Name: public[slices.Index(names, u.Name)], Start: s.Target.Start, Matrix: s.Target.Matrix, Cause: leftOut}
	}
	for i, name := range public[:len(runs)] {
		run, to := &published[i], folder.RunDir(out, name)
		h.redactRun(settings[i])
		rep, err := rewrite(run.Path, to, *settings[i], run.Report, h, models)
		if err == nil {
			run.Config, err = setup.Read(to)
		}
		if err == nil {
			err = save.Run(ctx, to, rep, nil, signer)
		}
		if err == nil {
			run.Digest, err = signing.Digest(ctx, to)
		}
		if err != nil {
			return nil, nil, err
		}
		run.Path, run.Name, run.Report = to, name, rep
	}
	return published, unstarted, nil
}

func rewrite(from, to string, settings report.Run, old *report.Report, h hosts, models modelTags) (*report.Report, error) {
	w, err := report.Create(to, settings)
	if err != nil {
		return nil, err
	}
	err = declarePhases(from, w)
	for rec, readErr := range report.Records(from) {
		if err = cmp.Or(err, readErr); err != nil {
			break
		}
		redactRecord(rec)
		models.redact(rec.Tags)
		err = w.Append(rec)
	}
	err = cmp.Or(err, w.CopyStages(from), evidence.Publish(from, to, h.scrub))
	// Findings that follow from the records are made again; the others keep their codes.
	var kept []report.Finding
	if again, err := w.Summary(); err == nil {
		kept = slices.DeleteFunc(slices.Clone(old.Findings), func(f report.Finding) bool {
			return slices.ContainsFunc(again.Findings, func(g report.Finding) bool { return g.Code == f.Code && g.Phase == f.Phase })
		})
	}
	rep, finishErr := w.Finish(redactMessage(old.Stopped), redactFindings(kept)...)
	return rep, cmp.Or(err, finishErr)
}

// declarePhases goes by the run's log of phases, since its report lacks those that were skipped.
func declarePhases(from string, w *report.Writer) error {
	f, err := os.Open(filepath.Join(from, "phases.jsonl"))
	if err != nil {
		return err
	}
	defer f.Close()
	for lines := json.NewDecoder(f); lines.More(); {
		var p report.PhaseLog
		if err := lines.Decode(&p); err != nil {
			return fmt.Errorf("%s: %w", f.Name(), err)
		}
		redactPhase(&p)
		if err := w.Phase(p); err != nil {
			return err
		}
	}
	return nil
}
