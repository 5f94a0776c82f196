package measure_test

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/base/network"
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

// planOf loads a shipped scenario, or one given as YAML, with overrides such as "requests=4".
func planOf(t testing.TB, scenario string, sets ...string) *scenarios.Plan {
	t.Helper()
	if strings.Contains(scenario, ":") {
		scenario = fileOf(t, "scenario.yaml", scenario)
	}
	var overrides []scenarios.Override
	for _, set := range sets {
		key, value, _ := strings.Cut(set, "=")
		overrides = append(overrides, scenarios.Override{Key: key, Value: value, Source: set})
	}
	plan, err := scenarios.Load(t.Context(), scenario, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func fileOf(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sized(requests, input, output string) []string {
	return []string{"requests=" + requests, "workload.input_tokens=" + input, "workload.output_tokens=" + output}
}

func at(url string) measure.Options {
	return measure.Options{Endpoint: endpoint.Settings{URL: url}, Progress: progress.New(io.Discard)}
}

// A front sees each generation request before the simulator, and returns true if it has answered it.
type front func(w http.ResponseWriter, r *http.Request, body []byte) (answered bool)

func simulate(t *simtest.T, config sim.Config, fronts ...front) (measure.Options, *sim.Log) {
	t.Helper()
	log := new(sim.Log)
	config.OnRequest = log.Add
	engine := sim.New(config)
	url := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, "/v1/") {
			body, _ := io.ReadAll(r.Body)
			if slices.ContainsFunc(fronts, func(f front) bool { return f(w, r, body) }) {
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		engine.ServeHTTP(w, r)
	}))
	return at(url), log
}

// A result is a finished run whose figures follow from its records.
type result struct {
	*report.Report
	t   testing.TB
	dir string
}

func measured(t testing.TB, plan *scenarios.Plan, o measure.Options) result {
	t.Helper()
	o.Dir = cmp.Or(o.Dir, filepath.Join(t.TempDir(), "run"))
	rep, err := app.Measure(t.Context(), plan, o, signer)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := report.Check(o.Dir); err != nil {
		t.Fatal(err)
	}
	if rep.Status == report.Invalid && network.IsFake(t.Context()) {
		t.Errorf("the run is invalid, though on a fake clock the client is never late: %v", rep.Findings)
	}
	return result{rep, t, o.Dir}
}

// refusal wants a run to be refused with these words, and to leave no folder.
func refusal(t testing.TB, plan *scenarios.Plan, o measure.Options, words ...string) {
	t.Helper()
	o.Dir = filepath.Join(t.TempDir(), "run")
	_, err := app.Measure(t.Context(), plan, o, signer)
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
	if _, err := os.Stat(o.Dir); err == nil {
		t.Error("a refused run left a folder")
	}
}

func (r result) phase(name string) report.Phase {
	r.t.Helper()
	i := slices.IndexFunc(r.Phases, func(p report.Phase) bool { return p.Name == name })
	if i < 0 {
		r.t.Fatalf("the report has no phase %s (stopped: %q)", name, r.Stopped)
	}
	return r.Phases[i]
}

func (r result) wantVerdict(name string, want report.Verdict) report.Phase {
	r.t.Helper()
	p := r.phase(name)
	r.t.Logf("%s: %s; TTFT p50 %.1f ms, hit rate %.3f, speed-up %.1f", name, p.Cache.Verdict, value(p.TTFT.P50), value(p.Cache.HitRate), value(p.Cache.Speedup))
	if p.Cache.Verdict != want {
		r.t.Errorf("%s is %s, want %s: %s", name, p.Cache.Verdict, want, p.Cache.Reason)
	}
	return p
}

func (r result) wantFinding(code string, want bool) {
	r.t.Helper()
	if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == code }) != want {
		r.t.Errorf("finding %s: want %v, in %v", code, want, r.Findings)
	}
}

func (r result) wantAllOK() {
	r.t.Helper()
	if r.Status == report.Partial {
		r.t.Errorf("the run stopped: %s", r.Stopped)
	}
	for _, p := range r.Phases {
		if n := p.Requests; p.Plan.Skipped == "" && (n.OK == 0 || n.OK+n.CancelledByPlan != n.Planned) {
			r.t.Errorf("%s: requests are %+v, failures %v", p.Name, n, p.Failures)
		}
	}
}

// wantLengths holds each measured prompt to 1% or two tokens, and with forced each answer to its length.
func (r result) wantLengths(forced bool) {
	r.t.Helper()
	for _, rec := range r.measured() {
		if off := value(rec.InputTokens) - rec.AskedInput; max(off, -off) > max(2, rec.AskedInput/100) {
			r.t.Errorf("a prompt of %d tokens was counted as %d", rec.AskedInput, value(rec.InputTokens))
		}
		if forced && value(rec.OutputTokens) != rec.AskedOutput {
			r.t.Errorf("an answer of %d tokens had %d", rec.AskedOutput, value(rec.OutputTokens))
		}
	}
}

func (r result) measured() (records []*record.Record) {
	r.t.Helper()
	for rec, err := range report.Records(r.dir) {
		if err != nil {
			r.t.Fatal(err)
		}
		if rec.Measured {
			records = append(records, rec)
		}
	}
	return records
}

// value is -1 for what is unknown.
func value[T int | int64 | float64](p *T) T {
	if p == nil {
		return -1
	}
	return *p
}
