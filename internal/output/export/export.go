// Package export writes a run in the formats of other tools. It reads records as a stream.
package export

import (
	"io"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/predict"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A Writer writes a run in one format.
type Writer func(io.Writer, analysis.Run) error

// Formats holds the writers by the names of their formats.
var Formats = map[string]Writer{
	"csv": CSV, "hlog": IntervalLog, "vllm": VLLM,
	"aisim": trace((*predict.Trace).WriteAISim), "vidur": trace((*predict.Trace).WriteVidur),
}

// trace writes a run's one phase as a serving simulator's input. Records are in the order in which
// they ended, so it holds a summary of each until it can sort them.
func trace(write func(*predict.Trace, io.Writer) error) Writer {
	return func(w io.Writer, run analysis.Run) error {
		t, err := predict.NewTrace(run.Report, "", run.Splits)
		if err != nil {
			return err
		}
		return write(t, w)
	}
}

// Only narrows a run to one phase.
func Only(r analysis.Run, phase string) (analysis.Run, error) {
	p, err := predict.Choose(r.Report.Phases, phase)
	if err != nil {
		return r, err
	}
	narrowed := *r.Report
	narrowed.Phases = []report.Phase{*p}
	return analysis.Run{Report: &narrowed, Records: func(yield func(*record.Record, error) bool) {
		for rec, err := range r.Records {
			if (err != nil || rec.Phase == phase) && !yield(rec, err) {
				return
			}
		}
	}}, nil
}
