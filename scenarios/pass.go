package scenarios

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"
)

// A pass is one run through a phase's planned sessions. Rounds beyond the plan's make further passes, with
// the same lengths and new prompts, and so does a closed loop that only time bounds.
type pass struct {
	// rows is how many are taken from the source, and lastTurns how many turns of the last.
	rows      int64
	lastTurns int
	// sessions leaves out the rows that were skipped.
	sessions int64
	// clipped and skipped count requests.
	clipped, skipped int64
	// total sums asked and bound over the sessions, and has the greatest of the other fields.
	total size
	// session and firstTurn bound any one session, and its first request.
	session, firstTurn cost
	// shortest and longest span the synthetic texts, and are 0 if there are none.
	shortest, longest int
	// longestFirstTurn is the greatest InputTokens of a first turn.
	longestFirstTurn int
	// branches says that some session is a graph.
	branches bool
	// lastAt is the last arrival of a trace, and lastTurnAt when its last turn would start if answers took no time.
	lastAt, lastTurnAt time.Duration
	// head holds the first sessions, whose shapes the unmeasured requests borrow.
	head []row
	// pool holds the prompts of a warm phase.
	pool []row
}

// A goal says where a pass ends: when the one field that is set is reached, or else with the rows.
type goal struct {
	// requests and rows count skipped ones too, and sessions does not.
	requests, rows, sessions int64
}

// count returns the one field that is set, or 0.
func (g goal) count() int64 { return max(g.requests, g.rows, g.sessions) }

const (
	headRows  = 256
	headBytes = 8 << 20
)

var errAllSkipped = errors.New("all or nearly all prompts are too long for the model's context; try --too-long clip")

// survey walks through a pass without making any text. A nil fitter takes every row as it is.
func (d *design) survey(ctx context.Context, f *fitter) (*pass, error) {
	p := &pass{}
	g := d.goal
	var turns, headSize int64
	for r, err := range d.source.all(0) {
		if err == nil && p.rows%4096 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		p.lastTurns = len(r.Turns)
		if g.requests > 0 {
			p.lastTurns = int(min(int64(p.lastTurns), g.requests-turns))
		}
		copies := int64(1)
		if d.uniform && p.rows >= max(headRows, d.pool) {
			copies = g.count() - p.rows // All the others are the same as this one.
		}
		fitted, err := f.fitFirst(r, p.lastTurns)
		if err != nil {
			return nil, err
		}
		p.add(p.lastTurns, fitted, copies)
		if len(fitted.Turns) > 0 && len(p.head) < headRows && headSize < headBytes {
			p.head = append(p.head, fitted.row)
			headSize += fitted.bytes()
		}
		if len(fitted.Turns) > 0 && p.rows < d.pool {
			p.pool = append(p.pool, fitted.row)
		}
		p.rows += copies
		turns += copies * int64(p.lastTurns)
		if g.sessions > 0 && (p.rows > 100*g.sessions || p.rows >= g.sessions && p.sessions == 0) {
			return nil, errAllSkipped
		}
		if turns == g.requests || p.rows == g.rows || g.sessions > 0 && p.sessions == g.sessions {
			break
		}
	}
	switch {
	case p.rows == 0:
		return nil, errors.New("no request of the trace lies in the window")
	case p.sessions == 0:
		return nil, errAllSkipped
	}
	return p, nil
}

// add counts so many copies of a row that had some turns before it was fitted.
func (p *pass) add(turns int, r fitted, copies int64) {
	p.skipped += copies * int64(turns-len(r.Turns))
	p.clipped += copies * int64(r.clipped)
	if len(r.Turns) == 0 {
		return
	}
	s := r.size()
	p.sessions += copies
	p.total = size{
		asked:     p.total.asked.plus(s.asked.times(copies)),
		uncounted: p.total.uncounted || s.uncounted,
		bound:     p.total.bound.plus(s.bound.times(copies)),
		largest:   p.total.largest.atLeast(s.largest),
		context:   max(p.total.context, s.context),
	}
	p.lastAt, p.lastTurnAt = r.At, max(p.lastTurnAt, r.At+r.pauses())
	p.branches = p.branches || r.branches()
	p.session = p.session.atLeast(s.bound)
	if len(r.Turns) > 1 {
		s = r.firstTurn().size()
	}
	p.firstTurn = p.firstTurn.atLeast(s.bound)
	p.longestFirstTurn = max(p.longestFirstTurn, r.Turns[0].InputTokens)
	for _, t := range r.Turns {
		if t.Messages == nil {
			p.shortest = min(cmp.Or(p.shortest, t.InputTokens), t.InputTokens)
			p.longest = max(p.longest, t.InputTokens)
		}
	}
}

// fittedRows yields a surveyed pass's rows from an index on, less those that are skipped. The caller
// stops at the last session that it needs, so running out is an error.
func (d *design) fittedRows(p *pass, f *fitter, from int64) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		taken := from
		for r, err := range d.source.all(from) {
			turns := len(r.Turns)
			taken++
			if taken == p.rows {
				turns = min(turns, p.lastTurns)
			}
			var kept fitted
			if err == nil {
				kept, err = f.fitFirst(r, turns)
			}
			if (len(kept.Turns) > 0 || err != nil) && !yield(kept.row, err) {
				return
			}
		}
		yield(row{}, errRanOut)
	}
}

func (p *pass) requests() int64 { return p.total.asked.requests }

// conversations reports whether any session has a second turn.
func (p *pass) conversations() bool { return p.requests() > p.sessions }

// typical returns the first turn of median length among the first sessions.
func (p *pass) typical() row {
	rows := slices.SortedStableFunc(slices.Values(p.head), func(a, b row) int { return a.roughTokens() - b.roughTokens() })
	return rows[len(rows)/2].firstTurn()
}

// roughTokens is the length of the first prompt, at four bytes of text a token.
func (r row) roughTokens() int { return cmp.Or(textBytes(r.Turns[0])/4, r.Turns[0].InputTokens) }

// A slicing divides passes into rounds of nearly equal numbers of sessions.
type slicing struct {
	sessions, rounds int64
	// groupSize is the size of the groups of sessions that stay in one round.
	groupSize int64
}

// start returns the id of a round's first session.
func (s slicing) start(round int) int64 {
	passes, r := int64(round)/s.rounds, int64(round)%s.rounds
	return passes*s.sessions + ceilDiv(r*ceilDiv(s.sessions, s.groupSize), s.rounds)*s.groupSize
}

// round returns the round of a session.
func (s slicing) round(id int64) int {
	passes, i := id/s.sessions, id%s.sessions
	return int(passes*s.rounds + i/s.groupSize*s.rounds/ceilDiv(s.sessions, s.groupSize))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
