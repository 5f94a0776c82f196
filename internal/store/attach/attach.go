// Package attach adds evidence to a finished run. A signed folder never changes, so the result is a
// new run that names the old one.
package attach

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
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
	if err := save.CheckOut(dir, from); err != nil {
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
	run.AttachedTo = &report.Origin{ID: run.ID, Digest: old.Digest, MeasuredAs: run.MeasuredAs()}
	run.ID = uuid.NewString()
	err = save.Whole(dir, func(draft string) (err error) {
		d := &Draft{From: from, Dir: draft, Old: old.Report}
		if rep, err = d.fill(ctx, run, steps); err != nil {
			return err
		}
		return save.Run(ctx, draft, rep, nil, signer)
	})
	return rep, err
}

func (d *Draft) fill(ctx context.Context, run report.Run, steps []Step) (_ *report.Report, err error) {
	if d.Writer, d.Findings, err = report.Derive(d.From, d.Dir, run); err != nil {
		return nil, err
	}
	for _, step := range steps {
		if err == nil {
			err = step(ctx, d)
		}
	}
	if err == nil {
		err = folder.Copy(d.From, d.Dir, remade, folder.KeepExisting)
	}
	rep, finishing := d.Writer.Finish(d.Old.Stopped, d.Findings...)
	return rep, errors.Join(err, finishing)
}
