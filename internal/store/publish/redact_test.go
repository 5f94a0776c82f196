package publish

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/keys/keystest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var signer *keys.Signer

func TestMain(m *testing.M) { keystest.Main(m, &signer) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var models = [...]string{"/srv/private/a/lora", "/srv/private/b/lora", "org/base", "gpu7.corp.example/base"}

// talkative writes a run whose server names its hosts wherever it can.
func talkative(t *testing.T, run report.Run) analysis.Run {
	t.Helper()
	dir := t.TempDir()
	w, err := report.Create(dir, run)
	must(t, err)
	load := record.Load{Arrival: record.Closed, Concurrency: 1, Rounds: 2}
	must(t, w.Phase(report.PhaseLog{Phase: record.Phase{Name: "p", Cache: record.Cold, Requests: new(int64(20)), Load: load}, Reset: "gpu7 says ok"}))
	for i := range int64(20) {
		r := &record.Record{
			ID: fmt.Sprint(i), Seq: i, Phase: "p", Round: int(i / 10), Measured: true, Purpose: record.Measure, Clock: record.KernelClock,
			PlannedUS: 2000 * i, SentUS: 2000 * i, EndUS: 1000, InFlight: 1,
			Status: record.OK, ChunksUS: []int64{500 + i, 1000}, FinishUS: new(int64(1000)), ReplyID: "cmpl-pod-7",
			Tags: []string{"model " + models[i%4]},
		}
		if i%10 == 1 {
			r.Status, r.Error = record.Unavailable, "upstream "+run.Target.URL+" is draining"
			r.ChunksUS, r.FinishUS = nil, nil
		}
		must(t, w.Append(r))
	}
	rep, err := w.Finish("gpu7 went away", report.Finding{Code: "reset-failed", Message: "gpu7 would not"})
	must(t, err)
	return folder.RunOf(dir, rep)
}

func TestAPublishedRunNamesNoHostAndKeepsItsFigures(t *testing.T) {
	labels := map[string]string{"gpu": "h100", "node": "GPU7", "peer": "gpu8.corp.example", "gpu7": "yes", "via": "10-1-2-3", "rack": "gpu70"}
	before := talkative(t, report.Run{
		ID: "a", Labels: maps.Clone(labels), Engine: report.Engine{Weights: "/srv/private/smol.gguf"},
		Settings: json.RawMessage(`{"description":"against db.corp.example","seed":18446744073709551615}`),
		Target: report.Target{
			Name: "gpu7", URL: "http://gpu7.corp.example:8000/v1", Model: "/srv/private/smol.gguf", Proxy: "http://10.1.2.3:3128",
			Headers: []string{"X-Corp-Tenant"}, ExtraBody: json.RawMessage(`{"route":"private"}`),
		},
	})
	other := talkative(t, report.Run{ID: "b", Target: report.Target{URL: "http://gpu8.corp.example:8000/v1"}})
	before.Name, other.Name = "gpu7", "other"
	comparison := t.TempDir()
	published, _, err := Runs(t.Context(), []analysis.Run{before, other}, nil, comparison, signer)
	must(t, err)
	out := folder.RunDir(comparison, "run-1")
	_, err = folder.Verify(t.Context(), out, signer.Policy())
	must(t, err)
	after := published[0].Report
	run := after.Run

	files, _ := filepath.Glob(filepath.Join(out, "*.*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		text := strings.ToLower(string(data))
		for _, private := range []string{`gpu7"`, "gpu7 ", "gpu8", "corp", "10.1.2.3", "10-1-2-3", "private", "draining", "pod-7"} {
			if strings.Contains(text, private) {
				t.Errorf("%s holds %s", filepath.Base(file), private)
			}
		}
	}
	if len(files) < 4 || !run.Redacted || run.Target.Model != "smol.gguf" || run.Labels["gpu"] != "h100" || run.Labels["rack"] != "gpu70" ||
		run.Target.Proxy == "" || !strings.Contains(string(run.Settings), "18446744073709551615") {
		t.Errorf("too much is gone: %+v", run)
	}
	if a, b := before.Report.Phases[0], after.Phases[0]; !reflect.DeepEqual(a.Rounds, b.Rounds) || a.Requests != b.Requests {
		t.Error("the figures changed")
	}
	var groups []string
	for _, g := range after.Phases[0].Groups {
		groups = append(groups, g.Name)
	}
	slices.Sort(groups)
	if !slices.Equal(groups, []string{"model (redacted)", "model lora", "model lora (2)", "model org/base"}) {
		t.Errorf("the groups are %q", groups)
	}
	if !maps.Equal(labels, before.Report.Run.Labels) {
		t.Error("the original's labels changed")
	}
}

func TestRedactedModel(t *testing.T) {
	for model, want := range map[string]string{
		"meta-llama/Llama-3-8B":                        "meta-llama/Llama-3-8B",
		"llama3:8b":                                    "llama3:8b",
		"/mnt/team/Llama-3/":                           "Llama-3",
		`C:\Users\me\smol.gguf`:                        "smol.gguf",
		"models/team/smol.gguf":                        "smol.gguf",
		"s3://bucket/smol":                             "smol",
		"/root/.cache/models--org--smol/snapshots/ab1": "models--org--smol",
	} {
		run := report.Run{Target: report.Target{URL: "http://llama:8080", Model: model}}
		hostsOf(&run).redactRun(&run)
		if run.Target.Model != want {
			t.Errorf("%s became %s, want %s", model, run.Target.Model, want)
		}
	}
}

func TestRedactNames(t *testing.T) {
	a, b := report.Run{Target: report.Target{URL: "https://api.vendor.example"}}, report.Run{Target: report.Target{URL: "http://[::1]:80"}}
	got := hostsOf(&a, &b).redactNames([]string{"api.vendor.example-old", "run-1", "api 1"})
	if want := []string{"run-2", "run-1", "api 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRedactLeavesOutCommandsAndFolders(t *testing.T) {
	run := &report.Run{Settings: []byte(`{"phases":[{"engine":{"restart":"ssh gpu9 reboot","weights":"/srv/m/"},"workload":{"dataset":"C:\\Users\\me\\q.jsonl"}}]}`)}
	hostsOf(run).redactRun(run)
	if want := `{"phases":[{"engine":{"restart":"(redacted)","weights":"m/"},"workload":{"dataset":"q.jsonl"}}]}`; string(run.Settings) != want {
		t.Errorf("the settings are %s", run.Settings)
	}
}
