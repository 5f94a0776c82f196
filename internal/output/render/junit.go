package render

import (
	"encoding/xml"
	"io"
	"strconv"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/sanitize"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// VerdictJUnit writes a verdict as JUnit XML, with a test case for each rule and each refusal.
// What is inconclusive is an error, since CI would show a skipped case as green.
func VerdictJUnit(w io.Writer, v *gate.Verdict) error {
	s := junitSuite{Name: "assay gate"}
	property := func(name, value string) {
		s.Properties = append(s.Properties, junitProperty{name, sanitize.Line(value)})
	}
	property("verdict", string(v.Verdict))
	for _, b := range v.Baselines {
		property("baseline", b.Digest)
	}
	property("candidate", v.Candidate.Digest)
	property("policy", v.Policy.Digest)
	for _, n := range verdictNotes(v) {
		property("note", n.label+": "+n.text)
	}
	if v.Diagnosis != nil {
		property("diagnosis", leadLine(v.Diagnosis))
	}
	seen := map[[2]string]int{}
	add := func(phase, name string, outcome gate.Outcome, code, message, detail string) {
		// GitLab shows only one of the cases that share a name.
		seen[[2]string{phase, name}]++
		if seen[[2]string{phase, name}] > 1 {
			name += " (" + strconv.Itoa(seen[[2]string{phase, name}]) + ")"
		}
		s.add(junitCase{Class: sanitize.Line(join(".", "gate", phase)), Name: sanitize.Line(name)}, outcome, junitProblem{code, sanitize.Line(message), sanitize.Line(detail)})
	}
	for _, r := range v.Reasons {
		if !r.SumsUp() {
			add(r.Phase, r.Code, r.Verdict, r.Code, r.Message, r.Message)
		}
	}
	for _, r := range v.Rules {
		c := ruleCellsOf(r)
		detail := "baseline " + c.baseline + ", candidate " + c.candidate + ", change " + c.change + ", interval " + c.interval + ", limit " + c.limit
		if r.Verdict == gate.Fail && v.Diagnosis != nil { // CI systems show a failure's text, and seldom the properties.
			detail += ". " + leadLine(v.Diagnosis)
		}
		// Named as the policy asked, so that a case keeps its history whatever the samples carry.
		if r.Asked != "" {
			r.Statistic = r.Asked
		}
		add(r.Phase, r.Name()+when(r.Limit != nil, " objective"), r.Verdict, r.Code, r.Reason, detail)
	}
	text, err := xml.MarshalIndent(junitSuites{Name: s.Name, junitCounts: s.junitCounts, Suite: s}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}

func (s *junitSuite) add(c junitCase, outcome gate.Outcome, p junitProblem) {
	s.Tests++
	switch outcome {
	case gate.Pass:
		c.Output = p.Text + ". " + p.Message
	case gate.Fail:
		c.Failure, s.Failures = &p, s.Failures+1
	case gate.Skipped:
		c.Skipped, s.Skipped = &junitProblem{Message: p.Message}, s.Skipped+1
	default:
		c.Error, s.Errors = &p, s.Errors+1
	}
	s.Cases = append(s.Cases, c)
}
