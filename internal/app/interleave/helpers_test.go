package interleave

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/keys/keystest"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

var signer *keys.Signer

func TestMain(m *testing.M) { keystest.Main(m, &signer) }

// undecided is a policy that stays open for fewer than 500 requests.
const undecided = "{default_rules: false, objectives: {metric: e2e, statistic: p99, max: 1d}}"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error is %v, want one with %q", err, words)
	}
}

func fileOf(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// planOf plans some phases, each a YAML mapping. Unless they say otherwise, requests are short.
func planOf(t testing.TB, phases ...string) *scenarios.Plan {
	t.Helper()
	text := "defaults: {workload: {input_tokens: 64, output_tokens: 2}}\nphases: [" + strings.Join(phases, ", ") + "]"
	plan, err := scenarios.Load(t.Context(), fileOf(t, "scenario.yaml", text))
	must(t, err)
	return plan
}

func target(name, url string) Target {
	return Target{Options: measure.Options{Endpoint: endpoint.Settings{Name: name, URL: url}, Progress: progress.New(io.Discard)}}
}

func simulate(t *simtest.T, name string, config sim.Config, log *sim.Log) Target {
	t.Helper()
	if log != nil {
		config.OnRequest = log.Add
	}
	return target(name, t.Sim(config).URL)
}

// duelOf takes the policy's text, or none for the default.
func duelOf(t testing.TB, plan *scenarios.Plan, baseline, candidate Target, rules string) *Duel {
	t.Helper()
	d := &Duel{Plan: plan, Baseline: baseline, Candidate: candidate, Signer: signer}
	if rules != "" {
		var err error
		d.Gate.Policy, err = policy.Parse("policy.yaml", []byte(rules))
		must(t, err)
	}
	out := t.TempDir()
	d.Baseline.Dir, d.Candidate.Dir = filepath.Join(out, "baseline"), filepath.Join(out, "candidate")
	return d
}

// fight runs a duel to its verdict.
func fight(t *simtest.T, d *Duel) ([]*report.Report, *gate.Verdict) {
	t.Helper()
	reports, err := d.Run(t.Context())
	must(t, err)
	for _, rep := range reports {
		if rep.Status != report.Complete {
			t.Fatalf("a run is %s: %s %v", rep.Status, rep.Stopped, rep.Findings)
		}
	}
	v, err := d.Judge(t.Context())
	must(t, err)
	return reports, v
}

// wantVerdict also wants a reason with the code, unless that is empty.
func wantVerdict(t testing.TB, v *gate.Verdict, want gate.Outcome, code string) {
	t.Helper()
	if v.Verdict != want || code != "" && !slices.ContainsFunc(v.Reasons, func(r gate.Reason) bool { return r.Code == code }) {
		rules, _ := json.Marshal(v.Rules)
		t.Errorf("the verdict is %s, want %s %s\nreasons: %v\nrules: %s", v.Verdict, want, code, v.Reasons, rules)
	}
}

// measured returns a run's measured requests, in the plan's order.
func measured(t testing.TB, dir string) (records []*record.Record) {
	t.Helper()
	for rec, err := range report.Records(dir) {
		must(t, err)
		if rec.Measured {
			records = append(records, rec)
		}
	}
	slices.SortFunc(records, func(a, b *record.Record) int { return int(a.Seq - b.Seq) })
	return records
}

// prompts returns what a server was last told in each measured request, in the plan's order.
func prompts(t testing.TB, dir string, log *sim.Log) (texts []string) {
	t.Helper()
	entries := log.Entries()
	for _, rec := range measured(t, dir) {
		var body struct{ Messages []record.Message }
		must(t, json.Unmarshal(entries[slices.IndexFunc(entries, func(e sim.Entry) bool { return e.ID == rec.ID })].Body, &body))
		texts = append(texts, body.Messages[len(body.Messages)-1].Content)
	}
	return texts
}

// afterNonce leaves out the words with which a prompt starts, which are new for each server.
func afterNonce(texts []string) (rest []string) {
	const nonceWords = 6
	for _, text := range texts {
		words := strings.Fields(text)
		rest = append(rest, strings.Join(words[min(nonceWords, len(words)-1):], " "))
	}
	return rest
}
