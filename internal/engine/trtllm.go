package engine

import (
	"context"
	"net/http"
)

// Later releases answer to the header, and earlier ones have the route.
var trtllmTiming = timingAsks{header: http.Header{"X-Trtllm-Return-Metrics": {"1"}}, drain: "/perf_metrics"}

// TensorRT-LLM's /metrics is drained by reading, so only its Prometheus route is touched.
func init() {
	register(&dialect{
		name: "tensorrt-llm", owners: []string{"tensorrt_llm"}, fields: []string{ignoreEOS, continuousUsage}, health: "/health",
		identify: func(ctx context.Context, s *Server) bool { return s.readVersion(ctx, "/version") },
		metrics: &metricNames{
			route: "/prometheus/metrics", running: "trtllm_num_requests_running", waiting: "trtllm_num_requests_waiting",
			latencies: latencyNames{"trtllm_time_to_first_token_seconds", "trtllm_request_queue_time_seconds", "trtllm_request_prefill_time_seconds"},
		},
		timing: trtllmTiming,
	})
}
