package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/series"
)

// A drifting server starts anew for each run.
type drifting struct {
	// drift is the standard deviation between runs. It is common to the first token and the later ones,
	// unless each has its own.
	drift float64
	own   bool
	// requests is the number in each of a run's rounds.
	requests int
}

func (d drifting) String() string {
	return fmt.Sprintf("%g%% drift%s", 100*d.drift, map[bool]string{true: " of each figure's own"}[d.own])
}

// A simulated history grows by one run at a time.
type simulated struct {
	drifting
	random  *rand.Rand
	runs    map[string]analysis.Run
	members []series.Member
}

func (d drifting) start(seed uint64) *simulated {
	return &simulated{drifting: d, random: rand.New(rand.NewPCG(seed, 3)), runs: map[string]analysis.Run{}}
}

// add appends so many runs of a server with a change.
func (h *simulated) add(count int, c change) error {
	for range count {
		server := gatetest.New(h.random.Uint64(), gatetest.Quiet)
		server.Requests = h.requests
		if h.own {
			server.Noise.Run = h.drift
		} else {
			factor := math.Exp(h.drift * h.random.NormFloat64())
			server.MedianMS[gatetest.TTFT] *= factor
			server.MedianMS[gatetest.ITL] *= factor
		}
		log := gatetest.Log{ID: fmt.Sprint(len(h.members))}
		for range plannedRounds {
			round := server.Answers()
			for _, r := range round {
				c.apply(r, h.random)
			}
			log.Add(round)
		}
		run := log.Run()
		run.Report.Run.Started = time.Unix(int64(len(h.members)), 0)
		summary, err := series.Summarize(run, gatetest.Decode)
		if err != nil {
			return err
		}
		h.runs[log.ID] = run
		h.members = append(h.members, series.Member{Summary: summary, Path: log.ID})
	}
	return nil
}

// judgeLast holds the last run against those before it.
func (h *simulated) judgeLast() (*gate.Verdict, error) {
	last := h.members[len(h.members)-1]
	past, err := series.PastOf(h.members, last.Summary, series.Choice{})
	if err != nil {
		return nil, err
	}
	o := gate.Options{Decode: gatetest.Decode, History: &gate.History{Series: past.Series}}
	if past.Oldest != past.Baseline {
		o.Anchor = new(h.runs[past.Oldest])
	}
	return gate.Judge([]analysis.Run{h.runs[past.Baseline]}, h.runs[last.Path], nil, o)
}

// gated is the trial of a change after so many unchanged runs. Under creep, every run joins the
// history, and the outcome is the first failure, or else the last run's.
func (d drifting) gated(earlier int) trial {
	return func(c change, seed uint64) (outcome gate.Outcome, requests int64, err error) {
		h := d.start(seed)
		err = h.add(earlier, unchanged)
		for step := c; err == nil && outcome != gate.Fail; step = step.after(c) {
			if outcome != "" && (!c.creeps || step.ttft >= mostCreep) {
				break
			}
			var v *gate.Verdict
			if err = h.add(1, step); err == nil {
				v, err = h.judgeLast()
			}
			if err == nil {
				outcome = v.Verdict
			}
		}
		return outcome, int64(plannedRounds * d.requests), err
	}
}

// mostCreep is the total before which creep has to fail.
const mostCreep = 0.2

func (c change) after(more change) change {
	c.ttft, c.pace = (1+c.ttft)*(1+more.ttft)-1, (1+c.pace)*(1+more.pace)-1
	return c
}

// searched is the trial of a search for changes in so many runs. It passes if there are none in an
// unchanged server, or if a change that starts at a random run is found within one run of it, and nowhere else.
func (d drifting) searched(runs int) trial {
	const edge = 5
	return func(c change, seed uint64) (gate.Outcome, int64, error) {
		h := d.start(seed)
		first := edge + h.random.IntN(runs-2*edge+1)
		if err := h.add(first, unchanged); err != nil {
			return "", 0, err
		}
		if err := h.add(runs-first, c); err != nil {
			return "", 0, err
		}
		found, err := series.New(h.members, nil, nil)
		if err != nil {
			return "", 0, err
		}
		misplaced := slices.ContainsFunc(found.Changes, func(got series.Change) bool { return got.Index < first-1 || got.Index > first+1 })
		if misplaced || len(found.Changes) == 0 != (c == unchanged) {
			return gate.Fail, int64(plannedRounds * d.requests), nil
		}
		return gate.Pass, int64(plannedRounds * d.requests), nil
	}
}

func historyRows() (all []row) {
	const earlier = 20
	add := func(name string, t trial, promises ...promise) {
		all = append(all, row{design{name: name, trial: t}, promises})
	}
	for _, own := range []bool{false, true} {
		small, large := drifting{0.02, own, 50}, drifting{0.05, own, 50}
		add("20 earlier runs, "+small.String(), small.gated(earlier), promise{change: unchanged, minPass: 0.9, maxFail: 0.01},
			promise{change: ttftBeyond, maxPass: 0.05}, promise{change: ttft25, minFail: 0.99}, promise{change: creep, minFail: 0.95})
		add("20 earlier runs, "+large.String(), large.gated(earlier), promise{change: unchanged, maxFail: 0.01},
			promise{change: ttftBeyond, maxPass: 0.05}, promise{change: ttft25, minFail: 0.85}, promise{change: creep})
	}
	small, large := drifting{0.02, false, 50}, drifting{0.05, false, 50}
	add("5 earlier runs, "+small.String(), small.gated(5), promise{change: unchanged, maxFail: 0.01}, promise{change: ttft25}, promise{change: creep})
	add("5 earlier runs, "+large.String(), large.gated(5), promise{change: unchanged}, promise{change: ttft25})
	add("2 earlier runs, "+large.String(), large.gated(2), promise{change: unchanged}, promise{change: ttft25})
	for _, d := range []drifting{{0.02, false, 10}, {0.02, true, 10}} {
		add("Change points in 100 runs, "+d.String(), d.searched(100), promise{change: unchanged, maxFail: 0.05}, promise{change: ttft15, minPass: 0.95})
	}
	for _, d := range []drifting{{0.05, false, 10}, {0.05, true, 10}} {
		add("Change points in 100 runs, "+d.String(), d.searched(100), promise{change: unchanged, maxFail: 0.05}, promise{change: ttft15})
	}
	return all
}
