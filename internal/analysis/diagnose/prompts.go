package diagnose

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// byLength is the share of the lost time that the growth in tokens explains, if TTFT is proportional to them.
func (s *symptom) byLength(now, was float64) float64 {
	return s.calm.median(ttftOf) * (now/math.Max(was, 1) - 1) / s.excess()
}

func longPrompts(s *symptom) finding {
	c := s.contrast(inputOf)
	if !c.known() {
		return unmeasured("The prompts' lengths are unknown, or there is nothing to compare them with.")
	}
	lengths := s.says("Mean prompt", c, tokens)
	work := s.contrast((*request).computed)
	share := s.byLength(work.calm+c.rise(), work.calm)
	if c.order < 0.85 || c.slow < 1.1*c.calm || work.slow < 1.1*work.calm || !(share >= 0.5) || c.z < 2.5 && c.slow < 2*c.calm {
		return ruledOut("%s", lengths)
	}
	f := named(Inferred, share, lengths, fmt.Sprintf("Each further 1,000 uncached tokens went with %s more.", asTime(1000*s.contrast(ttftOf).rise()/work.rise())))
	if prefill := s.contrast(prefillOf); prefill.known() {
		if prefill.rise() < 0.3*s.excess() {
			return ruledOut("The prompts were longer, but that is not where the time went. %s", s.says("The prefill stage", prefill, asTime))
		}
		f.basis = Measured
		f.add("%s", s.says("The prefill stage", prefill, asTime))
	}
	// Any workload with prompts of several lengths has some that are slower.
	f.ordinary = !s.userExpected() && s.ObservedMS < 5*s.expected
	return f
}

func (p *phase) reuses() bool { return p.Plan.Cache == record.Warm || p.Plan.Cache == record.Replay }

// missedOf is the share of a prompt that had been sent before and was computed again. Part of a
// block is never a hit.
func missedOf(r *request) float64 {
	block := float64(max(r.phase.run.Report.Run.Engine.CacheBlockTokens, 16))
	return math.Max(0, math.Min(r.reusable, r.input)-r.cached-block) / r.input
}

// coldWhenWarm finds a phase that should have reused its prompts, and by the report's verdict did not.
func (p *phase) coldWhenWarm() *symptom {
	if !p.reuses() || p.Cache.Verdict != report.Refuted || !(orUnknown(p.Cache.Reusable) >= 0.2) {
		return nil
	}
	hit, slow := p.measured.split(func(r *request) bool { return missedOf(r) < 0.1 })
	if len(slow) == 0 {
		hit, slow = nil, hit
	}
	s := p.symptom(notWarm, FirstToken, ttftOf, slow, hit, "for those that hit")
	if len(hit) >= 3 && s.expected < s.ObservedMS {
		return s.withMessage("In " + s.slowCount() + " a prompt that had been sent before took %s to its first token, against %s where it hit the cache.")
	}
	s.expected = unknown
	if speedup := p.Cache.Speedup; speedup != nil {
		return s.withMessage("Prompts that had been sent before took %[1]s to the first token, a speed-up over cold of " + figure(*speedup) + "x.")
	}
	return s.withMessage("Prompts that had been sent before were computed again, and took %[1]s to the first token.")
}

func prefixCacheMiss(s *symptom) finding {
	p, hitRate := s.phase, orUnknown(s.phase.Cache.HitRate)
	if s.shape == notWarm {
		return p.missPattern(named(Measured, 1, "The phase was meant to be "+string(p.Plan.Cache)+": "+p.Cache.Reason+"."))
	}
	if orUnknown(p.Cache.Reusable) < 0.05 || p.Plan.Cache == record.Cold {
		return ruledOut("The prompts had not been sent before, so there was nothing to hit.")
	}
	c := s.contrast(missedOf)
	work := s.contrast((*request).computed)
	if share := s.byLength(work.calm+c.rise()*s.slow.mean(inputOf), work.calm); c.rise() >= 0.1 && c.z >= 2 && share >= 0.4 {
		f := p.missPattern(named(Measured, share, s.says("Share of the prompt that had been sent before, and was computed again", c, asShare)))
		f.ordinary = p.Plan.Cache == record.Evicted && !s.userExpected()
		return f
	}
	b := p.baseline
	if s.acrossRuns() {
		was, now, then := orUnknown(b.Cache.HitRate), orUnknown(p.Cache.Speedup), orUnknown(b.Cache.Speedup)
		if share := s.byLength(100*(1-hitRate), 100*(1-was)); !c.known() && was-hitRate >= 0.1 && share >= 0.4 {
			return p.missPattern(named(Measured, share, fmt.Sprintf("The hit rate fell from %s in the baseline to %s.", asShare(was), asShare(hitRate))))
		} else if !known(hitRate) && then >= 1.5 && now < 1.15 {
			return named(Inferred, 0.8, fmt.Sprintf("The server gives no count of cached tokens, but the speed-up over cold fell from %sx in the baseline to %sx.", figure(then), figure(now)))
		}
	}
	if f := fromLowerTier(s); f.state != isRuledOut {
		return f
	}
	if !known(hitRate) {
		return unmeasured("The server gives no count of cached tokens that can be believed.")
	} else if c.known() {
		return ruledOut("%s", s.says("Share of the prompt that missed the cache", c, asShare))
	}
	return ruledOut("The hit rate was %s.", asShare(hitRate))
}

// firstTier reports whether a tier of the cache is the engine's own memory.
func firstTier(name string) bool {
	return name == "" || name == telemetry.TierLocal || name == "device" || name == "total"
}

// lowerShare is the share of the phase's prompt tokens that came from its busiest lower tier.
func (p *phase) lowerShare() float64 {
	share := unknown
	for _, s := range p.run.Telemetry.OfServer(telemetry.CacheHits) {
		if sum, ok := s.Phases[p.Name]; ok && !firstTier(s.Device) {
			share = math.Max(orZero(share), sum.Mean)
		}
	}
	return share
}

// fromLowerTier also takes the phase as a whole, since one sample holds slow and quick requests alike.
func fromLowerTier(s *symptom) finding {
	var f finding
	share, was := s.phase.lowerShare(), unknown
	if s.acrossRuns() {
		was = s.phase.baseline.lowerShare()
	}
	switch tier := s.lowerTier(); {
	case tier.above(1, 0.2):
		f = named(Correlation, 0.8, s.says(fmt.Sprintf("Prompt tokens that came from the lower tier %.32q", tier.device), tier.contrast, asShare))
	case share-was >= math.Max(0.1, 0.5*float64(s.Slow)/float64(s.Requests)):
		f = named(Correlation, 0.8, fmt.Sprintf("%s of the prompt tokens came from a lower tier, against %s in the baseline.", asShare(share), asShare(was)))
	case share >= 0.05:
		return unmeasured("%s of the prompt tokens came from a lower tier. Whether the slow requests' did is not known.", asShare(share))
	default:
		return ruledOut("No lower tier was in use.")
	}
	f.remedies = []remedy{cacheMemory.raise("Enlarge the first tier, so that the working set stays in it.")}
	return f
}

func (s *symptom) lowerTier() reading {
	return highest(s.readings(telemetry.CacheHits), func(r reading) float64 {
		if firstTier(r.device) {
			return unknown
		}
		return r.rise()
	})
}

// missPattern tells a cache that is off from one that evicts, and from replicas without stickiness.
func (p *phase) missPattern(f finding) finding {
	reusing := p.measured.where(func(r *request) bool { return r.reusable >= r.input/5 && known(r.cached) })
	whole := reusing.share(func(r *request) bool { return missedOf(r) < 0.1*r.reusable/r.input })
	none := reusing.share(func(r *request) bool { return r.cached < 0.25*r.reusable })
	switch {
	case reusing.max(func(r *request) float64 { return r.cached }) == 0, len(reusing) == 0 && !(orUnknown(p.Cache.HitRate) > 0):
		f.add("Not one token hit, as when the cache is off or holds less than one round of the prompts.")
		f.remedies = []remedy{prefixCache.raise("Turn the prefix cache on: drop llama.cpp's --no-cache-prompt, vLLM's --no-enable-prefix-caching or SGLang's --disable-radix-cache.")}
	case whole > 0 && whole+none >= 0.9:
		f.add("Hits were all or nothing (%s whole), as with replicas without sticky routing, or whole prompts being evicted.", asShare(whole))
	case len(reusing) > 0:
		f.add("%s of the prompts hit in full and %s hardly at all, as under eviction.", asShare(whole), asShare(none))
	}
	return f
}
