package scenarios

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// A lap is one pass over a phase's planned sessions. Rounds beyond the plan's make further laps, with
// the same lengths and new prompts, and so does a closed loop that only time bounds.
type lap struct {
	// rows is how many are taken from the deck, and lastTurns how many turns of the last.
	rows      int64
	lastTurns int
	// sessions leaves out the rows that were skipped.
	sessions int64
	// clipped and skipped count requests.
	clipped, skipped int64
	// total sums asked and bound over the sessions, and has the greatest of the other fields.
	total size
	// session and opener bound any one session, and its first request.
	session, opener cost
	// shortest and longest span the synthetic texts, and are 0 if there are none.
	shortest, longest int
	// longestOpener is the longest among first turns.
	longestOpener int
	// lastAt is the last arrival of a trace.
	lastAt time.Duration
	// head holds the first sessions, whose shapes the unmeasured requests borrow.
	head []row
	// pool holds the prompts of a warm phase.
	pool []row
	// lossy says that some message has fields that only the chat route sends.
	lossy bool
}

// A goal says where a lap ends: at the first of its fields that is set and reached, or with the deck.
type goal struct {
	// requests and rows count skipped ones too, and sessions does not.
	requests, rows, sessions int64
}

const (
	headRows  = 256
	headBytes = 8 << 20
)

var errAllSkipped = errors.New("all or nearly all prompts are too long for the model's context; try --too-long clip")

// survey walks through a lap without making any text. A nil fitter takes every row as it is.
func (d *design) survey(ctx context.Context, f *fitter) (*lap, error) {
	l, g := &lap{}, d.goal
	var turns, kept int64
	for r, err := range d.deck(0) {
		if err == nil && l.rows%4096 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		l.lastTurns = len(r.Turns)
		if g.requests > 0 {
			l.lastTurns = int(min(int64(l.lastTurns), g.requests-turns))
		}
		copies := int64(1)
		if d.uniform && l.rows >= max(headRows, d.pool) {
			copies = max(g.requests, g.rows, g.sessions) - l.rows
		}
		fitted, err := f.fitFirst(r, l.lastTurns)
		if err != nil {
			return nil, err
		}
		l.add(l.lastTurns, fitted, copies)
		if len(fitted.Turns) > 0 && len(l.head) < headRows && kept < headBytes {
			l.head, kept = append(l.head, fitted.row), kept+fitted.bytes()
		}
		if len(fitted.Turns) > 0 && l.rows < d.pool {
			l.pool = append(l.pool, fitted.row)
		}
		l.rows, turns = l.rows+copies, turns+copies*int64(l.lastTurns)
		if g.sessions > 0 && (l.rows > 100*g.sessions || l.rows >= g.sessions && l.sessions == 0) {
			return nil, errAllSkipped
		}
		if turns == g.requests || l.rows == g.rows || g.sessions > 0 && l.sessions == g.sessions {
			break
		}
	}
	switch {
	case l.rows == 0:
		return nil, errors.New("no request of the trace lies in the window")
	case l.sessions == 0:
		return nil, errAllSkipped
	}
	return l, nil
}

// add counts so many copies of a row that had some turns before it was fitted.
func (l *lap) add(turns int, r fitted, copies int64) {
	l.skipped += copies * int64(turns-len(r.Turns))
	l.clipped += copies * int64(r.clipped)
	if len(r.Turns) == 0 {
		return
	}
	s := r.size()
	l.sessions += copies
	l.total = size{
		asked:     l.total.asked.plus(s.asked.times(copies)),
		uncounted: l.total.uncounted || s.uncounted,
		bound:     l.total.bound.plus(s.bound.times(copies)),
		largest:   l.total.largest.atLeast(s.largest),
		context:   max(l.total.context, s.context),
	}
	l.session, l.lastAt = l.session.atLeast(s.bound), r.At
	if len(r.Turns) > 1 {
		s = r.opener().size()
	}
	l.opener, l.longestOpener = l.opener.atLeast(s.bound), max(l.longestOpener, r.Turns[0].InputTokens)
	for _, t := range r.Turns {
		if t.Messages == nil {
			l.shortest, l.longest = min(cmp.Or(l.shortest, t.InputTokens), t.InputTokens), max(l.longest, t.InputTokens)
		}
		for _, m := range t.Messages {
			l.lossy = l.lossy || len(m.Extra) > 0
		}
	}
}

func (l *lap) requests() int64 { return l.total.asked.requests }

// conversations reports whether any session has a second turn.
func (l *lap) conversations() bool { return l.requests() > l.sessions }

// typical returns the first turn of median length among the first sessions.
func (l *lap) typical() row {
	length := func(r row) int { return cmp.Or(textBytes(r.Turns[0])/4, r.Turns[0].InputTokens) }
	rows := slices.SortedStableFunc(slices.Values(l.head), func(a, b row) int { return length(a) - length(b) })
	return rows[len(rows)/2].opener()
}

// A slicing divides laps into rounds of nearly equal numbers of sessions.
type slicing struct {
	sessions, rounds int64
	// grain is the size of the groups of sessions that stay in one round.
	grain int64
}

func newSlicing(sessions int64, rounds int, grain int64) slicing {
	return slicing{sessions, min(int64(rounds), ceilDiv(sessions, grain)), grain}
}

// start returns the id of a round's first session.
func (s slicing) start(round int) int64 {
	laps, r := int64(round)/s.rounds, int64(round)%s.rounds
	return laps*s.sessions + ceilDiv(r*ceilDiv(s.sessions, s.grain), s.rounds)*s.grain
}

// round returns the round of a session.
func (s slicing) round(id int64) int {
	laps, i := id/s.sessions, id%s.sessions
	return int(laps*s.rounds + i/s.grain*s.rounds/ceilDiv(s.sessions, s.grain))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
