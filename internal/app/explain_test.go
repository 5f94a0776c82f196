package app

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
)

func TestEveryTimeOfARequestCanBeDiagnosed(t *testing.T) {
	for _, m := range metric.All {
		if ofRequests := m.Of != nil || m.PerRequest(); ofRequests && m.IsTime() != (len(slowedBy(gate.Rule{Metric: m.Name})) > 0) {
			t.Errorf("%s is slowed by %v", m, slowedBy(gate.Rule{Metric: m.Name}))
		}
	}
}

func TestAVariantIsItsOwnCauseOnlyIfItGrewAlone(t *testing.T) {
	typical := func(m *metric.Metric, change float64) gate.Rule {
		return gate.Rule{Phase: "p", Metric: m.Name, Statistic: policy.Typical, Change: &change}
	}
	v := &gate.Verdict{Rules: []gate.Rule{typical(metric.TTFTFromPlan, 0.3), typical(metric.TPOT, 0.01)}}
	if why := evidentCause(v, typical(metric.Delivery, 0.9)); !strings.Contains(why, "held back") {
		t.Errorf("delivery alone: %q", why)
	}
	if why := evidentCause(v, typical(metric.FirstWord, 2)); !strings.Contains(why, "blank") {
		t.Errorf("the first word, far more than the first token: %q", why)
	}
	if why := evidentCause(v, typical(metric.FirstWord, 0.4)); why != "" {
		t.Errorf("the first word, with the first token: %q", why)
	}
}

func TestOnlyDecisiveRulesAreDiagnosed(t *testing.T) {
	v := &gate.Verdict{Verdict: gate.Fail, Rules: []gate.Rule{
		{Metric: metric.ErrorRate.Name, Verdict: gate.Fail},
		{Metric: metric.TTFT.Name, Verdict: gate.Fail, Advisory: true},
		{Metric: metric.ITL.Name, Verdict: gate.Fail, JudgedBy: "tpot_ms typical"},
	}}
	if lead := leadingCause(v); lead != nil {
		t.Errorf("%+v", lead)
	}
}
