// Package gateview lays out a gate's verdict, as a document and as test cases. The parts that are
// exported recur in the verdict's page.
package gateview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/runview"
)

// Verdict lays out a verdict: the outcome, then what failed, and last what passed.
func Verdict(v *gate.Verdict) *doc.Document {
	style := StyleOf(v.Verdict)
	undecided := doc.Block(doc.Section("Undecided", ruleTables(v.With(gate.Inconclusive))))
	if v.Verdict == gate.Fail {
		undecided = doc.Folded("Undecided", ruleTables(v.With(gate.Inconclusive)))
	}
	d := doc.New(Title(v), style.Tone.Banner(phrase.Join(" ", style.Headline+".", Tally(v))), SimulatedBanner(v), Reasons(v),
		doc.Section("Failed", ruleTables(v.With(gate.Fail))),
		doc.Section("Leading cause", LeadingCause(v.Diagnosis)),
		undecided,
		doc.Folded("Passed", ruleTables(v.With(gate.Pass))),
		NotJudged(v),
		doc.Note(phrase.If(len(v.Rules) > 0, IntervalNote(v.Evidence))),
		doc.Section("Notes", Notes(v)))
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
	return phrase.Join(" ", phrase.If(rules != "", "Rules: "+rules+"."),
		phrase.If(!decided && v.MoreRounds > 0, "It needs about "+words.Plural(v.MoreRounds, "more "+v.Evidence.Unit)+"."))
}

// SimulatedBanner is empty unless some run was of a simulated engine.
func SimulatedBanner(v *gate.Verdict) doc.Banner {
	return runview.SimulatedBanner(v.Candidate.Simulated || slices.ContainsFunc(v.Baselines, func(r gate.RunRef) bool { return r.Simulated }))
}

// Reasons lists those that do more than sum the rules up.
func Reasons(v *gate.Verdict) (list doc.List) {
	for _, r := range v.Reasons {
		if !r.SumsUp() {
			list.Add(phrase.Join(" in ", r.Code, r.Phase), r.Message)
		}
	}
	return list
}

// LeadingCause is what a failed gate says of the cause.
func LeadingCause(lead *diagnose.Lead) doc.Blocks {
	if lead == nil {
		return nil
	}
	blocks := doc.Blocks{doc.Paragraph(lead.Summary)}
	if lead.Cause != nil {
		blocks = append(blocks, runview.Cause(lead.Cause))
	}
	return append(blocks, doc.Note("For the whole diagnosis, run assay explain CANDIDATE --baseline BASELINE."))
}

// Notes lists the differences that were allowed, and the gate's own notes.
func Notes(v *gate.Verdict) (list doc.List) {
	for _, d := range v.Differences {
		if d.Allowed {
			list.Add(phrase.Join(" in ", "allowed", d.Phase), fmt.Sprintf("The runs differ in %s: %s against the baseline's %s.", d.Name, d.Candidate, d.Baseline))
		}
	}
	for _, n := range v.Notes {
		if n.Code != "simulated" { // It has a banner.
			list.Add(phrase.Join(" in ", n.Code, n.Phase), n.Message)
		}
	}
	return list
}

// IntervalNote says what the intervals rest on.
func IntervalNote(e gate.Evidence) string {
	return fmt.Sprintf("Intervals are %s, over %s%ss%s.", words.Percent(e.Confidence), phrase.If(e.Interleaved, "interleaved "), e.Unit,
		phrase.If(e.Looks > 1, ", at one of "+words.Plural(e.Looks, "planned look")))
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
