package render

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func rendered[T any](t *testing.T, render func(io.Writer, Format, T) error, format Format, data T) string {
	t.Helper()
	var out bytes.Buffer
	if err := render(&out, format, data); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// viewed makes a view into something that can be rendered.
func viewed[T any](layout func(T) *doc.Document) func(io.Writer, Format, T) error {
	return func(w io.Writer, format Format, data T) error { return Write(w, format, data, layout) }
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); if this is right, run go test -update:\n%s", path, err, got)
	}
}

func sampleComparison(t *testing.T) *compare.Comparison {
	t.Helper()
	stored, err := os.ReadFile("../../analysis/compare/testdata/v1/comparison.json")
	if err != nil {
		t.Fatal(err)
	}
	c, err := compare.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGolden(t *testing.T) {
	golden(t, "cold-warm.txt", rendered(t, Report, Text, coldWarmReport()))
	golden(t, "cold-warm.md", rendered(t, Report, Markdown, coldWarmReport()))
	golden(t, "troubled.txt", rendered(t, Report, Text, troubledReport()))
	golden(t, "series.txt", rendered(t, Report, Text, seriesReport()))
	golden(t, "brief.txt", brief(t, coldWarmReport(), nil)+brief(t, troubledReport(), nil)+brief(t, seriesReport(), nil))
	golden(t, "plan.txt", rendered(t, viewed(runview.Plan), Text, runview.SummarisePlan(samplePlan())))
	golden(t, "plan.json", rendered(t, viewed(runview.Plan), JSON, runview.SummarisePlan(samplePlan())))
	golden(t, "comparison.txt", rendered(t, Comparison, Text, sampleComparison(t)))
	golden(t, "answers.txt", rendered(t, viewed(runview.Answers), Text, agreement.Summary{Prompts: 50, Answers: 100,
		Self: &agreement.Agreement{Exact: 0.9, MeanShare: 0.96}, Score: new(0.62), Scored: 50}))
}

func TestReportJSONReadsBack(t *testing.T) {
	want, got := coldWarmReport(), new(report.Report)
	want.Run.Settings, want.Run.Target.Model = json.RawMessage("1"), "a\u202e\u009b\x7f\U000e0041b"
	if err := json.Unmarshal([]byte(rendered(t, Report, JSON, want)), got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSpoiltRunsSaySoFirst(t *testing.T) {
	invalid, failed := coldWarmReport(), sampleReport("x", report.Phase{Name: "p", Requests: report.Counts{Planned: 1, Sent: 1, Failed: 1}})
	invalid.Status = report.Invalid
	for want, r := range map[string]*report.Report{"INVALID": invalid, "No measured request succeeded": failed} {
		if lines := strings.Split(rendered(t, Report, Text, r), "\n"); !strings.HasPrefix(lines[3], want) {
			t.Errorf("the report opens with %q, want %s", lines[3], want)
		}
	}
}

func TestUnlikeRunsSaySo(t *testing.T) {
	c := sampleComparison(t)
	c.Runs[1].Model, c.Runs[1].Interleaved, c.Runs[1].Simulated, c.Runs[0].Status = "other", false, true, report.Invalid
	c.Differences = append(c.Differences, compare.Difference{Setting: "output_tokens", Kind: compare.Conditions, Values: []*string{new("4.00"), new("3.00")}})
	got := strings.Join(strings.Fields(rendered(t, Comparison, Text, c)), " ")
	for _, want := range []string{"SIMULATED, not a real model: new", "measurement: old", "differ in: output tokens", "compare characters a second", "new did not take turns with old", "ratio chars/s"} {
		if !strings.Contains(got, want) {
			t.Errorf("the comparison does not say %q:\n%s", want, got)
		}
	}
}

func TestPlanBounds(t *testing.T) {
	for name, c := range map[string]struct {
		unbounded bool
		limits    scenarios.Limits
		want      float64 // 0 for none
	}{
		"from the tokens":        {false, scenarios.Limits{}, 3.6},
		"a limit above it":       {false, scenarios.Limits{TotalCost: 5}, 3.6},
		"a limit below it":       {false, scenarios.Limits{TotalCost: 1}, 1},
		"nothing bounds it":      {true, scenarios.Limits{}, 0},
		"only a limit on cost":   {true, scenarios.Limits{TotalCost: 5}, 5},
		"only a limit on tokens": {true, scenarios.Limits{TotalTokens: 1e6}, 10},
	} {
		p := samplePlan()
		p.Limits = c.limits
		if c.unbounded {
			p.Phases[1].Estimate = scenarios.Estimate{}
		}
		s := runview.SummarisePlan(p)
		if (s.MaxCost == nil) != (c.want == 0) || s.MaxCost != nil && math.Abs(*s.MaxCost-c.want) > 1e-9 || (s.Requests == nil) != c.unbounded {
			t.Errorf("%s: cost %s for %s requests, want %v", name, figure.OrDash(s.MaxCost, words.Number), figure.OrDash(s.Requests, words.Count), c.want)
		}
	}
}

func TestFormatFlag(t *testing.T) {
	format, flags := Text, pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(&format, "format", "")
	if err := flags.Set("format", "MD"); err != nil || format != Markdown {
		t.Errorf("got %s, %v", format, err)
	}
	if err := flags.Set("format", "pdf"); err == nil || !strings.Contains(err.Error(), "text, markdown") || format != Markdown {
		t.Errorf("got %s, %v", format, err)
	}
	if err := Report(io.Discard, "pdf", coldWarmReport()); err == nil {
		t.Error("an unknown format was written")
	}
}
