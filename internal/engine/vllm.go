package engine

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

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

var vllmMetrics = &metricNames{
	route: "/metrics", running: "vllm:num_requests_running", waiting: "vllm:num_requests_waiting",
	hits: "vllm:prefix_cache_hits_total", queries: "vllm:prefix_cache_queries_total",
	latencies: latencyNames{"vllm:time_to_first_token_seconds", "vllm:request_queue_time_seconds", "vllm:request_prefill_time_seconds"},
}

func identifyVLLM(ctx context.Context, s *Server) bool {
	const config = "vllm:cache_config_info"
	for _, series := range s.scrape(ctx, "/metrics", config)[config].GetMetric() {
		for _, label := range series.GetLabel() {
			if n, err := strconv.Atoi(label.GetValue()); label.GetName() == "block_size" && err == nil && n > 0 {
				s.Identity.CacheBlockTokens = n
			}
		}
	}
	return s.readVersion(ctx, "/version")
}

func countLikeVLLM(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	request := struct {
		Model    string           `json:"model"`
		Prompt   string           `json:"prompt,omitempty"`
		Messages []record.Message `json:"messages,omitempty"`
	}{Model: s.Model, Messages: messages}
	if s.API == record.Completions {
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
