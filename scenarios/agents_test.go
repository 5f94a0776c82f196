package scenarios_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// play sends a graph's turns in the order of its list, to a server that answers at the length asked for.
func play(s record.Session) []record.Request {
	if s.Links == nil {
		return turns(s)
	}
	all := []record.Request{s.First}
	for turn := 1; turn < s.Turns; turn++ {
		last := all[s.Links[turn].After]
		rec := &record.Record{InputTokens: new(len(tokenize(last.Messages))), OutputTokens: &last.OutputTokens}
		all = append(all, s.Make(turn, rec, strings.Repeat("so ", last.OutputTokens)))
	}
	return all
}

var smallAgents = []string{"workload.prefix_tokens=200", "workload.first_tokens=100", "workload.input_tokens=50", "workload.output_tokens=10"}

func agents(t *testing.T, settings ...string) *scenarios.Workload {
	return workload(t, slices.Concat(smallAgents, settings)...)
}

func TestSubagentsStartFromThePrefixOrForkTheHistory(t *testing.T) {
	for settings, want := range map[string][2]string{
		"":                 {"[{-1 [] 0} {0 [] 1} {1 [] 1} {0 [2] 0} {3 [] 2} {4 [] 2} {3 [5] 0}]", "[300 250 314 364 250 314 428]"},
		"fork: true":       {"[{-1 [] 0} {0 [] 1} {1 [] 1} {0 [2] 0} {3 [] 2} {4 [] 2} {3 [5] 0}]", "[300 364 428 364 428 492 428]"},
		"background: true": {"[{-1 [] 0} {0 [] 1} {1 [] 1} {0 [] 0} {3 [] 2} {4 [] 2} {3 [] 0} {6 [] 3} {7 [] 3}]", "[300 250 314 364 250 314 428 250 314]"},
	} {
		w := agents(t, "sessions=2", "workload.turns=3", "workload.subagents={share: 1, turns: 2, "+settings+"}")
		all := measured(w)
		expect(t, "links", fmt.Sprint(all[1].Links), want[0])
		requests := play(all[1])
		expect(t, "lengths", fmt.Sprint(each(requests, func(r record.Request) int { return len(tokenize(r.Messages)) })), want[1])
		expect(t, "the second session's place", all[1].Seq, int64(len(requests)))
		expect(t, "planned requests", *w.Phase.Requests, int64(2*len(requests)))
		expect(t, "tags", fmt.Sprint(requests[1].Tags, requests[3].Tags), "[sub-agent] []")
		expect(t, "a load that differs from its requests in flight", w.Phase.Load.Thinking, true)
	}
}

func TestAgentsFindInACacheWhatThePlanSays(t *testing.T) {
	for _, state := range []string{"replay", "cold"} {
		settings := slices.Concat(smallAgents, []string{"sessions=4", "cache.state=" + state, "workload.turns=9", "warmup=0",
			"workload.compaction={at: 600, summary_tokens: 40}", "workload.subagents={share: 0.3, count: 2, turns: 2}"})
		plan := load(t, "", settings...)
		c := cache{}
		var sent, longest, compacted int64
		for _, s := range measured(bind(t, plan, withContext(600))) {
			for turn, req := range play(s) {
				tokens := len(tokenize(req.Messages))
				if hit := c.serve(req); hit < req.ReusableTokens || hit > max(req.ReusableTokens+req.CarriedTokens, templateTokens)+8 {
					t.Errorf("%s: turn %d of session %d found %d tokens, and the plan said %d", state, turn, s.ID, hit, req.ReusableTokens)
				}
				sent, longest = sent+int64(tokens), max(longest, int64(tokens))
				if req.InputTokens == 200+40+50 {
					compacted++
				}
			}
		}
		e := plan.Phases[0].Estimate
		if compacted == 0 || longest > 600 || sent < *e.InputTokens || sent > *e.InputTokens*21/20 {
			t.Errorf("%s: %d compactions, a longest prompt of %d, and %d tokens for an estimate of %d", state, compacted, longest, sent, *e.InputTokens)
		}
	}
}

func TestShardsOfGraphsHaveEveryRequestOnce(t *testing.T) {
	plan := load(t, "", slices.Concat(smallAgents, []string{"requests=61", "workload.turns=3", "arrival.concurrency=3", "workload.subagents={share: 0.5, turns: 2}"})...)
	seen := make([]int, 61)
	for i := range 2 {
		part, err := plan.Shard(t.Context(), i, 2)
		if err != nil {
			t.Fatal(err)
		}
		var own int64
		for _, s := range measured(bind(t, part, server(1))) {
			for turn := range play(s) {
				seen[s.Seq+int64(turn)]++
				own++
			}
		}
		expect(t, "the shard's planned requests", *part.Phases[0].Requests, own)
	}
	expectAll(t, "times sent", seen, slices.Repeat([]int{1}, 61)...)
}

func TestCodingAgentHasLongContextsThatAreMostlyReused(t *testing.T) {
	p := load(t, "coding-agent").Phases[0]
	if mean := *p.Estimate.InputTokens / *p.Estimate.Requests; mean < 90_000 || mean > 110_000 {
		t.Errorf("the mean prompt has %d tokens", mean)
	}
	var input, reused int
	for _, s := range measured(bind(t, load(t, "coding-agent", "workload.scale=0.01", "sessions=4"), withContext(4096))) {
		for _, req := range play(s) {
			input, reused = input+len(tokenize(req.Messages)), reused+req.ReusableTokens
		}
	}
	if reused*10 < input*9 {
		t.Errorf("scaled down, %d of %d tokens were sent before", reused, input)
	}
}

func TestSearchByUsersTakesATracesSessionsInTurn(t *testing.T) {
	trace := write(t, "t.jsonl", `{"timestamp":0,"input_length":50,"output_length":5}`+"\n"+`{"timestamp":9000,"input_length":60,"output_length":5}`)
	plan := load(t, "", "workload.trace="+trace, "workload.time_unit=ms", "search.by=concurrency", "objectives.ttft=1s", "duration=10s")
	step := plan.Phases[0].Step(4)
	if step.Load.Scheduled() || step.Load.Concurrency != 4 {
		t.Errorf("a step has the load %+v", step.Load)
	}
}

func TestAgentKeysThatCannotWorkAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"workload.compaction={at: 210, summary_tokens: 10}":      "leaves nothing of the 210",
		"workload.subagents={share: 1, count: 100, turns: 1000}": "the limit is 10000",
		"workload.subagents={turns: 2}":                          "share",
		"cache.shared_prefix=0.5":                                "contradicts",
	} {
		_, err := scenarios.Load(t.Context(), "", overrides(append(slices.Clone(smallAgents), "workload.turns=3", setting)...)...)
		expectError(t, err, want)
	}
}
