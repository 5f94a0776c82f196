package workfile

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// This file infers a session's graph from when its requests were made and what their prompts share.

// A call is a request as it was observed.
type call struct {
	Turn
	start, end time.Duration
	// think is the pause before it, where the file states one.
	think *time.Duration
	// ids stand for ever longer prefixes of its prompt, each for all before it too.
	ids []uint64
	// kin is the same for calls that are likely to be one agent's.
	kin string

	link    Link
	next    int // the same agent's next call, or none
	follows bool
	awaited bool
}

const (
	none = -1
	// lookBack is how many recent calls may be the one that a call continues.
	lookBack = 256
)

// A crew is the calls of the session itself, or of one sub-agent that the file marks. Several agents may hide in it.
type crew struct {
	calls []int
	// parent is the crew that starts it, after so many calls of its own.
	parent     *crew
	listedAt   int
	background bool
	// origin is the call that its first one follows.
	origin int
}

// A timeline is a session's calls. Each depends only on those listed before it, and each crew comes after its parent.
type timeline struct {
	calls []call
	crews []*crew
	// slack is by how much the rounding of times may make a call seem to overlap the one that it follows.
	slack time.Duration
	// loose is how many ids at the end of a prompt may differ in the one that continues it.
	loose  int
	agents int
}

func (tl *timeline) newCrew(parent *crew) *crew {
	c := &crew{parent: parent, origin: SessionStart}
	if parent != nil {
		c.listedAt = len(parent.calls)
	}
	tl.crews = append(tl.crews, c)
	return c
}

func (tl *timeline) addCall(to *crew, c call) error {
	if len(tl.calls) == maxTurns {
		return errTooManyTurns
	}
	c.next, c.link.After = none, SessionStart
	to.calls, tl.calls = append(to.calls, len(tl.calls)), append(tl.calls, c)
	return nil
}

// graph returns the calls as a graph, with pauses that count from the end of what each waits for.
func (tl *timeline) graph() []Turn {
	for _, c := range tl.crews {
		tl.findOrigin(c)
		tl.chain(c, tl.continues)
		tl.chain(c, tl.rewrites)
		tl.startAgents(c)
		tl.joinCrew(c)
	}
	turns, links := make([]Turn, len(tl.calls)), make([]Link, len(tl.calls))
	for _, crew := range tl.crews {
		for n, i := range crew.calls {
			c := &tl.calls[i]
			slices.Sort(c.link.Awaits)
			turns[i], links[i] = c.Turn, c.link
			if i > 0 {
				turns[i].Whole, turns[i].Delay = true, tl.pause(c, n > 0 && c.link.After == crew.calls[n-1])
			}
		}
	}
	setLinks(turns, links)
	return turns
}

// pause returns the wait before a call. A stated one counts from the call listed before, and so includes any sub-agent's work.
func (tl *timeline) pause(c *call, followsListed bool) time.Duration {
	since := tl.calls[0].start
	if c.link.After != SessionStart {
		since = tl.calls[c.link.After].end
	}
	for _, i := range c.link.Awaits {
		since = max(since, tl.calls[i].end)
	}
	gap := max(0, c.start-since)
	switch {
	case c.think == nil || !followsListed:
		return gap
	case len(c.link.Awaits) > 0:
		return min(gap, *c.think)
	}
	return *c.think
}

// over reports whether a call had ended when a later one started.
func (tl *timeline) over(earlier, later int) bool {
	a, b := &tl.calls[earlier], &tl.calls[later]
	return a.end <= b.start || a.start < b.start && a.end < b.start+tl.slack || later == earlier+1 && b.think != nil && *b.think > 0
}

func (tl *timeline) shared(earlier, later int) int {
	a, b := tl.calls[earlier].ids, tl.calls[later].ids
	return sort.Search(min(len(a), len(b)), func(i int) bool { return a[i] != b[i] })
}

// continues reports whether a prompt is an earlier one, grown.
func (tl *timeline) continues(earlier, later int) bool {
	had, has, shared := len(tl.calls[earlier].ids), len(tl.calls[later].ids), tl.shared(earlier, later)
	holdsAnswer := had > 0 && shared == had && has > had && tl.calls[earlier].start < tl.calls[later].start
	return holdsAnswer || had > 0 && shared >= had-min(tl.loose, had/2) && tl.over(earlier, later)
}

// rewrites reports whether a prompt keeps most of an earlier one. Single calls that merely resemble each other do not count.
func (tl *timeline) rewrites(earlier, later int) bool {
	a, b := &tl.calls[earlier], &tl.calls[later]
	return len(a.ids) > 0 && 4*tl.shared(earlier, later) >= 3*len(a.ids) && (a.follows || b.next != none) && tl.over(earlier, later)
}

// chain makes each call that follows none the next of the likeliest earlier one that fits and has no next.
func (tl *timeline) chain(crew *crew, fits func(earlier, later int) bool) {
	var open []int
	for _, i := range crew.calls {
		best, most := none, 0
		for n := len(open) - 1; n >= 0 && n >= len(open)-lookBack && !tl.calls[i].follows; n-- {
			if score := 2*tl.shared(open[n], i) + int(bit(tl.calls[open[n]].kin == tl.calls[i].kin)); score > most && fits(open[n], i) {
				best, most = n, score
			}
		}
		if best != none {
			tl.follow(open[best], i)
			open = slices.Delete(open, best, best+1)
		}
		if tl.calls[i].next == none {
			open = append(open, i)
		}
	}
}

func (tl *timeline) follow(earlier, later int) {
	tl.calls[earlier].next = later
	tl.calls[later].link.After, tl.calls[later].follows = earlier, true
}

func (tl *timeline) await(earlier, later int) {
	tl.calls[earlier].awaited = true
	tl.calls[later].link.Awaits = append(tl.calls[later].link.Awaits, earlier)
}

// startAgents places the calls whose prompts are new, and numbers the agents. Where the last call to end is one that
// nothing continues, the new prompt takes over from it, as after a compaction. Otherwise it starts a child.
func (tl *timeline) startAgents(crew *crew) {
	var firsts []int
	for n, i := range crew.calls {
		c := &tl.calls[i]
		if !c.follows {
			tl.place(i, crew.calls[max(0, n-lookBack):n], crew.origin)
		}
		if c.follows {
			c.link.Agent = tl.calls[c.link.After].link.Agent
			continue
		}
		c.link.Agent = tl.agents
		tl.agents++
		firsts = append(firsts, i)
	}
	for n := 1; n < len(firsts); n++ {
		parent := tl.calls[firsts[n]].link.After
		if parent == crew.origin {
			parent = firsts[0]
		}
		tl.joinChild(firsts[n], parent)
	}
}

func (tl *timeline) place(i int, recent []int, origin int) {
	c := &tl.calls[i]
	var finished []int // calls with which an agent's work ends
	latest, pausing := none, none
	for _, j := range recent {
		e := &tl.calls[j]
		if !tl.over(j, i) {
			continue
		}
		if latest == none || e.end >= tl.calls[latest].end {
			latest = j
		}
		if e.next == none && !e.awaited {
			finished = append(finished, j)
		} else if e.next > i && (pausing == none || e.link.Agent < tl.calls[pausing].link.Agent) {
			pausing = j
		}
	}
	switch {
	case slices.Contains(finished, latest):
		tl.takeOver(i, finished)
	case pausing != none:
		c.link.After = pausing
	case latest != none:
		c.link.After = latest
	default:
		c.link.After = origin
	}
}

// takeOver makes a call the next of one that has finished. Unless one of those is plainly its own agent's, it waits for them all.
func (tl *timeline) takeOver(i int, finished []int) {
	c := &tl.calls[i]
	own := slices.MinFunc(finished, func(a, b int) int {
		x, y := &tl.calls[a], &tl.calls[b]
		return cmp.Or(cmp.Compare(bit(y.kin == c.kin), bit(x.kin == c.kin)), x.link.Agent-y.link.Agent)
	})
	tl.follow(own, i)
	for _, j := range finished {
		if j != own && (tl.calls[own].kin != c.kin || tl.calls[j].kin == c.kin || tl.calls[j].link.Agent > tl.calls[own].link.Agent) {
			tl.await(j, i)
		}
	}
}

// joinChild has a parent wait for an unmarked child that ended during one of the parent's pauses.
func (tl *timeline) joinChild(first, parent int) {
	last := first
	for tl.calls[last].next != none {
		last = tl.calls[last].next
	}
	next := tl.calls[parent].next
	for next != none && (next < last || !tl.over(last, next)) {
		parent, next = next, tl.calls[next].next
	}
	if next != none && !tl.calls[last].awaited && tl.calls[parent].end <= tl.calls[last].end {
		tl.await(last, next)
	}
}

// findOrigin has a marked sub-agent follow the last of its parent's calls that is listed, and started, before it.
func (tl *timeline) findOrigin(c *crew) {
	if c.parent == nil {
		return
	}
	c.origin = c.parent.origin
	for _, i := range slices.Backward(c.parent.calls[:c.listedAt]) {
		if len(c.calls) == 0 || tl.calls[i].start <= tl.calls[c.calls[0]].start+tl.slack {
			c.origin = i
			return
		}
	}
}

// joinCrew has the parent's next call wait for a marked sub-agent.
func (tl *timeline) joinCrew(c *crew) {
	if c.parent == nil || c.background || c.listedAt == len(c.parent.calls) {
		return
	}
	join := c.parent.calls[c.listedAt]
	if c.origin != c.parent.origin {
		next := c.origin
		for next != none && next < join {
			next = tl.calls[next].next
		}
		join = max(join, next)
	}
	for _, i := range c.calls {
		if tl.calls[i].next == none && !tl.calls[i].awaited {
			tl.await(i, join)
		}
	}
}
