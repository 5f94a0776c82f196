package render

import (
	"cmp"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func latencyTable(p *report.Phase, marks *legend) table {
	stats := []string{"mean", "p50", "p90", "p95", "p99", "max"}
	t := figures("Latency, ms", append([]string{"count"}, stats...)...)
	row := func(show bool, name string, s report.Summary) {
		if !show {
			return
		}
		cells := []string{name, count(s.Count)}
		for _, stat := range stats {
			cells = append(cells, marks.stat(s, stat))
		}
		t.add(cells...)
	}
	fromPlan := p.Plan.Load.Scheduled() || p.Throttled
	row(true, "TTFT", p.TTFT)
	row(fromPlan, "TTFT from plan", p.TTFTFromPlan)
	row(p.FirstAnswer.Count > 0 && !sameFigures(p.FirstAnswer, p.TTFT), "First answer", p.FirstAnswer)
	row(true, "ITL", p.ITL)
	row(p.ChunkGap.Count > 0 && p.ChunkGap.Count != p.ITL.Count, "Chunk gap", p.ChunkGap)
	row(true, "TPOT", p.TPOT)
	row(true, "E2E", p.E2E)
	row(fromPlan, "E2E from plan", p.E2EFromPlan)
	row(fromPlan || p.Plan.Load.NewConnections, "Send lag", p.SendLag)
	return t
}

func sameFigures(a, b report.Summary) bool {
	return a.Count == b.Count && known(a.Mean, number) == known(b.Mean, number)
}

// waits returns the TTFT and E2E by which a load is judged: from the plan where arrivals are scheduled.
func waits(l *report.Latencies, load record.Load) (ttft, e2e report.Summary) {
	if load.Scheduled() {
		return l.TTFTFromPlan, l.E2EFromPlan
	}
	return l.TTFT, l.E2E
}

// headlineColumns are the latencies of a table that has a row for each round, turn or step.
var headlineColumns = []string{"TTFT p50", "TTFT p95", "ITL p50", "E2E p95"}

func headline(l *report.Latencies, load record.Load, marks *legend) []string {
	ttft, e2e := waits(l, load)
	return []string{marks.stat(ttft, "p50"), marks.stat(ttft, "p95"), marks.stat(l.ITL, "p50"), marks.stat(e2e, "p95")}
}

func headlineNote(load record.Load) string {
	return "Latencies in ms" + when(load.Scheduled(), "; TTFT and E2E from the planned send time") + "."
}

// okOf writes the successes, and the planned requests too if there were more of those.
func okOf(c report.Counts) string {
	return count(c.OK) + when(c.OK != c.Planned, "/"+count(c.Planned))
}

func groupTable(p *report.Phase, marks *legend) table {
	t := figures("Group", append([]string{"ok", "tokens in", "tokens out", "hit rate"}, headlineColumns...)...)
	for i := range p.Groups {
		g := &p.Groups[i]
		t.add(append([]string{g.Name, okOf(g.Requests),
			known(perRequest(g.Tokens.Input, g.Requests), tokens), known(perRequest(g.Tokens.Output, g.Requests), tokens),
			known(g.HitRate, percent)}, headline(&g.Latencies, p.Plan.Load, marks)...)...)
	}
	return t
}

func roundTable(p *report.Phase, marks *legend) table {
	t := figures("Round", append([]string{"ok", "in flight", "req/s", "output tok/s"}, headlineColumns...)...)
	for i := range p.Rounds {
		r := &p.Rounds[i]
		t.add(append([]string{count(r.Round), okOf(r.Requests), known(r.Concurrency, number),
			known(r.Throughput.Requests, number), known(r.Throughput.OutputTokens, number)},
			headline(&r.Latencies, p.Plan.Load, marks)...)...)
	}
	return t
}

func startTable(p *report.Phase) table {
	t := figures("Engine start", "ready after", "first TTFT", "weights in page cache")
	for i, s := range p.Starts {
		t.add(count(i+1)+": "+s.Method, known(s.ReadyUS, span), known(s.FirstTTFTUS, span), known(s.WeightsCached, percent))
	}
	return t
}

// pageCacheNote says whether the starts had to read the weights from storage.
func pageCacheNote(p *report.Phase) paragraph {
	// A file's first pages come back as soon as anything looks at its header.
	const negligible = 0.05
	most := 0.0
	for _, s := range p.Starts {
		if s.WeightsCached == nil {
			return "The weights could still have been in the page cache, so a start on a fresh machine may take longer."
		}
		most = max(most, *s.WeightsCached)
	}
	if most > negligible {
		return paragraph("Up to " + percent(most) + " of the weights were in the page cache, so a start on a fresh machine may take longer.")
	}
	return paragraph(when(len(p.Starts) > 0, "The weights were out of the page cache, and had to be read from storage."))
}

// cacheTable sets each phase that should find its prompts cached under its cold twin. The steps of a
// sweep over working sets have these figures in their own table.
func cacheTable(phases []report.Phase, marks *legend) table {
	t := figures("Phase", "TTFT p50, ms", "TTFT p95, ms", "hit rate", "speed-up")
	t.columns = slices.Insert(t.columns, 1, column{name: "cache"})
	listed := map[string]bool{}
	row := func(p *report.Phase, speedup string) {
		t.add(p.Name, cacheState(p.Cache), marks.stat(p.TTFT, "p50"), marks.stat(p.TTFT, "p95"), known(p.Cache.HitRate, percent), speedup)
	}
	for i := range phases {
		p := &phases[i]
		twin := slices.IndexFunc(phases, func(c report.Phase) bool { return c.Name == cmp.Or(p.Plan.ColdTwin, p.Cache.SpeedupOver) })
		if twin < 0 && p.Cache.Speedup == nil || p.Requests.OK == 0 || sweepsWorkingSet(p) {
			continue
		}
		if twin >= 0 && !listed[phases[twin].Name] {
			cold := &phases[twin]
			listed[cold.Name] = true
			row(cold, "")
		}
		overTwin := twin >= 0 && p.Cache.SpeedupOver == phases[twin].Name
		row(p, known(p.Cache.Speedup, factor)+when(p.Cache.Speedup != nil && !overTwin, " over "+p.Cache.SpeedupOver))
	}
	return t
}
