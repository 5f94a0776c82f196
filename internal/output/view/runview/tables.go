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
		if !show || !m.AppliesTo(p.Requests) {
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

// wholeColumns take their place where no reply was streamed.
var wholeColumns = []string{"E2E p50", "E2E p95", "E2E p99"}

// headlineTable returns a table with those columns after its own.
func headlineTable(t doc.Table, c report.Counts) doc.Table {
	if c.NoneStreamed() {
		return t.WithFigures(wholeColumns...)
	}
	return t.WithFigures(HeadlineColumns...)
}

// workColumn heads the chief rate of a phase's work, and workCell gives it for the phase or a round.
func workColumn(p *report.Phase) string {
	if OnlyInputs(p) {
		return metric.InputRate.Label
	} else if p.AllAudio() {
		return metric.AudioRate.Label
	}
	return "output tok/s"
}

func workCell(p *report.Phase, t report.Throughput, marks *figure.Marks) string {
	if OnlyInputs(p) {
		return figure.Number(t.Inputs)
	} else if p.AllAudio() {
		return figure.Number(t.AudioSeconds)
	}
	return marks.Output(figure.Number(t.OutputTokens), p.Tokens.OutputFromChunks > 0)
}

// OnlyInputs reports whether a phase embedded or ranked, and generated nothing.
func OnlyInputs(p *report.Phase) bool { return p.Tokens.Inputs > 0 && p.Tokens.OutputChars == 0 }

// headlineRow returns the cells, and after them those columns for a phase or a part of it.
func headlineRow(p *report.Phase, c report.Counts, part *report.Latencies, marks *figure.Marks, cells ...string) []string {
	cell := func(m *metric.Metric, stat string) string {
		m = m.Under(p.Plan.Load.Scheduled())
		return marks.PartLatency(p, m, m.Latency(part), stat)
	}
	if c.NoneStreamed() {
		return append(cells, cell(metric.E2E, "p50"), cell(metric.E2E, "p95"), cell(metric.E2E, "p99"))
	}
	return append(cells, cell(metric.TTFT, "p50"), cell(metric.TTFT, "p95"), cell(metric.ITL, "p50"), cell(metric.E2E, "p95"))
}

// HeadlineNote gives the unit of those columns, and where their clock starts.
func HeadlineNote(load record.Load, streamed bool) doc.Note {
	return doc.Note("Latencies in ms" + phrase.If(load.Scheduled(), "; "+phrase.If(streamed, "TTFT and ")+"E2E from the planned send time") + ".")
}

func phaseNote(p *report.Phase) doc.Note {
	if p.Requests.NoneStreamed() && p.Plan.Load.Scheduled() {
		return "Latencies in ms, from the planned send time."
	}
	return HeadlineNote(p.Plan.Load, !p.Requests.NoneStreamed())
}

func groupTable(p *report.Phase, marks *figure.Marks) doc.Table {
	t := headlineTable(doc.NewTable("Group").WithFigures("ok", "tokens in", "tokens out", "hit rate"), p.Requests)
	for _, g := range p.Groups {
		if isTurn(g) && longSessions(p) {
			continue
		}
		mean := func(sum *int64) string { return cmp.Or(PerRequest("%s", sum, g.Requests), words.Unknown) }
		t.Add(headlineRow(p, p.Requests, &g.Latencies, marks, g.Name, figure.Successes(g.Requests), mean(g.Tokens.Input),
			marks.Output(mean(g.Tokens.Output), g.Tokens.OutputFromChunks > 0), figure.Percent(g.HitRate))...)
	}
	return t
}

func roundTable(p *report.Phase, marks *figure.Marks) doc.Table {
	t := headlineTable(doc.NewTable("Round").WithFigures("ok", "in flight", "req/s", workColumn(p)), p.Requests)
	for _, r := range p.Rounds {
		t.Add(headlineRow(p, p.Requests, &r.Latencies, marks, words.Count(r.Round), figure.Successes(r.Requests), figure.Number(r.Concurrency),
			figure.Number(r.Throughput.Requests), workCell(p, r.Throughput, marks))...)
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
	wait := metric.TTFT
	if len(phases) > 0 {
		wait = metric.First(phases[0].Requests)
	}
	t := doc.NewTable("Phase", "cache").WithFigures(wait.Label+" p50, ms", wait.Label+" p95, ms", "hit rate", "speed-up")
	row := func(p *report.Phase, speedup string) {
		t.Add(p.Name, cacheState(p), marks.Latency(p, wait, "p50"), marks.Latency(p, wait, "p95"), figure.Percent(p.Cache.HitRate), speedup)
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
