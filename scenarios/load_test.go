package scenarios_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// If this fails, runs from before and after the change would share a digest but not their requests, or
// the reverse. Raise generatorVersion with any change to the sessions.
func TestThePlanIsPinned(t *testing.T) {
	plan := load(t, "", "requests=4", "arrival.rate=2", "workload.output_tokens={distribution: lognormal, median: 50, sigma: 1}",
		"workload.input_tokens={distribution: uniform, min: 12, max: 20}")
	expect(t, "digest", plan.Digest, "8c9efb2af1300a5ab8e21f26c7cfb6145987252416a501c736a7aa598ea9cf9a")
	all := measured(bind(t, plan, scenarios.Binding{Nonce: 7}))
	expectAll(t, "times", each(all, milliseconds), 0, 507, 582, 1500)
	expectAll(t, "input lengths", each(all, inputTokens), 14, 13, 16, 12)
	expectAll(t, "output lengths", each(all, outputTokens), 42, 442, 47, 66)
	expect(t, "first prompt", text(all[0]), "test hill data room book word lost this note. His clever child drove")
}

func TestTheDigestFollowsMeaning(t *testing.T) {
	csv := write(t, "a.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:00:00.0,100,5\n2023-11-16 18:00:01.5,200,6\n")
	respelt := write(t, "b.csv", "timestamp;contexttokens;generatedtokens\r\n2023-11-16 18:00:01.5;200;6\r\n2023-11-16 18:00:00.0;100;5\r\n")
	changed := write(t, "a.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:00:00.0,100,5\n2023-11-16 18:00:01.5,200,7\n")
	file := write(t, "mine.yaml", "description: Mine\napi: completions\nlimits: {total_tokens: 5}\nprice: {input: 1, output: 2}\n"+
		"phases:\n  - duration: 1000ms\n    arrival: {rate: 5}\n")
	classes := [][]string{
		{"", "requests=100;seed=1;rounds=10;warmup=1;workload.input_tokens=128;arrival.concurrency=1;arrival.connections=reuse;cache.state=cold"},
		{"duration=1s;arrival.rate=5", "duration=1s;arrival.rate=5.0;arrival.process=poisson;drain=60s", file},
		{"cache.state=warm;arrival.concurrency=4", "cache.state=warm;arrival.concurrency=4;cache.pool=4"},
		{"workload.trace=" + csv, "workload.trace=" + respelt, "workload.trace=" + csv + ";requests=2;workload.speedup=1"},
		{"cache.state=engine-cold;engine.restart=one", "cache.state=engine-cold;engine.stop=two;engine.start=three"},
		{"workload.trace=" + changed}, {"workload.dataset=" + csv}, {"seed=2"}, {"requests=101"}, {"temperature=1"}, {"warmup=0"},
		{"workload.output_tokens=65"}, {"arrival.connections=new"}, {"sweep.concurrency=1,2"}, {"sweep.concurrency=1,3"},
		{"objectives=ttft=1s;search.by=rate"}, {"objectives=ttft=1s;search.by=rate;search.to=9"},
	}
	seen := map[string]int{}
	for i, class := range classes {
		for _, settings := range class {
			name, list := "", strings.FieldsFunc(settings, func(r rune) bool { return r == ';' })
			if settings == file {
				name, list = file, nil
			}
			digest := load(t, name, list...).Digest
			if j, ok := seen[digest]; ok && j != i || !ok && settings != class[0] {
				t.Errorf("%q should have the digest of %q and of nothing else", settings, class[0])
			}
			seen[digest] = i
		}
	}
}

func TestSettingsHoldNothingPrivate(t *testing.T) {
	data := write(t, "prompts.txt", "One prompt\nAnother prompt\n")
	file := write(t, "cold.yaml", "phases:\n  - cache: engine-cold\n    engine: {restart: 'restart --token hunter2', weights: /secret/model.gguf}\n")
	plan := load(t, file, "workload.dataset="+data)
	s := string(plan.Settings)
	if !json.Valid(plan.Settings) || strings.Contains(s, "hunter2") || strings.Contains(s, "secret") || !strings.Contains(s, `"prompts.txt"`) {
		t.Errorf("settings = %s", s)
	}
	if e := plan.Phases[0].Engine; e.Restart != "restart --token hunter2" || !e.CommandsInFile {
		t.Errorf("engine = %+v", e)
	}
	expect(t, "an override's command is in the file", load(t, file, "engine.restart=mine").Phases[0].Engine.CommandsInFile, false)
}

func TestSweepsAreExpandedAndPaired(t *testing.T) {
	plan := load(t, "cold-warm", "sweep.concurrency=1,8")
	var got []string
	for _, p := range plan.Phases {
		got = append(got, p.Name+" "+p.ColdTwin)
	}
	expectAll(t, "phases and twins", got, "cold/concurrency=1 ", "cold/concurrency=8 ",
		"warm/concurrency=1 cold/concurrency=1", "warm/concurrency=8 cold/concurrency=8")
	last := plan.Phases[3]
	expect(t, "series", *last.Series, record.Series{Name: "warm", Setting: "concurrency", Value: 8})
	expect(t, "summary", last.Summary, "20 requests; 512 tokens in, 16 out; concurrency 8; warm, a pool of 8 prompts")
	expect(t, "the twin of another workload", load(t, "cold-warm", "phases.warm.workload.input_tokens=300").Phases[1].ColdTwin, "")

	binder := plan.Bind(server(1))
	for i, p := range plan.Phases {
		w, err := binder.Workload(t.Context(), p)
		if err != nil || *w.TemplateTokens != templateTokens || (w.Probes > 0) != (i == 0) {
			t.Fatalf("phase %d: %+v, %v; want only the first to probe", i, w, err)
		}
	}
}

func TestSearchSteps(t *testing.T) {
	plan := load(t, "", "duration=2s", "objectives=ttft=1s", "search={by: rate, from: 2, to: 50, max_steps: 3}")
	search := plan.Phases[0]
	expect(t, "search", *search.Search, scenarios.Search{Setting: "rate", From: 2, To: 50, Precision: 0.1, MaxSteps: 3})
	step := search.Step(12.5)
	if step.Name != "cold/rate=12.5" || *step.Requests != 25 || step.Load.Rate != 12.5 || step.Search != nil || step.Objectives.TTFTUS != 1e6 {
		t.Errorf("step = %+v", step)
	}
	expect(t, "series", *step.Series, record.Series{Name: "cold", Setting: "rate", Value: 12.5, Search: true})
	expect(t, "the worst case", *search.Estimate.MaxRequests, 3**search.Step(50).Estimate.MaxRequests)
	_, err := plan.Bind(server(1)).Workload(t.Context(), search.Step(51))
	expectError(t, err, "outside the search")
}

func TestWarnings(t *testing.T) {
	for settings, want := range map[string]string{
		"requests=100":                             "",
		"requests=60;arrival.concurrency=64":       "phase cold: 60 measured sessions cannot fill a concurrency of 64",
		"requests=49":                              "too short to support a gate",
		"rounds=9;sweep.concurrency=1,2":           "phase cold: too short to support a gate",
		"sweep.concurrency=1,200":                  "phase cold/concurrency=200: 100 measured sessions",
		"cache.state=warm;cache.shared_prefix=0.5": "a shared prefix of 64 tokens may never hit",
	} {
		got := load(t, "", strings.Split(settings, ";")...).Warnings
		if len(got) != min(1, len(want)) || want != "" && !strings.Contains(got[0], want) {
			t.Errorf("%s: warnings = %q, want %q", settings, got, want)
		}
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	lengths, prompts := write(t, "trace.jsonl", trace), write(t, "prompts.txt", "One prompt\nAnother prompt\n")
	for settings, want := range map[string]string{
		"workload.trace=" + prompts:                                          "give it as --dataset",
		"agreement.repeats=1;workload.dataset=" + lengths:                    "lengths without text",
		"cache.state=evicted;cache.working_set=9;duration=1s":                "give requests in place of duration",
		"duration=700h;arrival.rate=1000":                                    "split the phase",
		"requests=1000;arrival.rate=0.000001":                                "over ten years",
		"cache.state=engine-cold;engine.times=3;requests=4;workload.turns=2": "too few for 3 starts",
	} {
		_, err := scenarios.Load(t.Context(), "", overrides(strings.Split(settings, ";")...)...)
		expectError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := scenarios.Load(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("with a cancelled context, error = %v", err)
	}
}

func TestABillionEqualRequestsArePlannedByArithmetic(t *testing.T) {
	plan := load(t, "", "requests=1000000000", "warmup=0")
	expect(t, "input tokens", *plan.Phases[0].Estimate.InputTokens, 128e9)
	for s := range bind(t, plan, server(1)).Measure(scenarios.Block{FirstRound: 9, Rounds: 1}).Sessions {
		expect(t, "the last round's first seq", s.Seq, 9e8)
		break
	}
}

func TestEveryShippedScenarioIsPlanned(t *testing.T) {
	shipped := scenarios.Shipped()
	if !slices.ContainsFunc(shipped, func(s struct{ Name, Description string }) bool { return s.Name == "smoke" }) {
		t.Fatalf("shipped = %v", shipped)
	}
	for _, s := range shipped {
		source, ok := scenarios.Source(s.Name)
		if !ok {
			t.Fatalf("%s has no source", s.Name)
		}
		plan := load(t, s.Name)
		expect(t, s.Name+" from a copy", load(t, write(t, "copy.yaml", string(source))).Digest, plan.Digest)
		binder := plan.Bind(withContext(170_000))
		for _, p := range plan.Phases {
			if _, err := binder.Workload(t.Context(), p); err != nil {
				t.Errorf("%s: %v", s.Name, err)
			}
		}
	}
	if _, ok := scenarios.Source("no-such"); ok || !json.Valid(scenarios.Schema()) {
		t.Error("an unknown scenario has a source, or the schema is not JSON")
	}
}
