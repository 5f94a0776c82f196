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

// A Stage counts the records of one stretch of load.
type Stage struct {
	inFlight func() int
	began    time.Time
	stop     func()

	mu         sync.Mutex
	state      snapshot
	measuring  time.Time // when the first measured request was sent
	firstEnded time.Time // and when the first one ended
	ttft, itl  ring
}

// Begin shows a stage until End. It has a planned number of measured requests, or a duration, or neither.
func (p *Printer) Begin(name string, planned *int64, duration time.Duration, inFlight func() int) *Stage {
	s := &Stage{
		inFlight: inFlight, began: time.Now(), state: snapshot{name: sanitize.Line(name), duration: duration},
		ttft: ring{size: rollingRequests}, itl: ring{size: rollingRequests * gapsPerRequest},
	}
	if planned != nil {
		s.state.planned = *planned
	}
	ticker, ended := time.NewTicker(p.period()), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				p.show(s.snapshot())
			case <-ended:
				return
			}
		}
	})
	s.stop = func() {
		ticker.Stop()
		close(ended)
		running.Wait()
		p.clear()
	}
	return s
}

// Add counts a request that has ended.
func (s *Stage) Add(r *record.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !r.Measured {
		s.state.unmeasured++
		return
	}
	s.state.done++
	if s.state.done == 1 {
		s.firstEnded = time.Now()
		s.measuring = s.firstEnded.Add(-time.Duration(r.EndUS) * time.Microsecond)
	}
	if r.Status != record.OK && r.Status != record.Cancelled {
		s.state.failed++
		s.state.lastError = string(r.Status) + ": " + r.Error
	}
	if r.Status != record.OK || len(r.ChunksUS) == 0 {
		return
	}
	s.ttft.add(r.ChunksUS[0])
	gaps := len(r.ChunksUS) - 1
	for n, k := min(gaps, gapsPerRequest), 0; k < n; k++ {
		i, tokens := 1+(k*gaps+int(s.state.done%int64(gaps)))/n%gaps, 1
		if i < len(r.ChunkTokens) {
			tokens = max(1, r.ChunkTokens[i])
		}
		s.itl.add((r.ChunksUS[i] - r.ChunksUS[i-1]) / int64(tokens))
	}
}

// End takes the stage off the screen, and returns its last state as a line.
func (s *Stage) End() string {
	s.stop()
	last := s.snapshot()
	last.left, last.ttft, last.itl = 0, nil, nil // the report has the whole phase's
	return last.line()
}

func (s *Stage) snapshot() snapshot {
	s.mu.Lock()
	now := s.state
	now.ttft, now.itl = slices.Clone(s.ttft.values), slices.Clone(s.itl.values)
	measuring, firstEnded := s.measuring, s.firstEnded
	s.mu.Unlock()

	now.elapsed, now.inFlight, now.lastError = time.Since(s.began), s.inFlight(), sanitize.Line(now.lastError)
	slices.Sort(now.ttft)
	slices.Sort(now.itl)
	switch {
	case now.done == 0:
	case now.planned == 0 && now.duration > 0:
		now.left = max(0, now.duration-time.Since(measuring))
	case now.done > 1 && now.planned > now.done:
		now.left = time.Duration(float64(time.Since(firstEnded)) / float64(now.done-1) * float64(now.planned-now.done))
	}
	return now
}

// A ring holds the latest values.
type ring struct {
	size, next int
	values     []int64
}

func (r *ring) add(v int64) {
	if len(r.values) < r.size {
		r.values = append(r.values, v)
	} else {
		r.values[r.next], r.next = v, (r.next+1)%r.size
	}
}
