package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
)

// A role says what the second method asks of a test.
type role int

const (
	// These four pass only when they are surely within their limits.
	plain role = iota // written by a user, or no other role's
	typical
	tail
	outliers
	// A watched figure need not be proved. It fails when it is surely worse, and holds a pass back while it looks so.
	watched
	// A mirrored percentile takes another rule's verdict, unless it is itself surely beyond the tolerance.
	mirrored
)

// falseFails gives each role its part of the chance that an unchanged server fails. They sum to 1%.
var falseFails = map[role]float64{plain: 0.002, typical: 0.0025, tail: 0.001, outliers: 0.003, watched: 0.001, mirrored: 0.0005}

const (
	// suspectAlpha is the chance that a watched figure of an unchanged server holds a pass back.
	suspectAlpha = 0.01
	// gross is how many times its limit a ratio must surely be, at falsePass, to fail without the correction
	// for rules and looks. With two or three rounds that correction would excuse anything.
	gross = 1.5
)

func (t *test) aboutSpeed() bool {
	of := metric.Named(t.rule.Metric)
	return of.IsTime() || of.Rate != nil || of.Economy != nil
}

func (j *judge) settleTests() {
	counts := map[role]int{watched: j.unlisted}
	for _, t := range j.tests {
		counts[t.role]++
	}
	j.setLearnedMargins()
	for _, t := range j.tests {
		share := 1 / float64(j.verdict.Evidence.Looks)
		if t.role == outliers { // They are few, so the last looks are the ones that can tell.
			share = j.look.passAlpha / falsePass
		}
		t.failAlpha = share * falseFails[t.role] / float64(counts[t.role])
		if t.rule.Limit != nil {
			// An objective is a figure's own, so a miss raises no false alarm about a change.
			t.failAlpha = j.look.passAlpha
		}
		j.settleOne(t)
	}
	for _, t := range j.tests {
		if t.role == mirrored && t.rule.Verdict == "" {
			j.mirror(t)
		}
	}
}

// bestAt and worstAt return the ends of a test's interval at a chance, on the scale of badness.
func (t *test) bestAt(alpha, drift float64) float64 {
	if t.learned != nil {
		return t.badness(t.estimate) - drift
	}
	interval := t.interval
	if t.kindest != nil {
		interval = t.kindest
	}
	best, _ := t.ends(interval(alpha))
	return min(best, t.badness(t.estimate)-drift)
}

func (t *test) worstAt(alpha float64) float64 {
	if t.learned != nil {
		return t.badness(t.estimate) + t.drift.pass
	}
	_, worst := t.ends(t.interval(alpha))
	return max(worst, t.badness(t.estimate)+max(t.drift.pass, t.leastMargin))
}

// show gives the rule the interval that decides it, from its ends on the scale of badness.
func (t *test) show(best, worst float64) {
	value := func(v float64) float64 {
		if t.higherIsBetter {
			v = -v
		}
		if t.ratio {
			return math.Exp(v) - 1
		}
		return v
	}
	a, b := value(best), value(worst)
	t.rule.Interval = &stats.Interval{Low: min(a, b), High: max(a, b)}
	if t.ratio && !t.higherIsBetter && t.limit-1 > *t.rule.Tolerance+slack {
		t.rule.Widened = new(t.limit - 1)
	}
}

// settleOne decides a rule by one interval. Its worse end, which decides a pass, is taken at the
// chance of a false pass. Its better end, which decides a failure, is taken at the far smaller chance of a false alarm.
func (j *judge) settleOne(t *test) {
	r, bound := t.rule, "tolerance"
	if r.Limit != nil {
		bound = "objective"
	}
	r.Watched = t.role == watched || j.anchored
	estimate, limit, neutral := t.badness(t.estimate), t.badness(t.limit)+slack, t.badness(t.neutral)
	t.interval = remembering(t.interval)
	if t.interval(falsePass) == nil {
		j.settleWithoutInterval(t, estimate <= limit)
		return
	}
	best, worst := t.bestAt(t.failAlpha, t.drift.fail), t.worstAt(j.look.passAlpha)
	if mild := t.bestAt(falsePass, t.drift.pass); t.ratio && best <= limit && mild > limit+math.Log(gross) {
		best = mild
	}
	t.show(best, worst)

	code, excuse := "", ""
	if t.excuse != nil && estimate <= limit {
		code, excuse = t.excuse(j.look.passAlpha)
	}
	switch {
	case t.disturbed:
		r.settle(Inconclusive, "disturbed", "Not judged, since one of the runs was disturbed.")
	case t.harmless:
		r.Interval = nil
	case t.role == mirrored && best <= limit:
	case worst <= limit:
		r.settle(Pass, "within", "Surely within the %s.", bound)
	case code != "":
		r.settle(Pass, code, "%s", excuse)
	case estimate > limit && best > neutral && r.Limit != nil:
		r.settle(Fail, "objective-missed", "Surely beyond the objective.")
	case estimate > limit && best > neutral:
		r.JudgedBy = ""
		r.settle(Fail, "regressed", "Beyond the tolerance, and surely worse.")
	case r.Watched && estimate <= limit:
		r.settle(Pass, "no-sign", "Within the tolerance. This figure is watched, and need not be proved.")
	case r.Watched && t.role != typical && t.bestAt(suspectAlpha, t.drift.fail) <= neutral:
		r.settle(Pass, CodeWorseByChance, "Beyond the tolerance, but by no more than chance often gives.")
	case estimate <= limit:
		r.settle(Inconclusive, "uncertain", "Within the %s, but not surely.", bound)
		// An estimate that lies at the limit by chance would ask for endless rounds, though it will
		// move by about half its margin as they come.
		_, worst := t.ends(t.interval(j.look.lastPassAlpha))
		margin := worst - estimate
		j.hopeToPass(t)
		j.askFor(t, j.look.lastPassAlpha, margin, max(limit-estimate, min(margin, limit-neutral)/2), t.drift.pass)
	default:
		r.settle(Inconclusive, "uncertain", "Beyond the %s, but that may be noise.", bound)
		// So strict a margin may reach a lone outlier, which a few more rounds leave behind. The
		// milder one then says better how it will shrink.
		strict, _ := t.ends(t.interval(t.failAlpha))
		mild, _ := t.ends(t.interval(falsePass))
		margin := min(estimate-strict, (estimate-mild)*stats.Widening(r.Units, falsePass, t.failAlpha))
		j.hopeToPass(t)
		j.hopeToFail(t, stats.UnitsFor(r.Units, t.failAlpha, (estimate-neutral)/margin))
		j.askFor(t, t.failAlpha, margin, estimate-neutral, t.drift.fail)
	}
}

// remembering spares computing an interval twice at one chance.
func remembering(interval func(float64) *stats.Interval) func(float64) *stats.Interval {
	known := map[float64]*stats.Interval{}
	return func(alpha float64) *stats.Interval {
		if known[alpha] == nil {
			known[alpha] = interval(alpha)
		}
		return known[alpha]
	}
}

func (j *judge) settleWithoutInterval(t *test, within bool) {
	if t.excuse != nil && within {
		if code, reason := t.excuse(j.look.passAlpha); code != "" {
			t.rule.settle(Pass, code, "%s", reason)
			return
		}
	}
	switch {
	case t.role == mirrored:
	case t.rule.Watched && within:
		t.rule.settle(Pass, "no-sign", "Within the tolerance. This figure is watched, and need not be proved.")
	case t.rule.Group != "":
		t.rule.settle(Pass, CodeWorseByChance, "Beyond the tolerance, but seen in one %s only.", j.unitOf(t))
	default:
		t.rule.settle(Inconclusive, "too-few-rounds", "An interval needs at least two %ss.", j.unitOf(t))
		j.ask(t, usualUnits-t.rule.Units)
	}
}

// hopeToPass notes the fewest units in which an open rule could pass: if its figure turned out as good as
// its margin allows, though no better than no change.
func (j *judge) hopeToPass(t *test) {
	if t.rule.Advisory || t.role == watched {
		return
	}
	_, worst := t.ends(t.interval(j.look.lastPassAlpha))
	estimate := t.badness(t.estimate)
	margin := worst - estimate
	room := t.badness(t.limit) - max(min(estimate, t.badness(t.neutral)), estimate-2*margin)
	j.toPass = max(j.toPass, stats.UnitsFor(t.rule.Units, j.look.lastPassAlpha, max(room, slack)/margin))
}

func (j *judge) hopeToFail(t *test, units int) {
	if !t.rule.Advisory {
		j.toFail = min(units, cmp.Or(j.toFail, units))
	}
}

// pairedHeadroom makes an estimate of the rounds needed enough about two times in three.
const pairedHeadroom = 1.2

// askFor says what would bring a margin down to the room that it has, if the estimate held.
func (j *judge) askFor(t *test, alpha, margin, room, drift float64) {
	units := max(t.rule.Units, 2)
	needed := stats.UnitsFor(units, alpha, room/margin/pairedHeadroom)
	if t.between != nil {
		drift = max(drift, t.between(alpha))
	}
	if !t.rule.Advisory && t.unit == "" {
		j.duelUnits = max(j.duelUnits, needed)
	}
	if drift >= room || t.learned != nil || t.kindest != nil && t.aboutSpeed() && t.badness(t.estimate) > t.badness(t.limit) && margin < room {
		t.rule.Code = "drift"
		t.rule.Reason += " The runs may differ by as much with no change, so more rounds cannot settle it: run a duel."
		return
	}
	j.ask(t, needed-units)
}

// mirror gives a percentile's row the verdict of the rule that stands for it.
func (j *judge) mirror(t *test) {
	r := t.rule
	i := slices.IndexFunc(j.rules, func(o *Rule) bool { return o.Phase == r.Phase && o.Group == "" && o.Name() == r.JudgedBy })
	if i < 0 || j.rules[i].Verdict == Skipped {
		r.settle(Skipped, "too-few-samples", "Shown, and not judged: there are too few samples for %s.", r.JudgedBy)
		r.JudgedBy = ""
		return
	}
	by := j.rules[i]
	r.Advisory = by.Advisory
	r.settle(by.Verdict, cmp.Or(map[Outcome]string{Pass: "covered"}[by.Verdict], by.Code), "Judged as %s.", r.JudgedBy)
	if by.Verdict == Pass && r.Interval != nil && t.bestAt(suspectAlpha, t.drift.fail) > t.badness(t.limit) {
		j.nameWorse("percentile-grew", r.Phase, "%s %s went from %s to %s, in too few requests to fail.",
			metric.Named(r.Metric).Label, r.Statistic, words.SpanMS(*r.Baseline), words.SpanMS(*r.Candidate))
	}
}

// nameWorse notes something that is worse in the candidate, and that does not stop a pass.
func (j *judge) nameWorse(code, phase, format string, args ...any) {
	j.verdict.Notes = appendNew(j.verdict.Notes, Note{Code: code, Phase: phase, Message: fmt.Sprintf(format, args...), Worse: true})
}
