package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// plannedRounds is what a run has unless it is told otherwise.
const plannedRounds = 10

// A design is a way of gathering evidence.
type design struct {
	name      string
	noise     noise
	scheduled bool
	// budget is a duel's most rounds. It is 0 for separate runs, of which so many are baselines.
	budget, baselines int
	runNoise          float64
	// trials, if set, is the number of different trials that there are.
	trials int
	// trial, if set, replaces all of the above but the name.
	trial trial
}

// A trial gives one outcome, and the measured requests that each side had by then.
type trial func(c change, seed uint64) (gate.Outcome, int64, error)

// A change is what is truly different about the candidate.
type change struct {
	name string
	// ttft and pace are the shares by which the first token, and each later one, take longer.
	ttft, pace float64
	// tripled is the share of the requests that take three times as long to their first token.
	tripled float64
	// creeps has the change add up from run to run.
	creeps bool
}

func (c change) apply(r *record.Record, random *rand.Rand) {
	first := r.ChunksUS[0]
	later := float64(first) * (1 + c.ttft)
	if random.Float64() < c.tripled {
		later *= 3
	}
	move := func(us int64) int64 { return int64(later + float64(us-first)*(1+c.pace)) }
	for i, us := range r.ChunksUS {
		r.ChunksUS[i] = move(us)
	}
	*r.FinishUS = move(*r.FinishUS)
}

// run is the trial of a verdict under the default policy, as a duel or the gate would reach it.
func (d design) run(c change, seed uint64) (gate.Outcome, int64, error) {
	if d.trial != nil {
		return d.trial(c, seed)
	}
	policy := gate.DefaultPolicy()
	policy.RunNoise = d.runNoise
	schedule, looks := gate.ScheduleOf(policy), []int{plannedRounds}
	var turns *report.Interleaving
	if d.budget > 0 {
		looks = schedule.Looks(plannedRounds, d.budget)
		turns = &report.Interleaving{ID: "duel", Looks: looks}
	}
	logs := make([]gatetest.Log, 1+max(d.baselines, 1)) // the candidate's first
	for i := range logs {
		logs[i] = gatetest.Log{ID: fmt.Sprint("run-", i), Scheduled: d.scheduled, Turns: turns}
	}
	next, random := d.noise(seed, len(logs)), rand.New(rand.NewPCG(seed, 2))
	for i := 0; ; i++ {
		for logs[0].Rounds() < looks[i] {
			rounds := next()
			for _, r := range rounds[0] {
				c.apply(r, random)
			}
			for k := range logs {
				logs[k].Add(rounds[k])
			}
		}
		var runs []analysis.Run
		for k := range logs {
			runs = append(runs, logs[k].Run())
		}
		v, err := gate.Judge(runs[1:], runs[0], policy, gate.Options{Decode: gatetest.Decode})
		if err != nil {
			return "", 0, err
		}
		if i == len(looks)-1 || !v.Open() || v.Hopeless(looks[i], d.budget) {
			return v.Verdict, runs[0].Report.Phases[0].Requests.OK, nil
		}
	}
}

// A tally holds the shares of a case's verdicts, and the mean number of requests a side.
type tally struct{ pass, inconclusive, fail, requests float64 }

func (d design) repeat(c change, trials int, seed uint64) (sum tally, err error) {
	if d.trials > 0 {
		trials = d.trials
	}
	outcomes, requests := make([]gate.Outcome, trials), make([]int64, trials)
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for i := range trials {
		all.Go(func() (err error) {
			outcomes[i], requests[i], err = d.run(c, seed<<32|uint64(i))
			return err
		})
	}
	err = all.Wait()
	counts := map[gate.Outcome]float64{}
	for i, outcome := range outcomes {
		counts[outcome]++
		sum.requests += float64(requests[i])
	}
	n := float64(trials)
	return tally{counts[gate.Pass] / n, counts[gate.Inconclusive] / n, counts[gate.Fail] / n, sum.requests / n}, err
}
