package sim

import (
	"fmt"
	"net/http"
	"strings"
)

func (e *Engine) models(w http.ResponseWriter, _ *http.Request) {
	type model struct {
		ID          string `json:"id"`
		Object      string `json:"object"`
		Created     int64  `json:"created"`
		OwnedBy     string `json:"owned_by"`
		MaxModelLen int    `json:"max_model_len"`
	}
	writeJSON(w, http.StatusOK, struct {
		Object string  `json:"object"`
		Data   []model `json:"data"`
	}{"list", []model{{e.cfg.Model, "model", e.started.Unix(), "assay-sim", e.cfg.MaxModelLen}}})
}

func (e *Engine) version(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, struct {
		Version string `json:"version"`
	}{e.cfg.Version})
}

func (e *Engine) tokenize(w http.ResponseWriter, r *http.Request) {
	var (
		req request
		ids []uint32
	)
	_, f := e.cfg.read(w, r, &req)
	if f == nil && req.Messages != nil {
		ids, f = e.cfg.chatPrompt(req.Messages, "messages")
	} else if f == nil {
		ids, f = plainPrompt(req.Prompt)
	}
	if f != nil {
		f.send(w)
		return
	}
	writeJSON(w, http.StatusOK, struct {
		Count       int      `json:"count"`
		MaxModelLen int      `json:"max_model_len"`
		Tokens      []uint32 `json:"tokens"`
	}{len(ids), e.cfg.MaxModelLen, ids})
}

// reset has vLLM's limits: it reaches one replica (each in turn), fails while
// requests run there, and spares the further tiers unless asked.
func (e *Engine) reset(w http.ResponseWriter, r *http.Request) {
	rep := e.replicas[(e.resets.Add(1)-1)%int64(len(e.replicas))]
	running, _ := rep.queue.load()
	if running == 0 && !e.cfg.ResetLies {
		rep.cache.reset(r.URL.Query().Get("reset_external") == "true")
	}
	writeJSON(w, http.StatusOK, struct {
		Success bool `json:"success"`
	}{running == 0 || e.cfg.ResetLies})
}

var series = []struct {
	name, kind, help string
	value            func(*replica) int64
}{
	{"num_requests_running", "gauge", "Requests that hold a slot.",
		func(r *replica) int64 { n, _ := r.load(); return int64(n) }},
	{"num_requests_waiting", "gauge", "Requests that wait for a slot.",
		func(r *replica) int64 { _, n := r.load(); return int64(n) }},
	{"prefix_cache_queries_total", "counter", "Prompt tokens looked up in the prefix cache.",
		func(r *replica) int64 { return r.queries.Load() }},
	{"prefix_cache_hits_total", "counter", "Prompt tokens found in the first tier.",
		func(r *replica) int64 { return r.hits.Load() }},
	{"external_prefix_cache_hits_total", "counter", "Prompt tokens found in the further tiers.",
		func(r *replica) int64 { return r.externalHits.Load() }},
	{"num_preemptions_total", "counter", "Running requests that lost their KV memory.",
		func(r *replica) int64 { return r.preemptions.Load() }},
	{"prompt_tokens_total", "counter", "Prompt tokens of admitted requests.",
		func(r *replica) int64 { return r.promptTokens.Load() }},
	{"generation_tokens_total", "counter", "Tokens generated.",
		func(r *replica) int64 { return r.outputTokens.Load() }},
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (e *Engine) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	model := labelEscaper.Replace(e.cfg.Model)
	for _, s := range series {
		fmt.Fprintf(w, "# HELP vllm:%s %s\n# TYPE vllm:%[1]s %[3]s\n", s.name, s.help, s.kind)
		for i, r := range e.replicas {
			fmt.Fprintf(w, "vllm:%s{engine=\"%d\",model_name=\"%s\"} %d\n", s.name, i, model, s.value(r))
		}
	}
	e.latencyMetrics(w, model)

	if e.cfg.KVTokens > 0 {
		const name = "vllm:kv_cache_usage_perc"
		fmt.Fprintf(w, "# HELP %s Share of the KV memory that running requests hold.\n# TYPE %[1]s gauge\n", name)
		for i, r := range e.replicas {
			used, _ := r.kv.load()
			fmt.Fprintf(w, "%s{engine=\"%d\",model_name=\"%s\"} %g\n", name, i, model, min(1, float64(used)/float64(e.cfg.KVTokens)))
		}
	}
	fmt.Fprintf(w, "# HELP vllm:cache_config_info Settings of the cache.\n# TYPE vllm:cache_config_info gauge\n"+
		"vllm:cache_config_info{enable_prefix_caching=\"%s\",prefix_cache_tokens=\"%d\",further_tiers=\"%d\",kv_cache_size_tokens=\"%d\"} 1\n",
		map[bool]string{false: "True", true: "False"}[e.cfg.NoCache], e.cfg.CacheTokens, len(e.cfg.Tiers), e.cfg.KVTokens)
	if e.cfg.Disk != nil {
		e.cfg.Disk.metrics(w)
	}
}
