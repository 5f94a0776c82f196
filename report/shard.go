package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// A Shard marks a run that sent one of the disjoint parts of its plan.
type Shard struct {
	// Index counts from 0.
	Index int `json:"index"`
	Count int `json:"count"`
	// PhaseGapUS is the time left between the planned end of a phase and the common start of the next.
	PhaseGapUS int64 `json:"phase_gap_us"`
	// Clock is nil where the server's Date header was missing, or contradicted itself.
	Clock *ClockOffset `json:"server_clock"`
}

// String gives I/N, or "whole" for nil.
func (s *Shard) String() string {
	if s == nil {
		return "whole"
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// A ClockOffset bounds how far the server's Date header was ahead of the client's clock.
type ClockOffset struct {
	LeastUS int64 `json:"least_us"`
	MostUS  int64 `json:"most_us"`
}

// A MergedShard names one of the runs of which a run was merged.
type MergedShard struct {
	Shard
	ID string `json:"id"`
	// Digest is that of its signed contents.
	Digest string `json:"digest"`
	Status Status `json:"status"`
	// Started is when its own times count from. Its records were moved by the difference to the run's.
	Started time.Time `json:"started"`
}

// A ShardLog is what a shard, or a merged run, adds to the plan of a phase.
type ShardLog struct {
	// Whole is the phase before it was divided.
	Whole record.Phase `json:"whole"`
	// StartUS is when every shard was to start the phase, counted as a record's planned_us is. It is
	// nil after a phase whose length depends on the server.
	StartUS *int64 `json:"start_us"`
	// LateUS, if set, is how far the phase was put off because the shard was not ready. A merged run has the greatest.
	LateUS int64 `json:"late_us,omitempty"`
}

// brokenShards reports whether the shards did not make the load that was planned.
func (t *runTally) brokenShards() bool {
	return slices.ContainsFunc(t.run.Merged, func(s MergedShard) bool { return s.Status == Invalid }) ||
		slices.ContainsFunc(t.phases, func(p *phaseTally) bool { return p.plan.Shard != nil && p.plan.Shard.LateUS > 0 })
}

func (t *runTally) shardFindings(n *notes) {
	if s := t.run.Shard; s != nil {
		n.add("shard", "This is shard %s. Its counts, concurrency and throughput are a part of the load's: assay merge gives the whole.", s)
	}
	for _, s := range t.run.Merged {
		if s.Status == Invalid {
			n.add("shard-invalid", "Shard %s is invalid, and so the merged run is. Its own findings, in shards/%d/report.json, say why.", &s.Shard, s.Index)
		}
	}
}
