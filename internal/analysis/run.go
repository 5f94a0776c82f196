// Package analysis holds the run as its subpackages see it. They take plain data and return plain
// data: none of them reaches a server or lays anything out.
package analysis

import (
	"iter"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A Run is a run folder, opened. What the folder lacks, or what was not read from it, is zero.
type Run struct {
	// Path is where the folder is, and Name what a comparison calls it.
	Path, Name string
	// Digest and Signers come from the signatures, so a run that is still being written has neither.
	Digest  string
	Signers []Signer

	Report *report.Report
	// Records and Splits read the folder anew each time that they are ranged over.
	Records iter.Seq2[*record.Record, error]
	Splits  iter.Seq2[report.Split, error]
	// Answers are those of the run's agreement phases.
	Answers   agreement.Answers
	Config    *setup.Config
	Telemetry *telemetry.Timeline
}

// A Signer vouched for a run, by a key's fingerprint or by a keyless identity.
type Signer struct {
	Fingerprint string `json:"fingerprint,omitempty"`
	Subject     string `json:"subject,omitempty"`
	Issuer      string `json:"issuer,omitempty"`
}
