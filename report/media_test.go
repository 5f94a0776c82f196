package report

import (
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func TestTheCacheStateMustHoldForImagesToo(t *testing.T) {
	for name, c := range map[string]struct {
		state    record.Cache
		counters *CacheCounters
		want     Verdict
	}{
		"cold":                        {record.Cold, &CacheCounters{Queries: 20}, Confirmed},
		"cold text and warm images":   {record.Cold, &CacheCounters{Queries: 20, Hits: 19}, Refuted},
		"no counters":                 {record.Cold, nil, Unverified},
		"another replica's counters":  {record.Cold, &CacheCounters{Queries: 3}, Unverified},
		"hits that may be another's":  {record.Cold, &CacheCounters{Queries: 30, Hits: 8}, Unverified},
		"warm":                        {record.Warm, &CacheCounters{Queries: 20, Hits: 20}, Confirmed},
		"warm text and cold images":   {record.Warm, &CacheCounters{Queries: 20, Hits: 2}, Refuted},
		"warm only by another's hits": {record.Warm, &CacheCounters{Queries: 40, Hits: 20}, Unverified},
	} {
		t.Run(name, func(t *testing.T) {
			run, plan := testRun(), closedLoop("p", 1)
			run.Engine.CacheCounts, plan.Cache, plan.MediaCounters = CountsTrue, c.state, c.counters
			rep := figures(t, run, []PhaseLog{plan}, steady(10, func(_ int, r *record.Record) {
				r.InputTokens, r.CachedTokens, r.PromptChars, r.Media.Images = new(513), new(0), 100, 2
				if c.state == record.Warm {
					r.CachedTokens, r.ReusableTokens, r.Media.Repeated = new(512), 513, 2
				}
			}))
			if p := rep.Phases[0]; p.Cache.Verdict != c.want || p.Media.Verdict != c.want || p.Media.Images != 20 {
				t.Errorf("%s (%s), with %+v", p.Cache.Verdict, p.Cache.Reason, p.Media)
			}
		})
	}
}
