package gateview

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/output/junit"
	"github.com/assay/assay/internal/output/phrase"
)

// TestCases has a case for each rule, and for each reason why the gate refused to judge.
func TestCases(v *gate.Verdict) *junit.Suite {
	s := junit.New("assay gate")
	s.AddProperty("verdict", string(v.Verdict))
	EachRun(v, func(side string, r gate.RunRef) { s.AddProperty(strings.ToLower(side), r.Digest) })
	s.AddProperty("policy", v.Policy.Digest)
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
			s.AddCase(phrase.Join(".", "gate", r.Phase), r.Code, r.Verdict, r.Code, r.Message, r.Message)
		}
	}
	for _, r := range v.Rules {
		c := CellsOf(r)
		detail := fmt.Sprintf("baseline %s, candidate %s, change %s, interval %s, limit %s", c.Baseline, c.Candidate, c.Change, c.Interval, c.Limit)
		if r.Verdict == gate.Fail { // CI systems show a failure's text, and seldom the properties.
			detail = phrase.Join(". ", detail, cause)
		}
		// Named as the policy asked, so that a case keeps its history whatever the samples carry.
		r = asAsked(r)
		s.AddCase(phrase.Join(".", "gate", r.Phase), r.Name()+phrase.If(r.Limit != nil, " objective"), r.Verdict, r.Code, r.Reason, detail)
	}
	return s
}
