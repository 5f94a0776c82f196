package meter

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/assay/assay/internal/evidence/telemetry"
)

var testRules = []Rule{
	{Signal: telemetry.KVUse, Of: "kv_new", Max: true},
	{Signal: telemetry.KVUse, Of: "kv_old", Max: true},
	{Signal: telemetry.DiskReads, Of: "reads{op!=write}", By: "device"},
	{Signal: telemetry.CacheHits, Of: "hits", Over: "queries", By: "tier"},
	{Signal: telemetry.ReadLatency, Of: "latency", Scale: 1000},
}

func read(t *testing.T, m *Meter, page string) (string, Reading) {
	t.Helper()
	m.Begin()
	if err := m.Scan(strings.NewReader(page)); err != nil {
		t.Fatal(err)
	}
	var all []string
	reading := m.End()
	for _, v := range reading.Values {
		all = append(all, strings.TrimSuffix(fmt.Sprintf("%s[%s]=%v/%v%v", v.Signal, v.Device, v.Amount, v.Weight, v.Buckets), "[]"))
	}
	return strings.Join(all, " "), reading
}

func TestReadings(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"old and new names are not added", "x 1", "kv_old 0.5\nkv_new{r=\"0\"} 0.5\nkv_new{r=\"1\"} 0.25", "kv_use[]=0.5/0"},
		{"an old name serves alone", "x 1", "kv_old 0.5", "kv_use[]=0.5/0"},
		{"what is not a number is unknown", "x 1", "kv_new NaN\nkv_old 9223372036854775794\nreads oops", ""},
		{"a counter needs two readings", "x 1", `reads{device="a"} 5`, ""},
		{
			"labels may hold braces and quotes, and lines a time",
			"reads{device=\"a} \\\"b\"} 5 1700000000\r\nreads{device=\"c\",op=\"write\"} 1",
			"reads{device=\"a} \\\"b\"}\t1.2e1 1700000001\r\nreads{device=\"c\",op=\"write\"} 9", `disk_reads[a} "b]=7/0`,
		},
		{"tiers share a denominator", "hits{tier=\"a\"} 0\nhits{tier=\"b\"} 0\nqueries 0", "hits{tier=\"a\"} 6\nhits{tier=\"b\"} 1\nqueries 10", "cache_hits[a]=6/10 cache_hits[b]=1/10"},
		{"a reset voids every counter, and no gauge", "reads 9\nhits 1\nqueries 1", "reads 2\nhits 5\nqueries 8\nkv_new 1", "kv_use[]=1/0"},
		{
			"a histogram without a sum",
			"latency_bucket{le=\"0.002\"} 5\nlatency_bucket{le=\"0.004\"} 5\nlatency_bucket{le=\"+Inf\"} 5",
			"latency_bucket{le=\"0.002\"} 8\nlatency_bucket{le=\"0.004\"} 8\nlatency_bucket{le=\"+Inf\"} 9", "read_latency[]=7/4[[0 2 3] [4 4 1]]",
		},
		{"an overlong line is passed over whole", "x 1", "x{a=\"" + strings.Repeat("y", maxLine-5) + "kv_old 1\nkv_new 0.5", "kv_use[]=0.5/0"},
	} {
		m := New(testRules)
		read(t, m, c.before)
		if got, reading := read(t, m, c.after); got != c.want || reading.Reset != strings.HasPrefix(c.name, "a reset") {
			t.Errorf("%s: got %q (reset %v), want %q", c.name, got, reading.Reset, c.want)
		}
	}
}

func TestAFailedReadingLosesNoCount(t *testing.T) {
	m := New(testRules)
	read(t, m, "reads 1")
	m.Begin()
	m.Put("reads", 4)
	if got, _ := read(t, m, "reads 10"); got != "disk_reads[]=9/0" {
		t.Error(got)
	}
}

func TestOtherMetricsAreBounded(t *testing.T) {
	m := New(nil)
	m.Other = func([]byte) bool { return true }
	read(t, m, "# TYPE jobs counter\njobs 1\ndepth 4")
	if got, _ := read(t, m, "# TYPE jobs counter\njobs 3\ndepth 4"); got != "other_rate[jobs]=2/0 other_gauge[depth]=4/0" {
		t.Error(got)
	}
	var reading Reading
	for i := range 2 * maxOthers {
		_, reading = read(t, m, fmt.Sprintf("churn{id=\"%d\"} 1", i))
	}
	if !reading.Truncated || len(m.outputs) != maxOthers || len(m.cells) > 1 {
		t.Errorf("%d outputs and %d cells", len(m.outputs), len(m.cells))
	}
}

func TestAWebPageIsNotMetrics(t *testing.T) {
	if err := New(testRules).Scan(strings.NewReader("<html>\n<body>Sign in</body>\n{\"a\": 1}")); !errors.Is(err, ErrNotMetrics) {
		t.Error(err)
	}
}

func TestAKnownPageAllocatesNothing(t *testing.T) {
	m, page := New(testRules), strings.NewReader(strings.Repeat("# HELP x y\nunwanted{a=\"b\"} 1\n", 500)+"reads{device=\"a\"} 5\nkv_new 0.5\n")
	if allocations := testing.AllocsPerRun(5, func() {
		_, _ = page.Seek(0, 0)
		m.Begin()
		_ = m.Scan(page)
		m.End()
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzScan(f *testing.F) {
	f.Add("reads{device=\"a\"} 5\nlatency_bucket{le=\"1\"} 1\nlatency_sum 1\n# TYPE a counter\na 1", "reads{device=\"a\"} 7\nlatency_bucket{le=\"1\"} 3\nkv_new 1")
	f.Fuzz(func(t *testing.T, before, after string) {
		m := New(testRules)
		m.Other = func(name []byte) bool { return len(name) == 1 }
		for _, page := range []string{before, after} {
			m.Begin()
			_ = m.Scan(strings.NewReader(page))
			for _, v := range m.End().Values {
				if math.IsNaN(v.Amount+v.Weight) || v.Weight < 0 || v.Kind != telemetry.Gauge && v.Amount < 0 {
					t.Fatalf("%+v", v)
				}
			}
		}
	})
}
