package interleave

import (
	"fmt"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/measure"
)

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

// warnOfUnnamed speaks for servers that cannot be asked for their models until others have been measured.
func warnOfUnnamed(targets []Target) {
	if unnamed := only(targets, func(t Target) bool { return t.Start != "" && t.Endpoint.Model == "" }); len(targets) > 1 && len(unnamed) > 0 {
		targets[0].Progress.Note("no model is named for %s, and two names will be taken for two models; if there is one, give it with --model",
			words.List(names(unnamed), "and"))
	}
}

// sayTimeLeft tells once, if that is long, what the planned turns will take at the pace so far, and the most that may follow.
func (c *schedule) sayTimeLeft(planned, most int) {
	w := c.work
	until := func(turns int) float64 { return w.Elapsed.Seconds() / float64(w.Turns) * float64(turns-w.Turns) }
	said := c.timeSaid
	c.timeSaid = true
	if said || until(max(planned, most)) < measure.LongRun.Seconds() {
		return
	}
	span := words.Roughly(until(max(planned, most)))
	if most > planned && planned > w.Turns {
		span = words.Roughly(until(planned)) + ", or with the whole budget " + span
	} else if most > planned {
		span += " at most"
	}
	c.sides[0].Progress.Note("at this pace, the remaining turns of all the servers will take about %s", span)
}

// timeLeft forecasts a matrix by its starts so far, since each has about a quarter of the rounds or one search. Of the
// heat that is under way, so many settings have been measured. It is empty for a short time.
func (s *screening) timeLeft(done, entrants int) string {
	starts := entrants - done
	for entrants = mostSurvivors(entrants); entrants > mostLeaders; entrants = mostSurvivors(entrants) {
		starts += entrants
	}
	starts += plannedBlocks * (entrants + s.others)
	if s.starts == 0 {
		return fmt.Sprintf(" (up to %d starts in all)", starts)
	} else if left := s.spent / time.Duration(s.starts) * time.Duration(starts); left >= measure.LongRun {
		return " (up to about " + words.Roughly(left.Seconds()) + " left in all)"
	}
	return ""
}
