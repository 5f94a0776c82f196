package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
)

// sumUp says what the verdict has ruled out, and what would decide one that is open.
func (j *judge) sumUp() {
	v := j.verdict
	v.fewestUnits = min(j.toPass, cmp.Or(j.toFail, j.toPass))
	onlyOpen := !slices.ContainsFunc(v.Reasons, func(r Reason) bool { return r.Code != CodeRulesOpen })
	if onlyOpen && len(j.policy.Only) == 0 {
		v.RuledOut = ruledOut(v)
	}
	disturbed := slices.ContainsFunc(v.Reasons, func(r Reason) bool { return r.Code == CodeDisturbed })
	if v.Verdict == Inconclusive && len(j.baselines) > 0 && (disturbed || onlyOpen && j.duelUnits+v.MoreRounds > 0) {
		v.Next = j.next()
	}
	j.nameLargeDrift()
}

// ruledOut words the worse ends of the intervals that had to be proved.
func ruledOut(v *Verdict) string {
	var latency, slow, failures []float64
	others := 0
	for _, r := range v.Decisive() {
		switch {
		case r.Watched || r.Verdict == Skipped:
		case r.Interval != nil && r.Statistic == policy.Typical && !metric.Named(r.Metric).HigherIsBetter && r.Widened == nil:
			latency = append(latency, max(r.Interval.High, *r.Tolerance))
		case r.Interval != nil && r.Kind == Absolute && metric.Named(r.Metric).IsTime():
			slow = append(slow, r.Interval.High)
		case r.Metric == metric.ErrorRate.Name && r.Candidate != nil:
			failures = append(failures, *r.Candidate)
		case r.Verdict == Pass:
			others++
		}
	}
	// Bounds are rounded up, but not for an error of arithmetic.
	points := func(shares []float64) float64 { return max(math.Ceil(100*slices.Max(shares)-1e-9), 1) }
	var parts []string
	// A bound that is this wide rules nothing out.
	if len(latency) > 0 && slices.Max(latency) < 10 {
		parts = append(parts, fmt.Sprintf("typical latency is within %s%%", words.Short(points(latency))))
	}
	if len(slow) > 0 && slices.Max(slow) < 0.9 {
		parts = append(parts, fmt.Sprintf("slow requests grew by at most %.0f in 100", points(slow)))
	}
	if others > 0 && len(parts) > 0 {
		parts = append(parts, words.Plural(others, "other rule")+" held")
	} else if others > 0 {
		parts = append(parts, words.Plural(others, "rule")+" held")
	}
	if len(parts) == 0 {
		return ""
	}
	if len(failures) > 0 && slices.Max(failures) == 0 {
		parts = append(parts, "no request failed")
	}
	sentence := strings.Join(parts, "; ") + "."
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// duelOverhead is how much longer a duel takes than its two runs would alone: each round has its own lead-in and tail.
const duelOverhead = 1.5

// requestsForTails is about what a steady server needs to pass the default rules on slow requests.
const requestsForTails = 300

// next sizes a duel that would probably decide.
func (j *judge) next() *Next {
	var rounds, units, requests int
	for _, p := range j.candidate.Report.Phases {
		if len(p.Rounds) > rounds && !stats.SearchStep(&p) {
			rounds, units, requests = len(p.Rounds), j.find(j.candidate, p.Name).Units(), int(p.Requests.Planned)
		}
	}
	if rounds == 0 {
		return nil
	}
	perRound := float64(j.tookUS[len(j.baselines)]+j.tookUS[0]) / float64(rounds)
	needed := j.duelUnits
	if j.verdict.Evidence.Interleaved {
		perRound /= 2 // Each run's clock went on through the other's turns.
		needed = units + j.verdict.MoreRounds
	} else {
		perRound *= duelOverhead
	}
	needed = max(needed*rounds/units, rounds)
	if j.policy.DefaultRules { // A longer run is held to fewer slow requests, which takes so many to show.
		needed = max(needed, requestsForTails*rounds/max(requests, 1))
	}
	return &Next{
		Rounds: needed, Minutes: math.Ceil(perRound * float64(needed) / 60e6),
		MaxRounds: min(max(2*needed, DefaultBudget(requests/rounds)), MostRounds),
	}
}
