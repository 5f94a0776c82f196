package measure

import (
	"context"
	"net/http"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// Only unmeasured requests are ever sent again.
const (
	attempts   = 3
	leastPause = 50 * time.Millisecond
	// longestPause is the most that is waited for a server that turned a request away.
	longestPause = 2 * time.Minute
	// patience is the time within which a request that failed in any other way is tried again.
	patience = 20 * time.Second
	// limitPause is the first wait under a rate limit that does not say when it lifts.
	limitPause = time.Second
)

// A nextTry says whether to try again, and when. The zero value says not to.
type nextTry struct {
	again bool
	after time.Duration
	// progressed starts the count of attempts afresh.
	progressed bool
}

// retry calls try until it asks for no further attempt, or has had its last.
func retry(ctx context.Context, try func(last bool) nextTry) {
	for attempt := 1; ; attempt++ {
		next := try(attempt == attempts)
		if !next.again || attempt == attempts {
			return
		}
		if next.progressed {
			attempt = 0
		}
		sleep(ctx, next.after)
	}
}

// A retryRule says what follows a request's record.
type retryRule func(*record.Record) nextTry

// ifTurnedAway retries a request that the server declined for now. Such a request costs no tokens,
// so sending it again keeps the plan's bound on them.
func ifTurnedAway(rec *record.Record) nextTry {
	declined := rec.HTTPStatus == http.StatusTooManyRequests || rec.HTTPStatus >= http.StatusInternalServerError
	return nextTry{again: declined && pauseAfter(rec) <= longestPause, after: pauseAfter(rec)}
}

// ifPassingFault retries a request that the run cannot start without, while its failures are quick and
// of a kind that may pass, so that a server with an occasional fault can still be measured.
// A rate limit uses up no attempts: it is waited out for as long as it says, or else by ever longer pauses.
func (s *sender) ifPassingFault() retryRule {
	began := time.Now()
	return func(rec *record.Record) nextTry {
		waited, pause := time.Since(began), pauseAfter(rec)
		if rec.Status != record.RateLimited {
			return nextTry{again: mayPass(rec) && waited+pause <= patience, after: pause}
		}
		limit := patience
		if rec.RetryAfterUS > 0 {
			limit = longestPause
		}
		pause = max(pause, min(waited, patience/2))
		if waited+pause > limit {
			return nextTry{}
		}
		if pause >= limitPause {
			s.journal.note("waiting %v for a rate limit", pause.Round(time.Second))
		}
		return nextTry{again: true, after: pause, progressed: true}
	}
}

func mayPass(rec *record.Record) bool {
	switch rec.Status {
	case record.OK, record.NoConnect, record.ClientLimit, record.Cancelled:
		return false
	case record.HTTPError:
		return rec.HTTPStatus >= http.StatusInternalServerError
	}
	return true
}

func pauseAfter(rec *record.Record) time.Duration {
	if rec.Status == record.RateLimited && rec.RetryAfterUS == 0 {
		return limitPause
	}
	return max(leastPause, time.Duration(rec.RetryAfterUS)*time.Microsecond)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
