package gate_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/report"
)

// judgeSynthetic judges two servers with so many requests, of which the candidate's first token is slower.
func judgeSynthetic(t *testing.T, seed uint64, noise gatetest.Noise, size gate.Power, turns *report.Interleaving, slowdown float64) *gate.Verdict {
	t.Helper()
	var runs [2]analysis.Run
	for side := range runs {
		server := gatetest.New(2*seed+uint64(side), noise)
		server.Requests = size.Requests / size.Rounds
		server.MedianMS[gatetest.TTFT] *= 1 + float64(side)*slowdown
		log := gatetest.Log{ID: fmt.Sprint("run-", side), Turns: turns}
		for range size.Rounds {
			log.Add(server.Answers())
		}
		runs[side] = log.Run()
	}
	v, err := gate.Judge(runs[:1], runs[1], nil, gate.Options{Decode: gatetest.Decode})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAForecastHoldsAgainstTheJudge(t *testing.T) {
	const trials = 20
	for _, size := range []gate.Size{{Requests: 12, Rounds: 3}, {Requests: 100, Rounds: 10}, {Requests: 500, Rounds: 10}} {
		f := gate.ForecastOf([]gate.Size{size})
		duel := &report.Interleaving{ID: "duel", Looks: gate.ScheduleOf(nil).Looks(size.Rounds, f.Duel.Rounds)}
		for turns, power := range map[*report.Interleaving]gate.Power{nil: f.Runs, duel: f.Duel} {
			noise := gatetest.Noise{Request: f.RequestNoise, Round: f.RoundNoise}
			if turns == nil {
				noise.Run = f.RoundNoise
			}
			share := func(slowdown float64, outcome gate.Outcome) (share float64) {
				for seed := range uint64(trials) {
					if judgeSynthetic(t, seed, noise, power, turns, slowdown).Verdict == outcome {
						share += 1.0 / trials
					}
				}
				return share
			}
			slowdown := *power.FailsSlowdown
			failed, halfFailed, passed := share(slowdown, gate.Fail), share(math.Sqrt(1+slowdown)-1, gate.Fail), share(0, gate.Pass)
			t.Logf("%d requests in %d rounds, duel %t: +%.0f%% fails %.2f, half of it %.2f, and no change passes %.2f (likely: %t)",
				power.Requests, power.Rounds, turns != nil, 100*slowdown, failed, halfFailed, passed, power.PassLikely)
			if failed < 0.7 || halfFailed > 0.6 || passed > 0.5 != power.PassLikely {
				t.Error("the forecast does not hold")
			}
		}
	}
}

func TestAForecastKnowsWhatASteadyServersPassRulesOut(t *testing.T) {
	for _, size := range []gate.Size{{Requests: 8, Rounds: 4}, {Requests: 50, Rounds: 1}, {Requests: 10, Rounds: 2}, {Requests: 60, Rounds: 10}, {Requests: 100, Rounds: 10}, {Requests: 500, Rounds: 10}} {
		power := gate.ForecastOf([]gate.Size{size}).Runs
		v := judgeSynthetic(t, 1, gatetest.Noise{Request: 0.001}, power, nil, 0)
		if possible := power.RulesOutSlowShare != nil; possible != (v.Verdict == gate.Pass) {
			t.Fatalf("%+v: a pass is possible: %t, and the verdict is %s", size, possible, v.Verdict)
		} else if !possible {
			continue
		}
		var widest float64
		for _, r := range v.With(gate.Pass) {
			if r.Kind == gate.Absolute && metric.Named(r.Metric).IsTime() {
				widest = max(widest, *r.Tolerance)
			}
		}
		if widest != *power.RulesOutSlowShare {
			t.Errorf("%+v: slow requests may grow by %v, and the forecast says %v", size, widest, *power.RulesOutSlowShare)
		}
	}
}

func TestAForecastIsThatOfTheWeakestPhase(t *testing.T) {
	small, large := gate.Size{Requests: 50, Rounds: 10}, gate.Size{Requests: 500, Rounds: 10}
	both, alone := gate.ForecastOf([]gate.Size{large, small}), gate.ForecastOf([]gate.Size{small})
	if *both.Runs.FailsSlowdown < *alone.Runs.FailsSlowdown || *both.Runs.RulesOutSlowShare != 0.1 || both.Duel.Rounds != 200 || both.Duel.Requests != 1000 {
		t.Errorf("%+v", both)
	}
}
