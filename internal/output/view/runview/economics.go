package runview

import (
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// twoSided95 is the chance that the truth lies beyond one end of an interval.
const twoSided95 = 0.025

// Economics has a table for output tokens and one for all tokens, with a row for each phase whose GPUs are known.
func Economics(r *report.Report) doc.Blocks {
	phases := slices.DeleteFunc(slices.Clone(r.Phases), func(p report.Phase) bool { return p.Economics == nil })
	if len(phases) == 0 {
		return nil
	}
	table := func(metrics ...*metric.Metric) doc.Block {
		t := doc.NewTable("Phase").WithFigures(words.Each(metrics, func(m *metric.Metric) string { return m.Heading })...)
		for i := range phases {
			p := stats.Of(&r.Run, &phases[i])
			planning := slices.ContainsFunc(r.Capacities, func(c report.Capacity) bool { return c.Phase == p.Name })
			cells := words.Each(metrics, func(m *metric.Metric) string { return economy(p, m) })
			t.Add(append([]string{p.Name + phrase.If(planning, " (capacity)")}, cells...)...)
		}
		if t = t.Known(); len(t.Columns) == 1 {
			return nil
		}
		return t
	}
	return doc.Blocks{
		table(metric.OutputPerGPU, metric.OutputCost, metric.OutputEnergy), table(metric.TotalPerGPU, metric.TotalCost, metric.TotalEnergy),
		doc.Note("With " + gpus(phases[0].Economics) + phrase.If(r.Run.GPUHourPrice > 0, " at "+figure.Money(r.Run.GPUHourPrice)+" an hour each") +
			", at each phase's own load. Total tokens are input and output. Brackets hold 95% intervals over the rounds."),
	}
}

func gpus(e *report.Economics) string {
	return figure.Setting(e.GPUs) + " GPU" + phrase.If(e.GPUs != 1, "s")
}

func economy(p *stats.Phase, m *metric.Metric) string {
	s, _ := p.Sample(m, "mean") // Only a percentile can fail.
	if s == nil || s.Value <= 0 {
		return words.Unknown
	}
	return words.Number(s.Value) + phrase.Of("%s", s.Interval(twoSided95), func(in stats.Interval) string {
		return " (" + words.Number(in.Low) + " to " + words.Number(in.High) + ")"
	})
}

// economicsGist goes by the output, or by all tokens where there is none.
func economicsGist(p *report.Phase) string {
	e := p.Economics
	if e == nil {
		return ""
	}
	kind, rate, cost, joules := "output", e.OutputTokensPerGPU, e.CostPerMillionOutput, e.JoulesPerOutput
	if orZero(rate) == 0 {
		kind, rate, cost, joules = "total", e.TotalTokensPerGPU, e.CostPerMillionTotal, e.JoulesPerTotal
	}
	return phrase.Join(", ", phrase.Of("%s "+kind+" tokens/s per GPU", rate, words.Number), phrase.Of("cost %s a million", cost, words.Number),
		phrase.Of("%s J a token", joules, words.Number))
}
