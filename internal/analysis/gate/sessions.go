package gate

import (
	"slices"

	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
)

// tooManyUnfinished settles a rule on the time of sessions where that leaves too many of them out. Those are
// mostly the longest, so a server could otherwise look faster by not finishing them.
func (j *judge) tooManyUnfinished(r *Rule, sides []*stats.Phase) bool {
	for _, p := range sides {
		if s := p.Sessions; s != nil && float64(s.Started-s.Finished) > j.policy.ErrorRateTolerance*float64(s.Started) {
			r.settle(Inconclusive, "sessions-unfinished", "In one run %s of %s did not finish, and so have no time. "+
				"Bound the phase by sessions, or raise error_rate_tolerance.", words.Count(s.Started-s.Finished), words.Plural(s.Started, "session"))
			return true
		}
	}
	return false
}

// placeBySeq matches the requests of a phase of sessions by their place in the plan. A turn that fails leaves
// those after it unsent, so that counting the records would give every later request another's twin.
func placeBySeq(runs []*traffic) {
	if !slices.ContainsFunc(runs, func(t *traffic) bool { return t.sessions }) {
		return
	}
	for _, t := range runs {
		for i := range t.requests {
			r := &t.requests[i]
			r.place, r.planned = int32(r.seq-t.firstSeq[r.block]), true
		}
	}
}
