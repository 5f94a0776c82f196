package diagnose

import (
	"iter"

	"github.com/assay/assay/internal/setup"
	"github.com/assay/assay/internal/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A Run is the evidence of one run. Its telemetry and configuration may be nil.
type Run struct {
	Report    *report.Report
	Records   iter.Seq2[*record.Record, error]
	Telemetry *telemetry.Timeline
	Config    *setup.Config
}

// Options hold what only the user knows. What is zero is unknown.
type Options struct {
	// WeightBytes is what one step of decode reads, and Bandwidth the memory's bytes a second.
	WeightBytes, Bandwidth float64
}

// Explain diagnoses a run, against a baseline if that is not nil.
func Explain(run Run, baseline *Run, o Options) (*Diagnosis, error) {
	return &Diagnosis{Schema: Schema, Run: run.Report.Run.ID, Summary: "The run was not examined.",
		Symptoms: []Symptom{}, Causes: []Cause{}, RuledOut: []Dismissal{}, NotMeasured: []Dismissal{}, Notes: []string{}}, nil
}
