package spec

import (
	"cmp"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

// A requirement says in which phases some keys have an effect.
type requirement struct {
	keys []string
	ok   func(Phase) bool
	// context completes "KEY has no effect ...".
	context, hint string
}

func inState(states ...record.Cache) func(Phase) bool {
	return func(p Phase) bool { return slices.Contains(states, p.state()) }
}

func (p Phase) state() record.Cache {
	switch {
	case p.Cache.State != "":
		return p.Cache.State
	case p.Workload.Trace != "" || p.Workload.Conversations() || p.Workload.PrefixTokens > 0:
		return record.Replay
	}
	return record.Cold
}

// requirements are applied in order, so a key that needs another comes after it.
var requirements = []requirement{
	{keys("workload.speedup", "workload.window", "workload.time_unit"), func(p Phase) bool { return p.Workload.Trace != "" },
		"without a trace", "add workload.trace (--trace), or leave it out"},
	{keys("workload.window"), func(p Phase) bool { return p.Workload.Timed() },
		"where a trace's sessions start at the phase's own load", "bound the phase with requests or duration"},
	{keys("workload.max_idle", "workload.block_size", "workload.encoding", "workload.ignore_columns", mediaRootKey), func(p Phase) bool { return p.Workload.File() != "" },
		"without a dataset or a trace", "add workload.trace (--trace) or workload.dataset (--dataset), or leave it out"},
	{keys("workload.compaction", "workload.subagents"), func(p Phase) bool { return p.Workload.Conversations() },
		"on single requests", "add workload.turns (--turns), or leave it out"},
	{keys("workload.tool_choice"), func(p Phase) bool { return p.Workload.Tools != "" },
		"without tools", "add workload.tools (--tools), or leave it out"},
	{keys("workload.new_schemas"), func(p Phase) bool { return p.Workload.JSONSchema != "" },
		"without a schema", "add workload.json_schema (--json-schema), or leave it out"},
	{keys("arrival.process", "arrival.burstiness"), Phase.hasRate,
		"without a rate", "add arrival.rate (--rate), or leave it out"},
	{keys("arrival.burstiness"), func(p Phase) bool { return p.Arrival.Process == "" || p.Arrival.Process == record.Gamma },
		"unless arrivals are gamma", "set arrival.process (--arrival) to gamma, or leave it out"},
	{keys("arrival.together"), func(p Phase) bool { return !p.Scheduled() },
		"outside a closed loop", "to start many requests at once under a schedule, use arrival.burst"},
	{keys("arrival.think_time"), func(p Phase) bool {
		return !p.Scheduled() || p.Workload.Conversations() || p.Workload.File() != ""
	}, "on single requests that follow a schedule", "use a closed loop, add workload.turns (--turns), or leave it out"},
	{keys("arrival.cancel"), Phase.cancelCanFire,
		"where no answer is longer than after_tokens", "lower after_tokens, or raise workload.output_tokens"},
	{keys("cache.pool"), inState(record.Warm),
		"unless the cache is warm", "set cache.state (--cache) to warm, or leave it out"},
	{keys("cache.shared_prefix"), inState(record.Warm, record.Replay),
		"unless the cache is warm or replay", "set cache.state (--cache) to warm, or leave it out"},
	{keys("cache.shared_prefix"), func(p Phase) bool { return p.Workload.File() == "" },
		"on a dataset or a trace", "the file's prompts share what they share: leave it out"},
	{keys("cache.groups", "cache.zipf"), func(p Phase) bool { return p.Cache.SharedPrefix > 0 },
		"without a shared prefix", "add cache.shared_prefix (--shared-prefix), or leave it out"},
	{keys("cache.zipf"), func(p Phase) bool { return p.Cache.Groups > 1 },
		"with one group", "set cache.groups to 2 or more, or leave it out"},
	{keys("cache.working_set", "sweep.working_set"), inState(record.Evicted),
		"unless the cache is evicted", "set cache.state (--cache) to evicted, or leave it out"},
	{keys("engine"), inState(record.EngineCold),
		"unless the cache is engine-cold", "set cache.state (--cache) to engine-cold, or run the engine-cold-start scenario"},
	{keys("warmup"), func(p Phase) bool { return p.state() != record.EngineCold || *p.Warmup == 0 },
		"in an engine-cold phase", "such a phase measures the very first requests: leave it out"},
	{keys("rounds"), func(p Phase) bool {
		return p.state() != record.EngineCold || p.Engine != nil && p.Rounds == p.Engine.Times
	}, "in an engine-cold phase", "each start of the engine is a round: set engine.times"},
	{keys("objectives"), func(p Phase) bool { return p.Objectives.TTFT+p.Objectives.ITL+p.Objectives.E2E > 0 },
		"without a limit", "add at least one of ttft, itl and e2e"},
}

func (p Phase) cancelCanFire() bool {
	return p.Workload.File() != "" || p.varies(OutputTokens) || slices.ContainsFunc(p.Workload.Kinds(), func(k Kind) bool {
		longest := DefaultOutputTokens
		if l := cmp.Or(k.OutputTokens, p.Workload.OutputTokens); l != nil {
			_, longest = l.Bounds()
		}
		return longest == 0 || p.Arrival.Cancel.AfterTokens < longest // 0 is a max yet to be filled in
	})
}

func (d *draft) dropUnmet() {
	p := d.phase()
	for _, f := range requirements {
		for _, key := range f.keys {
			if d.has(key) && !f.ok(p) {
				d.dropAsUnused(key, d.at(key).Errorf(f.hint, "%s has no effect %s", key, f.context))
				p = d.phase()
			}
		}
	}
}

// A written setting is a key at one place in the file, or in one override.
type written struct {
	path string
	at   origin
}

// checkUnused reports the first setting that was dropped from a phase and has an effect in none,
// with the overrides or without. So defaults and overrides may suit only some phases, and a file's
// setting may lose its purpose to an override.
func checkUnused(drafts, withoutOverrides []*draft) error {
	used := map[written]bool{}
	for _, d := range slices.Concat(drafts, withoutOverrides) {
		for path, set := range d.settings {
			used[written{path, set.at}] = true
		}
	}
	for _, d := range drafts {
		for _, m := range d.unused {
			for _, path := range m.dropped.paths() {
				set := m.dropped[path]
				if (set.value.IsValid() || len(m.dropped) == 1) && !used[written{path, set.at}] {
					return m.err
				}
			}
		}
	}
	return nil
}
