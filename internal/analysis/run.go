// Package analysis holds the run as its subpackages see it. They take plain data and return plain
// data: none of them reaches a server or lays anything out.
package analysis

import (
	"fmt"
	"iter"
	"slices"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/base/frozen"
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

// Aligned returns the runs with their reports all computed by one method: the latest that any of them
// has, or the one that the caller needs if that is later still. A run of an earlier method is
// recomputed from its folder, so that it has the newer figures and each figure means the same in all.
func Aligned(runs []Run, needs string) ([]Run, error) {
	method := needs
	for _, r := range runs {
		if frozen.Number(r.Report.Method) > frozen.Number(method) {
			method = r.Report.Method
		}
	}
	aligned := slices.Clone(runs)
	for i, r := range runs {
		if frozen.Number(r.Report.Method) == frozen.Number(method) {
			continue
		}
		rep, err := report.Recompute(r.Path, r.Report, method)
		if err != nil {
			return nil, fmt.Errorf("recomputing run %s by method %s: %w", r.Report.Run.ID, method, err)
		}
		aligned[i].Report = rep
	}
	return aligned, nil
}
