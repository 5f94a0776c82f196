package stages

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func file(t *testing.T, content string) []string {
	path := filepath.Join(t.TempDir(), "evidence")
	check(t, os.WriteFile(path, []byte(content), 0o666))
	return []string{path}
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

const plainLine = `{"id":"7","admission_ms":2.69,"queue_ms":5.65,"prefill_ms":34.94}`

func TestStageFilesAsTheyAreWritten(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainLine + "\r\n")
	check(t, err)
	for name, content := range map[string]string{
		"plain": plainLine, "blank lines": "\n\n" + plainLine + "\r\n\r\n", "a mark": "\ufeff" + plainLine, "UTF-16": utf16, "gzip": zipped(plainLine),
		"a list":       "[\n" + strings.ReplaceAll(plainLine, ",", ",\n ") + `, {"id":"failed","queue_ms":null}` + "]\n",
		"other units":  `{"ID":7,"admission_us":2690,"queue_s":0.00565,"prefill_ms":"34.94","delivery_ms":null,"prefill_tokens":9,"gpu":{"id":3}}`,
		"TensorRT-LLM": `{"request_id":7,"perf_metrics":{"timing_metrics":{"server_arrival_time":9e5,"arrival_time":900000.00269,"first_scheduled_time":900000.00834,"first_token_time":900000.04328,"server_first_token_time":null}}}`,
	} {
		s, err := Files{Stages: file(t, content)}.Read()
		check(t, err)
		if got := asJSON(joined(t, s, reply("a", "chatcmpl-7")).of("a")); got != `[{"admission_us":2690,"queue_us":5650,"prefill_us":34940}]` {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func TestBadFilesNameTheLineAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		plainLine + "\n\nid,queue\n":                     ":3: expected a JSON object",
		plainLine + "\n" + `{"queue_ms":1}`:              `:2: it has no "id"`,
		`{"id":"a","queue":1}`:                           "name it queue_ms",
		`{"id":"a","queue_ms":"5,65"}`:                   `"5,65", which is not a number`,
		`{"id":"a","queue_ms":1,"queue_us":1000}`:        "given twice",
		`{"id":"a","wait_ms":1}`:                         "no line gives a stage",
		`{"resourceSpans":[]}`:                           "--otlp-file",
		"7":                                              ":1: expected a JSON object",
		`{"id":}`:                                        ":1: not a JSON object",
		"{\x00}\x00":                                     "UTF-16 without a byte-order mark",
		plainLine + "\n" + `{"id":"b","que`:              ":2: the JSON record that starts here is never closed; the file may be cut short",
		`{"id":"` + strings.Repeat("a", 17<<20) + `"}\n`: "limit of 16 MiB",
		"\x28\xb5\x2f\xfd":                               "zstd",
	} {
		if _, err := (Files{Stages: file(t, content)}).Read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: %v, want %s", content, err, want)
		}
	}
	if _, err := (Files{Spans: file(t, plainLine)}).Read(); err == nil || !strings.Contains(err.Error(), "no resourceSpans") {
		t.Errorf("stage times as spans: %v", err)
	}
}

func TestCollectorsFiles(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		check(t, err)
		return string(data)
	}
	framed := func(name string) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(read(name))))) + read(name)
	}
	line := func(name string) string { return strings.ReplaceAll(read(name), "\n", "") + "\n" }
	for name, content := range map[string]string{
		"JSON lines": line("otlp-traced.json") + `{"resourceMetrics":[]}` + "\n" + line("otlp-queued.json"), "protobuf": framed("otlp-traced.pb") + framed("otlp-queued.pb"),
	} {
		s, err := Files{Spans: file(t, content)}.Read()
		check(t, err)
		if o := joined(t, s, reply("assay-0010", ""), reply("assay-q7", "")); len(o.lines) != 2 {
			t.Errorf("%s joins %d of 2", name, len(o.lines))
		}
		cut := Files{Spans: file(t, content[:len(content)-9])}
		if _, err := cut.Read(); err == nil {
			t.Errorf("%s, cut short, is taken", name)
		}
		s, err = cut.read(true)
		check(t, err)
		if o := joined(t, s, reply("assay-0010", ""), reply("assay-q7", "")); len(o.lines) != 1 {
			t.Errorf("%s, still being written, joins %d, want its whole batch", name, len(o.lines))
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add([]byte(plainLine + "\n[" + plainLine + "]"))
	f.Add([]byte(`{"request_id":7,"perf_metrics":{"timing_metrics":{"arrival_time":1,"first_scheduled_time":2}}}`))
	f.Add([]byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"llm_request","traceId":"ab","startTimeUnixNano":"1","attributes":[{"key":"gen_ai.latency.time_in_queue","value":{"doubleValue":1}}]}]}]}]}`))
	batch, err := os.ReadFile("testdata/otlp-traced.pb")
	check(f, err)
	f.Add(batch)
	f.Fuzz(func(t *testing.T, data []byte) {
		s := new(Store)
		defer s.Close()
		_, _ = s.readSpans(bufio.NewReader(bytes.NewReader(data))), s.readStages(bufio.NewReader(bytes.NewReader(data)))
		v, err := s.view()
		check(t, err)
		for n := range v.count {
			p, err := v.read(n)
			check(t, err)
			for _, us := range p.US {
				if p.Part == partWhole && max(us, -us) > 1<<47 {
					t.Errorf("%d µs cannot be stored", us)
				}
			}
		}
	})
}
