package render

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func latencyTable(p *report.Phase, marks *legend) table {
	names := []string{"mean", "p50", "p90", "p95", "p99", "max"}
	t := figures("Latency, ms", append([]string{"count"}, names...)...)
	row := func(show bool, m *metric.Metric) {
		if !show {
			return
		}
		cells := []string{m.Label, words.Count(m.In(p).Count)}
		for _, stat := range names {
			cells = append(cells, marks.latency(p, m, stat))
		}
		t.add(cells...)
	}
	fromPlan := p.Plan.Load.Scheduled() || p.Throttled
	row(true, metric.TTFT)
	row(fromPlan, metric.TTFTFromPlan)
	row(p.FirstAnswer.Count > 0 && !sameFigures(p.FirstAnswer, p.TTFT), metric.FirstAnswer)
	row(true, metric.ITL)
	row(p.ChunkGap.Count > 0 && p.ChunkGap.Count != p.ITL.Count, metric.ChunkGap)
	row(true, metric.TPOT)
	row(true, metric.E2E)
	row(fromPlan, metric.E2EFromPlan)
	row(fromPlan || p.Plan.Load.NewConnections, metric.SendLag)
	return t
}

func sameFigures(a, b report.Summary) bool {
	return a.Count == b.Count && known(a.Mean, words.Number) == known(b.Mean, words.Number)
}

// waitMetrics names the TTFT and E2E by which a load is judged: from the plan where arrivals are scheduled.
func waitMetrics(load record.Load) (ttft, e2e *metric.Metric) {
	return metric.TTFT.Under(load.Scheduled()), metric.E2E.Under(load.Scheduled())
}

func waits(l *report.Latencies, load record.Load) (ttft, e2e report.Summary) {
	first, whole := waitMetrics(load)
	return first.Latency(l), whole.Latency(l)
}

// headlineColumns are the latencies of a table that has a row for each round, turn or step.
var headlineColumns = []string{"TTFT p50", "TTFT p95", "ITL p50", "E2E p95"}

// headline fills those columns from the latencies of a phase, or of a part of it.
func headline(p *report.Phase, l *report.Latencies, marks *legend) []string {
	ttft, e2e := waitMetrics(p.Plan.Load)
	cell := func(m *metric.Metric, stat string) string { return marks.timed(p, m, m.Latency(l), stat) }
	return []string{cell(ttft, "p50"), cell(ttft, "p95"), cell(metric.ITL, "p50"), cell(e2e, "p95")}
}

func headlineNote(load record.Load) string {
	return "Latencies in ms" + when(load.Scheduled(), "; TTFT and E2E from the planned send time") + "."
}

// okOf writes the successes, and the planned requests too if there were more of those.
func okOf(c report.Counts) string {
	return words.Count(c.OK) + when(c.OK != c.Planned, "/"+words.Count(c.Planned))
}

func groupTable(p *report.Phase, marks *legend) table {
	t := figures("Group", append([]string{"ok", "tokens in", "tokens out", "hit rate"}, headlineColumns...)...)
	for i := range p.Groups {
		g := &p.Groups[i]
		t.add(append([]string{g.Name, okOf(g.Requests),
			known(perRequest(g.Tokens.Input, g.Requests), tokens), marks.output(known(perRequest(g.Tokens.Output, g.Requests), tokens), g.Tokens.OutputFromChunks > 0),
			known(g.HitRate, words.Percent)}, headline(p, &g.Latencies, marks)...)...)
	}
	return t
}

func roundTable(p *report.Phase, marks *legend) table {
	t := figures("Round", append([]string{"ok", "in flight", "req/s", "output tok/s"}, headlineColumns...)...)
	for i := range p.Rounds {
		r := &p.Rounds[i]
		t.add(append([]string{words.Count(r.Round), okOf(r.Requests), known(r.Concurrency, words.Number),
			known(r.Throughput.Requests, words.Number), marks.output(known(r.Throughput.OutputTokens, words.Number), p.Tokens.OutputFromChunks > 0)},
			headline(p, &r.Latencies, marks)...)...)
	}
	return t
}

func startTable(p *report.Phase) table {
	t := figures("Engine start", "ready after", "first TTFT", "weights in page cache")
	for i, s := range p.Starts {
		t.add(words.Count(i+1)+": "+s.Method, known(s.ReadyUS, words.Span), known(s.FirstTTFTUS, words.Span), known(s.WeightsCached, words.Percent))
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
		return paragraph("Up to " + words.Percent(most) + " of the weights were in the page cache, so a start on a fresh machine may take longer.")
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
		t.add(p.Name, cacheState(p.Cache), marks.latency(p, metric.TTFT, "p50"), marks.latency(p, metric.TTFT, "p95"), known(p.Cache.HitRate, words.Percent), speedup)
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
