package spec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/assay/assay/internal/base/yamlfile"
)

var update = flag.Bool("update", false, "rewrite the golden files and the published schema")

// loadText loads text as if it were s.yaml in testdata.
func loadText(text string, overrides ...Override) (*Scenario, error) {
	return source{data: []byte(text), name: "s", label: "s.yaml", path: filepath.Join("testdata", "s.yaml")}.load(overrides)
}

// sets makes overrides of KEY=VALUE pairs, each named --KEY.
func sets(pairs ...string) (overrides []Override) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		overrides = append(overrides, Override{Key: key, Value: value, Source: "--" + key})
	}
	return overrides
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// normal returns v as JSON, with paths as they are on any system.
func normal(v any) string {
	return strings.ReplaceAll(string(must(json.MarshalIndent(v, "", " "))), `testdata\\`, "testdata/") + "\n"
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n"); got != want {
		t.Errorf("%s is out of date; if that is meant, run this test with -update", path)
	}
}

// laterKeys has the keys that the sample, which is never edited, does not.
const laterKeys = "gpus: 2\nprice: {gpu_hour: 1.5, input: 1, output: 1, cache_write: 2}\nstream: true\n" +
	"phases: [{workload: {dataset: prompts.txt, encoding: windows-1250, ignore_columns: model, scale: 0.5, max_idle: 1m}}, " +
	"{workload: {models: [{name: a}], mix: [{model: b}]}}, {workload: {images: 2, image_size: 64x48, audio: 3s}}, {workload: {image_files: prompts.txt, audio_files: prompts.txt}}, " +
	"{workload: {system: Hi, tools: [{name: ls}], tool_choice: ls, json_schema: {properties: {a: {}}}, new_schemas: 0.5}}, {workload: {system_file: prompts.txt}}, " +
	"{sessions: 3, workload: {turns: 4, prefix_tokens: 50, first_tokens: 9, compaction: {at: 900, summary_tokens: 9}, " +
	"subagents: {share: 0.5, count: 2, fork: true, background: true}}}]"

func TestEveryKey(t *testing.T) {
	s := must(Load("testdata/every-key.yaml", nil))
	golden(t, "testdata/every-key.json", normal(s))
	checkRoundTrip(t, s)
	checkRoundTrip(t, must(loadText(laterKeys)))
	const inputKeys = "api: embeddings\nphases: [{workload: {batch: 4, vectors: base64}}]"
	checkRoundTrip(t, must(loadText(inputKeys)))

	text := string(must(os.ReadFile("testdata/every-key.yaml"))) + laterKeys + inputKeys + "media_root:" // which only a flag can set
	docs := string(must(os.ReadFile("../../../docs/scenarios.md")))
	for key := range keyPaths() {
		if !strings.Contains(text, key+":") {
			t.Errorf("the sample lacks %s", key)
		}
		if !strings.Contains(docs, key) {
			t.Errorf("the docs lack %s", key)
		}
	}
}

// checkRoundTrip checks that the normalised form loads as the same scenario.
func checkRoundTrip(t *testing.T, s *Scenario) {
	t.Helper()
	again, err := source{data: []byte(normal(s)), label: "normal.json"}.load(nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, normal(s))
	}
	if normal(again) != normal(s) {
		t.Fatalf("%s\nbecame\n%s", normal(s), normal(again))
	}
}

func TestDefaults(t *testing.T) {
	want := &Scenario{Name: "default", Seed: 1, Phases: []Phase{{
		Name: "cold", Requests: 100, Rounds: 10,
		Workload: Workload{InputTokens: Fixed(128), OutputTokens: Fixed(64), TooLong: Refuse},
		Arrival:  Arrival{Concurrency: 1},
		Cache:    Cache{State: "cold", Implied: true},
	}}}
	if got := must(Load("", nil)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", normal(got))
	}
	want.Phases = []Phase{{
		Name: "replay", Rounds: 10,
		Workload: Workload{Trace: "testdata/trace.jsonl", Speedup: 1, TooLong: Refuse},
		Cache:    Cache{State: "replay", Implied: true},
	}}
	if got := must(Load("", sets("workload.trace=testdata/trace.jsonl"))); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", normal(got))
	}
}

func TestWith(t *testing.T) {
	for setting, point := range map[string]string{
		Concurrency: "arrival: {concurrency: 8}", Rate: "arrival: {rate: 8}",
		InputTokens: "workload: {input_tokens: 8}", OutputTokens: "workload: {output_tokens: 8}",
		WorkingSet: "cache: {working_set: 8}",
	} {
		head := "defaults: {cache: {state: evicted, working_set: 5}}\nphases:\n- "
		swept := must(loadText(head + "sweep: {" + setting + ": [4, 8]}")).Phases[0]
		before := normal(swept)
		if got, values := swept.Sweep.Points(); got != setting || !reflect.DeepEqual(values, []float64{4, 8}) {
			t.Errorf("points %s %v", got, values)
		}
		if got, want := swept.With(setting, 8), must(loadText(head + point)).Phases[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, want %s", setting, normal(got), normal(want))
		}
		if normal(swept) != before {
			t.Errorf("%s: With changed its receiver", setting)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "description: café\nphases:\n  - requests: 7 # few\n    workload:\n      input_tokens: 99\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.AppendByteOrder, s string) (b []byte) {
		for _, u := range utf16.Encode([]rune(s)) {
			b = order.AppendUint16(b, u)
		}
		return b
	}
	want := normal(must(loadText(text)))
	for name, data := range map[string][]byte{
		"BOM and CRLF": []byte("\ufeff" + crlf),
		"no-break":     []byte(strings.NewReplacer(": ", ":\u00a0", "  ", "\u00a0\u00a0").Replace(text)),
		"CR":           []byte(strings.ReplaceAll(text, "\n", "\r")),
		"UTF-16LE":     wide(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":     wide(binary.BigEndian, "\ufeff"+text),
		"markers":      []byte("%YAML 1.2\n---\n" + text + "...\n# the end\n"),
		"tabbed JSON":  []byte("{\n\t\"description\": \"café\",\n\t\"phases\": [{\n\t\t\"requests\": 7,\n\t\t\"workload\": {\"input_tokens\": 99}}]}"),
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if s, err := Load(path, nil); err != nil || normal(s) != want {
			t.Errorf("%s: %v %s", name, err, normal(s))
		}
	}
}

func TestFindingAScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("smoke", 0o700), os.Mkdir("runs", 0o700),
		os.WriteFile("chat", []byte("phases: [{name: mine}]"), 0o600),
		os.WriteFile("latin1.yaml", []byte("phases: [{}]\nname: caf\xe9"), 0o600),
		os.WriteFile("unmarked.yaml", []byte("p\x00:\x00"), 0o600),
		os.WriteFile("huge.yaml", bytes.Repeat([]byte("#\n"), yamlfile.MaxBytes), 0o600)); err != nil {
		t.Fatal(err)
	}
	if s := must(Load("smoke", nil)); s.Name != "smoke" || s.Description == "" {
		t.Errorf("a folder hid the shipped scenario: %s", normal(s))
	}
	if s := must(Load("chat", nil)); s.Phases[0].Name != "mine" {
		t.Errorf("a shipped scenario hid the file: %s", normal(s))
	}
	for name, want := range map[string]string{
		"coldwarm":      `did you mean cold-warm? (choose from agent, `,
		"rag.yaml":      `did you mean rag?`,
		"runs":          "runs: this is a folder",
		"latin1.yaml":   "latin1.yaml:2: this line is not UTF-8",
		"huge.yaml":     "larger than 256 KiB",
		"unmarked.yaml": "UTF-16 without a byte-order mark\nhint: save it as UTF-8",
	} {
		if _, err := Load(name, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestShipped(t *testing.T) {
	docs := string(must(os.ReadFile("../../../docs/scenarios.md")))
	if len(Shipped()) != 23 {
		t.Errorf("%d scenarios", len(Shipped()))
	}
	for _, summary := range Shipped() {
		t.Run(summary.Name, func(t *testing.T) {
			checkRoundTrip(t, must(Load(summary.Name, nil)))
			text, _ := Source(summary.Name)
			if summary.Description == "" || text[0] != '#' || !strings.Contains(docs, "`"+summary.Name+"`") {
				t.Error("it lacks a description, a comment or a line in the docs")
			}
			shorter := "workload.input_tokens=48"
			if summary.Name == "transcription" {
				shorter = "workload.audio=1s"
			}
			for _, p := range must(Load(summary.Name, sets("requests=2", shorter))).Phases {
				if p.Requests != 2 || p.Duration != 0 || p.Rounds > 2 || p.Workload.Audio.D() != time.Second && *p.Workload.Kinds()[0].InputTokens != *Fixed(48) {
					t.Errorf("not shrunk: %s", normal(p))
				}
			}
			for _, flag := range []string{"duration=1s", "arrival.rate=3", "arrival.concurrency=3", "cache=cold", "cache=warm",
				"warmup=0", "rounds=2", "workload.dataset=testdata/prompts.txt", "workload.trace=testdata/trace.jsonl"} {
				if _, err := Load(summary.Name, sets(flag)); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range refusedFiles {
		if len(c.text) < 1000 {
			f.Add(c.text, "seed", "2")
		}
	}
	for _, c := range overrideCases {
		key, value, _ := strings.Cut(c.sets[0], "=")
		f.Add("phases:\n- {"+c.phase+"}", key, value)
	}
	f.Fuzz(func(t *testing.T, text, key, value string) {
		s, err := loadText(text, Override{Key: key, Value: value, Source: "--set"})
		if err != nil {
			if e, ok := errors.AsType[*yamlfile.Error](err); !ok || e.At.Source == "" || e.Cause == "" || e.Hint == "" {
				t.Fatalf("incomplete error %#v", err)
			}
			return
		}
		if _, err := (source{data: []byte(normal(s)), label: "normal.json"}).load(nil); err != nil && !strings.ContainsFunc(text+value, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("%v\n%s", err, normal(s))
		}
	})
}
