package interleave

import "github.com/assay/assay/internal/base/words"

// manyTimesOver is how many times the requests asked for may be sent without a word.
const manyTimesOver = 10

// warnOfLoad says beforehand where turns multiply what was asked for. Each has a lead-in, a tail and any
// working set of its own, and a duel adds turns.
func (c *schedule) warnOfLoad(looks []int) {
	turns, lower := c.turnsFor(c.rounds), "--rounds"
	if len(looks) > 0 {
		turns, lower = looks[len(looks)-1], "--max-rounds"
	}
	var asked, sent int64
	for _, p := range c.plan.Phases {
		if p.Search != nil || p.Agreement || p.Requests == nil {
			continue
		}
		rounds := int64(c.roundsAfter(turns, p.Load.Rounds))
		asked += *p.Requests
		sent += *p.Requests*rounds/int64(p.Load.Rounds) + p.Estimate.PerBlock*min(int64(turns), rounds)
	}
	if sent > manyTimesOver*asked {
		c.sides[0].Progress.Note("warning: over %s, each server may get about %s for the %s asked for; a lower %s sends fewer",
			words.Plural(turns, "turn"), words.Plural(sent, "request"), words.Count(asked), lower)
	}
}
