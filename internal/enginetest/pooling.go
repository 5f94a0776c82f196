package enginetest

import "testing"

// VLLMThatPools starts vLLM with all-MiniLM-L6-v2 for the API "embeddings", or ms-marco-MiniLM-L6-v2 for "rerank".
func VLLMThatPools(t testing.TB, api string) *Server {
	t.Helper()
	Program(t, "vllm")
	return VLLM(t, Options{Args: []string{"--model", installed(t, "vllm-pooling", api+"-model"), "--max-model-len", "256"}})
}
