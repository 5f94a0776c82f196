package gateview

import (
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/output/junit"
	"github.com/assay/assay/internal/output/phrase"
)

// TestCases has a case for each rule, and for each reason why the gate refused to judge. What is worse
// and does not stop a pass is a skipped case, which CI systems show without going red.
func TestCases(v *gate.Verdict) *junit.Suite {
	s := junit.New("assay gate")
	s.AddProperty("verdict", string(v.Verdict))
	EachRun(v, func(side string, r gate.RunRef) { s.AddProperty(strings.ToLower(side), r.Digest) })
	s.AddProperty("policy", v.Policy.Digest)
	if v.RuledOut != "" {
		s.AddProperty("ruled_out", v.RuledOut)
	}
	var duel string
	if v.Next != nil {
		duel = phrase.Join(" ", nextDuel(v.Next), v.Next.Command)
		s.AddProperty("next", duel)
	}
	if simulated := SimulatedBanner(v); !simulated.Empty() {
		s.AddProperty("note", simulated.Text)
	}
	for _, item := range history(v) {
		s.AddProperty("note", item.Label+": "+item.Text)
	}
	for _, n := range Notes(v) {
		s.AddProperty("note", n.Label+": "+n.Text)
	}
	var cause string
	if lead := v.Diagnosis; lead != nil {
		cause = lead.Summary
		if lead.Cause != nil {
			cause = phrase.Join(" ", cause, phrase.Join(" ", lead.Cause.Evidence...), lead.Cause.Check)
		}
		s.AddProperty("diagnosis", cause)
	}
	for _, r := range v.Reasons {
		if !r.SumsUp() {
			s.AddCase(class(r.Phase), r.Code, r.Verdict, r.Code, r.Message, phrase.Join(" ", r.Message, duel))
		}
	}
	for _, n := range v.Notes {
		if n.Worse {
			s.AddCase(class(n.Phase), n.Code, gate.Skipped, n.Code, "Worse: "+n.Message, "")
		}
	}
	for _, d := range v.Differences {
		if d.Allowed {
			s.AddCase(class(d.Phase), "allowed "+d.Name, gate.Skipped, "allowed", "Allowed: "+difference(d), "")
		}
	}
	for _, r := range v.Rules {
		if r.JudgedBy == "" {
			addRule(s, r, map[gate.Outcome]string{gate.Fail: cause, gate.Inconclusive: duel}[r.Verdict])
		}
	}
	return s
}

func class(phase string) string { return phrase.Join(".", "gate", phase) }

// addRule puts more into the case's text, since CI systems show that and seldom the properties.
func addRule(s *junit.Suite, r gate.Rule, more string) {
	figures := phrase.Join(": ", RuleName(r), inOneLine(r))
	outcome, message := r.Verdict, r.Reason
	switch {
	case r.Advisory && (outcome == gate.Fail || outcome == gate.Inconclusive):
		outcome, message = gate.Skipped, "Advisory, and does not count: "+figures+". "+r.Reason
	case r.Code == gate.CodeWorseByChance:
		outcome, message = gate.Skipped, "Worse: "+figures+". "+r.Reason
	}
	// Named as the policy asked, so that a case keeps its history whatever the samples carry.
	r = asAsked(r)
	s.AddCase(class(r.Phase), placed(r.Name(), r.Group, against(r))+phrase.If(r.Limit != nil, " objective"), outcome, r.Code, message, phrase.Join(". ", figures, more))
}
