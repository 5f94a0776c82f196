package loadgen

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

var (
	errTimeout       = errors.New("timed out")
	errStalled       = errors.New("stalled")
	errPlannedCancel = errors.New("cancelled as planned")
	errLingering     = errors.New("the stream stayed open after its end")
)

const (
	// How long a stream may stay open after the latest part of its answer, by what is still due.
	lingerForUsage      = 10 * time.Second
	lingerForFinalUsage = 2 * time.Second
	lingerForNothing    = 50 * time.Millisecond
	// lingerForEnd follows the last frame, and leaves time for the server's own timings.
	lingerForEnd = 250 * time.Millisecond
	// A check that comes this late means that the client was stopped or starved. What looks like
	// silence may then be data that it has yet to read, so it looks again, a few times at most.
	oversleep     = 20 * time.Millisecond
	secondLook    = 250 * time.Millisecond
	mostOverslept = 4
)

// A watchdog ends a request that takes too long. A chunk costs it one atomic store: the timer is not
// moved, and works out when it fires whether anything is due.
type watchdog struct {
	cancel    context.CancelCauseFunc
	started   time.Time
	stall     time.Duration
	lastHeard atomic.Int64 // since started

	mu        sync.Mutex
	timer     *time.Timer
	wake      time.Duration
	deadline  time.Duration
	cause     error         // of the deadline
	lingerEnd time.Duration // 0 until the answer has ended
	overslept int
}

func (w *watchdog) start(cancel context.CancelCauseFunc, timeout, stall time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancel, w.started, w.stall = cancel, time.Now(), stall
	w.deadline, w.cause = timeout, errTimeout
	w.wake = min(timeout, stall)
	w.timer = time.AfterFunc(w.wake, w.check)
}

func (w *watchdog) heard(at time.Time) { w.lastHeard.Store(int64(at.Sub(w.started))) }

// shorten ends the request after d, unless it is due to end sooner.
func (w *watchdog) shorten(d time.Duration, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.started)
	if now+d < w.deadline {
		w.deadline, w.cause = now+d, cause
		w.sleep(now, min(w.deadline, w.wake))
	}
}

// linger ends the request after d, in place of the time that an earlier call set.
func (w *watchdog) linger(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.started)
	w.lingerEnd = now + d
	w.sleep(now, min(w.lingerEnd, w.wake))
}

func (w *watchdog) sleep(now, until time.Duration) {
	if w.timer != nil {
		w.wake = until
		w.timer.Reset(until - now)
	}
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.started)
	silentAt := time.Duration(w.lastHeard.Load()) + w.stall
	lingerEnd := cmp.Or(w.lingerEnd, w.deadline)
	switch {
	case now-w.wake > oversleep && w.overslept < mostOverslept && !errors.Is(w.cause, errPlannedCancel):
		w.overslept++
		w.sleep(now, now+secondLook)
	case now >= w.deadline:
		w.cancel(w.cause)
	case now >= lingerEnd:
		w.cancel(errLingering)
	case now >= silentAt:
		w.cancel(errStalled)
	default:
		w.overslept = 0
		w.sleep(now, min(w.deadline, silentAt, lingerEnd))
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
}

// end stops the watchdog, and the request's context.
func (w *watchdog) end() {
	w.stop()
	w.cancel(nil)
}
