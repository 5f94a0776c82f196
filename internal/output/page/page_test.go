package page

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func TestAFailedRulesDotIsInTheShading(t *testing.T) {
	judged := 0
	for _, r := range judgeSlower(t, 1, 10, 1.4, "objectives: {metric: e2e, statistic: p95, max: 3s}").Rules {
		c, bound, highIsBad := ruleGeometry(r)
		if r.Verdict == gate.Fail || r.Code == "within" {
			judged++
			if (c.value > bound == highIsBad) != (r.Verdict == gate.Fail) {
				t.Errorf("%s is a %s, and is drawn at %v against %v", r.Name(), r.Verdict, c.value, bound)
			}
		}
	}
	if judged < 3 {
		t.Errorf("only %d rules were judged", judged)
	}
}

func TestTheShadingStartsAtTheToleranceThatDecided(t *testing.T) {
	if _, bound, _ := ruleGeometry(gate.Rule{Metric: "ttft_ms", Tolerance: new(0.1), Widened: new(0.25)}); bound != 0.25 {
		t.Errorf("it starts at %v", bound)
	}
}

// The page's commands rest on this: the settings in run.json are a scenario for the same plan.
func TestStoredSettingsReproduceThePlan(t *testing.T) {
	for _, name := range []string{"", "cold-warm", "capacity", "concurrency-sweep", "multi-turn", "chat", "kv-tiers", "upgrade-gate", "agreement", "warm-burst"} {
		plan, err := scenarios.Load(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "scenario.json")
		if err := os.WriteFile(path, plan.Settings, 0o644); err != nil {
			t.Fatal(err)
		}
		if again, err := scenarios.Load(t.Context(), path); err != nil || again.Digest != plan.Digest {
			t.Errorf("the settings of %q make another plan, or none: %v", name, err)
		}
	}
}

func TestTheCommandRepeatsWhatWasAskedOfTheServer(t *testing.T) {
	target := report.Target{URL: "http://h", ServerTiming: true, TimeoutUS: 5e6, StallUS: 120e6, Proxy: "http://p:1"}
	got := fmt.Sprint(runCommands(&report.Report{Run: report.Run{Target: target}}))
	if want := "--url http://h --server-timing --timeout 5s --stall-timeout 2m0s --proxy http://p:1 --out again"; !strings.Contains(got, want) {
		t.Errorf("want %q in %s", want, got)
	}
}

func TestCommandsKeepTextOneWord(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("needs a POSIX shell")
	}
	for _, s := range []string{"org/model:7b", "a b", "it's", `$(echo x) "y" \`, "`echo x`", "*", "~", "a;b", "#"} {
		if got, err := exec.Command(shell, "-c", "printf %s "+words.Shell(s)).Output(); err != nil || string(got) != s {
			t.Errorf("%q came back as %q, %v", s, got, err)
		}
	}
}

// judgeSlower judges, by the first method, a candidate whose TTFT is so many times the baseline's.
func judgeSlower(t *testing.T, seed uint64, rounds int, factor float64, rules string) *gate.Verdict {
	t.Helper()
	p, err := policy.Parse("policy.yaml", []byte("method: assay.gate/1\n"+rules))
	if err != nil {
		t.Fatal(err)
	}
	before, after := gatetest.New(2*seed, gatetest.Quiet), gatetest.New(2*seed+1, gatetest.Quiet)
	after.MedianMS[gatetest.TTFT] *= factor
	v, err := gate.Judge([]analysis.Run{{Report: before.Report(rounds)}}, analysis.Run{Report: after.Report(rounds)}, p, gate.Options{Decode: gatetest.Decode})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAnUndecidedRuleExplainsItsInterval(t *testing.T) {
	seen := 0
	for seed := range uint64(8) {
		for _, r := range judgeSlower(t, seed, 2, 1.3, "").With(gate.Inconclusive) {
			if c, bound, highIsBad := ruleGeometry(r); highIsBad && c.low > bound {
				seen++
				if !strings.Contains(r.Reason, "wider interval than the one shown") {
					t.Errorf("the reason is %q", r.Reason)
				}
			}
		}
	}
	if seen == 0 {
		t.Error("no undecided rule had its interval beyond the tolerance")
	}
}

func TestDoubtfulStepsAreDrawnApart(t *testing.T) {
	p := new(html.Plot)
	drawSteps(p, "s0", []stepPoint{{Point: chart.Pt(1, 1)}, {Point: chart.Pt(2, 2), tooFew: true}, {Point: chart.Pt(3, 3), invalid: true}})
	for at, want := range map[chart.Point][]string{
		chart.Pt(1, 1): {"line s0 weak", "line s0", "dots s0"}, chart.Pt(2, 2): {"line s0 weak", "dots s0 weak"}, chart.Pt(3, 3): {"dots large bad"},
	} {
		var got []string
		for _, m := range p.Marks {
			if slices.Contains(m.Points, at) {
				got = append(got, string(m.Shape)+" "+m.Class)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v is drawn as %q, want %q", at, got, want)
		}
	}
}
