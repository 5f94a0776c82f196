package measure

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/report"
)

// Timing says how the server's own times are got for each request. Those that come unasked are always used.
type Timing struct {
	// Ask sends the engine's requests for times, which change what the server does.
	Ask bool
	// Collector gathers spans and files. It is the caller's to close, and runners may share it.
	Collector *stages.Collector
	// Off overrides both: nothing is asked for, and each request tells the server not to trace it.
	Off bool
}

func (t Timing) asks() bool  { return t.Ask && !t.Off }
func (t Timing) spans() bool { return t.Collector.WantsSpans() && !t.Off }

func (t Timing) trace() loadgen.Trace {
	switch {
	case t.Off:
		return loadgen.Unsampled
	case t.spans():
		return loadgen.Sampled
	}
	return ""
}

func (r *Runner) checkTiming() error {
	if r.options.Timing.trace() != "" && r.endpoint != nil && r.endpoint.Config().Header.Get("Traceparent") != "" {
		return errors.New("the header traceparent is set for each request, so that its spans can be found\nhint: leave it out of --header")
	}
	return nil
}

func (r *Runner) timedBody() (engine.Body, error) {
	body, err := r.server.Body(r.plan.Temperature)
	return r.server.Timed(body, r.options.Timing.asks(), r.options.Timing.spans()), err
}

func (r *Runner) timed(config loadgen.Config) loadgen.Config {
	config.Trace = r.options.Timing.trace()
	if r.options.Timing.asks() {
		config.Header = config.Header.Clone()
		maps.Copy(config.Header, r.server.TimingHeader())
	}
	return config
}

// timedHeaders adds the names of the headers that timing sends to those of the user's.
func (r *Runner) timedHeaders(names []string) []string {
	if r.options.Timing.trace() != "" {
		names = append(names, "Traceparent")
	}
	if r.options.Timing.asks() {
		names = slices.AppendSeq(names, maps.Keys(r.server.TimingHeader()))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

const (
	// The server keeps a limited number of records, and drops the oldest without a word.
	drainEvery = time.Second
	// A request's record is made just after its last frame.
	drainAfter = 100 * time.Millisecond
)

// A drain polls a server that hands out each request's times once.
type drain struct {
	store stages.Store
	stop  context.CancelFunc
	done  sync.WaitGroup
	err   error
}

func (r *Runner) startDrain(ctx context.Context) {
	if !r.options.Timing.asks() {
		return
	}
	d, server := new(drain), r.server
	poll := func(ctx context.Context) bool {
		reply, ok := server.DrainTimings(ctx)
		if ok {
			d.err = d.store.AddPerfMetrics(reply)
		}
		return ok
	}
	if !poll(ctx) {
		return
	}
	// A poll that is cut off loses its records, so stopping ends only the pause.
	polling := context.WithoutCancel(ctx)
	ctx, d.stop = context.WithCancel(polling)
	d.done.Go(func() {
		for last := false; !last; poll(polling) {
			sleep(ctx, drainEvery)
			if ctx.Err() != nil {
				last = true
				time.Sleep(drainAfter)
			}
		}
	})
	r.drain = d
}

func (d *drain) finish() (*stages.Store, error) {
	if d == nil {
		return nil, nil
	}
	d.stop()
	d.done.Wait()
	return &d.store, d.err
}

// close stops the polling, but keeps what it brought: a runner may be closed before it is sealed.
func (d *drain) close() { _, _ = d.finish() }

// joinStages puts the stage evidence into the folder. Whatever goes wrong with it is a finding, and
// costs the run nothing else.
func (r *Runner) joinStages(ctx context.Context) {
	collector := r.options.Timing.Collector
	if r.options.Timing.Off {
		collector = nil
	}
	drained, drainErr := r.drain.finish()
	defer drained.Close() //nolint:staticcheck // what came before an error is kept, and a nil store may be closed
	if r.writeErr != nil || collector == nil && drained == nil && !r.timesCame {
		r.findNoTimes()
		return
	}
	gathered, err := collector.Gather(ctx, r.options.Dir, func(missing int, most time.Duration) {
		r.note("waiting up to %v for late spans (%d to come)", most, missing)
	})
	if err == nil {
		err = stages.Join(r.options.Dir, r.writer, append(gathered.Stores, drained)...)
	}
	if err = errors.Join(err, gathered.Unread, drainErr); err != nil {
		r.find("evidence-unread", "", "some stage evidence is left out: %v. A file can still be joined with assay attach.", err)
	}
	if gathered.Wanted > 0 && gathered.Missing == gathered.Wanted {
		r.find("no-spans", "", "no span came for any measured request. Check that the server exports traces to Assay or to the collector, "+
			"and that --otlp-wait is longer than its batches take.")
	}
}

func (r *Runner) findNoTimes() {
	if r.options.Timing.asks() && r.writeErr == nil {
		r.find("no-server-timing", "", "the server was asked for each request's times, and gave none. "+
			"vLLM needs --enable-per-request-metrics, and TensorRT-LLM return_perf_metrics.")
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
