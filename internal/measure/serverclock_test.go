package measure

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/target/endpoint"
)

func TestTheDateHeaderBoundsAClock(t *testing.T) {
	const trip = 2 * time.Millisecond
	for _, c := range []struct{ ahead, allowed, widest time.Duration }{
		{3337 * time.Millisecond, time.Minute, clockPoll + 2*trip},
		{-10 * time.Millisecond, time.Minute, clockPoll + 2*trip},
		{-time.Hour - 999*time.Millisecond, time.Minute, clockPoll + 2*trip},
		{400 * time.Millisecond, 0, time.Second + trip},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := readClock(t.Context(), func(context.Context) (endpoint.Dated, bool) {
				sent := time.Now()
				time.Sleep(trip)
				return endpoint.Dated{Date: sent.Add(trip/2 + c.ahead).Truncate(time.Second), Sent: sent, Received: time.Now()}, true
			}, time.Now().Add(c.allowed))
			if us := c.ahead.Microseconds(); got == nil || us < got.LeastUS || us > got.MostUS || got.MostUS-got.LeastUS > c.widest.Microseconds() {
				t.Errorf("a server %v ahead gives %+v", c.ahead, got)
			}
		})
	}
}

func TestAClockThatStandsStillIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now()
		stuck := func(context.Context) (endpoint.Dated, bool) {
			return endpoint.Dated{Date: date, Sent: time.Now(), Received: time.Now()}, true
		}
		if got := readClock(t.Context(), stuck, date.Add(time.Minute)); got != nil {
			t.Errorf("got %+v", got)
		}
	})
}
