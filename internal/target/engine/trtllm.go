package engine

import (
	"context"
	"net/http"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// Later releases answer to the header, and earlier ones have the route.
var trtllmTiming = timingRequest{header: http.Header{"X-Trtllm-Return-Metrics": {"1"}}, drain: "/perf_metrics"}

// TensorRT-LLM's /metrics is drained by reading, so only its Prometheus route is touched.
func init() {
	register(&dialect{
		name: "tensorrt-llm", owners: []string{"tensorrt_llm"}, fields: []string{ignoreEOS, continuousUsage}, health: "/health",
		identify: func(ctx context.Context, s *Server) bool {
			s.readInfo(ctx)
			return s.readVersion(ctx, "/version")
		},
		metrics: trtllmMetrics,
		timing:  trtllmTiming,
	})
}

var trtllmMetrics = Metrics{
	route: "/prometheus/metrics",
	info: map[string]string{
		"trtllm_model_config_info": "model", "trtllm_parallel_config_info": "parallel",
		"trtllm_speculative_config_info": "speculative", "trtllm_kv_cache_config_info": "cache",
	},
	Rules: []meter.Rule{
		{Signal: telemetry.EngineRunning, Of: "trtllm_num_requests_running"},
		{Signal: telemetry.EngineWaiting, Of: "trtllm_num_requests_waiting"},
		meanTime(telemetry.EngineTTFT, "trtllm_time_to_first_token_seconds"),
		meanTime(telemetry.EngineQueueTime, "trtllm_request_queue_time_seconds"),
		meanTime(telemetry.EnginePrefill, "trtllm_request_prefill_time_seconds"),
		{Signal: telemetry.PromptTokens, Of: "trtllm_prompt_tokens_total"},
		{Signal: telemetry.OutputTokens, Of: "trtllm_generation_tokens_total"},
		{Signal: telemetry.KVUse, Of: "trtllm_kv_cache_utilization", Max: true},
		{Signal: telemetry.CacheHits, Device: telemetry.TierLocal, Of: "trtllm_kv_cache_reused_blocks_total", Over: "trtllm_kv_cache_reused_blocks_total trtllm_kv_cache_missed_blocks_total"},
		{Signal: telemetry.SpecAcceptance, Of: "trtllm_spec_decode_num_accepted_tokens_total", Over: "trtllm_spec_decode_num_draft_tokens_total"},
	},
}
