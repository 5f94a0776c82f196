// Package export writes a run in the formats of other tools. It reads records as a stream.
package export

import (
	"fmt"
	"io"
	"slices"
	"strings"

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

// Only narrows a run to one phase.
func Only(r analysis.Run, phase string) (analysis.Run, error) {
	i := slices.IndexFunc(r.Report.Phases, func(p report.Phase) bool { return p.Name == phase })
	if i < 0 {
		var names []string
		for _, p := range r.Report.Phases {
			names = append(names, p.Name)
		}
		return r, fmt.Errorf("the run has no phase %q\nhint: its phases are %s", phase, strings.Join(names, ", "))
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
