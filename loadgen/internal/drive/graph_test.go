package drive

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// A step is a turn of a graph in a test.
type step struct {
	record.Request
	record.Link
}

func following(turn int, pause time.Duration, r record.Request, awaits ...int) step {
	r.Delay = pause
	return step{r, record.Link{After: turn, Awaits: awaits}}
}

func graphOf(t *testing.T, first record.Request, later ...step) record.Session {
	s := record.Session{First: first, Turns: 1 + len(later), Links: []record.Link{{After: record.SessionStart}}}
	for _, l := range later {
		s.Links = append(s.Links, l.Link)
	}
	made := make([]atomic.Bool, s.Turns)
	s.Make = func(turn int, last *record.Record, answer string) record.Request {
		l := later[turn-1]
		fromStart := last == nil && answer == "" && l.After == record.SessionStart
		if made[turn].Swap(true) || !fromStart && (last.Turn != l.After || last.Status != record.OK || answer != "answer") {
			t.Errorf("turn %d, which follows %d, was made again, or from %+v and %q", turn, l.After, last, answer)
		}
		return l.Request
	}
	return s
}

func TestGraphHoldsOneSlotAndPausesAfterItsChildren(t *testing.T) {
	s := graphOf(t, takes(100),
		following(0, 10*ms, takes(50)),                  // a child
		following(1, 0, takes(300)),                     // its child
		following(1, 0, takes(20), 2),                   // its last turn
		following(0, 0, takes(2000)),                    // a child in the background
		following(0, 5*ms, takes(10)),                   // the parent goes on,
		following(5, 400*ms, takes(10), 3),              // and then waits
		following(record.SessionStart, 30*ms, takes(1))) // beside the first turn
	res := run(t, Plan{Load: record.Load{Concurrency: 1}, Sessions: list(s, record.Session{First: takes(1)})}, 0)
	res.expect(t, sent, "0 110 160 460 100 105 880 30 2100")
	res.expect(t, planned, "0 110 160 460 100 105 880 30 2100")
}

func TestFailureEndsOnlyWhatFollowsIt(t *testing.T) {
	s := graphOf(t, takes(100), following(0, 0, failing(500)), following(1, 0, takes(50)), following(0, 0, takes(30)), following(0, 7*ms, takes(1), 2, 3),
		following(6, 0, takes(1)), following(0, 0, takes(1), 99)) // links that name no earlier turn
	res := run(t, Plan{Load: record.Load{Concurrency: 1}, Sessions: list(s)}, 0)
	res.expect(t, func(r *record.Record) any { return fmt.Sprint(r.Turn, "/", r.Turns, "@", sent(r)) }, "0/7@0 1/7@100 3/7@100 4/7@137")
}

func TestChildThatTurnsTailDoesNotCutItsMeasuredSibling(t *testing.T) {
	s := graphOf(t, takes(10), following(0, 0, takes(9000)), following(0, 200*ms, takes(10)))
	res := run(t, Plan{Load: record.Load{Concurrency: 1, DurationUS: 100_000}, Sessions: list(s)}, 0)
	res.expect(t, round, "0 0 tail")
	res.expect(t, status, "ok ok ok")
}

func TestWaitUnderACapIsNotChargedToOtherTurns(t *testing.T) {
	s := graphOf(t, takes(10), following(record.SessionStart, 5*ms, takes(10)))
	res := run(t, Plan{Load: record.Load{Arrival: record.Trace, Concurrency: 1}, Sessions: list(record.Session{First: takes(100)}, s)}, 0)
	res.expect(t, planned, "0 0 105")
	res.expect(t, sent, "0 100 105")
}

func randomGraph(t *testing.T, rng *rand.Rand) (record.Session, []step) {
	steps := make([]step, 1+rng.IntN(10))
	for i := range steps {
		r := takes(1 + rng.IntN(400))
		if rng.IntN(8) == 0 {
			r = failing(500)
		}
		steps[i] = following(rng.IntN(i+1)-1, time.Duration(rng.IntN(2)*rng.IntN(600))*ms, r)
		for range min(i, rng.IntN(3)) {
			steps[i].Awaits = append(steps[i].Awaits, rng.IntN(i))
		}
	}
	return graphOf(t, steps[0].Request, steps[1:]...), steps
}

// The helper run checks that whatever is sent is emitted once. This checks that it is what the graph allows, and when.
func TestEveryTurnOfRandomGraphsIsSentOnceOrHasACause(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 17))
		sessions, steps := make([]record.Session, 6), make([][]step, 6)
		for i := range sessions {
			sessions[i], steps[i] = randomGraph(t, rng)
		}
		p := Plan{Load: record.Load{Concurrency: 1 + rng.IntN(3)}, Sessions: list(sessions...)}
		var stopAfter time.Duration
		var admitted atomic.Int64
		ending := []string{"plan", "plan", "stop", "drain", "cap"}[seed%5]
		switch ending {
		case "stop":
			stopAfter = time.Duration(1+rng.IntN(2000)) * ms
		case "drain":
			p.Load.DrainUS = int64(1+rng.IntN(500)) * 1000
		case "cap":
			most := int64(rng.IntN(12))
			p.Admit = func(context.Context, *record.Request) (func(*record.Record), error) {
				if admitted.Add(1) > most {
					return nil, errors.New("over the cap")
				}
				return func(*record.Record) {}, nil
			}
		}
		bySeq := map[int64]*record.Record{}
		for _, r := range run(t, p, stopAfter).records {
			if bySeq[r.Seq] != nil || r.Seq != 10*r.Session+int64(r.Turn) || r.Turn >= len(steps[r.Session]) {
				t.Fatalf("seed %d: request %d was sent twice, or never planned", seed, r.Seq)
			}
			bySeq[r.Seq] = r
		}
		var spans [][2]int64
		for i := range sessions {
			if first := bySeq[int64(10*i)]; first != nil {
				spans = append(spans, checkGraph(t, steps[i], first, bySeq, ending == "plan"))
			} else if ending == "plan" {
				t.Errorf("session %d never started", i)
			}
		}
		for _, s := range spans {
			beside := slices.DeleteFunc(slices.Clone(spans), func(o [2]int64) bool { return o[0] > s[0] || o[1] <= s[0] })
			if len(beside) > p.Load.Concurrency {
				t.Errorf("%d sessions were in progress at once, for %d users", len(beside), p.Load.Concurrency)
			}
		}
		if t.Failed() {
			t.Fatalf("seed %d, ended by the %s", seed, ending)
		}
	}
}

// checkGraph returns when the session's first request was sent, and when its last one ended.
func checkGraph(t *testing.T, steps []step, first *record.Record, bySeq map[int64]*record.Record, whole bool) [2]int64 {
	over := make([]int64, len(steps))
	span := [2]int64{first.SentUS, 0}
	for i, s := range steps {
		from, allowed := first.SentUS, true
		if s.After != record.SessionStart {
			parent := bySeq[first.Seq+int64(s.After)]
			from, allowed = over[s.After], parent != nil && parent.Status == record.OK
		}
		for _, awaited := range s.Awaits {
			from = max(from, over[awaited])
		}
		over[i] = from
		r := bySeq[first.Seq+int64(i)]
		if r != nil && !allowed || r == nil && allowed && whole {
			t.Errorf("turn %d of session %d: sent is %t, and allowed %t", i, first.Session, r != nil, allowed)
		}
		if r == nil {
			continue
		}
		if due := from + s.Delay.Microseconds(); i > 0 && (r.SentUS != due || r.PlannedUS != due) {
			t.Errorf("turn %d of session %d was due at %d, planned for %d and sent at %d", i, first.Session, due, r.PlannedUS, r.SentUS)
		}
		over[i] = r.SentUS + r.EndUS
		span[1] = max(span[1], over[i])
	}
	return span
}
