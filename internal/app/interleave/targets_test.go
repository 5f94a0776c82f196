package interleave

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/scenarios"
)

const sampleTargets = "testdata/v1/targets.yaml"

// asFlagsLeaveThem are the common options of a command that was given no flags.
func asFlagsLeaveThem() measure.Options {
	o := target("", "").Options
	o.Endpoint.UserClock = true // a flag that no targets file can set
	o.Endpoint.KeyEnv, o.Endpoint.KeyOptional = endpoint.DefaultKeyEnv, true
	return o
}

// If this fails, users' files have changed their meaning. Undo the change; never edit the sample.
func TestSampleTargetsHoldForEver(t *testing.T) {
	t.Setenv("VENDOR_KEY", "key-of-the-vendor")
	t.Setenv("VENDOR_TOKEN", "token-of-the-vendor")
	text, err := os.ReadFile(sampleTargets)
	must(t, err)
	common, planned := asFlagsLeaveThem(), scenarios.Limits{TotalTokens: 7}
	want := []Target{{Options: common, Start: "cd models\nserve --port 8000", Stop: "serve --stop"}, {Options: common}}
	want[0].Endpoint, want[0].Limits = endpoint.Settings{Name: "ours", URL: "http://127.0.0.1:8000", UserClock: true}, &planned
	want[1].Endpoint = endpoint.Settings{
		Name: "vendor-1.10", URL: "https://llm.vendor.example/v1", Model: "1.10", API: "completions", KeyEnv: "VENDOR_KEY", Proxy: "none",
		Headers:   []string{"X-Team: search", "X-Token: Bearer token-of-the-vendor"},
		ExtraBody: json.RawMessage(`{"chat_template_kwargs":{"enable_thinking":false},"top_k":1}`), UserClock: true,
	}
	want[1].Limits = &scenarios.Limits{RequestsPerMinute: 500, TokensPerMinute: 200_000, TotalTokens: 1_000_000, TotalCost: 5}
	want[1].Price = &scenarios.Price{Input: 0.6, CachedInput: 0.3, Output: 2.4}
	utf16 := []byte{0xff, 0xfe}
	for _, b := range text {
		utf16 = append(utf16, b, 0)
	}
	for form, text := range map[string]string{
		"as it is": string(text), "from Notepad": "\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n"), "from PowerShell": string(utf16),
	} {
		got, err := LoadTargets(fileOf(t, "targets.yaml", text), common, planned)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: error %v, and\n%+v\nwant\n%+v", form, err, got, want)
		}
	}
}

func TestTargetsShareSettingsThroughAnchors(t *testing.T) {
	got, err := LoadTargets(fileOf(t, "targets.yaml", `targets:
- &first {name: a, url: 'http://127.0.0.1:1', model: m, extra_body: &body {top_k: 1}}
- <<: *first
  name: b
  extra_body: {<<: *body, seed: 2}
`), asFlagsLeaveThem(), scenarios.Limits{})
	must(t, err)
	if e := got[1].Endpoint; e.Name != "b" || e.Model != "m" || string(e.ExtraBody) != `{"seed":2,"top_k":1}` {
		t.Errorf("the second target is %+v", e)
	}
}

const firstTarget = "targets:\n- {name: a, url: 'http://127.0.0.1:1'}\n"

var badTargets = map[string]string{
	"":                                      "1: the file is empty",
	"target: []":                            "did you mean targets?",
	firstTarget:                             "at least two",
	firstTarget + "- name: b":               "3: targets has an entry that cannot be used: b needs a url",
	firstTarget + "- {name: A, url: x}":     "the name A is taken",
	firstTarget + "- {name: ../b, url: x}":  "it needs a name",
	firstTarget + "- name: b\n  name: c":    `4: "name" is already set on line 3`,
	firstTarget + "- name: b\n  uri: x":     "4: targets has no key \"uri\"\nhint: did you mean url?",
	firstTarget + "- {api_key: sk-secret}":  "api_key_env",
	firstTarget + "- {api: chats}":          "did you mean chat?",
	firstTarget + "- start:\n  name: b":     "start has no value",
	firstTarget + "- {price: {input: 1}}":   "needs input and output",
	firstTarget + "- {price: {input: $1}}":  "with no currency",
	firstTarget + "- headers:\n   A: ${NO}": "uses ${NO}, which is empty or not set",

	firstTarget + "- {limits: {total_tokens: 1e6}}":                                "a whole number above zero",
	firstTarget + "- {name: b, url: 'http://127.0.0.1:1', stop: halt}":             "a stop command and no start command",
	firstTarget + "- {name: b, url: 'http://127.0.0.1:1', api_key_env: NOT_SET_1}": "NOT_SET_1",
	firstTarget + "- {name: b, url: 'http://127.0.0.1:1', ca_file: absent.pem}":    string(filepath.Separator) + "absent.pem",
}

func TestBadTargets(t *testing.T) {
	for text, want := range badTargets {
		_, err := LoadTargets(fileOf(t, "targets.yaml", text), asFlagsLeaveThem(), scenarios.Limits{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%q: the error is %v, want one with %q", text, err, want)
		}
	}
	common := asFlagsLeaveThem()
	common.Endpoint.Headers = []string{"X-Key: secret"}
	_, err := LoadTargets(sampleTargets, common, scenarios.Limits{})
	wantError(t, err, "would go to every target")
}

func TestAKeyGoesOnlyToItsTarget(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		t.Setenv(endpoint.DefaultKeyEnv, "key-of-nobody")
		t.Setenv("VENDOR_KEY", "key-of-the-vendor")
		var logs [2]sim.Log
		ours, vendor := simulate(t, "", sim.Config{}, &logs[0]), simulate(t, "", sim.Config{APIKey: "key-of-the-vendor"}, &logs[1])
		file := fileOf(t, "targets.yaml", "targets:\n- {name: vendor, url: '"+vendor.Endpoint.URL+"', api_key_env: VENDOR_KEY, headers: {X-Team: search}}\n"+
			"- {name: ours, url: '"+ours.Endpoint.URL+"'}")
		targets, err := LoadTargets(file, asFlagsLeaveThem(), scenarios.Limits{})
		must(t, err)
		_, _, err = Compare(t.Context(), planOf(t, "{requests: 2}"), targets, app.CompareOptions{Out: t.TempDir(), Signer: signer})
		must(t, err)
		for i, want := range []string{"", "Bearer key-of-the-vendorsearch"} {
			if len(logs[i].Entries()) == 0 {
				t.Errorf("server %d got no request", i)
			}
			for _, e := range logs[i].Entries() {
				if got := e.Header.Get("Authorization") + e.Header.Get("X-Team"); got != want {
					t.Errorf("server %d got %q, want %q", i, got, want)
				}
			}
		}
	})
}

func FuzzTargets(f *testing.F) {
	text, err := os.ReadFile(sampleTargets)
	must(f, err)
	f.Add(string(text))
	f.Add(firstTarget + "- name: b\n  url: http://127.0.0.1:2\n  extra_body: {a: [1, .inf]}\n  start: >\n    serve")
	for text := range badTargets {
		f.Add(text)
	}
	path := fileOf(f, "targets.yaml", "")
	placed := regexp.MustCompile(`^` + regexp.QuoteMeta(path) + `:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		targets, err := LoadTargets(path, asFlagsLeaveThem(), scenarios.Limits{})
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Errorf("an error without its line: %v", err)
			}
			return
		}
		for _, target := range targets {
			if name := target.Endpoint.Name; len(targets) < 2 || !filepath.IsLocal(name) || filepath.Base(name) != name {
				t.Errorf("one of %d targets is named %q", len(targets), name)
			}
		}
	})
}
