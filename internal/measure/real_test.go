package measure_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var routes = []string{"chat", "completions", "responses"}

// eachRoute wants prompts of the asked lengths, and a complete run on cores shared with the engine.
func eachRoute(t *testing.T, url string, forced bool) {
	for _, api := range routes {
		t.Run("lengths/"+api, func(t *testing.T) {
			sets := append(sized("4", "{distribution: uniform, min: 48, max: 120}", "16"), "api="+api, "warmup=0", "arrival.concurrency=2")
			r := measured(t, planOf(t, "", sets...), at(url))
			r.wantAllOK()
			r.wantLengths(forced)
			if r.Status != report.Complete {
				t.Errorf("the status is %s: %v", r.Status, r.Findings)
			}
		})
	}
}

func conversations(t *testing.T, url, input string, want report.Verdict) {
	for _, api := range routes {
		t.Run("turns/"+api, func(t *testing.T) { conversation(t, url, api, input, want) })
	}
}

// conversation wants each turn to be longer than the last by its new text and the real answer.
func conversation(t testing.TB, url, api, input string, want report.Verdict) {
	r := measured(t, planOf(t, "", append(sized("3", input, "8"), "api="+api, "workload.turns=3", "warmup=0")...), at(url))
	r.wantAllOK()
	r.wantVerdict("replay", want)
	added, _ := strconv.Atoi(input)
	turns := r.measured()
	for i := 1; i < len(turns); i++ {
		if grew := value(turns[i].InputTokens) - value(turns[i-1].InputTokens); grew < added || grew > added+32 {
			t.Errorf("turn %d grew by %d tokens, with %d of new text", i+1, grew, added)
		}
	}
}

func coldWarm(t *testing.T, url, input string, cold, warm report.Verdict, sets ...string) report.Phase {
	t.Helper()
	r := measured(t, planOf(t, "cold-warm", append(sized("3", input, "4"), sets...)...), at(url))
	r.wantAllOK()
	r.wantLengths(false)
	r.wantVerdict("cold", cold)
	return r.wantVerdict("warm", warm)
}

// keepsToIt wants each answer to be valid unless the cap cut it, as it is under a grammar.
func keepsToIt(t *testing.T, url string, sets ...string) {
	t.Helper()
	r := measured(t, planOf(t, "", append(sets, "warmup=0")...), at(url))
	r.wantAllOK()
	p := r.Phases[0]
	t.Logf("%+v", p.Validity)
	if v := p.Validity; v == nil || v.Valid+v.CutByCap != p.Requests.OK {
		t.Errorf("the answers are %+v", v)
	}
}

func wrongModel(t *testing.T, url string) {
	t.Helper()
	o := at(url)
	o.Endpoint.Model = "other"
	refusal(t, planOf(t, "smoke"), o, "other", enginetest.Model)
}

func TestRealLlamaRoutes(t *testing.T) {
	url := enginetest.Llama(t, enginetest.LlamaOptions{}).URL
	eachRoute(t, url, true)
	conversations(t, url, "48", report.Confirmed)
	t.Run("coding-agent", func(t *testing.T) { codingAgent(t, url) })
	wrongModel(t, url)
}

// codingAgent wants a shrunk session, with its sub-agents, to hit the cache, and no more than the plan allows.
func codingAgent(t *testing.T, url string) {
	r := measured(t, planOf(t, "coding-agent", "workload.scale=0.004", "workload.first_tokens=10000", "sessions=1", "workload.turns=3", "workload.subagents={share: 1, count: 1, turns: 2}",
		"arrival.concurrency=1", "arrival.think_time=5ms"), at(url))
	r.wantAllOK()
	p := r.wantVerdict("coding-agent", report.Confirmed)
	if hit, most := value(p.Cache.HitRate), value(p.Sessions.PossibleHitRate); p.Requests.OK != 7 || p.Sessions.Finished != 1 || hit > most+0.02 {
		t.Errorf("%d requests in %+v had a hit rate of %v, of a possible %v", p.Requests.OK, p.Sessions, hit, most)
	}
}

func TestRealLlamaColdWarm(t *testing.T) {
	url := enginetest.Llama(t, enginetest.LlamaOptions{}).URL
	for range 2 {
		coldWarm(t, url, "128", report.Confirmed, report.Confirmed)
	}
	for name, set := range map[string]string{"whole prompts": "cache.pool=4", "a shared prefix": "cache.shared_prefix=0.8"} {
		t.Run("four users/"+name, func(t *testing.T) {
			r := measured(t, planOf(t, "", append(sized("12", "128", "4"), "cache.state=warm", "arrival.concurrency=4", set)...), at(url))
			r.wantAllOK()
			r.wantVerdict("warm", report.Confirmed)
		})
	}
}

// The model makes no call by itself, but copies earlier ones. Its own template has no place for tools.
func TestRealLlamaMessagesAndTools(t *testing.T) {
	url := enginetest.Llama(t, enginetest.LlamaOptions{Args: []string{"--jinja", "--chat-template-file", "testdata/tools.jinja"}}).URL
	coldWarm(t, url, "48", report.Confirmed, report.Confirmed, "api=messages", "workload.system=Be brief.")
	keepsToIt(t, url, "api=messages", "workload.dataset=testdata/calls.jsonl", "workload.output_tokens=40", "workload.tools="+weatherTool, "workload.tool_choice=required")
	keepsToIt(t, url, append(sized("1", "24", "24"), "workload.json_schema="+citySchema, "workload.new_schemas=1")...)
}

func TestRealLlamaCacheOff(t *testing.T) {
	url := enginetest.Llama(t, enginetest.LlamaOptions{Args: []string{"--no-cache-prompt"}}).URL
	coldWarm(t, url, "96", report.Confirmed, report.Refuted)
}

func TestRealLlamaKey(t *testing.T) {
	o := at(enginetest.Llama(t, enginetest.LlamaOptions{Args: []string{"--api-key", "the-right-key"}}).URL)
	o.Endpoint.KeyEnv = "TEST_KEY"
	plan := planOf(t, "", append(sized("1", "48", "2"), "warmup=0")...)
	t.Setenv("TEST_KEY", "the-wrong-key")
	refusal(t, plan, o, "401", "TEST_KEY")
	t.Setenv("TEST_KEY", "the-right-key")
	measured(t, plan, o).wantAllOK()
}

func TestRealLlamaKilled(t *testing.T) {
	server := enginetest.Llama(t, enginetest.LlamaOptions{})
	o := at(server.URL)
	o.Dir = filepath.Join(t.TempDir(), "run")
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if lines, _ := os.ReadFile(filepath.Join(o.Dir, "requests.jsonl")); strings.Contains(string(lines), `"measured":true`) {
				server.Kill()
				return
			}
		}
	}()
	r := measured(t, planOf(t, "", append(sized("40", "48", "16"), "warmup=0", "arrival.concurrency=2")...), o)
	p := r.phase("cold")
	t.Logf("%s: %+v, %v", r.Status, p.Requests, p.Failures)
	if n := p.Requests; n.OK == 0 || n.Failed == 0 || n.OK+n.Failed+n.Unsent != 40 || p.E2E.Count != n.OK {
		t.Errorf("requests are %+v, with %d latencies", n, p.E2E.Count)
	}
	for _, f := range p.Failures {
		if f.Cause != record.CutStream && f.Cause != record.NoConnect {
			t.Errorf("a crash was reported as %+v", f)
		}
	}
	r.wantFinding("failures", true)
}

func TestRealLlamaRestart(t *testing.T) {
	first := enginetest.Llama(t, enginetest.LlamaOptions{})
	port, _ := strconv.Atoi(first.URL[strings.LastIndex(first.URL, ":")+1:])
	argv, _ := enginetest.LlamaCommand(t, enginetest.LlamaOptions{Port: port})
	sets := append(sized("4", "96", "4"), "cache.state=engine-cold", "engine.times=2")

	measured(t, planOf(t, "", append(sets, "engine.restart=true")...), at(first.URL)).wantVerdict("engine-cold", report.Refuted)

	// The stop command asks this test to end the first server; Assay ends those that it started.
	asked := filepath.Join(t.TempDir(), "stop")
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(asked); err == nil {
				first.Kill()
				return
			}
		}
	}()
	sets = append(sets, fmt.Sprintf("engine.stop=touch '%s'", asked), "engine.start=exec '"+strings.Join(argv, "' '")+"'")
	r := measured(t, planOf(t, "", sets...), at(first.URL))
	r.wantAllOK()
	starts := r.wantVerdict("engine-cold", report.Confirmed).Starts
	if len(starts) != 2 {
		t.Fatalf("%d starts, want 2", len(starts))
	}
	for _, s := range starts {
		t.Logf("ready after %d µs, first TTFT %d µs, %.2f of the weights cached", value(s.ReadyUS), value(s.FirstTTFTUS), value(s.WeightsCached))
		if value(s.ReadyUS) <= 0 || value(s.FirstTTFTUS) <= 0 || runtime.GOOS == "linux" && s.WeightsCached == nil {
			t.Error("a start lacks a figure")
		}
	}
}

// vLLM caches blocks of 128 tokens on a CPU.
func TestRealVLLM(t *testing.T) {
	url := enginetest.VLLM(t, enginetest.Options{Env: []string{"VLLM_SERVER_DEV_MODE=1"}}).URL
	for range 2 {
		coldWarm(t, url, "160", report.Confirmed, report.Confirmed)
	}
	eachRoute(t, url, true)
	conversations(t, url, "140", report.Confirmed)
	t.Run("messages", func(t *testing.T) {
		coldWarm(t, url, "160", report.Confirmed, report.Confirmed, "api=messages")
		conversation(t, url, "messages", "140", report.Confirmed)
		keepsToIt(t, url, append(sized("2", "48", "24"), "api=messages", "workload.json_schema="+citySchema, "workload.new_schemas=0.5")...)
	})
	wrongModel(t, url)
	t.Run("reset", func(t *testing.T) {
		r := measured(t, planOf(t, "", append(sized("1", "160", "2"), "warmup=0", "cache.reset=true")...), at(url))
		r.wantFinding("reset-failed", false)
		r.wantFinding("reset-unproven", false)
	})
}

func TestRealVLLMCacheOff(t *testing.T) {
	url := enginetest.VLLM(t, enginetest.Options{Args: []string{"--no-enable-prefix-caching"}}).URL
	coldWarm(t, url, "160", report.Confirmed, report.Refuted)
}

func TestRealOllama(t *testing.T) {
	url := enginetest.Ollama(t, enginetest.Options{Env: []string{"OLLAMA_CONTEXT_LENGTH=256"}}).URL
	// A hit skips all but one of 200 tokens, on a machine of any speed.
	if warm := coldWarm(t, url, "200", report.Unverified, report.Unverified); value(warm.Cache.Speedup) <= 1 || warm.Cache.HitRate != nil {
		t.Errorf("warm is %+v, want a speed-up and no hit rate", warm.Cache)
	}
	eachRoute(t, url, false)
	conversations(t, url, "40", report.Unverified)
	t.Run("messages", func(t *testing.T) { coldWarm(t, url, "64", report.Unverified, report.Unverified, "api=messages") })
	wrongModel(t, url)
	t.Run("silent cut", func(t *testing.T) {
		measured(t, planOf(t, "", append(sized("1", "400", "2"), "warmup=0")...), at(url)).wantFinding("prompt-cut", true)
	})
	t.Run("short output", func(t *testing.T) {
		prompts := fileOf(t, "prompts.txt", "What is the capital of France? Answer in one word.\nSay hello.\n")
		r := measured(t, planOf(t, "", "workload.dataset="+prompts, "workload.output_tokens=150", "warmup=0"), at(url))
		r.wantFinding("output-short", true)
	})
	t.Run("unload", func(t *testing.T) {
		r := measured(t, planOf(t, "", append(sized("4", "48", "2"), "cache.state=engine-cold", "engine.times=2")...), at(url))
		r.wantAllOK()
		r.wantFinding("weights-in-page-cache", true)
		starts := r.wantVerdict("engine-cold", report.Unverified).Starts
		if len(starts) != 2 || starts[0].Method != "unload" || starts[1].FirstTTFTUS == nil {
			t.Fatalf("the starts are %+v", starts)
		}
		t.Logf("first TTFTs: %d and %d µs", value(starts[0].FirstTTFTUS), value(starts[1].FirstTTFTUS))
	})
}
