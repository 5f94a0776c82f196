package diagnose

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

func prefillOf(r *request) float64 { return r.prefill }

// steadyStreamOf is the time that a stream would have taken without its pauses.
func steadyStreamOf(r *request) float64 { return orZero(millis(r.last-r.first) * r.pace / r.tpot) }

// slowPrefill finds an engine that takes longer than the baseline's over the same work. Within one run
// that cannot be told from batching, since a prefill's time covers all the prompts of its batch.
func slowPrefill(s *symptom) finding {
	p, b := s.phase, s.phase.baseline
	if !s.acrossRuns() {
		return unmeasured("Whether prefill has become slower shows only against a baseline.")
	}
	prefill, times := s.prefillTimes()
	if prefill.known() && !(prefill.slow >= regressionFactor*prefill.calm) {
		return ruledOut("%s", times)
	}
	work := s.contrast(workOf)
	computed := s.says("Tokens to compute", work, tokens)
	switch {
	case !work.known():
		return unmeasured("It is not known how many tokens the server had to compute.")
	case p.lowerShare() >= 0.05:
		return unmeasured("Part of the prompts came from a lower tier of the cache, and the time to load them counts as prefill.")
	case p.heavierThan(b) && s.slow.mean(inFlightOf) > s.calm.mean(inFlightOf), p.queue.ceiling >= 1.5*b.queue.ceiling && b.queue.basis != "":
		return unmeasured("More requests shared the engine than in the baseline, which lengthens each one's prefill.")
	case s.busierHost() && s.loss() <= 0.5:
		return unmeasured("The host was busier than in the baseline, and a neighbour can take up to half of an engine's speed.")
	case !prefill.known():
		return prefillFromOutside(s, computed)
	}
	// What more tokens would have cost anyway is not slowness.
	prefill.calm *= math.Max(1, work.slow/math.Max(work.calm, 1))
	share := s.prefillShare(prefill)
	if !(prefill.slow >= regressionFactor*prefill.calm && share >= 0.4) {
		return ruledOut("%s %s", times, computed)
	}
	return named(Measured, share, times, computed)
}

// workOf is the number of tokens that the server had to prefill. Without a count of cached tokens it is
// known only if there was nothing to reuse, or the cache is otherwise shown to have served it.
func workOf(r *request) float64 {
	switch {
	case known(r.cached) || r.reusable < 0.05*r.input:
		return r.computed()
	case r.phase.Cache.Verdict == report.Confirmed:
		return math.Max(r.input-r.reusable, 0)
	}
	return unknown
}

// prefillTimes gives the slow requests' prefill and the baseline's, by the server's clock, and says so.
func (s *symptom) prefillTimes() (contrast, string) {
	if stage := s.contrast(prefillOf); stage.known() {
		return stage, s.says("The prefill stage", stage, asTime)
	}
	now, was := s.phase.summary(telemetry.EnginePrefill).Mean, s.phase.baseline.summary(telemetry.EnginePrefill).Mean
	times := fmt.Sprintf("Prefill took %s on average by the engine's own count, against %s in the baseline.", asTime(now), asTime(was))
	// The mean is over all requests, and its rise belongs to the slow ones.
	return contrast{slow: was + (now-was)*float64(s.Requests)/float64(s.Slow), calm: was}, times
}

// prefillShare is the part of the lost time that a longer prefill explains, with the waits that come of it.
func (s *symptom) prefillShare(prefill contrast) float64 {
	share := prefill.rise() / s.excess()
	switch queued := queueing(s).state == isNamed || overload(s).state == isNamed; {
	case queued && s.phase.sameLoad():
		// A queue multiplies whatever makes each request hold its place longer.
		stream := s.contrast(steadyStreamOf)
		if longer := prefill.rise() + math.Max(stream.rise(), 0); longer >= 0.05*(prefill.calm+stream.calm) {
			return math.Max(share, prefill.rise()/longer)
		}
	case !queued && s.Reach == Median && s.slow.median(inFlightOf) > 1:
		// With places free, a request still waits for the prefill in progress.
		return math.Max(share, prefill.rise()/prefill.calm*s.calm.mean(s.value)/s.excess())
	}
	return share
}

// prefillFromOutside is for a server that does not time its prefill. A gateway or a tokenizer delays the
// first token just as well, but not only that of prompts with much to compute.
func prefillFromOutside(s *symptom, computed string) finding {
	p, work := s.phase, s.contrast(workOf)
	if queueing(s).state != isRuledOut || work.slow > 1.05*work.calm+1 {
		return unmeasured("%s", needsPrefill)
	}
	for _, other := range p.run.phases {
		if other.baseline == nil || len(other.measured) < fewRequests || !(other.measured.mean(workOf) <= work.calm/4) || p.heavierThan(other) {
			continue
		}
		lost, spared := compare(p.measured, p.baseline.measured, ttftOf), compare(other.measured, other.baseline.measured, ttftOf)
		if lost.rise() > 0 && spared.rise() <= lost.rise()/3 {
			return named(Inferred, 1-math.Max(spared.rise(), 0)/lost.rise(), "The server does not time its prefill, but there was no queue. "+computed,
				fmt.Sprintf("The mean first token went from %s to %s. In %s, with %s to compute, it went from %s to %s.",
					asTime(lost.calm), asTime(lost.slow), other.Name, tokens(other.measured.mean(workOf)), asTime(spared.calm), asTime(spared.slow)))
		}
	}
	f := unmeasured("There was no queue and no more to compute, so the time went in prefill or on the way to it, as in a gateway. %s", needsPrefill)
	f.narrows = true
	return f
}
