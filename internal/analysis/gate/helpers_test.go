package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// quiet returns ten rounds of a quiet server that has been set up by the given functions.
func quiet(seed uint64, setUp ...func(*gatetest.Server)) analysis.Run {
	s := gatetest.New(seed, gatetest.Quiet)
	s.Requests = 50
	for _, f := range setUp {
		f(s)
	}
	return analysis.Run{Report: s.Report(10)}
}

// logged is quiet with its records, as the second method needs. change, if set, alters the i-th of them.
func logged(seed uint64, change func(i int, r *record.Record)) analysis.Run {
	s := gatetest.New(seed, gatetest.Quiet)
	s.Requests = 50
	log := gatetest.Log{ID: fmt.Sprint("run-", seed)}
	for round := range 10 {
		answers := s.Answers()
		for i, r := range answers {
			if change != nil {
				change(round*len(answers)+i, r)
			}
		}
		log.Add(answers)
	}
	return log.Run()
}

func times(metric int, factor float64) func(*gatetest.Server) {
	return func(s *gatetest.Server) { s.MedianMS[metric] *= factor }
}

func requests(n int) func(*gatetest.Server) { return func(s *gatetest.Server) { s.Requests = n } }

func only(r analysis.Run) *report.Phase { return &r.Report.Phases[0] }

// lose turns some of each round's successes into failures, leaving the rest as they were.
func lose(r analysis.Run, each int64) {
	p := only(r)
	for i := range p.Rounds {
		p.Rounds[i].Requests.OK -= each
		p.Requests.OK -= each
		p.Requests.Failed += each
	}
	p.Tokens.Input, p.Tokens.Output = new(500*p.Requests.OK), new(100*p.Requests.OK)
}

func parsed(t *testing.T, text string) *Policy {
	t.Helper()
	if text == "" {
		return DefaultPolicy()
	}
	p, err := policy.Parse("policy.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// judged takes the candidate last. Runs without records are judged by the first method.
func judged(t *testing.T, policyText string, o Options, runs ...analysis.Run) *Verdict {
	t.Helper()
	o.Decode = gatetest.Decode
	p := parsed(t, policyText)
	if runs[0].Records == nil {
		p.Method = policy.ByIntervals
	}
	v, err := Judge(runs[:len(runs)-1], runs[len(runs)-1], p, o)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(v); err != nil {
		t.Fatal(err)
	}
	return v
}

// facts lists what a verdict says, in words that a test can look for.
func facts(v *Verdict) []string {
	var all []string
	for _, r := range v.Reasons {
		all = append(all, "reason "+r.Code+": "+r.Message)
	}
	for _, n := range v.Notes {
		all = append(all, "note "+n.Code+": "+n.Message)
	}
	for _, d := range v.Differences {
		all = append(all, "differs "+d.Name)
		if d.Allowed {
			all = append(all, "allowed "+d.Name)
		}
	}
	for _, r := range v.Rules {
		all = append(all, r.Name()+" "+string(r.Verdict)+" "+r.Code+": "+r.Reason)
	}
	return all
}

// expect checks the exit status, and that each text is among the facts, or after a ! is not.
func expect(t *testing.T, v *Verdict, status int, texts ...string) {
	t.Helper()
	all := facts(v)
	wrong := slices.DeleteFunc(texts, func(text string) bool {
		text, absent := strings.CutPrefix(text, "!")
		return absent != slices.ContainsFunc(all, func(fact string) bool { return strings.Contains(fact, text) })
	})
	if v.ExitStatus() != status || len(wrong) > 0 {
		t.Errorf("exit status %d, want %d; unmet: %q\n%s", v.ExitStatus(), status, wrong, strings.Join(all, "\n"))
	}
}
