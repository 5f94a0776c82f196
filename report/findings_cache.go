package report

import (
	"fmt"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

var cacheAdvice = map[record.Cache]string{
	record.Cold:       "Its TTFT is better than a cold one would be. Check that nothing else sends these prompts, and that no gateway puts text before them.",
	record.Warm:       "Check that the server's prefix cache is on, and large enough for these prompts.",
	record.Replay:     "Check that the server's prefix cache is on, and large enough for these prompts.",
	record.Evicted:    "Use a larger working set.",
	record.EngineCold: "Check that the command restarts the server that the URL leads to.",
}

func (c *cacheCase) findings(n *notes, p *Phase) {
	if p.Requests.OK == 0 || p.Cache.Intent == "" {
		return
	}
	state := string(p.Cache.Intent)
	if p.Cache.Intent == record.Replay {
		state = "reusing its shared prefixes"
	}
	switch {
	case p.Cache.Intent == record.Replay && c.nothingReusable() && c.unexplainedHits() == 0:
		// A workload that shares nothing has no cache state to fall short of.
	case p.Cache.Verdict == Refuted:
		advice := cacheAdvice[p.Cache.Intent]
		if p.Cache.Intent == record.Cold && p.Timing.Resent > 0 {
			advice += " A request that was written again (see resent) can also find its own first copy."
		}
		n.add("cache-refuted", "The phase was meant to be %s, and was not: %s. %s", state, p.Cache.Reason, advice)
	case p.Cache.Verdict == Unverified:
		speedup := ""
		if s := p.Cache.Speedup; s != nil {
			speedup = fmt.Sprintf(" The speed-up in median TTFT over %s was %s×.", p.Cache.SpeedupOver, words.Short(*s))
		}
		n.add("cache-unverified", "The phase could not be shown to be %s: %s.%s", state, p.Cache.Reason, speedup)
	}
	reusing := p.Cache.Intent == record.Warm || p.Cache.Intent == record.Replay
	if reusing && !c.nothingReusable() {
		c.hitRateFinding(n)
	}
	if p.Plan.Reset != "" && (c.hits.beyond*100 > c.hits.requests || !reusing && p.Cache.Verdict == Refuted) {
		n.add("reset-unproven", "The server answered the cache reset with %.100q, but the evidence does not show that its cache was emptied.", p.Plan.Reset)
	}
	pageCacheFinding(n, p.Plan.Starts)
}

func (c *cacheCase) hitRateFinding(n *notes) {
	low := int64(90)
	if c.plan.Cache == record.Replay {
		low = 50
	}
	s, known := c.share()
	// Replicas each warm up on their first miss, so the rate may be high while the tail is cold.
	r := c.hits.reuse[c.belief.guess]
	coldTail := c.plan.Cache == record.Warm && c.counted && r.none*100 > r.requests
	// Under 2% the cache is as good as off, which the verdict has said.
	if !known || !s.below(low) && !coldTail || s.below(2) {
		return
	}
	cause := "Prompts were evicted before they came again, or they reach replicas without sticky routing."
	if c.counted && r.whole > 0 && (r.whole+r.none)*10 >= r.requests*9 {
		cause = fmt.Sprintf("Hits were all or nothing (%d whole, %d none), which points to replicas without sticky routing, or else to whole prompts being evicted.", r.whole, r.none)
	}
	n.add("low-hit-rate", "Only %s. %s Route by prefix, or use fewer prompts.", s, cause)
}

func pageCacheFinding(n *notes, starts []Start) {
	unknown, most := false, 0.0
	for _, s := range starts {
		if s.WeightsCached == nil {
			unknown = true
		} else {
			most = max(most, *s.WeightsCached)
		}
	}
	const effect = "A start on a fresh machine, which reads them from storage, can be much slower."
	switch {
	case most > 0.05:
		n.add("weights-in-page-cache", "Up to %s%% of the weights were in the page cache at a start. %s", words.Short(most*100), effect)
	case unknown:
		n.add("weights-in-page-cache", "The weights could still have been in the page cache at a start. %s", effect)
	}
}
