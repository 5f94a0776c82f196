package measure

import (
	"cmp"
	"time"

	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/report"
)

// A load is taken to be steady this long after its first requests have ended.
const steadyAfter = 100 * time.Millisecond

// addServerLoad adds what the server's metrics said of a block to its phase's log.
func addServerLoad(log *report.PhaseLog, load collect.Load) {
	if load.Readings > 0 {
		old := cmp.Or(log.Server, &report.ServerLoad{})
		before, all := float64(old.Samples), float64(old.Samples+load.Readings)
		log.Server = &report.ServerLoad{
			Running: (old.Running*before + load.Running) / all, Waiting: (old.Waiting*before + load.Waiting) / all, Samples: old.Samples + load.Readings,
		}
	}
	if load.Counted {
		sum := cmp.Or(log.Counters, &report.CacheCounters{})
		log.Counters = &report.CacheCounters{Hits: sum.Hits + load.Hits, Queries: sum.Queries + load.Queries}
	}
	if load.Sums.TTFT.Count > 0 {
		log.Sums = cmp.Or(log.Sums, &report.ServerSums{})
		add := func(to *report.Sum, more report.Sum) { to.Count, to.US = to.Count+more.Count, to.US+more.US }
		add(&log.Sums.TTFT, load.Sums.TTFT)
		add(&log.Sums.Queue, load.Sums.Queue)
		add(&log.Sums.Prefill, load.Sums.Prefill)
	}
}
