package main

import (
	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/report"
)

const (
	usualRounds  = 10
	budgetRounds = 60
)

// A design is a way of gathering evidence.
type design struct {
	name  string
	noise gatetest.Noise
	// baselines is the number of separate baseline runs, or 0 for a duel.
	baselines int
	runNoise  float64
}

func drifting(n gatetest.Noise) gatetest.Noise {
	n.Run = 0.05
	return n
}

var (
	duel         = design{name: "Duel", noise: gatetest.Noisy}
	twoQuiet     = design{name: "Two runs, quiet", noise: gatetest.Quiet, baselines: 1}
	two          = design{name: "Two runs", noise: gatetest.Noisy, baselines: 1}
	twoDrifting  = design{name: "Two runs, 5% drift", noise: drifting(gatetest.Noisy), baselines: 1}
	twoAllowing  = design{name: "Two runs, 5% drift, `run_noise: 5%`", noise: drifting(gatetest.Noisy), baselines: 1, runNoise: 0.05}
	twoBaselines = design{name: "Two baselines, 5% drift", noise: drifting(gatetest.Noisy), baselines: 2}
	five         = design{name: "Five baselines, 5% drift", noise: drifting(gatetest.Noisy), baselines: 5}
)

// A change is what is truly different about the candidate's TTFT.
type change struct {
	name              string
	slower, slowShare float64
}

var (
	unchanged = change{name: "Unchanged"}
	slower5   = change{name: "TTFT 5% slower", slower: 0.05}
	beyond    = change{name: "TTFT 10.1% slower", slower: 0.101}
	slower25  = change{name: "TTFT 25% slower", slower: 0.25}
	doubled   = change{name: "TTFT doubled", slower: 1}
	tailOnly  = change{name: "5% of TTFTs tripled", slowShare: 0.05}
)

// A trial is a case to simulate, with the shares of its verdicts that the gate promises. Zero is no promise.
type trial struct {
	design
	change
	maxFail, minFail, maxPass, minPass float64
}

var cases = []trial{
	{design: duel, change: unchanged, maxFail: 0.01, minPass: 0.90},
	{design: duel, change: slower5},
	{design: duel, change: beyond, maxPass: 0.05},
	{design: duel, change: slower25, minFail: 0.95, maxPass: 0.01},
	{design: duel, change: tailOnly, minFail: 0.95, maxPass: 0.01},
	{design: twoQuiet, change: unchanged, maxFail: 0.01, minPass: 0.90},
	{design: twoQuiet, change: beyond, maxPass: 0.05},
	{design: twoQuiet, change: slower25, minFail: 0.95, maxPass: 0.01},
	{design: two, change: unchanged},
	{design: two, change: slower25, maxPass: 0.01},
	{design: twoDrifting, change: unchanged},
	{design: twoAllowing, change: unchanged, maxFail: 0.01},
	{design: twoBaselines, change: unchanged},
	{design: five, change: unchanged, maxFail: 0.01},
	{design: five, change: slower25, maxPass: 0.01},
	{design: five, change: doubled, minFail: 0.95},
}

// run returns one verdict under the default policy, and the rounds that each server answered.
func (t trial) run(seed uint64) (gate.Outcome, int, error) {
	servers := make([]*gatetest.Server, 1+max(t.baselines, 1))
	for i := range servers {
		servers[i] = gatetest.New(seed<<4|uint64(i), t.noise)
	}
	servers[0].MedianMS[gatetest.TTFT] *= 1 + t.slower
	servers[0].SlowShare = t.slowShare

	looks := []int{usualRounds}
	var turns *report.Interleaving
	if t.baselines == 0 {
		looks = gate.Looks(usualRounds, budgetRounds)
		turns = &report.Interleaving{ID: "duel", Looks: looks}
		// They take turns as in ABBA, so each waits out two rounds before every other one of its own.
		for i, s := range servers {
			s.Idle = func(round int) int { return 2 * ((round + i) % 2) }
		}
	}
	policy := gate.DefaultPolicy()
	policy.RunNoise = t.runNoise
	for i := 0; ; i++ {
		runs := make([]analysis.Run, len(servers))
		for k, s := range servers {
			runs[k].Report = s.Report(looks[i])
			runs[k].Report.Run.Interleaving = turns
		}
		v, err := gate.Judge(runs[1:], runs[0], policy, gate.Options{Decode: gatetest.Decode})
		if err != nil {
			return "", 0, err
		}
		if !v.Open() || i == len(looks)-1 {
			return v.Verdict, looks[i], nil
		}
	}
}

// A tally holds the shares of a case's verdicts, and its mean number of rounds.
type tally struct{ pass, fail, inconclusive, rounds float64 }

func (t trial) repeat(trials int, seed uint64) (tally, error) {
	counts, rounds := map[gate.Outcome]int{}, 0
	for i := range trials {
		outcome, n, err := t.run(seed<<32 | uint64(i))
		if err != nil {
			return tally{}, err
		}
		counts[outcome]++
		rounds += n
	}
	share := func(n int) float64 { return float64(n) / float64(trials) }
	return tally{share(counts[gate.Pass]), share(counts[gate.Fail]), share(counts[gate.Inconclusive]), share(rounds)}, nil
}

// holds reports whether the promises hold, give or take what room returns for each.
func (t trial) holds(got tally, room func(promise float64) float64) bool {
	atMost := func(v, limit float64) bool { return limit == 0 || v <= limit+room(limit) }
	atLeast := func(v, limit float64) bool { return v >= limit-room(limit) }
	return atMost(got.fail, t.maxFail) && atMost(got.pass, t.maxPass) && atLeast(got.fail, t.minFail) && atLeast(got.pass, t.minPass)
}
