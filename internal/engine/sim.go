package engine

import "context"

// Assay's own simulator can be told to misreport its cache, so its counts are checked like a stranger's.
func init() {
	register(&dialect{
		name: "assay-sim", owners: []string{"assay-sim"}, fields: []string{ignoreEOS, continuousUsage}, health: "/health",
		identify: func(ctx context.Context, s *Server) bool {
			s.Identity.Simulated = true
			return identifyVLLM(ctx, s)
		},
		counters: []Counter{countLikeVLLM}, reset: resetLikeVLLM, metrics: vllmMetrics,
		timing: timingAsks{fields: anyTiming.fields, header: trtllmTiming.header, drain: trtllmTiming.drain},
	})
}
