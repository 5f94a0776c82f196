package report

import (
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/loadgen/record"
)

// A method is one frozen way from a run's files to its report: the figures of assay/1, which the
// tallies of this package compute, and then its further statistics in order.
//
// To add a statistic, give it a field that is left out of the JSON when empty, and append a method
// that lists it after those of the method before. Check compares every field, so a report of an
// earlier method that has the new one fails. A statistic may also correct an earlier figure.
type method struct {
	statistics []func(*Run, *PhaseLog) statistic
	// economics has figures for each GPU added last, from the run's telemetry.
	economics bool
}

var methods = frozen.Methods[method]{Prefix: "assay/", All: []method{
	{},
	{statistics: []func(*Run, *PhaseLog) statistic{
		newFinishTally,
	}},
	{economics: true, statistics: []func(*Run, *PhaseLog) statistic{
		newFinishTally,
		newSessionTally,
		newValidityTally,
		newMediaTally,
	}},
}}

// A statistic is computed for each phase. It must not depend on the order of the records, and must
// leave a figure unknown where the records are too old to hold what it needs.
type statistic interface {
	// add is given every record of the phase, measured or not, and may not keep it.
	add(*record.Record, *sample)
	// fill puts the result into the phase, which has the earlier figures already.
	fill(*Phase, *summarizer)
}
