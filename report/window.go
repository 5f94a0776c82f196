package report

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

// A roundID names one round of one block.
type roundID struct{ block, round int }

// A window is a round's part of its block's steady window: the times after from, up to and including to.
type window struct {
	roundID
	from, to int64
}

// spans learns the steady windows from records in any order.
type spans map[string]*phaseSpans

type phaseSpans struct {
	firstSend map[roundID]int64
	// These are by block. lastFilling is when the last user joined.
	lastEnd, lastFilling, sessions map[int]int64
}

// inLoad reports whether r is part of a phase's continuous load, rather than of what prepares it.
func inLoad(r *record.Record) bool {
	return r.Measured || r.Purpose == record.Warmup || r.Purpose == record.Tail
}

func (s spans) add(r *record.Record) {
	filling := r.Filling && (inLoad(r) || r.Purpose == record.Prime) // a warm phase leads in with primed prompts
	if !r.Measured && !filling {
		return
	}
	p := s[r.Phase]
	if p == nil {
		p = &phaseSpans{map[roundID]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}}
		s[r.Phase] = p
	}
	if filling {
		raise(p.lastFilling, r.Block, r.SentUS)
	}
	if r.Measured {
		key := roundID{r.Block, r.Round}
		lower(p.firstSend, key, r.SentUS)
		raise(p.lastEnd, r.Block, r.SentUS+r.EndUS)
		p.sessions[r.Block] += one(r.Turn == 0)
	}
}

func raise(m map[int]int64, key int, v int64) {
	if old, ok := m[key]; !ok || v > old {
		m[key] = v
	}
}

func lower[K comparable](m map[K]int64, key K, v int64) {
	if old, ok := m[key]; !ok || v < old {
		m[key] = v
	}
}

// windows returns a window for each round that has a measured request, by block and round.
// Those of one block adjoin. A round that passed while users were still joining has an empty one.
func (s spans) windows(plan *PhaseLog) []window {
	p := s[plan.Name]
	if p == nil {
		return nil
	}
	start := map[int]int64{}
	for key, first := range p.firstSend {
		lower(start, key.block, first)
	}
	var all []window
	for _, key := range slices.SortedFunc(maps.Keys(p.firstSend), compareRounds) {
		w := window{key, start[key.block], max(p.lastEnd[key.block], start[key.block]+burstSpan(plan.Load, p.sessions[key.block]))}
		if n := len(all); n > 0 && all[n-1].block == key.block {
			w.from = max(p.firstSend[key], all[n-1].from)
			all[n-1].to = w.from
		} else if filled, ok := p.lastFilling[key.block]; ok && !plan.Load.Varying && filled < w.to {
			w.from = max(w.from, filled)
		}
		all = append(all, w)
	}
	return all
}

// burstSpan is the time that so many sessions of a load of bursts stand for, or 0 for another load.
// Without the pause after the last burst, their rate would come out too high.
func burstSpan(load record.Load, sessions int64) int64 {
	const longest = 1 << 50
	if load.Arrival != record.Burst || !(load.Rate > 0) {
		return 0
	}
	return int64(min(math.Round(float64(sessions*million)/load.Rate), longest))
}

func compareRounds(a, b roundID) int {
	return cmp.Or(cmp.Compare(a.block, b.block), cmp.Compare(a.round, b.round))
}
