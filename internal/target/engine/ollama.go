package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/assay/assay/report"
)

// Ollama lists each model under its publisher, so it is known by its version route. It has no way to
// force a length, and its Responses route gives a constant 0 for cached tokens.
func init() {
	register(&dialect{
		name: "ollama", cacheCounts: report.CountsFalse, health: "/api/version", unload: unloadOllama,
		identify: identifyOllama,
	})
}

// identifyOllama takes the quantization from the list of models, which loads none of them.
func identifyOllama(ctx context.Context, s *Server) bool {
	if !s.readVersion(ctx, "/api/version") {
		return false
	}
	var tags struct {
		Models []struct {
			Name, Digest string
			Size         int64
			Details      json.RawMessage
		}
	}
	_ = s.Get(ctx, s.AtRoot("/api/tags"), &tags) // without the list, the settings are unknown
	for _, m := range tags.Models {
		if (model{ID: m.Name}).answersTo(s.Model) {
			s.Settings["model.digest"] = m.Digest
			s.setSize("bytes", m.Size)
			s.flatten("model", m.Details, nil)
		}
	}
	return true
}

// unloadOllama waits for the list of loaded models, since the 200 comes before the unloading.
func unloadOllama(ctx context.Context, s *Server) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("the model is still loaded after 2 minutes"))
	defer cancel()
	request := struct {
		Model     string `json:"model"`
		KeepAlive int    `json:"keep_alive"`
	}{Model: s.Model}
	if err := s.Post(ctx, s.AtRoot("/api/generate"), request, nil); err != nil {
		return err
	}
	type loaded struct{ Name string }
	for {
		var reply struct{ Models []loaded }
		if err := s.Get(ctx, s.AtRoot("/api/ps"), &reply); err != nil {
			return errors.Join(context.Cause(ctx), err)
		}
		if !slices.ContainsFunc(reply.Models, func(l loaded) bool { return model{ID: l.Name}.answersTo(s.Model) }) {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}
