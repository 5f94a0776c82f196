package measure

import "time"

const (
	heartbeat    = 50 * time.Millisecond
	notablePause = 250 * time.Millisecond
)

// watchPauses keeps a heartbeat until its result is called, which gives the longest time between two
// beats. The records alone do not show a pause in a closed loop, since the kernel goes on stamping.
func watchPauses() (end func() (from time.Time, longest time.Duration)) {
	var from time.Time
	var longest time.Duration
	last := time.Now()
	beat := func() {
		now := time.Now()
		if gap := now.Sub(last); gap > longest {
			from, longest = last, gap
		}
		last = now
	}
	ended := make(chan struct{})
	go func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				beat()
			case ended <- struct{}{}:
				return
			}
		}
	}()
	return func() (time.Time, time.Duration) {
		<-ended
		beat()
		return from, longest
	}
}
