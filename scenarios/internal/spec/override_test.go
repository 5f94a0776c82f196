package spec

import (
	"fmt"
	"strings"
	"testing"
)

// A phase under overrides must equal the phase written out as want.
var overrideCases = []struct {
	phase string
	sets  []string
	want  string
}{
	{"requests: 5", keys("duration=2s"), "duration: 2s"},
	{"duration: 2s, rounds: 8", keys("requests=5"), "requests: 5, rounds: 5"},
	{"arrival: {concurrency: 8, together: true, think_time: 1s}", keys("arrival.rate=5"), "arrival: {rate: 5, process: poisson}"},
	{"arrival: {concurrency: 8}", keys("arrival.rate=5", "arrival.concurrency=2"), "arrival: {rate: 5, concurrency: 2}"},
	{"arrival: {rate: 1, concurrency: 8}", keys("arrival.rate=5"), "arrival: {rate: 5, concurrency: 8}"},
	{"arrival: {rate: 1}", keys("arrival.concurrency=2"), "arrival: {rate: 1, concurrency: 2}"},
	{"arrival: {rate: 1}", keys("arrival.process=gamma"), "arrival: {rate: 1, burstiness: 0.5}"},
	{"arrival: {rate: 1, burstiness: 2}", keys("arrival.process=constant"), "arrival: {rate: 1, process: constant}"},
	{"arrival: {process: constant}", keys("arrival.rate=2"), "arrival: {rate: 2, process: constant}"},
	{"arrival: {think_time: 1s, together: true}", keys("arrival.think_time=0", "arrival.together=false"), ""},
	{"arrival: {steps: [{rate: 1, duration: 2s}, {rate: 2, duration: 3s}]}", keys("arrival.rate=9"), "duration: 5s, arrival: {rate: 9}"},
	{"cache: {state: warm, pool: 4}", keys("cache=cold"), "cache: cold"},
	{"cache: {state: warm, shared_prefix: 0.5, groups: 2, zipf: 1}", keys("cache.pool=3"), "cache: {state: warm, pool: 3}"},
	{"cache: engine-cold, engine: {restart: x}", keys("cache.state=warm"), "cache: warm"},
	{"cache: engine-cold, engine: {stop: a, start: b}", keys("engine.restart=a: b # c"), `cache: engine-cold, engine: {restart: "a: b # c"}`},
	{"cache: engine-cold, engine: {times: 3}", keys("requests=2"), "requests: 2, cache: engine-cold, engine: {times: 2}"},
	{"workload: {input_tokens: 9, output_tokens: 9, turns: 2}", keys("workload.dataset=testdata/prompts.txt"), "workload: {dataset: prompts.txt}"},
	{"workload: {trace: trace.jsonl, speedup: 2, output_tokens: 9}", keys("workload.dataset=testdata/prompts.txt"), "workload: {dataset: prompts.txt, output_tokens: 9}"},
	{"arrival: {concurrency: 4}", keys("workload.trace=testdata/trace.jsonl", "workload.window=1m.."), "workload: {trace: trace.jsonl, window: {from: 60s}}"},
	{"workload: {input_tokens: {distribution: uniform, min: 1, max: 9}}", keys("workload.input_tokens=5"), "workload: {input_tokens: 5}"},
	{"workload: {turns: {distribution: uniform, min: 1, max: 9}}", keys("workload.turns.max=5"), "workload: {turns: {distribution: uniform, min: 1, max: 5}}"},
	{"workload: {mix: [{input_tokens: 9}, {turns: 2}]}", keys("workload.input_tokens=5"), "workload: {mix: [{input_tokens: 5}, {input_tokens: 5, turns: 2}]}"},
	{"sweep: {concurrency: [1, 2]}", keys("arrival.concurrency=4"), "arrival: {concurrency: 4}"},
	{"sweep: {concurrency: [1, 2]}", keys("arrival.rate=4"), "arrival: {rate: 4}"},
	{"arrival: {concurrency: 4}", keys("arrival.concurrency=1, 2,4"), "sweep: {concurrency: [1, 2, 4]}"},
	{"search: {by: rate}, objectives: {itl: 1s}", keys("arrival.rate=4"), "arrival: {rate: 4}, objectives: {itl: 1s}"},
	{"objectives: {itl: 1s}", keys("objectives=ttft=5ms, share=0.5"), "objectives: {itl: 1s, ttft: 5ms, share: 0.5}"},
	{"name: v1.2", keys("phases.v1.2.duration=1s", "requests=3"), "name: v1.2, duration: 1s"},
	{"", keys("requests=3", "requests=3"), "requests: 3"},
}

func TestOverrides(t *testing.T) {
	for _, c := range overrideCases {
		got, err := loadText("phases: [{"+c.phase+"}]", sets(c.sets...)...)
		if want := must(loadText("phases: [{" + c.want + "}]")); err != nil || normal(got) != normal(want) {
			t.Errorf("{%s} with %q: %v\n got %s\nwant %s", c.phase, c.sets, err, normal(got), normal(want))
		}
	}
}

func TestRefusedOverrides(t *testing.T) {
	const trace, dataset = "workload.trace=testdata/trace.jsonl", "workload.dataset=testdata/prompts.txt"
	for _, c := range []struct {
		phase string
		sets  []string
		want  string
	}{
		{"", keys("requests=5", "duration=1s"), "--duration: duration contradicts requests (--requests)"},
		{"", keys("requests=5", "requests=6"), "--requests: requests is already set"},
		{"", keys("arrival.process=gamma"), "--arrival.process: arrival.process has no effect without a rate"},
		{"", keys("workload.speedup=2"), "--workload.speedup: workload.speedup has no effect without a trace"},
		{"", keys(dataset, "workload.input_tokens=5"), "--workload.input_tokens: workload.input_tokens contradicts"},
		{"", keys(trace, "arrival.rate=5"), "--arrival.rate: arrival.rate contradicts"},
		{"", keys(trace, "workload.window=5m"), `--workload.window: "5m" is not a window`},
		{"", keys("arrival.concurrency=0"), "--arrival.concurrency: arrival.concurrency must be at least 1"},
		{"", keys("arrival.concurrency="), "--arrival.concurrency: arrival.concurrency has no value"},
		{"", keys("arrival.concurrency=1,,2"), "must be a plain number"},
		{"", keys("arrival.rate=1,2", "arrival.concurrency=1,2"), "a phase varies one setting"},
		{"", keys("workload.input_tokens=4,096"), "one number or several"},
		{"", keys("concurrency=2"), "did you mean arrival.concurrency?"},
		{"", keys("requests.x=2"), "requests must be a single value"},
		{"", keys("engine.restart=x"), "--engine.restart: engine has no effect"},
		{"", keys("objectives=ttft=1s,ttft=2s"), "given twice"},
		{"", keys("objectives=tft=1s"), `did you mean ttft?`},
		{"", keys("phases.cld.requests=2"), `did you mean cold?`},
		{"", keys("phases=[]"), "phases.NAME.KEY"},
		{"", keys("limits.total_cost=2"), "--limits.total_cost: a limit on cost needs prices"},
		{"workload: {dataset: prompts.txt}", keys("workload.input_tokens=5"), "contradicts workload.dataset (s.yaml:1)"},
		{"duration: 1s, arrival: {ramp: {from: 1, to: 2}}", keys("requests=5"), "--requests: requests contradicts arrival.ramp"},
		{"requests: 1, duration: 1s", keys("requests=5"), "s.yaml:1: "},
		{"cache: {pool: 2}", keys("cache=replay"), "s.yaml:1: cache.pool has no effect"},
	} {
		if _, err := loadText("phases: [{"+c.phase+"}]", sets(c.sets...)...); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("{%s} with %q: %v", c.phase, c.sets, err)
		}
	}
}

func TestOverridesGoWhereTheyFit(t *testing.T) {
	p := must(Load("cold-warm", sets("cache.pool=3", "phases.cold.requests=7"))).Phases
	if p[0].Cache.Pool != 0 || p[1].Cache.Pool != 3 || p[0].Requests != 7 || p[1].Requests != 20 {
		t.Errorf("got %s", normal(p))
	}
	p = must(Load("engine-cold-start", sets("engine.restart=./restart", "warmup=4"))).Phases
	if e := p[0].Engine; e.Restart != "./restart" || e.Unload || p[0].Warmup != nil || p[1].Engine != nil || *p[1].Warmup != 4 {
		t.Errorf("got %s", normal(p))
	}
}

func TestTopLevelOverrides(t *testing.T) {
	s := must(loadText("seed: 5\nlimits: {total_tokens: 9}\nphases: [{}]",
		sets("seed=0", "api=responses", "temperature=1", "limits.total_cost=2", "price=input=3,output=4")...))
	if s.Seed != 0 || s.API != "responses" || *s.Temperature != 1 ||
		s.Limits != (Limits{TotalTokens: 9, TotalCost: 2}) || *s.Price != (Price{Input: 3, CachedInput: 3, Output: 4}) {
		t.Errorf("got %s", normal(s))
	}
}

func TestCommandsFromFile(t *testing.T) {
	const text = "defaults: {engine: {stop: a, start: b}}\nphases: [{cache: engine-cold}]"
	for _, c := range []struct {
		sets []string
		want bool
	}{
		{nil, true},
		{keys("engine.stop=c"), true},
		{keys("engine.times=2"), true},
		{keys("engine.stop=c", "engine.start=d"), false},
		{keys("engine.restart=c"), false},
	} {
		if e := must(loadText(text, sets(c.sets...)...)).Phases[0].Engine; e.CommandsFromFile != c.want {
			t.Errorf("%q: %+v", c.sets, e)
		}
	}
}
