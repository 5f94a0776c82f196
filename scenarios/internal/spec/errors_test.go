package spec

import (
	"fmt"
	"strings"
	"testing"
)

// inPhaseAt3 puts a line of a phase on line 3.
func inPhaseAt3(line string) string { return "phases:\n  - name: a\n    " + line + "\n" }

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

var refusedFiles = []struct {
	text        string
	line        int
	cause, hint string
}{
	{"", 1, "not a scenario", "phases"},
	{"name: a", 1, "no phases", "phases"},
	{"phases: []", 1, "is empty", ""},
	{"phases:\n  name: a", 1, "must be a list", "dash"},
	{"phases: [cold]", 1, "a phase must be a mapping", "requests"},
	{"seed: 1\nphase: [{}]", 2, `unknown key "phase"`, "did you mean phases?"},
	{"requests: 5\nphases: [{}]", 1, "unknown key", "in a phase"},
	{"seed: -1\nphases: [{}]", 1, "at least 0", ""},
	{"seed: 18446744073709551616\nphases: [{}]", 1, "64 bits", ""},
	{"price: {input: 1}\nphases: [{}]", 1, "price has no output", ""},
	{"limits:\n  total_cost: 5\nphases: [{}]", 2, "needs prices", "--price"},
	{"defaults:\n  name: a\nphases: [{}]", 2, "share a name", ""},
	{"defaults:\n  cache: {pool: 4}\nphases: [{}, {cache: replay}]", 2, "cache.pool has no effect", ""},
	{"phases: [{}]\n---\nphases: [{}]", 3, "second document", ""},
	{"phases: [{}]\n---\n---\nphases: [{}]", 4, "second document", ""},
	{"phases:\n\t- name: a", 2, "tab", "spaces"},
	{"phases:\n  - name: a\n\trequests: 5", 3, "tab", "spaces"},
	{"phases:\n  - workload:\n    \tturns: 5", 3, "tab", "spaces"},
	{"phases:\n- name: a\n- name: a", 3, `another phase is named "a" (s.yaml:2)`, ""},
	{"phases:\n- name: a/b", 2, "cannot be a name", ""},
	{"phases:\n- &a {workload: *a}", 2, "no anchor", ""},
	{"phases:\n- \"\\e[2J\": 1", 2, `unknown key "\x1b[2J"`, ""},
	{aliasBomb(), 5, "more than 50000 values", ""},
	{strings.Repeat("[", 100_000), 1, "nested too deeply", ""},
	{strings.Repeat("- ", 10_000), 1, "nested too deeply", ""},
	{"phases: [" + strings.Repeat("{},", 201) + "]", 1, "the limit is 200", ""},
	{inPhaseAt3("requets: 5"), 3, `unknown key "requets"`, "did you mean requests?"},
	{inPhaseAt3("concurrency: 5"), 3, "unknown key", "arrival.concurrency"},
	{inPhaseAt3("concurency: 5"), 3, "unknown key", "arrival.concurrency"},
	{inPhaseAt3("seed: 5"), 3, "unknown key", "top level"},
	{inPhaseAt3("workload: {input-tokens: 5}"), 3, "in workload", "did you mean input_tokens?"},
	{inPhaseAt3("arrival.rate: 5"), 3, "unknown key", "nest"},
	{inPhaseAt3("name: b"), 3, "already set on line 2", ""},
	{inPhaseAt3("requests: [1"), 3, "not valid YAML", ""},
	{inPhaseAt3("requests:5"), 3, "not valid YAML", "a space after"},
	{inPhaseAt3(`workload: {dataset: "C:\prompts.txt"}`), 3, "not valid YAML", "single quotes"},
	{"```yaml\nphases: [{}]\n```", 1, "not valid YAML", "Markdown"},
	{inPhaseAt3("requests:"), 3, "has no value", ""},
	{inPhaseAt3("requests: !!str 5"), 3, "no meaning", ""},
	{inPhaseAt3("requests: 0"), 3, "at least 1 and at most 1000000000", ""},
	{inPhaseAt3("requests: 1e999"), 3, "at most", ""},
	{inPhaseAt3("requests: 1.5"), 3, "whole number", ""},
	{inPhaseAt3("requests: 1,000"), 3, "plain number", "without commas"},
	{inPhaseAt3("duration: 30"), 3, "must have a unit", "30s"},
	{inPhaseAt3("duration: 2 minutes"), 3, "must be a time", "1m30s"},
	{inPhaseAt3("duration: -5s"), 3, "at least 1ms", ""},
	{inPhaseAt3("arrival: {rate: 5s}"), 3, "plain number", "no unit"},
	{inPhaseAt3("arrival: {rate: .nan}"), 3, "plain number", ""},
	{inPhaseAt3("arrival: {rate: .inf}"), 3, "plain number", ""},
	{inPhaseAt3("arrival: {concurrency: [1, 2]}"), 3, "not a list", "sweep"},
	{inPhaseAt3("arrival: {together: maybe}"), 3, "true or false", ""},
	{inPhaseAt3("objectives: {ttft: 1s, share: 99}"), 3, "at most 1", "0.99"},
	{inPhaseAt3("objectives: {ttft: 1s, share: 99.9%}"), 3, "plain number", "0.999"},
	{inPhaseAt3("objectives: {ttft: 500}"), 3, "must have a unit", "500ms"},
	{inPhaseAt3("objectives: {share: 0.5}"), 3, "without a limit", "ttft"},
	{inPhaseAt3("cache: wram"), 3, "cache must be a known value", "did you mean warm?"},
	{inPhaseAt3("cache: evicted"), 3, "needs a working set", ""},
	{inPhaseAt3("cache: {pool: 4}"), 3, "no effect", "warm"},
	{inPhaseAt3("cache: {state: warm, groups: 4}"), 3, "without a shared prefix", ""},
	{inPhaseAt3("cache: {state: warm, shared_prefix: 0.5, zipf: 1}"), 3, "one group", ""},
	{inPhaseAt3("cache: {state: warm, shared_prefix: 0.5, pool: 1}"), 3, "contradicts", ""},
	{inPhaseAt3("requests: 5\n    duration: 5s"), 4, "duration contradicts requests (s.yaml:3)", "keep one"},
	{inPhaseAt3("requests: 5\n    rounds: 6"), 4, "only 5 requests", ""},
	{inPhaseAt3("workload: {input_tokens: 0}"), 3, "workload.input_tokens must be at least 1", ""},
	{inPhaseAt3("workload: {encoding: gbk}"), 3, "without a dataset or a trace", ""},
	{inPhaseAt3("workload: {dataset: prompts.txt, encoding: polish}"), 3, "not the name of an encoding", "iso-8859-2"},
	{inPhaseAt3("workload: {speedup: 2}"), 3, "without a trace", ""},
	{inPhaseAt3("workload: {dataset: none.txt}"), 3, "cannot read", "relative"},
	{inPhaseAt3("workload: {dataset: prompts.txt, input_tokens: 5}"), 3, "contradicts", ""},
	{inPhaseAt3("workload: {trace: trace.jsonl, window: {from: 2s, to: 1s}}"), 3, "not after", ""},
	{inPhaseAt3("workload: {turns: {min: 1, max: 2}}"), 3, "has no distribution", "uniform"},
	{inPhaseAt3("workload: {turns: {distribution: uniform, min: 3, max: 2}}"), 3, "above its max", ""},
	{inPhaseAt3("workload: {turns: {distribution: uniform, min: 1, max: 2000}}"), 3, "at most 1000", ""},
	{inPhaseAt3("workload: {turns: {distribution: normal, mean: 3}}"), 3, "has no stddev", ""},
	{inPhaseAt3("workload: {turns: {distribution: normal, mean: 3, sigma: 1}}"), 3, "sigma has no effect", "stddev"},
	{inPhaseAt3("workload: {turns: {distribution: normal, mean: 3, stddev: 1, min: 5}}"), 3, "outside", ""},
	{inPhaseAt3("workload:\n      mix:\n      - name: x\n      - name: x"), 6, "two kinds", ""},
	{inPhaseAt3("workload: {input_tokens: 5, mix: [{input_tokens: 6}]}"), 3, "no effect", ""},
	{inPhaseAt3("arrival: {process: gamma}"), 3, "without a rate", ""},
	{inPhaseAt3("arrival: {rate: 1, process: poisson, burstiness: 2}"), 3, "gamma", ""},
	{inPhaseAt3("arrival: {rate: 1, together: true}"), 3, "closed loop", "burst"},
	{inPhaseAt3("arrival: {rate: 1, think_time: 1s}"), 3, "no effect", "turns"},
	{inPhaseAt3("arrival: {think_time: {distribution: uniform, min: 2s, max: 1s}}"), 3, "above its max", ""},
	{inPhaseAt3("arrival: {burst: {size: 4}}"), 3, "has no every", ""},
	{inPhaseAt3("arrival: {cancel: {share: 0.5}}"), 3, "does not say when", ""},
	{inPhaseAt3("arrival: {cancel: {share: 0.5, after_tokens: 64}}"), 3, "no effect", ""},
	{inPhaseAt3("arrival: {ramp: {from: 1, to: 2}}"), 3, "no time", "duration"},
	{inPhaseAt3("arrival: {ramp: {from: 2, to: 1, of: concurrency}}\n    duration: 1s"), 3, "must rise", ""},
	{inPhaseAt3("arrival: {rate: 1, ramp: {from: 1, to: 2}}"), 3, "contradicts", "one way"},
	{inPhaseAt3("arrival: {steps: [{rate: 1}]}"), 3, "has no duration", ""},
	{inPhaseAt3("arrival: {steps: [{duration: 1s}]}"), 3, "either", ""},
	{inPhaseAt3("arrival:\n      steps:\n      - {concurrency: 2, duration: 1s}\n      - {concurrency: 1, duration: 1s}"), 6, "only rise", ""},
	{inPhaseAt3("sweep: {}"), 3, "has no value", ""},
	{inPhaseAt3("sweep: {rate: [1, 1]}"), 3, "1 twice", ""},
	{inPhaseAt3("sweep: {rate: [1], concurrency: [1]}"), 3, "contradicts", "one setting"},
	{inPhaseAt3("search: {by: rate}"), 3, "needs objectives", ""},
	{inPhaseAt3("search: {by: rate, from: 9, to: 2}\n    objectives: {e2e: 1s}"), 3, "not upwards", ""},
	{inPhaseAt3("engine: {unload: true}"), 3, "no effect", "engine-cold"},
	{inPhaseAt3("engine: {stop: x}\n    cache: engine-cold"), 3, "go together", ""},
	{inPhaseAt3("engine: {unload: false}\n    cache: engine-cold"), 3, "nothing is left", ""},
	{inPhaseAt3("warmup: 3\n    cache: engine-cold"), 3, "no effect", ""},
}

func TestRefusedFiles(t *testing.T) {
	for _, c := range refusedFiles {
		_, err := loadText(c.text)
		cause, hint, _ := strings.Cut(fmt.Sprint(err), "\nhint: ")
		if !strings.HasPrefix(cause, fmt.Sprintf("s.yaml:%d: ", c.line)) || !strings.Contains(cause, c.cause) ||
			hint == "" || !strings.Contains(hint, c.hint) {
			t.Errorf("%.120q\n got %v\nwant line %d, %q, hint %q", c.text, err, c.line, c.cause, c.hint)
		}
	}
}
