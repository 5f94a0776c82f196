package folder

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// diagnosisPoints bounds each series: at a sample a second, a run of half an hour loses nothing.
const diagnosisPoints = 2000

// Explain diagnoses the run in dir, against the one in baseline unless that is empty. It verifies neither.
func Explain(dir, baseline string, o diagnose.Options) (*diagnose.Diagnosis, error) {
	run, err := withEvidence(dir)
	if err != nil {
		return nil, err
	}
	var before *analysis.Run
	if baseline != "" {
		if before, err = withEvidence(baseline); err != nil {
			return nil, err
		}
	}
	return diagnose.Explain(*run, before, o)
}

func withEvidence(dir string) (_ *analysis.Run, err error) {
	if kind, err := KindOf(dir); err != nil {
		return nil, err
	} else if kind != &runKind {
		return nil, fmt.Errorf("%s holds a %s, not a run", dir, kind.name)
	}
	run := new(analysis.Run)
	if run.Report, err = report.Read(dir); err != nil {
		return nil, err
	}
	run.Splits = report.Splits(dir, run.Report)
	if run.Telemetry, err = telemetry.Read(dir, diagnosisPoints); err != nil {
		return nil, err
	}
	run.Config, err = setup.Read(dir)
	return run, err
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
