package gate

import (
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/series"
)

// AgainstAnchor marks the rules that hold the candidate against a history's anchor.
const AgainstAnchor = "anchor"

// holdAgainstAnchor judges the candidate a second time, so that neither small steps nor a bad run that
// stayed can carry the baseline along. There every rule is watched: nothing has to be proved again.
func (j *judge) holdAgainstAnchor(candidate analysis.Run) error {
	anchor := j.options.Anchor
	if anchor != nil {
		j.verdict.Anchor = new(refTo(*anchor))
	} else if j.verdict.History.showsDrift() {
		anchor = &j.baselines[0] // It is the only whole run, but the anchor's figures are not the level.
	}
	if anchor == nil || j.traffic == nil {
		return nil
	}
	p := *j.policy
	p.Objectives, p.MaxAge = nil, 0
	second := &judge{policy: &p, options: j.options, own: j.own, anchored: true}
	if err := second.weigh([]analysis.Run{*anchor}, candidate); err != nil {
		return err
	}
	for _, r := range second.rules {
		if j.addsTo(r) {
			r.Against, r.Watched = AgainstAnchor, true
			j.add(r)
		}
	}
	for _, r := range second.verdict.Reasons {
		if !slices.ContainsFunc(j.verdict.Reasons, func(o Reason) bool { return o.Code == r.Code && o.Phase == r.Phase }) {
			j.reason(r.Verdict, r.Code, r.Phase, "Against the anchor as the baseline: %s", r.Message)
		}
	}
	j.duelUnits = max(j.duelUnits, second.duelUnits)
	return nil
}

// addsTo reports whether a rule against the anchor says something that its peer against the baseline does not.
func (j *judge) addsTo(r *Rule) bool {
	peer := slices.IndexFunc(j.rules, func(o *Rule) bool {
		return o.Against == "" && o.Phase == r.Phase && o.Group == r.Group && o.Name() == r.Name() && o.Kind == r.Kind
	})
	switch {
	case r.JudgedBy != "" || r.Verdict == Skipped:
		return false
	case peer >= 0 && (j.rules[peer].Verdict == Fail || j.rules[peer].Code == CodeDisturbed):
		return false
	case r.Verdict == Pass:
		return r.Statistic == policy.Typical && r.Group == "" && peer >= 0 && !j.rules[peer].Watched
	}
	// What is open for another reason than its size, such as too few samples, is open against the baseline too.
	return r.Verdict == Fail || r.Code == "uncertain" || r.Code == "drift"
}

// holdAgainstDoubted keeps an anchor that was altered, or whose key was retired, from turning a failure
// into a pass. What it claims can only hold a pass back.
func (j *judge) holdAgainstDoubted(claim *series.Claim) {
	for _, t := range j.tests {
		r := t.rule
		key := series.Key{Phase: r.Phase, Metric: r.Metric, Statistic: r.Statistic}
		claimed, own := series.Find(claim.Figures, key), series.Find(j.own, key)
		if t.ratio && !r.Advisory && !r.Watched && r.JudgedBy == "" && claimed != nil && own != nil && t.badness(1+key.Change(*claimed, *own)) > t.badness(t.limit) {
			j.refuse("anchor-left-out", "", "%s was left out, and would be the anchor. By its unverified figures the candidate is beyond the tolerance. "+
				"Trust its signer, restore it, or accept a run.", claim.Path)
		}
	}
}
