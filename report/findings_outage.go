package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

const (
	// Records are written nearly in the order of their ending. Holding some back and sorting them makes the order exact.
	reorderUS, mostHeld = 2_000_000, 1 << 13
	// Fewer failures in a row, or a shorter spell in which the server could still be reached, come by chance.
	leastOutageFailures, leastOutageUS = 3, 1_000_000
	mostOutagesNamed                   = 5
)

// A spell is a stretch of the run's time, and the failures in it.
type spell struct {
	fromUS, toUS, failures int64
	unreachable            bool
}

func (s *spell) length() int64 { return s.toUS - s.fromUS }

func (s *spell) join(o spell) {
	if s.failures == 0 {
		*s = o
		return
	}
	*s = spell{min(s.fromUS, o.fromUS), max(s.toUS, o.toUS), s.failures + o.failures, s.unreachable || o.unreachable}
}

// ending returns the spell of one request, which has no failures if it succeeded. One that was given
// up for the server's silence had been failing since the server was last heard.
func ending(r *record.Record) spell {
	end := r.SentUS + r.EndUS
	s := spell{fromUS: end, toUS: end, failures: one(r.Status != record.OK), unreachable: r.Status == record.NoConnect}
	switch {
	case r.Unwritten:
		s.fromUS -= r.Lag.ConnectUS
	case r.Status == record.Stalled && len(r.ChunksUS) > 0:
		s.fromUS = r.SentUS + r.ChunksUS[len(r.ChunksUS)-1]
	case r.Status == record.Stalled:
		s.fromUS = r.SentUS
	}
	return s
}

// A failureTimes finds when a phase's requests failed.
type failureTimes struct {
	// byCause has the measured requests, as Phase.Failures does.
	byCause map[record.Status]spell

	held     []spell // by toUS
	lastOKUS int64
	current  spell
	longest  []spell
	outages  int
}

func (f *failureTimes) add(r *record.Record) {
	if !inLoad(r) || r.Status == record.Cancelled {
		return
	}
	s := ending(r)
	if r.Measured && s.failures > 0 {
		all := f.byCause[r.Status]
		all.join(s)
		f.byCause[r.Status] = all
	}
	if r.Status == record.ClientLimit || r.Status == record.RateLimited {
		return // neither says that the server was down
	}
	i, _ := slices.BinarySearchFunc(f.held, s.toUS+1, func(h spell, us int64) int { return cmp.Compare(h.toUS, us) })
	f.held = slices.Insert(f.held, i, s)
	for len(f.held) > mostHeld || len(f.held) > 1 && f.held[0].toUS < s.toUS-reorderUS {
		f.pass(f.held[0])
		f.held = f.held[1:]
	}
}

// pass takes the endings in order. A success ends an outage.
func (f *failureTimes) pass(s spell) {
	if s.failures == 0 {
		f.endSpell()
		f.lastOKUS = max(f.lastOKUS, s.toUS)
	} else if s.toUS >= f.lastOKUS {
		s.fromUS = max(s.fromUS, f.lastOKUS)
		f.current.join(s)
	}
}

func (f *failureTimes) endSpell() {
	if s := f.current; s.failures >= leastOutageFailures && (s.unreachable || s.length() >= leastOutageUS) {
		f.outages++
		f.longest = append(f.longest, s)
		slices.SortStableFunc(f.longest, func(a, b spell) int { return cmp.Compare(b.length(), a.length()) })
		f.longest = f.longest[:min(len(f.longest), mostOutagesNamed)]
	}
	f.current = spell{}
}

// close is called once every record is in.
func (f *failureTimes) close() {
	for _, s := range f.held {
		f.pass(s)
	}
	f.held = nil
	f.endSpell()
	slices.SortFunc(f.longest, func(a, b spell) int { return cmp.Compare(a.fromUS, b.fromUS) })
}

func (f *failureTimes) findings(n *notes) {
	if f.outages == 0 {
		return
	}
	named := words.Each(f.longest, func(s spell) string {
		return fmt.Sprintf("%s (%s, %d failures)", n.when(s), words.Span(s.length()), s.failures)
	})
	times := words.List(named, "and")
	if f.outages > len(named) {
		times = fmt.Sprintf("in %d spells, the longest %s", f.outages, times)
	}
	if f.lastOKUS <= f.longest[len(f.longest)-1].fromUS {
		times += ", and the phase ended before any did"
	}
	n.add("outage", "Requests failed and none succeeded %s. The times are the client's, and the counts include unmeasured requests. Look there in the server's log.", times)
}

// when gives a spell's time of day, as a server's log would have it.
func (n *notes) when(s spell) string {
	const day, clock = "2006-01-02 ", "15:04:05.000"
	at := func(us int64) time.Time { return n.started.Add(time.Duration(us) * time.Microsecond).UTC() }
	from, to := at(s.fromUS), at(s.toUS)
	switch {
	case from.Format(day+clock) == to.Format(day+clock):
		return "at " + from.Format(day+clock) + " UTC"
	case from.Format(day) == to.Format(day):
		return "from " + from.Format(day+clock) + " to " + to.Format(clock) + " UTC"
	}
	return "from " + from.Format(day+clock) + " to " + to.Format(day+clock) + " UTC"
}

// A pause is a gap between chunks of a second or more, in a phase whose median gap is far shorter.
const leastPauseUS, pauseToMedian = 1_000_000, 10

// pauses finds where answers stood still and then went on, which no failure shows.
type pauses struct {
	requests int64
	longest  spell
}

func (p *pauses) add(r *record.Record) {
	var own spell
	for i := 1; i < len(r.ChunksUS); i++ {
		from, to := r.ChunksUS[i-1], r.ChunksUS[i]
		if to-from < leastPauseUS {
			continue
		}
		for _, d := range r.Doubts { // the client's own lateness is not the server's silence
			if d.Chunk == i {
				to -= d.US
			}
		}
		if to-from > own.length() {
			own = spell{fromUS: r.SentUS + from, toUS: r.SentUS + to}
		}
	}
	if own.length() >= leastPauseUS {
		p.requests++
		if own.length() > p.longest.length() {
			p.longest = own
		}
	}
}

func (p *pauses) findings(n *notes, phase *Phase) {
	if p.requests > 0 && ms(p.longest.length()) > pauseToMedian**phase.ChunkGap.P50 {
		n.add("stream-paused", "In %s the answer stood still for a second or more and then went on, at worst for %s %s. The latencies include that. Look there in the server's log.",
			outOf(p.requests, phase.Requests.OK), words.Span(p.longest.length()), n.when(p.longest))
	}
}
