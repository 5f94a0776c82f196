package policy

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"time"
)

func (p *Policy) keys() keys {
	return keys{
		"version":              into(new(string), version),
		"tolerance":            into(&p.Tolerance, tolerance),
		"min_difference":       into(&p.MinDifferenceMS, milliseconds),
		"error_rate_tolerance": into(&p.ErrorRateTolerance, share),
		"token_tolerance":      into(&p.TokenTolerance, share),
		"run_noise":            into(&p.RunNoise, share),
		"default_rules":        into(&p.DefaultRules, boolean),
		"rules":                each(p.readRule),
		"objectives":           each(p.readObjective),
		"max_age":              into(&p.MaxAge, age),
		"allow":                list(&p.Allow, oneOf[string](Allowable...)),
		"signers":              p.readSigners,
		"agreement": keys{
			"min_common_share":     optional(&p.Agreement.MinCommonShare, share),
			"max_drop_beyond_self": optional(&p.Agreement.MaxDropBeyondSelf, share),
			"max_score_drop":       optional(&p.Agreement.MaxScoreDrop, share),
			"min_score":            optional(&p.Agreement.MinScore, share),
		}.read,
		"expect": keys{
			"model":          into(&p.Expect.Model, plain),
			"engine":         into(&p.Expect.Engine, plain),
			"engine_version": into(&p.Expect.EngineVersion, plain),
			"labels":         func(n node) error { return n.entries(p.readLabel) },
		}.read,
	}
}

func version(text string) (string, error) {
	if text != "1" {
		return "", errors.New("this release of Assay reads version 1; upgrade it for a later one")
	}
	return text, nil
}

func age(text string) (time.Duration, error) {
	ms, err := milliseconds(text)
	if err != nil || ms < 1 {
		return 0, errors.New("give a time above zero with one unit (s, m, h or d), such as 30d")
	}
	return time.Duration(ms * float64(time.Millisecond)), nil
}

func (p *Policy) readLabel(n node) error {
	var value Pattern
	err := into(&value, plain)(n)
	if p.Expect.Labels == nil {
		p.Expect.Labels = map[string]Pattern{}
	}
	p.Expect.Labels[n.key] = value
	return err
}

var (
	statistics       = []string{"mean", "p50", "p90", "p95", "p99"}
	ruleMetrics      = []string{"ttft", "itl", "tpot", "e2e", "ready", "first_ttft", "throughput", "error_rate", "capacity"}
	objectiveMetrics = append(slices.Clone(ruleMetrics), "goodput")
)

// read takes the selector's keys from n, along with others.
func (s *Selector) read(n node, metrics []string, others keys) error {
	s.Line = n.line
	others["phase"] = into(&s.Phase, plain)
	others["metric"] = into(&s.Metric, oneOf[Metric](metrics...))
	others["statistic"] = func(n node) error {
		if err := list(&s.Statistics, oneOf[string](statistics...))(n); err != nil || len(s.Statistics) > 0 {
			return err
		}
		return n.errorf("is an empty list: name one, such as p95")
	}
	switch err := others.read(n); {
	case err != nil:
		return err
	case s.Metric == "":
		return n.errorf("needs a metric: %s", suggest("", metrics))
	case !s.Metric.PerRequest() && len(s.Statistics) > 0:
		return n.errorf("on %s takes no statistic: leave it out", s.Metric)
	}
	return nil
}

func (p *Policy) readRule(n node) error {
	n.key = "a rule"
	var r Rule
	var given *node
	err := r.read(n, ruleMetrics, keys{
		"tolerance":      func(n node) error { given = &n; return nil },
		"min_difference": optional(&r.MinDifferenceMS, milliseconds),
	})
	switch {
	case err != nil:
		return err
	case r.MinDifferenceMS != nil && !r.Metric.IsTime():
		return n.errorf("on %s takes no min_difference, which is for latencies", r.Metric)
	case given != nil && r.Metric.IsTime():
		err = optional(&r.Tolerance, tolerance)(*given)
	case given != nil:
		err = optional(&r.Tolerance, share)(*given)
	}
	if r.Metric.PerRequest() && r.Statistics == nil {
		r.Statistics = DefaultStatistics
	}
	p.Rules = append(p.Rules, r)
	return err
}

func (p *Policy) readObjective(n node) error {
	n.key = "an objective"
	var o Objective
	var limits []node
	keep := func(n node) error { limits = append(limits, n); return nil }
	if err := o.read(n, objectiveMetrics, keys{"max": keep, "min": keep}); err != nil {
		return err
	}
	want := "max"
	if o.AtLeast = !o.Metric.IsTime() && o.Metric != ErrorRate; o.AtLeast {
		want = "min"
	}
	switch {
	case len(limits) != 1 || limits[0].key != want:
		return n.errorf("on %s needs one limit, named %s", o.Metric, want)
	case o.Metric.PerRequest() && o.Statistics == nil:
		return n.errorf("on %s needs a statistic, such as p95", o.Metric)
	}
	err := into(&o.Limit, o.parseLimit)(limits[0])
	p.Objectives = append(p.Objectives, o)
	return err
}

// parseLimit also sets the objective's unit.
func (o *Objective) parseLimit(text string) (float64, error) {
	v, unit := quantity(text)
	switch o.Unit = Unit(unit); {
	case o.Metric.IsTime():
		o.Unit = Milliseconds
		return milliseconds(text)
	case o.Metric == ErrorRate || o.Metric == Goodput:
		o.Unit = Share
		return share(text)
	case o.Metric == Throughput && o.Unit != Tokens && o.Unit != Requests:
		return 0, errors.New("give a rate with its unit, such as 500 tokens/s or 4 requests/s")
	case o.Metric == Capacity && o.Unit != Users && o.Unit != Requests:
		return 0, errors.New("give a load with its unit, such as 32 users or 4 requests/s")
	}
	return v, nil
}

func (p *Policy) readSigners(n node) error {
	s := &p.Signers
	err := keys{
		"keys":              list(&s.Keys, p.resolve),
		"identities":        each(s.readIdentity),
		"threshold":         into(&s.Threshold, threshold),
		"trusted_root":      into(&s.TrustedRoot, p.resolve),
		"require_log":       into(&s.RequireLog, boolean),
		"require_timestamp": into(&s.RequireTimestamp, boolean),
	}.read(n)
	switch named := len(s.Keys) + len(s.Identities); {
	case err != nil:
		return err
	case named == 0:
		return n.errorf("names nobody: give keys or identities")
	case s.Threshold > named:
		return n.errorf("has a threshold of %d, but names only %d", s.Threshold, named)
	case s.TrustedRoot == "" && (len(s.Identities) > 0 || s.RequireLog || s.RequireTimestamp):
		return n.errorf("needs a trusted_root, against which identities, log entries and time stamps are checked")
	}
	return nil
}

func threshold(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number, 1 or more")
	}
	return n, nil
}

func (s *Signers) readIdentity(n node) error {
	n.key = "an identity"
	var id Identity
	err := keys{
		"subject": into(&id.Subject, plain), "subject_regexp": into(&id.SubjectRegexp, expression),
		"issuer": into(&id.Issuer, plain), "issuer_regexp": into(&id.IssuerRegexp, expression),
	}.read(n)
	switch {
	case err != nil:
		return err
	case (id.Subject == "") == (id.SubjectRegexp == ""):
		return n.errorf("needs either subject or subject_regexp")
	case (id.Issuer == "") == (id.IssuerRegexp == ""):
		return n.errorf("needs either issuer or issuer_regexp")
	}
	s.Identities = append(s.Identities, id)
	return nil
}

func expression(text string) (string, error) {
	_, err := regexp.Compile(text)
	return text, err
}
