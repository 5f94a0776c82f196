//go:build unix

package interleave

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
)

type llama = enginetest.LlamaOptions

// beside takes times in user space, where a read that the engine delays cannot make a run invalid.
func beside(name, url string) Target {
	t := target(name, url)
	t.Endpoint.UserClock = true
	return t
}

// sideBySide starts two servers now. onOnePort has the duel start them in turn.
func sideBySide(t *testing.T, a, b llama) (Target, Target) {
	return beside("a", enginetest.Llama(t, a).URL), beside("b", enginetest.Llama(t, b).URL)
}

func onOnePort(t *testing.T, a, b llama) (Target, Target) {
	port := enginetest.FreePort(t)
	started := func(name string, o llama) Target {
		o.Port = port
		argv, url := enginetest.LlamaCommand(t, o)
		s := beside(name, url)
		s.AllowCommands, s.Start = true, "exec '"+strings.Join(argv, "' '")+"'"
		return s
	}
	return started("a", a), started("b", b)
}

var layouts = map[string]func(*testing.T, llama, llama) (Target, Target){"side by side": sideBySide, "on one port": onOnePort}

func invalid(rep *report.Report) bool { return rep.Status == report.Invalid }

// fightSteadily is fight, but tries again where the machine stalled.
func fightSteadily(t *testing.T, d *Duel) ([]*report.Report, *gate.Verdict) {
	t.Helper()
	for try := 1; ; try++ {
		reports, err := d.Run(t.Context())
		must(t, err)
		if try == 3 || !slices.ContainsFunc(reports, invalid) {
			v, err := d.Judge(t.Context())
			must(t, err)
			return reports, v
		}
		must(t, os.RemoveAll(d.Baseline.Dir))
		must(t, os.RemoveAll(d.Candidate.Dir))
	}
}

func TestRealLlamaAgainstItself(t *testing.T) {
	url := enginetest.Llama(t, llama{Slots: 1}).URL
	d := duelOf(t, planOf(t, "{requests: 20, workload: {input_tokens: 48}}"), beside("a", url), beside("b", url), "")
	d.MaxRounds = 10
	reports, v := fightSteadily(t, d)
	if v.Verdict == gate.Fail || len(v.Reasons) > 0 && v.Reasons[0].Code != gate.CodeRulesOpen {
		wantVerdict(t, v, gate.Pass, "")
	}
	for _, rep := range reports {
		if p := rep.Phases[0]; p.Requests.OK != 20 || p.Cache.Verdict != report.Confirmed {
			t.Errorf("one side warmed the other, or failed: %+v, %s", p.Requests, p.Cache.Reason)
		}
	}
}

func TestRealLlamaWithFewerSlots(t *testing.T) {
	a, b := onOnePort(t, llama{Slots: 4, Context: 1024}, llama{Slots: 1, Context: 256})
	plan := planOf(t, "{requests: 16, rounds: 4, arrival: {concurrency: 4}, workload: {input_tokens: 40, output_tokens: 8}}")
	d := duelOf(t, plan, a, b, "")
	d.MaxRounds = 32
	_, v := fightSteadily(t, d)
	if !slices.ContainsFunc(v.With(gate.Fail), func(r gate.Rule) bool { return r.Metric == "ttft_ms" }) {
		wantVerdict(t, v, gate.Fail, "a failure of TTFT")
	}
}

func TestRealLlamaWithoutItsCache(t *testing.T) {
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			a, b := layout(t, llama{Slots: 1}, llama{Slots: 1, Args: []string{"--no-cache-prompt"}})
			_, v := fightSteadily(t, duelOf(t, planOf(t, "{requests: 6, rounds: 2, cache: warm, workload: {input_tokens: 96}}"), a, b, ""))
			wantVerdict(t, v, gate.Fail, "cache-lost")
		})
	}
}

func TestRealLlamaQuantizationsPart(t *testing.T) {
	a, b := sideBySide(t, llama{Slots: 1}, llama{Slots: 1, Quant: enginetest.Q4})
	plan := planOf(t, "{requests: 24, agreement: {repeats: 2}, workload: {output_tokens: 10, natural_stop: true}}")
	_, v := fightSteadily(t, duelOf(t, plan, a, b, "agreement: {min_common_share: 99%}"))
	wantVerdict(t, v, gate.Fail, gate.CodeRulesFailed)
	if r := v.Agreements[0].Result; r.BaselineSelf.MeanShare <= r.Between.MeanShare || r.Between.MeanShare == 0 {
		t.Errorf("Q8_0 shares %.2f with itself, and %.2f with Q4_0", r.BaselineSelf.MeanShare, r.Between.MeanShare)
	}
}

func TestRealLlamaMatrix(t *testing.T) {
	argv, url := enginetest.LlamaCommand(t, llama{Context: 512})
	argv[slices.Index(argv, "--parallel")+1] = "${slots}"
	targets, err := loadMatrix(t, "url: "+url+"\nstart: exec "+strings.Join(argv, " ")+" --batch-size ${batch}\nmatrix: {slots: [2, many], batch: [32]}")
	must(t, err)
	for i := range targets {
		targets[i].Progress, targets[i].Endpoint.UserClock = progress.New(io.Discard), true
	}
	out := t.TempDir()
	c, _, err := Compare(t.Context(), planOf(t, "{requests: 4, workload: {input_tokens: 40}}"), targets, app.CompareOptions{Out: out, Signer: signer})
	must(t, err)
	winner := c.Ranking[0]
	if len(c.Ranking) != 2 || len(c.Unstarted) != 1 || winner.Turns != 4 || !strings.Contains(winner.Start, "--parallel 2 ") ||
		!strings.HasSuffix(winner.Start, "--batch-size 32") {
		t.Errorf("the ranking is %s, and the winner %+v", standings(c), winner)
	}
	_, err = folder.Verify(t.Context(), out, signer.Policy())
	must(t, err)
}
