package enginetest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Model is the name under which every engine serves SmolLM2-135M-Instruct.
// Ollama answers to it, but lists it as "smol:latest".
const Model = "smol"

// Quant is a quantization of the model for llama.cpp.
type Quant string

// The quantizations that .ci/install makes. Q8 decodes fastest.
const (
	Q8  Quant = "Q8_0"
	Q4  Quant = "Q4_0"
	F16 Quant = "F16"
)

// LlamaOptions configures llama.cpp's server. The zero value is ready to use.
type LlamaOptions struct {
	Quant   Quant    // default Q8
	Slots   int      // requests served at once; default 4
	Context int      // tokens in all, divided among the slots; default 2048 a slot
	Port    int      // default a free one
	Args    []string // added last, so they override the defaults
}

// Options configures vLLM or Ollama. The zero value is ready to use.
type Options struct {
	Args []string // added last, so they override the defaults
	Env  []string // KEY=value, likewise
}

// LlamaCommand returns the command line that Llama would run and the URL that
// it would serve, for a test that has Assay start the server.
func LlamaCommand(t testing.TB, o LlamaOptions) (argv []string, url string) {
	t.Helper()
	program := Program(t, "llama.cpp")
	model := installed(t, "llama.cpp", "gguf", "smol-"+string(cmp.Or(o.Quant, Q8))+".gguf")
	port := o.Port
	if port == 0 {
		port = FreePort(t)
	}
	slots := cmp.Or(o.Slots, 4)
	argv = []string{
		program, "--model", model, "--alias", Model,
		"--host", "127.0.0.1", "--port", strconv.Itoa(port),
		"--parallel", strconv.Itoa(slots), "--ctx-size", strconv.Itoa(cmp.Or(o.Context, 2048*slots)),
		// With as many threads as cores, they spin against each other whenever
		// the client or another test takes one.
		"--threads", "1",
		"--offline", "--no-webui", "--metrics",
	}
	return append(argv, o.Args...), "http://" + loopback(port)
}

// Llama starts llama.cpp's server, with /metrics on, and waits until it is ready.
func Llama(t testing.TB, o LlamaOptions) *Server {
	t.Helper()
	argv, url := LlamaCommand(t, o)
	return start(t, launch{name: "llama.cpp", argv: argv, url: url, readyPath: "/health", patience: 2 * time.Minute})
}

// VLLM starts vLLM and waits until it is ready, which takes a minute or two.
// It serves 4 requests of up to 2,048 tokens at once, and reports cached tokens
// and timings for each.
func VLLM(t testing.TB, o Options) *Server {
	t.Helper()
	program := Program(t, "vllm")
	port := FreePort(t)
	argv := []string{
		program, "--model", installed(t, "vllm", "weights", "smol"), "--served-model-name", Model,
		"--host", "127.0.0.1", "--port", strconv.Itoa(port),
		"--dtype", "float32", // bfloat16 is far slower on CPUs without it
		"--enforce-eager", "--max-model-len", "2048", "--max-num-seqs", "4",
		"--enable-prompt-tokens-details", "--enable-per-request-metrics",
	}
	env := []string{
		"VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1", "HF_HUB_OFFLINE=1",
		"VLLM_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo", "VLLM_CACHE_ROOT=" + t.TempDir(),
	}
	// The variable would override a cache size that the caller gives.
	if !hasFlag(o.Args, "--kv-cache-memory-bytes") {
		env = append(env, "VLLM_CPU_KVCACHE_SPACE=1")
	}
	return start(t, launch{
		name: "vLLM", argv: append(argv, o.Args...), env: append(env, o.Env...),
		url: "http://" + loopback(port), readyPath: "/health", patience: 10 * time.Minute,
	})
}

// Ollama starts Ollama and waits until it answers; the first request loads the
// model. Ollama takes its settings from Env, such as OLLAMA_NUM_PARALLEL=4.
func Ollama(t testing.TB, o Options) *Server {
	t.Helper()
	program := Program(t, "ollama")
	addr := loopback(FreePort(t))
	env := []string{
		"HOME=" + t.TempDir(), "OLLAMA_HOST=" + addr, "OLLAMA_MODELS=" + installed(t, "ollama", "ollama-model", "models"),
		"OLLAMA_NO_CLOUD=1", "OLLAMA_NOPRUNE=1", "OLLAMA_CONTEXT_LENGTH=2048",
	}
	return start(t, launch{
		name: "Ollama", argv: append([]string{program, "serve"}, o.Args...), env: append(env, o.Env...),
		url: "http://" + addr, readyPath: "/api/version", patience: 2 * time.Minute,
	})
}

// LiteLLM starts LiteLLM's proxy, which serves Model from the engine at a URL to those who have the key.
func LiteLLM(t testing.TB, engine, key string) *Server {
	t.Helper()
	program, port := Program(t, "litellm"), FreePort(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	text := fmt.Sprintf("model_list: [{model_name: %s, litellm_params: {model: openai/%[1]s, api_base: %q, api_key: none}}]\n", Model, engine+"/v1")
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return start(t, launch{
		name: "LiteLLM", argv: []string{program, "--config", config, "--host", "127.0.0.1", "--port", strconv.Itoa(port)},
		env: []string{
			"LITELLM_MASTER_KEY=" + key, "HF_HUB_OFFLINE=1",
			// Without these it would download its tables.
			"LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOCAL_AUTOROUTER_PRESETS=True",
			"LITELLM_LOCAL_BLOG_POSTS=True", "LITELLM_LOCAL_POLICY_TEMPLATES=True",
		},
		url: "http://" + loopback(port), readyPath: "/health/liveliness", patience: 5 * time.Minute,
	})
}

func hasFlag(args []string, flag string) bool {
	return slices.ContainsFunc(args, func(a string) bool { return a == flag || strings.HasPrefix(a, flag+"=") })
}

// NodeExporter starts Prometheus's node_exporter, whose page is at URL + "/metrics".
func NodeExporter(t testing.TB, args ...string) *Server {
	t.Helper()
	program, addr := Program(t, "node_exporter"), loopback(FreePort(t))
	return start(t, launch{
		name: "node_exporter", argv: append([]string{program, "--web.listen-address=" + addr}, args...),
		url: "http://" + addr, readyPath: "/", patience: 30 * time.Second,
	})
}
