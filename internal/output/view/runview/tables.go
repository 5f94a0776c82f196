package runview

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func latencyTable(p *report.Phase, marks *figure.Marks) doc.Table {
	stats := []string{"mean", "p50", "p90", "p95", "p99", "max"}
	t := doc.NewTable("Latency, ms").WithFigures("count").WithFigures(stats...)
	row := func(show bool, m *metric.Metric) {
		if !show {
			return
		}
		cells := []string{m.Label, words.Count(m.In(p).Count)}
		for _, stat := range stats {
			cells = append(cells, marks.Latency(p, m, stat))
		}
		t.Add(cells...)
	}
	fromPlan := p.Plan.Load.Scheduled() || p.Throttled
	answersAtOnce := p.FirstAnswer.Count == p.TTFT.Count && figure.Number(p.FirstAnswer.Mean) == figure.Number(p.TTFT.Mean)
	row(true, metric.TTFT)
	row(fromPlan, metric.TTFTFromPlan)
	row(p.FirstAnswer.Count > 0 && !answersAtOnce, metric.FirstAnswer)
	row(true, metric.ITL)
	row(p.ChunkGap.Count > 0 && p.ChunkGap.Count != p.ITL.Count, metric.ChunkGap)
	row(true, metric.TPOT)
	row(true, metric.E2E)
	row(fromPlan, metric.E2EFromPlan)
	row(p.Sessions != nil, metric.Session)
	row(fromPlan || p.Plan.Load.NewConnections, metric.SendLag)
	return t
}

// HeadlineColumns are the latencies of a table that has a row for each round, turn or step.
var HeadlineColumns = []string{"TTFT p50", "TTFT p95", "ITL p50", "E2E p95"}

// headlineRow returns the cells, and after them those columns for a phase or a part of it.
func headlineRow(p *report.Phase, part *report.Latencies, marks *figure.Marks, cells ...string) []string {
	cell := func(m *metric.Metric, stat string) string {
		m = m.Under(p.Plan.Load.Scheduled())
		return marks.PartLatency(p, m, m.Latency(part), stat)
	}
	return append(cells, cell(metric.TTFT, "p50"), cell(metric.TTFT, "p95"), cell(metric.ITL, "p50"), cell(metric.E2E, "p95"))
}

// HeadlineNote gives the unit of those columns, and where their clock starts.
func HeadlineNote(load record.Load) doc.Note {
	return doc.Note("Latencies in ms" + phrase.If(load.Scheduled(), "; TTFT and E2E from the planned send time") + ".")
}

func groupTable(p *report.Phase, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Group").WithFigures("ok", "tokens in", "tokens out", "hit rate").WithFigures(HeadlineColumns...)
	for _, g := range p.Groups {
		if isTurn(g) && longSessions(p) {
			continue
		}
		mean := func(sum *int64) string { return cmp.Or(PerRequest("%s", sum, g.Requests), words.Unknown) }
		t.Add(headlineRow(p, &g.Latencies, marks, g.Name, figure.Successes(g.Requests), mean(g.Tokens.Input),
			marks.Output(mean(g.Tokens.Output), g.Tokens.OutputFromChunks > 0), figure.Percent(g.HitRate))...)
	}
	return t
}

func roundTable(p *report.Phase, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Round").WithFigures("ok", "in flight", "req/s", "output tok/s").WithFigures(HeadlineColumns...)
	for _, r := range p.Rounds {
		t.Add(headlineRow(p, &r.Latencies, marks, words.Count(r.Round), figure.Successes(r.Requests), figure.Number(r.Concurrency),
			figure.Number(r.Throughput.Requests), marks.Output(figure.Number(r.Throughput.OutputTokens), p.Tokens.OutputFromChunks > 0))...)
	}
	return t
}

func startTable(p *report.Phase) doc.Table {
	t := doc.NewTable("Engine start").WithFigures("ready after", "first TTFT", "weights in page cache")
	for i, s := range p.Starts {
		t.Add(words.Count(i+1)+": "+s.Method, figure.OrDash(s.ReadyUS, words.Span), figure.OrDash(s.FirstTTFTUS, words.Span), figure.Percent(s.WeightsCached))
	}
	return t
}

// pageCacheNote says whether the starts had to read the weights from storage.
func pageCacheNote(p *report.Phase) doc.Paragraph {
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
		return doc.Paragraph("Up to " + words.Percent(most) + " of the weights were in the page cache, so a start on a fresh machine may take longer.")
	}
	return doc.Paragraph(phrase.If(len(p.Starts) > 0, "The weights were out of the page cache, and had to be read from storage."))
}

// CacheTable lists each phase that should find its prompts cached, under its cold twin. The steps of a
// sweep over working sets have these figures in their own table.
func CacheTable(phases []report.Phase, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Phase", "cache").WithFigures("TTFT p50, ms", "TTFT p95, ms", "hit rate", "speed-up")
	row := func(p *report.Phase, speedup string) {
		t.Add(p.Name, cacheState(p), marks.Latency(p, metric.TTFT, "p50"), marks.Latency(p, metric.TTFT, "p95"), figure.Percent(p.Cache.HitRate), speedup)
	}
	listed := map[string]bool{}
	for _, p := range phases {
		twinName := cmp.Or(p.Plan.ColdTwin, p.Cache.SpeedupOver)
		twin := slices.IndexFunc(phases, func(c report.Phase) bool { return c.Name == twinName })
		if twin < 0 && p.Cache.Speedup == nil || p.Requests.OK == 0 || SweepsWorkingSet(&p) {
			continue
		}
		if twin >= 0 && !listed[twinName] {
			listed[twinName] = true
			row(&phases[twin], "")
		}
		overTwin := twin >= 0 && p.Cache.SpeedupOver == twinName
		row(&p, figure.OrDash(p.Cache.Speedup, figure.Factor)+phrase.If(p.Cache.Speedup != nil && !overTwin, " over "+p.Cache.SpeedupOver))
	}
	return t
}
