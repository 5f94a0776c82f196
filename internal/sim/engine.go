// Package sim is a simulated OpenAI-compatible engine: a queue, batch slots,
// prefill and decode costs, a tiered prefix cache and injected faults, with no
// model behind them. Its figures say nothing about any real engine.
//
// An Engine leaves no goroutines running and waits only on timers and channels, so its
// timing is exact inside a testing/synctest bubble; see package simtest.
package sim

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Engine is the simulated engine, as an [http.Handler].
type Engine struct {
	cfg      Config
	mux      *http.ServeMux
	started  time.Time
	loaded   func() time.Time // when the model load, begun by the first call, ends
	replicas []*replica
	limit    rateLimit
	accepted atomic.Int64
	resets   atomic.Int64
	perf     perfLog
	schemas  sync.Map // hashes of those that it has met
}

type replica struct {
	slots, kv pool
	cache     *prefixCache
	media     *mediaCache
	metrics   replicaMetrics
}

// load counts a request that has a slot and no memory as waiting.
func (r *replica) load() (running, waiting int) {
	running, waiting = r.slots.load()
	_, starved := r.kv.load()
	return max(0, running-starved), waiting + starved
}

// New returns an engine. It panics if cfg fails [Config.Validate].
func New(cfg Config) *Engine {
	if err := cfg.Validate(); err != nil {
		panic("sim: " + err.Error())
	}
	e := &Engine{cfg: cfg.withDefaults(), mux: http.NewServeMux(), started: time.Now(), limit: rateLimit{rate: cfg.RateLimit}}
	e.loaded = sync.OnceValue(func() time.Time { return time.Now().Add(cfg.ModelLoad) })
	for range e.cfg.Replicas {
		e.replicas = append(e.replicas, &replica{
			slots: pool{capacity: cfg.Slots, queueLimit: cfg.QueueLimit},
			cache: newPrefixCache(&e.cfg),
			media: newMediaCache(e.cfg.MediaCache),
			kv:    pool{capacity: cfg.KVTokens},
		})
	}
	e.generate("/v1/chat/completions", choicesRoute{chat: true})
	e.generate("/v1/audio/transcriptions", transcriptionsRoute{})
	e.generate("/v1/completions", choicesRoute{})
	e.generate("/v1/responses", responsesRoute{})
	e.generate("/v1/messages", messagesRoute{})
	e.generate("/v1/embeddings", embeddingsRoute{})
	e.generate("/v1/rerank", rerankRoute{})
	e.generate("/v2/rerank", rerankRoute{cohere: true})
	e.generate("/rerank", rerankRoute{})
	e.handle("GET /v1/models", e.models)
	e.handle("GET /version", e.version)
	e.handle("GET /health", func(http.ResponseWriter, *http.Request) {})
	if !cfg.NoTokenize {
		e.handle("POST /tokenize", e.tokenize)
	}
	if !cfg.NoReset {
		e.handle("POST /reset_prefix_cache", e.reset)
	}
	metrics := e.registerMetrics()
	if !cfg.NoMetrics {
		e.handle("GET /metrics", metrics.ServeHTTP)
	}
	if slices.Contains(cfg.Timings, ShapeTRTPerf) {
		e.handle("GET /perf_metrics", e.perf.drain)
	}
	return e
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) { e.mux.ServeHTTP(w, r) }

func (e *Engine) handle(pattern string, h http.HandlerFunc) {
	e.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if f := e.checkAccess(r); f != nil {
			f.send(w)
			return
		}
		h(w, r)
	})
}

func (e *Engine) generate(path string, rt route) {
	e.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		(&exchange{engine: e, cfg: &e.cfg, route: rt, w: w, r: r}).serve()
	})
}

// checkAccess refuses a request while the engine loads, or for want of the key.
// As on vLLM, the key guards only the /v1 routes.
func (e *Engine) checkAccess(r *http.Request) *refusal {
	if time.Since(e.started) < e.cfg.Loading {
		return refuse(http.StatusServiceUnavailable, "", "Loading model")
	}
	if e.cfg.APIKey != "" && strings.HasPrefix(r.URL.Path, "/v1/") &&
		subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Api-Key")), []byte(e.cfg.APIKey)) != 1 &&
		subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+e.cfg.APIKey)) != 1 {
		return refuse(http.StatusUnauthorized, "", "Incorrect API key provided.")
	}
	return nil
}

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
		ids, f = e.cfg.offeredPrompt(&req, req.Messages, "messages")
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
	running, _ := rep.slots.load()
	if running == 0 && !e.cfg.ResetLies {
		rep.cache.reset(r.URL.Query().Get("reset_external") == "true")
	}
	writeJSON(w, http.StatusOK, struct {
		Success bool `json:"success"`
	}{running == 0 || e.cfg.ResetLies})
}
