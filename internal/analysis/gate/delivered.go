package gate

import (
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// This file holds the rules on whether users got their answers at all, and whole.

// usualFinishes are the reasons for which an answer ends when nothing is wrong, in every API's words.
var usualFinishes = []string{
	"stop", "length", "tool_calls", "function_call", "completed", "incomplete", "max_output_tokens",
	"eos", "eos_token", "stop_sequence", "end_turn", "max_tokens", "tool_use",
}

func usualFinish(reason string) bool { return slices.Contains(usualFinishes, strings.ToLower(reason)) }

func (t *traffic) oddFinishes() (count int64) {
	for finish, n := range t.finishes {
		if !usualFinish(finish) {
			count += n
		}
	}
	return count
}

// countTest compares a share of the requests that is counted, and not timed.
func (j *judge) countTest(m *match, w want, r *Rule) *test {
	var shares []*stats.Share
	for i, p := range m.all() {
		count := m.traffic[i].unanswered
		if w.metric == metric.OddFinish {
			count = m.traffic[i].oddFinishes()
		}
		shares = append(shares, &stats.Share{Count: min(count, p.Requests.OK), Total: p.Requests.OK})
	}
	if slices.ContainsFunc(shares, func(s *stats.Share) bool { return s.Total == 0 }) {
		return nil
	}
	t := j.gapTest(r, shares, w.tolerance)
	r.Units = m.candidate.Units()
	return t
}

// gapTest compares the last share, the candidate's, with the others.
func (j *judge) gapTest(r *Rule, shares []*stats.Share, tolerance float64) *test {
	last := len(shares) - 1
	gap := stats.Difference(shares[:last], shares[last], j.pairing())
	r.Kind, r.Unit, r.Tolerance = Absolute, metric.Share, &tolerance
	r.Baseline, r.Candidate, r.Change = new(gap.Baseline.Value()), new(gap.Candidate.Value()), &gap.Difference
	t := &test{rule: r, estimate: gap.Difference, limit: tolerance}
	t.interval = func(alpha float64) *stats.Interval { return new(gap.Interval(alpha)) }
	if gap.Baseline.Count == 0 && !r.HigherIsBetter() {
		// Failures often come in bursts, and a server that has bursts may have one on either side. Against
		// a baseline with none at all, a burst is no excuse.
		t.kindest = func(alpha float64) *stats.Interval { return new(gap.ByCounts(alpha)) }
	}
	return t
}

// kindErrors watches the error rate of one group.
func (j *judge) kindErrors(m *match, own report.Group, classic []want) {
	var shares []*stats.Share
	for _, b := range m.baselines {
		i := slices.IndexFunc(b.Groups, func(g report.Group) bool { return g.Name == own.Name })
		if i < 0 {
			return
		}
		shares = append(shares, stats.Errors(b.Groups[i].Requests))
	}
	shares = append(shares, stats.Errors(own.Requests))
	w := classic[slices.IndexFunc(classic, func(w want) bool { return w.metric == metric.ErrorRate })]
	r := &Rule{Phase: m.name, Group: own.Name, Metric: metric.ErrorRate.Name, Units: m.candidate.Units()}
	t := j.gapTest(r, shares, w.tolerance)
	if t.estimate <= t.limit && !j.chosen(r) {
		j.unlisted++
		return
	}
	t.role = watched
	j.add(r)
	j.tests = append(j.tests, t)
	if *r.Candidate == 1 && *r.Baseline == 0 {
		j.refuse("kind-fails", m.name, "None of the candidate's %s of the kind %s succeeded, and all of the baseline's did.",
			words.Plural(shares[len(shares)-1].Total, "request"), own.Name)
	}
}

// checkClaims keeps counts of tokens that the text does not bear out from making a server look fast.
func (j *judge) checkClaims(m *match) {
	const mostOverclaimed = 0.25
	for i, p := range m.all() {
		t := m.traffic[i]
		if float64(t.overclaimed) <= mostOverclaimed*float64(p.Requests.OK) {
			continue
		}
		claim := Difference{Name: policy.AllowOutputTokens, Phase: m.name, Candidate: "counts that the text does not bear out"}
		if p != m.candidate {
			claim.Baseline, claim.Candidate = claim.Candidate, ""
		}
		if !j.block(claim) {
			j.bar(m, Inconclusive, "tokens-overclaimed", "The run of %s counts %s tokens in %s chunks of %s characters, so its figures per token cannot be trusted. "+
				"If the counts are right, pass --allow %s.", j.nameOf(i), words.Count(t.streamed), words.Count(t.chunks), words.Count(p.Tokens.OutputChars), policy.AllowOutputTokens)
		}
	}
	if share := m.candidate.NoText().Value(); len(m.baselines) == 0 && share > j.policy.TokenTolerance {
		j.refuse("no-text", m.name, "%s of the candidate's answers had no text, and are left out of its TTFT.", words.Percent(share))
	}
}

// meanPromptChars returns the mean length of a run's prompts, or 0 where its records do not say.
func (t *traffic) meanPromptChars() float64 {
	return float64(t.promptChars) / float64(max(t.prompts, 1))
}

// compareText holds the prompts of the i-th baseline against the candidate's as text. Each run sizes its
// prompts by its own server's count, so one that counts more tokens to a word is sent fewer words.
func (j *judge) compareText(m *match, i int) (same bool) {
	before, after := m.traffic[i].meanPromptChars(), m.own().meanPromptChars()
	if before == 0 || after == 0 {
		return false
	}
	if math.Abs(after-before) <= j.policy.TokenTolerance*before {
		return true
	}
	if after > before || m.lengthsVary {
		return false
	}
	perRequest := func(v float64) string { return words.Number(v) + " characters a request" }
	switch {
	case j.baselines[i].Report.Run.Target.Model != j.candidate.Report.Run.Target.Model:
		j.nameWorse("less-text", m.name, "The candidate's model was sent %s, and the baseline's %s, for as many tokens.", perRequest(after), words.Number(before))
	case !j.block(Difference{Name: policy.AllowInputTokens, Phase: m.name, Baseline: perRequest(before), Candidate: perRequest(after)}):
		j.bar(m, Inconclusive, "less-text", "The candidate counts more tokens to a word, so it was sent %s, against the baseline's %s. "+
			"Run a duel, which sends both the same text, or pass --allow %s.", perRequest(after), words.Number(before), policy.AllowInputTokens)
	}
	return false
}

// twinLengths returns the k-th of lengths in the twins of the candidate and the i-th baseline.
func (j *judge) twinLengths(m *match, i, k int) []stats.Twin {
	all := pairs(m.traffic[i].requests, m.own().requests, j.verdict.Evidence.Interleaved)
	return twinsOf(all, "", func(r *request) float64 { return float64(r.tokens[k]) })
}

// lengthsAgree reports whether twins' lengths are within the tolerance, taken together.
func (j *judge) lengthsAgree(twins []stats.Twin) bool {
	var before, after float64
	for _, t := range twins {
		before += t.Baseline
		after += t.Candidate
	}
	return before > 0 && math.Abs(after-before) <= j.policy.TokenTolerance*before
}

// lengthsByChance reports whether twins differ in length no more than chance explains,
// as they do where answers end when they will.
func lengthsByChance(twins []stats.Twin) bool {
	const alpha = 0.0005
	in := stats.MeanDifference(twins, alpha)
	return in != nil && in.Low < 0 && 0 < in.High
}
