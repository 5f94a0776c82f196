package scenarios

import (
	"math"

	"github.com/assay/assay/loadgen/record"
)

// A caster gives one lap's rows the voices that the cache state calls for.
type caster struct {
	w                      *Workload
	lap                    int64
	measured, pool, groups lane
	// replay heads every prompt of one pass over a file, whose last row so far had this place.
	replay      voice
	pass, place int64
	// A replay remembers the blocks that it has sent, and the longest prefix of each group.
	blocks   blockSet
	prefixes map[int]int
}

func (w *Workload) newCaster(lap int64) *caster {
	c := &caster{w: w, lap: lap, measured: w.lane("measure"), pool: w.sharedLane("pool"), groups: w.sharedLane("group")}
	if w.design.Cache.State == record.Replay {
		c.replay, c.place, c.prefixes = w.sharedLane("replay").cold(0), math.MaxInt64, map[int]int{}
	}
	return c
}

// cast decides the lap's ith session.
func (c *caster) cast(r row, i, id int64) script {
	w, d := c.w, c.w.design
	s := script{row: r, voice: c.measured.cold(id), own: c.measured, index: id}
	switch {
	case d.Agreement != nil:
		s.voice.bare = true
	case d.pool > 0:
		return c.fromPool(s, i)
	case d.Cache.SharedPrefix > 0:
		return c.inGroup(s, i)
	case d.Cache.State == record.Replay:
		if d.input != nil && r.place <= c.place {
			// Under its old nonce, a file that starts again would hit in whole, as its traffic never did.
			c.replay, c.blocks = w.sharedLane("replay").at(c.lap).cold(c.pass), blockSet{}
			c.pass++
		}
		c.place, s.voice = r.place, s.voice.under(c.replay, 0)
		if w.remembers() {
			s.reusable = c.blocks.reusable(r, d.input.BlockSize)
		}
	case d.primesOwn():
		s.reusable = []int{w.wholeTokens(r)}
	}
	return s
}

// fromPool gives s the prompt at a place in the cycle.
func (c *caster) fromPool(s script, place int64) script {
	s.voice, s.reusable = c.pool.cold(place%int64(len(c.w.lap.pool))), []int{c.w.wholeTokens(s.row)}
	return s
}

// inGroup starts s with the prefix of a group: the ith that its lane draws by popularity.
func (c *caster) inGroup(s script, i int64) script {
	w, share := c.w, c.w.design.Cache.SharedPrefix
	group := w.groups.Pick(s.own.words.Named("group").At(i))
	tokens, _, _ := w.prefix(s.Turns[0].InputTokens, share)
	if c.prefixes != nil && c.lap == 0 {
		// Nothing is primed, so only what the group has sent can be reused. Later laps repeat the first's.
		sent := c.prefixes[group]
		c.prefixes[group], tokens = max(sent, tokens), min(sent, tokens)
	}
	s.voice, s.reusable = s.voice.under(c.groups.cold(int64(group)), share), []int{tokens}
	return s
}

// rememberedBlocks is the least number of recent block ids that a replay remembers.
const rememberedBlocks = 1 << 20

// A blockSet holds recent block ids, in two generations so that the older can be dropped at once.
type blockSet struct{ recent, older map[uint64]struct{} }

// reusable returns, for each turn, the tokens of its leading blocks that earlier turns had.
func (s *blockSet) reusable(r row, blockSize int) []int {
	tokens := make([]int, len(r.Turns))
	for i, t := range r.Turns {
		n := 0
		for n < len(t.Blocks) && s.has(t.Blocks[n]) {
			n++
		}
		if t.Messages == nil {
			tokens[i] = min(n*blockSize, t.InputTokens)
		}
		for _, id := range t.Blocks {
			if s.recent == nil || len(s.recent) == rememberedBlocks {
				s.older, s.recent = s.recent, map[uint64]struct{}{}
			}
			s.recent[id] = struct{}{}
		}
	}
	return tokens
}

func (s *blockSet) has(id uint64) bool {
	if _, ok := s.recent[id]; ok {
		return true
	}
	_, ok := s.older[id]
	return ok
}
