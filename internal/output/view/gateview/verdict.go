// Package gateview lays out a gate's verdict, as a document and as test cases. The parts that are
// exported recur in the verdict's page.
package gateview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/view/historyview"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/runview"
)

// Full lays out all of a verdict: the outcome, then what failed, and last what passed.
func Full(v *gate.Verdict) *doc.Document {
	undecided := doc.Block(doc.Section("Undecided", ruleTables(v.With(gate.Inconclusive))))
	if v.Verdict == gate.Fail {
		undecided = doc.Folded("Undecided", ruleTables(v.With(gate.Inconclusive)))
	}
	advisory := where(v.Rules, func(r gate.Rule) bool { return r.Advisory && r.Verdict != gate.Skipped })
	d := doc.New(Title(v), headline(v), SimulatedBanner(v), ruledOut(v), reasons(v), slices.Concat(caveats(v), history(v), changed(v), acceptStep(v)), next(v),
		doc.Section("Failed", ruleTables(v.With(gate.Fail))),
		doc.Section("Leading cause", LeadingCause(v)),
		undecided,
		doc.Folded("Advisory", ruleTables(advisory)),
		doc.Folded("Passed", ruleTables(v.With(gate.Pass))),
		Percentiles(v),
		NotJudged(v),
		doc.Note(phrase.If(len(v.Rules) > 0, IntervalNote(v))),
		doc.Folded("What the rules mean", RuleGlossary(v)),
		doc.Section("Notes", Notes(v)))
	if v.History != nil {
		d.Add(historyview.LeftOut(v.History.LeftOut))
	}
	for _, a := range v.Agreements {
		d.Add(doc.Folded("Answers in "+a.Phase, compareview.Agreement(&a.Result, "baseline", "candidate")))
	}
	d.Add(doc.Folded("Requests outside the latencies", PopulationTable(v.Populations)),
		doc.Folded("Differences between the runs", DifferenceTable(v.Differences)),
		doc.Folded("Runs and policy", Inputs(v)))
	return d
}

// Title is that of a verdict's document.
func Title(v *gate.Verdict) string { return "Assay gate: " + strings.ToUpper(string(v.Verdict)) }

func headline(v *gate.Verdict) doc.Banner {
	style := StyleOf(v.Verdict)
	return style.Tone.Banner(phrase.Join(" ", style.Headline+".", Tally(v)))
}

// A Style is how an outcome is shown: for one rule by its Word, and for the whole gate by its Headline.
type Style struct {
	Tone           doc.Tone
	Word, Headline string
}

// StyleOf returns the style of an outcome.
func StyleOf(o gate.Outcome) Style {
	switch o {
	case gate.Pass:
		return Style{doc.Good, "pass", "The candidate passes"}
	case gate.Fail:
		return Style{doc.Bad, "fail", "The candidate fails"}
	}
	return Style{doc.Warn, "undecided", "No verdict"}
}

// Tally counts the rules by their outcomes, and says what more an undecided gate needs.
func Tally(v *gate.Verdict) string {
	count := func(o gate.Outcome, word string) string { return phrase.Some(len(v.With(o)), word) }
	rules := phrase.Join(", ", count(gate.Fail, "failed"), count(gate.Inconclusive, "undecided"), count(gate.Pass, "passed"), count(gate.Skipped, "not judged"))
	decided := v.Verdict == gate.Pass || v.Verdict == gate.Fail
	return phrase.Join(" ", phrase.If(rules != "", phrase.Join(" of ", "Rules", v.Policy.Path)+": "+rules+"."),
		phrase.If(!decided && v.Next == nil && v.MoreRounds > 0, "It needs about "+words.Plural(v.MoreRounds, "more "+v.Evidence.Unit)+"."))
}

// SimulatedBanner is empty unless some run was of a simulated engine.
func SimulatedBanner(v *gate.Verdict) doc.Banner {
	return runview.SimulatedBanner(v.Candidate.Simulated || slices.ContainsFunc(v.Baselines, func(r gate.RunRef) bool { return r.Simulated }))
}

// LeadingCause is what a failed gate says of the cause.
func LeadingCause(v *gate.Verdict) doc.Blocks {
	lead := v.Diagnosis
	if lead == nil {
		return nil
	}
	var cause doc.Pairs
	if lead.Cause != nil {
		cause = runview.Cause(lead.Cause)
	}
	return doc.Blocks{doc.Paragraph(lead.Summary), append(cause, doc.Item{Label: "In full", Text: explainStep(v), HasCommands: true})}
}

// Notes lists the gate's notes, but for those that every form of the verdict leads with in whole.
func Notes(v *gate.Verdict) doc.List { return notesOf(v.Notes) }

func notesOf(notes []gate.Note) (list doc.List) {
	plain := slices.DeleteFunc(slices.Clone(notes), func(n gate.Note) bool { return n.Worse && gist(n) == n.Message || n.Code == "simulated" })
	for _, same := range group.By(plain, func(n gate.Note) [2]string { return [2]string{n.Code, n.Message} }) {
		list.Add(phrase.Join(" in ", same[0].Code, phrase.Each(", ", same, func(n gate.Note) string { return n.Phase })), same[0].Message)
	}
	return list
}

// IntervalNote says what the intervals rest on.
func IntervalNote(v *gate.Verdict) string {
	e, paired := v.Evidence, v.Method == policy.ByPairs
	return fmt.Sprintf("Intervals are %s%s, over %s%ss%s.%s", words.Percent(e.Confidence), phrase.If(paired, " or more"), phrase.If(e.Interleaved, "interleaved "), e.Unit,
		phrase.If(e.Looks > 1, ", at one of "+words.Plural(e.Looks, "planned look")), phrase.If(paired, " The worse end decides a pass, and the better end a failure."))
}

// PopulationTable has a row for each side of the phases in which some request has no latency.
func PopulationTable(all []gate.Population) doc.Table {
	t := doc.NewTable("Phase").WithFigures("ok", "failed", "cancelled", "by plan", "unsent", "no text")
	outside := func(r *gate.Requests) bool { return r != nil && r.Failed+r.Cancelled+r.Unsent+r.NoText > 0 }
	row := func(name string, r *gate.Requests) {
		if r != nil {
			t.Add(name, words.Count(r.OK), words.Count(r.Failed), words.Count(r.Cancelled), words.Count(r.CancelledByPlan), words.Count(r.Unsent), words.Count(r.NoText))
		}
	}
	for _, p := range all {
		if outside(p.Baseline) || outside(&p.Candidate) {
			row(p.Phase+", baseline", p.Baseline)
			row(p.Phase+", candidate", &p.Candidate)
		}
	}
	return t
}

// DifferenceTable has a row for each difference between the runs.
func DifferenceTable(all []gate.Difference) doc.Table {
	t := doc.NewTable("Difference", "baseline", "candidate")
	for _, d := range all {
		t.Add(phrase.Join(" in ", d.Name, d.Phase)+phrase.If(d.Allowed, " (allowed)"), cmp.Or(d.Baseline, words.Unknown), cmp.Or(d.Candidate, words.Unknown))
	}
	return t
}

// EachRun calls visit for every baseline and then for the candidate, with the side that it is on.
func EachRun(v *gate.Verdict, visit func(side string, r gate.RunRef)) {
	for _, b := range v.Baselines {
		visit("Baseline", b)
	}
	if v.Anchor != nil {
		visit("Anchor", *v.Anchor)
	}
	visit("Candidate", v.Candidate)
}

// Model names a run's model and engine.
func Model(r gate.RunRef) string {
	return phrase.Join(" on ", r.Model, phrase.Join(" ", r.Engine, r.EngineVersion))
}

// Inputs names the runs, their signers and the policy.
func Inputs(v *gate.Verdict) (p doc.Pairs) {
	EachRun(v, func(side string, r gate.RunRef) {
		p.Add(side, phrase.Join(", ", cmp.Or(r.Path, r.ID), Model(r), runview.Labels(r.Labels)))
		for _, s := range r.Signers {
			p.Add("", "signed by "+cmp.Or(fmt.Sprintf("%.23s", s.Fingerprint), s.Subject+" from "+s.Issuer))
		}
	})
	p.Add("Policy", cmp.Or(v.Policy.Path, "the default"))
	p.Add("Allowed", strings.Join(v.Allowed, ", "))
	return p
}
