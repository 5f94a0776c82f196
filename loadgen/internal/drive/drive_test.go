package drive

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/record"
)

type session = record.Session

var scheduled = record.Load{Arrival: record.Constant}

func TestAScheduleIsKeptWhateverTheServerDoes(t *testing.T) {
	res := run(t, Plan{Load: scheduled, Sessions: spaced(-10*ms, 10*ms,
		session{Purpose: record.Warmup, First: takes(500)}, session{First: refused(900)}, session{First: takes(1)}, session{Round: 1, First: takes(1)},
	)}, 0)
	res.expect(t, sent, "0 10 20 30")
	res.expect(t, planned, "0 10 20 30")
	res.expect(t, round, "warmup 0 0 1")
	res.expectEnd(t, 500*ms)
}

// A stallingTimer oversleeps its second wait.
type stallingTimer struct {
	pace.Timer
	waits int
}

func (s *stallingTimer) Until(t time.Time) bool {
	s.waits++
	if s.waits == 2 {
		t = t.Add(25 * ms)
	}
	return s.Timer.Until(t)
}

func TestAStallMovesNoLaterArrival(t *testing.T) {
	res := run(t, Plan{
		Load: scheduled, Sessions: spaced(0, 10*ms, times(6, session{First: takes(1)})...),
		NewTimer: func(ctx context.Context) pace.Timer { return &stallingTimer{Timer: pace.Portable(ctx)} },
	}, 0)
	res.expect(t, sent, "0 35 35 35 40 50")
	res.expect(t, planned, "0 10 20 30 40 50")
}

func TestTheWaitUnderACapIsCharged(t *testing.T) {
	load := record.Load{Arrival: record.Constant, Concurrency: 2}
	res := run(t, Plan{Load: load, Sessions: spaced(0, 10*ms, times(5, session{First: takes(35)})...)}, 0)
	res.expect(t, sent, "0 10 35 45 70")
	res.expect(t, capped, "0 0 15 15 30")
}

func TestUsersJoinOneByOne(t *testing.T) {
	res := run(t, Plan{Load: record.Load{Concurrency: 3}, Joins: []time.Duration{0, 10 * ms, 20 * ms}, Sessions: list(times(6, session{First: takes(100)})...)}, 0)
	res.expect(t, sent, "0 10 20 100 110 120")
	res.expect(t, planned, "0 10 20 100 110 120")
	res.expect(t, func(r *record.Record) any { return r.Filling }, "true true true false false false")
}

func TestTailsHoldTheLoadUntilTheLastMeasuredRequestEnds(t *testing.T) {
	with := func(tail record.Request) result {
		sessions := slices.Concat([]session{{First: takes(100)}, {First: takes(10)}}, times(9, session{Purpose: record.Tail, First: tail}))
		return run(t, Plan{Load: record.Load{Concurrency: 2}, Sessions: list(sessions...)}, 0)
	}
	res := with(takes(40))
	res.expect(t, sent, "0 0 10 50 90")
	res.expect(t, round, "0 0 tail tail tail")
	res.expectEnd(t, 130*ms)

	res = with(takes(99999))
	res.expect(t, status, "ok ok cancelled")
	res.expectEnd(t, 100*ms+2*100*ms+time.Second)
}

func timed(users, milliseconds, rounds int) record.Load {
	return record.Load{Concurrency: users, DurationUS: int64(milliseconds) * 1000, Rounds: rounds}
}

func TestATimedLoopHasRoundsByTheClock(t *testing.T) {
	sessions := append([]session{{Purpose: record.Warmup, First: takes(70)}}, times(99, session{Round: 4, First: takes(30)})...)
	res := run(t, Plan{Load: timed(1, 100, 2), Sessions: list(sessions...)}, 0)
	res.expect(t, sent, "0 70 100 130 160")
	res.expect(t, round, "warmup 4 4 5 5")

	res = run(t, Plan{Load: timed(2, 50, 1), Sessions: list(append([]session{{First: takes(100)}}, times(99, session{First: takes(30)})...)...)}, 0)
	res.expect(t, sent, "0 0 30 60 90")
	res.expect(t, round, "0 0 0 tail tail")
}

func TestATimedLoopRestsAfterAFailure(t *testing.T) {
	run(t, Plan{Load: timed(1, 100, 1), Sessions: list(times(99, session{First: refused(0)})...)}, 0).expect(t, sent, "0 30 60 90")
}

func TestACountedLoopRestsOnlyWhileTheServerIsAway(t *testing.T) {
	for status, want := range map[int]string{400: "0 10 20", 500: "0 10 20", 502: "0 110 220", 503: "0 110 220", 504: "0 110 220"} {
		run(t, Plan{Load: record.Load{Concurrency: 1}, Sessions: list(times(3, session{First: failing(status)})...)}, 0).expect(t, sent, want)
	}
}

func TestTheDrain(t *testing.T) {
	for _, c := range []struct {
		load record.Load
		end  time.Duration
	}{{record.Load{Concurrency: 1}, 60 * ms}, {scheduled, 70 * ms}, {timed(1, 100, 1), 150 * ms}} {
		c.load.DrainUS = 50_000
		res := run(t, Plan{Load: c.load, Sessions: spaced(0, 20*ms, session{First: takes(10)}, session{First: takes(9999)})}, 0)
		res.expect(t, func(r *record.Record) any { return r.Error }, " "+ErrDrained.Error())
		res.expectEnd(t, c.end)
	}
}

// conversation is a session of these turns, each of which must have been given the last answer.
func conversation(t *testing.T, turns ...record.Request) session {
	return session{First: turns[0], Turns: len(turns), Next: func(last *record.Record, answer string) record.Request {
		if answer != "answer" {
			t.Errorf("the answer of turn %d is %q", last.Turn, answer)
		}
		return turns[last.Turn+1]
	}}
}

func after(think time.Duration, r record.Request) record.Request {
	r.Delay = think
	return r
}

func TestTurnsAndThinkTime(t *testing.T) {
	res := run(t, Plan{Load: record.Load{Concurrency: 1}, Sessions: list(
		conversation(t, takes(10), after(100*ms, takes(10)), takes(10)),
		conversation(t, after(5*ms, takes(10)), refused(0), takes(10)),
		session{First: takes(10)},
	)}, 0)
	res.expect(t, sent, "0 110 120 135 145 155")
	res.expect(t, planned, "0 110 120 135 145 155")
	res.expect(t, func(r *record.Record) any { return [3]int64{r.Seq, r.Session, int64(r.Turn)} }, "[0 0 0] [1 0 1] [2 0 2] [10 1 0] [11 1 1] [20 2 0]")
}

func TestThinkingDoesNotProlongATimedLoop(t *testing.T) {
	res := run(t, Plan{Load: timed(1, 100, 2), Sessions: list(conversation(t, takes(60), takes(10), after(time.Minute, takes(10))), session{First: takes(1)})}, 0)
	res.expect(t, round, "0 1")
	res.expectEnd(t, 100*ms)
}

func TestRetryAfterPausesAClosedLoop(t *testing.T) {
	with := func(load record.Load, pause int) result {
		return run(t, Plan{Load: load, Sessions: list(session{First: refused(pause)}, session{First: takes(30)}, session{First: takes(50)}, session{First: takes(50)})}, 0)
	}
	res := with(record.Load{Concurrency: 2}, 200)
	res.expect(t, sent, "0 0 210 210")
	res.expect(t, throttled, "0 0 200 180")
	with(record.Load{Concurrency: 2}, 3_000_000).expect(t, sent, "0 0 60010 60010")

	res = with(timed(2, 100, 1), 200)
	res.expect(t, sent, "0 0")
	res.expectEnd(t, 100*ms)
}

func TestAdmit(t *testing.T) {
	var asked, settled int
	res := run(t, Plan{
		Load: record.Load{Concurrency: 1}, Sessions: list(times(9, session{First: takes(10)})...),
		Admit: func(context.Context, *record.Request) (func(*record.Record), error) {
			asked++
			if asked == 3 {
				return nil, errors.New("the budget is spent")
			}
			time.Sleep(time.Duration(asked-1) * 7 * ms)
			return func(*record.Record) { settled++ }, nil
		},
	}, 0)
	res.expect(t, throttled, "0 7")
	if asked != 3 || settled != 2 {
		t.Errorf("Admit was asked %d times and told %d outcomes", asked, settled)
	}
}

func TestARequestThatWasHeldBackBelongsToTheRoundThatSentIt(t *testing.T) {
	res := run(t, Plan{
		Load: timed(1, 100, 10), Sessions: list(times(9, session{First: takes(1)})...),
		Admit: func(context.Context, *record.Request) (func(*record.Record), error) {
			time.Sleep(40 * ms)
			return nil, nil
		},
	}, 0)
	res.expect(t, sent, "40 81 122")
	res.expect(t, round, "4 8 tail")
}

func TestStoppingAtAnyMoment(t *testing.T) {
	large := takes(7)
	large.ReusableTokens = queueBytes / 3
	endless := func(yield func(session) bool) {
		s := conversation(t, large, after(3*ms, takes(4)), refused(5))
		for ; yield(s); s.At += 2 * ms {
			s.Seq += 3
		}
	}
	for _, load := range []record.Load{{Concurrency: 3}, timed(3, 1000, 2), scheduled, {Arrival: record.Poisson, Concurrency: 2}} {
		for stop := 3 * ms; stop < 60*ms; stop += ms {
			res := run(t, Plan{Load: load, Joins: []time.Duration{0, 5 * ms, 40 * ms}, Sessions: endless}, stop)
			if len(res.records) == 0 || res.took > stop {
				t.Errorf("%+v, stopped after %v, sent %d requests and took %v", load, stop, len(res.records), res.took)
			}
		}
	}
}

func TestNoSessions(t *testing.T) {
	run(t, Plan{Load: record.Load{Concurrency: 2}, Joins: []time.Duration{0, time.Minute}, Sessions: list()}, 0).expectEnd(t, 0)
}
