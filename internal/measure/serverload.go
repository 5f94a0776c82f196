package measure

import (
	"cmp"
	"context"
	"time"

	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A load is taken to be steady this long after its first requests have ended.
const steadyAfter = 100 * time.Millisecond

// A serverWatch puts a block on the telemetry's timeline, and adds what the server's metrics say of
// it to its phase's log.
type serverWatch struct {
	watch *collect.Watch
	log   *report.PhaseLog
}

func (p *phase) watchServer(ctx context.Context) serverWatch {
	asleep := p.Engine != nil || p.Idle > 0 // nothing may wake the server before the first request does
	return serverWatch{p.run.telemetry.Begin(ctx, p.log.Name, p.settling()+steadyAfter, asleep), &p.log}
}

func (w serverWatch) observe(rec *record.Record) {
	w.watch.Wake()
	if rec.Purpose == record.Tail {
		w.watch.Taper()
	}
}

func (w serverWatch) finish(ctx context.Context) {
	load := w.watch.End(ctx)
	if load.Readings > 0 {
		old := cmp.Or(w.log.Server, &report.ServerLoad{})
		before, all := float64(old.Samples), float64(old.Samples+load.Readings)
		w.log.Server = &report.ServerLoad{
			Running: (old.Running*before + load.Running) / all, Waiting: (old.Waiting*before + load.Waiting) / all, Samples: old.Samples + load.Readings,
		}
	}
	addSums(w.log, load.Sums)
	if load.Counted {
		sum := cmp.Or(w.log.Counters, &report.CacheCounters{})
		w.log.Counters = &report.CacheCounters{Hits: sum.Hits + load.Hits, Queries: sum.Queries + load.Queries}
	}
}

// addSums adds to a phase's log what the server's histograms gained over a block.
func addSums(log *report.PhaseLog, gained report.ServerSums) {
	if gained.TTFT.Count == 0 {
		return
	}
	if log.Sums == nil {
		log.Sums = new(report.ServerSums)
	}
	add := func(to *report.Sum, more report.Sum) { to.Count, to.US = to.Count+more.Count, to.US+more.US }
	add(&log.Sums.TTFT, gained.TTFT)
	add(&log.Sums.Queue, gained.Queue)
	add(&log.Sums.Prefill, gained.Prefill)
}
