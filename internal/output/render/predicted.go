package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/predict"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// Predicted writes a run beside a simulator's prediction of it.
func Predicted(w io.Writer, format Format, r *predict.Result) error {
	return write(w, format, r, func() *document {
		var marks legend
		d := &document{title: "Measured against predicted"}
		d.add(simulatedBanner(r.Simulated), banner{toneBad, when(r.RunStatus != string(report.Complete), "The run is "+r.RunStatus+": see assay show.")},
			constantBanner(r.Constant.Answer), paragraph(r.Constant.Reason), predictedCoverage(r))
		d.add(section("Did the same work run?", checkList(r))...)
		d.add(section("Latency, in ms", gapTable(r, &marks))...)
		d.add(marks.note(), note("A gap is one request's measured time less its predicted one. Nothing is fitted."))
		d.add(section("Mean TTFT by stage, in ms", stageGapTable(r.Stages), stageGapNote(r))...)
		d.add(section("Widest gaps in TTFT", widestGaps(r.Requests))...)
		return d
	})
}

func constantBanner(a predict.Answer) banner {
	return map[predict.Answer]banner{
		predict.Cannot:  {toneBad, "A front-end constant cannot explain the gap."},
		predict.Could:   {toneGood, "A front-end constant could explain the gap."},
		predict.NoGap:   {toneGood, "There is no gap in TTFT to explain."},
		predict.Unknown: {toneWarn, "Whether a front-end constant could explain the gap is unknown."},
	}[a]
}

func predictedCoverage(r *predict.Result) (p pairs) {
	c := r.Coverage
	some := func(n int, what string) string { return when(n > 0, words.Count(n)+" "+what) }
	p.add("Phase", r.Phase)
	p.add("Simulator", r.Simulator)
	p.add("Trace", join(", ", words.Plural(c.Traced, "request")+" with the unmeasured ones", some(c.Estimated, "with an input length that the server did not count")))
	p.add("Compared", fmt.Sprintf("%s of %s measured (%s)", words.Count(c.Compared), words.Count(c.Measured), words.Percent(float64(c.Compared)/float64(c.Measured))))
	p.add("Left out", join(", ", some(c.Failed, "failed in the run"), some(c.Missing, "not in the prediction"),
		some(c.Unfinished, "unfinished in the prediction"), some(c.Unjoined, "without stages")))
	p.add("", phrase("those with a TTFT had a mean of %s ms", c.LeftOutTTFT, words.Number))
	p.add("Unmatched", some(c.Unmatched, "predicted, and not in the trace"))
	return p
}

func checkList(r *predict.Result) (p pairs) {
	hints := map[string]string{
		"Vidur " + predict.Lengths: "Vidur cuts prompts to its max_tokens",
		"Vidur " + predict.Reuse:   "Vidur's trace has no cache reuse, which bears on prefill",
		"AISim " + predict.Reuse:   fmt.Sprintf("this bears on prefill; the trace needs block_size: %d", predict.BlockTokens),
	}
	for _, c := range r.Checks {
		name := strings.ToUpper(c.Name[:1]) + settingName(c.Name[1:])
		p.add(name, join(", ", when(c.Same > 0, words.Count(c.Same)+" the same"), when(c.Differ > 0, words.Count(c.Differ)+" different"), when(c.Unknown > 0, words.Count(c.Unknown)+" unknown")))
		p.add("", join("; ", c.First, when(c.Differ > 0, hints[r.Simulator+" "+c.Name])))
	}
	return p
}

func gapTable(r *predict.Result, marks *legend) table {
	t := figures("", "mean", "p50", "p95", "p99")
	add := func(name string, s predict.Summary) {
		at := func(v float64, pct string) string { return marks.mark(&v, slices.Contains(s.TooFew, pct), false) }
		t.add(name, words.Number(s.Mean), at(s.P50, "p50"), at(s.P95, "p95"), at(s.P99, "p99"))
	}
	for i, l := range []predict.Latency{r.TTFT, r.Decode, r.E2E} {
		name := []string{"TTFT", "Decode", "E2E"}[i]
		add(name+" measured", l.Measured)
		add(name+" predicted", l.Predicted)
		add(name+" gap", l.Gap)
	}
	return t
}

func stageGapTable(stages []predict.Stage) table {
	t := figures("Stage", "Measured", "Predicted", "Gap")
	t.columns = append(t.columns, column{name: "In the simulator"})
	hundredths := func(v float64) string { return fmt.Sprintf("%.2f", v) }
	for _, s := range stages {
		t.add(strings.Replace(s.Name, report.Undivided.String(), "queue and prefill", 1), known(s.Measured, hundredths), known(s.Predicted, hundredths),
			known(s.Gap, hundredths), cmp.Or(when(s.Modelled, "modelled"), "outside it"))
	}
	return t
}

func stageGapNote(r *predict.Result) paragraph {
	if len(r.Stages) == 0 {
		return paragraph("Unknown: the run has no stages. " + r.Simulator + " models queueing and prefill, and not ingress, tokenizing, admission or delivery. " +
			"Run again with --server-timing or --otlp-listen, or add evidence with assay attach.")
	}
	unmeasured := slices.ContainsFunc(r.Stages, func(s predict.Stage) bool { return s.Measured == nil })
	return paragraph(when(unmeasured, "A modelled stage was not measured, so some of the time that is shown as outside the simulator belongs to it."))
}

func widestGaps(requests []predict.Request) (list findings) {
	gap := func(r predict.Request) float64 { return math.Abs(r.MeasuredTTFT - r.PredictedTTFT) }
	widest := slices.SortedStableFunc(slices.Values(requests), func(a, b predict.Request) int { return cmp.Compare(gap(b), gap(a)) })
	for _, r := range widest[:min(len(widest), 3)] {
		list = append(list, finding{r.ID, fmt.Sprintf("row %d: %s ms measured, %s predicted", r.Place+1, words.Number(r.MeasuredTTFT), words.Number(r.PredictedTTFT))})
	}
	return list
}
