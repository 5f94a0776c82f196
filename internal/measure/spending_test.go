package measure_test

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func billed(log *sim.Log) (requests, input, output int64) {
	for _, e := range log.Entries() {
		requests++
		if e.Outcome != sim.OutcomeRefused {
			input, output = input+int64(e.PromptTokens), output+int64(e.OutputTokens)
		}
	}
	return requests, input, output
}

func wantWithinPlan(t testing.TB, plan *scenarios.Plan, log *sim.Log) {
	t.Helper()
	var most [3]int64
	for _, p := range plan.Phases {
		e := p.Estimate
		if e.MaxRequests == nil {
			t.Fatalf("%s has no bound", p.Name)
		}
		most = [3]int64{most[0] + *e.MaxRequests, most[1] + *e.MaxInputTokens, most[2] + *e.MaxOutputTokens}
	}
	if requests, input, output := billed(log); requests > most[0] || input > most[1] || output > most[2] {
		t.Errorf("%d requests, %d tokens in and %d out passed the plan's bounds of %v", requests, input, output, most)
	}
}

func TestEveryShippedScenarioRunsWithinItsPlan(t *testing.T) {
	t.Parallel()
	small := sized("12", "128", "4")
	shrunk := map[string][]string{
		"kv-tiers":            append([]string{"sweep.working_set=[500, 2000]"}, small...),
		"engine-cold-start":   nil,
		"prompt-length-sweep": {"requests=2"},
		"capacity":            append([]string{"search={by: rate, from: 100, to: 200}"}, small...),
		"embeddings":          {"requests=4"},
		"rerank":              {"requests=4"},
		"transcription":       {"requests=4", "workload.audio=1s"},
		"agreement":           {"requests=8"},
		"coding-agent":        {"sessions=2", "workload.turns=4", "workload.subagents.share=0.5", "workload.scale=0.002", "arrival.concurrency=2", "arrival.think_time=10ms"},
	}
	for _, s := range scenarios.Shipped() {
		simtest.Subtest(t, s.Name, func(t *simtest.T) {
			sets, special := shrunk[s.Name]
			if !special {
				sets = small
			}
			if s.Name == "capacity" {
				sets = append(sets, "objectives={ttft: 1m, itl: 1m}")
			}
			plan := planOf(t, s.Name, sets...)
			o, log := simulate(t, sim.Config{NoTokenize: true})
			r := measured(t, plan, o)
			r.wantAllOK()
			wantWithinPlan(t, plan, log)
			for _, p := range plan.Phases {
				if p.Search == nil && p.Engine == nil {
					r.phase(p.Name)
				}
			}
		})
	}
}

func TestTheSmallestPlanBoundsItsTrialsToo(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		plan := planOf(t, "", append(sized("1", "32", "1"), "cache.state=warm", "cache.reset=true", "api=responses")...)
		o, log := simulate(t, sim.Config{NoTokenize: true, Strict: true})
		measured(t, plan, o).wantAllOK()
		wantWithinPlan(t, plan, log)
	})
}

func TestACapInAllIsNeverPassed(t *testing.T) {
	t.Parallel()
	const limit = 6000
	long := strings.Repeat("word ", 90)
	for name, c := range map[string]struct {
		config sim.Config
		sets   []string
	}{
		"sized by requests":       {sim.Config{NoTokenize: true}, []string{"limits.total_tokens=6000", "cache.state=warm"}},
		"passed by sizing":        {sim.Config{NoTokenize: true}, []string{"limits.total_tokens=6000", "workload.input_tokens={distribution: uniform, min: 3000, max: 4000}"}},
		"conversations":           {sim.Config{}, []string{"limits.total_tokens=6000", "workload.turns=4"}},
		"cost":                    {sim.Config{}, []string{"limits.total_cost=0.006", "price={input: 1, output: 1}"}},
		"no way to count":         {sim.Config{NoTokenize: true, Preamble: long, Faults: []sim.Fault{{Kind: "no-usage"}}}, []string{"limits.total_tokens=6000"}},
		"shorter than a template": {sim.Config{Preamble: long}, []string{"limits.total_tokens=6000", "workload.input_tokens=8", "arrival.concurrency=64", "arrival.together=true"}},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			o, log := simulate(t, c.config)
			r := measured(t, planOf(t, "phases: [{requests: 500, arrival: {concurrency: 4}, workload: {output_tokens: 8}}]", c.sets...), o)
			if _, input, output := billed(log); input+output > limit {
				t.Errorf("%d tokens were used, under a cap of %d", input+output, limit)
			}
			if r.Status != report.Partial || !strings.Contains(r.Stopped, "cap") {
				t.Errorf("the run is %s: %s", r.Status, r.Stopped)
			}
		})
	}
}
