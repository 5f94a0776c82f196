package app

import (
	"slices"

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
	var baseline string
	if len(v.Baselines) > 0 {
		baseline = slices.MaxFunc(v.Baselines, func(a, b gate.RunRef) int { return a.Started.Compare(b.Started) }).Path
	}
	d, err := Explain(v.Candidate.Path, baseline, diagnose.Options{Only: func(phase string, part diagnose.Part) bool {
		return slices.ContainsFunc(failed, func(r gate.Rule) bool {
			return (r.Phase == phase || r.Metric == metric.Capacity.Name) && slices.Contains(slowedBy(r), part)
		})
	}})
	if err != nil { // The verdict stands without it.
		return &diagnose.Lead{Summary: "No cause was looked for: " + err.Error()}
	}
	return d.Lead()
}

// slowedBy returns the parts of a reply whose slowness can fail a rule.
func slowedBy(r gate.Rule) []diagnose.Part {
	switch metric.Named(r.Metric) {
	case metric.TTFT, metric.TTFTFromPlan, metric.FirstTTFT:
		return []diagnose.Part{diagnose.FirstToken}
	case metric.ITL, metric.TPOT:
		return []diagnose.Part{diagnose.Stream}
	case metric.E2E, metric.E2EFromPlan, metric.Goodput, metric.Capacity, metric.TokenRate, metric.RequestRate:
		return []diagnose.Part{diagnose.FirstToken, diagnose.Stream}
	}
	return nil
}
