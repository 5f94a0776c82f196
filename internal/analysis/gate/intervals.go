package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
)

const (
	// falsePass is the chance that a figure just beyond its tolerance passes, over all looks. It is
	// not divided among the rules, since all of them must pass.
	falsePass = 0.05
	// falseFail is the chance that any figure of an unchanged server fails, over all rules and looks.
	// It is half of the 1% that is promised, since neighbouring rounds are not quite independent.
	falseFail = 0.005
	// earlyShare is the part of falsePass that a duel spends before its last look. A quiet server
	// passes early on little, and a noisy one needs the rest at the end.
	earlyShare = 0.3
)

// passAlpha is the chance of a false pass that this look may take.
func (j *judge) passAlpha() float64 {
	run := j.candidate.Report
	if j.verdict.Evidence.Looks == 1 {
		return falsePass
	}
	looks := run.Run.Interleaving.Looks
	for i := range run.Phases {
		if stats.Of(&run.Run, &run.Phases[i]).Units() >= slices.Max(looks) {
			return falsePass * (1 - earlyShare)
		}
	}
	return falsePass * earlyShare / float64(len(looks)-1)
}

// A test is a rule that is decided by an interval.
type test struct {
	rule *Rule
	// estimate and limit are on the scale of the interval, as is neutral: what the estimate must
	// surely be worse than, to fail.
	estimate, limit, neutral float64
	higherIsBetter           bool
	// ratio is set where the scale is a ratio, and is then shown less one.
	ratio    bool
	interval func(alpha float64) *stats.Interval
	// between, if set, gives the part of a ratio's margin that more rounds cannot narrow.
	between func(alpha float64) float64
	// excuse, if set, may give a code and a reason for passing although the interval does not.
	excuse func(alpha float64) (code, reason string)
	// unit is the unit of evidence, where that is not the run's.
	unit string

	// The rest is the second method's.
	role      role
	failAlpha float64
	drift     drift
	// learned is set for the typical request where a history gives its whole margin.
	learned *learned
	// leastMargin is the least that the worse end lies from the estimate, at this look.
	leastMargin float64
	// kindest, if set, replaces interval for the end that decides a failure.
	kindest func(alpha float64) *stats.Interval
	// disturbed keeps it from being decided. harmless marks gaps that only larger chunks have widened.
	disturbed, harmless bool
}

func (j *judge) add(r *Rule) *Rule {
	j.rules = append(j.rules, r)
	return r
}

func (r *Rule) settle(outcome Outcome, code, format string, args ...any) {
	r.Verdict, r.Code = outcome, code
	r.Reason += fmt.Sprintf(format, args...)
}

func (j *judge) decide() {
	passAlpha := j.passAlpha()
	for _, t := range j.tests {
		failAlpha := falseFail / float64(len(j.tests)*j.verdict.Evidence.Looks)
		if t.rule.Limit != nil {
			// An objective is a figure's own, so a miss raises no false alarm about a change.
			failAlpha = passAlpha
		}
		j.decideOne(t, passAlpha, failAlpha)
	}
}

// badness puts a value on a scale on which more is worse, and margins shrink as the root of the units.
func (t *test) badness(v float64) float64 {
	if t.ratio {
		v = math.Log(max(v, math.SmallestNonzeroFloat64))
	}
	if t.higherIsBetter {
		return -v
	}
	return v
}

func (t *test) ends(in *stats.Interval) (best, worst float64) {
	a, b := t.badness(in.Low), t.badness(in.High)
	return min(a, b), max(a, b)
}

// slack keeps a figure that equals its limit from passing it by a rounding error.
const slack = 1e-12

func (j *judge) decideOne(t *test, passAlpha, failAlpha float64) {
	r, bound := t.rule, "tolerance"
	if r.Limit != nil {
		bound = "objective"
	}
	in := t.interval(passAlpha)
	r.Interval = in
	if in != nil && t.ratio {
		r.Interval = &stats.Interval{Low: in.Low - 1, High: in.High - 1}
	}
	estimate, limit, neutral := t.badness(t.estimate), t.badness(t.limit)+slack, t.badness(t.neutral)
	worst := math.Inf(1)
	if in != nil {
		_, worst = t.ends(in)
	}
	if worst <= limit {
		r.settle(Pass, "within", "Surely within the %s.", bound)
		return
	}
	if t.excuse != nil && estimate <= limit {
		if code, reason := t.excuse(passAlpha); code != "" {
			r.settle(Pass, code, "%s", reason)
			return
		}
	}
	switch {
	case in == nil:
		r.settle(Inconclusive, "too-few-rounds", "An interval needs at least two %ss.", j.unitOf(t))
		j.ask(t, usualUnits-r.Units)
	case estimate <= limit:
		r.settle(Inconclusive, "uncertain", "Within the %s, but not surely.", bound)
		// An estimate that lies at the limit by chance would ask for endless rounds, though it will
		// move by about half its margin as they come.
		margin := worst - estimate
		j.askToShrink(t, passAlpha, margin, max(limit-estimate, min(margin, limit-neutral)/2))
	default:
		best, _ := t.ends(t.interval(failAlpha))
		switch {
		case best <= neutral:
			r.settle(Inconclusive, "uncertain", "Beyond the %s, but that may be noise.", bound)
			mild, _ := t.ends(in)
			if mild > neutral {
				r.Reason += " Failing takes a wider interval than the one shown, corrected for the number of rules and looks, and that one does not rule noise out."
			}
			// So strict a margin may reach a lone outlier, which a few more rounds leave behind. The
			// milder one then says better how it will shrink.
			margin := min(estimate-best, (estimate-mild)*stats.Widening(r.Units, passAlpha, failAlpha))
			j.askToShrink(t, failAlpha, margin, estimate-neutral)
		case r.Limit != nil:
			r.settle(Fail, "objective-missed", "Surely beyond the objective.")
		default:
			r.settle(Fail, "regressed", "Beyond the tolerance, and surely worse.")
		}
	}
}

// usualUnits is asked for where there is no interval to reckon from.
const usualUnits = 5

func (j *judge) unitOf(t *test) string {
	if t.unit != "" {
		return t.unit
	}
	return j.verdict.Evidence.Unit
}

// headroom makes an estimate of the rounds needed enough about four times in five. A margin that
// only just fitted its room would be enough half the time.
const headroom = 1.5

// askToShrink says what would bring a margin down to the room that it has, if the estimate held.
func (j *judge) askToShrink(t *test, alpha, margin, room float64) {
	if t.between != nil && t.between(alpha) >= room {
		t.rule.Code = "drift"
		t.rule.Reason += " The runs drift too much for more rounds to settle it: add baselines, or run a duel."
		return
	}
	units := max(t.rule.Units, 2)
	j.ask(t, stats.UnitsFor(units, alpha, room/margin/headroom)-units)
}

func (j *judge) ask(t *test, more int) {
	more = max(more, 1)
	t.rule.Reason += fmt.Sprintf(" About %s would settle it.", words.Plural(more, "more "+j.unitOf(t)))
	// A duel adds rounds. It cannot add prompts, and adds starts only by restarting.
	if t.unit == "" || t.unit == "start" && j.verdict.Evidence.Unit == "block" {
		t.rule.MoreRounds = more
	}
}
