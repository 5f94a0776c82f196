package gate

import (
	"slices"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A want is one figure of one phase that is to be judged.
type want struct {
	metric    *metric.Metric
	statistic string
	// objective is nil for a comparison with the baseline, which has the next two instead.
	objective                *policy.Objective
	tolerance, minDifference float64
	// from holds the parts of the policy that asked for it.
	from []*policy.Selector
	// guard marks an error rate that is judged although nothing asked for it.
	guard bool
	// written is set where the policy's file names it.
	written, advisory bool

	// role and parent, the figure that it follows, are for the second method.
	role   role
	parent *metric.Metric
}

// defaultRules returns the rules that suit a phase where the policy does not turn them off.
func defaultRules(m *match) (rules []policy.Rule) {
	rule := func(of *metric.Metric, statistics ...string) policy.Rule {
		return policy.Rule{Selector: policy.Selector{Metric: of, Statistics: statistics}}
	}
	usual := policy.DefaultStatistics
	switch {
	case m.candidate.Plan.Agreement:
		return nil
	case m.candidate.Plan.Cache == record.EngineCold:
		rules = []policy.Rule{rule(metric.Ready), rule(metric.FirstTTFT)}
	default:
		rules = []policy.Rule{rule(metric.TTFT, usual...), rule(metric.ITL, usual...), rule(metric.E2E, usual...), rule(metric.TokenRate)}
	}
	if m.traffic != nil && slices.ContainsFunc(m.all(), checksAnswers) { // The first method has no such default.
		rules = append(rules, rule(metric.Valid))
		if slices.ContainsFunc(m.baselines, callsTools) {
			rules = append(rules, rule(metric.ToolCalls))
		}
	}
	return slices.DeleteFunc(rules, func(r policy.Rule) bool { return !m.canHave(r.Metric) })
}

// suits reports whether a selector has anything to judge in a phase.
func suits(s *policy.Selector, m *match) bool {
	plan := m.candidate.Plan
	switch {
	case s.Metric == metric.Capacity || !s.Phase.Matches(m.name):
		return false
	case s.Metric == metric.ErrorRate:
		return true
	case s.Metric.StartUS != nil:
		return len(m.candidate.Starts) > 0 || plan.Cache == record.EngineCold
	}
	return !plan.Agreement && plan.Cache != record.EngineCold
}

func statisticsOf(s *policy.Selector) []string {
	if len(s.Statistics) == 0 {
		return []string{""}
	}
	return s.Statistics
}

// wanted lists what is to be judged in a phase. The error rate always is, whatever the policy
// says, since the latencies leave out the requests that failed.
func (j *judge) wanted(m *match) []want {
	var wants []want
	if len(m.baselines) > 0 {
		wants = j.comparisons(m)
	}
	for i := range j.policy.Objectives {
		if o := &j.policy.Objectives[i]; suits(&o.Selector, m) {
			for _, statistic := range statisticsOf(&o.Selector) {
				wants = append(wants, want{metric: o.Metric, statistic: statistic, objective: o, advisory: o.Advisory, from: []*policy.Selector{&o.Selector}})
			}
		}
	}
	if len(m.baselines) == 0 && !slices.ContainsFunc(wants, func(w want) bool { return w.metric == metric.ErrorRate }) {
		o := &policy.Objective{Limit: j.policy.ErrorRateTolerance, Unit: metric.Share}
		wants = append(wants, want{metric: metric.ErrorRate, objective: o, guard: true})
	}
	return wants
}

func (j *judge) comparisons(m *match) []want {
	var wants []want
	apply := func(r *policy.Rule, written bool) {
		for _, statistic := range statisticsOf(&r.Selector) {
			i := slices.IndexFunc(wants, func(w want) bool { return w.metric == r.Metric && w.statistic == statistic })
			if i < 0 {
				i = len(wants)
				wants = append(wants, j.usual(r.Metric, statistic))
			}
			wants[i].override(r, written)
		}
	}
	if j.policy.DefaultRules {
		for _, r := range defaultRules(m) {
			apply(&r, false)
		}
	}
	wants = append(wants, j.usual(metric.ErrorRate, ""))
	wants[len(wants)-1].guard = true
	for i := range j.policy.Rules {
		if r := &j.policy.Rules[i]; suits(&r.Selector, m) {
			apply(r, true)
		}
	}
	return wants
}

func (j *judge) usual(of *metric.Metric, statistic string) want {
	w := want{metric: of, statistic: statistic, tolerance: j.policy.Tolerance, minDifference: j.policy.MinDifferenceMS}
	if of == metric.ErrorRate || of == metric.Valid {
		w.tolerance = j.policy.ErrorRateTolerance
	}
	if of.Economy != nil {
		w.minDifference = 0
	}
	return w
}

func (w *want) override(r *policy.Rule, written bool) {
	w.from = append(w.from, &r.Selector)
	w.guard = false
	w.written, w.advisory = written, r.Advisory
	if r.Tolerance != nil {
		w.tolerance = *r.Tolerance
	}
	if r.MinDifferenceMS != nil {
		w.minDifference = *r.MinDifferenceMS
	}
}

// used records that the want found something to judge, or a stated reason not to.
func (j *judge) used(w want) {
	for _, s := range w.from {
		j.matched[s] = true
	}
}

// unmatched refuses a policy of which some part judged nothing, as after a phase was renamed.
func (j *judge) unmatched() {
	check := func(s *policy.Selector, what, remedy string) {
		if !j.matched[s] {
			where := "any phase"
			if s.Phase != "" {
				where = "a phase named " + string(s.Phase)
			}
			if slices.ContainsFunc(j.candidate.Report.Phases, func(p report.Phase) bool { return s.Phase.Matches(p.Name) && !s.Metric.AppliesTo(p.Requests) }) {
				remedy = "Replies that are not streamed have none: name e2e in its place."
			}
			j.refuse("rule-unmatched", "", "The %s at %s:%d matches nothing: there is no %s to judge in %s. %s", what, j.policy.Path, s.Line, s.Metric, where, remedy)
		}
	}
	remedy := "Correct it, or remove it."
	for i := range j.policy.Objectives {
		check(&j.policy.Objectives[i].Selector, "objective", remedy)
	}
	if len(j.baselines) == 0 {
		remedy = "A rule needs a baseline; only objectives work without one."
	}
	for i := range j.policy.Rules {
		check(&j.policy.Rules[i].Selector, "rule", remedy)
	}
	for i := range j.policy.TwinRules {
		check(&j.policy.TwinRules[i].Selector, "rule", remedy)
	}
	if j.policy.Agreement != (policy.Agreement{}) && !slices.ContainsFunc(j.candidate.Report.Phases, isAgreement) {
		j.refuse("rule-unmatched", "", "The policy limits agreement, but the candidate's run has no agreement phase. Add one to the scenario.")
	}
}
