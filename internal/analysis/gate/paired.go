package gate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// byPairs is the second method. A percentile in the tail of a batching engine sits on a cliff, and no
// affordable run shows it to be within 10%. So the default rules compare each request with its twin, and
// judge tails as shares. What a user wrote is judged as in the first method.
func (j *judge) byPairs() error {
	if err := j.readTraffic(); err != nil {
		return err
	}
	if err := j.phases(j.pairedPhase); err != nil {
		return err
	}
	j.capacities()
	j.results()
	j.nameNewFindings()
	j.settleChosen(j.settleTests)
	j.unmatched()
	return nil
}

// readTraffic thins each phase alike in all runs, so that twins stay together.
func (j *judge) readTraffic() error {
	strides := map[string]uint64{}
	for _, r := range j.runs {
		for _, p := range r.Report.Phases {
			strides[p.Name] = max(strides[p.Name], 1+uint64(p.Requests.Sent)/mostRequests)
		}
	}
	for _, r := range j.runs {
		phases, tookUS, err := readTraffic(r, strides)
		if err != nil {
			return err
		}
		j.traffic = append(j.traffic, phases)
		j.tookUS = append(j.tookUS, tookUS)
	}
	for name := range strides {
		var runs []*traffic
		for _, phases := range j.traffic {
			runs = append(runs, phases[name])
		}
		placeBySeq(runs)
	}
	return nil
}

// attachTraffic gives a match its requests.
func (j *judge) attachTraffic(m *match) {
	for i, p := range m.all() {
		m.traffic = append(m.traffic, j.traffic[i][p.Name])
	}
	for _, b := range m.traffic[:len(m.baselines)] {
		m.pairs = append(m.pairs, pairs(b.requests, m.own().requests, j.verdict.Evidence.Interleaved)...)
	}
	unlike := 0
	for _, p := range m.pairs {
		if p.baseline.tokens[1] != p.candidate.tokens[1] {
			unlike++
		}
	}
	m.lengthsVary = 10*unlike > len(m.pairs) || unlike > 0 && j.endsFreely(m)
}

// own returns the candidate's traffic.
func (m *match) own() *traffic { return m.traffic[len(m.baselines)] }

func (j *judge) pairedPhase(m *match) error {
	j.attachTraffic(m)
	j.admitPhase(m)
	plan := m.candidate.Plan
	ordinary := !plan.Agreement && plan.Cache != record.EngineCold
	compared := ordinary && len(m.baselines) > 0
	if compared {
		j.weighPhase(m)
	}

	first := len(j.tests)
	wants := j.wanted(m)
	for _, w := range wants {
		before := len(j.tests)
		if err := j.measure(m, w); err != nil {
			return err
		}
		if compared && !w.written && w.objective == nil && len(j.tests) > before {
			j.recast(m, w, j.tests[before])
		}
	}
	if compared {
		for _, w := range j.twinWants(m, wants) {
			if err := j.measureTwins(m, w); err != nil {
				return err
			}
		}
		j.kinds(m, wants)
		j.nameWhatElseIsWorse(m)
	}
	if j.checkDisturbance(m) {
		for _, t := range j.tests[first:] {
			t.disturbed = t.rule.Limit == nil && t.aboutSpeed()
		}
	}
	return nil
}

// A usualRule is a default rule on twins, tails or counts.
type usualRule struct {
	metric    *metric.Metric
	statistic string
	role      role
	// from and percentiles name the figures that it stands for. What a user wrote of their tolerance holds for it too.
	from        *metric.Metric
	percentiles []string
}

var (
	median = []string{"p50"}
	tails  = []string{"p95", "p99"}

	usualRules = []usualRule{
		{metric.TTFT, policy.Typical, typical, metric.TTFT, median},
		{metric.TPOT, policy.Typical, typical, metric.ITL, median},
		{metric.E2E, policy.Typical, typical, metric.E2E, median},
		{metric.TTFT, policy.OverP95, tail, metric.TTFT, tails[:1]},
		{metric.TTFT, policy.OverP99, watched, metric.TTFT, tails[1:]},
		{metric.ITL, policy.OverP95, tail, metric.ITL, tails[:1]},
		{metric.ITL, policy.OverP99, tail, metric.ITL, tails[1:]},
		{metric.E2E, policy.OverP95, watched, metric.E2E, tails[:1]},
		{metric.E2E, policy.OverP99, watched, metric.E2E, tails[1:]},
		{metric.TTFT, policy.Outliers, outliers, metric.TTFT, tails},
		{metric.E2E, policy.Outliers, watched, metric.E2E, tails},
		{metric.TTFT, policy.Stalls, watched, metric.TTFT, tails},
		{metric.LongestPause, policy.Stalls, watched, metric.ITL, tails},
		{metric.FirstWord, policy.Typical, watched, metric.TTFT, median},
		{metric.FirstAnswer, policy.Typical, watched, metric.TTFT, median},
		{metric.TTFTWithConnect, policy.Typical, watched, metric.TTFT, median},
		{metric.Delivery, policy.Typical, watched, metric.ITL, median},
		{metric: metric.CharsPerToken, statistic: policy.Typical, role: watched},
		{metric.FirstWord, policy.Outliers, watched, metric.TTFT, tails},
		{metric.FirstAnswer, policy.Outliers, watched, metric.TTFT, tails},
		{metric.Delivery, policy.Outliers, watched, metric.ITL, tails},
		{metric: metric.CharsPerToken, statistic: policy.Outliers, role: watched},
	}
	// guardRules hold whatever the policy says, as the error rate does: the latencies leave out what they count.
	guardRules = []usualRule{{metric: metric.NoText, role: watched}, {metric: metric.OddFinish, role: watched}}
)

// usualRulesOf returns the default rules for requests of some kind. Without a stream a user first sees
// the whole answer, so E2E is held as strictly as TTFT otherwise is.
func usualRulesOf(c report.Counts) (rules []usualRule) {
	first := metric.First(c)
	for _, u := range usualRules {
		switch {
		case u.metric == metric.TTFT:
			u.metric, u.from = first, first
		case u.metric == first || !u.metric.AppliesTo(c):
			continue
		}
		rules = append(rules, u)
	}
	return rules
}

// Speculative decoding sends tokens in bunches, and another model writes other words, so these two are
// held only against what no harmless change does.
const (
	leastDeliveryTolerance = 0.4
	leastTextTolerance     = 0.25
)

// twinWants lists what the default rules and the policy ask of a phase, beside the percentiles in classic.
func (j *judge) twinWants(m *match, classic []want) (wants []want) {
	usual := guardRules
	if j.policy.DefaultRules {
		usual = slices.Concat(usualRulesOf(m.candidate.Requests), guardRules)
	}
	for _, u := range usual {
		w := j.inherited(u, classic)
		switch u.metric {
		case metric.Delivery:
			w.tolerance = max(w.tolerance, leastDeliveryTolerance)
		case metric.CharsPerToken:
			w.tolerance = max(j.policy.TokenTolerance, leastTextTolerance)
			w.advisory = slices.Contains(j.verdict.Allowed, policy.AllowOutputTokens)
		case metric.NoText, metric.OddFinish:
			w.tolerance = j.policy.ErrorRateTolerance
			w.guard = true
		case metric.E2E:
			// Where answers end when they will, E2E is mostly their length, and TTFT and TPOT say the rest.
			if m.lengthsVary && m.canHave(metric.TTFT) {
				w.role = watched
			}
		}
		wants = append(wants, w)
	}
	for i := range j.policy.TwinRules {
		r := &j.policy.TwinRules[i]
		if !r.Phase.Matches(m.name) {
			continue
		}
		for _, statistic := range statisticsOf(&r.Selector) {
			k := slices.IndexFunc(wants, func(w want) bool { return w.metric == r.Metric && w.statistic == statistic })
			if k < 0 {
				k = len(wants)
				wants = append(wants, j.usual(r.Metric, statistic))
			}
			wants[k].override(r, true)
		}
	}
	return wants
}

// inherited returns a usual rule's want, with the mildest terms that a user wrote for the figures that it stands for.
func (j *judge) inherited(u usualRule, classic []want) want {
	w := j.usual(u.metric, u.statistic)
	w.role, w.parent = u.role, u.from
	written := false
	for _, c := range classic {
		if !c.written || c.objective != nil || c.metric != u.from || !slices.Contains(u.percentiles, c.statistic) {
			continue
		}
		if !written {
			w.tolerance, w.minDifference = c.tolerance, c.minDifference
		}
		written = true
		w.tolerance = max(w.tolerance, c.tolerance)
		w.minDifference = max(w.minDifference, c.minDifference)
		w.advisory = w.advisory || c.advisory
	}
	return w
}

// recast gives a default rule of the first method its part in the second. The percentiles keep their
// rows, and take the verdicts of the rules that stand for them.
func (j *judge) recast(m *match, w want, t *test) {
	switch {
	case w.metric == metric.Valid || w.metric == metric.ToolCalls:
		t.role = watched
	case w.metric == metric.TokenRate:
		t.role = watched
		t.drift = t.drift.atLeast(m.drift[metric.E2E])
	case w.metric.PerRequest():
		t.role = mirrored
		t.drift = t.drift.atLeast(m.drift[paced(w.metric)])
		// The few samples beyond a percentile may all be one round's, which leaving out a round does not show.
		if whole := m.typical[paced(w.metric)]; whole != nil {
			own := t.interval
			t.kindest = func(alpha float64) *stats.Interval {
				in := own(alpha)
				return &stats.Interval{Low: in.Low * math.Exp(-min(whole.Spread, mostUnmeasured)*stats.Normal(alpha)/2), High: in.High}
			}
		}
		of, statistic := w.metric, map[string]string{"p95": policy.OverP95, "p99": policy.OverP99}[w.statistic]
		if statistic == "" {
			of, statistic = paced(of), policy.Typical
		}
		t.rule.JudgedBy = (&Rule{Metric: of.Under(m.scheduled()).Name, Statistic: statistic}).Name()
		t.harmless = w.metric == metric.ITL && m.bunching > 1
	}
}

// paced returns the metric that stands for another in a whole request: TPOT for the gaps between tokens.
func paced(of *metric.Metric) *metric.Metric {
	if of == metric.ITL || of == metric.LongestPause || of == metric.Delivery {
		return metric.TPOT
	}
	return of
}
