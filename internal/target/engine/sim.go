package engine

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// Assay's own simulator can be told to misreport its cache, so its counts are checked like an unknown engine's.
func init() {
	register(&dialect{
		name: "assay-sim", owners: []string{"assay-sim"}, fields: []string{ignoreEOS, continuousUsage}, health: "/health", needsMarks: true,
		identify: func(ctx context.Context, s *Server) bool {
			s.Identity.Simulated = true
			return identifyVLLM(ctx, s)
		},
		counters: []Counter{countLikeVLLM}, reset: resetLikeVLLM, metrics: simMetrics(),
		timing: timingRequest{fields: anyTiming.fields, header: trtllmTiming.header, drain: trtllmTiming.drain},
	})
}

func simMetrics() Metrics {
	names := vllmMetrics
	names.Rules = append(slices.Clip(names.Rules), meter.Rule{Signal: telemetry.TierReadTime, Of: "assay_sim_tier_read_seconds", Scale: 1000})
	return names
}
