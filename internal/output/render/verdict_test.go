package render

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"reflect"
	"strings"
	"testing"

	"github.com/rivo/uniseg"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/gate/policy"
)

// failedVerdict is of the first method. It has a rule with each outcome, in a phase of the given name.
func failedVerdict(t *testing.T, phase string) *gate.Verdict {
	t.Helper()
	run := func(seed uint64, path string, ttft, itl float64) analysis.Run {
		s := gatetest.New(seed, gatetest.Quiet)
		s.Requests, s.MedianMS[gatetest.TTFT], s.MedianMS[gatetest.ITL] = 20, ttft, itl
		r := s.Report(10)
		r.Phases[0].Name, r.Run.Engine.Version = phase, path
		r.Phases[0].Requests.Planned, r.Phases[0].Requests.Cancelled, r.Phases[0].Requests.CancelledByPlan = 203, 3, 3
		return analysis.Run{Path: "runs/" + path, Digest: "sha256:" + path, Report: r, Signers: []analysis.Signer{{Fingerprint: "a4a69c9387aa9701"}}}
	}
	p, err := policy.Parse("policy.yaml", []byte("method: assay.gate/1\nobjectives: {metric: e2e, statistic: p95, max: 3s}"))
	if err != nil {
		t.Fatal(err)
	}
	v, err := gate.Judge([]analysis.Run{run(1, "old", 100, 20)}, run(2, "new", 140, 21.7), p, gate.Options{Decode: gatetest.Decode})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

var full = VerdictOptions{Full: true}.Write

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func junitOf(t *testing.T, v *gate.Verdict) (text string, read junitCounts) {
	t.Helper()
	var out bytes.Buffer
	if err := Verdict(&out, JUnit, v); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &read); err != nil {
		t.Fatalf("%v in\n%s", err, &out)
	}
	return out.String(), read
}

func TestVerdictGolden(t *testing.T) {
	v := failedVerdict(t, "cold")
	golden(t, "verdict.txt", rendered(t, full, Text, v))
	golden(t, "verdict.md", rendered(t, full, Markdown, v))
	golden(t, "verdict-short.txt", rendered(t, Verdict, Text, v))
	text, _ := junitOf(t, v)
	golden(t, "verdict.xml", text)
}

func TestVerdictJSONReadsBack(t *testing.T) {
	v := failedVerdict(t, "cold")
	var back gate.Verdict
	if err := json.Unmarshal([]byte(rendered(t, Verdict, JSON, v)), &back); err != nil || !reflect.DeepEqual(&back, v) {
		t.Errorf("got %+v, %v", back, err)
	}
}

func TestVerdictKeepsTextAsText(t *testing.T) {
	v := failedVerdict(t, "]]></x>&\"\x00\x1b[2J\xff\uffff\n"+strings.Repeat("long ", 30))
	if _, read := junitOf(t, v); read.Tests != len(v.Rules) || read.Failures != len(v.With(gate.Fail)) {
		t.Errorf("got %+v", read)
	}
	for line := range strings.SplitSeq(rendered(t, Verdict, Text, v)+rendered(t, full, Text, v), "\n") {
		if uniseg.StringWidth(line) > pageWidth || strings.Contains(line, "\x1b") {
			t.Errorf("wrote %q", line)
		}
	}
}

func TestRefusalIsRedInJUnit(t *testing.T) {
	run := analysis.Run{Report: gatetest.New(1, gatetest.Quiet).Report(2)}
	v, err := gate.Judge([]analysis.Run{run}, run, nil, gate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, read := junitOf(t, v); read != (junitCounts{Tests: 1, Errors: 1}) {
		t.Errorf("got %+v", read)
	}
	if text := rendered(t, Verdict, Markdown, v); !strings.Contains(text, "No verdict") || !strings.Contains(text, "given twice") {
		t.Errorf("got\n%s", text)
	}
}
