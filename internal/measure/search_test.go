package measure_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/report"
)

// failBeyond fails the first requests of a step above the capacity, and holds the rest until the client
// gives up. It reads the step from the run's own folder, so that no timing decides the outcome.
func failBeyond(capacity float64, dir string) front {
	var failed [65]atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		text, _ := os.ReadFile(filepath.Join(dir, "phases.jsonl"))
		text = bytes.TrimSpace(text)
		var step report.PhaseLog
		if json.Unmarshal(text[bytes.LastIndexByte(text, '\n')+1:], &step) != nil || step.Series.Value <= capacity || step.Overloaded {
			return false
		}
		if failed[int(step.Series.Value)].Add(1) > 20 {
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	}
}

func TestASearchFindsTheCapacityAndGivesUpOverloadedSteps(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	o, _ := simulate(t, sim.Config{}, failBeyond(5, dir))
	o.Dir = dir
	r := measured(t, planOf(t, `
phases:
  - requests: 40
    workload: {input_tokens: 32, output_tokens: 1}
    objectives: {ttft: 1m, share: 0.95}
    search: {by: concurrency, from: 2, to: 64}`), o)

	var tried []float64
	for _, p := range r.Phases {
		value := p.Plan.Series.Value
		tried = append(tried, value)
		if p.Plan.Overloaded != (value > 5) || p.Plan.Overloaded != (p.Requests.Unsent > 0) {
			t.Errorf("%s: overloaded is %v, with requests %+v", p.Name, p.Plan.Overloaded, p.Requests)
		}
	}
	want := []float64{2, 4, 8, 6, 5}
	// On a busy machine the client may disturb a step, and the search must then end there.
	disturbed := slices.IndexFunc(r.Phases, func(p report.Phase) bool { return p.Timing.Invalid })
	r.wantFinding("search-ended-by-client", disturbed >= 0)
	if disturbed >= 0 {
		want = want[:disturbed+1]
	}
	if !slices.Equal(tried, want) {
		t.Errorf("the steps were %v, want %v; findings %v", tried, want, r.Findings)
	}
	if c := r.Capacities[0]; disturbed < 0 && (value(c.Met) != 5 || value(c.Missed) != 6) || r.Status == report.Partial {
		t.Errorf("the capacity is from %v to %v, in a run that is %s", value(c.Met), value(c.Missed), r.Status)
	}
}
