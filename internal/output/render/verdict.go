package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
)

// Verdict writes a gate's verdict: the outcome, then what failed, and last what passed.
func Verdict(w io.Writer, format Format, v *gate.Verdict) error {
	if format == HTML {
		return verdictPage(w, v)
	}
	return write(w, format, v, func() *document { return verdictDocument(v) })
}

func verdictDocument(v *gate.Verdict) *document {
	d := &document{title: "Assay gate: " + strings.ToUpper(string(v.Verdict))}
	simulated := v.Candidate.Simulated || slices.ContainsFunc(v.Baselines, func(r gate.RunRef) bool { return r.Simulated })
	d.add(verdictBanner(v), simulatedBanner(simulated), verdictReasons(v))
	d.add(section("Failed", ruleBlocks(v.With(gate.Fail))...)...)
	d.add(leadSection(v.Diagnosis)...)
	open := ruleBlocks(v.With(gate.Inconclusive))
	if v.Verdict == gate.Fail {
		d.add(fold{summary: "Undecided", blocks: open})
	} else {
		d.add(section("Undecided", open...)...)
	}
	d.add(fold{summary: "Passed", blocks: ruleBlocks(v.With(gate.Pass))})
	d.add(fold{summary: "Not judged", blocks: []block{ruleReasons(v.With(gate.Skipped))}})
	if len(v.Rules) > 0 {
		d.add(evidenceNote(v.Evidence))
	}
	d.add(section("Notes", verdictNotes(v))...)
	for i := range v.Agreements {
		a := &v.Agreements[i]
		d.add(fold{summary: "Answers in " + a.Phase, blocks: agreementSection(&a.Result, "baseline", "candidate")})
	}
	d.add(fold{summary: "Requests outside the latencies", blocks: []block{populationTable(v.Populations)}})
	d.add(fold{summary: "Differences between the runs", blocks: []block{verdictDifferences(v.Differences)}})
	d.add(fold{summary: "Runs and policy", blocks: []block{verdictInputs(v)}})
	return d
}

func verdictBanner(v *gate.Verdict) banner {
	var parts []string
	for _, o := range []struct {
		outcome gate.Outcome
		word    string
	}{{gate.Fail, "failed"}, {gate.Inconclusive, "undecided"}, {gate.Pass, "passed"}, {gate.Skipped, "not judged"}} {
		if n := len(v.With(o.outcome)); n > 0 {
			parts = append(parts, words.Count(n)+" "+o.word)
		}
	}
	tally := when(len(parts) > 0, " Rules: "+strings.Join(parts, ", ")+".")
	switch v.Verdict {
	case gate.Pass:
		return banner{toneGood, "The candidate passes." + tally}
	case gate.Fail:
		return banner{toneBad, "The candidate fails." + tally}
	}
	return banner{toneWarn, "No verdict." + tally + when(v.MoreRounds > 0, " It needs about "+words.Plural(v.MoreRounds, "more "+v.Evidence.Unit)+".")}
}

func verdictReasons(v *gate.Verdict) findings {
	var list findings
	for _, r := range v.Reasons {
		if !r.SumsUp() {
			list = append(list, finding{join(" in ", r.Code, r.Phase), r.Message})
		}
	}
	return list
}

func verdictNotes(v *gate.Verdict) findings {
	var list findings
	for _, d := range v.Differences {
		if d.Allowed {
			list = append(list, finding{join(" in ", "allowed", d.Phase), fmt.Sprintf("The runs differ in %s: %s against the baseline's %s.", d.Name, d.Candidate, d.Baseline)})
		}
	}
	for _, n := range v.Notes {
		if n.Code != "simulated" { // It has a banner.
			list = append(list, finding{join(" in ", n.Code, n.Phase), n.Message})
		}
	}
	return list
}

func evidenceNote(e gate.Evidence) note {
	return note(fmt.Sprintf("Intervals are %s, over %s%ss%s.", words.Percent(e.Confidence), when(e.Interleaved, "interleaved "), e.Unit,
		when(e.Looks > 1, ", at one of "+words.Plural(e.Looks, "planned look"))))
}

// populationTable has a row for each side of the phases in which some request has no latency.
func populationTable(all []gate.Population) table {
	t := figures("Phase", "ok", "failed", "cancelled", "by plan", "unsent", "no text")
	outside := func(r *gate.Requests) bool { return r != nil && r.Failed+r.Cancelled+r.Unsent+r.NoText > 0 }
	row := func(name string, r *gate.Requests) {
		if r != nil {
			t.add(name, words.Count(r.OK), words.Count(r.Failed), words.Count(r.Cancelled), words.Count(r.CancelledByPlan), words.Count(r.Unsent), words.Count(r.NoText))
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

func verdictDifferences(all []gate.Difference) table {
	t := table{columns: []column{{name: "Difference"}, {name: "baseline"}, {name: "candidate"}}}
	for _, d := range all {
		name := join(" in ", d.Name, d.Phase) + when(d.Allowed, " (allowed)")
		t.add(name, cmp.Or(d.Baseline, unknown), cmp.Or(d.Candidate, unknown))
	}
	return t
}

func verdictInputs(v *gate.Verdict) pairs {
	var p pairs
	run := func(name string, r gate.RunRef) {
		p.add(name, join(", ", cmp.Or(r.Path, r.ID), join(" on ", r.Model, join(" ", r.Engine, r.EngineVersion)), labelList(r.Labels)))
		for _, s := range r.Signers {
			p.add("", "signed by "+cmp.Or(fmt.Sprintf("%.23s", s.Fingerprint), s.Subject+" from "+s.Issuer))
		}
	}
	for _, b := range v.Baselines {
		run("Baseline", b)
	}
	run("Candidate", v.Candidate)
	p.add("Policy", cmp.Or(v.Policy.Path, "the default"))
	p.add("Allowed", strings.Join(v.Allowed, ", "))
	return p
}
