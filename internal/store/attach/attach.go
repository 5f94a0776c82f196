// Package attach adds evidence to a finished run. A signed folder never changes, so the result is a
// new run that names the old one.
package attach

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/report"
)

// Files name the evidence to attach.
type Files struct {
	// Stages are joined beside the stage evidence that the old run had.
	Stages stages.Files
	// Environment lists files of assay config and assay probe, to go with those that the old run had.
	Environment []string
}

// remade lists what a new run never takes from the old.
var remade = []string{"report.json", "report.html", "signatures"}

// Run makes and signs the new run in dir. Since the signer will vouch for the records, they must
// already bear its signature. After an error there is no new run.
func Run(ctx context.Context, from, dir string, signer *keys.Signer, files Files) (rep *report.Report, err error) {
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
		if rep, err = files.write(old, draft, run); err != nil {
			return err
		}
		return save.Run(ctx, draft, rep, nil, signer)
	})
	return rep, err
}

// write makes a run with the old one's plan and records, and copies any of its files that the evidence does not replace.
func (f Files) write(old analysis.Run, dir string, run report.Run) (*report.Report, error) {
	w, findings, err := report.Derive(old.Path, dir, run)
	if err != nil {
		return nil, err
	}
	if !f.Stages.Empty() {
		findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return f.Code == "no-spans" || f.Code == "no-server-timing" })
		err = f.joinStages(old, dir, w)
	}
	if err == nil && len(f.Environment) > 0 {
		err = f.storeEnvironment(old.Path, dir)
	}
	if err == nil {
		err = folder.Copy(old.Path, dir, remade, folder.KeepExisting)
	}
	rep, finishing := w.Finish(old.Report.Stopped, findings...)
	return rep, errors.Join(err, finishing)
}

func (f Files) storeEnvironment(from, dir string) error {
	attachments, err := evidence.LoadAttachments(f.Environment)
	if err != nil {
		return err
	}
	old, err := evidence.Read(from, 0)
	if err != nil {
		return err
	}
	return old.Store(dir, attachments, secret.Scrub)
}

func (f Files) joinStages(old analysis.Run, dir string, w *report.Writer) error {
	fresh, err := f.Stages.Read()
	if err != nil {
		return err
	}
	defer fresh.Close()
	if some, err := fresh.Concerns(dir); err != nil {
		return err
	} else if !some {
		return errors.New("nothing in the files belongs to a request of this run\n" +
			"hint: evidence is joined by a request's id in requests.jsonl, by its reply_id, or by the trace id sent with it")
	}
	var earlier stages.Store
	defer earlier.Close()
	if err := earlier.AddRun(old.Path, old.Report); err != nil {
		return err
	}
	return stages.Join(dir, w, &earlier, fresh)
}
