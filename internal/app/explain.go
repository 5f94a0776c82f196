package app

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate/policy"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/store/folder"
)

// Explain diagnoses the run in dir, against the one in baseline unless that is empty. It verifies neither.
func Explain(dir, baseline string, o diagnose.Options) (*diagnose.Diagnosis, error) {
	run, err := folder.ReadRunWithEvidence(dir)
	if err != nil {
		return nil, err
	}
	if baseline == "" {
		return diagnose.Explain(run, nil, o)
	}
	before, err := folder.ReadRunWithEvidence(baseline)
	if err != nil {
		return nil, err
	}
	return diagnose.Explain(run, &before, o)
}

// leadingCause diagnoses the rules that failed. It is nil unless one of them is about speed: why
// requests fail or answers differ is not in their times.
func leadingCause(v *gate.Verdict) *diagnose.Lead {
	failed := slices.DeleteFunc(v.With(gate.Fail), func(r gate.Rule) bool { return len(slowedBy(r)) == 0 })
	if v.Verdict != gate.Fail || len(failed) == 0 {
		return nil
	}
	var evident []string
	failed = slices.DeleteFunc(failed, func(r gate.Rule) bool {
		why := evidentCause(v, r)
		if why != "" && !slices.Contains(evident, why) {
			evident = append(evident, why)
		}
		return why != ""
	})
	var baseline string
	if reference := v.Reference(); reference != nil {
		baseline = reference.Path
	}
	lead := causeOf(v.Candidate.Path, baseline, failed)
	if lead.Cause != nil || len(evident) == 0 {
		evident = append(evident, lead.Summary)
	}
	lead.Summary = strings.Join(evident, " ")
	return lead
}

// causeOf diagnoses only the parts of a run that could fail the given rules. A result stands without a
// diagnosis, so an error goes into the summary.
func causeOf(dir, baseline string, rules []gate.Rule) *diagnose.Lead {
	d, err := Explain(dir, baseline, diagnose.Options{Only: func(phase string, part diagnose.Part) bool {
		return slices.ContainsFunc(rules, func(r gate.Rule) bool {
			return (r.Phase == phase || r.Metric == metric.Capacity.Name) && slices.Contains(slowedBy(r), part)
		})
	}})
	if err != nil {
		return &diagnose.Lead{Summary: "No cause was looked for: " + err.Error()}
	}
	return d.Lead()
}

// variants holds the metrics that add one kind of wait to another metric, and what it means when only they grow.
var variants = map[*metric.Metric]struct {
	of    *metric.Metric
	means string
}{
	metric.FirstWord:       {metric.TTFT, "The time went after the first token, which was blank."},
	metric.FirstAnswer:     {metric.TTFT, "The time went between the first token and the answer, as in longer reasoning."},
	metric.TTFTWithConnect: {metric.TTFT, "The time went in opening connections, as when the server or a proxy closes them."},
	metric.Delivery:        {metric.TPOT, "Tokens were held back and sent together, as by a proxy that buffers the stream."},
}

// evidentCause says why a variant failed, if it grew by over twice as much as the metric that it adds to.
func evidentCause(v *gate.Verdict, r gate.Rule) string {
	variant, ok := variants[metric.Named(r.Metric)]
	if !ok || r.Change == nil {
		return ""
	}
	if r.Metric == metric.Delivery.Name && r.Statistic == policy.Outliers { // They are counted against their own pace.
		return variant.means
	}
	for _, plain := range v.Rules {
		same := plain.Phase == r.Phase && plain.Group == r.Group && plain.Statistic == r.Statistic && plain.Against == r.Against
		if same && slices.Contains([]*metric.Metric{variant.of, variant.of.Under(true)}, metric.Named(plain.Metric)) && plain.Change != nil && *plain.Change < *r.Change/2 {
			return variant.means
		}
	}
	return ""
}

// slowedBy returns the parts of a reply whose slowness can fail a rule.
func slowedBy(r gate.Rule) []diagnose.Part {
	m := metric.Named(r.Metric)
	if m.Economy != nil {
		m = metric.TokenRate
	}
	switch m {
	case metric.TTFT, metric.TTFTFromPlan, metric.TTFTWithConnect, metric.FirstTTFT:
		return []diagnose.Part{diagnose.FirstToken}
	case metric.ITL, metric.TPOT, metric.Delivery, metric.LongestPause:
		return []diagnose.Part{diagnose.Stream}
	case metric.FirstWord, metric.FirstAnswer, metric.E2E, metric.E2EFromPlan, metric.Session, metric.Goodput, metric.Capacity, metric.TokenRate, metric.RequestRate:
		return []diagnose.Part{diagnose.FirstToken, diagnose.Stream}
	}
	return nil
}
