// Package attach adds evidence to a finished run. A signed folder never changes, so the result is a
// new run that names the old one.
package attach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
)

// A Draft is the new run, with the old one's plan and records, before its report is computed.
type Draft struct {
	From, Dir string
	Old       *report.Report
	Writer    *report.Writer
	// Findings are those that do not follow from the run's files.
	Findings []report.Finding
}

// A Step adds one kind of evidence to a draft. Any file of the old run that no step writes is copied.
type Step func(context.Context, *Draft) error

// remade lists what a new run never takes from the old.
var remade = []string{"report.json", "report.html", "signatures"}

// Run makes and signs the new run in dir. Since the signer will vouch for the records, they must
// already bear its signature. After an error there is no new run.
func Run(ctx context.Context, from, dir string, signer *keys.Signer, steps ...Step) (rep *report.Report, err error) {
	if err := checkPlace(from, dir); err != nil {
		return nil, err
	}
	old, err := folder.OpenRun(ctx, from, signer.Policy())
	if err != nil {
		if folder.NotTrusted(err) {
			err = fmt.Errorf("%w\nhint: the run must be signed by the key that signs the new one; assay sign adds a signature", err)
		}
		return nil, err
	}
	run := old.Report.Run
	run.ID, run.AttachedTo = uuid.NewString(), &report.Origin{ID: run.ID, Digest: old.Digest, MeasuredAs: run.MeasuredAs()}
	// The draft is made beside its place, so that a failure takes nothing of the user's with it.
	scratch, err := scratchBeside(dir)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	d := &Draft{From: from, Dir: filepath.Join(scratch, "run"), Old: old.Report}
	if d.Writer, d.Findings, err = report.Derive(from, d.Dir, run); err != nil {
		return nil, err
	}
	for _, step := range append(slices.Clip(steps), copyRest) {
		if err == nil {
			err = step(ctx, d)
		}
	}
	rep, finishing := d.Writer.Finish(old.Report.Stopped, d.Findings...)
	if err = errors.Join(err, finishing); err == nil {
		err = folder.SealRun(ctx, d.Dir, rep, signer)
	}
	if err != nil {
		return nil, err
	}
	_ = os.Remove(dir) // an empty folder, if any
	return rep, os.Rename(d.Dir, dir)
}

func checkPlace(from, dir string) error {
	old, _ := filepath.Abs(from)
	place, _ := filepath.Abs(dir)
	if inner, err := filepath.Rel(old, place); err == nil && filepath.IsLocal(inner) {
		return fmt.Errorf("--out is inside %s, which must stay as it was signed", from)
	}
	return report.CheckFree(dir)
}

func scratchBeside(dir string) (string, error) {
	parent := filepath.Dir(filepath.Clean(dir))
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "assay-attach-")
}

func copyRest(_ context.Context, d *Draft) error {
	return folder.Copy(d.From, d.Dir, remade, folder.KeepExisting)
}
