package loadgen

import (
	"time"

	"github.com/assay/assay/internal/base/pace"
)

const (
	recordsInARow = 8
	longestRest   = 100 * time.Millisecond
	busyInFlight  = 64
)

// restBetweenRecords has a busy load's records yielded a few in a row. Storing one by itself
// costs several times as much, since the streams' work has emptied the CPU's cache of all that it needs.
type restBetweenRecords struct {
	timer   pace.Timer
	since   time.Time // the last rest began
	yielded int
}

// after is told of each record, and how many more wait. It rests for as long as recordsInARow have lately taken.
func (r *restBetweenRecords) after(waiting, inFlight int) {
	r.yielded++
	if waiting > 0 || inFlight < busyInFlight {
		return
	}
	now := time.Now()
	rest := min(now.Sub(r.since), longestRest) * recordsInARow / time.Duration(r.yielded)
	r.since, r.yielded = now, 0
	r.timer.Until(now.Add(min(rest, longestRest)))
}
