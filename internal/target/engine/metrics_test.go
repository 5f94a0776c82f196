package engine

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/meter"
)

// sinceStart reads a page as if the one before it had held only zeros.
func sinceStart(t *testing.T, metrics Metrics) (values []string) {
	t.Helper()
	body, err := metrics.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	page, _ := io.ReadAll(body)
	m := meter.New(metrics.Rules)
	var reading meter.Reading
	for _, text := range []string{regexp.MustCompile(`(?m) \S+$`).ReplaceAllString(string(page), " 0"), string(page)} {
		m.Begin()
		if err := m.Scan(strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
		reading = m.End()
	}
	for _, v := range reading.Values {
		values = append(values, strings.TrimSuffix(fmt.Sprintf("%s=%.5g/%g", strings.TrimSuffix(string(v.Signal)+":"+v.Device, ":"), v.Amount, v.Weight), "/0"))
	}
	return values
}

func TestSGLangRanksAndTiers(t *testing.T) {
	const page = `sglang:num_queue_reqs{tp_rank="0"} 3
sglang:num_queue_reqs{tp_rank="1"} 3
sglang:prompt_tokens_total 100
sglang:cached_tokens_total{cache_source="device"} 50
sglang:cached_tokens_total{cache_source="storage_file"} 20
`
	got := sinceStart(t, Metrics{Rules: AllRules(), Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(page)), nil }})
	if want := "[engine_waiting=3 prompt_tokens=100 cache_hits:local=50/100 cache_hits:external=20/100 external_hits:storage_file=20/100]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestSettings(t *testing.T) {
	if s := found(t, vllm, endpoint.Settings{}).Settings; s["cache.enable_prefix_caching"] != "True" || s["cache.kv_cache_size_tokens"] != "23296" {
		t.Errorf("vLLM says %v", s)
	}
	s := found(t, llama, endpoint.Settings{}).Settings
	if _, drawn := s["media_marker"]; drawn || s["default_generation_settings.params.top_k"] != "40" || s["endpoint_metrics"] != "true" {
		t.Errorf("llama.cpp says %v", s)
	}
}
