package engine

import "context"

// TensorRT-LLM's /metrics is drained by reading, so only its Prometheus route is touched.
func init() {
	register(&dialect{
		name: "tensorrt-llm", owners: []string{"tensorrt_llm"}, fields: []string{ignoreEOS, continuousUsage}, health: "/health",
		identify: func(ctx context.Context, s *Server) bool { return s.readVersion(ctx, "/version") },
		metrics:  &metricNames{route: "/prometheus/metrics", running: "trtllm_num_requests_running", waiting: "trtllm_num_requests_waiting"},
	})
}
