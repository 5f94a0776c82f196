package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
)

// Shares of the reusable tokens that hit, in percent.
const (
	warmShare    = 80 // confirms warm
	replayShare  = 25 // confirms replay
	primedShare  = 50 // shows that priming took
	evictedShare = 20 // or less confirms evicted
)

// clearly is the margin by which one median TTFT must exceed another to count as slower.
var clearly = margin{25, 2000}

func slower(a, b *hist.H) bool {
	return a.Count > 0 && b.Count > 0 && a.Median() > b.Median() && clearly.passed(b.Median(), a.Median())
}

// A cacheCase holds all that bears on one phase's cache state.
type cacheCase struct {
	*phaseTally
	engine Engine
	belief belief
	// hits holds the measured requests whose counts are believed, and counted says that they suffice.
	hits    hits
	counted bool
	// counters is nil unless the server's own counters can stand in for the counts.
	counters *CacheCounters
	twin     *phaseTally
	controls *controls
}

func (t *runTally) cacheCase(p *phaseTally) *cacheCase {
	c := &cacheCase{phaseTally: p, engine: t.run.Engine, belief: t.evidence.belief(t.run.Engine), controls: &p.cache.controls}
	c.hits, c.counted = p.cache.measured.believed(c.belief)
	// Counters that saw under half of the load belong to another replica, or came late.
	if k := p.plan.Counters; k != nil && !c.counted && 0 <= k.Hits && k.Hits <= k.Queries && k.Queries < 1<<53 &&
		(k.Queries == 0 || k.Queries*2 >= p.cache.load.input) {
		c.counters = k
	}
	if twin := t.byName[p.plan.ColdTwin]; twin != nil && twin != p && twin.latencies.ttft.Count > 0 {
		c.twin = twin
	}
	if c.controls.fresh.Count == 0 {
		c.controls = &t.evidence.controls
	}
	return c
}

func (c *cacheCase) result() Cache {
	all := c.cache.measured.all()
	out := Cache{Intent: c.plan.Cache, HitRate: c.tokens.hitRate(c.belief), Reusable: exact.Ratio(min(all.reusable, all.input), all.input)}
	if c.counters != nil && c.counts.OK > 0 {
		out.HitRate = exact.Ratio(c.counters.Hits, c.counters.Queries)
	}
	if cold, name := c.coldTTFT(); cold != nil {
		if out.Speedup = exact.Ratio(cold.Median(), c.latencies.ttft.Median()); out.Speedup != nil {
			out.SpeedupOver = name
		}
	}
	out.Verdict, out.Reason = c.verdict()
	return out
}

// coldTTFT returns what the phase's TTFT is to be compared with, if anything.
func (c *cacheCase) coldTTFT() (*hist.H, string) {
	switch {
	case c.plan.Cache == record.Cold || c.plan.Cache == record.EngineCold || c.latencies.ttft.Count == 0:
		return nil, ""
	case c.twin != nil:
		return &c.twin.latencies.ttft, c.twin.plan.Name
	case c.controls.fresh.Count == 0 || c.cache.measured.all().requests == 0:
		return nil, ""
	}
	// A control with a prompt of another length would show that difference, and not the cache's.
	all := c.cache.measured.all()
	if ours := all.input / all.requests; (margin{25, 0}).passed(ours, c.controls.freshInput/c.controls.fresh.Count) {
		return nil, ""
	}
	return &c.controls.fresh, "control"
}

// spedUp reports whether a repeated prompt was clearly faster, and whether anything could have shown it.
func (c *cacheCase) spedUp() (faster, known bool) {
	faster = slower(&c.controls.fresh, &c.controls.again)
	known = c.controls.fresh.Count > 0 && c.controls.again.Count > 0
	if c.twin != nil && c.latencies.ttft.Count > 0 {
		return faster || slower(&c.twin.latencies.ttft, &c.latencies.ttft), true
	}
	return faster, known
}

func (c *cacheCase) verdict() (Verdict, string) {
	if c.counts.OK == 0 {
		return Unverified, "no measured request succeeded"
	}
	switch c.plan.Cache {
	case record.Cold:
		return c.cold()
	case record.Warm:
		return c.warm(warmShare)
	case record.Replay:
		return c.warm(replayShare)
	case record.Evicted:
		return c.evicted()
	case record.EngineCold:
		return c.engineCold()
	}
	return Unverified, "the phase intends no known cache state"
}

func (c *cacheCase) noCounts() string {
	switch {
	case c.engine.CacheCounts == CountsFalse:
		return "this engine gives no true count of cached tokens on this route"
	case c.cache.measured.stated.requests == 0:
		return "the server gave no count of cached tokens"
	case !c.belief.stated:
		return "the server's count of cached tokens was always 0, and nothing shows that it counts"
	}
	return "the server gave a count of cached tokens for under half of the requests"
}

// foreign is the most of the counters' hits that could belong to other clients.
func (c *cacheCase) foreign() int64 { return max(c.counters.Queries-c.cache.load.input, 0) }

func (c *cacheCase) cold() (Verdict, string) {
	switch h, k := c.hits, c.counters; {
	case c.counted && h.beyond*100 > h.requests:
		return Refuted, fmt.Sprintf("%s found more in the cache than the chat template and the plan's own repeats explain", outOf(h.beyond, h.requests))
	case c.counted:
		return Confirmed, fmt.Sprintf("%s found no more in the cache than the chat template and the plan's own repeats", outOf(h.requests-h.beyond, h.requests))
	case k == nil || k.Queries == 0 && c.engine.CacheCounts != CountsTrue:
		return Unverified, c.noCounts()
	case k.Hits <= c.cache.load.allowed:
		return Confirmed, fmt.Sprintf("the server's counters show %d hits in %d tokens, no more than the chat template and the plan's own repeats", k.Hits, k.Queries)
	case k.Hits-c.foreign() > c.cache.load.allowed:
		return Refuted, fmt.Sprintf("the server's counters show %d hits in %d tokens, where at most %d were expected", k.Hits, k.Queries, c.cache.load.allowed)
	}
	return Unverified, "the server's counters show hits that may belong to other clients"
}

// A share gives bounds on the tokens that hit, of those that should have.
type share struct {
	least, most, want int64
	source            string
}

func (s share) atLeast(percent int64) bool { return s.least*100 >= s.want*percent }
func (s share) below(percent int64) bool   { return s.most*100 < s.want*percent }
func (s share) String() string {
	return fmt.Sprintf("%s of the reusable tokens hit, by the server's %s", words.Percent(shareOf(s.most, s.want)), s.source)
}

func (c *cacheCase) share() (s share, known bool) {
	switch {
	case c.counted:
		r := c.hits.reuse[c.belief.guess]
		return share{r.got, r.got, r.want, "counts"}, true
	case c.counters != nil:
		r := c.cache.load.reuse[c.belief.guess]
		hit := c.counters.Hits - r.free
		return share{max(hit-c.foreign(), 0), min(max(hit, 0), r.want), r.want, "counters"}, true
	}
	return s, false
}

// nothingReusable reports whether under 1% of the input could have hit, however small the blocks.
func (c *cacheCase) nothingReusable() bool {
	all := c.cache.measured.all()
	return all.repeated == 0 || all.repeated*100 < all.input
}

// unexplainedHits returns the hit rate of a phase with nothing reusable, if the server contradicts that, and otherwise 0.
func (c *cacheCase) unexplainedHits() float64 {
	switch h, k := c.hits, c.counters; {
	case !c.nothingReusable():
	case c.counted && h.beyond*100 > h.requests:
		return shareOf(h.cached, h.input)
	case k != nil && k.Hits-c.foreign() > c.cache.load.allowed:
		return shareOf(k.Hits, k.Queries)
	}
	return 0
}

func (c *cacheCase) warm(confirming int64) (Verdict, string) {
	if hit := c.unexplainedHits(); hit > 0 {
		return Unverified, fmt.Sprintf("the server found %s of the input cached, though the plan knows of next to no text that it had sent before", words.Percent(hit))
	}
	if c.nothingReusable() {
		return Unverified, "next to nothing in these prompts had been sent before, so there was nothing to reuse"
	}
	s, known := c.share()
	faster, timed := c.spedUp()
	switch {
	case !known && timed && !faster && c.engine.CacheCounts != CountsFalse && !c.belief.stated && c.cache.measured.stated.requests > 0:
		return Refuted, "the server's count of cached tokens was always 0, and a repeated prompt was no faster"
	case !known && faster:
		return Unverified, c.noCounts() + ", though a repeated prompt was clearly faster"
	case !known:
		return Unverified, c.noCounts()
	case s.want == 0:
		return c.tooShort()
	case c.counters != nil && c.counters.Queries == 0 && faster:
		return Unverified, "the server's counters did not move, though a repeated prompt was clearly faster"
	case s.atLeast(confirming):
		return Confirmed, s.String()
	case s.below(confirming):
		return Refuted, fmt.Sprintf("%s, and %s needs %d%%", s, c.plan.Cache, confirming)
	}
	return Unverified, "the server's counters show hits that may belong to other clients"
}

// tooShort judges a phase whose repeated text fills no block beyond the template.
func (c *cacheCase) tooShort() (Verdict, string) {
	block, size := c.cache.rule.blockSize(c.belief.guess), "of"
	if c.cache.rule.block == 0 {
		size = "perhaps of"
	}
	reason := fmt.Sprintf("the server caches whole blocks, %s %d tokens, and the repeated part of these prompts fills none beyond the chat template; a prompt that short can never be warm", size, block)
	if c.plan.Cache == record.Warm && (c.counted && c.hits.cached == 0 || !c.counted && c.counters.Hits == 0) {
		return Refuted, "nothing hit: " + reason
	}
	return Unverified, reason
}

func (c *cacheCase) evicted() (Verdict, string) {
	before := &c.cache.controls.again
	if c.counts.NoneStreamed() {
		return Unverified, "an eviction is shown by TTFT, which replies that are not streamed do not have"
	}
	if before.Count == 0 || c.latencies.ttft.Count == 0 {
		return Unverified, "no control shows that the prompts were cached before the eviction"
	}
	isSlower := slower(&c.latencies.ttft, before)
	times := fmt.Sprintf("median TTFT was %s, against %s before the eviction", words.Span(c.latencies.ttft.Median()), words.Span(before.Median()))
	s, known := c.share()
	if !known {
		return Unverified, c.noCounts() + "; " + times
	}
	// Without counts for the controls, only their speed can show that priming took.
	took := isSlower || s.atLeast(primedShare)
	if h, enough := c.cache.primed.believed(c.belief); enough {
		r := h.reuse[c.belief.guess]
		took = r.want > 0 && r.got*100 >= r.want*primedShare
	}
	switch {
	case !took || s.want == 0:
		return Unverified, "priming never took, so there was nothing to evict: the prompts missed before the eviction too"
	case s.most*100 <= s.want*evictedShare:
		return Confirmed, fmt.Sprintf("the prompts were gone: %s; %s", s, times)
	case isSlower:
		return Confirmed, fmt.Sprintf("the prompts came more slowly, as from a lower tier: %s; %s", s, times)
	case s.atLeast(evictedShare):
		return Refuted, fmt.Sprintf("the prompts were still cached, and as fast: %s; %s", s, times)
	}
	return Unverified, "the server's counters show hits that may belong to other clients"
}

func (c *cacheCase) engineCold() (Verdict, string) {
	started := map[int]bool{}
	for _, s := range c.plan.Starts {
		started[s.Block] = true
	}
	var doubt string
	for _, block := range slices.Sorted(maps.Keys(c.blocks)) {
		first := c.blocks[block].first
		// The first prompt was primed before the start, and must be found as new as any other.
		u := first.usage
		u.reusable = 0
		switch known := first.ok && c.belief.covers(u); {
		case known && u.cached > c.cache.rule.allowed(u):
			return Refuted, fmt.Sprintf("the first request of block %d found %d tokens that were cached before the start, so the engine's cache outlived it", block, u.cached)
		case !started[block]:
			doubt = fmt.Sprintf("no start of the engine is recorded for block %d", block)
		case !first.ok:
			doubt = fmt.Sprintf("the first request of block %d failed", block)
		case !known:
			doubt = c.noCounts()
		}
	}
	verdict, reason := c.cold()
	switch {
	case verdict == Refuted:
		return verdict, reason
	case doubt != "":
		return Unverified, doubt
	}
	return verdict, "the engine was started anew for each block, and " + reason
}
