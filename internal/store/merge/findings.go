package merge

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/report"
)

func finding(code, phase, format string, args ...any) report.Finding {
	return report.Finding{Code: code, Phase: phase, Message: fmt.Sprintf(format, args...)}
}

func span(us int64) time.Duration {
	return (time.Duration(us) * time.Microsecond).Round(time.Millisecond)
}

func summary(shards []*shard, lead *shard) report.Finding {
	return finding("merged", "", "Merged from %d shards. The client, the configuration and the telemetry are those of %s; each shard's own are in shards/.", len(shards), lead)
}

// clockSkew bounds the greatest difference between two shards' clocks, from what each saw of the server's.
func clockSkew(shards []*shard) report.Finding {
	var unknown []string
	var least, most int64
	for _, a := range shards {
		x := a.Run.Shard.Clock
		if x == nil {
			unknown = append(unknown, a.Run.Shard.String())
			continue
		}
		for _, b := range shards {
			if y := b.Run.Shard.Clock; y != nil && a != b {
				least, most = max(least, x.LeastUS-y.MostUS), max(most, x.MostUS-y.LeastUS)
			}
		}
	}
	const effect = "Latencies do not depend on it, but the shards' starts and the merged timeline are off by as much."
	if len(unknown) > 0 && least == 0 {
		return finding("clock-skew", "", "The shards' clock skew is unknown: shard %s got no steady Date header from the server. %s", strings.Join(unknown, ", "), effect)
	}
	bounds := fmt.Sprintf("between %v and %v", span(least), span(most))
	if len(unknown) > 0 {
		bounds = fmt.Sprintf("at least %v", span(least))
	}
	if least > 0 {
		return finding("clock-skew", "", "The shards' clocks disagree: their skew is %s, by when each saw the server's Date header change. %s Synchronise the clocks.", bounds, effect)
	}
	return finding("clock-skew", "", "The shards' clock skew is %s, as far as the server's Date header, which has whole seconds, can show. %s", bounds, effect)
}

// overlaps says for each phase how much of its time had every shard measuring.
func (t *timeline) overlaps(shards []*shard) (all []report.Finding) {
	// With a common start the edges are still a little ragged, and where users join in steps, so do shards.
	const enough = 0.9
	for _, p := range shards[0].Phases {
		var some interval
		from, to := int64(math.MinInt64), int64(math.MaxInt64)
		everyone := true
		for _, v := range t.measuring[p.Name] {
			everyone = everyone && v.set
			if v.set {
				some.cover(v.from, v.to)
				from, to = max(from, v.from), min(to, v.to)
			}
		}
		if some.to == some.from {
			continue
		}
		var share float64
		if everyone {
			share = float64(max(to-from, 0)) / float64(some.to-some.from)
		}
		text := fmt.Sprintf("All shards were measuring at once for %.0f%% of the phase's %v, and their first measured requests lie up to %v apart.",
			math.Floor(100*share), span(some.to-some.from), span(from-some.from))
		if p.Plan.Shard.StartUS == nil {
			all = append(all, finding("shard-overlap", p.Name, "The phase had no common start, since the length of an earlier one depends on the server; give those a duration or a rate. %s", text))
		} else if growing := p.Plan.Load.Varying && !p.Plan.Load.Scheduled(); share < enough && (!growing || p.Plan.Shard.LateUS > 0) {
			all = append(all, finding("shard-overlap", p.Name, "%s For the rest the server may have had less load than planned; a longer phase makes that matter less.", text))
		}
	}
	return all
}

// conditions lists what may differ between the shards of one run, though it should not.
var conditions = []trait{
	{"version of Assay", func(s *shard) any { return s.Run.Client.Version }},
	{"clock", func(s *shard) any { return s.Run.Client.Clock }},
	{"engine", func(s *shard) any { return s.Run.Engine }},
	{"protocol", func(s *shard) any { return s.Run.Target.ProtocolSummary() }},
	{"proxy", func(s *shard) any { return s.Run.Target.Proxy }},
	{"headers", func(s *shard) any { return s.Run.Target.Headers }},
	{"body fields", func(s *shard) any { return s.Run.Target.Fields }},
	{"time-outs", func(s *shard) any { return []int64{s.Run.Target.TimeoutUS, s.Run.Target.StallUS} }},
}

func differences(shards []*shard) (all []report.Finding) {
	for _, t := range conditions {
		if i := slices.IndexFunc(shards, func(s *shard) bool { return t.text(s) != t.text(shards[0]) }); i >= 0 {
			all = append(all, finding("shards-differ", "", "The %s of %s is not that of %s. The run.json of each is in shards/.", t.name, shards[i], shards[0]))
		}
	}
	return all
}

// carriedFindings returns what only the shards could see, once for each code and phase.
func carriedFindings(shards []*shard) (all []report.Finding, err error) {
	var from [][]string
	for _, s := range shards {
		given, err := report.GivenFindings(s.dir)
		if err != nil {
			return nil, err
		}
		for _, f := range given {
			i := slices.IndexFunc(all, func(g report.Finding) bool { return f.Code == g.Code && f.Phase == g.Phase })
			if i < 0 {
				i, all, from = len(all), append(all, f), append(from, nil)
			}
			if name := s.Run.Shard.String(); !slices.Contains(from[i], name) {
				from[i] = append(from[i], name)
			}
		}
	}
	for i, names := range from {
		who := "Shard " + names[0]
		if len(names) > 1 {
			who += fmt.Sprintf(", and %d more alike", len(names)-1)
		}
		all[i].Message = who + ": " + all[i].Message
	}
	return all, nil
}
