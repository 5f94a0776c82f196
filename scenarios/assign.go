package scenarios

import (
	"math"

	"github.com/assay/assay/loadgen/record"
)

// An assigner gives each row of one pass the prompt seed that the cache state calls for: a new one,
// one from the pool, or one with a shared prefix.
type assigner struct {
	w                      *Workload
	pass                   int64 // its index
	measured, pool, groups promptSupply
	// replay starts every prompt of one reading of a file. readings counts those, and place is that of the latest row.
	replay          promptSeed
	readings, place int64
	// A replay remembers the blocks that it has sent, and the longest prefix of each group.
	blocks   blockSet
	prefixes map[int]int
	media    map[mediaID]bool
}

func (w *Workload) newAssigner(pass int64) *assigner {
	a := &assigner{w: w, pass: pass, place: math.MaxInt64, measured: w.supply("measure"), pool: w.sharedSupply("pool"), groups: w.sharedSupply("group")}
	if w.design.Cache.State == record.Replay {
		a.replay = w.sharedSupply("replay").cold(0)
		a.prefixes = map[int]int{}
	}
	return a
}

// assign plans the pass's ith session.
func (a *assigner) assign(r row, i, id int64) sessionPlan {
	w, d := a.w, a.w.design
	s := sessionPlan{row: r, seed: a.measured.cold(id), own: a.measured, index: id}
	switch {
	case d.Agreement != nil:
		s.seed.bare = true
	case d.pool > 0:
		return a.fromPool(s, i)
	case d.Cache.SharedPrefix > 0:
		return a.inGroup(s, i)
	case d.Cache.State == record.Replay:
		if d.input != nil && r.place <= a.place {
			// The file starts again. Under its old nonce every prompt would hit the cache, as the real traffic did not.
			a.replay = w.sharedSupply("replay").at(a.pass).cold(a.readings)
			a.blocks, a.media = blockSet{}, map[mediaID]bool{}
			a.readings++
		}
		a.place = r.place
		s.seed = s.seed.sharing(a.replay, 0)
		if d.input != nil {
			s.reusable, s.replayedMedia = w.reusable(&a.blocks, r), a.replayMedia(r)
		} else if d.prefixTokens() > 0 && (id > 0 || d.leadIn(1, 0) > 0) {
			s.reusable = []int{min(d.prefixTokens(), r.Turns[0].InputTokens)}
		}
	case d.primesEveryPrompt():
		s.reusable = []int{w.wholeTokens(r)}
	}
	return s
}

// fromPool gives s the prompt at a place in the cycle.
func (a *assigner) fromPool(s sessionPlan, place int64) sessionPlan {
	s.seed = a.pool.cold(place % int64(len(a.w.pass.pool)))
	s.reusable = []int{a.w.wholeTokens(s.row)}
	return s
}

// inGroup starts s with the prefix of a group: the ith in a draw by popularity.
func (a *assigner) inGroup(s sessionPlan, i int64) sessionPlan {
	w, share := a.w, a.w.design.Cache.SharedPrefix
	group := w.groups.Pick(s.own.words.Named("group").At(i))
	tokens, _, _ := w.prefix(s.Turns[0].InputTokens, share)
	if a.prefixes != nil && a.pass == 0 {
		// Nothing is primed, so only what the group has sent can be reused. Later passes repeat the first's.
		sent := a.prefixes[group]
		a.prefixes[group] = max(sent, tokens)
		tokens = min(sent, tokens)
	}
	s.seed = s.seed.sharing(a.groups.cold(int64(group)), share)
	s.reusable = []int{tokens}
	return s
}
