package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
)

// This file narrows a verdict to some of its rules, so that a failure can only mean that one of those failed.

// OnlyFailed returns a verdict's policy, narrowed to the rules that failed. path is its name in messages.
func OnlyFailed(v *Verdict, path string) (*Policy, error) {
	var rows []policy.Row
	failed := v.With(Fail)
	for _, r := range failed {
		if slices.ContainsFunc(failed, r.followsFrom) {
			continue
		}
		row := rowOf(&r)
		if r.Metric == metric.ErrorRate.Name { // Without a baseline it is an objective, and with one a difference.
			row.Kind = ""
		}
		rows = appendNew(rows, row)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no rule failed in it: the verdict is %s", v.Verdict)
	}
	p, err := policyOf(v)
	if err != nil {
		return nil, errors.New("it does not hold its policy\nhint: gate its runs again")
	}
	return p.Narrow(path, rows, v.Allowed)
}

// followsFrom reports whether r's failure may be no more than another's. Such a rule would take longer to
// prove, and would fail for other causes too, as E2E does for both a later first token and slower ones after it.
func (r *Rule) followsFrom(other Rule) bool {
	is := func(r *Rule, among ...*metric.Metric) bool { return slices.Contains(among, metric.Named(r.Metric)) }
	switch {
	case r.Phase != other.Phase || other.Group != "" || r.Group != "":
		return false
	case is(r, metric.E2E, metric.E2EFromPlan, metric.TokenRate, metric.RequestRate) && is(&other, metric.TTFT, metric.TTFTFromPlan, metric.TPOT, metric.ITL):
		return true
	}
	return other.Statistic == policy.Typical && r.Statistic != policy.Typical && is(&other, paced(metric.Named(r.Metric)))
}

// rowOf takes the statistic that was asked for, since the one that stands in depends on the samples.
func rowOf(r *Rule) policy.Row {
	return policy.Row{Phase: r.Phase, Group: r.Group, Metric: r.Metric, Statistic: cmp.Or(r.Asked, r.Statistic), Kind: string(r.Kind)}
}

func (r *Rule) isRow(row policy.Row) bool {
	own := rowOf(r)
	row.Kind = cmp.Or(row.Kind, own.Kind)
	return row == own
}

// chosen reports whether the policy's only names a rule.
func (j *judge) chosen(r *Rule) bool { return slices.ContainsFunc(j.policy.Only, r.isRow) }

// standsFor reports whether r gives another rule its verdict, or is judged in its place.
func (r *Rule) standsFor(other *Rule) bool {
	return r.Phase == other.Phase && r.Group == other.Group &&
		(r.Name() == other.JudgedBy || other.Verdict == Skipped && r.Name() == other.Name() && r.Kind == other.Kind)
}

// countsLosses reports whether a rule counts requests that the latencies leave out.
func (r *Rule) countsLosses() bool {
	return slices.Contains([]*metric.Metric{metric.ErrorRate, metric.NoText, metric.OddFinish}, metric.Named(r.Metric))
}

// settleChosen has settle decide the rules that the policy's only names, or all of them if it has none.
// Lost requests and a lost cache spoil the other figures of their phase, so they leave the verdict open.
func (j *judge) settleChosen(settle func()) {
	if len(j.policy.Only) == 0 {
		settle()
		return
	}
	inPhase := func(name string) bool {
		return slices.ContainsFunc(j.policy.Only, func(row policy.Row) bool { return row.Phase == name })
	}
	asked := map[*Rule]bool{}
	for _, r := range j.rules {
		asked[r] = slices.ContainsFunc(j.rules, func(o *Rule) bool { return j.chosen(o) && (o == r || r.standsFor(o)) })
	}
	left := func(r *Rule) bool { return !asked[r] && (!r.countsLosses() || !inPhase(r.Phase)) }
	j.rules = slices.DeleteFunc(j.rules, left)
	j.tests = slices.DeleteFunc(j.tests, func(t *test) bool { return left(t.rule) })
	j.unlisted, j.guards = 0, 0
	for _, t := range j.tests {
		if t.role == watched && t.ratio && j.chosen(t.rule) { // A pass rests on it now, so it must be proved.
			t.role = plain
		}
	}
	settle()

	v := j.verdict
	v.Reasons = slices.DeleteFunc(v.Reasons, func(r Reason) bool { return r.Phase != "" && !inPhase(r.Phase) })
	for i := range v.Reasons {
		v.Reasons[i].Verdict = Inconclusive
	}
	j.rules = slices.DeleteFunc(j.rules, func(r *Rule) bool {
		other := !asked[r] && r.Verdict == Fail
		if other {
			j.refuse("other-failure", r.Phase, "The rule on %s failed, which was not asked about. The latencies leave those requests out.", metric.Named(r.Metric).Label)
		}
		return other
	})
	if !j.anchored { // The anchor has no objectives to match.
		j.nameChosen(asked)
	}
}

// nameChosen says what the verdict is limited to, and refuses a row that had nothing to judge.
func (j *judge) nameChosen(asked map[*Rule]bool) {
	var names []string
	for _, row := range j.policy.Only {
		names = append(names, row.String())
		i := slices.IndexFunc(j.rules, func(r *Rule) bool { return r.isRow(row) })
		if i < 0 || !slices.ContainsFunc(j.rules, func(r *Rule) bool {
			return asked[r] && r.Verdict != Skipped && (r == j.rules[i] || r.standsFor(j.rules[i]))
		}) {
			j.refuse("rule-unmatched", row.Phase, "The policy asks only about %s, and these runs have no such figure to judge.", row)
		}
	}
	note := Note{Code: "only", Message: "This verdict is only about " + strings.Join(names, ", ") + "."}
	j.verdict.Notes = slices.Insert(j.verdict.Notes, 0, note)
}
