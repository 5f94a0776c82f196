package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate/gatetest"
)

var (
	unchanged  = change{name: "Unchanged"}
	ttftBeyond = change{name: "TTFT +10.1%", ttft: 0.101}
	paceBeyond = change{name: "TPOT +10.1%", pace: 0.101}
	ttft25     = change{name: "TTFT +25%", ttft: 0.25}
	pace25     = change{name: "TPOT +25%", pace: 0.25}
	ttft15     = change{name: "TTFT +15%", ttft: 0.15}
	creep      = change{name: "TTFT +3% a run", ttft: 0.03, creeps: true}
	doubled    = change{name: "TTFT doubled", ttft: 1}
	tripled    = change{name: "5% tripled", tripled: 0.05}
)

// A promise bounds the shares of the verdicts on a change, and the mean requests a side. Zero is no bound.
type promise struct {
	change
	minPass, maxPass, minFail, maxFail, maxRequests float64
}

// A row is a design, and what it promises.
type row struct {
	design
	promises []promise
}

func rows() (all []row) {
	decisive := []promise{
		{change: unchanged, minPass: 0.85, maxFail: 0.01},
		{change: ttftBeyond, maxPass: 0.05},
		{change: paceBeyond, maxPass: 0.05},
		{change: ttft25, minFail: 0.99, maxRequests: 300},
		{change: pace25, minFail: 0.99, maxRequests: 300},
		{change: tripled, maxPass: 0.01, minFail: 0.80},
	}
	// Where the noise leaves the truth in doubt, the gate can only promise not to be wrong.
	sound := []promise{
		{change: unchanged, maxFail: 0.01},
		{change: ttftBeyond, maxPass: 0.05},
		{change: ttft25, maxPass: 0.01},
		{change: tripled, maxPass: 0.01},
	}
	for _, name := range []string{"closed-loop", "closed-loop-short", "poisson"} {
		scheduled := name == "poisson"
		all = append(all, row{design{name: "`" + name + "`", noise: mustRead(name).resampled(scheduled), scheduled: scheduled, budget: 100}, decisive})
	}
	all = append(all,
		row{design{name: "`busy-host`", noise: mustRead("busy-host").resampled(false), budget: 100}, sound},
		row{design{name: "`vllm`", noise: mustRead("vllm").resampled(false), budget: 100}, sound},
		row{design{name: "Quiet, rounds of 10", noise: synthetic(gatetest.Quiet, 10, true), budget: 100}, decisive},
		row{design{name: "Wandering, rounds of 10", noise: synthetic(gatetest.Noisy, 10, true), budget: 100}, []promise{{change: unchanged}, {change: ttftBeyond}, {change: ttft25}}},
		row{design{name: "Wandering, 20 rounds of 50", noise: synthetic(gatetest.Noisy, 50, true), budget: 20},
			append([]promise{{change: unchanged, maxFail: 0.02}}, sound[1:]...)},
		row{design{name: "Wandering, 60 rounds of 200", noise: synthetic(gatetest.Noisy, 200, true), budget: 60},
			[]promise{{change: unchanged, minPass: 0.85, maxFail: 0.01}, {change: ttft25, minFail: 0.99}}},
	)

	restarts := mustRead("restarts")
	var equal, slower [][2]string
	for _, candidate := range slices.Sorted(maps.Keys(restarts)) {
		for _, baseline := range slices.Sorted(maps.Keys(restarts)) {
			switch {
			case baseline == candidate || strings.HasPrefix(baseline, "slow"):
			case strings.HasPrefix(candidate, "slow"):
				slower = append(slower, [2]string{candidate, baseline})
			default:
				equal = append(equal, [2]string{candidate, baseline})
			}
		}
	}
	adrift := gatetest.Quiet
	adrift.Run = 0.05
	separate := func(name string, n gatetest.Noise, baselines int, runNoise float64, promises ...promise) row {
		return row{design{name: name, noise: synthetic(n, 100, false), baselines: baselines, runNoise: runNoise}, promises}
	}
	all = append(all,
		row{design{name: "Two runs of `restarts`", noise: restarts.replayed(equal), baselines: 1, trials: len(equal)},
			[]promise{{change: unchanged, maxFail: 0.05}, {change: doubled}}},
		row{design{name: "Two runs of `restarts`", noise: restarts.replayed(slower), baselines: 1, trials: len(slower)},
			[]promise{{change: change{name: "A fifth layer"}, maxPass: 0.05}}},
		separate("Two runs, quiet", gatetest.Quiet, 1, 0,
			promise{change: unchanged, minPass: 0.9, maxFail: 0.01}, promise{change: ttftBeyond, maxPass: 0.05},
			promise{change: ttft25, minFail: 0.95}, promise{change: pace25, minFail: 0.95}, promise{change: tripled, maxPass: 0.01, minFail: 0.8}),
		separate("Two runs, wandering", gatetest.Noisy, 1, 0,
			promise{change: unchanged, maxFail: 0.01}, promise{change: ttft25, maxPass: 0.01}, promise{change: doubled, minFail: 0.95}),
		separate("Two runs, quiet, 5% drift", adrift, 1, 0, promise{change: unchanged}, promise{change: ttft25}),
		separate("The same with `run_noise: 5%`", adrift, 1, 0.05, promise{change: unchanged, maxFail: 0.01}, promise{change: ttft25, maxPass: 0.01}),
		separate("The same with five baselines", adrift, 5, 0, promise{change: unchanged, maxFail: 0.01}, promise{change: ttft25, maxPass: 0.01}),
	)
	return append(all, historyRows()...)
}

// holds reports whether a promise holds, give or take what room returns for each share.
func (p promise) holds(got tally, room func(share float64) float64) bool {
	atMost := func(v, limit float64) bool { return limit == 0 || v <= limit+room(limit) }
	atLeast := func(v, limit float64) bool { return v >= limit-room(limit) }
	return atMost(got.fail, p.maxFail) && atMost(got.pass, p.maxPass) && atLeast(got.fail, p.minFail) && atLeast(got.pass, p.minPass) &&
		(p.maxRequests == 0 || got.requests <= p.maxRequests*(1+room(0.5)))
}

func (p promise) String() string {
	var parts []string
	add := func(words string, share float64) {
		if share > 0 {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", words, 100*share))
		}
	}
	add("pass ≥", p.minPass)
	add("pass ≤", p.maxPass)
	add("fail ≥", p.minFail)
	add("fail ≤", p.maxFail)
	if p.maxRequests > 0 {
		parts = append(parts, fmt.Sprintf("requests ≤ %.0f", p.maxRequests))
	}
	return strings.Join(parts, ", ")
}
