package collect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/report"
)

const recentStretches = 64

type engineSource struct {
	*source
	cacheProof, own bool
	// slow is set while the engine is too slow to be waited for.
	slow atomic.Bool
}

func (r *Recorder) addEngine(metrics engine.Metrics) *engineSource {
	if metrics.Open == nil || r.options.Off && !metrics.Own {
		return nil
	}
	about := telemetry.Source{Name: "engine", Kind: "engine", Host: telemetry.Server, Basis: "the server's own route"}
	return &engineSource{cacheProof: metrics.CacheProof, own: metrics.Own, source: r.add(about, metrics.Rules, func(ctx context.Context, m *meter.Meter) error {
		err := scan(ctx, m, metrics.Open)
		switch status := endpoint.Status(err); {
		case errors.Is(err, meter.ErrNotMetrics):
			return fmt.Errorf("%w: %w", errAbsent, err)
		case status == http.StatusNotImplemented || status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
			return fmt.Errorf("%w (HTTP %d); llama.cpp needs --metrics, and SGLang --enable-metrics", errAbsent, status)
		}
		return err
	})}
}

func scan(ctx context.Context, m *meter.Meter, open func(context.Context) (io.ReadCloser, error)) error {
	page, err := open(ctx)
	if call, ok := errors.AsType[*endpoint.CallError](err); ok && call.Status == 0 {
		return errors.New(call.Message)
	} else if err != nil {
		return err
	}
	defer page.Close()
	return m.Scan(page)
}

// A Load is what the engine's own metrics said of a stretch.
type Load struct {
	// Running and Waiting are the sums of so many readings, taken while the load was steady.
	Running, Waiting float64
	Readings         int
	// Hits and Queries count tokens in the prefix cache. They hold if Counted is set.
	Hits, Queries int64
	Counted       bool
	// Media counts the images and audio that it looked up in its cache of those, or is zero if some were missed.
	Media report.CacheCounters
	// Sums is what the engine's own timings gained, or zero if some of that was missed.
	Sums report.ServerSums
}

// A Watch follows one stretch of load.
type Watch struct {
	r        *Recorder
	ctx      context.Context
	stop     context.CancelFunc
	wake     func()
	sampling sync.WaitGroup
	steady   atomic.Bool
	// Whoever reads the engine owns these. complete is set while no count has been missed, and
	// hitsMissing once a reading has lacked the cache's counters.
	load                  Load
	complete, hitsMissing bool
}

// Begin opens a stretch, whose load takes settle to become steady. If the engine is asleep, it is
// left alone until Wake.
func (r *Recorder) Begin(ctx context.Context, phase string, settle time.Duration, asleep bool) *Watch {
	w := &Watch{r: r, wake: func() {}}
	w.ctx, w.stop = context.WithCancel(ctx)
	w.steady.Store(true)
	if r.engine != nil {
		r.engine.restart()
		w.wake = sync.OnceFunc(func() { w.sampling.Go(func() { w.sample(settle) }) })
		if !asleep {
			w.complete = r.engine.readWhileWaiting(ctx, nil)
			defer w.wake()
		}
	}
	r.beginning.Store(true)
	r.sampleLocal()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = append(r.recent[max(0, len(r.recent)-recentStretches):], telemetry.Stretch{Phase: phase, FromUS: r.now(), ToUS: math.MaxInt64})
	return w
}

// sampleLocal cuts this machine's series at the edge of a stretch, so that a short one has figures too.
func (r *Recorder) sampleLocal() {
	if r.local != nil {
		waitFor(longestWait/4, func() { r.local.take(r.ctx, nil) })
	}
}

// restart forgets the counters, since an engine may be restarted between stretches.
func (e *engineSource) restart() {
	e.meter.Forget()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastUS, e.changedUS = -1, -1
}

// readWhileWaiting reads the engine while the run waits, unless that took too long the last time.
func (e *engineSource) readWhileWaiting(ctx context.Context, observe func(*meter.Reading)) bool {
	if e.slow.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	ok := e.take(ctx, observe)
	e.slow.Store(!ok && ctx.Err() != nil)
	return ok
}

// Wake says that the engine has answered a request, so that a scrape can no longer warm it.
func (w *Watch) Wake() { w.wake() }

// Taper says that the load has begun to fall off, so that the gauges no longer describe the phase.
func (w *Watch) Taper() { w.steady.Store(false) }

func (w *Watch) sample(settle time.Duration) {
	e, interval := w.r.engine, w.r.options.interval()
	if w.r.options.Off {
		return
	}
	if !w.complete {
		e.take(w.ctx, nil)
	}
	steadyAt := time.Now().Add(settle)
	for next := time.Now().Add(min(settle, interval)); pause(w.ctx, time.Until(next)); {
		began := time.Now()
		answered := e.take(w.ctx, func(reading *meter.Reading) {
			w.count(reading)
			if w.steady.Load() && !began.Before(steadyAt) {
				w.gauge(reading)
			}
		})
		if answered && time.Since(began) < longestWait {
			e.slow.Store(false)
		}
		next = began.Add(max(interval, time.Since(began)+interval/2))
	}
}

// pause reports whether the wait ran its course.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func find(values []meter.Value, signal telemetry.Signal, device string) (meter.Value, bool) {
	for _, v := range values {
		if v.Signal == signal && v.Device == device {
			return v, true
		}
	}
	return meter.Value{}, false
}

func (w *Watch) gauge(reading *meter.Reading) {
	running, ok := find(reading.Values, telemetry.EngineRunning, "")
	waiting, both := find(reading.Values, telemetry.EngineWaiting, "")
	if ok && both && min(running.Amount, waiting.Amount) >= 0 {
		w.load.Running += running.Amount
		w.load.Waiting += waiting.Amount
		w.load.Readings++
	}
}

// count adds up the hits and the times. A reading has none if its counters fell: they were reset, or are another replica's.
func (w *Watch) count(reading *meter.Reading) {
	hits, ok := find(reading.Values, telemetry.CacheHits, telemetry.TierLocal)
	w.complete = w.complete && !reading.Reset
	w.hitsMissing = w.hitsMissing || !ok || max(hits.Amount, hits.Weight) >= 1<<40
	add := func(to *report.Sum, signal telemetry.Signal) {
		if v, ok := find(reading.Values, signal, ""); ok && max(v.Amount, v.Weight) < 1<<40 {
			to.Count, to.US = to.Count+int64(v.Weight), to.US+int64(math.Round(v.Amount*1e3))
		}
	}
	if v, ok := find(reading.Values, telemetry.MediaHits, ""); ok && max(v.Amount, v.Weight) < 1<<40 {
		w.load.Media.Hits, w.load.Media.Queries = w.load.Media.Hits+int64(v.Amount), w.load.Media.Queries+int64(v.Weight)
	}
	add(&w.load.Sums.TTFT, telemetry.EngineTTFT)
	add(&w.load.Sums.Queue, telemetry.EngineQueueTime)
	add(&w.load.Sums.Prefill, telemetry.EnginePrefill)
	w.load.Hits, w.load.Queries = w.load.Hits+int64(hits.Amount), w.load.Queries+int64(hits.Weight)
}

// End closes the stretch.
func (w *Watch) End(ctx context.Context) Load {
	r, endUS := w.r, w.r.now()
	r.mu.Lock()
	stretch := &r.recent[len(r.recent)-1]
	stretch.ToUS = endUS
	r.write(telemetry.Line{Stretch: stretch})
	r.mu.Unlock()
	w.stop()
	w.sampling.Wait()
	r.sampleLocal()
	if e := r.engine; e != nil {
		closed := e.readWhileWaiting(ctx, func(reading *meter.Reading) {
			// The load is over, so the gauges no longer describe it.
			reading.Values = slices.DeleteFunc(reading.Values, func(v meter.Value) bool { return v.Kind == telemetry.Gauge })
			w.count(reading)
		})
		w.complete = w.complete && closed && e.own
		if !w.complete {
			w.load.Sums, w.load.Media = report.ServerSums{}, report.CacheCounters{}
		}
		w.load.Counted = w.complete && !w.hitsMissing && e.cacheProof && w.load.Hits <= w.load.Queries
		r.mu.Lock()
		defer r.mu.Unlock()
		if e.answered {
			e.endFlaw(r.now(), false)
		}
	}
	return w.load
}
