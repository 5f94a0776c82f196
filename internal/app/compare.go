package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/predict"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/publish"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/signing"
)

// CompareOptions say which runs to trust, and whether to store their comparison.
type CompareOptions struct {
	compare.Given
	// Trust is as the policies of folder.OpenRun.
	Trust []signing.Policy
	// Out, if set, is a new folder for the runs and their comparison, which Signer signs.
	Out    string
	Signer *keys.Signer
	// Publish leaves host names and server messages out of the stored runs, which are then signed anew.
	Publish bool
	// JustMade says that this process measured the runs, so that their signatures have nothing to add.
	JustMade bool
	// Resume is for runs that are still to be made.
	Resume   resume.Mode
	Progress *progress.Printer
}

// Compare sets run folders side by side.
func Compare(ctx context.Context, dirs []string, o CompareOptions) (*compare.Comparison, error) {
	runs, err := folder.OpenRuns(ctx, dirs, o.Trust...)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		if runs[i].Telemetry, err = telemetry.Read(run.Path, 0); err != nil {
			o.Progress.Note("warning: what may have hindered the engine of %s is unknown: %v", run.Name, err)
		}
	}
	if o.Out == "" {
		return compare.BuildWith(runs, o.Given)
	}
	if len(o.Trust) == 0 && !o.JustMade {
		if err := o.checkOwn(ctx, runs); err != nil {
			return nil, err
		}
	}
	if inPlace := dirs[0] == folder.RunDir(o.Out, runs[0].Name); !inPlace {
		if err := save.CheckOut(o.Out, dirs...); err != nil {
			return nil, err
		}
		// A goal that the runs cannot give is refused before anything is written.
		if _, _, err := compare.Ranking(runs, o.Given); err != nil {
			return nil, err
		}
		if runs, o.Unstarted, err = o.copyIn(ctx, runs); err != nil {
			_ = os.RemoveAll(filepath.Join(o.Out, folder.RunsFolder))
			return nil, err
		}
	}
	return save.Comparison(ctx, o.Out, runs, o.Given, o.Signer)
}

// checkOwn looks for runs that the user has not signed. Such a run may stand in a comparison under its own
// signatures, with a warning, but is never signed anew.
func (o CompareOptions) checkOwn(ctx context.Context, runs []analysis.Run) error {
	own := o.Signer.OwnPolicy(ctx)
	for _, run := range runs {
		_, _, err := folder.CheckSignatures(ctx, run.Path, own)
		if err != nil && o.Publish {
			return fmt.Errorf("%w\nhint: --publish signs each run as yours; name its signer with --trust KEY, or vouch for it with assay sign", err)
		} else if err != nil {
			o.Progress.Note("warning: %s is not signed by you, and your signature on the comparison covers its files; --trust KEY checks its signer", run.Path)
		}
	}
	return nil
}

func (o CompareOptions) copyIn(ctx context.Context, runs []analysis.Run) ([]analysis.Run, []compare.Unstarted, error) {
	if o.Publish {
		return publish.Runs(ctx, runs, o.Unstarted, o.Out, o.Signer)
	}
	for _, run := range runs {
		if err := os.CopyFS(folder.RunDir(o.Out, run.Name), os.DirFS(run.Path)); err != nil {
			return nil, nil, err
		}
	}
	return runs, o.Unstarted, nil
}

// Predicted sets a phase of a run whose figures hold beside a simulator's output in a file.
func Predicted(ctx context.Context, dir, phase, file string) (*predict.Result, error) {
	prediction, err := predict.ReadFile(file)
	if err != nil {
		return nil, err
	}
	run, err := folder.OpenRun(ctx, dir)
	if err != nil {
		return nil, err
	}
	trace, err := predict.NewTrace(run.Report, phase, run.Splits)
	if err != nil {
		return nil, err
	}
	return predict.Compare(trace, prediction)
}
