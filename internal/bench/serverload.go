package bench

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/report"
)

// A scrape takes some of the server's own time, so its gauges are read seldom.
const (
	gaugePeriod     = 2 * time.Second
	firstGaugeAfter = 100 * time.Millisecond
)

// A serverWatch adds what the server's metrics say of a block to its phase's log.
type serverWatch struct {
	server   *engine.Server
	log      *report.PhaseLog
	before   engine.Reading
	pause    context.CancelFunc // ends the reading of gauges
	sampling sync.WaitGroup
	samples  []engine.Reading
}

func (r *Runner) watchServer(ctx context.Context, p *phase) *serverWatch {
	w := &serverWatch{server: r.server, log: &p.log, pause: func() {}}
	if p.Engine != nil || p.Idle > 0 {
		return w // nothing may wake the server before the first request does
	}
	var ok bool
	if w.before, ok = r.server.Read(ctx); !ok {
		return w
	}
	ctx, w.pause = context.WithCancel(ctx)
	settling := p.settling()
	w.sampling.Go(func() {
		for sleep(ctx, settling+firstGaugeAfter); ctx.Err() == nil; sleep(ctx, gaugePeriod) {
			if now, _ := r.server.Read(ctx); now.Running != nil && now.Waiting != nil {
				w.samples = append(w.samples, now)
			}
		}
	})
	return w
}

func (w *serverWatch) finish(ctx context.Context) {
	w.pause()
	w.sampling.Wait()
	for _, s := range w.samples {
		mean := cmp.Or(w.log.Server, &report.ServerLoad{})
		mean.Samples++
		mean.Running += (*s.Running - mean.Running) / float64(mean.Samples)
		mean.Waiting += (*s.Waiting - mean.Waiting) / float64(mean.Samples)
		w.log.Server = mean
	}
	if w.before.Hits == nil && w.before.Sums.TTFT.Count == 0 {
		return
	}
	after, _ := w.server.Read(ctx)
	addSums(w.log, w.before.Sums, after.Sums)
	if w.before.Hits == nil || w.before.Queries == nil || after.Hits == nil || after.Queries == nil {
		return
	}
	// Counters that fell were reset, or belong to another replica.
	if hits, queries := int64(*after.Hits-*w.before.Hits), int64(*after.Queries-*w.before.Queries); 0 <= hits && hits <= queries {
		sum := cmp.Or(w.log.Counters, &report.CacheCounters{})
		w.log.Counters = &report.CacheCounters{Hits: sum.Hits + hits, Queries: sum.Queries + queries}
	}
}
