package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/report/internal/hist"
)

var update = flag.Bool("update", false, "rewrite the published schemas")

// sampleRun was written by method assay/1. It is never regenerated: every release must accept it.
const sampleRun = "testdata/assay-1"

func TestStoredRunStillChecks(t *testing.T) {
	rep, err := Check(sampleRun)
	must(t, err)
	same(t, "figures", []any{rep.Status, rep.Phases[0].Requests.OK, rep.Phases[1].TTFT.Max, rep.Phases[1].Cache.Verdict}, `["complete",11,43.299,"confirmed"]`)
}

func copySample(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(sampleRun)))
	return dir
}

// edit replaces the first match of pattern in a file.
func edit(t *testing.T, dir, file, pattern, with string) {
	t.Helper()
	path := filepath.Join(dir, file)
	data, err := os.ReadFile(path)
	must(t, err)
	re := regexp.MustCompile(pattern)
	at := re.FindSubmatchIndex(data)
	if at == nil {
		t.Fatalf("%s has no %s", file, pattern)
	}
	must(t, os.WriteFile(path, append(re.Expand(bytes.Clone(data[:at[0]]), []byte(with), data, at), data[at[1]:]...), 0o666))
}

func TestCheckFindsTampering(t *testing.T) {
	var other hist.H
	other.Add(5, 11)
	otherHDR, err := other.Encode()
	must(t, err)
	for _, c := range []struct{ file, pattern, with, want string }{
		{reportFile, `"p99": [\d.]+`, `"p99": 1`, "phases[0].ttft_ms.p99 is 1, but the records give 110.021"},
		{reportFile, `"p99": [\d.]+`, `"p99": null`, "ttft_ms.p99 is null"},
		{reportFile, `"ok": 11`, `"ok": 12`, "phases[0].requests.ok is 12, but the records give 11"},
		{reportFile, `"hdr": ".*"`, `"hdr": "` + otherHDR + `"`, "phases[0].ttft_ms.hdr"},
		{reportFile, `"hdr": ".*"`, `"hdr": "junk"`, "phases[0].ttft_ms.hdr"},
		{reportFile, `"too_few"`, `"hidden"`, "too_few"},
		{reportFile, `"from_us": \d+`, `"from_us": 0`, "rounds[0].from_us"},
		{reportFile, `(?s)("rounds": \[.*?"window_us": )\d+`, `${1}-5`, "rounds[0].throughput.window_us"},
		{reportFile, `(?s)("rounds": \[.*?"mean": )[\d.]+`, `${1}1`, "rounds[0].ttft_ms.mean"},
		{reportFile, `(?s)("groups": \[.*?"p50": )[\d.]+`, `${1}1`, "groups[0].ttft_ms.p50"},
		{reportFile, `"output_tokens_per_s": `, `${0}1`, "throughput.output_tokens_per_s"},
		{reportFile, `"verdict": "confirmed"`, `"verdict": "refuted"`, "cache.verdict"},
		{reportFile, `"met": 1`, `"met": 2`, "capacities[0].met"},
		{reportFile, `"good": `, `${0}1`, "goodput.good"},
		{reportFile, `"cost": `, `${0}-`, "spent.cost"},
		{reportFile, `"cause": "unavailable"`, `"cause": "timeout"`, "failures[0].cause"},
		{reportFile, `"model": "m"`, `"model": "n"`, `run.target.model is "n", but run.json has "m"`},
		{reportFile, `"seed": 1`, `"seed": 2`, "run.settings"},
		{reportFile, `"status": "complete"`, `"status": "splendid"`, "status"},
		{reportFile, `"status": "complete"`, `"stopped": "early", $0`, `the records give "partial"`},
		{reportFile, `"p99": [\d.]+`, `"p99": 1, $0`, `"p99" is given twice`},
		{reportFile, `"p99": ([\d.]+)`, `"p99": 1, "P99": $1`, "only in case"},
		{reportFile, `"phases"`, `"phaſes"`, "only in case"},
		{reportFile, `"phases": \[`, `$0` + strings.Repeat("{},", 5000), "too many entries"},
		{reportFile, `"assay/1"`, `"other"`, "method"},
		{reportFile, `(?s)"phases".*`, ``, "report.json"},
		{runFile, `"build": "1"`, `"build": "3"`, "run.labels"},
		{runFile, `"id"`, `"ID"`, "only in case"},
		{phasesFile, `"requests":12`, `"requests":13`, "plan.requests"},
		{phasesFile, `"name":"warm"`, `$0,"skipped":"hidden"`, "plan.skipped"},
		{phasesFile, `.*\n`, ``, `requests.jsonl:2: phase "p" is not in phases.jsonl`},
		{requestsFile, `.*"unavailable".*\n`, ``, "requests.sent is 12, but the records give 11"},
		{requestsFile, `.*"r3".*\n`, `$0$0`, "requests.jsonl:7: seq 3 was measured twice"},
		{requestsFile, `"ttft_ms":100.911`, `"ttft_ms":1`, "requests.jsonl:4: ttft_ms is 1, but the line's own times give 100.911"},
		{requestsFile, `"e2e_ms":null`, `"e2e_ms":1`, "e2e_ms is 1"},
		{requestsFile, `"send_lag_ms":0.15`, `"send_lag_ms":null`, "send_lag_ms is null"},
		{requestsFile, `400003`, `300003`, "itl_ms"},
		{requestsFile, `400003`, `3`, "requests.jsonl:3: a time in chunks_us"},
		{requestsFile, `"sent_us":0`, `"sent_us":9223372036854775807`, "requests.jsonl:1: sent_us"},
		{requestsFile, `"measured":true`, `"measured":false`, "purpose"},
		{requestsFile, `"seq":3,`, `$0"s\u0065q":3,`, "seq is given twice"},
		{requestsFile, `"seq":3,`, `$0"Seq":4,`, "only in case"},
		{requestsFile, `\n`, ` `, "requests.jsonl:1: text follows"},
		{requestsFile, `\z`, `{"id":`, `the records give "partial"`},
		{requestsFile, `\z`, `{}{"id":`, "requests.jsonl:27"},
	} {
		dir := copySample(t)
		edit(t, dir, c.file, c.pattern, c.with)
		if rep, err := Check(dir); rep != nil || !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %.80s for %s: got %v, want a mismatch with %q", c.file, c.with, c.pattern, err, c.want)
		}
	}
	for _, file := range []string{runFile, phasesFile, requestsFile} {
		dir := copySample(t)
		must(t, os.Remove(filepath.Join(dir, file)))
		if _, err := Check(dir); !errors.Is(err, ErrMismatch) {
			t.Errorf("without %s: %v", file, err)
		}
	}
}

func TestCheckAllowsWordingAndUnknownFields(t *testing.T) {
	dir := copySample(t)
	edit(t, dir, reportFile, `"message": "`, `${0}Reworded. `)
	edit(t, dir, reportFile, `"message": "queue`, `"message": "`)
	edit(t, dir, reportFile, `"reason": "`, `${0}Reworded. `)
	edit(t, dir, reportFile, `"p50"`, `"p42": {"a": [1]}, $0`)
	edit(t, dir, reportFile, `"complete"`, `"partial"`)
	edit(t, dir, runFile, `"id"`, `"new": 1, $0`)
	edit(t, dir, phasesFile, `"name"`, `"new":1,$0`)
	edit(t, dir, requestsFile, `"seq"`, `"new":{"seq":[1]},$0`)
	edit(t, dir, requestsFile, `\n\z`, ``)
	// Another program may also reorder the keys.
	path := filepath.Join(dir, reportFile)
	data, err := os.ReadFile(path)
	must(t, err)
	var tree any
	must(t, json.Unmarshal(data, &tree))
	data, err = json.Marshal(tree)
	must(t, errors.Join(err, os.WriteFile(path, data, 0o666)))
	_, err = Check(dir)
	must(t, err)
}

func TestLaterFormats(t *testing.T) {
	for _, c := range [][3]string{
		{reportFile, `(?s).*`, `{"schema": "assay.report/v2", "phases": 7}`},
		{reportFile, `assay/1`, `assay/99`},
		{runFile, `assay.run/v1`, `assay.run/v12`},
	} {
		dir := copySample(t)
		edit(t, dir, c[0], c[1], c[2])
		if _, err := Check(dir); !errors.Is(err, ErrLaterFormat) || errors.Is(err, ErrMismatch) {
			t.Errorf("%s: %v", c[2], err)
		}
	}
}

func FuzzFolder(f *testing.F) {
	files := []string{runFile, phasesFile, requestsFile, reportFile}
	for i, name := range files {
		data, err := os.ReadFile(filepath.Join(sampleRun, name))
		must(f, err)
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		dir := copySample(t)
		must(t, os.WriteFile(filepath.Join(dir, files[int(which)%len(files)]), data, 0o666))
		if _, err := Check(dir); err != nil && !errors.Is(err, ErrMismatch) && !errors.Is(err, ErrLaterFormat) {
			t.Errorf("an error of no known kind: %v", err)
		}
	})
}
