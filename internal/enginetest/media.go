package enginetest

import "testing"

// VLLMThatSees starts vLLM with SmolVLM-256M-Instruct, which takes two images of 64 tokens each.
func VLLMThatSees(t testing.TB) *Server {
	t.Helper()
	Program(t, "vllm")
	return VLLM(t, Options{Args: []string{
		"--model", installed(t, "vllm-media", "vision-model"), "--max-num-seqs", "2", "--block-size", "32",
		"--mm-processor-kwargs", `{"size":{"longest_edge":512}}`, "--limit-mm-per-prompt", `{"image":2}`,
	}})
}

// VLLMThatHears starts vLLM with whisper-tiny.
func VLLMThatHears(t testing.TB) *Server {
	t.Helper()
	Program(t, "vllm")
	return VLLM(t, Options{
		Args: []string{"--model", installed(t, "vllm-media", "speech-model"), "--max-model-len", "448", "--max-num-seqs", "2", "--max-num-batched-tokens", "2048"},
		Env:  []string{"PYTHONPATH=" + installed(t, "vllm-media", "vllm-audio")},
	})
}
