package scenarios

import (
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// subAgentTag sets the requests of a session's children apart in the report.
const subAgentTag = "sub-agent"

// A conversation makes a session's later turns, each from the one that it follows. It keeps a prompt only
// while a turn is still to follow it.
type conversation struct {
	w     *Workload
	plan  sessionPlan
	links []record.Link

	mu        sync.Mutex
	prompts   map[int]sentPrompt
	followers []int
	latest    int // the turn that next made
}

// A sentPrompt is what later turns take from an earlier one.
type sentPrompt struct {
	messages []record.Message
	draft    draft
}

// A draft is a synthetic text, with what it was written from. The next is written over it.
type draft struct {
	turn workfile.Turn
	seed promptSeed
	text string
}

// converse returns a session of several turns.
func (w *Workload) converse(s sessionPlan, purpose record.Purpose) record.Session {
	if len(s.reusable) < len(s.Turns) && slices.ContainsFunc(s.Turns[1:], func(t workfile.Turn) bool { return t.Whole }) {
		within := w.reusable(new(blockSet), s.row)
		copy(within, s.reusable)
		s.reusable = within
	}
	var first sentPrompt
	s.seed.draft = &first.draft
	out := w.single(s, purpose)
	s.seed.draft, first.messages = nil, out.First.Messages

	c := &conversation{w: w, plan: s, links: s.Links(), prompts: map[int]sentPrompt{0: first}, followers: make([]int, len(s.Turns))}
	for _, link := range c.links {
		if link.After != record.SessionStart {
			c.followers[link.After]++
		}
	}
	out.Turns = len(s.Turns)
	if s.branches() {
		out.Links, out.Make = c.links, c.request
	} else {
		out.Next = c.next
	}
	return out
}

func (c *conversation) next(last *record.Record, answer string) record.Request {
	c.latest = min(c.latest+1, len(c.plan.Turns)-1)
	return c.request(c.latest, last, answer)
}

func (c *conversation) request(turn int, last *record.Record, answer string) record.Request {
	w, s := c.w, c.plan
	prompt := c.take(c.links[turn].After)
	t := s.Turns[turn]
	words := s.own.words.Named("turn").At(s.index).At(int64(turn))
	var req record.Request
	if t.Carried > 0 && last != nil {
		req = w.carrying(t, s.Turns[c.links[turn].After], prompt.messages, last, answer)
	} else if s.fresh(turn) {
		s.seed.words, s.seed.label, s.seed.draft = words, uint64(words), &prompt.draft
		req = w.request(t, s.seed)
		if turn < len(s.reusable) {
			req.ReusableTokens = s.reusable[turn]
		}
		if last != nil && last.InputTokens != nil && w.repeats(s.row, turn) {
			req.ReusableTokens = max(req.ReusableTokens, *last.InputTokens)
		}
	} else {
		added := withPrefix("", t.Messages)
		if t.Messages == nil {
			text := w.text.Render(prose.Segment{Seed: uint64(words), End: max(1, w.sizer.BareWords(t.InputTokens))})
			added = []record.Message{{Role: "user", Content: text}}
		}
		req = w.withoutPrompt(t)
		req.Messages = slices.Concat(prompt.messages, withResults(last, answer, added, t.Messages == nil && t.Media == nil, turn))
		cached := last != nil && w.model(t) == w.model(s.Turns[c.links[turn].After]) // Each model has a cache of its own.
		if cached && last.InputTokens != nil {
			req.ReusableTokens = *last.InputTokens
		}
		if cached && last.OutputTokens != nil {
			req.CarriedTokens = max(*last.OutputTokens-last.HiddenTokens, 0)
		}
	}
	w.complete(&req, c.plan, turn, record.Measure)
	prompt.messages = req.Messages
	c.keep(turn, prompt)

	req.Tags = append(req.Tags, s.tags...)
	if c.links[turn].Agent != 0 {
		req.Tags = append(req.Tags, subAgentTag)
	}
	w.addPauseAndCancel(&req, s, turn)
	return req
}

// take returns a turn's prompt for one of its followers.
func (c *conversation) take(turn int) sentPrompt {
	if turn == record.SessionStart {
		return sentPrompt{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	prompt := c.prompts[turn]
	c.followers[turn]--
	if c.followers[turn] == 0 {
		delete(c.prompts, turn)
	}
	return prompt
}

func (c *conversation) keep(turn int, prompt sentPrompt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.followers[turn] > 0 {
		c.prompts[turn] = prompt
	}
}

// fresh reports whether a turn gives its whole prompt, and not an addition to the history of the one that it follows.
func (r row) fresh(turn int) bool { return r.Turns[turn].Whole || r.After(turn) == record.SessionStart }

// branches reports whether the row is more than a chain of turns.
func (r row) branches() bool {
	for i, t := range r.Turns {
		if l := t.Link; l != nil && (l.After != i-1 || l.Awaits != nil || l.Agent != 0) {
			return true
		}
	}
	return false
}

// pauses returns the longest that any turn waits in all, from the end of the first.
func (r row) pauses() (longest time.Duration) {
	if len(r.Turns) == 1 {
		return 0
	}
	starts := make([]time.Duration, len(r.Turns))
	for i := 1; i < len(r.Turns); i++ {
		if after := r.After(i); after != record.SessionStart {
			starts[i] = starts[after]
		}
		if link := r.Turns[i].Link; link != nil {
			for _, awaited := range link.Awaits {
				starts[i] = max(starts[i], starts[awaited])
			}
		}
		starts[i] = min(starts[i]+r.Turns[i].Delay, longestPhase)
		longest = max(longest, starts[i])
	}
	return longest
}

// A trail holds a value for each turn of a row, for the turns that follow it.
type trail[T any] struct {
	row  row
	last T
	all  []T // nil in a chain, which needs only the last
}

func newTrail[T any](r row) trail[T] {
	t := trail[T]{row: r}
	if r.branches() {
		t.all = make([]T, len(r.Turns))
	}
	return t
}

// before returns the value of the turn that this one follows, or zero where there is none.
func (t *trail[T]) before(turn int) (v T) {
	switch after := t.row.After(turn); {
	case after == record.SessionStart:
		return v
	case t.all != nil:
		return t.all[after]
	}
	return t.last
}

func (t *trail[T]) set(turn int, v T) {
	t.last = v
	if t.all != nil {
		t.all[turn] = v
	}
}
