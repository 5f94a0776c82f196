package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/series"
)

// runsAt returns a run for each factor on every time.
func runsAt(factors ...float64) (runs []analysis.Run) {
	for i, factor := range factors {
		runs = append(runs, logged(uint64(i+1), slower(factor, factor)))
	}
	return runs
}

// against judges the last run by a history of the others, of which some were accepted. It also holds
// the verdict to what a stored one must be.
func against(t *testing.T, policyText string, runs []analysis.Run, accepted ...int) *Verdict {
	t.Helper()
	var members []series.Member
	byPath := map[string]analysis.Run{}
	for i, r := range runs {
		r.Report.Run.Started = time.Unix(int64(i), 0)
		s, err := series.Summarize(r, gatetest.Decode)
		if err != nil {
			t.Fatal(err)
		}
		members, byPath[fmt.Sprint(i)] = append(members, series.Member{Summary: s, Path: fmt.Sprint(i)}), r
		if slices.Contains(accepted, i) {
			members[i].Accepted = new(series.Acceptance)
		}
	}
	past, err := series.PastOf(members, members[len(runs)-1].Summary, series.Choice{})
	if err != nil {
		t.Fatal(err)
	}
	o := Options{History: &History{Series: past.Series}}
	if past.Oldest != past.Baseline {
		o.Anchor = new(byPath[past.Oldest])
	}
	v := judged(t, policyText, o, byPath[past.Baseline], runs[len(runs)-1])
	text, _ := json.Marshal(v)
	if _, err := Decode("verdict.json", text); err != nil {
		t.Error(err)
	}
	return v
}

var (
	steady   = []float64{1, 1.02, 0.98, 1.01, 0.99, 1.03, 0.97, 1}
	unsteady = []float64{1, 1.09, 0.93, 1.05, 0.95, 1.1, 0.9, 1.02}
)

func TestVerdictsByHistory(t *testing.T) {
	const percentiles = "default_rules: false\nrules: {metric: ttft, statistic: p50}"
	for name, c := range map[string]struct {
		policy   string
		earlier  []float64
		later    []float64
		accepted []int
		status   int
		crept    bool
		facts    []string
	}{
		"unchanged":                   {earlier: steady, later: []float64{1.01}, facts: []string{"!drift"}},
		"slower":                      {earlier: steady, later: []float64{1.25}, status: 1},
		"one earlier run":             {later: []float64{1, 1.25}, status: 1, facts: []string{"drift-unmeasured"}},
		"two earlier runs":            {later: []float64{1, 1, 1.25}, status: 1, facts: []string{"!drift-unmeasured"}},
		"which can pass":              {later: []float64{1, 1.02, 1}},
		"a regression from the start": {later: []float64{1, 1.5, 1.5}, status: 1},
		"and its next run":            {later: []float64{1, 1.5, 1.5, 1.5}, status: 1},
		"three small steps":           {later: []float64{1, 1.07, 1.145, 1.225}, status: 1},
		"creep that starts later":     {later: []float64{1, 1, 1, 1.04, 1.08, 1.12, 1.17}, status: 1},
		"steps that each settled":     {earlier: steady, later: []float64{1.09, 1.09, 1.09, 1.09, 1.09, 1.09, 1.17}, status: 1, crept: true},
		"a regression that stayed":    {earlier: steady, later: []float64{1.3, 1.3, 1.3, 1.3}, status: 1, crept: true},
		"the same, by a percentile":   {policy: percentiles, earlier: steady, later: []float64{1.3, 1.3, 1.3, 1.3}, status: 1, crept: true},
		"a regression, reverted":      {earlier: steady, later: []float64{1.3, 1}},
		"a regression, accepted":      {earlier: steady, later: []float64{1.3, 1.31}, accepted: []int{8}, facts: []string{"!drift-unmeasured"}},
		"another after that":          {earlier: steady, later: []float64{1.3, 1.65}, accepted: []int{8}, status: 1},
		"an improvement, lost again":  {earlier: steady, later: []float64{0.7, 0.7, 0.7, 1}, status: 1},
		"an unlucky last run":         {earlier: unsteady, later: []float64{0.88, 1.08}, status: 3},
		"too much drift":              {earlier: unsteady, later: []float64{1.02}, status: 3, facts: []string{"reason drift-too-large: ", "too much for a tolerance of 10%"}},
		"but not for a doubling":      {earlier: unsteady, later: []float64{2}, status: 1, facts: []string{"note drift-too-large"}},
		"nor for a wider tolerance":   {policy: "tolerance: 30%", earlier: unsteady, later: []float64{1.02}, facts: []string{"!drift-too-large"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := against(t, c.policy, runsAt(slices.Concat(c.earlier, c.later)...), c.accepted...)
			expect(t, v, c.status, c.facts...)
			if c.crept && !v.Crept() || (v.Next != nil) != (c.status == 3) {
				t.Errorf("crept: %t; the duel: %+v", v.Crept(), v.Next)
			}
		})
	}
}

func TestFailuresThatStayedAreNoBaseline(t *testing.T) {
	runs := runsAt(1, 1, 1, 1, 1)
	for _, r := range runs[2:] {
		lose(r, 5)
	}
	if v := against(t, "", runs); !v.Crept() || v.With(Fail)[0].Metric != "error_rate" {
		t.Errorf("the failures are %+v", v.With(Fail))
	}
	if failed := against(t, "", runs, 3).With(Fail); len(failed) > 0 {
		t.Errorf("once they are accepted, the failures are %+v", failed)
	}
}

func TestTheAnchorMayBeOld(t *testing.T) {
	runs := runsAt(1, 1, 1, 1)
	o := Options{Now: time.Unix(3600+2, 0)}
	v := against(t, "", runs)
	o.History, o.Anchor = v.History, &runs[0]
	expect(t, judged(t, "max_age: 1h", o, runs[2], runs[3]), 0)
	expect(t, judged(t, "max_age: 59m", o, runs[2], runs[3]), 3, "too-old")
}
