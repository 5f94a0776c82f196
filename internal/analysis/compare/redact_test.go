package compare

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/report"
)

func TestRedactedFolderNamesNoHostAndKeepsItsFigures(t *testing.T) {
	s, other := newServer("gpu7", 7), newServer("other", 8)
	s.failEvery = 10
	s.run.Target.Proxy, s.run.Target.Headers = "http://10.1.2.3:3128", []string{"X-Corp-Tenant"}
	s.run.Target.Model, s.run.Engine.Weights = "/srv/private/smol.gguf", "/srv/private/smol.gguf"
	s.run.Target.ExtraBody = json.RawMessage(`{"route":"private"}`)
	s.run.Labels = map[string]string{"gpu": "h100", "node": "GPU7", "peer": "gpu8.corp.example", "gpu7": "yes", "via": "10-1-2-3", "rack": "gpu70"}
	s.run.Settings = json.RawMessage(`{"description":"against db.corp.example","seed":18446744073709551615}`)
	before, dir := s.write(t, closed("cold", 2))

	run, labels := before.Report.Run, maps.Clone(s.run.Labels)
	Redact(&run, &other.run)
	out := t.TempDir()
	w, err := report.Create(out, run)
	must(t, err)
	plan := before.Report.Phases[0].Plan
	plan.Reset = "gpu7 says ok"
	RedactPhase(&plan)
	must(t, w.Phase(plan))
	for r, err := range report.Records(dir) {
		must(t, err)
		RedactRecord(r)
		must(t, w.Append(r))
	}
	after, err := w.Finish(RedactMessage("gpu7 went away"), RedactFindings(before.Report.Findings)...)
	must(t, err)

	files, _ := filepath.Glob(filepath.Join(out, "*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		text := strings.ReplaceAll(strings.ToLower(string(data)), "run-gpu7", "") // the test's own run id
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
		Redact(&run)
		if run.Target.Model != want {
			t.Errorf("%s became %s, want %s", model, run.Target.Model, want)
		}
	}
}

func TestRedactNames(t *testing.T) {
	a, b := report.Run{Target: report.Target{URL: "https://api.vendor.example"}}, report.Run{Target: report.Target{URL: "http://[::1]:80"}}
	got := RedactNames([]string{"api.vendor.example-old", "run-1", "api 1"}, &a, &b)
	if want := []string{"run-2", "run-1", "api 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRedactLeavesOutCommandsAndFolders(t *testing.T) {
	run := &report.Run{Settings: []byte(`{"phases":[{"engine":{"restart":"ssh gpu9 reboot","weights":"/srv/m/"},"workload":{"dataset":"C:\\Users\\me\\q.jsonl"}}]}`)}
	Redact(run)
	if want := `{"phases":[{"engine":{"restart":"(redacted)","weights":"m/"},"workload":{"dataset":"q.jsonl"}}]}`; string(run.Settings) != want {
		t.Errorf("the settings are %s", run.Settings)
	}
}
