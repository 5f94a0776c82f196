package gate

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/report"
)

func isAgreement(p report.Phase) bool { return p.Plan.Agreement }

// answers judges an agreement phase. The unit of evidence is the prompt.
func (j *judge) answers(m *match) {
	if m.onlyInputs() && j.policy.Agreement == (policy.Agreement{}) {
		return
	}
	limits, own := j.policy.Agreement, j.candidate.Answers.Phase(m.name)
	var result agreement.Result
	if len(j.baselines) > 0 {
		result = agreement.Compare(j.baselines[0].Answers.Phase(m.name), own)
		j.verdict.Agreements = append(j.verdict.Agreements, Agreement{m.name, result})
	}
	if len(j.baselines) > 1 {
		j.note("first-baseline", m.name, "Answers are compared with those of the first baseline.")
	}
	if limits == (policy.Agreement{}) {
		j.note("agreement-unjudged", m.name, "The answers are not judged, since the policy sets no limit under agreement.")
	}
	rule := func(of *metric.Metric, kind Kind) *Rule {
		return j.add(&Rule{Phase: m.name, Metric: of.Name, Kind: kind, Unit: of.Unit})
	}
	if limits.MinCommonShare != nil {
		j.commonShare(rule(metric.CommonShare, AtLeast), *limits.MinCommonShare, result)
	}
	if limits.MaxDropBeyondSelf != nil {
		r := rule(metric.BeyondSelf, Absolute)
		if d := result.BeyondSelf; d != nil {
			r.Baseline, r.Candidate = &result.BaselineSelf.MeanShare, new(result.BaselineSelf.MeanShare+d.Mean)
		}
		j.drop(r, *limits.MaxDropBeyondSelf, result.BeyondSelf, "It needs a baseline that answered the same prompts more than once.")
	}
	if limits.MaxScoreDrop != nil {
		r := rule(metric.Score, Absolute)
		var d *agreement.Difference
		if s := result.Score; s != nil {
			r.Baseline, r.Candidate, d = &s.Baseline, &s.Candidate, &s.Difference
		}
		j.drop(r, *limits.MaxScoreDrop, d, "It needs a baseline, and prompts with expected answers.")
	}
	if limits.MinScore != nil {
		j.score(rule(metric.Score, AtLeast), *limits.MinScore, own.Summary())
	}
}

func (j *judge) commonShare(r *Rule, limit float64, result agreement.Result) {
	r.Limit = &limit
	if result.Between == nil {
		r.settle(Inconclusive, "no-answers", "It needs a baseline that answered the same prompts.")
		return
	}
	shares := make([]float64, len(result.Prompts))
	for i, p := range result.Prompts {
		shares[i] = p.Share
	}
	mean, n := result.Between.MeanShare, len(shares)
	r.Candidate, r.Units = &mean, n
	j.tests = append(j.tests, &test{rule: r, unit: "prompt", higherIsBetter: true, estimate: mean, limit: limit, neutral: limit,
		interval: func(alpha float64) *stats.Interval {
			in := stats.MeanInterval(mean, stat.StdDev(shares, nil)/math.Sqrt(float64(n)), n, alpha)
			if in != nil {
				in.Low, in.High = max(in.Low, 0), min(in.High, 1)
			}
			return in
		}})
}

func (j *judge) drop(r *Rule, tolerance float64, d *agreement.Difference, needs string) {
	r.Tolerance = &tolerance
	if d == nil {
		r.settle(Inconclusive, "no-answers", "%s", needs)
		return
	}
	r.Change, r.Units, r.Paired = &d.Mean, d.Prompts, true
	j.tests = append(j.tests, &test{rule: r, unit: "prompt", higherIsBetter: true, estimate: d.Mean, limit: -tolerance,
		interval: func(alpha float64) *stats.Interval {
			if d.StdErr == nil {
				return nil
			}
			return stats.MeanInterval(d.Mean, *d.StdErr, d.Prompts, alpha)
		}})
}

func (j *judge) score(r *Rule, limit float64, own agreement.Summary) {
	r.Limit = &limit
	if own.Score == nil {
		r.settle(Inconclusive, "no-answers", "It needs prompts with expected answers.")
		return
	}
	right := &stats.Share{Count: int64(math.Round(*own.Score * float64(own.Scored))), Total: int64(own.Scored)}
	t := shareTest(r, right, *own.Score == 1, "Every answer was right.")
	t.unit, t.estimate, r.Candidate, r.Units = "prompt", *own.Score, own.Score, own.Scored
	j.tests = append(j.tests, t)
}
