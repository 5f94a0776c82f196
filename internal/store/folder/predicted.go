package folder

import (
	"context"

	"github.com/assay/assay/internal/analysis/predict"
	"github.com/assay/assay/report"
)

// Predicted sets a phase of a run whose figures hold beside the simulator's output in a file.
func Predicted(ctx context.Context, dir, phase, file string) (*predict.Result, error) {
	prediction, err := predict.ReadFile(file)
	if err != nil {
		return nil, err
	}
	run, err := OpenRun(ctx, dir)
	if err != nil {
		return nil, err
	}
	trace, err := predict.NewTrace(run.Report, phase, report.Splits(dir, run.Report))
	if err != nil {
		return nil, err
	}
	return predict.Compare(trace, prediction)
}
