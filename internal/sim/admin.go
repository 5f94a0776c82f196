package sim

import (
	"net/http"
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
	running, _ := rep.slots.load()
	if running == 0 && !e.cfg.ResetLies {
		rep.cache.reset(r.URL.Query().Get("reset_external") == "true")
	}
	writeJSON(w, http.StatusOK, struct {
		Success bool `json:"success"`
	}{running == 0 || e.cfg.ResetLies})
}
