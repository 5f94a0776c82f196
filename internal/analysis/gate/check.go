package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/frozen"
)

// outcomeIsTheWorst holds a stored verdict's outcome against its rules and reasons.
func outcomeIsTheWorst(v *Verdict) error {
	found := map[Outcome]bool{}
	for _, r := range v.Reasons {
		found[r.Verdict] = true
	}
	for _, r := range v.Rules {
		if r.Code == "regressed" || r.Code == "objective-missed" {
			r.Verdict = Fail
		}
		found[r.Verdict] = found[r.Verdict] || !r.Advisory
	}
	worst := Pass
	if found[Fail] {
		worst = Fail
	} else if found[Inconclusive] || len(v.With(Pass)) == 0 {
		worst = Inconclusive
	}
	if v.Verdict != worst {
		return fmt.Errorf("verdict is %.64q, but its rules and reasons give %q", v.Verdict, worst)
	}
	return nil
}

// rulesFollowFromIntervals also holds each rule's outcome against its own figures, which in the second
// method are the ones that decided it.
func rulesFollowFromIntervals(v *Verdict) error {
	p, err := policyOf(v)
	if err != nil {
		return err
	}
	if h := v.History; h != nil && h.Series != nil {
		if err := h.Series.Check(); err != nil {
			return fmt.Errorf("history.series: %w", err)
		}
	}
	for i, r := range v.Rules {
		if r.Advisory && !p.HasAdvisory() && r.Metric != metric.CharsPerToken.Name {
			return fmt.Errorf("rules[%d] is advisory, and nothing in its policy is", i)
		}
		if err := r.checkOutcome(v); err != nil {
			return fmt.Errorf("rules[%d], %s in %s, is %.64q, but %w", i, r.Name(), r.Phase, r.Verdict, err)
		}
	}
	if v.Verdict == Pass && slices.ContainsFunc(v.Differences, func(d Difference) bool { return d.Blocking && !d.Allowed }) {
		return fmt.Errorf("verdict is %q, despite a difference that was not allowed", v.Verdict)
	}
	if want := ruledOut(v); v.RuledOut != "" && v.RuledOut != want {
		return fmt.Errorf("ruled_out is %.200q, but its rules give %q", v.RuledOut, want)
	}
	return outcomeIsTheWorst(v)
}

// rounding is the relative error that another processor's arithmetic may give a figure.
const rounding = 1e-6

func (r *Rule) checkOutcome(v *Verdict) error {
	if r.JudgedBy != "" && !slices.ContainsFunc(v.Rules, func(o Rule) bool {
		return o.Phase == r.Phase && o.Name() == r.JudgedBy && o.JudgedBy == "" && o.Verdict == r.Verdict
	}) {
		return fmt.Errorf("%.64s, which it repeats, is not", r.JudgedBy)
	}
	estimate, limit := cmp.Or(r.Change, r.Candidate), cmp.Or(r.Limit, r.Widened, r.Tolerance)
	if r.Kind == Relative && r.Change != nil && r.Baseline != nil && r.Candidate != nil && *r.Baseline > 0.001 && *r.Candidate > 0.001 &&
		math.Abs(*r.Candidate / *r.Baseline - 1 - *r.Change) > rounding*(1+*r.Change) {
		return fmt.Errorf("its change of %g is not that from %g to %g", *r.Change, *r.Baseline, *r.Candidate)
	}
	if r.Interval == nil || estimate == nil || limit == nil || r.Metric == metric.Capacity.Name || r.Code == CodeDisturbed {
		return nil
	}

	// On this scale more is worse, and the neutral value is 0.
	sign, neutral, room := 1.0, 0.0, *limit
	if r.HigherIsBetter() {
		sign = -1
	}
	if r.Limit != nil {
		neutral, room = *r.Limit, 0
	}
	scaled := func(v float64) float64 { return sign * (v - neutral) }
	best, worst := min(scaled(r.Interval.Low), scaled(r.Interval.High)), max(scaled(r.Interval.Low), scaled(r.Interval.High))
	value, slack := scaled(*estimate), rounding*max(math.Abs(neutral), 1)
	if r.JudgedBy != "" || r.Verdict == Skipped {
		value = best // A percentile that is not judged by itself fails only when all of its interval is beyond.
	}
	switch {
	case best > scaled(*estimate)+slack || worst < scaled(*estimate)-slack:
		return fmt.Errorf("its interval does not hold its figure of %g", *estimate)
	case r.Verdict != Fail && value > room+slack && best > slack:
		return fmt.Errorf("its interval, from %g to %g, makes it a failure", r.Interval.Low, r.Interval.High)
	case r.Verdict == Pass && r.JudgedBy == "" && !r.Watched && (value > room+slack || r.Code == "within" && worst > room+slack):
		return fmt.Errorf("its interval, from %g to %g, is not within its limit", r.Interval.Low, r.Interval.High)
	case r.Verdict == Fail && r.JudgedBy == "" && (value < room-slack || best < -slack):
		return fmt.Errorf("its interval, from %g to %g, does not show it to be worse", r.Interval.Low, r.Interval.High)
	}
	return nil
}

// policyOf returns the policy that a verdict was given under.
func policyOf(v *Verdict) (p *Policy, err error) {
	p = DefaultPolicy()
	if v.Policy.Path != "" {
		if p, err = policy.Parse(v.Policy.Path, append([]byte(v.Policy.Text), v.Policy.Bytes...)); err != nil {
			return nil, fmt.Errorf("policy.text: %w", err)
		}
	}
	if p.Digest != v.Policy.Digest {
		return nil, fmt.Errorf("policy.digest is %.80q, but its text has %s", v.Policy.Digest, p.Digest)
	}
	method := cmp.Or(v.Method, policy.ByIntervals)
	if p.Method != "" && p.Method != method {
		return nil, fmt.Errorf("method is %.64q, but its policy asks for %s", method, p.Method)
	}
	p.Method = method
	return p, nil
}

// CanRecompute reports whether a stored verdict holds its policy, as one of the first method may not.
func CanRecompute(v *Verdict) bool {
	_, err := policyOf(v)
	return err == nil
}

// JudgeAgain judges runs, in the order of Runs, as a stored verdict's were.
func JudgeAgain(v *Verdict, runs []analysis.Run) (*Verdict, error) {
	p, err := policyOf(v)
	if err != nil {
		return nil, frozen.Mismatchf("%w", err)
	}
	o := Options{Allow: v.Allowed}
	if v.JudgedAt != nil {
		o.Now = *v.JudgedAt
	}
	o.History = v.History
	if v.Anchor != nil {
		o.Anchor = &runs[len(v.Baselines)]
	}
	return Judge(runs[:len(v.Baselines)], runs[len(runs)-1], p, o)
}

// Recompute holds a stored verdict's outcomes and figures against those that its runs give. Wording is
// not compared. A difference is report.ErrMismatch.
func Recompute(v *Verdict, runs []analysis.Run) error {
	fresh, err := JudgeAgain(v, runs)
	if err != nil {
		return err
	}
	stored, again := v.claims(), fresh.claims()
	for i := range max(len(stored), len(again)) {
		a, b := claim{what: "nothing more"}, claim{what: "nothing more"}
		if i < len(stored) {
			a = stored[i]
		}
		if i < len(again) {
			b = again[i]
		}
		if a.what != b.what || !slices.EqualFunc(a.figures, b.figures, nearlyEqual) {
			return frozen.Mismatchf("the verdict has %.200s, but its runs give %.200s", a, b)
		}
	}
	return nil
}

// A claim is a part of a verdict that must come out the same when it is recomputed.
type claim struct {
	what    string
	figures []float64
}

func (c claim) String() string {
	if len(c.figures) == 0 {
		return c.what
	}
	return fmt.Sprintf("%s %.6g", c.what, c.figures)
}

func nearlyEqual(a, b float64) bool {
	return math.Abs(a-b) <= rounding*max(math.Abs(a), math.Abs(b), 1)
}

func (v *Verdict) claims() []claim {
	all := []claim{{what: "the outcome " + string(v.Verdict)}}
	add := func(format string, args ...any) { all = append(all, claim{what: fmt.Sprintf(format, args...)}) }
	for _, r := range v.Runs() {
		add("the run %s of %s, model %s on %s %s, simulated %t, labels %v", r.ID, r.Started.UTC(), r.Model, r.Engine, r.EngineVersion, r.Simulated, r.Labels)
	}
	for _, r := range v.Reasons {
		add("the reason %s (%s) in %q", r.Code, r.Verdict, r.Phase)
	}
	for _, r := range v.Rules {
		add("%s of %s %s: %s (%s), advisory %t, watched %t", r.Name(), r.Phase, r.Group+r.Against, r.Verdict, r.Code, r.Advisory, r.Watched)
		in := cmp.Or(r.Interval, &stats.Interval{})
		for _, figure := range []*float64{r.Baseline, r.Candidate, r.Change, &in.Low, &in.High, r.Tolerance, r.Limit, r.Widened, r.EdgeMS} {
			if figure != nil {
				last := &all[len(all)-1]
				last.figures = append(last.figures, *figure)
			}
		}
	}
	for _, l := range cmp.Or(v.History, &History{}).Learned {
		all = append(all, claim{fmt.Sprintf("the level and drift of %s in %s", l.Metric, l.Phase), []float64{l.Value, float64(l.Runs), l.Drift}})
	}
	for _, n := range v.Notes {
		if n.Worse {
			add("the note %s in %q", n.Code, n.Phase)
		}
	}
	for _, d := range v.Differences {
		add("a difference in %s", d.Name)
	}
	for _, p := range v.Populations {
		add("the requests %+v against %+v in %s", p.Candidate, *cmp.Or(p.Baseline, &Requests{}), p.Phase)
	}
	return all
}
