package render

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
)

var outcomeStyles = map[gate.Outcome]struct {
	tone        tone
	word, title string
	order       int
}{
	gate.Fail:         {toneBad, "fail", "The candidate fails", 0},
	gate.Inconclusive: {toneWarn, "undecided", "No verdict", 1},
	gate.Pass:         {toneGood, "pass", "The candidate passes", 2},
}

func verdictPage(w io.Writer, v *gate.Verdict) error {
	style := outcomeStyles[v.Verdict]
	head := &masthead{Kind: "Assay gate", Title: cmp.Or(style.title, "No verdict"), Tone: cmp.Or(style.tone, toneWarn)}
	head.Facts = mastheadFacts(strings.TrimPrefix(verdictBanner(v).text, head.Title+". "))
	if head.Facts[0] == head.Title+"." {
		head.Facts = nil
	}
	d := &document{title: "Assay gate: " + strings.ToUpper(string(v.Verdict))}
	simulated := v.Candidate.Simulated || slices.ContainsFunc(v.Baselines, func(r gate.RunRef) bool { return r.Simulated })
	sides := verdictSides(v)
	if v.Diagnosis != nil {
		sides.add("Diagnosis", v.Diagnosis.Summary)
	}
	d.add(simulatedBanner(simulated), sides, verdictReasons(v), verdictChecks(v))
	lead := "Unless a remark says otherwise, a rule passes if its interval stays out of the shading, and fails if its dot is in it and it is surely worse. " + string(evidenceNote(v.Evidence))
	d.add(chapter{"Changes", "Each change against its tolerance", lead}.part(ruleCharts(v.Rules)...)...)
	d.add(fold{summary: "Not judged", blocks: []block{ruleReasons(v.With(gate.Skipped))}})
	if cause := leadSection(v.Diagnosis); len(cause) > 0 {
		d.add(chapter{Short: "Cause", Title: "Why it is slower"}.part(cause[1:]...)...)
	}
	d.add(chapter{Short: "Notes", Title: "Notes"}.part(verdictNotes(v))...)
	var answers []block
	for i := range v.Agreements {
		answers = append(answers, note("In "+v.Agreements[i].Phase+":"))
		answers = append(answers, agreementSection(&v.Agreements[i].Result, "baseline", "candidate")...)
	}
	d.add(chapter{Short: "Answers", Title: "Do the answers agree?"}.part(answers...)...)
	d.add(chapter{Short: "Runs", Title: "Runs and policy"}.part(slices.Concat([]block{verdictInputs(v), verdictDigests(v)},
		section("Differences between the runs", verdictDifferences(v.Differences)),
		section("Requests outside the latencies", populationTable(v.Populations)))...)...)
	d.add(chapter{Short: "Reproduce", Title: "Verify and reproduce"}.part(verdictCommands(v))...)
	d.add(fold{summary: "What the figures mean", blocks: []block{glossary}})
	return writePage(w, head, d)
}

func verdictSides(v *gate.Verdict) pairs {
	var p pairs
	side := func(name string, r gate.RunRef) {
		p.add(name, shorten(join(" · ", join(" on ", r.Model, join(" ", r.Engine, r.EngineVersion)), labelList(r.Labels),
			when(!r.Started.IsZero(), r.Started.UTC().Format("2006-01-02 15:04 UTC"))), longestMessage))
	}
	for _, b := range v.Baselines {
		side("Baseline", b)
	}
	side("Candidate", v.Candidate)
	brief := func(value string) string { return shorten(cmp.Or(value, unknown), 28) }
	var changed []string
	for _, d := range v.Differences {
		changed = append(changed, join(" in ", d.Name, d.Phase)+": "+brief(d.Baseline)+" → "+brief(d.Candidate))
	}
	p.add("What differs", shorten(strings.Join(changed, "; "), longestMessage))
	return p
}

func verdictDigests(v *gate.Verdict) fold {
	var p pairs
	for _, b := range v.Baselines {
		p.add("Baseline", b.Digest)
	}
	p.add("Candidate", v.Candidate.Digest)
	p.add("Policy", v.Policy.Digest)
	return fold{summary: "Digests", blocks: []block{p}}
}

func verdictChecks(v *gate.Verdict) checks {
	if len(v.Baselines) == 0 {
		return checks{signatureCheck}
	}
	drift := check{toneWarn, "Drift is unmeasured", "The runs did not take turns, so a change of the machine looks like one of the server."}
	if v.Evidence.Interleaved {
		drift = check{toneGood, "The runs took turns", "Both met the same drift."}
	} else if len(v.Baselines) > 1 {
		drift = check{toneGood, words.Plural(len(v.Baselines), "baseline"), "Their spread is part of each interval."}
	}
	alike := check{toneGood, "Like for like", "No difference in the conditions stood in the way."}
	var names []string
	for _, d := range v.Differences {
		if d.Blocking && !slices.Contains(names, d.Name) {
			names = append(names, d.Name)
			if alike.Tone != toneBad {
				alike = check{Tone: toneWarn, Title: "Differences were allowed"}
			}
		}
		if d.Blocking && !d.Allowed {
			alike = check{Tone: toneBad, Title: "Not like for like"}
		}
	}
	if len(names) > 0 {
		alike.Text = "The runs differ in " + shorten(strings.Join(names, ", "), longestMessage) + "."
	} else if len(v.Rules) == 0 { // The gate may have stopped before it looked.
		return checks{drift, signatureCheck}
	}
	return checks{drift, alike, signatureCheck}
}

func verdictCommands(v *gate.Verdict) commands {
	words := []string{"assay gate"}
	for _, r := range append(slices.Clone(v.Baselines), v.Candidate) {
		words = append(words, quoted(cmp.Or(r.Path, r.ID)))
	}
	words = append(words, when(v.Policy.Path != "", "--policy "+quoted(v.Policy.Path)),
		when(len(v.Allowed) > 0, "--allow "+quoted(strings.Join(v.Allowed, ","))), "--key signer.pub")
	return commands{verifyCommand(" of a stored verdict"), {"Judge the runs again.", []string{join(" ", words...)}}}
}

// ruleCharts has a part for each phase, the worst first, and in it a chart for each scale.
func ruleCharts(rules []gate.Rule) []block {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r gate.Rule) bool { return r.Verdict == gate.Skipped })
	worst := func(a, b gate.Rule) int {
		return cmp.Compare(outcomeStyles[a.Verdict].order, outcomeStyles[b.Verdict].order)
	}
	phases := groupBy(rules, func(r gate.Rule) string { return r.Phase })
	slices.SortStableFunc(phases, func(a, b []gate.Rule) int { return worst(slices.MinFunc(a, worst), slices.MinFunc(b, worst)) })
	var blocks []block
	for _, phase := range phases {
		slices.SortStableFunc(phase, worst)
		var charts []block
		var why findings
		for _, alike := range groupBy(phase, func(r gate.Rule) string { return string(r.Kind) + when(r.Limit != nil, r.Name()) }) {
			charts = append(charts, ruleBars(alike))
		}
		for _, r := range phase {
			if r.Code != "regressed" && r.Code != "objective-missed" && r.Code != "within" {
				why = why.group(ruleName(r), r.Reason)
			}
		}
		if len(blocks) == 0 {
			first := charts[0].(bars)
			first.Legend = []key{{chart.Dots, "plain", "estimate"}, {chart.Segments, "plain interval", "interval"}, {chart.Boxes, "zone", "beyond the tolerance"}}
			charts[0] = first
		}
		blocks = append(blocks, section(join(" ", when(phase[0].Phase != "", "Phase"), phase[0].Phase), append(charts, why)...)...)
	}
	return blocks
}

// groupBy keeps the order in which keys first appear.
func groupBy[T any](all []T, keyOf func(T) string) [][]T {
	var groups [][]T
	at := map[string]int{}
	for _, item := range all {
		k := keyOf(item)
		if _, seen := at[k]; !seen {
			at[k], groups = len(groups), append(groups, nil)
		}
		groups[at[k]] = append(groups[at[k]], item)
	}
	return groups
}

// A change is an estimate within its interval. What is unknown is NaN.
type change struct{ value, low, high float64 }

// ruleGeometry gives a rule's figures on its axis, and the side of the bound that is bad.
func ruleGeometry(r gate.Rule) (c change, bound float64, highIsBad bool) {
	c = change{orNaN(r.Change), math.NaN(), math.NaN()}
	if r.Interval != nil {
		c.low, c.high = r.Interval.Low, r.Interval.High
	}
	switch {
	case r.Limit != nil:
		c.value = orNaN(r.Candidate)
		return c, *r.Limit, r.Kind == gate.AtMost
	case !metric.Named(r.Metric).HigherIsBetter:
		return c, orNaN(r.Tolerance), true
	}
	return c, -orNaN(r.Tolerance), false
}

// ruleAxis holds every estimate and bound, and as much of the intervals as leaves those legible.
func ruleAxis(rules []gate.Rule) (axis chart.Axis, unit string) {
	var firm, all reach
	for _, r := range rules {
		c, bound, _ := ruleGeometry(r)
		firm.add(c.value, bound)
		if r.Limit == nil {
			firm.add(1.5*bound, -1.5*bound)
		}
		all.add(c.low, c.high)
	}
	first := rules[0]
	if first.Limit != nil {
		firm.add(*first.Limit*0.98, *first.Limit*1.02)
	}
	all.add(firm.lo, firm.hi)
	room := firm.hi - firm.lo
	axis = chart.Linear(max(all.lo, firm.lo-room), min(all.hi, firm.hi+room), 6)
	floor := math.Inf(-1)
	if first.Limit != nil {
		floor = 0
	} else if first.Kind == gate.Relative {
		floor = -1 // Nothing falls by more than all of itself.
	}
	axis.Min, axis.Ticks = max(axis.Min, floor), slices.DeleteFunc(axis.Ticks, func(t chart.Tick) bool { return t.Value < floor })
	switch {
	case first.Limit != nil && first.Unit == metric.Share:
		return axis.Labelled(func(v float64) string { return chart.Short(100*v) + "%" }), "candidate against its objective"
	case first.Limit != nil:
		return axis, "candidate against its objective, " + string(first.Unit)
	case first.Kind == gate.Absolute:
		return axis.Labelled(func(v float64) string { return when(v > 0, "+") + chart.Short(100*v) }), "change in percentage points"
	}
	return axis.Labelled(func(v float64) string { return when(v > 0, "+") + chart.Short(100*v) + "%" }), "change from the baseline"
}

func ruleBars(rules []gate.Rule) bars {
	var b bars
	b.Axis, b.Unit = ruleAxis(rules)
	for _, r := range rules {
		c, bound, highIsBad := ruleGeometry(r)
		cells, style := ruleCellsOf(r), outcomeStyles[r.Verdict]
		p, end := barPlot(b.Axis), b.Axis.Min
		if highIsBad {
			end = b.Axis.Max
		}
		if !math.IsNaN(bound) {
			p.Add(chart.Boxes, "zone", pt(bound, 0), pt(end, 1))
			p.Add(chart.Segments, "edge", pt(bound, 0), pt(bound, 1))
		}
		row := bar{Name: ruleName(r), Plot: p, Tone: style.tone, Word: style.word, Value: cells.candidate, About: "objective: " + cells.limit,
			Detail: when(cells.interval != unknown, cells.interval)}
		if r.Limit == nil {
			p.Add(chart.Segments, "zero", pt(0, 0), pt(0, 1))
			row.Value, row.About = cells.change, strings.TrimSuffix(cells.baseline, " ms")+" → "+cells.candidate
			row.Limit = when(r.Tolerance != nil, "limit "+cells.limit)
		}
		p.change(string(style.tone), c)
		p.tip(pt(c.value, math.NaN()), ruleName(r)+": "+style.word, when(r.Baseline != nil, "baseline: "+cells.baseline), "candidate: "+cells.candidate,
			when(r.Limit == nil, "change: "+cells.change), "interval: "+cells.interval, "limit: "+cells.limit)
		b.Rows = append(b.Rows, row)
	}
	return b
}

// barPlot returns the plot of one row, whose height runs from 0 to 1.
func barPlot(axis chart.Axis) *plot {
	return &plot{Plot: chart.Plot{X: axis.Labelled(func(float64) string { return "" }), Y: chart.Axis{Max: 1}}}
}

// change draws an interval with its estimate, and an arrow where it goes on beyond the axis.
func (p *plot) change(class string, c change) {
	if !math.IsNaN(c.low + c.high) {
		p.Add(chart.Segments, class+" interval", pt(c.low, 0.5), pt(c.high, 0.5))
	}
	if c.low < p.X.Min {
		p.label(pt(p.X.Min, 0.5), "beyond "+class, "◀")
	}
	if c.high > p.X.Max {
		p.label(pt(p.X.Max, 0.5), "beyond "+class, "▶")
	}
	p.Add(chart.Dots, class+" large", pt(c.value, 0.5))
}
