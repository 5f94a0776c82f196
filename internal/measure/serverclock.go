package measure

import (
	"context"
	"time"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
)

const (
	clockPoll      = 50 * time.Millisecond
	mostClockPolls = 25
)

// readClock bounds the server's clock against ours. A Date has whole seconds, so it is asked for until
// it changes, or until the deadline: the change lies between two requests.
func readClock(ctx context.Context, ask func(context.Context) (endpoint.Dated, bool), deadline time.Time) *report.ClockOffset {
	ctx, cancel := context.WithTimeout(ctx, 2*mostClockPolls*clockPoll)
	defer cancel()
	var bounds *report.ClockOffset
	var first time.Time
	for range mostClockPolls {
		d, ok := ask(ctx)
		if !ok {
			break
		}
		least, most := d.Date.UnixMicro()-d.Received.UnixMicro(), d.Date.Add(time.Second).UnixMicro()-d.Sent.UnixMicro()
		if bounds == nil {
			bounds, first = &report.ClockOffset{LeastUS: least, MostUS: most}, d.Date
		}
		bounds.LeastUS, bounds.MostUS = max(bounds.LeastUS, least), min(bounds.MostUS, most)
		if bounds.LeastUS > bounds.MostUS {
			return nil
		}
		if !d.Date.Equal(first) || time.Now().After(deadline) {
			break
		}
		sleep(ctx, clockPoll)
	}
	return bounds
}
