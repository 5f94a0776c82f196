package workfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// This file joins sessions that start one another, wherever in the file they lie, into one row.

// A branch says that one session starts another.
type branch struct {
	Parent, Child string
	// After is the parent's turn whose end starts the child, or SessionStart. Join is the turn that waits for it, or 0.
	After, Join int
	// Fork says that the child adds to the parent's history, and Final that the parent ends there.
	Fork, Final bool
	// A parent without turns starts its children in rounds, each a Delay after the one before has ended.
	Round int
	Delay time.Duration

	line int
}

// namedParent reads the fields by which a row names the session and the turn that started its own.
func (b *builder) namedParent(r *record, v *values) (err error) {
	if v.find("parent_session_id") == nil || v.find("parent_turn") == nil {
		return nil
	}
	link := branch{Parent: string(v.use("parent_session_id").b), Child: r.session}
	if r.session == "" {
		return errors.New("a row with a parent_session_id needs a session_id")
	}
	if link.After, err = turnNumber(v.use("parent_turn"), SessionStart); err != nil {
		return err
	}
	if c := v.use("join_turn"); c.name != nil {
		if link.Join, err = turnNumber(c, max(link.After, 0)+1); err != nil {
			return err
		}
	}
	link.Fork = !v.says("fork", "false") && v.says("fork", "true")
	r.part = cmp.Or(r.part, &part{})
	r.part.Branches = append(r.part.Branches, link)
	r.agents = true
	return nil
}

// A lineage knows who starts whom. It is all of a file that stays in memory.
type lineage struct {
	parents  map[string][]parent
	children []string // in file order
	links    int
}

type parent struct {
	session string
	line    int
}

var errTooManyLinks = fmt.Errorf("sessions start others more than the limit of %d times; split the file", maxLinks)

func (l *lineage) add(r *record) error {
	for _, b := range r.part.Branches {
		known := l.parents[b.Child]
		if len(known) > 0 && known[len(known)-1].session == b.Parent {
			continue
		}
		l.links++
		if l.links > maxLinks {
			return textfile.At(r.line, errTooManyLinks)
		}
		if l.parents == nil {
			l.parents = map[string][]parent{}
		}
		if known == nil {
			l.children = append(l.children, b.Child)
		}
		l.parents[b.Child] = append(known, parent{b.Parent, r.line})
	}
	return nil
}

// roots returns, for each session that another starts, those of its ancestors that nobody starts.
func (l *lineage) roots() (map[string][]string, error) {
	roots := map[string][]string{}
	total := 0
	var find func(path []string) error
	find = func(path []string) error {
		child := path[len(path)-1]
		var own []string
		for _, p := range l.parents[child] {
			switch again := slices.Index(path, p.session); {
			case l.parents[p.session] == nil:
				own = append(own, p.session)
			case again >= 0:
				cycle := append(slices.Clone(path[again:]), p.session)
				slices.Reverse(cycle)
				return textfile.Errorf(p.line, "the sessions form a cycle, and would never end: %s", strings.Join(words.Each(cycle, words.Quote), " starts "))
			case len(path) > maxDepth:
				return textfile.At(p.line, errTooDeep)
			case roots[p.session] == nil:
				if err := find(append(path, p.session)); err != nil {
					return err
				}
			}
			if own = append(own, roots[p.session]...); total+len(own) > maxLinks {
				return textfile.At(p.line, errTooManyLinks)
			}
		}
		slices.Sort(own)
		roots[child] = slices.Compact(own)
		total += len(own)
		return nil
	}
	for _, child := range l.children {
		if roots[child] == nil {
			if err := find([]string{child}); err != nil {
				return nil, err
			}
		}
	}
	return roots, nil
}

// A family is a session and all that it starts.
type family struct {
	members  map[string]*session
	branches map[string][]branch // by parent, in the order of its turns
	unit     time.Duration

	// The graph so far.
	turns                []Turn
	links                []Link
	agents, size, awaits int
}

// A start says when a session's first turn is due.
type start struct {
	after  int
	awaits []int
	delay  time.Duration
	fork   bool
}

// graphOf returns the turns of a root and of its descendants, each child's straight after the turn that starts it.
func (s *settings) graphOf(root *session, members []*session) ([]Turn, error) {
	f := family{members: map[string]*session{}, branches: map[string][]branch{}, unit: s.unit}
	for _, se := range members {
		f.members[se.name] = se
		for _, b := range se.branches {
			f.branches[b.Parent] = append(f.branches[b.Parent], b)
		}
	}
	for _, list := range f.branches {
		slices.SortStableFunc(list, func(a, b branch) int { return a.After - b.After })
	}
	if _, err := f.add(root, start{after: SessionStart}, 0); err != nil {
		return nil, textfile.At(root.first.line, err)
	}
	setLinks(f.turns, f.links)
	return f.turns, nil
}

// add appends a session and its descendants, and returns the turns with whose end it is over.
func (f *family) add(se *session, from start, depth int) (ends []int, err error) {
	turns, branches := se.first.turns, f.branches[se.name]
	switch f.size += se.size; {
	case depth > maxDepth:
		return nil, errTooDeep
	case f.size > maxSession:
		return nil, errSessionSize
	case len(turns) == 0:
		return f.addRounds(branches, from, depth)
	}
	if err := checkBranches(branches, len(turns)); err != nil {
		return nil, err
	}
	link := Link{After: from.after, Agent: f.agents}
	f.agents++
	awaits := map[int][]int{0: from.awaits}
	for i, t := range turns {
		if i == 0 {
			t.Delay += from.delay
			t.Whole = t.Whole || !from.fork || from.after == SessionStart
		}
		link.Awaits = awaits[i]
		if err := f.addTurn(t, link, se.kind == dagSession); err != nil {
			return nil, err
		}
		link.After = len(f.turns) - 1
		ends = []int{link.After}
		for ; len(branches) > 0 && branches[0].After <= i; branches = branches[1:] {
			b := branches[0]
			next := start{after: link.After, fork: b.Fork}
			if b.After == SessionStart {
				next = start{after: from.after, awaits: from.awaits, delay: from.delay}
			}
			childEnds, err := f.addChild(b, next, depth)
			if err != nil {
				return nil, err
			}
			if b.Join > 0 {
				awaits[b.Join] = append(awaits[b.Join], childEnds...)
			} else if b.Final {
				ends = append(ends, childEnds...)
			}
		}
	}
	return ends, nil
}

func (f *family) addTurn(t Turn, link Link, keepsTools bool) (err error) {
	switch f.awaits += len(link.Awaits); {
	case len(f.turns) == maxTurns:
		return errTooManyTurns
	case f.awaits > maxLinks:
		return fmt.Errorf("the session's turns wait for others more than the limit of %d times", maxLinks)
	case keepsTools && !t.Whole:
		t.Extra, err = withTools(t.Extra, f.turns[link.After].Extra)
	}
	f.turns, f.links = append(f.turns, t), append(f.links, link)
	return err
}

func (f *family) addChild(b branch, from start, depth int) ([]int, error) {
	child, parent := f.members[b.Child], f.members[b.Parent]
	if child == nil {
		return nil, textfile.Errorf(b.line, "session %s starts %s, but no session has that session_id", words.Quote(b.Parent), words.Quote(b.Child))
	}
	if first := &child.first; !first.delayed && first.at.kind != noTime && b.After >= 0 && b.After < len(parent.times) && parent.times[b.After].kind != noTime {
		var ok bool
		if from.delay, ok = between(parent.times[b.After].decimal, first.at.decimal, f.unit); !ok {
			return nil, textfile.At(first.line, errBackwards)
		}
	}
	return f.add(child, from, depth+1)
}

func (f *family) addRounds(branches []branch, from start, depth int) (ends []int, _ error) {
	from.fork = false
	for i, b := range branches {
		if i > 0 && b.Round != branches[i-1].Round {
			from.awaits, from.delay, ends = ends, b.Delay, nil
		}
		childEnds, err := f.addChild(b, from, depth)
		if err != nil {
			return nil, err
		}
		ends = append(ends, childEnds...)
	}
	return ends, nil
}

func checkBranches(branches []branch, turns int) error {
	for _, b := range branches {
		parent, child := words.Quote(b.Parent), words.Quote(b.Child)
		switch last := turns - 1; {
		case b.After > last:
			return textfile.Errorf(b.line, "%s starts after turn %d of %s, whose turns are 0 to %d", child, b.After, parent, last)
		case b.Join > last:
			return textfile.Errorf(b.line, "%s is to be joined at turn %d of %s, whose turns are 0 to %d", child, b.Join, parent, last)
		case b.Final && b.After < last:
			return textfile.Errorf(b.line, `the fork %s ends %s, whose later turns would never be sent; fork on the last turn, or write {"child": %s, "background": true}`,
				child, parent, child)
		}
	}
	return nil
}
