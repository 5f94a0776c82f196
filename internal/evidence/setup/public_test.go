package setup

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/evidence/telemetry"
)

func withoutGPU7(text string) string {
	if strings.Contains(text, "gpu7") {
		return leftOut
	}
	return text
}

func TestPublicationKeepsWhatAReaderNeeds(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"process.-m", "/home/ann/smol-Q8_0.gguf", "smol-Q8_0.gguf"},
		{"engine.model_path", `C:\Users\ann\smol-Q4_0.gguf`, "smol-Q4_0.gguf"},
		{"process.--model", "http://files.corp", leftOut},
		{"process.--model", "/srv/gpu7.gguf", leftOut},
		{"engine.model.parameter_size", "134.52M", "134.52M"},
		{"process.--tensor-split", "0.6,0.4", "0.6,0.4"},
		{"process.--trust-remote-code", "true", "true"},
		{"process.--nnodes", "2", "2"},
		{"process.--peer", "10.0.0.7", leftOut},
		{"process.--master-addr", "gpu8", leftOut},
		{"process.--speculative-config", `{"model":"/home/ann/draft","num":3,"method":"ngram"}`, `{"method":"ngram","model":"draft","num":3}`},
		{"process.--kv-transfer-config", `{"kv_ip":"gpu8","hosts":{"a":"gpu9"},"gpu8.corp":1}`, `{"hosts":{"a":"(redacted)"},"kv_ip":"(redacted)"}`},
	} {
		config := New(Section{telemetry.Server, FromLocal, map[string]string{c.name: c.value}})
		if got := config.ForPublication(withoutGPU7).Of(telemetry.Server)[c.name]; got != c.want {
			t.Errorf("%s %s became %s, want %s", c.name, c.value, got, c.want)
		}
	}
}

func TestAPublicCommandKeepsOnlyTheEnginesFlags(t *testing.T) {
	for command, want := range map[string]string{
		"/opt/ann/llama-server -m /home/ann/s-Q8_0.gguf --host box -np 4 -ctk q8_0 --metrics > /tmp/ann.log": "llama-server -m s-Q8_0.gguf --host ? -np 4 -ctk q8_0 --metrics ?",
		"ssh -J jump -lann box 'vllm serve /srv/ann/Llama-3 --max-num-seqs=64 --dtype bfloat16'":             "? vllm serve Llama-3 --max-num-seqs=64 --dtype bfloat16",
		"OLLAMA_NUM_PARALLEL=4 OLLAMA_HOST=box ollama serve && ssh -J jump box":                              "OLLAMA_NUM_PARALLEL=4 ? ollama serve ?",
		"./start.sh box --slots 8 --on box --tag gpu7":                                                       "? --slots 8 ?",
		"llama-server --tag gpu7 --metrics; ssh -J jump":                                                     "llama-server --tag ?",
		"": "",
	} {
		if got := strings.ReplaceAll(PublicCommand(command, withoutGPU7), leftOut, "?"); got != want {
			t.Errorf("%s\n became %s\n   want %s", command, got, want)
		}
	}
}

func FuzzPublicCommand(f *testing.F) {
	f.Add("ssh box 'vllm serve /srv/m --a=1 -b {\"c\":[2]}' &")
	f.Fuzz(func(t *testing.T, command string) {
		if got := PublicCommand(command, withoutGPU7); strings.Contains(got, "/") || strings.Contains(got, "gpu7") {
			t.Errorf("%q became %q", command, got)
		}
	})
}

func TestASizeThatOnlyOneRunRecordedIsNoChange(t *testing.T) {
	engine := func(size string) *Config {
		s := map[string]string{EngineName: "llama.cpp"}
		if size != "" {
			s[ModelBytes] = size
		}
		return New(Section{telemetry.Server, FromEngine, s})
	}
	if unknown, known := Changes(engine(""), engine("7")), Changes(engine("5"), engine("7")); len(unknown) != 0 || len(known) != 1 {
		t.Errorf("the changes are %v and %v", unknown, known)
	}
}
