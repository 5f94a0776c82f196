package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/scenarios"
)

func TestAWarmPoolKeepsTheSharesOfModels(t *testing.T) {
	for models, want := range map[string]int{"a=3,b=1": 20, "a=19,b=1": 4} {
		sent := map[string]int{}
		for _, s := range measured(workload(t, "workload.models="+models, "cache=warm", "requests=80")) {
			sent[s.First.Model]++
		}
		if got := sent["b"]; got < want-2 || got > want+2 {
			t.Errorf("%s: %v were sent, want about %d to b", models, sent, want)
		}
	}
	warns := func(pool string) bool {
		plan := load(t, "rag-service", "cache=warm", "cache.pool="+pool)
		return slices.ContainsFunc(plan.Warnings, func(w string) bool { return strings.Contains(w, "its share") })
	}
	expect(t, "a warning of two prompts for three routes", warns("2"), true)
	expect(t, "a warning of nine", warns("9"), false)
}

func TestWhatARouteCannotDoIsNotPlanned(t *testing.T) {
	expect(t, "the answers on Messages are known", load(t, "", "api=messages").Phases[0].Estimate.OutputTokens != nil, false)
	file := write(t, "s.yaml", "phases:\n- workload:\n    system: Hi\n    mix: [{name: a}, {name: b, api: completions}]\n")
	_, err := scenarios.Load(t.Context(), file)
	expectError(t, err, "the completions route takes no system prompt")
}
