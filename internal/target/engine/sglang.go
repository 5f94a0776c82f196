package engine

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// Older releases of SGLang leave out a cached count of zero, so its counts need a warm control. Its health
// route generates a token, so readiness goes by the list of models.
func init() {
	register(&dialect{
		name: "sglang", owners: []string{"sglang"}, fields: []string{ignoreEOS, continuousUsage},
		identify: identifySGLang, cacheSwitch: "enable_cache_report",
		reset: func(ctx context.Context, s *Server) (string, error) {
			_, err := s.Call(ctx, http.MethodPost, s.AtRoot("/flush_cache"), nil)
			return "the flush route answered 200", err
		},
		timing:  timingRequest{idField: true},
		metrics: Metrics{route: "/metrics", Rules: slices.Concat(sglangRules("sglang:"), sglangRules("sglang_"), lmcacheRules)},
	})
}

// sglangVolatile matches the scheduler's state, and what is drawn anew at each start.
var sglangVolatile = regexp.MustCompile(`^(version|status|internal_states|random_seed|nccl_port|last_gen_throughput|startup_time.*)$`)

func identifySGLang(ctx context.Context, s *Server) bool {
	var info struct{ Version string }
	ok := s.readSettings(ctx, "/server_info", sglangVolatile, &info) || s.readSettings(ctx, "/get_server_info", sglangVolatile, &info)
	s.Identity.Version = info.Version
	return ok && info.Version != ""
}

// sglangRules counts each data-parallel rank once, whichever of its other ranks export. Under priority
// scheduling, the total is the series without a priority.
func sglangRules(prefix string) []meter.Rule {
	ranks := []string{"tp_rank", "pp_rank", "moe_ep_rank"}
	rules := []meter.Rule{
		{Signal: telemetry.EngineRunning, Of: "@num_running_reqs{priority=}", Repeats: ranks},
		{Signal: telemetry.EngineWaiting, Of: "@num_queue_reqs{priority=}", Repeats: ranks},
		meanTime(telemetry.EngineTTFT, "@time_to_first_token_seconds"),
		meanTime(telemetry.EngineQueueTime, "@queue_time_seconds"),
		{Signal: telemetry.PromptTokens, Of: "@prompt_tokens_total"},
		{Signal: telemetry.OutputTokens, Of: "@generation_tokens_total"},
		{Signal: telemetry.KVUse, Of: "@token_usage", Max: true},
		{Signal: telemetry.CacheHits, Device: telemetry.TierLocal, Of: "@cached_tokens_total{cache_source=device|total|}", Over: "@prompt_tokens_total"},
		{Signal: telemetry.CacheHits, Device: telemetry.TierExternal, Of: "@cached_tokens_total{cache_source!=device|total|}", Over: "@prompt_tokens_total"},
		{Signal: telemetry.ExternalHits, By: "cache_source", Of: "@cached_tokens_total{cache_source!=device|total|}", Over: "@prompt_tokens_total"},
		{Signal: telemetry.Preemptions, Of: "@num_retracted_requests_total{priority=}", Repeats: ranks},
		{Signal: telemetry.SpecAcceptRate, Of: "@spec_accept_rate", Max: true},
	}
	for i, r := range rules {
		rules[i].Of, rules[i].Over = strings.ReplaceAll(r.Of, "@", prefix), strings.ReplaceAll(r.Over, "@", prefix)
	}
	return rules
}
