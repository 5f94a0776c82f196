package runview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/predict"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// Predicted lays out a run beside a simulator's prediction of it.
func Predicted(r *predict.Result) *doc.Document {
	var marks figure.Marks
	return doc.New("Measured against predicted",
		SimulatedBanner(r.Simulated),
		doc.Bad.Banner(phrase.If(r.RunStatus != string(report.Complete), "The run is "+r.RunStatus+": see assay show.")),
		constantBanners[r.Constant.Answer], doc.Paragraph(r.Constant.Reason), predictedCoverage(r),
		doc.Section("Did the same work run?", checkList(r)),
		doc.Section("Latency, in ms", gapTable(r, &marks)),
		marks.Note(), doc.Note("A gap is one request's measured time less its predicted one. Nothing is fitted."),
		doc.Section("Mean TTFT by stage, in ms", stageGapTable(r.Stages), stageGapNote(r)),
		doc.Section("Widest gaps in TTFT", widestGaps(r.Requests)))
}

var constantBanners = map[predict.Answer]doc.Banner{
	predict.Cannot:  doc.Bad.Banner("A front-end constant cannot explain the gap."),
	predict.Could:   doc.Good.Banner("A front-end constant could explain the gap."),
	predict.NoGap:   doc.Good.Banner("There is no gap in TTFT to explain."),
	predict.Unknown: doc.Warn.Banner("Whether a front-end constant could explain the gap is unknown."),
}

func predictedCoverage(r *predict.Result) (p doc.Pairs) {
	c := r.Coverage
	p.Add("Phase", r.Phase)
	p.Add("Simulator", r.Simulator)
	p.Add("Trace", phrase.Join(", ", words.Plural(c.Traced, "request")+" with the unmeasured ones",
		phrase.Some(c.Estimated, "with an input length that the server did not count")))
	p.Add("Compared", fmt.Sprintf("%s of %s measured (%s)", words.Count(c.Compared), words.Count(c.Measured), words.Percent(float64(c.Compared)/float64(c.Measured))))
	p.Add("Left out", phrase.Join(", ", phrase.Some(c.Failed, "failed in the run"), phrase.Some(c.Missing, "not in the prediction"),
		phrase.Some(c.Unfinished, "unfinished in the prediction"), phrase.Some(c.Unjoined, "without stages")))
	p.Add("", phrase.Of("those with a TTFT had a mean of %s ms", c.LeftOutTTFT, words.Number))
	p.Add("Unmatched", phrase.Some(c.Unmatched, "predicted, and not in the trace"))
	return p
}

func checkList(r *predict.Result) (p doc.Pairs) {
	hints := map[string]string{
		"Vidur " + predict.Lengths: "Vidur cuts prompts to its max_tokens",
		"Vidur " + predict.Reuse:   "Vidur's trace has no cache reuse, which bears on prefill",
		"AISim " + predict.Reuse:   fmt.Sprintf("this bears on prefill; AISim needs block_size: %d for the trace, and as engine.workers.aggregated.kv_cache.block_size", predict.BlockTokens),
	}
	for _, c := range r.Checks {
		name := strings.ToUpper(c.Name[:1]) + InWords(c.Name[1:])
		p.Add(name, phrase.Join(", ", phrase.Some(c.Same, "the same"), phrase.Some(c.Differ, "different"), phrase.Some(c.Unknown, "unknown")))
		p.Add("", phrase.Join("; ", c.First, phrase.If(c.Differ > 0, hints[r.Simulator+" "+c.Name])))
	}
	return p
}

func gapTable(r *predict.Result, marks *figure.Marks) doc.Table {
	t := doc.NewTable("").WithFigures("mean", "p50", "p95", "p99")
	add := func(name string, s predict.Summary) {
		at := func(v float64, pct string) string {
			return marks.Mark(words.Number(v), slices.Contains(s.TooFew, pct), false)
		}
		t.Add(name, words.Number(s.Mean), at(s.P50, "p50"), at(s.P95, "p95"), at(s.P99, "p99"))
	}
	for i, l := range []predict.Latency{r.TTFT, r.Decode, r.E2E} {
		name := []string{"TTFT", "Decode", "E2E"}[i]
		add(name+" measured", l.Measured)
		add(name+" predicted", l.Predicted)
		add(name+" gap", l.Gap)
	}
	return t
}

func stageGapTable(stages []predict.Stage) doc.Table {
	t := doc.NewTable("Stage").WithFigures("Measured", "Predicted", "Gap").WithText("In the simulator")
	hundredths := func(v float64) string { return fmt.Sprintf("%.2f", v) }
	for _, s := range stages {
		t.Add(strings.Replace(s.Name, report.Undivided.String(), "queue and prefill", 1), figure.OrDash(s.Measured, hundredths), figure.OrDash(s.Predicted, hundredths),
			figure.OrDash(s.Gap, hundredths), cmp.Or(phrase.If(s.Modelled, "modelled"), "outside it"))
	}
	return t
}

func stageGapNote(r *predict.Result) doc.Paragraph {
	if len(r.Stages) == 0 {
		return doc.Paragraph("Unknown: the run has no stages. " + r.Simulator + " models queueing and prefill, and not ingress, tokenizing, admission or delivery. " +
			"Run again with --server-timing or --otlp-listen, or add evidence with assay attach.")
	}
	unmeasured := slices.ContainsFunc(r.Stages, func(s predict.Stage) bool { return s.Measured == nil })
	return doc.Paragraph(phrase.If(unmeasured, "A modelled stage was not measured, so some of the time that is shown as outside the simulator belongs to it."))
}

func widestGaps(requests []predict.Request) (list doc.List) {
	gap := func(r predict.Request) float64 { return math.Abs(r.MeasuredTTFT - r.PredictedTTFT) }
	widest := slices.SortedStableFunc(slices.Values(requests), func(a, b predict.Request) int { return cmp.Compare(gap(b), gap(a)) })
	for _, r := range widest[:min(len(widest), 3)] {
		list.Add(r.ID, fmt.Sprintf("row %d: %s ms measured, %s predicted", r.Place+1, words.Number(r.MeasuredTTFT), words.Number(r.PredictedTTFT)))
	}
	return list
}
