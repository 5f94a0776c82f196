package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	y "github.com/assay/assay/internal/base/yamlfile"
)

func (p *Policy) keys() y.Keys {
	return y.Keys{
		"version":              y.Into(new(string), version),
		"method":               y.Into(&p.Method, y.OneOf[string](ByIntervals, ByPairs)),
		"tolerance":            y.Into(&p.Tolerance, tolerance),
		"min_difference":       y.Into(&p.MinDifferenceMS, milliseconds),
		"error_rate_tolerance": y.Into(&p.ErrorRateTolerance, share),
		"token_tolerance":      y.Into(&p.TokenTolerance, share),
		"run_noise":            y.Into(&p.RunNoise, share),
		"default_rules":        y.Into(&p.DefaultRules, y.Boolean),
		"rules":                y.Each(p.readRule),
		"objectives":           y.Each(p.readObjective),
		"only":                 p.readOnly,
		"max_age":              y.Into(&p.MaxAge, age),
		"allow":                y.List(&p.Allow, y.OneOf[string](Allowable...)),
		"signers":              p.readSigners,
		"agreement": y.Keys{
			"min_common_share":     y.Optional(&p.Agreement.MinCommonShare, share),
			"max_drop_beyond_self": y.Optional(&p.Agreement.MaxDropBeyondSelf, share),
			"max_score_drop":       y.Optional(&p.Agreement.MaxScoreDrop, share),
			"min_cosine":           y.Optional(&p.Results.MinCosine, share),
			"min_same_order":       y.Optional(&p.Results.MinSameOrder, share),
			"min_score":            y.Optional(&p.Agreement.MinScore, share),
		}.Read,
		"expect": y.Keys{
			"model":          y.Into(&p.Expect.Model, y.Plain),
			"engine":         y.Into(&p.Expect.Engine, y.Plain),
			"engine_version": y.Into(&p.Expect.EngineVersion, y.Plain),
			"labels":         func(n y.Node) error { return n.Entries(p.readLabel) },
		}.Read,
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

func (p *Policy) readLabel(n y.Node) error {
	var value Pattern
	err := y.Into(&value, y.Plain)(n)
	if p.Expect.Labels == nil {
		p.Expect.Labels = map[string]Pattern{}
	}
	p.Expect.Labels[n.Key] = value
	return err
}

var (
	summaryStatistics = []string{"mean", "p50", "p90", "p95", "p99"}
	ruleStatistics    = slices.Concat(summaryStatistics, twinStatistics(metric.TTFT))
	ruleMetrics       = metricWords(false)
	objectiveMetrics  = metricWords(true)
)

// read takes the selector's keys from n, along with others.
func (s *Selector) read(n y.Node, metrics, statistics []string, others y.Keys) error {
	s.Line = n.At.Line
	others["advisory"] = y.Into(&s.Advisory, y.Boolean)
	others["phase"] = y.Into(&s.Phase, y.Plain)
	others["metric"] = y.Into(&s.Metric, metricAmong(metrics))
	others["statistic"] = func(n y.Node) error {
		if err := y.List(&s.Statistics, y.OneOf[string](statistics...))(n); err != nil || len(s.Statistics) > 0 {
			return err
		}
		return n.Errorf("name one, such as p95", "is an empty list")
	}
	switch err := others.Read(n); {
	case err != nil:
		return err
	case s.Metric == nil:
		return n.Errorf(words.Suggest("", metrics), "needs a metric")
	case s.Advisory && s.Metric == metric.ErrorRate:
		return n.Errorf("raise its tolerance instead", "on %s cannot be advisory, since the latencies leave failures out", s.Metric)
	}
	has := twinStatistics(s.Metric)
	if s.Metric.PerRequest() {
		has = slices.Concat(summaryStatistics, has)
	}
	for _, statistic := range s.Statistics {
		if len(has) == 0 {
			return n.Errorf("leave it out", "on %s takes no statistic", s.Metric)
		} else if !slices.Contains(has, statistic) {
			return n.Errorf("choose from "+strings.Join(has, ", "), "on %s has no statistic %s", s.Metric, statistic)
		}
	}
	return nil
}

func (p *Policy) readRule(n y.Node) error {
	n.Key = "a rule"
	var r Rule
	var given *y.Node // the tolerance, whose range depends on the metric
	err := r.read(n, ruleMetrics, ruleStatistics, y.Keys{
		"tolerance":      func(n y.Node) error { given = &n; return nil },
		"min_difference": y.Optional(&r.MinDifferenceMS, milliseconds),
	})
	switch {
	case err != nil:
		return err
	case r.MinDifferenceMS != nil && !r.Metric.IsTime():
		return n.Errorf("leave it out: it is for latencies", "on %s takes no min_difference", r.Metric)
	case given != nil && r.Metric.IsTime():
		err = y.Optional(&r.Tolerance, tolerance)(*given)
	case given != nil:
		err = y.Optional(&r.Tolerance, share)(*given)
	}
	p.addRule(r)
	return err
}

// addRule files a rule's statistics under the methods that have them.
func (p *Policy) addRule(r Rule) {
	if r.Statistics == nil && r.Metric.PerRequest() {
		r.Statistics = DefaultStatistics
	} else if r.Statistics == nil && r.Metric.Of != nil {
		r.Statistics = twinStatistics(r.Metric)[:1]
	}
	classic, twins := r, r
	classic.Statistics, twins.Statistics = nil, nil
	for _, statistic := range r.Statistics {
		if slices.Contains(summaryStatistics, statistic) {
			classic.Statistics = append(classic.Statistics, statistic)
		} else {
			twins.Statistics = append(twins.Statistics, statistic)
		}
	}
	if len(twins.Statistics) > 0 || ofTwinsOnly(r.Metric) {
		p.TwinRules = append(p.TwinRules, twins)
	}
	if len(classic.Statistics) > 0 || len(r.Statistics) == 0 && !ofTwinsOnly(r.Metric) {
		p.Rules = append(p.Rules, classic)
	}
}

func (p *Policy) readObjective(n y.Node) error {
	n.Key = "an objective"
	var o Objective
	var limits []y.Node // read last, since their unit depends on the metric
	keep := func(n y.Node) error { limits = append(limits, n); return nil }
	if err := o.read(n, objectiveMetrics, summaryStatistics, y.Keys{"max": keep, "min": keep}); err != nil {
		return err
	}
	o.AtLeast = o.Metric.HigherIsBetter
	want := "max"
	if o.AtLeast {
		want = "min"
	}
	switch {
	case len(limits) != 1 || limits[0].Key != want:
		return n.Errorf("latencies, costs and error_rate take max, and other metrics min", "on %s needs one limit, named %s", o.Metric, want)
	case o.Metric.PerRequest() && o.Statistics == nil:
		return n.Errorf("add one, as in statistic: p95", "on %s needs a statistic", o.Metric)
	}
	err := y.Into(&o.Limit, o.parseLimit)(limits[0])
	p.Objectives = append(p.Objectives, o)
	return err
}

// parseLimit also sets the objective's unit.
func (o *Objective) parseLimit(text string) (float64, error) {
	v, unit := quantity(text)
	o.Unit = metric.Unit(unit)
	switch {
	case o.Metric.IsTime():
		o.Unit = metric.Milliseconds
		return milliseconds(text)
	case o.Metric.Unit == metric.Share:
		o.Unit = metric.Share
		return share(text)
	case o.Metric == metric.TokenRate && o.Unit != metric.TokensPerSecond && o.Unit != metric.RequestsPerSecond:
		return 0, errors.New("give a rate with its unit, such as 500 tokens/s or 4 requests/s")
	case o.Metric.Unit == metric.Money && o.Metric.Economy != nil:
		o.Unit = metric.Money
		return cost(text)
	case (o.Metric.Economy != nil || o.Metric == metric.AudioRate) && o.Unit != o.Metric.Unit:
		return 0, errors.New("give a number with its unit, such as 2 " + string(o.Metric.Unit))
	case o.Metric == metric.Capacity && o.Unit != metric.Users && o.Unit != metric.RequestsPerSecond:
		return 0, errors.New("give a load with its unit, such as 32 users or 4 requests/s")
	}
	return v, nil
}

func (p *Policy) readSigners(n y.Node) error {
	s := &p.Signers
	err := y.Keys{
		"keys":              y.List(&s.Keys, p.resolve),
		"identities":        y.Each(s.readIdentity),
		"threshold":         y.Into(&s.Threshold, y.Count),
		"trusted_root":      y.Into(&s.TrustedRoot, p.resolve),
		"require_log":       y.Into(&s.RequireLog, y.Boolean),
		"require_timestamp": y.Into(&s.RequireTimestamp, y.Boolean),
	}.Read(n)
	switch named := len(s.Keys) + len(s.Identities); {
	case err != nil:
		return err
	case named == 0:
		return n.Errorf("give keys or identities", "names nobody")
	case s.Threshold > named:
		return n.Errorf("lower the threshold, or name more signers", "has a threshold of %d, but names only %d", s.Threshold, named)
	case s.TrustedRoot == "" && (len(s.Identities) > 0 || s.RequireLog || s.RequireTimestamp):
		return n.Errorf("identities, log entries and time stamps are checked against Sigstore's trusted_root.json", "needs a trusted_root")
	}
	return nil
}

func (s *Signers) readIdentity(n y.Node) error {
	n.Key = "an identity"
	var id Identity
	err := y.Keys{
		"subject":        y.Into(&id.Subject, y.Plain),
		"subject_regexp": y.Into(&id.SubjectRegexp, expression),
		"issuer":         y.Into(&id.Issuer, y.Plain),
		"issuer_regexp":  y.Into(&id.IssuerRegexp, expression),
	}.Read(n)
	switch {
	case err != nil:
		return err
	case (id.Subject == "") == (id.SubjectRegexp == ""):
		return n.Errorf("give exactly one of the two", "needs either subject or subject_regexp")
	case (id.Issuer == "") == (id.IssuerRegexp == ""):
		return n.Errorf("give exactly one of the two", "needs either issuer or issuer_regexp")
	}
	s.Identities = append(s.Identities, id)
	return nil
}

func expression(text string) (string, error) {
	_, err := regexp.Compile(text)
	return text, err
}
