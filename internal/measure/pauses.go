package measure

import (
	"context"
	"time"

	"github.com/assay/assay/internal/base/pace"
)

const (
	heartbeat    = 50 * time.Millisecond
	notablePause = 250 * time.Millisecond
)

// watchPauses keeps a heartbeat until its result is called, which gives the longest time between two
// beats. The records alone do not show a pause in a closed loop, since the kernel goes on stamping.
func watchPauses(ctx context.Context) (end func() (from time.Time, longest time.Duration)) {
	var from time.Time
	var longest time.Duration
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func(last time.Time) {
		defer close(ended)
		timer := pace.New(ctx) // one of Go's own would wake two threads for each beat
		for again := true; again; {
			again = timer.Until(last.Add(heartbeat))
			now := time.Now()
			if gap := now.Sub(last); gap > longest {
				from, longest = last, gap
			}
			last = now
		}
	}(time.Now())
	return func() (time.Time, time.Duration) {
		stop()
		<-ended
		return from, longest
	}
}
