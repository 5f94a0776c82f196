package page

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/gateview"
	"github.com/assay/assay/internal/output/view/runview"
)

// Verdict writes the page of a verdict. pages has the relative URL of each run's page, by the run's path.
func Verdict(w io.Writer, v *gate.Verdict, pages map[string]string) error {
	var answers doc.Blocks
	for _, a := range v.Agreements {
		answers = append(answers, doc.Note("In "+a.Phase+":"), compareview.Agreement(&a.Result, "baseline", "candidate"))
	}
	var digests doc.Pairs
	gateview.EachRun(v, func(side string, r gate.RunRef) { digests.Add(side, r.Digest) })
	digests.Add("Policy", v.Policy.Digest)
	const lead = "Unless a remark says otherwise, a rule passes if its interval stays out of the shading, and fails if its dot is in it and it is surely worse. "
	d := doc.New(gateview.Title(v), gateview.Answer(v), runLinks(v, pages), verdictSummary(v), verdictChecks(v),
		chapter("Changes", "Each change against its tolerance", lead+gateview.IntervalNote(v), ruleCharts(v.Rules)),
		gateview.Percentiles(v), gateview.NotJudged(v), doc.Folded("What the rules mean", gateview.RuleGlossary(v)),
		chapter("Cause", "Why it is slower", "", gateview.LeadingCause(v)),
		chapter("Notes", "Notes", "", gateview.Notes(v)),
		chapter("Answers", "Do the answers agree?", "", answers),
		chapter("Runs", "Runs and policy", "", gateview.Inputs(v), doc.Folded("Digests", digests),
			doc.Section("Differences between the runs", gateview.DifferenceTable(v.Differences)),
			doc.Section("Requests outside the latencies", gateview.PopulationTable(v.Populations))),
		ending(gateview.Streamed(v), verdictCommands(v)))
	style := gateview.StyleOf(v.Verdict)
	return html.Write(w, &html.Masthead{Kind: "Assay gate", Title: style.Headline, Tone: style.Tone, Facts: mastheadFacts(gateview.Tally(v))}, d)
}

func runLinks(v *gate.Verdict, pages map[string]string) (links html.Links) {
	gateview.EachRun(v, func(side string, r gate.RunRef) {
		if url := pages[r.Path]; url != "" {
			links = append(links, html.Link{Text: side + "'s page" + phrase.If(len(v.Baselines) > 1, ": "+phrase.Shorten(r.Path, longestName)), URL: url})
		}
	})
	return links
}

// verdictSummary has a line for each run.
func verdictSummary(v *gate.Verdict) (p doc.Pairs) {
	gateview.EachRun(v, func(side string, r gate.RunRef) {
		p.Add(side, phrase.Shorten(phrase.Join(" · ", gateview.Model(r), runview.Labels(r.Labels), figure.Date(r.Started)), phrase.LongestMessage))
	})
	return p
}

func verdictChecks(v *gate.Verdict) html.Checks {
	if len(v.Baselines) == 0 {
		return html.Checks{signatureCheck}
	}
	drift := check(doc.Warn, "Drift is unmeasured", "The runs did not take turns, so a change of the machine looks like one of the server.")
	if v.Evidence.Interleaved {
		drift = check(doc.Good, "The runs took turns", "Both met the same drift.")
	} else if v.History != nil && len(v.History.Learned) > 0 {
		drift = check(doc.Good, "Drift is learned from the history", gateview.Drift(v.History))
	} else if len(v.Baselines) > 1 {
		drift = check(doc.Good, words.Plural(len(v.Baselines), "baseline"), "Their spread is part of each interval.")
	}
	blocking := group.Names(v.Differences, func(d gate.Difference) string { return phrase.If(d.Blocking, d.Name) })
	differ := "The runs differ in " + phrase.Shorten(strings.Join(blocking, ", "), phrase.LongestMessage) + "."
	alike := check(doc.Good, "Like for like", "No difference in the conditions stood in the way.")
	switch {
	case slices.ContainsFunc(v.Differences, func(d gate.Difference) bool { return d.Blocking && !d.Allowed }):
		alike = check(doc.Bad, "Not like for like", differ)
	case len(blocking) > 0:
		alike = check(doc.Warn, "Differences were allowed", differ)
	case len(v.Rules) == 0: // The gate may have stopped before it looked.
		return html.Checks{drift, signatureCheck}
	}
	return html.Checks{drift, alike, signatureCheck}
}

func verdictCommands(v *gate.Verdict) html.Commands {
	again := "assay gate"
	gateview.EachRun(v, func(_ string, r gate.RunRef) { again += " " + words.Shell(cmp.Or(r.Path, r.ID)) })
	if h := v.History; h != nil {
		args := []string{"assay", "gate", "--history", h.Path, cmp.Or(v.Candidate.Path, v.Candidate.ID)}
		for _, name := range h.By {
			args = append(args, "--by", name)
		}
		for _, label := range h.Until {
			args = append(args, "--until", label)
		}
		again = words.Shell(args...)
	}
	again = phrase.Join(" ", again, phrase.If(v.Policy.Path != "", "--policy "+words.Shell(v.Policy.Path)),
		phrase.If(len(v.Allowed) > 0, "--allow "+words.Shell(strings.Join(v.Allowed, ","))), "--key signer.pub")
	return html.Commands{verifyCommand(" of a stored verdict"), command("Judge the runs again.", again)}
}

// ruleCharts has a part for each phase, the worst first, and in it a chart for each scale.
func ruleCharts(rules []gate.Rule) (blocks doc.Blocks) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r gate.Rule) bool { return r.Verdict == gate.Skipped || r.JudgedBy != "" })
	order := []gate.Outcome{gate.Fail, gate.Inconclusive, gate.Pass}
	worseFirst := func(a, b gate.Rule) int {
		return cmp.Or(slices.Index(order, a.Verdict)-slices.Index(order, b.Verdict), gateview.WorseFirst(a, b))
	}
	phases := group.By(rules, func(r gate.Rule) string { return r.Phase })
	for _, phase := range phases {
		slices.SortStableFunc(phase, worseFirst)
	}
	slices.SortStableFunc(phases, func(a, b []gate.Rule) int { return worseFirst(a[0], b[0]) })
	for _, phase := range phases {
		var charts doc.Blocks
		for _, alike := range group.By(phase, func(r gate.Rule) string { return string(r.Kind) + phrase.If(r.Limit != nil, r.Name()) }) {
			bars := ruleBars(alike)
			if blocks == nil && charts == nil { // The first chart has the legend for all.
				bars.Legend.Add(chart.Dots, "plain", "estimate")
				bars.Legend.Add(chart.Segments, "plain interval", "interval")
				bars.Legend.Add(chart.Boxes, "zone", "beyond the tolerance")
			}
			charts = append(charts, bars)
		}
		blocks = append(blocks, doc.Section(phrase.If(phase[0].Phase != "", "Phase "+phase[0].Phase), charts, gateview.RuleRemarks(phase)))
	}
	return blocks
}

// ruleGeometry gives a rule's figures on its axis, and the side of the bound that is bad.
func ruleGeometry(r gate.Rule) (c estimate, bound float64, highIsBad bool) {
	bound, highIsBad = gateview.Bound(r)
	if r.Limit != nil {
		return newEstimate(orNaN(r.Candidate), r.Interval), bound, highIsBad
	}
	return newEstimate(orNaN(r.Change), r.Interval), bound, highIsBad
}

// ruleAxis holds every estimate and bound, and as much of the intervals as leaves those legible.
func ruleAxis(rules []gate.Rule) (axis chart.Axis, unit string) {
	var needed, all chart.Range
	for _, r := range rules {
		c, bound, _ := ruleGeometry(r)
		needed.Add(c.value, bound)
		if r.Limit == nil {
			needed.Add(1.5*bound, -1.5*bound)
		}
		all.Add(c.low, c.high)
	}
	first := rules[0]
	if first.Limit != nil {
		needed.Add(*first.Limit*0.98, *first.Limit*1.02)
	}
	all.Add(needed.Lo, needed.Hi)
	room := needed.Hi - needed.Lo
	axis = chart.Linear(max(all.Lo, needed.Lo-room), min(all.Hi, needed.Hi+room), 6)
	floor := math.Inf(-1)
	if first.Limit != nil {
		floor = 0
	} else if first.Kind == gate.Relative {
		floor = -1 // Nothing falls by more than all of itself.
	}
	axis.Min = max(axis.Min, floor)
	axis.Ticks = slices.DeleteFunc(axis.Ticks, func(t chart.Tick) bool { return t.Value < floor })
	switch {
	case first.Limit != nil && first.Unit == metric.Share:
		return axis.Labelled(func(v float64) string { return chart.Short(100*v) + "%" }), "candidate against its objective"
	case first.Limit != nil:
		return axis, "candidate against its objective, " + string(first.Unit)
	case first.Kind == gate.Absolute:
		return axis.Labelled(func(v float64) string { return phrase.If(v > 0, "+") + chart.Short(100*v) }), "change in percentage points"
	}
	return axis.Labelled(func(v float64) string { return phrase.If(v > 0, "+") + chart.Short(100*v) + "%" }), "change from the baseline"
}

func ruleBars(rules []gate.Rule) (b html.Bars) {
	b.Axis, b.Unit = ruleAxis(rules)
	for _, r := range rules {
		c, bound, highIsBad := ruleGeometry(r)
		cells, style := gateview.CellsOf(r), gateview.StyleOf(r.Verdict)
		if r.Advisory && r.Verdict != gate.Pass {
			style = gateview.Style{Tone: doc.Warn, Word: "advisory"}
		}
		p, end := barPlot(b.Axis), b.Axis.Min
		if highIsBad {
			end = b.Axis.Max
		}
		if !math.IsNaN(bound) {
			p.Add(chart.Boxes, "zone", chart.Pt(bound, 0), chart.Pt(end, 1))
			p.Add(chart.Segments, "edge", chart.Pt(bound, 0), chart.Pt(bound, 1))
		}
		row := html.Bar{Name: gateview.RuleName(r), Plot: p, Tone: style.Tone, Word: style.Word, Value: cells.Candidate, About: "objective: " + cells.Limit,
			Detail: phrase.If(cells.Interval != words.Unknown, cells.Interval)}
		if r.Limit == nil {
			p.Add(chart.Segments, "zero", chart.Pt(0, 0), chart.Pt(0, 1))
			row.Value, row.About = cells.Change, cells.Move
			row.Limit = phrase.If(r.Tolerance != nil, "limit "+cells.Limit)
		}
		c.draw(p, string(style.Tone))
		p.AddTip(across(c.value), gateview.RuleName(r)+": "+style.Word, phrase.If(r.Baseline != nil, "baseline: "+cells.Baseline), "candidate: "+cells.Candidate,
			phrase.If(r.Limit == nil, "change: "+cells.Change), "interval: "+cells.Interval, "limit: "+cells.Limit)
		b.Rows = append(b.Rows, row)
	}
	return b
}
