package collect

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/report"
)

const (
	// longestWait is the longest that a run waits for any source.
	longestWait   = time.Second
	mostFlaws     = 100 // of each source
	mostPerSource = 640 // series
)

// A Recorder writes one run's telemetry. Begin, End and Close are for one goroutine.
type Recorder struct {
	options Options
	origin  time.Time
	redact  func(string) string
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	engine  *engineSource
	local   *source
	// beginning is set as a stretch begins, to have a restarted engine's process looked for at once.
	beginning atomic.Bool

	// mu guards what follows, and the fields of each source that say so.
	mu      sync.Mutex
	sources []*source
	file    *os.File
	out     *bufio.Writer // nil when nothing is, or is any longer, written
	encoder *json.Encoder
	err     error
	series  int
	// declared has the series from before the run was resumed, which keep their numbers.
	declared []telemetry.Declaration
	// recent holds the latest stretches, of which the last may still be open.
	recent []telemetry.Stretch
}

// Start begins to sample all but the engine, which is read only while a load runs. Times count from
// origin. The options must have passed Check, and the caller must call Close.
func Start(ctx context.Context, dir string, origin time.Time, o Options, server *engine.Server, place Place) *Recorder {
	r := newRecorder(ctx, origin, o, server.Secrets.Redact)
	if !o.Off {
		r.create(dir)
	}
	r.engine = r.addEngine(server.Metrics())
	if o.Off {
		return r
	}
	if o.ReadProbe != "" {
		r.addReadProbe(ctx, o.ReadProbe, place)
	}
	r.addLocal(place)
	if place.Host == telemetry.Server {
		r.addNvidia(place)
	}
	exporters, _ := parseExporters(o.Scrape) // Check has passed them
	for _, e := range exporters {
		r.addExporter(e, server.Endpoint, place)
	}
	for i, peer := range o.Peers {
		r.addPeer(i+1, peer, place)
	}
	return r
}

func newRecorder(ctx context.Context, origin time.Time, o Options, redact func(string) string) *Recorder {
	r := &Recorder{options: o, origin: origin, redact: redact}
	r.ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

func (r *Recorder) create(dir string) {
	mode := os.O_EXCL
	if r.options.Continue {
		if r.declared, r.err = telemetry.Declarations(dir); r.err != nil {
			return
		}
		mode, r.series = os.O_APPEND, len(r.declared)
	}
	if r.file, r.err = os.OpenFile(filepath.Join(dir, telemetry.File), os.O_WRONLY|os.O_CREATE|mode, 0o666); r.err != nil {
		return
	}
	r.out = bufio.NewWriterSize(r.file, 32<<10)
	r.encoder = json.NewEncoder(r.out)
	r.encoder.SetEscapeHTML(false)
	if !r.options.Continue {
		r.write(telemetry.Line{Schema: telemetry.Schema, IntervalUS: r.options.interval().Microseconds()})
	}
}

// write needs mu. After a failure the disk is taken to be full, and nothing more is tried.
func (r *Recorder) write(line telemetry.Line) {
	if r.out == nil {
		return
	}
	r.err = r.encoder.Encode(&line)
	if r.err == nil && line.Series == nil { // A series is flushed with the sample that follows it.
		r.err = r.out.Flush()
	}
	if r.err != nil {
		r.out = nil
	}
}

func (r *Recorder) now() int64 { return time.Since(r.origin).Microseconds() }

// phaseOf needs mu. It names the phase whose load ran for most of an interval.
func (r *Recorder) phaseOf(fromUS, toUS int64) string {
	for _, candidate := range r.recent {
		var overlap int64
		for _, s := range r.recent {
			if s.Phase == candidate.Phase {
				overlap += max(0, min(toUS, s.ToUS)-max(fromUS, s.FromUS))
			}
		}
		if 2*overlap > toUS-fromUS {
			return candidate.Phase
		}
	}
	return ""
}

// waitFor gives some work a limited time, after which it goes on by itself.
func waitFor(limit time.Duration, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// Close ends the sampling, adds the user's events, and returns what the report must say of the
// sources. A second call does nothing.
func (r *Recorder) Close() []report.Finding {
	if r == nil || r.ctx.Err() != nil {
		return nil
	}
	r.stop()
	waitFor(longestWait, r.running.Wait) // a read of a hung disk cannot be interrupted
	events, findings := r.events()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		r.write(telemetry.Line{Event: &event})
	}
	for _, s := range r.sources {
		s.endFlaw(r.now(), true)
		if !r.options.Off {
			findings = append(findings, s.findings()...)
		}
	}
	r.out = nil
	if r.file != nil {
		r.err = cmp.Or(r.err, r.file.Close())
	}
	if r.err != nil {
		findings = append(findings, report.Finding{Code: "telemetry-lost", Message: fmt.Sprintf("the telemetry is incomplete: %v", r.err)})
	}
	for i := range findings {
		findings[i].Message = r.redact(findings[i].Message)
	}
	return slices.Clip(findings)
}
