package recorder

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file finds the turn that a request follows.

const (
	// A session is continued as a new one before it passes the limits of a workload file.
	mostTurns, mostSessionBytes, longestPause = 10_000, 24 << 20, 7 * 24 * time.Hour
	// overlap lets a client act on an answer while the last frames of its stream are still to come.
	overlap = 50 * time.Millisecond
	// leastGrowth keeps "question 12" from passing for "question 1" grown.
	leastGrowth = templateBytes
	// mostAlike is the number of turns with one and the same prompt that are remembered.
	mostAlike = 512
)

type session struct {
	id                   string
	turns, agents, bytes int
}

// An agent is one line of turns in a session. The session's own has the number 0.
type agent struct {
	session *session
	number  int
	last    *turn
}

type turn struct {
	agent  *agent
	number int
	end    time.Time
	// calls says that the answer called a tool, and windows is how much of it is remembered.
	calls   bool
	windows int
	// children are the sub-agents that the answer started.
	children []*agent
	// prompt and answer are its lengths, the answer's without reasoning.
	prompt, answer int
}

func (t *turn) isLast() bool { return t.agent.last == t }

func (t *turn) overBy(start time.Time) bool { return !t.end.After(start.Add(overlap)) }

// A kinship is how a request stands to the turn that it follows.
type kinship int

const (
	opens kinship = iota
	continues
	forks
	spawned
)

// A link places a request. Nothing is changed until it is kept.
type link struct {
	kinship
	after  *turn
	awaits []*turn
	// answered says that the prompt is that of the turn before, its answer, and then more.
	answered bool
}

type sessions struct {
	// name keeps the sessions of two recordings apart in one file.
	name   string
	opened int
	// ends holds turns by the hash of their prompts, the oldest first.
	ends   recent[[]*turn]
	quotes quotes
}

func newSessions(giveWay func()) *sessions {
	return &sessions{
		name: strings.ToLower(rand.Text()[:6]),
		ends: recent[[]*turn]{generation: 1 << 14}, quotes: quotes{recent[*turn]{generation: 1 << 18}, giveWay},
	}
}

// find places a request that began at start, and will take up so many bytes of the file.
func (s *sessions) find(m *match, messages []message, start time.Time, size int) link {
	l := s.follows(m, messages, start)
	if l.after == nil {
		return l
	}
	if in := l.after.agent.session; in.turns >= mostTurns || in.bytes+size > mostSessionBytes || start.Sub(l.after.end) > longestPause {
		return link{}
	}
	for _, child := range l.after.children {
		if l.kinship == continues && !child.last.end.After(start) {
			l.awaits = append(l.awaits, child.last)
		}
	}
	return l
}

func (s *sessions) follows(m *match, messages []message, start time.Time) link {
	answer := lastAnswer(messages)
	quoted, windows := s.quotes.find(answer)
	if quoted != nil && (2*windows < quoted.windows || !quoted.overBy(start)) {
		quoted = nil
	}
	grown := s.grownFrom(m, start, quoted)
	// An application that drops or rewrites old messages still sends the latest answer.
	rewritten := quoted != nil && quoted != grown.after && quoted.isLast() && (grown.after == nil || grown.after.agent == quoted.agent)
	switch {
	case rewritten:
		return link{kinship: continues, after: quoted}
	case grown.after != nil || answer != nil:
		return grown
	}
	return s.startedBy(m, start)
}

// lastAnswer returns the text of the last messages that the assistant wrote in a row, or nil.
func lastAnswer(messages []message) (text []byte) {
	for _, m := range slices.Backward(messages) {
		if m.role == assistant {
			text = slices.Concat(m.text, text)
		} else if text != nil {
			break
		}
	}
	return text
}

// grownFrom finds the longest earlier prompt with which this one starts. Of several that are alike it takes the
// one whose answer is quoted, or else the latest that nothing has followed yet.
func (s *sessions) grownFrom(m *match, start time.Time, quoted *turn) link {
	for _, p := range slices.Backward(m.hashes) {
		alike, _ := s.ends.get(p.hash)
		if m.whole().end-p.bytes < leastGrowth {
			continue
		}
		var best *turn
		rank := func(t *turn) int { return 1 + bit(t == quoted) + 2*bit(t.isLast()) }
		for _, t := range alike {
			if t.overBy(start) && (best == nil || rank(t) >= rank(best)) {
				best = t
			}
		}
		if best != nil && best.isLast() {
			return link{kinship: continues, after: best, answered: p.answered}
		} else if best != nil {
			return link{kinship: forks, after: best, answered: p.answered}
		}
	}
	return link{}
}

// startedBy places a prompt with no history by what is new in it. A sub-agent's has the task from a call of a
// tool, and a compacted one has most of the summary that was the last answer.
func (s *sessions) startedBy(m *match, start time.Time) link {
	var fresh []byte
	for _, p := range m.pieces[m.known:] {
		fresh = append(fresh, p.text...)
	}
	switch t, windows := s.quotes.find(fresh); {
	case windows < 2 || !t.overBy(start):
	case t.calls:
		return link{kinship: spawned, after: t}
	case 2*windows < t.windows:
	case t.isLast():
		return link{kinship: continues, after: t}
	default:
		return link{kinship: forks, after: t}
	}
	return link{}
}

// next returns the turn that a request would be.
func (s *sessions) next(l link) *turn {
	if l.kinship == opens {
		return &turn{agent: &agent{session: &session{id: fmt.Sprintf("%s-%d", s.name, s.opened+1)}}}
	}
	t := &turn{agent: l.after.agent, number: l.after.agent.session.turns}
	if l.kinship != continues {
		t.agent = &agent{session: t.agent.session, number: t.agent.session.agents + 1}
	}
	return t
}

// keep adds a turn once it is in the file, so that no row names one that was lost.
func (s *sessions) keep(t *turn, l link, prompt uint64, answer []byte, size int) {
	in := t.agent.session
	in.turns, in.agents, in.bytes = in.turns+1, max(in.agents, t.agent.number), in.bytes+size
	t.agent.last = t
	switch l.kinship {
	case opens:
		s.opened++
	case spawned:
		l.after.children = append(l.after.children, t.agent)
	}
	alike, _ := s.ends.get(prompt)
	s.ends.put(prompt, append(alike[max(0, len(alike)+1-mostAlike):], t))
	s.quotes.add(t, answer)
}

// pause returns the time from the end of all that a request waited for.
func (l link) pause(start time.Time) time.Duration {
	wait := start.Sub(l.after.end)
	for _, t := range l.awaits {
		wait = min(wait, start.Sub(t.end))
	}
	return max(0, wait)
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
