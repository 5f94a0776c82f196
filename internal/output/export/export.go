// Package export writes a run in the formats of other tools. It reads records as a stream.
package export

import (
	"fmt"
	"io"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/predict"
	"github.com/assay/assay/internal/output/phrase"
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
	i := slices.IndexFunc(r.Report.Phases, func(p report.Phase) bool { return p.Name == phase })
	if i < 0 {
		names := phrase.Each(", ", r.Report.Phases, func(p report.Phase) string { return p.Name })
		return r, fmt.Errorf("the run has no phase %q\nhint: its phases are %s", phase, names)
	}
	narrowed := *r.Report
	narrowed.Phases = narrowed.Phases[i : i+1]
	return analysis.Run{Report: &narrowed, Records: func(yield func(*record.Record, error) bool) {
		for rec, err := range r.Records {
			if (err != nil || rec.Phase == phase) && !yield(rec, err) {
				return
			}
		}
	}}, nil
}
