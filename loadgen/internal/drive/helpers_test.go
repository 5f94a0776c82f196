package drive

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/record"
)

const ms = time.Millisecond

// takes makes a request that the fake server answers after that many milliseconds.
func takes(n int) record.Request { return record.Request{OutputTokens: n} }

// refused makes one that it refuses after 10 ms, asking for a pause of that many.
func refused(pause int) record.Request {
	return record.Request{OutputTokens: 10, InputTokens: pause, NaturalStop: true}
}

// failing makes one that it fails after 10 ms, with that HTTP status.
func failing(status int) record.Request {
	return record.Request{OutputTokens: 10, CancelAfterChunks: status}
}

// list numbers the sessions, ten places apart.
func list(sessions ...record.Session) iter.Seq[record.Session] {
	for i := range sessions {
		sessions[i].ID, sessions[i].Seq = int64(i), int64(10*i)
	}
	return slices.Values(sessions)
}

func times(n int, s record.Session) []record.Session { return slices.Repeat([]record.Session{s}, n) }

// spaced gives the sessions a schedule.
func spaced(first, gap time.Duration, sessions ...record.Session) iter.Seq[record.Session] {
	for i := range sessions {
		sessions[i].At = first + time.Duration(i)*gap
	}
	return list(sessions...)
}

type result struct {
	records []*record.Record // in the order of the plan
	took    time.Duration
}

// run plays a plan on a fake clock, and checks that each request that was sent is emitted exactly once.
func run(t *testing.T, p Plan, stopAfter time.Duration) (res result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), cmp.Or(stopAfter, time.Hour))
		defer stop()
		start := time.Now()
		origin := start
		if p.Load.Scheduled() {
			origin = start.Add(startMargin)
		}
		var mu sync.Mutex
		emitted := map[*record.Record]int{}
		p.Prepare = func(r record.Request, _ *record.Session, keep bool) Call {
			return Call{Request: r, Size: r.ReusableTokens, Send: func(ctx context.Context, planned time.Time, lag record.Lag) Outcome {
				rec := &record.Record{PlannedUS: planned.Sub(origin).Microseconds(), SentUS: time.Since(origin).Microseconds(), Lag: lag}
				mu.Lock()
				emitted[rec] = 0
				mu.Unlock()
				return answer(ctx, r, keep, rec)
			}}
		}
		p.Emit = func(r *record.Record) {
			mu.Lock()
			defer mu.Unlock()
			emitted[r]++
		}
		if p.NewTimer == nil {
			p.NewTimer = pace.Portable
		}
		Run(ctx, p)
		res.took = time.Since(origin).Round(ms)
		for r, n := range emitted {
			res.records = append(res.records, r)
			if n != 1 {
				t.Errorf("request %d was emitted %d times", r.Seq, n)
			}
		}
	})
	slices.SortFunc(res.records, func(a, b *record.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return res
}

func answer(ctx context.Context, r record.Request, keep bool, rec *record.Record) Outcome {
	out, sent := Outcome{Record: rec}, time.Now()
	switch {
	case !pace.Sleep(ctx, time.Duration(r.OutputTokens)*ms):
		rec.Status, rec.Error = record.Cancelled, context.Cause(ctx).Error()
	case r.CancelAfterChunks > 0:
		rec.Status, rec.HTTPStatus = record.HTTPError, r.CancelAfterChunks
	case r.NaturalStop:
		rec.Status, rec.RetryAfterUS = record.RateLimited, int64(r.InputTokens)*1000
	default:
		rec.Status = record.OK
		if keep {
			out.Answer = "answer"
		}
	}
	out.Ended, rec.EndUS = time.Now(), time.Since(sent).Microseconds()
	return out
}

// A column shows one thing about a record. Times are in milliseconds.
type column func(*record.Record) any

func millis(us int64) float64 { return float64(us) / 1000 }

func sent(r *record.Record) any      { return millis(r.SentUS) }
func planned(r *record.Record) any   { return millis(r.PlannedUS) }
func capped(r *record.Record) any    { return millis(r.Lag.CapUS) }
func throttled(r *record.Record) any { return millis(r.Lag.ThrottleUS) }
func status(r *record.Record) any    { return r.Status }

// round shows a measured request's round, and any other's purpose.
func round(r *record.Record) any {
	if r.Measured {
		return r.Round
	}
	return r.Purpose
}

func (res result) expect(t *testing.T, c column, want string) {
	t.Helper()
	var got []string
	for _, r := range res.records {
		got = append(got, fmt.Sprint(c(r)))
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (res result) expectEnd(t *testing.T, want time.Duration) {
	t.Helper()
	if res.took != want {
		t.Errorf("the run took %v, want %v", res.took, want)
	}
}
