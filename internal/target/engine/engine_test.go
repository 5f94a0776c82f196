package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// replies gives, for each path, a capture's name or a literal body. The empty path stands for any other.
type replies map[string]string

var (
	llama = replies{
		"/v1/models": "llama.cpp/models", "/props": "llama.cpp/props", "/metrics": "llama.cpp/metrics-busy", "": "llama.cpp/error-no-route",
		"/apply-template": "llama.cpp/apply-template", "/tokenize": "llama.cpp/tokenize",
	}
	vllm = replies{
		"/v1/models": "vllm/models", "/version": "vllm/version", "/metrics": "vllm/metrics", "": "vllm/error-no-route",
		"/tokenize": "vllm/tokenize-messages", "/reset_prefix_cache": "vllm/reset-prefix-cache",
	}
	ollama = replies{"/v1/models": "ollama/models", "/api/version": "ollama/version", "": "ollama/error-no-route"}
)

func (all replies) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := cmp.Or(all[r.URL.Path], all[""], "vllm/error-no-route")
	if strings.ContainsAny(reply, "{[<") {
		fmt.Fprint(w, reply)
		return
	}
	wire, err := os.ReadFile(filepath.Join("testdata", reply+".response"))
	if err != nil {
		panic(err)
	}
	captured, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(wire)), nil)
	if err != nil {
		panic(err)
	}
	defer captured.Body.Close()
	w.WriteHeader(captured.StatusCode)
	_, _ = io.Copy(w, captured.Body)
}

func discover(t *testing.T, all replies, settings endpoint.Settings) (*Server, error) {
	t.Helper()
	server := httptest.NewServer(all)
	t.Cleanup(server.Close)
	settings.URL = server.URL
	e, err := endpoint.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return Discover(t.Context(), e)
}

func found(t *testing.T, all replies, settings endpoint.Settings) *Server {
	t.Helper()
	s, err := discover(t, all, settings)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func listing(models string) replies { return replies{"/v1/models": `{"data":[` + models + `]}`} }

func TestEnginesAreRecognised(t *testing.T) {
	for _, c := range []struct {
		server replies
		want   report.Engine
	}{
		{llama, report.Engine{
			Name: "llama.cpp", Version: "b1-3c585b3", Weights: "smol-Q8_0.gguf", ContextTokens: 2048, Slots: 4,
			CacheCounts: report.CountsTrue, CacheBlockTokens: 1,
		}},
		{vllm, report.Engine{Name: "vllm", Version: "0.32.0", Weights: "smol", ContextTokens: 2048, CacheCounts: report.CountsTrue, CacheBlockTokens: 128}},
		{ollama, report.Engine{Name: "ollama", Version: "0.24.0", CacheCounts: report.CountsFalse}},
		{listing(`{"id":"m","owned_by":"sglang"}`), report.Engine{Name: "sglang", CacheCounts: report.CountsUnknown}},
		{listing(`{"id":"m","owned_by":"openai","max_model_len":1e99}`), report.Engine{Name: "unknown", CacheCounts: report.CountsUnknown}},
	} {
		if got := found(t, c.server, endpoint.Settings{}).Identity; got.Name != c.want.Name || fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}

func TestTheModelIsFoundWithoutAGuess(t *testing.T) {
	for name, server := range map[string]replies{
		"beside an adapter":     listing(`{"id":"m"},{"id":"lora","parent":"m"}`),
		"beside an alias":       listing(`{"id":"m","root":"w"},{"id":"alias","root":"w"}`),
		"among odd fields":      listing(`{"max_model_len":"4k","owned_by":{},"id":"m"},{"name":"no id"},7`),
		"in a bare list":        {"/v1/models": `[{"id":"m"}]`},
		"under KServe's prefix": {"/v1/models": `{"models":["m"]}`, "/openai/v1/models": `{"data":[{"id":"m"}]}`},
		"without /v1":           {"/models": `{"data":[{"id":"m"}]}`},
		"behind a home page":    {"/models": `{"data":[{"id":"m"}]}`, "": "<html>"},
	} {
		if s, err := discover(t, server, endpoint.Settings{}); err != nil || s.Model != "m" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDiscoveryFailsWithWhatToTry(t *testing.T) {
	for _, c := range []struct {
		server      replies
		model, want string
		mayPass     bool
	}{
		{listing(`{"id":"a"},{"id":"b"}`), "", `several models: "a", "b"`, false},
		{listing(`{"name":"no id"}`), "", "lists no model", true},
		{replies{}, "", "give --model", false},
		{llama, "gpt-4o", `it lists "smol"`, false},
		{replies{"": "llama.cpp/error-loading"}, "", "Loading model", true},
		{replies{"": "vllm/error-wrong-key"}, "", "api_key_env", false},
	} {
		_, err := discover(t, c.server, endpoint.Settings{Model: c.model})
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrNotReady) != c.mayPass {
			t.Errorf("got %v, want %q, and that waiting helps: %v", err, c.want, c.mayPass)
		}
	}
}

func TestANamedModelNeedsNoList(t *testing.T) {
	for _, c := range []struct {
		server   replies
		unlisted bool
	}{{replies{}, false}, {ollama, false}, {listing(`{"id":"other"}`), true}} {
		if s := found(t, c.server, endpoint.Settings{Model: "smol"}); s.Unlisted != c.unlisted {
			t.Errorf("%v: unlisted is %v", c.server, s.Unlisted)
		}
	}
}

func TestCountsAndMetrics(t *testing.T) {
	for _, c := range []struct {
		server  replies
		tokens  int
		reading string
	}{{llama, 7, "engine_running=1 engine_waiting=20 prompt_tokens=60 output_tokens=24"}, {vllm, 37, "engine_running=0 engine_waiting=0 engine_ttft=32473/80 engine_queue_time=4144.7/79 engine_prefill_time=25355/79 " +
		"prompt_tokens=5227 output_tokens=882 kv_use=0 cache_hits:local=768/5227 cache_hits:external=0/5227 " +
		"external_hits:host=0/5227 external_hits:p2p=0/5227 external_hits:disk=0/5227 external_hits:external_unspecified=0/5227 media_hits=0 preemptions=0"}} {
		s := found(t, c.server, endpoint.Settings{})
		if n, err := s.Counters()[0](t.Context(), s, []record.Message{{Role: "user", Content: "Hello"}}); n != c.tokens || err != nil {
			t.Errorf("%s counted %d: %v", s.Identity.Name, n, err)
		}
		got := sinceStart(t, s.Metrics())
		if strings.Join(got, " ") != c.reading {
			t.Errorf("%s reads %v, want %s", s.Identity.Name, got, c.reading)
		}
	}
}

func TestAResetCountsOnlyIfItSucceeded(t *testing.T) {
	for _, c := range []struct {
		server replies
		done   bool
	}{
		{vllm, true},
		{replies{"/v1/models": "vllm/models", "/reset_prefix_cache": "vllm/reset-prefix-cache-busy"}, false},
		{replies{"/v1/models": "llama.cpp/models", "/slots/0": "llama.cpp/slot-erase"}, true},
		{llama, false},
		{ollama, false},
	} {
		if _, err := found(t, c.server, endpoint.Settings{}).ResetCache(t.Context()); (err == nil) != c.done {
			t.Errorf("%v: %v", c.server, err)
		}
	}
}

func TestBodyFields(t *testing.T) {
	const usage = `"stream_options":{"include_usage":true},"temperature":0.5`
	for _, c := range []struct {
		settings       endpoint.Settings
		request        record.Request
		want, optional string
	}{
		{
			want: `{"ignore_eos":true,"max_tokens":8,` + usage + `}`, optional: "temperature stream_options.include_usage ignore_eos",
		},
		{
			settings: endpoint.Settings{API: record.Responses},
			want:     `{"ignore_eos":true,"max_output_tokens":8,"temperature":0.5}`, optional: "temperature ignore_eos",
		},
		{
			request: record.Request{NaturalStop: true, Extra: []byte(`{"temperature":2,"n":3,"top_p":1}`)},
			want:    `{"max_tokens":8,"stream_options":{"include_usage":true},"temperature":2,"top_p":1}`, optional: "temperature stream_options.include_usage ignore_eos",
		},
		{
			settings: endpoint.Settings{ExtraBody: []byte(`{"ignore_eos":null,"stream_options":{"include_usage":null,"x":1}}`)},
			want:     `{"max_tokens":8,"stream_options":{"x":1},"temperature":0.5}`, optional: "temperature",
		},
	} {
		body, err := found(t, llama, c.settings).Body(0.5)
		c.request.OutputTokens = 8
		if got := string(body.Fields(&c.request)); err != nil || got != c.want || strings.Join(body.Optional, " ") != c.optional {
			t.Errorf("got %s, said to have %v (%v), want %s", got, body.Optional, err, c.want)
		}
	}
}

func TestAnExtraBodyMayNotMakeTheReportUntrue(t *testing.T) {
	for _, extra := range []string{`[]`, `null`, `{`, `{"model":"m"}`, `{"temperature":1}`, `{"max_tokens":1}`, `{"max_completion_tokens":null}`, `{"input":"a"}`, `{"stream":false}`, `{"n":2}`} {
		if CheckExtra([]byte(extra)) == nil {
			t.Errorf("%s was taken", extra)
		}
	}
}

func TestAModelIsListedUnderItsProvidersPrefix(t *testing.T) {
	if found(t, listing(`{"id":"models/flash"}`), endpoint.Settings{Model: "flash"}).Unlisted {
		t.Error("the model is taken for unlisted")
	}
}

func TestMetricsLieAboveThePrefixOfTheAPIUnlessTheyAreUnderIt(t *testing.T) {
	for _, route := range []string{"/metrics", "/openai/metrics"} {
		s := found(t, replies{"/openai/v1/models": `{"data":[{"id":"m"}]}`, route: "{}"}, endpoint.Settings{})
		page, err := s.Metrics().Open(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", route, err)
		}
		page.Close()
	}
}
