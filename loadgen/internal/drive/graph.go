package drive

import (
	"time"

	"github.com/assay/assay/loadgen/record"
)

// A graph knows which of a session's turns may start. It is not safe for concurrent use.
type graph struct {
	nodes []node
	// atStart lists the turns, other than the first, that wait only for the session to start.
	atStart []int
}

type node struct {
	// waiting counts the turns that are still to end before this one, and waiters lists those that count this one.
	waiting int
	waiters []int
	after   int
	// followed says that some turn needs this one's answer.
	followed bool
	// from is the latest end of a turn that it waited for.
	from time.Time
	// reply is set once the turn that it follows has succeeded.
	reply *reply
}

// A reply is what a turn is made from. That of the session's start is empty.
type reply struct {
	record *record.Record
	answer string
}

// A start is a turn that has nothing left to wait for but its own pause.
type start struct {
	index int
	from  time.Time
	reply
}

// newGraph takes a session without links for a chain. A turn whose link names no earlier one never starts.
func newGraph(s *record.Session, begun time.Time) *graph {
	g := &graph{nodes: make([]node, turnsOf(s))}
	for i := 1; i < len(g.nodes); i++ {
		link := record.Link{After: i - 1}
		if s.Links != nil {
			link = s.Links[i]
		}
		n := &g.nodes[i]
		n.after = link.After
		wait := func(earlier int) {
			n.waiting++
			if 0 <= earlier && earlier < i {
				g.nodes[earlier].waiters = append(g.nodes[earlier].waiters, i)
				g.nodes[earlier].followed = g.nodes[earlier].followed || earlier == link.After
			}
		}
		if link.After == record.SessionStart {
			n.from, n.reply = begun, &reply{}
		} else {
			wait(link.After)
		}
		for _, earlier := range link.Awaits {
			wait(earlier)
		}
		if n.waiting == 0 {
			g.atStart = append(g.atStart, i)
		}
	}
	return g
}

func turnsOf(s *record.Session) int {
	if s.Links != nil {
		return max(len(s.Links), 1)
	}
	return max(s.Turns, 1)
}

// take hands a turn's reply over, so that the graph does not hold answers that have been used.
func (g *graph) take(i int) start {
	n := &g.nodes[i]
	s := start{i, n.from, *n.reply}
	n.reply = nil
	return s
}

// end notes that a turn is over, with a nil reply unless it succeeded, and returns the turns that may now start.
// A turn that can never be sent is over as soon as it could have started.
func (g *graph) end(turn int, at time.Time, got *reply) (ready []start) {
	for over := []int{turn}; len(over) > 0; over = over[1:] {
		for _, i := range g.nodes[over[0]].waiters {
			n := &g.nodes[i]
			if at.After(n.from) {
				n.from = at
			}
			if n.after == turn {
				n.reply = got
			}
			n.waiting--
			switch {
			case n.waiting > 0:
			case n.reply == nil:
				over = append(over, i)
			default:
				ready = append(ready, g.take(i))
			}
		}
	}
	return ready
}
