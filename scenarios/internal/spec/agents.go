package spec

import "cmp"

// Compaction replaces an agent's history by a summary.
type Compaction struct {
	At            int `json:"at" need:"" range:"1..1e7" doc:"The tokens of prompt and answer that a history may grow to."`
	SummaryTokens int `json:"summary_tokens" need:"" range:"1..1e7" doc:"The length of the text that takes its place, after the common prefix."`
}

// Subagents are the children that a session's turns start.
type Subagents struct {
	Share        float64 `json:"share" need:"" range:">0..1" doc:"The part of a session's own turns, from 0 to 1, that start sub-agents."`
	Count        *Length `json:"count,omitempty" range:"1..100" doc:"How many such a turn starts. Default: 1."`
	Turns        *Length `json:"turns,omitempty" range:"1..1000" doc:"The number of requests of each. Default: 1."`
	InputTokens  *Length `json:"input_tokens,omitempty" range:"1..1e7" doc:"The new text of each of their turns. Default: the session's."`
	OutputTokens *Length `json:"output_tokens,omitempty" range:"1..1e6" doc:"The length of their answers. Default: the session's."`
	Fork         bool    `json:"fork,omitempty" doc:"Start them from the parent's history and answer, not from the common prefix alone."`
	Background   bool    `json:"background,omitempty" doc:"Let the parent go on. By default its next turn waits for them."`
}

var agentKeys = keys("workload.prefix_tokens", "workload.first_tokens", "workload.compaction", "workload.subagents")

// mostSessionTurns limits the mean requests of the longest synthetic session.
const mostSessionTurns = 10_000

// Agents reports whether a synthetic workload has any of the keys that describe agents.
func (w Workload) Agents() bool {
	return w.PrefixTokens > 0 || w.FirstTokens != nil || w.Compaction != nil || w.Subagents != nil
}

func (d *draft) finishAgents(p *Phase) error {
	w := &p.Workload
	if err := d.checkLength(&w.FirstTokens, "workload.first_tokens", "workload.first_tokens"); err != nil {
		return err
	}
	if c := w.Compaction; c != nil && w.PrefixTokens+c.SummaryTokens >= c.At {
		return d.at("workload.compaction").Errorf("raise at, or shorten the summary",
			"the prefix and the summary take %d tokens, which leaves nothing of the %d at which a history is compacted", w.PrefixTokens+c.SummaryTokens, c.At)
	}
	s := w.Subagents
	if s == nil {
		return nil
	}
	for i, l := range []**Length{&s.InputTokens, &s.OutputTokens, &s.Turns, &s.Count} {
		path := "workload.subagents." + [...]string{InputTokens, OutputTokens, "turns", "count"}[i]
		if err := d.checkLength(l, path, path); err != nil {
			return err
		}
	}
	most := func(l *Length) float64 {
		_, n := cmp.Or(l, Fixed(1)).Bounds()
		return float64(n)
	}
	for _, k := range w.Kinds() {
		if n := most(k.Turns) * (1 + s.Share*most(s.Count)*most(s.Turns)); n > mostSessionTurns {
			return d.at("workload.subagents").Errorf("lower share, or the max of turns or count",
				"a session could have about %.0f requests, and the limit is %d", n, mostSessionTurns)
		}
	}
	return nil
}
