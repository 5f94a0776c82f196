// Package junit writes the XML that CI systems show as test results.
package junit

import (
	"encoding/xml"
	"io"
	"strconv"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/sanitize"
)

// A Suite collects test cases. It takes plain text.
type Suite struct {
	Name string `xml:"name,attr"`
	counts
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`

	named map[[2]string]int
}

type counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Skipped *problem `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type problem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// New returns an empty suite.
func New(name string) *Suite { return &Suite{Name: name, named: map[[2]string]int{}} }

// AddProperty adds a property of the whole suite.
func (s *Suite) AddProperty(name, value string) {
	s.Properties = append(s.Properties, property{name, sanitize.Line(value)})
}

// AddCase adds a test case. One that is inconclusive is an error, since CI would show a skipped case as green.
func (s *Suite) AddCase(class, name string, outcome gate.Outcome, code, message, detail string) {
	key := [2]string{class, name}
	s.named[key]++
	if n := s.named[key]; n > 1 { // GitLab shows only one of the cases that share a name.
		name += " (" + strconv.Itoa(n) + ")"
	}
	c := testCase{Class: sanitize.Line(class), Name: sanitize.Line(name)}
	p := problem{code, sanitize.Line(message), sanitize.Line(detail)}
	switch outcome {
	case gate.Pass:
		c.Output = p.Text + ". " + p.Message
	case gate.Fail:
		c.Failure = &p
		s.Failures++
	case gate.Skipped:
		c.Skipped = &problem{Message: p.Message}
		s.Skipped++
	default:
		c.Error = &p
		s.Errors++
	}
	s.Tests++
	s.Cases = append(s.Cases, c)
}

// Write writes a file that holds this one suite.
func (s *Suite) Write(w io.Writer) error {
	type testsuites struct {
		Name string `xml:"name,attr"`
		counts
		Suite *Suite `xml:"testsuite"`
	}
	text, err := xml.MarshalIndent(testsuites{s.Name, s.counts, s}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}
