package engine

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func init() {
	register(&dialect{
		name: "vllm", owners: []string{"vllm"}, identify: identifyVLLM, health: "/health",
		fields: []string{ignoreEOS, continuousUsage}, cacheCounts: report.CountsTrue,
		counters: []Counter{countLikeVLLM}, reset: resetLikeVLLM, metrics: vllmMetrics,
	})
}

var vllmMetrics = Metrics{route: "/metrics", CacheProof: true, info: map[string]string{"vllm:cache_config_info": "cache"}, Rules: append([]meter.Rule{
	{Signal: telemetry.EngineRunning, Of: "vllm:num_requests_running"},
	{Signal: telemetry.EngineWaiting, Of: "vllm:num_requests_waiting"},
	meanTime(telemetry.EngineTTFT, "vllm:time_to_first_token_seconds"),
	meanTime(telemetry.EngineQueueTime, "vllm:request_queue_time_seconds"),
	meanTime(telemetry.EnginePrefill, "vllm:request_prefill_time_seconds"),
	{Signal: telemetry.PromptTokens, Of: "vllm:prompt_tokens_total"},
	{Signal: telemetry.OutputTokens, Of: "vllm:generation_tokens_total"},
	{Signal: telemetry.KVUse, Of: "vllm:kv_cache_usage_perc", Max: true},
	{Signal: telemetry.KVUse, Of: "vllm:gpu_cache_usage_perc", Max: true},
	{Signal: telemetry.CacheHits, Device: telemetry.TierLocal, Of: "vllm:prefix_cache_hits_total", Over: "vllm:prefix_cache_queries_total"},
	{Signal: telemetry.CacheHits, Device: telemetry.TierExternal, Of: "vllm:external_prefix_cache_hits_total", Over: "vllm:prefix_cache_queries_total"},
	{Signal: telemetry.ExternalHits, By: "source", Of: "vllm:prompt_tokens_cached_by_source_total{source!=device}", Over: "vllm:prompt_tokens_total"},
	{Signal: telemetry.MediaHits, Of: "vllm:mm_cache_hits_total", Over: "vllm:mm_cache_queries_total"},
	{Signal: telemetry.Preemptions, Of: "vllm:num_preemptions_total"},
	{Signal: telemetry.SpecAcceptance, Of: "vllm:spec_decode_num_accepted_tokens_total", Over: "vllm:spec_decode_num_draft_tokens_total"},
}, lmcacheRules...)}

func identifyVLLM(ctx context.Context, s *Server) bool {
	s.readInfo(ctx)
	if n, err := strconv.Atoi(s.Settings["cache.block_size"]); err == nil && n > 0 {
		s.Identity.CacheBlockTokens = n
	}
	return s.readVersion(ctx, "/version")
}

func countLikeVLLM(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	request := struct {
		Model    string           `json:"model"`
		Prompt   string           `json:"prompt,omitempty"`
		Messages []record.Message `json:"messages,omitempty"`
	}{Model: s.Model, Messages: messages}
	if s.Protocol.RawPrompt {
		request.Prompt, request.Messages = record.Flatten(messages), nil
	}
	var reply struct{ Count int }
	if err := s.Post(ctx, s.AtRoot("/tokenize"), request, &reply); err != nil {
		return 0, err
	}
	if reply.Count <= 0 {
		return 0, errors.New("the tokenize route gave no count")
	}
	return reply.Count, nil
}

// resetLikeVLLM asks for the outer tiers too, which a plain reset leaves warm.
func resetLikeVLLM(ctx context.Context, s *Server) (string, error) {
	reply, err := s.Call(ctx, http.MethodPost, s.AtRoot("/reset_prefix_cache?reset_external=true"), nil)
	if err != nil {
		return "", errors.Join(err, errors.New("vLLM has this route only with VLLM_SERVER_DEV_MODE=1"))
	}
	if strings.Contains(string(reply), "false") {
		return "", errors.New(`the reset route answered {"success":false}, as it does while requests run`)
	}
	return "the reset route answered 200", nil
}
