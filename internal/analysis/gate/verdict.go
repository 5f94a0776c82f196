package gate

import (
	"slices"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
)

// Schema names the JSON form of a Verdict.
const Schema = "assay.verdict/v1"

// An Outcome is the verdict on one rule, or on all of them.
type Outcome string

// The outcomes. Only a rule is ever Skipped: there was nothing for it to judge, and it says why.
const (
	Pass         Outcome = "pass"
	Fail         Outcome = "fail"
	Inconclusive Outcome = "inconclusive"
	Skipped      Outcome = "skipped"
)

// A Verdict is the gate's answer, with all that it rests on.
type Verdict struct {
	Schema string `json:"schema"`
	// Method is empty in some verdicts of the first method.
	Method  string  `json:"method,omitempty"`
	Verdict Outcome `json:"verdict"`
	// Reasons says why the verdict is not a pass, failures first.
	Reasons []Reason `json:"reasons"`
	// MoreRounds estimates how many more units of evidence would settle the rules that they can.
	MoreRounds int `json:"more_rounds,omitempty"`
	// RuledOut says in a sentence what a pass has shown, or what an open verdict has so far.
	RuledOut string `json:"ruled_out,omitempty"`
	// Next is set where a duel, or a longer one, would probably decide.
	Next  *Next  `json:"next,omitempty"`
	Rules []Rule `json:"rules"`
	// Diagnosis has the leading cause, where a rule about speed failed.
	Diagnosis *diagnose.Lead `json:"diagnosis,omitempty"`

	Baselines []RunRef `json:"baselines"`
	// Anchor and History are set where the baseline came from a history, the former unless it is the baseline.
	Anchor    *RunRef   `json:"anchor,omitempty"`
	History   *History  `json:"history,omitempty"`
	Candidate RunRef    `json:"candidate"`
	Policy    PolicyRef `json:"policy"`
	Evidence  Evidence  `json:"evidence"`
	// JudgedAt is set where the policy limits the age of the runs.
	JudgedAt *time.Time `json:"judged_at,omitempty"`
	// Allowed lists the differences that the user allowed, whether or not they were found.
	Allowed     []string     `json:"allowed"`
	Differences []Difference `json:"differences"`
	Populations []Population `json:"populations"`
	Agreements  []Agreement  `json:"agreements,omitempty"`
	Notes       []Note       `json:"notes"`

	// fewestUnits is the least evidence that could, with luck, decide an open verdict of the second method.
	fewestUnits int
}

// ExitStatus returns 0 for a pass, 1 for a failure and 3 where there is no verdict.
func (v *Verdict) ExitStatus() int {
	switch v.Verdict {
	case Pass:
		return 0
	case Fail:
		return 1
	}
	return 3
}

// Open reports whether more rounds could change the verdict. A duel stops once it is false.
func (v *Verdict) Open() bool { return v.Verdict == Inconclusive && v.MoreRounds > 0 }

// Runs returns those that were judged request by request: the baselines, any anchor, and the candidate.
func (v *Verdict) Runs() []RunRef {
	runs := slices.Clone(v.Baselines)
	if v.Anchor != nil {
		runs = append(runs, *v.Anchor)
	}
	return append(runs, v.Candidate)
}

// Crept reports whether the candidate failed against the anchor alone.
func (v *Verdict) Crept() bool {
	failed := v.With(Fail)
	return v.Anchor != nil && len(failed) > 0 && !slices.ContainsFunc(failed, func(r Rule) bool { return r.Against == "" })
}

// Reference returns the run against which a failure is best explained: the latest baseline, or after creep the anchor.
// It is nil where there is no baseline.
func (v *Verdict) Reference() *RunRef {
	if v.Crept() || len(v.Baselines) == 0 {
		return v.Anchor
	}
	return new(slices.MaxFunc(v.Baselines, func(a, b RunRef) int { return a.Started.Compare(b.Started) }))
}

// Next sizes a duel that would probably decide an inconclusive verdict.
type Next struct {
	// Rounds and Minutes are what it would take, roughly. MaxRounds is a budget that leaves room for more.
	Rounds    int     `json:"rounds"`
	Minutes   float64 `json:"minutes"`
	MaxRounds int     `json:"max_rounds"`
	// Command runs it. Like the diagnosis, it is added by the gate's caller.
	Command string `json:"command,omitempty"`
}

// A Reason keeps the verdict from being a pass.
type Reason struct {
	Code    string  `json:"code"`
	Verdict Outcome `json:"verdict"`
	Phase   string  `json:"phase,omitempty"`
	Message string  `json:"message"`
}

// The codes of the reasons that only sum up the rules.
const (
	CodeRulesFailed = "rules-failed"
	CodeRulesOpen   = "rules-inconclusive"
)

const (
	// CodeDisturbed is that of a reason, and of the rules, where something else bore on one of the runs.
	CodeDisturbed = "disturbed"
	// CodeWorseByChance is that of a watched rule which passes beyond its tolerance. A reader should be told of it.
	CodeWorseByChance = "worse-by-chance"
)

// SumsUp reports whether the reason says no more than the rules do.
func (r Reason) SumsUp() bool { return r.Code == CodeRulesFailed || r.Code == CodeRulesOpen }

// A Note is something to know that does not change the verdict.
type Note struct {
	Code    string `json:"code"`
	Phase   string `json:"phase,omitempty"`
	Message string `json:"message"`
	// Worse marks something that is worse in the candidate, which no form of the verdict leaves out.
	Worse bool `json:"worse,omitempty"`
}

// A Kind says how a rule's Change, Interval and Tolerance are to be read.
type Kind string

// The kinds of rule.
const (
	// Relative rules give the candidate over the baseline, less one.
	Relative Kind = "relative"
	// Absolute rules give the candidate less the baseline.
	Absolute Kind = "difference"
	// AtMost and AtLeast are objectives. They have a Limit, and the Interval is the candidate's own.
	AtMost  Kind = "at-most"
	AtLeast Kind = "at-least"
)

// A Rule is the verdict on one figure of one phase. What is unknown or does not apply is nil.
type Rule struct {
	Phase string `json:"phase"`
	// Group, if set, narrows it to one kind of request: a tag, or a turn.
	Group string `json:"group,omitempty"`
	// Against is AgainstAnchor where the rule's baseline is a history's anchor.
	Against string `json:"against,omitempty"`
	// Metric is the figure's name in report.json where it has one, such as ttft_from_plan_ms.
	Metric string `json:"metric"`
	// Statistic is the one that was judged, and Asked the one that the policy named.
	Statistic string      `json:"statistic,omitempty"`
	Asked     string      `json:"statistic_asked,omitempty"`
	Kind      Kind        `json:"kind"`
	Unit      metric.Unit `json:"unit"`

	Baseline  *float64        `json:"baseline"`
	Candidate *float64        `json:"candidate"`
	Change    *float64        `json:"change"`
	Interval  *stats.Interval `json:"interval"`
	Tolerance *float64        `json:"tolerance,omitempty"`
	Limit     *float64        `json:"limit,omitempty"`
	// Widened is the tolerance that was applied, where the smallest difference makes it wider.
	Widened *float64 `json:"widened_tolerance,omitempty"`
	// EdgeMS is the time beyond which a request of the candidate counts as slow, in a rule on their share.
	EdgeMS *float64 `json:"edge_ms,omitempty"`
	// Advisory rules do not bear on the verdict. Watched ones need not be proved, and can still fail.
	Advisory bool `json:"advisory,omitempty"`
	Watched  bool `json:"watched,omitempty"`
	// JudgedBy names the rule of the same phase whose verdict this row repeats.
	JudgedBy string `json:"judged_by,omitempty"`
	// Units counts the units of evidence, and Paired says that they were compared one for one.
	Units  int  `json:"units,omitempty"`
	Paired bool `json:"paired,omitempty"`

	Verdict    Outcome `json:"verdict"`
	Code       string  `json:"code"`
	Reason     string  `json:"reason"`
	MoreRounds int     `json:"more_rounds,omitempty"`
}

// Name returns the metric with its statistic.
func (r *Rule) Name() string {
	if r.Statistic == "" {
		return r.Metric
	}
	return r.Metric + " " + r.Statistic
}

// HigherIsBetter reports which way the rule's figure should go. A share of outliers should always fall.
func (r *Rule) HigherIsBetter() bool {
	return metric.Named(r.Metric).HigherIsBetter && r.Statistic != policy.Outliers
}

// Decisive returns the rules that bear on the verdict, without the rows that repeat another's.
func (v *Verdict) Decisive() []Rule {
	return slices.DeleteFunc(slices.Clone(v.Rules), func(r Rule) bool { return r.Advisory || r.JudgedBy != "" })
}

// With returns the decisive rules that have the given outcome.
func (v *Verdict) With(outcome Outcome) []Rule {
	return slices.DeleteFunc(v.Decisive(), func(r Rule) bool { return r.Verdict != outcome })
}

// A RunRef names a run that was judged.
type RunRef struct {
	Path          string            `json:"path"`
	Digest        string            `json:"digest"`
	ID            string            `json:"id"`
	Started       time.Time         `json:"started"`
	PlanDigest    string            `json:"plan_digest"`
	Model         string            `json:"model"`
	Engine        string            `json:"engine"`
	EngineVersion string            `json:"engine_version,omitempty"`
	Simulated     bool              `json:"simulated,omitempty"`
	Labels        map[string]string `json:"labels,omitempty"`
	Signers       []analysis.Signer `json:"signers"`
}

// A PolicyRef names the policy. Path is empty for the default one.
type PolicyRef struct {
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest"`
	// Text is the file's, without which the verdict could not be recomputed. JSON cannot hold a file
	// that is not UTF-8, which is in Bytes instead.
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"text_base64,omitempty"`
}

// Evidence says how the runs were weighed.
type Evidence struct {
	// Unit is round or block.
	Unit        string `json:"unit"`
	Interleaved bool   `json:"interleaved"`
	// Looks is the number of times that a duel planned to look, or else 1.
	Looks int `json:"looks"`
	// Confidence is the least that the rules' intervals have, from 0 to 1.
	Confidence float64 `json:"confidence"`
}

// A Difference is a way in which the candidate's run was not like a baseline's.
type Difference struct {
	Name      string `json:"name"`
	Phase     string `json:"phase,omitempty"`
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	// Blocking differences stop the gate, unless they are Allowed. The others are for the reader.
	Blocking bool `json:"blocking"`
	Allowed  bool `json:"allowed"`
}

// A Population says which of a phase's requests the latencies are taken over, and which not.
type Population struct {
	Phase string `json:"phase"`
	// Baseline sums the baselines.
	Baseline  *Requests `json:"baseline"`
	Candidate Requests  `json:"candidate"`
}

// Requests counts measured requests. Only those that are OK have latencies, and NoText of those no TTFT.
type Requests struct {
	OK              int64 `json:"ok"`
	NoText          int64 `json:"no_text"`
	Failed          int64 `json:"failed"`
	Cancelled       int64 `json:"cancelled"`
	CancelledByPlan int64 `json:"cancelled_by_plan"`
	Unsent          int64 `json:"unsent"`
}

// An Agreement holds the candidate's answers in one phase against the first baseline's.
type Agreement struct {
	Phase string `json:"phase"`
	agreement.Result
}
