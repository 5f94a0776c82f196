package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Nothing here sends cache_prompt, which would override the server's own setting.
func init() {
	register(&dialect{
		name: "llama.cpp", owners: []string{"llamacpp"}, identify: identifyLlama, anyModel: true, health: "/health",
		fields: []string{ignoreEOS}, toolGrammar: true, cacheCounts: report.CountsTrue, cacheBlock: 1,
		counters: []Counter{countLikeLlama}, reset: eraseLlamaSlots, timing: timingRequest{fields: []string{returnProgress}},
		metrics: Metrics{route: "/metrics", Rules: []meter.Rule{
			{Signal: telemetry.EngineRunning, Of: "llamacpp:requests_processing"},
			{Signal: telemetry.EngineWaiting, Of: "llamacpp:requests_deferred"},
			{Signal: telemetry.PromptTokens, Of: "llamacpp:prompt_tokens_total"},
			{Signal: telemetry.OutputTokens, Of: "llamacpp:tokens_predicted_total"},
			{Signal: telemetry.KVUse, Of: "llamacpp:kv_cache_usage_ratio"},
			{Signal: telemetry.SpecAcceptance, Of: "llamacpp:spec_decode_num_accepted_tokens_total", Over: "llamacpp:spec_decode_num_draft_tokens_total"},
		}},
	})
}

// llamaVolatile matches what differs from one start or moment to the next, what concerns the web page,
// and what the run's identity already holds.
var llamaVolatile = regexp.MustCompile(`^(media_marker|is_sleeping|(web)?ui.*|build_info|total_slots|default_generation_settings\.n_ctx)$`)

func identifyLlama(ctx context.Context, s *Server) bool {
	var props struct {
		Build    string `json:"build_info"`
		Path     string `json:"model_path"`
		Slots    int    `json:"total_slots"`
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if !s.readSettings(ctx, "/props", llamaVolatile, &props) {
		return false
	}
	s.Identity.Version, s.Identity.Slots, s.Identity.ContextTokens = props.Build, max(0, props.Slots), max(0, props.Settings.Context)
	s.WeightsPath = props.Path
	if props.Path != "" {
		s.Identity.Weights = path.Base(strings.ReplaceAll(props.Path, `\`, "/"))
	}
	return true
}

func countLikeLlama(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	rendered := struct{ Prompt string }{record.Flatten(messages)}
	if !s.Protocol.RawPrompt {
		chat := struct {
			Messages []record.Message `json:"messages"`
		}{messages}
		if err := s.Post(ctx, s.AtRoot("/apply-template"), chat, &rendered); err != nil {
			return 0, err
		}
	}
	request := struct {
		Content    string `json:"content"`
		AddSpecial bool   `json:"add_special"`
	}{rendered.Prompt, true}
	var reply struct{ Tokens []int }
	if err := s.Post(ctx, s.AtRoot("/tokenize"), request, &reply); err != nil {
		return 0, err
	}
	if len(reply.Tokens) == 0 {
		return 0, errors.New("the tokenize route gave no tokens")
	}
	return len(reply.Tokens), nil
}

func eraseLlamaSlots(ctx context.Context, s *Server) (string, error) {
	const mostSlots = 1024
	slots := min(max(s.Identity.Slots, 1), mostSlots)
	for slot := range slots {
		if _, err := s.Call(ctx, http.MethodPost, s.AtRoot(fmt.Sprintf("/slots/%d?action=erase", slot)), nil); err != nil {
			return "", errors.Join(err, errors.New("llama.cpp erases slots only with --slot-save-path"))
		}
	}
	return fmt.Sprintf("%d slots were erased, which leaves the prompt cache in host memory", slots), nil
}
