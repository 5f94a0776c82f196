package pace

import (
	"context"
	"time"
)

// longestTurn is how long work that nobody waits for may keep the others from a core.
const longestTurn = 100 * time.Microsecond

// GiveWay returns a function for one goroutine to call between the steps of long work. Once that has run
// for a turn, the function lets those go first whose sockets and timers are ready, which Gosched would not.
func GiveWay(ctx context.Context) func() {
	var timer Timer
	since := time.Now()
	return func() {
		if time.Since(since) < longestTurn {
			return
		}
		if timer == nil {
			timer = New(ctx)
		}
		timer.Until(time.Time{})
		since = time.Now()
	}
}
