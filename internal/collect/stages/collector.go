package stages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/assay/assay/internal/collect/otlp"
	"github.com/assay/assay/loadgen/record"
)

const (
	// DefaultWait is twice the time for which OpenTelemetry's exporters hold a batch.
	DefaultWait = 10 * time.Second
	checkEvery  = 100 * time.Millisecond
	// SGLang's processes export apart, so a step's span may come after the request's own.
	partsWait = time.Second
)

// Options say where evidence comes from, apart from the replies.
type Options struct {
	// Listen is the [HOST:]PORT at which to receive spans.
	Listen string
	// Wait bounds the wait for late spans.
	Wait  time.Duration
	Files Files
}

// A Collector gathers evidence for one run, or for several that end one after another. A nil
// Collector gathers none.
type Collector struct {
	options  Options
	receiver *otlp.Receiver
	received *Store
	filed    *Store
	fileSize int64
	fileErr  error
}

// Open starts the receiver, if there is to be one. It returns nil if the options ask for nothing.
func Open(ctx context.Context, o Options) (c *Collector, err error) {
	if o.Listen == "" && o.Files.Empty() {
		return nil, nil
	}
	// The files may be written only during the run, but their folders can be checked now.
	for _, path := range slices.Concat(o.Files.Spans, o.Files.Stages) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder, not a file of evidence", path)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("%s cannot come to hold evidence: %w", path, err)
		}
	}
	c = &Collector{options: o, received: new(Store), fileSize: -1}
	if o.Listen != "" {
		if c.receiver, err = otlp.Listen(ctx, o.Listen, c.received.addSpan); err != nil {
			return nil, fmt.Errorf("--otlp-listen: %w", err)
		}
	}
	return c, nil
}

// WantsSpans reports whether requests should ask for spans.
func (c *Collector) WantsSpans() bool {
	return c != nil && (c.receiver != nil || len(c.options.Files.Spans) > 0)
}

// Close stops the receiver, and discards the evidence.
func (c *Collector) Close() {
	if c == nil {
		return
	}
	if c.receiver != nil {
		c.receiver.Close()
	}
	c.received.Close()
	c.filed.Close()
}

// Evidence is the evidence for one run. It is valid until the Collector's next call.
type Evidence struct {
	Stores []*Store
	// Wanted counts the measured requests that should have a span, and Missing those that have none.
	Wanted, Missing int
	// Unread describes the files and exports that could not be read.
	Unread error
}

// Gather waits until each measured request of dir that succeeded has its span, or the wait is over, or
// ctx ends. It calls waiting, once, if it has to wait.
func (c *Collector) Gather(ctx context.Context, dir string, waiting func(missing int, most time.Duration)) (g Evidence, err error) {
	if c == nil {
		return g, nil
	}
	var wanted [][2]key
	if c.WantsSpans() {
		err = eachRecord(dir, func(r *record.Record) error {
			if r.Measured && r.Status == record.OK {
				wanted = append(wanted, keysOf(r))
			}
			return nil
		})
	}
	g.Wanted = len(wanted)
	ctx, cancel := context.WithTimeout(ctx, c.options.Wait)
	defer cancel()
	var inParts bool
	for first := true; err == nil; first = false {
		wanted, inParts, err = c.stillMissing(wanted)
		if len(wanted) == 0 || ctx.Err() != nil {
			break
		}
		if first {
			waiting(len(wanted), c.options.Wait)
		}
		pause(ctx, checkEvery)
	}
	if inParts {
		pause(ctx, partsWait)
		c.readFiles()
	}
	g.Stores, g.Missing, g.Unread = []*Store{c.received, c.filed}, len(wanted), c.fileErr
	if c.receiver != nil {
		g.Unread = errors.Join(g.Unread, c.receiver.Refused())
	}
	return g, err
}

// stillMissing returns the requests that have no evidence yet, and reports whether any came in parts.
func (c *Collector) stillMissing(wanted [][2]key) (_ [][2]key, inParts bool, _ error) {
	c.readFiles()
	views, err := viewsOf(c.received, c.filed)
	for _, v := range views {
		inParts = inParts || v.arrived[sglangSpans.number()] > 0
		wanted = slices.DeleteFunc(wanted, func(keys [2]key) bool {
			return slices.ContainsFunc(v.underAny(keys), func(e entry) bool { return e.part == partWhole || e.part == partRoot })
		})
	}
	return wanted, inParts, err
}

// readFiles reads the files again if they have grown.
func (c *Collector) readFiles() {
	files, size := c.options.Files, int64(0)
	for _, path := range slices.Concat(files.Spans, files.Stages) {
		if info, err := os.Stat(path); err == nil {
			size += 1 + info.Size()
		}
	}
	if size != c.fileSize {
		c.filed.Close()
		c.fileSize = size
		c.filed, c.fileErr = files.read(true)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
