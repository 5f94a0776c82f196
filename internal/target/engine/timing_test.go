package engine

import (
	"slices"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestEachEngineIsAskedForTimesInItsOwnWay(t *testing.T) {
	for name, want := range map[string]string{
		"sglang":    `{"rid":"id-1","max_tokens":4}`,
		"llama.cpp": `{"max_tokens":4,"return_progress":true}`,
		"unknown":   `{"max_tokens":4,"nvext":{"extra_fields":["timing"]},"return_progress":true}`,
		"vllm":      `{"max_tokens":4}`,
		"openai":    `{"max_tokens":4}`,
	} {
		all := append([]*dialect{unknown}, dialects...)
		s := &Server{dialect: all[slices.IndexFunc(all, func(d *dialect) bool { return d.name == name })]}
		body := s.Timed(Body{protocol: new(protocol.Protocol), Cap: "max_tokens"}, true, true)
		body.Fields(&record.Request{ID: "id-0", OutputTokens: 4}) // must leave no trace in the next
		if got := string(body.Fields(&record.Request{ID: "id-1", OutputTokens: 4})); got != want {
			t.Errorf("%s gets %s, want %s", name, got, want)
		}
		if unasked := s.Timed(Body{protocol: new(protocol.Protocol), Cap: "max_tokens"}, false, false); len(unasked.Optional) > 0 {
			t.Errorf("%s gets %v unasked", name, unasked.Optional)
		}
	}
}
