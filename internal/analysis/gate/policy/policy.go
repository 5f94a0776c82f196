// Package policy reads the file that says what a gate requires.
package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
)

// A Policy says what a candidate must meet. Shares and tolerances run from 0 to 1.
type Policy struct {
	// Path is empty for the default policy. Digest is the SHA-256 of the file.
	Path, Digest string
	// Text is the file's, which a verdict keeps so that it can be recomputed.
	Text string
	// Method names the gate's method, and is empty for the latest.
	Method string

	Tolerance float64
	// MinDifferenceMS is the smallest difference in a latency that is worth failing on.
	MinDifferenceMS    float64
	ErrorRateTolerance float64
	TokenTolerance     float64
	// RunNoise is the relative standard deviation between separate runs.
	RunNoise float64

	DefaultRules bool
	// Rules add to the default ones. Of two that name the same figure, the later holds.
	Rules []Rule
	// TwinRules are those on figures that only the second method has.
	TwinRules  []Rule
	Objectives []Objective
	Agreement  Agreement
	Results    Results
	// Only, if set, limits the verdict to these of its rules.
	Only []Row

	Signers Signers
	Expect  Expect
	// MaxAge is zero for no limit.
	MaxAge time.Duration
	Allow  []string
}

// Default returns the policy that holds where none is given, and for the keys that a file leaves out.
func Default() *Policy {
	p := &Policy{Tolerance: 0.10, MinDifferenceMS: 0.25, ErrorRateTolerance: 0.01, TokenTolerance: 0.05, DefaultRules: true}
	p.Digest = digest(fmt.Appendf(nil, "tolerance: %g%%\nmin_difference: %gms\nerror_rate_tolerance: %g%%\ntoken_tolerance: %g%%\n",
		100*p.Tolerance, p.MinDifferenceMS, 100*p.ErrorRateTolerance, 100*p.TokenTolerance))
	return p
}

// HasAdvisory reports whether any rule or objective is advisory.
func (p *Policy) HasAdvisory() bool {
	return slices.ContainsFunc(slices.Concat(p.Rules, p.TwinRules), func(r Rule) bool { return r.Advisory }) ||
		slices.ContainsFunc(p.Objectives, func(o Objective) bool { return o.Advisory })
}

func digest(text []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(text)) }

// metricWords lists the metrics that an objective can name. A rule can name all but goodput, and those of twins.
func metricWords(objective bool) (all []string) {
	for _, m := range metric.All {
		if m.Word != "" && (objective && !ofTwinsOnly(m) || !objective && m != metric.Goodput) {
			all = append(all, m.Word)
		}
	}
	return all
}

// metricAmong returns a parser for the given words.
func metricAmong(choices []string) func(string) (*metric.Metric, error) {
	return func(word string) (*metric.Metric, error) {
		if !slices.Contains(choices, word) {
			return nil, errors.New(words.Suggest(word, choices))
		}
		return metric.All[slices.IndexFunc(metric.All, func(m *metric.Metric) bool { return m.Word == word })], nil
	}
}

// DefaultStatistics are judged where a rule on a latency of requests names none.
var DefaultStatistics = []string{"p50", "p95", "p99"}

// The statistics that only the second method has. docs/gate.md defines them.
const (
	Typical  = "typical"
	OverP95  = "over_p95"
	OverP99  = "over_p99"
	Outliers = "outliers"
	Stalls   = "stalls"
)

// The gate's methods.
const (
	ByIntervals = "assay.gate/1"
	ByPairs     = "assay.gate/2"
)

// ofTwinsOnly reports whether only the second method can judge a metric.
func ofTwinsOnly(m *metric.Metric) bool {
	return m.Of != nil && !m.PerRequest() || m == metric.NoText || m == metric.OddFinish
}

// twinStatistics lists those that a metric has, the usual one first.
func twinStatistics(m *metric.Metric) (all []string) {
	switch {
	case m == metric.LongestPause:
		all = []string{Stalls, Typical, Outliers}
	case m.Of != nil && m.IsTime():
		all = []string{Typical, Outliers, Stalls}
	case m.Of != nil:
		all = []string{Typical, Outliers}
	}
	if m.PerRequest() && m != metric.Session {
		all = append(all, OverP95, OverP99)
	}
	return all
}

// A Pattern is text in which * stands for any characters and ? for one. The empty one matches all.
type Pattern string

// Matches reports whether the pattern covers the whole of text.
func (p Pattern) Matches(text string) bool {
	if p == "" {
		return true
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(string(p), "\uFFFD"))
	matched, err := regexp.MatchString(`(?s)^`+strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(quoted)+`$`, text)
	return err == nil && matched
}

// A Selector names figures of a report.
type Selector struct {
	// Line is the place in the policy file.
	Line   int
	Phase  Pattern
	Metric *metric.Metric
	// Statistics is empty unless the metric is a figure of single requests.
	Statistics []string
	// Advisory has the figures judged and shown, without bearing on the verdict.
	Advisory bool
}

// A Rule limits how much worse than the baseline a figure may be. What is nil is the policy's.
type Rule struct {
	Selector
	Tolerance, MinDifferenceMS *float64
}

// An Objective limits a figure itself, whatever the baseline's was.
type Objective struct {
	Selector
	// Limit is a floor if AtLeast is set, and otherwise a ceiling.
	Limit   float64
	AtLeast bool
	Unit    metric.Unit
}

// Agreement limits how far the answers may differ. What is nil is not required.
type Agreement struct {
	MinCommonShare, MaxDropBeyondSelf, MaxScoreDrop, MinScore *float64
}

// Results limits how far vectors and rankings may differ. What is nil has its default, among the default rules.
type Results struct{ MinCosine, MinSameOrder *float64 }

// Signers says whose signatures each run needs. The gate only reads it: its caller verifies.
type Signers struct {
	// Keys are references for signing.LoadPublicKey. They and TrustedRoot are resolved against the
	// policy file's folder.
	Keys       []string
	Identities []Identity
	// Threshold is how many must have signed; zero means all.
	Threshold                    int
	TrustedRoot                  string
	RequireLog, RequireTimestamp bool
}

// Named reports whether the policy names any signer.
func (s Signers) Named() bool { return len(s.Keys)+len(s.Identities) > 0 }

// An Identity names a keyless signer. It converts to a signing.Identity.
type Identity struct {
	Subject, SubjectRegexp string
	Issuer, IssuerRegexp   string
}

// Expect ties the candidate to a build.
type Expect struct {
	Model, Engine, EngineVersion Pattern
	Labels                       map[string]Pattern
}

// The differences between runs that stop a gate unless they are allowed.
const (
	AllowPlan         = "plan"
	AllowInputTokens  = "input_tokens"
	AllowOutputTokens = "output_tokens"
)

// Allowable lists them.
var Allowable = []string{AllowPlan, AllowInputTokens, AllowOutputTokens}

// CheckAllow returns an error unless every name is Allowable.
func CheckAllow(names []string) error {
	for _, name := range names {
		if !slices.Contains(Allowable, name) {
			return fmt.Errorf("%s is not a difference that can be allowed: %s", words.Quote(name), words.Suggest(name, Allowable))
		}
	}
	return nil
}
