package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A match is one phase as each run has it.
type match struct {
	name      string
	baselines []*stats.Phase
	candidate *stats.Phase
	// barred says why the phase's speed is not to be judged, and is empty if it is.
	barred string

	// The rest is the second method's. traffic is in the order of all.
	traffic []*traffic
	// pairs matches the candidate's requests with those of each baseline.
	pairs []pair
	// lengthsVary is set where twins often have answers of different lengths.
	lengthsVary bool
	// typical and drift are kept for TTFT, TPOT and E2E.
	typical map[*metric.Metric]*stats.Typical
	drift   map[*metric.Metric]drift
	// learned has what a history says of those three.
	learned map[*metric.Metric]*learned
	// bunching is how many times more tokens the candidate has in a chunk, where it is no slower for that. Otherwise it is 1.
	bunching float64
}

// all returns the baselines' phases, and then the candidate's.
func (m *match) all() []*stats.Phase { return append(slices.Clone(m.baselines), m.candidate) }

func (m *match) scheduled() bool {
	return slices.ContainsFunc(m.all(), func(p *stats.Phase) bool { return p.Plan.Load.Scheduled() })
}

// canHave reports whether a metric applies to the phase in any of the runs.
func (m *match) canHave(of *metric.Metric) bool {
	return slices.ContainsFunc(m.all(), func(p *stats.Phase) bool { return of.AppliesTo(p.Requests) })
}

// find returns a run's phase, or nil.
func (j *judge) find(r analysis.Run, name string) *stats.Phase {
	i := slices.IndexFunc(r.Report.Phases, func(p report.Phase) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	p := stats.Of(&r.Report.Run, &r.Report.Phases[i])
	if j.options.Decode != nil {
		p.Decode = j.options.Decode
	}
	return p
}

// phases judges each phase that all the runs have.
func (j *judge) phases(judge func(*match) error) error {
	var names []string
	for _, r := range j.runs {
		for i := range r.Report.Phases {
			if p := &r.Report.Phases[i]; !stats.SearchStep(p) {
				names = appendNew(names, p.Name)
			}
		}
		for _, f := range r.Report.Findings {
			switch f.Code {
			case "phase-skipped":
				j.note(f.Code, f.Phase, "%s", f.Message)
			case "client-lag", "merged-reads", "no-usage":
				j.note(f.Code, f.Phase, "In run %s: %s", r.Report.Run.ID, f.Message)
			}
		}
	}
	for _, name := range names {
		var found []*stats.Phase
		for i, r := range j.runs {
			if p := j.find(r, name); p != nil {
				found = append(found, p)
			} else {
				j.refuse("phase-missing", name, "The run of %s has no such phase.", j.nameOf(i))
			}
		}
		last := len(found) - 1
		if len(found) == len(j.runs) {
			if err := judge(&match{name: name, baselines: found[:last], candidate: found[last]}); err != nil {
				return err
			}
		}
	}
	return nil
}

// admitPhase checks that a phase is fit to be judged.
func (j *judge) admitPhase(m *match) {
	j.verdict.Populations = append(j.verdict.Populations, m.population())
	j.checkSuccess(m)
	j.checkStreaming(m)
	if m.candidate.Plan.Agreement {
		j.answers(m)
	} else if m.barred == "" {
		j.checkCache(m)
		j.checkTokens(m)
	}
}

func (j *judge) phase(m *match) error {
	j.admitPhase(m)
	for _, w := range j.wanted(m) {
		if err := j.measure(m, w); err != nil {
			return err
		}
	}
	return nil
}

func (m *match) population() Population {
	p := Population{Phase: m.name}
	p.Candidate.add(m.candidate.Requests)
	for _, b := range m.baselines {
		if p.Baseline == nil {
			p.Baseline = new(Requests)
		}
		p.Baseline.add(b.Requests)
	}
	return p
}

func (r *Requests) add(c report.Counts) {
	r.OK += c.OK
	r.NoText += c.NoText
	r.Failed += c.Failed
	r.Cancelled += c.Cancelled
	r.CancelledByPlan += c.CancelledByPlan
	r.Unsent += c.Unsent
}

// bar records a reason that also leaves the phase's speed unjudged.
func (j *judge) bar(m *match, outcome Outcome, code, format string, args ...any) {
	j.reason(outcome, code, m.name, format, args...)
	if m.barred == "" {
		m.barred = code
	}
}

func (j *judge) checkSuccess(m *match) {
	for i, p := range m.all() {
		switch c := p.Requests; {
		case c.OK > 0 || c.Planned > 0 && c.Planned == c.CancelledByPlan:
		case p == m.candidate && c.Planned > 0:
			j.bar(m, Fail, "no-success", "None of the candidate's %s succeeded%s.", words.Plural(int(c.Planned), "request"), commonestCause(p.Failures))
		default:
			j.bar(m, Inconclusive, "no-success", "No request of %s succeeded%s, so there is nothing to compare.", j.nameOf(i), commonestCause(p.Failures))
		}
	}
	for i, p := range m.all() {
		if p.Throttled {
			j.note("throttled", m.name, "A rate limit held requests of %s back.", j.nameOf(i))
		}
	}
}

// checkStreaming cannot be allowed for: a server works otherwise for a stream, and one side has no first token to judge.
func (j *judge) checkStreaming(m *match) {
	for i, b := range m.baselines {
		if b.Requests.NoneStreamed() != m.candidate.Requests.NoneStreamed() && m.barred == "" {
			j.bar(m, Inconclusive, "streaming-differs", "Of %s and the candidate, only one had its replies streamed. Run both with --no-stream, or neither.", j.nameOf(i))
		}
	}
}

func commonestCause(failures []report.Failure) string {
	if len(failures) == 0 {
		return ""
	}
	return fmt.Sprintf(" (most often %s)", failures[0].Cause)
}

func (j *judge) checkCache(m *match) {
	confirmed := false
	for i, b := range m.baselines {
		confirmed = confirmed || b.Cache.Verdict == report.Confirmed
		if b.Cache.Verdict == report.Refuted {
			j.bar(m, Inconclusive, "cache-refuted", "The phase was not %s in %s: %s.", b.Cache.Intent, j.nameOf(i), b.Cache.Reason)
		}
	}
	switch c := m.candidate.Cache; {
	case c.Verdict == report.Unverified:
		j.note("cache-unverified", m.name, "That the candidate was %s is unverified.", c.Intent)
	case c.Verdict != report.Refuted:
	case (c.Intent == record.Warm || c.Intent == record.Replay) && confirmed && m.barred == "":
		// The latencies are still judged, since they show what the loss costs.
		j.reason(Fail, "cache-lost", m.name, "The baseline reused its prefix cache and the candidate did not: %s.", c.Reason)
	default:
		j.bar(m, Inconclusive, "cache-refuted", "The phase was not %s in the candidate: %s.", c.Intent, c.Reason)
	}
}

// A length is the size of a phase's prompts, or of its answers.
type length struct {
	name, what string
	total      func(report.Tokens) *int64
	// short counts the requests that got less than was asked for.
	short func(report.Tokens) int64
}

var lengths = []length{
	{policy.AllowInputTokens, "prompts", func(t report.Tokens) *int64 { return t.Input }, func(t report.Tokens) int64 { return t.InputCut }},
	{policy.AllowOutputTokens, "answers", func(t report.Tokens) *int64 { return t.Output }, func(t report.Tokens) int64 { return t.OutputShort }},
}

func (l length) shortShare(p *stats.Phase) float64 {
	return float64(l.short(p.Tokens)) / float64(max(p.Requests.OK, 1))
}

func (j *judge) checkTokens(m *match) {
	if m.traffic != nil {
		j.checkClaims(m)
	}
	for k, l := range lengths {
		for i := range m.baselines {
			j.compareLengths(m, k, i)
		}
		if share := l.shortShare(m.candidate); len(m.baselines) == 0 && share > j.policy.TokenTolerance {
			j.bar(m, Inconclusive, "shortened", "%s of the candidate's %s were shorter than asked, which makes objectives easier to meet.", words.Percent(share), l.what)
		}
	}
}

// compareLengths holds the k-th of lengths in the candidate against the i-th baseline's.
func (j *judge) compareLengths(m *match, k, i int) {
	l, b := lengths[k], m.baselines[i]
	sameText := m.traffic != nil && l.name == policy.AllowInputTokens && j.compareText(m, i)
	c, unit := m.candidate, "tokens"
	theirs, own := l.total(b.Tokens), l.total(c.Tokens)
	if (theirs == nil || own == nil) && l.name == policy.AllowOutputTokens {
		theirs, own, unit = &b.Tokens.OutputChars, &c.Tokens.OutputChars, "characters"
	}
	if theirs == nil || own == nil {
		j.note("tokens-unchecked", m.name, "A server did not count the tokens of its %s, so their lengths were not compared.", l.what)
		return
	}
	before, after := float64(*theirs)/float64(max(b.Requests.OK, 1)), float64(*own)/float64(max(c.Requests.OK, 1))
	if math.Abs(after-before) <= (j.policy.TokenTolerance+slack)*before {
		return
	}
	if sameText && b.Requests.OK != c.Requests.OK && j.lengthsAgree(j.twinLengths(m, i, k)) { // The prompts that failed explain it.
		return
	}
	if m.traffic != nil && m.lengthsVary && lengthsByChance(j.twinLengths(m, i, k)) {
		return
	}
	if sameText && after > before { // Users send text, so the latencies say what it costs them.
		j.nameWorse("more-tokens", m.name, "The candidate counts %.1f tokens in the prompts for which the baseline counts %.1f.", after, before)
		return
	}
	perRequest := func(v float64) string { return fmt.Sprintf("%.1f %s a request", v, unit) }
	allowed := j.block(Difference{Name: l.name, Phase: m.name, Baseline: perRequest(before), Candidate: perRequest(after)})
	switch {
	// Another tokenizer or a model that stops sooner can be allowed for. Giving less than was asked cannot.
	case after < before && l.shortShare(c) > l.shortShare(b)+j.policy.TokenTolerance:
		j.bar(m, Inconclusive, "shortened", "The candidate's %s were cut short of what was asked: %s, against the baseline's %.1f. Doing less work never passes.", l.what, perRequest(after), before)
	case !allowed:
		j.bar(m, Inconclusive, "tokens-differ", "The candidate's %s had %s, against the baseline's %.1f, which is beyond the token tolerance of %s. If that is intended, pass --allow %s.",
			l.what, perRequest(after), before, words.Percent(j.policy.TokenTolerance), l.name)
	}
}
