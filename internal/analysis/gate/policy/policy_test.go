package policy

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/internal/analysis/metric"
)

var sample = filepath.Join("testdata", "v1", "policy.yaml")

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestVersion1ReadsForEver(t *testing.T) {
	got, err := Load(sample)
	if err != nil {
		t.Fatal(err)
	}
	want := &Policy{
		Path: sample, Digest: got.Digest, Text: got.Text, Tolerance: 0.075, MinDifferenceMS: 1, ErrorRateTolerance: 0.005, TokenTolerance: 0.02, RunNoise: 0.03,
		Rules: []Rule{
			{Selector{10, "cold*", metric.TTFT, []string{"p50", "p99"}, false}, new(1.5), new(20.0)},
			{Selector{11, "", metric.E2E, []string{"p50", "p95", "p99"}, false}, nil, nil},
			{Selector{12, "", metric.TokenRate, nil, false}, new(0.05), nil},
		},
		Objectives: []Objective{
			{Selector{15, "", metric.TTFT, []string{"p95"}, false}, 1500, false, metric.Milliseconds},
			{Selector{16, "", metric.ErrorRate, nil, false}, 0, false, metric.Share},
			{Selector{17, "", metric.Goodput, nil, false}, 0.99, true, metric.Share},
			{Selector{18, "", metric.TokenRate, nil, false}, 500, true, metric.TokensPerSecond},
			{Selector{19, "search", metric.Capacity, nil, false}, 32, true, metric.Users},
		},
		Agreement: Agreement{new(0.5), new(0.25), new(0.02), new(0.8)},
		Signers: Signers{
			Keys:       []string{filepath.Join("testdata", "v1", "keys", "vendor.pub"), "env://CUSTOMER_KEY"},
			Identities: []Identity{{Subject: "ci@example.com", Issuer: "https://issuer.example.com"}, {SubjectRegexp: `.*@example\.com`, IssuerRegexp: "https://.*"}},
			Threshold:  2, TrustedRoot: filepath.Join("testdata", "v1", "trusted_root.json"), RequireLog: true, RequireTimestamp: true,
		},
		Expect: Expect{"org/model-*", "vllm", "0.10", map[string]Pattern{"commit": "0012e45"}},
		MaxAge: 30 * 24 * time.Hour, Allow: Allowable,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDigestIsTheFiles(t *testing.T) {
	p, err := Parse("p.yaml", []byte("{}"))
	if want := "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"; err != nil || p.Digest != want {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestVariants(t *testing.T) {
	want := Default()
	want.Tolerance, want.Allow = 0.05, []string{"plan"}
	for name, text := range map[string]string{
		"plain":         "tolerance: 5%\nallow: [plan]\n",
		"windows":       "\uFEFF# note\r\ntolerance: 5%\r\nallow:\r\n  - plan\r\n",
		"marked":        "%YAML 1.2\n---\ntolerance: '5 %' # why\nallow: plan\n...\n",
		"json":          `{"tolerance": "5.0%", "allow": ["plan"], "rules": []}`,
		"anchors":       "<<: {allow: [&what plan]}\nallow: *what\ntolerance: 5%",
		"no final line": "allow:\n- plan\n\n\ntolerance: 5%",
	} {
		got, err := Parse("", []byte(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got.Digest, got.Text = want.Digest, ""
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

var faults = map[string]string{
	"":                                   "1: the file is empty",
	"# only this\n":                      "1: the file is empty",
	"- a":                                "1: a policy must be a mapping of keys",
	"t\xe9":                              "1: this line is not UTF-8",
	"version: 2":                         "upgrade",
	"# a\r\n# b\r\ntolerancy: 5%":        "3: a policy has no key \"tolerancy\"\nhint: did you mean tolerance?",
	"tolerance: 0.1":                     "1: tolerance cannot be \"0.1\"\nhint: give a percentage",
	"tolerance: -5%":                     "give a percentage",
	"tolerance: 0%":                      "above 0%",
	"tolerance:":                         "tolerance has no value",
	"tolerance: [5%]":                    "must be a single value",
	"tolerance: 5%\ntolerance: 6%":       `2: "tolerance" is already set on line 1`,
	"tolerance: 5%\n---\nmax_age: 1d":    "3: a second document starts here",
	"{}\n---\nmax_age: 1d":               "3: a second document starts here",
	"tolerance: !a 5%":                   "a !tag",
	"min_difference: 5":                  "with one unit",
	"max_age: 0d":                        "above zero",
	"max_age: 999999999d":                "max_age cannot be",
	"run_noise: 101%":                    "from 0% to 100%",
	"default_rules: no":                  "give true or false",
	"allow: [plans]":                     "did you mean plan?",
	"expect:":                            "expect has no value",
	"expect: {model: ''}":                "model is empty",
	"rules:\n- phase: a":                 "2: a rule needs a metric",
	"rules:\n- metric: ttft_ms":          "did you mean ttft?",
	"rules:\n- metric: goodput":          "choose from ttft",
	"rules:\n- metric: e2e\n  max: 1s":   `3: a rule has no key "max"`,
	"rules:\n- phase: *a\n  metric: e2e": "in quotes",

	"rules: {metric: e2e, statistic: p75}":            "statistic cannot be \"p75\"",
	"rules: {metric: e2e, statistic: []}":             "empty list",
	"rules: {metric: throughput, statistic: p50}":     "takes no statistic",
	"rules: {metric: throughput, min_difference: 1s}": "takes no min_difference",
	"objectives: {metric: ttft, max: 1s}":             "needs a statistic",
	"objectives: {metric: ttft, min: 1s}":             "named max",
	"objectives: {metric: throughput, min: 5}":        "tokens/s",
	"objectives: {metric: capacity, min: 5 tokens/s}": "32 users",
	"signers: {}":                                        "names nobody",
	"signers: {keys: a.pub, threshold: 2}":               "names only 1",
	"signers: {identities: {subject: a}}":                "either issuer",
	"signers: {identities: {subject: a, issuer: b}}":     "needs a trusted_root",
	"signers: {identities: {subject_regexp: '(', a: b}}": "missing closing",

	strings.Repeat("[", 60_000): "nested too deeply",
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range faults {
		if _, err := Parse("p.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "p.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte(strings.Repeat("# ", 200_000)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "larger than 256 KiB") {
		t.Errorf("got %v", err)
	}
}

func TestPattern(t *testing.T) {
	for _, c := range []struct {
		pattern Pattern
		text    string
		want    bool
	}{{"", "a", true}, {"*", "a/b", true}, {"c?ld*", "cold-8", true}, {"cold", "cold-8", false}, {"0.1", "0x1", false}, {"a[1]", "a[1]", true}, {`a\*`, `a\b`, true}} {
		if c.pattern.Matches(c.text) != c.want {
			t.Errorf("%q against %q is not %v", c.pattern, c.text, c.want)
		}
	}
}

// The sample has every key, so the schema can lack none; and the docs' examples must be policies.
func TestSchemaAndDocsAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join("..", "..", "..", "..", "schemas", "policy.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(maps.Keys(Default().keys())); !slices.Equal(got, want) {
		t.Errorf("the schema has %v, and the reader %v", got, want)
	}
	validate := func(text string) error {
		var v any
		if err := yaml.Unmarshal([]byte(text), &v); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(v)
	}
	good := []string{read(t, sample)}
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, "../../../../docs/gate.md"), -1) {
		good = append(good, m[1])
	}
	for _, text := range good {
		if _, err := Parse("", []byte(text)); err != nil || validate(text) != nil {
			t.Errorf("%s\nreader: %v\nschema: %v", text, err, validate(text))
		}
	}
	for _, text := range []string{"tolerance: 0.1", "tolerancy: 5%", "rules: [{phase: a}]", "objectives: [{metric: e2e}]"} {
		if validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, sample))
	for text := range faults {
		if len(text) < 1000 {
			f.Add(text)
		}
	}
	placed := regexp.MustCompile(`^p:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		switch p, err := Parse("p", []byte(text)); {
		case err != nil && !placed.MatchString(err.Error()):
			t.Errorf("no place in %q", err)
		case err == nil && (!(p.Tolerance > 0) || p.MaxAge < 0 || !(p.MinDifferenceMS >= 0) || CheckAllow(p.Allow) != nil):
			t.Errorf("took %+v", p)
		}
	})
}
