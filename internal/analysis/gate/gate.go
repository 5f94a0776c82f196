// Package gate judges a candidate's run against baselines and a policy. It takes plain data that
// has already been verified, and its verdict depends on nothing else. docs/gate.md gives the method.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// A Policy says what a candidate must meet.
type Policy = policy.Policy

// LoadPolicy reads a policy file. An error names the file and the line.
func LoadPolicy(path string) (*Policy, error) { return policy.Load(path) }

// DefaultPolicy returns the policy that holds where none is given.
func DefaultPolicy() *Policy { return policy.Default() }

// Options are what the command line adds to a policy.
type Options struct {
	// Now is held against the policy's greatest age. Zero means the clock's time.
	Now time.Time
	// Allow names differences to go on despite, from policy.Allowable.
	Allow []string
	// History, if set, is where the one baseline came from, and gives the levels and the drift.
	History *History
	// Anchor is the history's oldest whole run from its anchor on, unless that is the baseline.
	Anchor *analysis.Run
	// Decode, if set, reads histograms in place of report.Summary.Buckets.
	Decode func(report.Summary) ([]report.Bucket, error)
}

// A judge holds one call of Judge.
type judge struct {
	// runs holds the baselines, and then the candidate.
	runs      []analysis.Run
	baselines []analysis.Run
	candidate analysis.Run
	policy    *Policy
	options   Options
	verdict   *Verdict
	// rules are in the verdict's order. Those that need an interval wait in tests until all are
	// known, since their number sets how sure a failure must be.
	rules []*Rule
	tests []*test
	// matched holds the policy's rules and objectives that found something to judge.
	matched map[*policy.Selector]bool
	// guards counts the rules that the policy did not ask for, and that alone make no pass.
	guards int

	// The rest is the second method's. traffic and tookUS are in the order of runs.
	traffic []map[string]*traffic
	tookUS  []int64
	look    look
	// unlisted counts the watched figures that showed nothing, and have no row.
	unlisted int
	// duelUnits is what a duel would need to settle the open rules.
	duelUnits int
	// toPass and toFail are the fewest units in which there could be either verdict, or 0 where none is in sight.
	toPass, toFail int

	// own holds the candidate's figures as a history has them, and anchored is set while it is held against the anchor.
	own      []series.Figure
	anchored bool
}

// Judge gives the verdict on a candidate. With no baseline it judges the policy's objectives alone.
// A nil policy is the default one. An error means bad input, never a bad candidate.
func Judge(baselines []analysis.Run, candidate analysis.Run, p *Policy, o Options) (*Verdict, error) {
	if err := policy.CheckAllow(o.Allow); err != nil {
		return nil, err
	}
	if candidate.Report == nil || slices.ContainsFunc(baselines, func(r analysis.Run) bool { return r.Report == nil }) {
		return nil, errors.New("a run has no report")
	}
	if p == nil {
		p = DefaultPolicy()
	}
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	if o.History != nil && p.Method == policy.ByIntervals {
		return nil, fmt.Errorf("%s asks for the method %s, which takes no history\nhint: leave its method out", p.Path, p.Method)
	}
	j := &judge{policy: p, options: o}
	if err := j.weigh(baselines, candidate); err != nil {
		return nil, err
	}
	if err := j.holdAgainstAnchor(candidate); err != nil {
		return nil, err
	}
	j.nameWhatIsMissing()
	j.conclude()
	if j.traffic != nil {
		j.sumUp()
	}
	return j.verdict, nil
}

// weigh settles every rule.
func (j *judge) weigh(baselines []analysis.Run, candidate analysis.Run) error {
	m := methodOf(j.policy)
	stored := append(slices.Clone(baselines), candidate)
	runs, err := analysis.Aligned(stored, m.needs)
	if err != nil {
		return err
	}
	j.runs, j.baselines, j.candidate, j.matched = runs, runs[:len(baselines)], runs[len(baselines)], map[*policy.Selector]bool{}
	j.begin(cmp.Or(j.policy.Method, methods.Latest()))
	for i, r := range runs {
		if r.Report != stored[i].Report {
			j.note("recomputed", "", "The run of %s is stored by method %s. Its figures here are recomputed from its records by %s.", j.nameOf(i), stored[i].Report.Method, r.Report.Method)
		}
	}
	if err := j.takeHistory(candidate); err != nil || !j.admit() {
		return err
	}
	return m.weigh(j)
}

// byIntervals is the first method: each figure must surely be within its tolerance.
func (j *judge) byIntervals() error {
	if err := j.phases(j.phase); err != nil {
		return err
	}
	j.capacities()
	j.results()
	j.settleChosen(j.decide)
	j.unmatched()
	return nil
}

func (j *judge) begin(method string) {
	allowed := append(append([]string{}, j.policy.Allow...), j.options.Allow...)
	slices.Sort(allowed)
	j.verdict = &Verdict{
		Schema: Schema, Method: method, Reasons: []Reason{}, Rules: []Rule{},
		Baselines: []RunRef{}, Candidate: refTo(j.candidate), Policy: refToPolicy(j.policy),
		Evidence: Evidence{Unit: "round", Looks: 1},
		Allowed:  slices.Compact(allowed), Differences: []Difference{}, Populations: []Population{}, Notes: []Note{},
	}
	for _, b := range j.baselines {
		j.verdict.Baselines = append(j.verdict.Baselines, refTo(b))
	}
	e := &j.verdict.Evidence
	if turns := j.candidate.Report.Run.Interleaving; turns != nil {
		if turns.Restarted {
			e.Unit = "block"
		}
		e.Looks = max(len(turns.Looks), 1)
		e.Interleaved = turns.ID != "" && len(j.baselines) > 0 && !slices.ContainsFunc(j.baselines, func(b analysis.Run) bool {
			return b.Report.Run.Interleaving == nil || b.Report.Run.Interleaving.ID != turns.ID
		})
	}
	j.look = j.currentLook()
	alpha := j.look.passAlpha
	if method == policy.ByIntervals {
		alpha = j.passAlpha()
	}
	e.Confidence = math.Round(1e4*(1-2*alpha)) / 1e4
	if j.policy.MaxAge > 0 {
		j.verdict.JudgedAt = new(j.options.Now.UTC())
	}
}

func refToPolicy(p *Policy) PolicyRef {
	if utf8.ValidString(p.Text) {
		return PolicyRef{Path: p.Path, Digest: p.Digest, Text: p.Text}
	}
	return PolicyRef{Path: p.Path, Digest: p.Digest, Bytes: []byte(p.Text)}
}

func refTo(r analysis.Run) RunRef {
	run := &r.Report.Run
	return RunRef{
		Path: r.Path, Digest: r.Digest, ID: run.ID, Started: run.Started, PlanDigest: run.Digest,
		Model: run.Target.Model, Engine: run.Engine.Name, EngineVersion: run.Engine.Version,
		Simulated: run.Engine.Simulated, Labels: run.Labels, Signers: append([]analysis.Signer{}, r.Signers...),
	}
}

func (j *judge) reason(outcome Outcome, code, phase, format string, args ...any) {
	j.verdict.Reasons = appendNew(j.verdict.Reasons, Reason{code, outcome, phase, fmt.Sprintf(format, args...)})
}

// refuse records why there can be no pass, however many rounds are added.
func (j *judge) refuse(code, phase, format string, args ...any) {
	j.reason(Inconclusive, code, phase, format, args...)
}

func (j *judge) note(code, phase, format string, args ...any) {
	j.verdict.Notes = appendNew(j.verdict.Notes, Note{Code: code, Phase: phase, Message: fmt.Sprintf(format, args...)})
}

func appendNew[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return list
	}
	return append(list, v)
}

func (j *judge) conclude() {
	v := j.verdict
	for _, r := range j.rules {
		v.Rules = append(v.Rules, *r)
	}
	failed, open := v.With(Fail), v.With(Inconclusive)
	judged := len(v.Decisive()) - len(v.With(Skipped))
	if len(v.Reasons) == 0 && judged <= j.guards && !slices.ContainsFunc(v.Rules, func(r Rule) bool { return r.Advisory }) {
		j.refuse("no-rules", "", "There is nothing to judge. %s", j.whatToName())
	}
	if len(v.Reasons)+len(failed) == 0 {
		for _, r := range open {
			v.MoreRounds = max(v.MoreRounds, r.MoreRounds)
		}
		// A pass needs every rule settled, and a failure only one.
		for _, t := range j.tests {
			if r := t.rule; j.traffic != nil && !r.Advisory && r.MoreRounds > 0 && t.badness(t.estimate) > t.badness(t.limit) {
				v.MoreRounds = min(v.MoreRounds, r.MoreRounds)
			}
		}
	}
	if len(failed) > 0 {
		j.reason(Fail, CodeRulesFailed, "", "%d of %s failed.", len(failed), words.Plural(judged, "rule"))
	}
	if len(open) > 0 {
		j.refuse(CodeRulesOpen, "", "%d of %s could not be decided.%s", len(open), words.Plural(judged, "rule"), j.remedy(open))
	}
	slices.SortStableFunc(v.Reasons, func(a, b Reason) int { return rank(a.Verdict) - rank(b.Verdict) })
	v.Verdict = Pass
	if len(v.Reasons) > 0 {
		v.Verdict = v.Reasons[0].Verdict
	}
}

func (j *judge) whatToName() string {
	switch {
	case len(j.verdict.Agreements) > 0:
		return "Name a policy with a limit under agreement, such as min_common_share."
	case len(j.baselines) > 0:
		return "Name a policy with rules or objectives that suit these phases."
	}
	return "Name a baseline, or a policy with objectives that suit these phases."
}

func (j *judge) remedy(open []Rule) string {
	if j.verdict.MoreRounds == 0 {
		return ""
	}
	which := "that"
	if slices.ContainsFunc(open, func(r Rule) bool { return r.MoreRounds == 0 }) {
		which = "some of them"
	}
	return fmt.Sprintf(" About %s would settle %s.", words.Plural(j.verdict.MoreRounds, "more "+j.verdict.Evidence.Unit), which)
}

func rank(o Outcome) int { return slices.Index([]Outcome{Fail, Inconclusive}, o) }
