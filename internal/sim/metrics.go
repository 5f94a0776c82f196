package sim

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// replicaMetrics are what a replica counts, under vLLM's names.
type replicaMetrics struct {
	queries, hits, externalHits prometheus.Counter
	promptTokens, outputTokens  prometheus.Counter
	preemptions                 prometheus.Counter
	mediaQueries, mediaHits     prometheus.Counter
	ttft, queueTime, prefill    prometheus.Summary
}

// registerMetrics gives each replica its metrics, and returns the page that shows them.
func (e *Engine) registerMetrics() http.Handler {
	registry := prometheus.NewRegistry()
	for i, r := range e.replicas {
		labels := prometheus.Labels{"engine": strconv.Itoa(i), "model_name": strings.ToValidUTF8(e.cfg.Model, "\ufffd")}
		r.register(promauto.With(prometheus.WrapRegistererWith(labels, registry)))
	}
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{Name: "vllm:cache_config_info", Help: "Settings of the cache.", ConstLabels: prometheus.Labels{
		"enable_prefix_caching": map[bool]string{false: "True", true: "False"}[e.cfg.NoCache], "prefix_cache_tokens": strconv.Itoa(e.cfg.CacheTokens),
		"further_tiers": strconv.Itoa(len(e.cfg.Tiers)), "kv_cache_size_tokens": strconv.Itoa(e.cfg.KVTokens),
	}}).Set(1)
	if e.cfg.Disk != nil {
		registry.MustRegister(e.cfg.Disk.readTimes)
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

func (r *replica) register(with promauto.Factory) {
	gauge := func(name, help string, value func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: "vllm:" + name, Help: help}, value)
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: "vllm:" + name, Help: help})
	}
	summary := func(name, help string) prometheus.Summary {
		return with.NewSummary(prometheus.SummaryOpts{Name: "vllm:" + name, Help: help})
	}
	gauge("num_requests_running", "Requests that hold a slot.", func() float64 { n, _ := r.load(); return float64(n) })
	gauge("num_requests_waiting", "Requests that wait for a slot.", func() float64 { _, n := r.load(); return float64(n) })
	if r.kv.capacity > 0 {
		gauge("kv_cache_usage_perc", "Share of the KV memory that running requests hold.", func() float64 {
			used, _ := r.kv.load()
			return min(1, float64(used)/float64(r.kv.capacity))
		})
	}
	r.metrics = replicaMetrics{
		queries:      counter("prefix_cache_queries_total", "Prompt tokens looked up in the prefix cache."),
		hits:         counter("prefix_cache_hits_total", "Prompt tokens found in the first tier."),
		externalHits: counter("external_prefix_cache_hits_total", "Prompt tokens found in the further tiers."),
		mediaQueries: counter("mm_cache_queries_total", "Images and audio looked up in the media cache."),
		mediaHits:    counter("mm_cache_hits_total", "Images and audio found there."),
		promptTokens: counter("prompt_tokens_total", "Prompt tokens of admitted requests."),
		outputTokens: counter("generation_tokens_total", "Tokens generated."),
		preemptions:  counter("num_preemptions_total", "Running requests that lost their KV memory."),
		ttft:         summary("time_to_first_token_seconds", "Time until the first token was made."),
		queueTime:    summary("request_queue_time_seconds", "Time in the queue."),
		prefill:      summary("request_prefill_time_seconds", "Time in prefill."),
	}
}
