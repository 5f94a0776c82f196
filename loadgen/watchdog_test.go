package loadgen

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatchdog(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		chunks int // one a second
		then   func(*watchdog)
		cause  error
		at     time.Duration
	}{
		"silence from the start": {0, func(*watchdog) {}, errStalled, 20 * s},
		"silence after chunks":   {25, func(*watchdog) {}, errStalled, 45 * s},
		"chunks to the end":      {59, func(*watchdog) {}, errTimeout, 60 * s},
		"a planned hang-up":      {5, func(w *watchdog) { w.shorten(30*s, errPlannedCancel); w.shorten(2*s, errPlannedCancel) }, errPlannedCancel, 7 * s},
		"no usage":               {5, func(w *watchdog) { w.linger(lingerForUsage) }, errLingering, 5*s + lingerForUsage},
		"no end":                 {5, func(w *watchdog) { w.linger(lingerForUsage); w.linger(lingerForEnd) }, errLingering, 5*s + lingerForEnd},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			var w watchdog
			w.start(cancel, 60*s, 20*s)
			defer w.stop()
			for range c.chunks {
				time.Sleep(s)
				w.heard(time.Now())
			}
			c.then(&w)
			<-ctx.Done()
			if cause, at := context.Cause(ctx), time.Since(w.started); !errors.Is(cause, c.cause) || at != c.at {
				t.Errorf("%s: %v at %v, want %v at %v", name, cause, at, c.cause, c.at)
			}
		})
	}
}

func TestAStoppedClientDoesNotBlameTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		var w watchdog
		w.start(cancel, time.Minute, time.Second)
		defer w.stop()
		w.timer.Reset(1300 * time.Millisecond) // the process is stopped, and its timer fires late
		time.Sleep(1310 * time.Millisecond)
		w.heard(time.Now()) // what the server sent meanwhile is read
		<-ctx.Done()
		if at := time.Since(w.started); at != 2310*time.Millisecond {
			t.Errorf("ended at %v, want a second after the last chunk", at)
		}
	})
}
