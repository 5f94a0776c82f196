package telemetry

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const head = `{"schema":"assay.telemetry/v1","interval_us":1000000}
{"source":{"name":"gpu7","kind":"node_exporter","host":"server","address":"http://gpu7:9100"}}
{"source":{"name":"local","kind":"local","host":"client"}}
{"series":{"id":0,"signal":"disk_read_latency","source":"gpu7","device":"sda"}}
{"series":{"id":1,"signal":"engine_waiting","source":"gpu7"}}
{"series":{"id":2,"signal":"read_latency","source":"local"}}
{"series":{"id":3,"signal":"other_gauge","source":"gpu7","device":"up{instance=\"gpu7\"}"}}
`

const body = `{"sample":{"from_us":0,"to_us":1000000,"phase":"a","values":[[0,1,900],[1,2],[2,1,100],[3,1]],"histograms":[{"id":2,"buckets":[[0,2,98],[8,16,2]]}]}}
{"sample":{"from_us":1000000,"to_us":4000000,"phase":"a","values":[[0,11,100],[1,6]]}}
{"sample":{"from_us":9000000,"to_us":10000000,"values":[[1,50]]}}
{"flaw":{"source":"gpu7","kind":"gap","from_us":4000000,"to_us":9000000,"message":"dial gpu7: refused"}}
{"event":{"name":"snapshot of gpu7","from_us":5,"to_us":5}}
`

func decode(t *testing.T, text string, points int) *Timeline {
	t.Helper()
	timeline, err := Decode(strings.NewReader(text), points)
	if err != nil {
		t.Fatal(err)
	}
	return timeline
}

func TestSummaries(t *testing.T) {
	timeline := decode(t, head+body+`{"sample":{"from_us":1`, 100)
	if got := timeline.Find(DiskReadLatency)[0].Phases["a"]; got.Mean != 2 || got.Max != 11 || got.Weight != 1000 {
		t.Errorf("a ratio must be weighted by its events: %+v", got)
	}
	waiting := timeline.Find(EngineWaiting)[0]
	if got := waiting.Phases["a"]; got.Mean != 5 || got.Samples != 2 || len(waiting.Phases) != 1 {
		t.Errorf("a gauge must be weighted by time, within its phase: %+v", waiting.Phases)
	}
	if got := timeline.Find(ReadLatency)[0].Phases["a"]; math.Abs(*got.P50-2*50.0/98) > 1e-9 || *got.P99 != 12 {
		t.Errorf("p50 is %v and p99 %v", *got.P50, *got.P99)
	}
	if got, ok := waiting.Over(500_000, 1_500_000); !ok || got.Mean != 4 {
		t.Errorf("half of each of two samples gives %+v", got)
	}
	if got, ok := waiting.Over(5e6, 6e6); ok {
		t.Errorf("a gap gives %+v", got)
	}
	if len(timeline.OfServer(ReadLatency)) != 0 || len(timeline.OfServer(DiskReadLatency)) != 1 {
		t.Error("the client's disk is no evidence about the server, and the server's is")
	}
}

func TestDownsamplingKeepsTheMeanThePeakAndLongGaps(t *testing.T) {
	var text strings.Builder
	var sum, n float64
	for i := range int64(5000) {
		value := i % 7
		if i < 2000 || i >= 3000 {
			sum, n = sum+float64(value), n+1
			fmt.Fprintf(&text, `{"sample":{"from_us":%d,"to_us":%d,"values":[[1,%d]]}}`+"\n", i*1e6, (i+1)*1e6, value)
		}
	}
	s := decode(t, head+text.String(), 50).Series[0]
	all, _ := s.Over(0, 5000e6)
	if _, inGap := s.Over(2001e6, 2999e6); len(s.Points) > 50 || len(s.Points) < 15 || inGap || all.Max != 6 || math.Abs(all.Mean-sum/n) > 1e-9 {
		t.Errorf("%d points, %+v, a value in the gap: %v", len(s.Points), all, inGap)
	}
}

func TestBadFilesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		`{"schema":"assay.telemetry/v2"}` + "\n":                            `1: the schema is "assay.telemetry/v2"`,
		head + `{"sample":{"from_us":1,"to_us":2,"values":[[9,1]]}}`:        "8: a value",
		head + `{"sample":{"from_us":2,"to_us":2,"values":[]}}`:             "8: a sample runs",
		head + `{"series":{"id":4,"signal":"kv_use","source":"nobody"}}`:    "8: series 4",
		head + body + `{"sample":{"from_us":1,"to_us":2,"values":[[1,1]]}}`: "13: a value of series 1",
	} {
		if _, err := Decode(strings.NewReader(text), 10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPublishLeavesHostsOutAndFiguresIn(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(from, File), []byte(head+body), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Publish(from, to); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(filepath.Join(to, File))
	public := decode(t, string(text), 10)
	if strings.Contains(string(text), "gpu7") || public.OfServer(DiskReadLatency)[0].Phases["a"].Mean != 2 || public.Flaws[0].Source != public.Sources[0].Name {
		t.Errorf("published:\n%s", text)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(head+body, 2)
	f.Fuzz(func(t *testing.T, text string, points int) {
		timeline, err := Decode(strings.NewReader(text), points%8)
		if err != nil {
			return
		}
		for _, s := range timeline.Series {
			if sum, _ := s.Over(-maxTime, maxTime); len(s.Points) > max(0, points%8) || math.IsNaN(sum.Mean) || math.IsInf(sum.Mean, 0) {
				t.Fatalf("%+v", s)
			}
		}
	})
}

func TestEverySignalIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/telemetry.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, info := range Catalogue {
		if row := fmt.Sprintf("| `%s` | %s | %s |", info.Signal, info.Unit, info.Meaning); !strings.Contains(string(page), row) {
			t.Errorf("docs/telemetry.md lacks the row\n%s", row)
		}
	}
}
