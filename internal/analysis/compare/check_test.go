package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var newSample = flag.String("new-sample", "", "write a sample comparison into this new folder; never replace a released one")

// A sampleRun is a run as testdata keeps it.
type sampleRun struct {
	Name, Digest string
	Report       *report.Report
	Answers      []*record.Record
}

func TestWriteSample(t *testing.T) {
	if *newSample == "" {
		t.Skip("only with -new-sample")
	}
	old, next := newServer("old", 1), newServer("new", 2)
	old.run.Interleaving, next.run.Interleaving = &report.Interleaving{ID: "i"}, &report.Interleaving{ID: "i", Position: 1}
	next.slow, next.failEvery, next.run.Engine.Version, next.run.Labels = 1.25, 25, "0.32.0", map[string]string{"quant": "fp8"}
	next.gauges = &report.ServerLoad{Running: 3.1, Waiting: 0.8, Samples: 9}
	next.answer = func(prompt int) string {
		return fmt.Sprint("The answer ", []string{"is ", "is ", "must be\n"}[prompt%3], min(prompt, 8), ".")
	}
	answers := closed("answers", 2)
	answers.Agreement = true
	var kept []sampleRun
	var runs []analysis.Run
	for i, s := range []*server{old, next} {
		run, dir := s.write(t, answers, step(4), step(16-4*i))
		sample := sampleRun{Name: run.Name, Digest: run.Digest, Report: run.Report}
		for r, err := range report.Records(dir) {
			must(t, err)
			if r.Answer != nil && r.Seq < 20 {
				sample.Answers = append(sample.Answers, r)
			}
		}
		kept, runs = append(kept, sample), append(runs, sample.run(t))
	}
	must(t, os.Mkdir(*newSample, 0o777))
	must(t, os.WriteFile(filepath.Join(*newSample, "runs.json"), encode(t, kept), 0o666))
	must(t, os.WriteFile(filepath.Join(*newSample, FileName), encode(t, build(t, runs...)), 0o666))
}

func (s sampleRun) run(t *testing.T) analysis.Run {
	answers, err := agreement.Collect(func(yield func(*record.Record, error) bool) {
		for _, r := range s.Answers {
			if !yield(r, nil) {
				return
			}
		}
	})
	must(t, err)
	return analysis.Run{Name: s.Name, Digest: s.Digest, Report: s.Report, Answers: answers}
}

func encode(t *testing.T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return data
}

func sample(t *testing.T) (stored []byte, runs []analysis.Run) {
	t.Helper()
	data, err := os.ReadFile("testdata/v1/runs.json")
	must(t, err)
	var kept []sampleRun
	must(t, json.Unmarshal(data, &kept))
	stored, err = os.ReadFile("testdata/v1/" + FileName)
	must(t, err)
	return stored, mapped(kept, func(s sampleRun) analysis.Run { return s.run(t) })
}

// If this fails, signed comparisons have stopped verifying. Undo the change, or give it a new method
// and keep the old one.
func TestSampleHoldsForEver(t *testing.T) {
	stored, runs := sample(t)
	must(t, Check(stored, runs))
	slices.Reverse(runs)
	must(t, Check(stored, runs))
}

func TestCheckEdits(t *testing.T) {
	stored, runs := sample(t)
	ratio := func(c *Comparison) *Estimate { return figure(t, c.Matches[0], "ttft_ms", "p95")[1].Ratio }
	for _, c := range []struct {
		edit func(*Comparison)
		is   error
		says string
	}{
		{func(c *Comparison) { ratio(c).Value *= 1 + 1e-11 }, nil, ""},
		{func(c *Comparison) { c.Runs[0].Findings = []string{"reworded"} }, nil, ""},
		{func(c *Comparison) { ratio(c).Value *= 1 + 1e-7 }, report.ErrMismatch, `matches["answers"].figures["ttft_ms p95"].values[1].ratio.value is`},
		{func(c *Comparison) { ratio(c).Interval = nil }, report.ErrMismatch, "ratio.interval is null"},
		{func(c *Comparison) { c.Matches[0].Phases[1].Requests.Failed = 0 }, report.ErrMismatch, "requests.failed is 0, but the runs give 4"},
		{func(c *Comparison) { c.Matches[0].Load.Rate = 100 }, report.ErrMismatch, "load.rate is 100"},
		{func(c *Comparison) { c.Differences = c.Differences[1:] }, report.ErrMismatch, "differences is a list of"},
		{func(c *Comparison) { c.Unmatched = nil }, report.ErrMismatch, "unmatched is a list of 0"},
		{func(c *Comparison) { c.Runs[1].Digest = "other" }, report.ErrMismatch, `runs["new"].digest`},
		{func(c *Comparison) { c.Runs[0].Name, c.Runs[1].Name = "new", "old" }, report.ErrMismatch, "but the runs give"},
		{func(c *Comparison) { c.Agreement[0].Between.Exact = 1 }, report.ErrMismatch, `agreement["new"].between.exact`},
		{func(c *Comparison) { c.Matches[0].Phases = nil }, report.ErrMismatch, "an entry for each"},
		{func(c *Comparison) { c.Schema = "assay.comparison/v2" }, report.ErrLaterFormat, "upgrade"},
		{func(c *Comparison) { c.Method = "assay.compare/10" }, report.ErrLaterFormat, "upgrade"},
		{func(c *Comparison) { c.Method = "" }, report.ErrMismatch, "method"},
	} {
		decoded, err := Decode(stored)
		must(t, err)
		c.edit(decoded)
		if err := Check(encode(t, decoded), runs); !errors.Is(err, c.is) || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v that says %s", err, c.is, c.says)
		}
	}
}

func TestCheckText(t *testing.T) {
	stored, runs := sample(t)
	for replacement, want := range map[string]error{
		`"confidence":0.95,"later":{"a":[1]}`: nil,
		`"confidence":0.5,"Confidence":0.95`:  report.ErrMismatch,
		`"confidence":0.95,"Confidence":0.5`:  report.ErrMismatch,
		`"confidence":0.5,"confidence":0.95`:  report.ErrMismatch,
		`"confidence":"0.95"`:                 report.ErrMismatch,
		`"confidence"`:                        report.ErrMismatch,
	} {
		if err := Check(bytes.Replace(stored, []byte(`"confidence":0.95`), []byte(replacement), 1), runs); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", replacement, err, want)
		}
	}
	for says, runs := range map[string][]analysis.Run{`"new", which is missing`: runs[:1], `leaves out run "extra"`: append(runs, planned("extra"))} {
		if err := Check(stored, runs); !errors.Is(err, report.ErrMismatch) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
}

// A field without a JSON name, or one that another hides, would escape the check.
func TestEveryValueOfTheSampleIsChecked(t *testing.T) {
	stored, _ := sample(t)
	want, err := Decode(stored)
	must(t, err)
	seen := map[string]bool{}
	for _, at := range regexp.MustCompile(`"\w+":(\d|"|true|false)`).FindAllSubmatchIndex(stored, -1) {
		context := string(stored[max(at[0]-1, 0):at[2]])
		if seen[context] {
			continue
		}
		seen[context] = true
		other := cmp.Or(map[string]string{`"`: `"x`, "true": "false", "false": "true", "7": "8"}[string(stored[at[2]:at[3]])], "7")
		edited, err := Decode(slices.Concat(stored[:at[2]], []byte(other), stored[at[3]:]))
		if err == nil && strict.Diff(edited, want, strict.Options{Adopt: adoptUnchecked}) == nil {
			t.Errorf("%s can be changed", context)
		}
	}
	if len(seen) < 50 {
		t.Errorf("only %d fields were tried", len(seen))
	}
}

func TestAFurtherMethod(t *testing.T) {
	released := methods.All
	t.Cleanup(func() { methods.All = released })
	methods.All = append(slices.Clone(released), method{needs: "assay/1", build: func(runs []analysis.Run) (*Comparison, error) {
		c, err := sideBySide(runs)
		must(t, err)
		c.Matches[0].Figures = append(c.Matches[0].Figures, Figure{"tpot_ms", "mean", make([]*Value, len(runs))})
		return c, nil
	}})
	stored, runs := sample(t)
	must(t, Check(stored, runs))

	c := build(t, runs...)
	must(t, Check(encode(t, c), runs))
	c.Method = "assay.compare/1"
	if err := Check(encode(t, c), runs); !errors.Is(err, report.ErrMismatch) || !strings.Contains(err.Error(), "figures is a list of") {
		t.Errorf("with a figure that its method lacks: %v", err)
	}
}
