package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

const (
	// Turns after maxTurns share one group.
	maxTurns = 64
	// Of more than maxTags tags, those that sort first are kept, whatever the order of the records.
	maxTags = 64
)

type groupTally struct {
	counts    Counts
	tokens    tokenTally
	latencies latencyTally
}

func (g *groupTally) add(r *record.Record, s *sample) {
	g.counts.add(r)
	if r.Status == record.OK {
		g.tokens.add(r, s)
		g.latencies.add(r, s)
	}
}

func (g *groupTally) result(name string, b belief, z *summarizer) Group {
	return Group{Name: name, Requests: g.counts, Tokens: g.tokens.result(b), HitRate: g.tokens.hitRate(b), Latencies: g.latencies.result(z)}
}

type groups struct {
	turns       []*groupTally
	tags        map[string]*groupTally
	tagsDropped bool
	// laterTurns says that some were planned, though none may have been sent.
	laterTurns bool
}

func (g *groups) add(r *record.Record, s *sample) {
	g.laterTurns = g.laterTurns || r.Turns > 1
	turn := min(r.Turn, maxTurns)
	for len(g.turns) <= turn {
		g.turns = append(g.turns, new(groupTally))
	}
	g.turns[turn].add(r, s)
	tags := r.Tags
	if len(tags) > 1 {
		tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	}
	for _, tag := range tags {
		if t := g.tag(tag); t != nil {
			t.add(r, s)
		}
	}
}

func (g *groups) tag(name string) *groupTally {
	if t := g.tags[name]; t != nil {
		return t
	}
	if len(g.tags) == maxTags {
		g.tagsDropped = true
		last := name
		for kept := range g.tags {
			last = max(last, kept)
		}
		if last == name {
			return nil
		}
		delete(g.tags, last)
	}
	g.tags[name] = new(groupTally)
	return g.tags[name]
}

func (g *groups) conversations() bool { return len(g.turns) > 1 || g.laterTurns }

func (g *groups) result(b belief, z *summarizer) []Group {
	var all []Group
	for i, t := range g.turns {
		name := fmt.Sprintf("turn %d", i+1)
		if i == maxTurns {
			name += "+"
		}
		if g.conversations() && t.counts.Sent > 0 {
			all = append(all, t.result(name, b, z))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.tags)) {
		all = append(all, g.tags[name].result(name, b, z))
	}
	return all
}
