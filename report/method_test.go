package report_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/report"
)

// The first release wrote these.
var releasedRuns = []string{"testdata/assay-1", "../cmd/assay/testdata/v1/run"}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checked(t *testing.T, name, dir string) analysis.Run {
	t.Helper()
	rep, err := report.Check(dir)
	succeeds(t, err)
	return analysis.Run{Name: name, Path: dir, Report: rep, Records: report.Records(dir)}
}

// repeated writes the records of a run into a new one, as merging and publishing do.
func repeated(t *testing.T, old analysis.Run, given ...report.Finding) analysis.Run {
	t.Helper()
	dir, run := t.TempDir(), old.Report.Run
	run.ID += "-again"
	w, err := report.Create(dir, run)
	succeeds(t, err)
	for _, p := range old.Report.Phases {
		succeeds(t, w.Phase(p.Plan))
	}
	for r, err := range report.Records(old.Path) {
		succeeds(t, err)
		succeeds(t, w.Append(r))
	}
	_, err = w.Finish("", given...)
	succeeds(t, err)
	return checked(t, old.Name+"-again", dir)
}

func hasStatistic(rep *report.Report) bool {
	return slices.ContainsFunc(rep.Phases[0].Groups, func(g report.Group) bool { return g.Name == "finish: length" && g.E2E.Count > 0 })
}

func TestARunIsCheckedByTheMethodThatItNames(t *testing.T) {
	further := report.AddMethod(t)
	for _, dir := range releasedRuns {
		old := checked(t, "old", dir)
		next := repeated(t, old)
		if old.Report.Method != "assay/1" || hasStatistic(old.Report) || next.Report.Method != further || !hasStatistic(next.Report) {
			t.Fatalf("%s: the methods are %s and %s, or the statistic is in the wrong run", dir, old.Report.Method, next.Report.Method)
		}
		added, omitted := *next.Report, *old.Report
		added.Method = "assay/1"
		omitted.Method, omitted.Run = further, next.Report.Run
		for _, forged := range []*report.Report{&added, &omitted} {
			succeeds(t, os.WriteFile(filepath.Join(next.Path, "report.json"), []byte(asJSON(t, forged)), 0o666))
			if _, err := report.Check(next.Path); !errors.Is(err, report.ErrMismatch) || !strings.Contains(err.Error(), "phases[0].") {
				t.Errorf("%s, with the figures of another method than %s: %v", dir, forged.Method, err)
			}
		}
	}
}

func TestRunsOfDifferentMethodsCompareAndGate(t *testing.T) {
	for _, dir := range releasedRuns {
		t.Run(dir, func(t *testing.T) {
			old := checked(t, "old", dir)
			twin := repeated(t, old)
			before, stored := judgedAndCompared(t, old, twin)

			further := report.AddMethod(t)
			succeeds(t, compare.Check(stored, []analysis.Run{old, twin}))
			next := repeated(t, old)
			after, mixed := judgedAndCompared(t, old, next)
			bothNew, _ := judgedAndCompared(t, repeated(t, next), next)
			if after.Verdict != before.Verdict || len(after.Rules) == 0 || len(after.Rules) != len(bothNew.Rules) {
				t.Fatalf("%s by %d rules, and under one method %s by %d", after.Verdict, len(after.Rules), before.Verdict, len(bothNew.Rules))
			}
			for i := range after.Rules {
				if got, want := asJSON(t, after.Rules[i]), asJSON(t, bothNew.Rules[i]); got != want {
					t.Errorf("a rule is %s, and between two new runs %s", got, want)
				}
			}
			if after.Notes[0].Code != "recomputed" || !strings.Contains(string(mixed), `"values":["assay/1","`+further+`"]`) {
				t.Errorf("the verdict or the comparison does not say that the methods differ: %v", after.Notes)
			}

			report.AddMethod(t)
			succeeds(t, compare.Check(mixed, []analysis.Run{old, next}))
		})
	}
}

func judgedAndCompared(t *testing.T, baseline, candidate analysis.Run) (*gate.Verdict, []byte) {
	t.Helper()
	v, err := gate.Judge([]analysis.Run{baseline}, candidate, nil, gate.Options{})
	succeeds(t, err)
	c, err := compare.Build([]analysis.Run{baseline, candidate})
	succeeds(t, err)
	return v, []byte(asJSON(t, c))
}

func TestAnOldRunGainsANewFigureFromItsRecords(t *testing.T) {
	given := report.Finding{Code: "given", Message: "No record shows this."}
	old := repeated(t, checked(t, "old", releasedRuns[0]), given)
	old.Report.Status = report.Invalid
	further := report.AddMethod(t)
	next := repeated(t, old, given)
	for needs, runs := range map[string][]analysis.Run{"assay/1": {old, next}, further: {old}} {
		aligned, err := analysis.Aligned(runs, needs)
		succeeds(t, err)
		got := aligned[0].Report
		if asJSON(t, got.Phases) != asJSON(t, next.Report.Phases) || !slices.Equal(got.Findings, next.Report.Findings) {
			t.Errorf("for %s, the figures or the findings are not those of a new run", needs)
		}
		if got.Status != report.Invalid || runs[0].Report != old.Report {
			t.Errorf("for %s, the status became %s, or the caller's run was changed", needs, got.Status)
		}
	}
	old.Path = releasedRuns[1]
	if _, err := analysis.Aligned([]analysis.Run{old}, further); !errors.Is(err, report.ErrMismatch) {
		t.Errorf("from another run's folder: %v", err)
	}
}

func asJSON(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	succeeds(t, err)
	return string(text)
}

func TestADerivedRunKeepsItsMethodAndFigures(t *testing.T) {
	report.AddMethod(t)
	old, dir := checked(t, "old", releasedRuns[1]), t.TempDir()
	w, given, err := report.Derive(old.Path, dir, old.Report.Run)
	succeeds(t, err)
	_, err = w.Finish("", given...)
	succeeds(t, err)
	if got := checked(t, "derived", dir).Report; got.Method != "assay/1" || hasStatistic(got) || len(got.Findings) != len(old.Report.Findings) {
		t.Errorf("it has method %s and the findings %v", got.Method, got.Findings)
	}
}
