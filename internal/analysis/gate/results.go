package gate

import (
	"cmp"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
)

// fixedTexts stands in a verdict where a phase's name would, for the texts that every run embeds or ranks.
const fixedTexts = "fixed texts"

// Another precision or batch moves a cosine by well under this; another model, pooling or cut text by more.
const leastLikeness = 0.99

// results holds the candidate's vectors and rankings against the first baseline's. They hardly vary by
// chance, so they need no interval.
func (j *judge) results() {
	var found agreement.Result
	if len(j.baselines) > 0 && j.baselines[0].Answers.Results().Len()+j.candidate.Answers.Results().Len() > 0 {
		found = agreement.Compare(j.baselines[0].Answers.Results(), j.candidate.Answers.Results())
		j.verdict.Agreements = append(j.verdict.Agreements, Agreement{fixedTexts, found})
		j.checkResultsShared(found)
	}
	var cosine, order *float64
	if found.Vectors != nil {
		cosine = &found.Vectors.Least
	}
	if found.Rankings != nil {
		order = &found.Rankings.Mean
	}
	j.likeness(metric.Cosine, cosine, j.policy.Results.MinCosine, "embeds")
	j.likeness(metric.SameOrder, order, j.policy.Results.MinSameOrder, "ranks")
}

func (j *judge) checkResultsShared(found agreement.Result) {
	samePlan := j.baselines[0].Report.Run.Digest == j.candidate.Report.Run.Digest
	switch {
	case !j.policy.DefaultRules && j.policy.Results == policy.Results{}:
	case found.Vectors == nil && found.Rankings == nil:
		j.refuse("no-answers", fixedTexts, "The runs embedded or ranked none of the same texts, so their results cannot be compared.")
	case samePlan && found.MissingInCandidate > 0:
		j.refuse("no-answers", fixedTexts, "The candidate failed %s that the baseline answered, so its results were not all compared.", words.Plural(found.MissingInCandidate, "request"))
	}
}

func (j *judge) likeness(of *metric.Metric, value, written *float64, does string) {
	if written == nil && (value == nil || !j.policy.DefaultRules) {
		return
	}
	r := j.add(&Rule{Phase: fixedTexts, Metric: of.Name, Kind: AtLeast, Unit: of.Unit, Candidate: value, Limit: cmp.Or(written, new(leastLikeness))})
	switch {
	case value == nil:
		r.settle(Inconclusive, "no-answers", "It needs a baseline that %s the same texts.", does)
	case *value >= *r.Limit-slack:
		r.settle(Pass, "within", "The candidate %s as the baseline does.", does)
	default:
		r.settle(Fail, "objective-missed", "The candidate %s otherwise than the baseline. If that is meant, lower the policy's limit under agreement.", does)
	}
}

// onlyInputs reports whether a phase has vectors or scores in place of answers.
func (m *match) onlyInputs() bool {
	return m.candidate.Tokens.Inputs > 0 && m.candidate.Tokens.OutputChars == 0
}
