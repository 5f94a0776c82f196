package export

import (
	"io"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/predict"
)

// trace writes a run's one phase as a serving simulator's input. Records are in the order in which
// they ended, so it holds a summary of each until it can sort them.
func trace(write func(*predict.Trace, io.Writer) error) Writer {
	return func(w io.Writer, run analysis.Run) error {
		t, err := predict.NewTrace(run.Report, "", predict.Unsplit(run.Records))
		if err != nil {
			return err
		}
		return write(t, w)
	}
}
