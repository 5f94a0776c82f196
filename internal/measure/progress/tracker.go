package progress

import (
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/loadgen/record"
)

// The rolling figures cover this many requests, and an even sample of each one's token gaps.
const (
	rollingRequests = 100
	gapsPerRequest  = 8
)

// A Tracker counts the records of one stretch of load.
type Tracker struct {
	inFlight func() int
	began    time.Time
	ended    chan struct{}
	showing  sync.WaitGroup

	mu         sync.Mutex
	state      snapshot
	measuring  time.Time // when the first measured request was sent
	firstEnded time.Time // and when the first one ended
}

// Begin shows a stretch of load until End. It has a planned number of measured requests, or a duration, or neither.
func (p *Printer) Begin(name string, planned *int64, duration time.Duration, inFlight func() int) *Tracker {
	t := &Tracker{inFlight: inFlight, began: time.Now(), ended: make(chan struct{}), state: snapshot{name: sanitize.Line(name), duration: duration}}
	if planned != nil {
		t.state.planned = *planned
	}
	period := terminalPeriod
	if p.screen == nil {
		period = logPeriod
	}
	tick := time.Tick(period)
	t.showing.Go(func() {
		for {
			select {
			case <-tick:
				p.show(t.snapshot())
			case <-t.ended:
				p.clear()
				return
			}
		}
	})
	return t
}

// Add counts a request that has ended.
func (t *Tracker) Add(r *record.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !r.Measured {
		t.state.unmeasured++
		return
	}
	t.state.done++
	if t.state.done == 1 {
		t.firstEnded = time.Now()
		t.measuring = t.firstEnded.Add(-time.Duration(r.EndUS) * time.Microsecond)
	}
	if r.Status != record.OK && r.Status != record.Cancelled {
		t.state.failed++
		t.state.lastError = string(r.Status) + ": " + r.Error
	}
	if r.Status == record.OK && r.Unstreamed {
		t.state.e2e = appendLatest(t.state.e2e, r.EndUS, rollingRequests)
	}
	if r.Status != record.OK || len(r.ChunksUS) == 0 {
		return
	}
	t.state.ttft = appendLatest(t.state.ttft, r.ChunksUS[0], rollingRequests)
	paced, tokens := r.Paced()
	gaps := len(paced) - 1
	sampled := min(gaps, gapsPerRequest)
	for k := range sampled {
		// The sample shifts from one request to the next, so that no place in the stream is favoured.
		i := 1 + (k*gaps+int(t.state.done%int64(gaps)))/sampled%gaps
		gapUS := paced[i] - paced[i-1]
		if i < len(tokens) {
			gapUS /= int64(max(1, tokens[i]))
		}
		t.state.itl = appendLatest(t.state.itl, gapUS, rollingRequests*gapsPerRequest)
	}
}

// End takes the tracker off the screen, and returns its last state as a line.
func (t *Tracker) End() string {
	close(t.ended)
	t.showing.Wait()
	last := t.snapshot()
	last.left, last.ttft, last.itl, last.e2e = 0, nil, nil, nil // the report has the whole phase's
	return last.line()
}

func (t *Tracker) snapshot() snapshot {
	t.mu.Lock()
	now := t.state
	now.ttft, now.itl, now.e2e = slices.Clone(now.ttft), slices.Clone(now.itl), slices.Clone(now.e2e)
	measuring, firstEnded := t.measuring, t.firstEnded
	t.mu.Unlock()

	slices.Sort(now.ttft)
	slices.Sort(now.itl)
	slices.Sort(now.e2e)
	now.lastError = sanitize.Line(now.lastError)
	now.elapsed = time.Since(t.began)
	now.inFlight = t.inFlight()
	switch {
	case now.done == 0:
	case now.planned == 0 && now.duration > 0:
		now.left = max(0, now.duration-time.Since(measuring))
	case now.done > 1 && now.planned > now.done:
		now.left = time.Duration(float64(time.Since(firstEnded)) / float64(now.done-1) * float64(now.planned-now.done))
	}
	return now
}

// appendLatest appends a time in milliseconds, and keeps only the latest so many.
func appendLatest(values []float64, us int64, most int) []float64 {
	return append(values[max(0, len(values)+1-most):], float64(us)/1000)
}
