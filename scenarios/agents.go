package scenarios

import (
	"cmp"

	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// agentShapes is how many sessions of agents a closed loop cycles through if only time bounds it. Each is long.
const agentShapes = 1 << 10

// syntheticAgents draws rows that have a common prefix, a first turn of their own, compaction or sub-agents.
func syntheticAgents(w spec.Workload, key draw.Key) rowSource {
	kinds := w.Kinds()
	var weights draw.Weights
	for _, k := range kinds {
		weights = weights.Add(k.Weight)
	}
	mix, agents := key.Named("mix"), key.Named("agents")
	return func(from int64, visit func(row) bool) error {
		for i := from; ; i++ {
			b := agentBuilder{w: &w, kind: kinds[weights.Pick(mix.At(i))]}
			b.addSession(agents.At(i))
			if !visit(row{Row: workfile.Row{Turns: b.turns}, kind: b.kind.Name}) {
				return nil
			}
		}
	}
}

// An agentBuilder draws one session.
type agentBuilder struct {
	w        *spec.Workload
	kind     spec.Kind
	turns    []workfile.Turn
	children int
}

// An agent is the session's own line of turns, or a child's.
type agent struct {
	link          workfile.Link // of its next turn
	input, output *spec.Length
	// context is the length of its history, or 0 if it has none.
	context int
}

func (b *agentBuilder) addSession(key draw.Key) {
	main := agent{link: workfile.Link{After: workfile.SessionStart}, input: cmp.Or(b.w.FirstTokens, b.kind.InputTokens), output: b.kind.OutputTokens}
	turns := drawLength(b.kind.Turns, key.Named("turns"))
	for turn := range turns {
		own := key.At(int64(turn))
		b.addTurn(&main, own)
		main.input = b.kind.InputTokens
		s := b.w.Subagents
		if s == nil || turn == turns-1 && !s.Background || own.Named("spawn").Rand().Uniform() >= s.Share {
			continue
		}
		for child := range drawLength(s.Count, own.Named("count")) {
			last := b.addChild(main, own.Named("child").At(int64(child)))
			if !s.Background {
				main.link.Awaits = append(main.link.Awaits, last)
			}
		}
	}
}

// addChild returns the place of the child's last turn.
func (b *agentBuilder) addChild(parent agent, key draw.Key) int {
	s := b.w.Subagents
	b.children++
	child := agent{
		link:  workfile.Link{After: parent.link.After, Agent: b.children},
		input: cmp.Or(s.InputTokens, b.kind.InputTokens), output: cmp.Or(s.OutputTokens, b.kind.OutputTokens),
	}
	if s.Fork {
		child.context = parent.context
	}
	for turn := range drawLength(s.Turns, key.Named("turns")) {
		b.addTurn(&child, key.At(int64(turn)))
	}
	return child.link.After
}

func (b *agentBuilder) addTurn(a *agent, key draw.Key) {
	t := workfile.Turn{InputTokens: drawLength(a.input, key.Named("input")), OutputTokens: drawLength(a.output, key.Named("output"))}
	if c := b.w.Compaction; c != nil && a.context > 0 && a.context+t.InputTokens+t.OutputTokens > c.At {
		a.context = 0
		t.InputTokens += c.SummaryTokens
	}
	place := len(b.turns)
	if a.context == 0 {
		t.InputTokens += b.w.PrefixTokens
		t.Whole = place > 0
	}
	if place > 0 {
		t.Link = new(a.link)
	}
	b.turns = append(b.turns, t)
	a.context += t.InputTokens + t.OutputTokens + 2*messageAllowance
	a.link.After, a.link.Awaits = place, nil
}
