package stages

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reply(id, replyID string) *record.Record {
	return &record.Record{
		ID: id, ReplyID: replyID, Phase: "p", Measured: true, Status: record.OK, ChunksUS: []int64{1_555_000}, FinishUS: new(int64(2e6)), EndUS: 2e6,
	}
}

func startRun(t testing.TB) (*report.Writer, string) {
	dir := filepath.Join(t.TempDir(), "run")
	w, err := report.Create(dir, report.Run{})
	check(t, err)
	check(t, w.Phase(report.PhaseLog{Phase: record.Phase{Name: "p"}}))
	return w, dir
}

type outcome struct {
	*report.Report
	dir   string
	lines []report.StageEvidence
}

func (o outcome) of(id string) (all []report.StageTimes) {
	for _, e := range o.lines {
		if e.ID == id {
			all = append(all, e.StageTimes)
		}
	}
	return all
}

func (o outcome) unmatched() (text string) {
	for _, s := range o.StageSources {
		text += fmt.Sprintf("%s:%d ", s.Name, s.Unmatched)
	}
	return text
}

// joined closes the store.
func joined(t *testing.T, s *Store, records ...*record.Record) (o outcome) {
	t.Helper()
	defer s.Close()
	w, dir := startRun(t)
	for i, r := range records {
		r.Seq = int64(i)
		check(t, w.Append(r))
	}
	check(t, Join(dir, w, s))
	rep, err := w.Finish("")
	check(t, err)
	for e, err := range report.StageLines(dir) {
		check(t, err)
		o.lines = append(o.lines, e)
	}
	o.Report, o.dir = rep, dir
	return o
}

func TestCapturedSpansJoinByEitherID(t *testing.T) {
	for _, format := range []string{".pb", ".json"} {
		s, err := Files{Spans: []string{"testdata/otlp-traced" + format, "testdata/otlp-queued" + format, "testdata/otlp-startup" + format}}.Read()
		check(t, err)
		const traced = "2af76519-16cd-43dd-8448-eb211c80319c"
		o := joined(t, s, reply("assay-0010", ""), reply("x", "cmpl-assay-0011"), reply(traced, "resp_other"), reply("assay-q7", "chatcmpl-assay-q7"), reply("assay-q1", ""))
		for id, want := range map[string]string{
			"assay-0010": "198 0 194", "x": "93 0 90", traced: "212 0 205", "assay-q7": "1551 1080 419",
			"assay-q1": "594 0 416", // it arrived during another's prefill, and waited 178 ms that are in neither
		} {
			times := o.of(id)
			if len(times) != 1 {
				t.Fatalf("%s: %s has %d pieces", format, id, len(times))
			}
			admission, queue, prefill := float64(*times[0].AdmissionUS)/1000, float64(*times[0].QueueUS)/1000, float64(*times[0].PrefillUS)/1000
			if got := fmt.Sprintf("%.0f %.0f %.0f", admission+queue+prefill, queue, prefill); got != want {
				t.Errorf("%s: %s has TTFT, queue and prefill %s, want %s", format, id, got, want)
			}
		}
		if got := o.unmatched(); got != "vllm-spans:13 other-spans:2 " {
			t.Errorf("%s: unmatched %s", format, got)
		}
		for _, name := range []string{"stages.jsonl", "stage-sources.json", "report.json"} {
			if data, _ := os.ReadFile(filepath.Join(o.dir, name)); bytes.Contains(data, []byte(".py")) || bytes.Contains(data, []byte("assay-q2")) {
				t.Errorf("%s holds something of a foreign span", name)
			}
		}
	}
}

func TestEvidenceGoesToOneRequestOrToNone(t *testing.T) {
	s := new(Store)
	for _, line := range []string{
		`{"id":"chatcmpl-7","queue_ms":1}`, // two replies have this id
		`{"id":"c","queue_ms":1}`, `{"id":"c","queue_ms":1}`, `{"id":"c","queue_ms":1}`,
		`{"id":"d","queue_ms":1}`, `{"id":"d","queue_ms":1}`, `{"id":"d","queue_ms":2}`,
		`{"id":"nobody","queue_ms":1}`,
	} {
		check(t, s.addStageLine([]byte(line)))
	}
	o := joined(t, s, reply("a", "chatcmpl-7"), reply("b", "chatcmpl-7"), reply("c", ""), reply("d", ""))
	j := o.Phases[0].Stages.Join
	if got := fmt.Sprint(j.Joined, j.Missing, j.Duplicate, j.Conflicting, " ", o.unmatched()); got != "1 2 2 1 stages-file:2 " {
		t.Errorf("joined, missing, duplicate, conflicting and unmatched are %s", got)
	}
}

func TestZerosAreNoEvidence(t *testing.T) {
	for field, text := range map[string]string{
		record.TimingsField: `{"prompt_n":0,"prompt_ms":0}`, record.MetricsField: `{"time_to_first_token_ms":0,"queue_time_ms":0}`,
		record.NVExtField: `{"ttft_ms":0}`, record.HeaderField: "server_queue;dur=0, server_ttft;dur=0, queue;dur=0, prefill;dur=0",
	} {
		r := reply("a", "")
		r.ServerTimings = []record.ServerTiming{{Field: field, Text: text}}
		if stages := joined(t, new(Store), r).Phases[0].Stages; stages != nil {
			t.Errorf("%s gives %+v", text, stages)
		}
	}
}

func TestNoEvidenceLeavesNoFiles(t *testing.T) {
	r := reply("a", "")
	r.ServerTimings = []record.ServerTiming{{Field: record.HeaderField, Text: "cdn-cache;desc=MISS"}}
	o := joined(t, new(Store), r)
	if files, _ := filepath.Glob(filepath.Join(o.dir, "stage*")); len(files) > 0 || o.Phases[0].Stages != nil {
		t.Errorf("there are %v and %+v", files, o.Phases[0].Stages)
	}
}

// BenchmarkJoin joins a span of two keys to each of b.N requests, and reports the memory that they hold.
func BenchmarkJoin(b *testing.B) {
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	w, dir := startRun(b)
	s, before := new(Store), heap()
	defer s.Close()
	for i := range b.N {
		r := reply(fmt.Sprint("request", i), fmt.Sprint("reply", i))
		r.Seq, r.SentUS, r.PlannedUS = int64(i), int64(i)*1000, int64(i)*1000
		check(b, w.Append(r))
		s.add(whole(vllmSpans, report.StageTimes{QueueUS: new(int64(i % 1000)), PrefillUS: new(int64(5))}, r.ID, r.ReplyID))
	}
	held := heap() - before
	b.ResetTimer()
	check(b, Join(dir, w, s))
	_, err := w.Finish("")
	check(b, err)
	b.ReportMetric(held/float64(b.N), "held-B/request")
}
