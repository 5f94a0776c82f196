package runview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// Answer says in a few sentences what a run set out to learn, and what became of its requests.
func Answer(r *report.Report) doc.Lead {
	const mostSeries = 2
	if !AnySuccess(r) {
		return ""
	}
	var said []string
	var single []*report.Phase
	for _, phases := range BySeries(r.Phases) {
		if phases[0].Plan.Series == nil {
			single = append(single, answered(phases)...)
		} else if len(said) < mostSeries {
			said = append(said, seriesAnswer(phases, r.Capacities))
		}
	}
	said = append(said, cmp.Or(speedupAnswer(single), startAnswer(single), phasesAnswer(single)), objectivesAnswer(single), outcome(r))
	return doc.Lead(phrase.Join(" ", said...))
}

func answered(phases []*report.Phase) []*report.Phase {
	return slices.DeleteFunc(slices.Clone(phases), func(p *report.Phase) bool { return p.Requests.OK == 0 })
}

// wait is the latency that a phase is known by: TTFT, or E2E where replies have no first token.
func wait(p *report.Phase) *metric.Metric {
	if p.TTFT.Count == 0 {
		return metric.E2E
	}
	return metric.TTFT
}

// median is 0 where it is unknown.
func median(p *report.Phase, m *metric.Metric) float64 {
	return orZero(m.Under(p.Plan.Load.Scheduled()).In(p).P50)
}

func orZero(v *float64) float64 { return *cmp.Or(v, new(0.0)) }

// delivered is a phase's throughput: in audio or output tokens, or in inputs or requests where replies have none.
func delivered(p *report.Phase) (rate float64, inWords string) {
	if rate = orZero(p.Throughput.AudioSeconds); p.AllAudio() {
		return rate, words.Number(rate) + " " + metric.AudioRate.Label
	}
	if rate = orZero(p.Throughput.OutputTokens); rate > 0 {
		return rate, words.Number(rate) + " output " + outputUnit(p)
	}
	if rate = orZero(p.Throughput.Inputs); rate > 0 {
		return rate, words.Number(rate) + " " + metric.InputRate.Label
	}
	return orZero(p.Throughput.Requests), phrase.Of("%s requests/s", p.Throughput.Requests, words.Number)
}

func seriesAnswer(steps []*report.Phase, capacities []report.Capacity) string {
	s, key := steps[0].Plan.Series, keyStep(steps, capacities)
	if i := slices.IndexFunc(capacities, func(c report.Capacity) bool { return c.Name == s.Name }); i >= 0 {
		text := "Capacity: " + Capacity(capacities[i], steps) + ". The objective is " + Objectives(steps[0].Plan.Objectives) + "."
		if key != nil && key.Name == capacities[i].Phase {
			_, rate := delivered(key)
			text += phrase.If(rate != "", " At "+figure.Setting(key.Plan.Series.Value)+" the server gave "+rate+".")
		}
		return text
	}
	if steps = answered(steps); key == nil {
		return ""
	}
	first, last, m := steps[0], steps[len(steps)-1], wait(key)
	if _, rate := delivered(key); rate != "" && SweepsLoad(s.Setting) {
		return fmt.Sprintf("Throughput was highest at %s%s: %s, with a median %s of %s%s.", AskedLoad(key.Plan.Load), phrase.If(key == last, ", the last step"),
			rate, m.Label, words.SpanMS(median(key, m)),
			phrase.If(key != first, " (against "+words.SpanMS(median(first, m))+" at "+AskedLoad(first.Plan.Load)+")"))
	}
	if _, rate := delivered(key); s.Setting == "batch" {
		return fmt.Sprintf("Throughput was highest with batches of %s: %s, with a median %s of %s.", figure.Setting(key.Plan.Series.Value), rate, m.Label, words.SpanMS(median(key, m)))
	}
	if s.Setting == "output_tokens" {
		m = metric.E2E
	}
	return fmt.Sprintf("As %s went from %s to %s, median %s went from %s to %s.", InWords(s.Setting), figure.Setting(first.Plan.Series.Value),
		figure.Setting(last.Plan.Series.Value), m.Label, words.SpanMS(median(first, m)), words.SpanMS(median(last, m)))
}

// keyStep is the step at a search's capacity, or else the sound one with the most throughput. It may be nil.
func keyStep(steps []*report.Phase, capacities []report.Capacity) (key *report.Phase) {
	most := -1.0
	for _, p := range answered(steps) {
		if p.Timing.Invalid {
			continue
		}
		if slices.ContainsFunc(capacities, func(c report.Capacity) bool { return c.Phase == p.Name }) {
			return p
		}
		if rate, _ := delivered(p); rate > most && !p.Plan.Overloaded {
			key, most = p, rate
		}
	}
	return key
}

func speedupAnswer(phases []*report.Phase) string {
	const clearly = 1.1
	for _, p := range phases {
		twin := slices.IndexFunc(phases, func(c *report.Phase) bool { return c.Name == p.Cache.SpeedupOver })
		if twin < 0 || p.Cache.Speedup == nil {
			continue
		}
		cold, gain := phases[twin], "hardly any sooner"
		if *p.Cache.Speedup >= clearly {
			gain = words.Number(*p.Cache.Speedup) + " times sooner"
		} else if *p.Cache.Speedup <= 1 {
			gain = "no sooner"
		}
		states := "Both cache states are confirmed."
		if p.Cache.Verdict != report.Confirmed || cold.Cache.Verdict != report.Confirmed {
			states = fmt.Sprintf("The cache's state is %s in %s, and %s in %s.", CacheVerdict(cold.Cache.Verdict), cold.Name, CacheVerdict(p.Cache.Verdict), p.Name)
		}
		return fmt.Sprintf("In %s the first token came %s than in %s: a median of %s against %s. %s", p.Name, gain, cold.Name,
			words.SpanMS(orZero(p.TTFT.P50)), words.SpanMS(orZero(cold.TTFT.P50)), states)
	}
	return ""
}

func startAnswer(phases []*report.Phase) string {
	for _, p := range phases {
		var ready []int64
		for _, s := range p.Starts {
			if s.ReadyUS != nil {
				ready = append(ready, *s.ReadyUS)
			}
		}
		if len(ready) > 0 {
			least, most := words.Span(slices.Min(ready)), words.Span(slices.Max(ready))
			return fmt.Sprintf("Over %s, the engine was ready after %s, and the median %s was then %s. %s", words.Plural(len(ready), "start"),
				least+phrase.If(most != least, " to "+most), wait(p).Label, words.SpanMS(median(p, wait(p))), pageCacheNote(p))
		}
	}
	return ""
}

func phasesAnswer(phases []*report.Phase) string {
	if len(phases) == 0 {
		return ""
	}
	p := phases[0]
	if byRoute := routesAnswer(p); len(phases) == 1 && byRoute != "" {
		return byRoute
	}
	if len(phases) == 1 {
		_, rate := delivered(p)
		return fmt.Sprintf("%s, the median request %sended after %s.%s", atLoad(p.Plan.Load),
			phrase.If(p.TTFT.Count > 0, "had its first token after "+words.SpanMS(median(p, metric.TTFT))+" and "),
			words.SpanMS(median(p, metric.E2E)), phrase.If(rate != "", " The server gave "+rate+"."))
	}
	m := metric.TTFT
	if slices.ContainsFunc(phases, func(p *report.Phase) bool { return wait(p) != m }) {
		m = metric.E2E
	}
	byWait := func(a, b *report.Phase) int { return cmp.Compare(median(a, m), median(b, m)) }
	sorted := slices.SortedStableFunc(slices.Values(phases), byWait)
	quickest, slowest := sorted[0], sorted[len(sorted)-1]
	return fmt.Sprintf("Median %s ran from %s in %s to %s in %s.", m.Label, words.SpanMS(median(quickest, m)), quickest.Name, words.SpanMS(median(slowest, m)), slowest.Name)
}

func objectivesAnswer(phases []*report.Phase) string {
	judged := slices.DeleteFunc(slices.Clone(phases), func(p *report.Phase) bool { return p.Goodput == nil })
	if len(judged) == 0 {
		return ""
	}
	i := slices.IndexFunc(judged, func(p *report.Phase) bool { return !p.Goodput.Met })
	if i < 0 && len(judged) > 1 {
		return "Every phase met its objective."
	}
	p := judged[max(i, 0)]
	return fmt.Sprintf("%s %s the objective of %s%s.", cmp.Or(phrase.If(len(phases) > 1, "Phase "+p.Name), "It"), MetOrMissed(*p.Goodput),
		Objectives(p.Plan.Objectives), phrase.Of(": %s of the requests were good", p.Goodput.Share, words.Percent))
}

// Total sums the requests of some phases.
func Total(counts []report.Counts) (all report.Counts) {
	for _, c := range counts {
		all.Planned += c.Planned
		all.Sent += c.Sent
		all.OK += c.OK
		all.Failed += c.Failed
		all.Cancelled += c.Cancelled
		all.CancelledByPlan += c.CancelledByPlan
		all.Unsent += c.Unsent
	}
	return all
}

// Shortfall says how many requests did not end as planned, and is empty if all did.
func Shortfall(c report.Counts) string {
	lost := phrase.Join(", ", phrase.Some(c.Failed, "failed"), phrase.Some(c.Cancelled-c.CancelledByPlan, "cut off"), phrase.Some(c.Unsent, "never sent"))
	return phrase.If(lost != "", "Of "+words.Plural(c.Planned, "request")+": "+lost+".")
}

func outcome(r *report.Report) string {
	var counts []report.Counts
	for _, p := range r.Phases {
		counts = append(counts, p.Requests)
	}
	return cmp.Or(Shortfall(Total(counts)), "No request failed.")
}
