package measure_test

import (
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
)

const search = `
phases:
  - requests: 40
    workload: {input_tokens: 32, output_tokens: 1}
    objectives: {ttft: 101ms, share: 0.95}
    search: {by: concurrency, from: 2, to: 64}`

func stepsOf(rep *report.Report) (values []float64) {
	for _, p := range rep.Phases {
		values = append(values, p.Plan.Series.Value)
	}
	return values
}

func TestASearchFindsTheCapacityAndGivesUpOverloadedSteps(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		// A request that has to wait for a slot misses the objective.
		server := t.Sim(sim.Config{Slots: 5, FirstToken: 100 * time.Millisecond})
		r := measured(t, planOf(t, search), at(server.URL))
		if steps := stepsOf(r.Report); !slices.Equal(steps, []float64{2, 4, 8, 6, 5}) {
			t.Errorf("the steps were %v; findings %v", steps, r.Findings)
		}
		for _, p := range r.Phases {
			if p.Plan.Overloaded != (p.Plan.Series.Value > 5) || p.Plan.Overloaded != (p.Requests.Unsent > 0) {
				t.Errorf("%s: overloaded is %v, with requests %+v", p.Name, p.Plan.Overloaded, p.Requests)
			}
		}
		r.wantFinding("search-ended-by-client", false)
		if c := r.Capacities[0]; value(c.Met) != 5 || value(c.Missed) != 6 || r.Status != report.Complete {
			t.Errorf("the capacity is from %v to %v, in a run that is %s", value(c.Met), value(c.Missed), r.Status)
		}
	})
}

func TestASearchEndsWhereTheClientCannotKeepUp(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		t.LimitConnections(6)
		o := at(t.Sim(sim.Config{FirstToken: 100 * time.Millisecond, NoMetrics: true}).URL)
		o.Dir = t.TempDir()
		rep, err := app.Measure(t.Context(), planOf(t, search), o, signer)
		t.Must(err)
		if steps := stepsOf(rep); !slices.Equal(steps, []float64{2, 4, 8}) || rep.Status != report.Invalid {
			t.Errorf("the steps were %v, in a run that is %s; findings %v", steps, rep.Status, rep.Findings)
		}
		result{rep, t, o.Dir}.wantFinding("search-ended-by-client", true)
	})
}
