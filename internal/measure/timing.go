package measure

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen"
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

func (t Timing) check(e *endpoint.Endpoint) error {
	if t.trace() != "" && e.Config().Header.Get("Traceparent") != "" {
		return errors.New("the header traceparent is set for each request, so that its spans can be found\nhint: leave it out of --header")
	}
	return nil
}

func (t Timing) configure(server *engine.Server, config loadgen.Config) loadgen.Config {
	config.Trace = t.trace()
	if t.asks() {
		config.Header = config.Header.Clone()
		maps.Copy(config.Header, server.TimingHeader())
	}
	return config
}

// headerNames adds the names of the headers that timing sends to those of the user's.
func (t Timing) headerNames(server *engine.Server, names []string) []string {
	if t.trace() != "" {
		names = append(names, "Traceparent")
	}
	if t.asks() {
		names = slices.AppendSeq(names, maps.Keys(server.TimingHeader()))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

const (
	// The server keeps a limited number of requests' times, and drops the oldest without a word.
	pollEvery = time.Second
	// A request's times are ready just after its last frame.
	lastPollAfter = 100 * time.Millisecond
)

// A timingPoller fetches requests' times from a server that hands each out once.
type timingPoller struct {
	store  stages.Store
	err    error
	cancel context.CancelFunc
	done   sync.WaitGroup
}

// poll starts a timingPoller, or returns nil where there is nothing to fetch.
func (t Timing) poll(ctx context.Context, server *engine.Server) *timingPoller {
	p := new(timingPoller)
	fetch := func(ctx context.Context) bool {
		reply, ok := server.DrainTimings(ctx)
		if ok {
			p.err = p.store.AddPerfMetrics(reply)
		}
		return ok
	}
	if !t.asks() || !fetch(ctx) {
		return nil
	}
	// A fetch that is cut off loses its times, so stopping ends only the pause between two.
	fetching := context.WithoutCancel(ctx)
	ctx, p.cancel = context.WithCancel(fetching)
	p.done.Go(func() {
		for sleep(ctx, pollEvery); ctx.Err() == nil; sleep(ctx, pollEvery) {
			fetch(fetching)
		}
		time.Sleep(lastPollAfter)
		fetch(fetching)
	})
	return p
}

// stop keeps what was fetched, since a runner may be closed before it is finished.
func (p *timingPoller) stop() {
	if p != nil {
		p.cancel()
		p.done.Wait()
	}
}

// joinStages puts the stage evidence into the folder. Whatever goes wrong with it is a finding, and
// costs the run nothing else.
func (t Timing) joinStages(ctx context.Context, dir string, j *journal, poller *timingPoller) {
	collector := t.Collector
	if t.Off {
		collector = nil
	}
	var polled *stages.Store
	var pollErr error
	if poller != nil {
		poller.stop()
		polled, pollErr = &poller.store, poller.err
		defer polled.Close()
	}
	if j.writeErr != nil {
		return
	}
	if collector == nil && polled == nil && !j.sawServerTimes {
		if t.asks() {
			j.find("no-server-timing", "", "the server was asked for each request's times, and gave none. "+
				"vLLM needs --enable-per-request-metrics, and TensorRT-LLM return_perf_metrics.")
		}
		return
	}
	gathered, err := collector.Gather(ctx, dir, func(missing int, most time.Duration) {
		j.note("waiting up to %v for late spans (%d to come)", most, missing)
	})
	if err == nil {
		err = stages.Join(dir, j.writer, append(gathered.Stores, polled)...)
	}
	if err = errors.Join(err, gathered.Unread, pollErr); err != nil {
		j.find("evidence-unread", "", "some stage evidence is left out: %v. A file can still be joined with assay attach.", err)
	}
	if gathered.Wanted > 0 && gathered.Missing == gathered.Wanted {
		j.find("no-spans", "", "no span came for any measured request. Check that the server exports traces to Assay or to the collector, "+
			"and that --otlp-wait is longer than its batches take.")
	}
}
