package engine

import (
	"context"
	"net/http"
)

// SGLang leaves out a cached count of zero, so its counts need a warm control. Its health route
// generates a token, so readiness goes by the list of models.
func init() {
	register(&dialect{
		name: "sglang", owners: []string{"sglang"}, fields: []string{ignoreEOS, continuousUsage},
		identify: func(ctx context.Context, s *Server) bool {
			return s.readVersion(ctx, "/server_info") || s.readVersion(ctx, "/get_server_info")
		},
		reset: func(ctx context.Context, s *Server) (string, error) {
			_, err := s.Call(ctx, http.MethodPost, s.AtRoot("/flush_cache"), nil)
			return "the flush route answered 200", err
		},
		metrics: &metricNames{
			route: "/metrics", running: "sglang:num_running_reqs", waiting: "sglang:num_queue_reqs",
			latencies: latencyNames{ttft: "sglang:time_to_first_token_seconds", queue: "sglang:queue_time_seconds"},
		},
		timing: timingAsks{idField: true},
	})
}
