// Package stages maps what servers say of their own time to one set of stages, and joins it to a
// run's requests. Each source has a file.
//
// A mapping may subtract two readings only if one clock gave both. It never trims a stage to make it
// fit: the report counts evidence that does not fit, and leaves it out.
package stages

import (
	"math"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// The clock domains.
const (
	clientClock     = "client"
	serverClock     = "server" // whichever it times with, where it gives only durations
	serverMonotonic = "server monotonic"
	serverWall      = "server wall"
	// A remainder is one duration less others, which may be of other clocks.
	remainder = "remainder"
)

// A source is one kind of evidence.
type source struct {
	name   string
	clocks map[report.Stage]string
	// fromReply maps the timing fields of a record, if they have this source's shape.
	fromReply func(*record.Record) report.StageTimes
}

// sources is in the order of preference, where two serve a phase equally well.
var sources = []*source{
	stagesFile, sglangSpans, vllmSpans, trtllmPerf, trtllmHeader, vllmMetrics, llamaTimings, serverTiming, dynamoTiming, otherSpans,
}

// otherSpans only counts: start-up spans, and any others that time no stage.
var otherSpans = &source{name: "other-spans"}

func (s *source) number() uint8 { return uint8(slices.Index(sources, s)) }

func (s *source) describe(unmatched int64) report.StageSource {
	clocks := map[string]string{}
	for stage, clock := range s.clocks {
		clocks[stage.String()], clocks[report.Unattributed.String()] = clock, remainder
	}
	return report.StageSource{Name: s.name, Clocks: clocks, Unmatched: unmatched}
}

func timedBy(clock string, stages ...report.Stage) map[report.Stage]string {
	clocks := map[report.Stage]string{}
	for _, s := range stages {
		clocks[s] = clock
	}
	return clocks
}

// The units in which servers give times, in microseconds.
const (
	millis  = 1e3
	seconds = 1e6
	// longestUS is beyond any TTFT, so a time that is held to it still shows as inconsistent.
	longestUS = 1 << 44
)

// micros converts a time that may be missing.
func micros(v *float64, unit float64) *int64 {
	if v == nil || math.IsNaN(*v) {
		return nil
	}
	return new(int64(math.Round(max(-longestUS, min(*v*unit, longestUS)))))
}

// minus returns whole less its parts, or nil if any is missing.
func minus(whole *int64, parts ...*int64) *int64 {
	if whole == nil || slices.Contains(parts, nil) {
		return nil
	}
	rest := *whole
	for _, part := range parts {
		rest -= *part
	}
	return &rest
}

// field returns the record's timing field of that name, which is empty if there is none.
func field(r *record.Record, name string) record.ServerTiming {
	if i := slices.IndexFunc(r.ServerTimings, func(t record.ServerTiming) bool { return t.Field == name }); i >= 0 {
		return r.ServerTimings[i]
	}
	return record.ServerTiming{}
}
