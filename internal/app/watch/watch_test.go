package watch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted returns a watch of every minute whose checks are made by measure.
func scripted(t testing.TB, dir string, count int, measure func(context.Context, *history.Check)) *watcher {
	t.Helper()
	store, err := history.Open(dir)
	must(t, err)
	o := Options{Every: time.Minute, Keep: 9, Count: count, Trend: io.Discard}
	w := newWatcher(o, history.Subject{URL: "http://gpu1", Scenario: "cold-warm", Digest: "d"}, store, progress.New(io.Discard))
	w.measure = func(ctx context.Context, c *history.Check, _ string) { measure(ctx, c) }
	t.Cleanup(w.close)
	return w
}

// healthy fills in a check that has every figure.
func healthy(_ context.Context, c *history.Check) {
	c.Outcome, c.Run, c.Model, c.Engine = history.OK, "id", "smol", "vllm 1"
	c.Cause = &history.Cause{Code: "storage-latency", Phase: "warm", Basis: "correlation"}
	c.Phases = []history.Phase{{
		Name: "warm", Requests: report.Counts{Planned: 20, Sent: 20, OK: 19, Failed: 1}, Failures: map[string]int64{"timeout": 1},
		TTFT: report.Summary{P50: new(40.0), P95: new(90.0), TooFew: []string{"p95"}}, ITL: report.Summary{P50: new(5.0), Estimated: true},
		HitRate: new(0.75), Verdict: report.Confirmed,
		Storage: []history.Storage{{Signal: telemetry.ReadLatency, Source: "probe", Host: telemetry.Server, Device: "sda", MeanMS: 2, P99MS: new(8.0)}},
	}}
}

func scrape(t testing.TB, w *watcher) string {
	t.Helper()
	reply := httptest.NewRecorder()
	w.metrics.handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("status %d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// expect wants each piece in the text, and none of those that start with "!".
func expect(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if bare, unwanted := strings.CutPrefix(piece, "!"); strings.Contains(text, bare) == unwanted {
			t.Errorf("want %q in:\n%s", piece, text)
		}
	}
}

func TestTheScheduleIsAbsoluteAndAnOverrunSkips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		origin, lengths := time.Now(), []time.Duration{7, 150, 60, 0, 1}
		var starts []float64
		w := scripted(t, t.TempDir(), len(lengths), func(_ context.Context, c *history.Check) {
			starts = append(starts, time.Since(origin).Seconds())
			time.Sleep(lengths[c.Number-1] * time.Second)
			c.Outcome = history.Failed
		})
		w.loop(t.Context())
		if want := []float64{0, 60, 240, 300, 360}; !slices.Equal(starts, want) || time.Since(origin) != 361*time.Second {
			t.Errorf("started at %v, want %v; ended after %v", starts, want, time.Since(origin))
		}
		expect(t, scrape(t, w), "skipped_checks_total 2\n", `checks_total{outcome="failed"} 5`, "!last_success")
	})
}

func TestNoFigureOutlivesItsCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w := scripted(t, dir, 0, func(ctx context.Context, c *history.Check) {
			healthy(ctx, c)
			switch c.Number {
			case 2:
				c.Outcome, c.Run, c.Phases, c.Cause = history.Failed, "", nil, nil
			case 3:
				c.Outcome = history.Invalid
			case 5:
				<-ctx.Done()
				c.Outcome = history.Interrupted
			}
		})
		ctx, stop := context.WithCancel(t.Context())
		go w.loop(ctx)
		after := func(d time.Duration) string { time.Sleep(d); return scrape(t, w) }
		expect(t, after(time.Second), "check_success 1", "watch_stale 0",
			`ttft_seconds{estimated="false",percentile="p50",phase="warm",too_few="false"} 0.04`+"\n",
			`ttft_seconds{estimated="false",percentile="p95",phase="warm",too_few="true"} 0.09`+"\n", `!percentile="p99"`,
			`itl_seconds{estimated="true",percentile="p50",phase="warm",too_few="false"} 0.005`+"\n",
			`cache_hit_ratio{phase="warm"} 0.75`, `verdict="confirmed"} 1`, `verdict="refuted"} 0`,
			`error_ratio{phase="warm"} 0.05`, `status="timeout"} 1`, `code="storage-latency",phase="warm"} 1`,
			`source="probe"} 0.002`, `source="probe",too_few="false"} 0.008`)
		expect(t, after(time.Minute), "check_success 0", "last_success_timestamp_seconds 9.466848e+08", "!ttft", "!storage", "!leading_cause", "!cache")
		expect(t, after(time.Minute), "check_success 0", "error_ratio", "!ttft")
		expect(t, after(2*time.Minute), "check_success 1", "ttft")
		expect(t, after(time.Minute), "watch_stale 1", "last_check_timestamp", "!check_success", "!ttft", "!storage")
		stop()
		synctest.Wait()
		expect(t, scrape(t, w), "!interrupted")
		w.close()
		expect(t, scrape(t, scripted(t, dir, 0, nil)), "last_success_timestamp_seconds 9.4668498e+08", "!check_success", "!ttft")
	})
}

func TestTextFromAServerStaysText(t *testing.T) {
	const text = "a\"} 1\nforged 1\x1b[2J\xff"
	w := scripted(t, t.TempDir(), 1, func(ctx context.Context, c *history.Check) {
		healthy(ctx, c)
		c.Model, c.Engine, c.Reason, c.Cause = text, strings.Repeat("x", 5000), text, nil
		c.Phases[0].Storage = []history.Storage{{Device: "a\n"}, {Device: "a\t"}}
	})
	var trend strings.Builder
	w.Every, w.Trend = time.Hour, &trend
	w.loop(t.Context())
	expect(t, scrape(t, w), `model="a\"} 1 forged 1\\x1b[2J�"`, "!\nforged", "!"+strings.Repeat("x", labelRunes+1))
	expect(t, trend.String(), "!\nforged", "!\x1b")
}

func TestTheTrendListsChecksThatMadeNoRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		scripted(t, dir, 3, func(ctx context.Context, c *history.Check) {
			healthy(ctx, c)
			if c.Number == 3 {
				c.Outcome, c.Reason, c.Cause = history.Partial, "capped", nil
			}
		}).loop(t.Context())
		var out strings.Builder
		must(t, ShowTrend(t.Context(), &out, "", dir))
		expect(t, strings.Join(strings.Fields(out.String()), " "), "3 2000-01-01 00:02:00 partial capped", "storage-latency in warm", "Last success 2000-01-01 00:01:00")
	})
}

func TestOutcomes(t *testing.T) {
	run := func(status report.Status, warm report.Counts) *report.Report {
		return &report.Report{Status: status, Phases: []report.Phase{{Requests: report.Counts{OK: 2}}, {Requests: warm}}}
	}
	for name, c := range map[string]struct {
		rep     *report.Report
		err     error
		stopped bool
		want    history.Outcome
	}{
		"some failures":     {run(report.Complete, report.Counts{OK: 1, Failed: 1}), nil, false, history.OK},
		"stopped once done": {run(report.Complete, report.Counts{OK: 1}), nil, true, history.OK},
		"died after cold":   {run(report.Complete, report.Counts{Failed: 2}), nil, false, history.Failed},
		"not signed":        {run(report.Complete, report.Counts{OK: 2}), errors.New("no key"), false, history.Failed},
		"capped":            {run(report.Partial, report.Counts{Unsent: 2}), nil, false, history.Partial},
		"disturbed":         {run(report.Invalid, report.Counts{OK: 2}), nil, false, history.Invalid},
		"stopped midway":    {run(report.Partial, report.Counts{}), nil, true, history.Interrupted},
		"stopped at once":   {nil, errors.New("interrupted"), true, history.Interrupted},
	} {
		if got, _ := judge(c.rep, c.err, c.stopped); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyTheServersStorageCounts(t *testing.T) {
	of := func(host telemetry.Host, reads float64) *telemetry.Series {
		return &telemetry.Series{Signal: telemetry.ReadLatency, Host: host, Phases: map[string]telemetry.Summary{"warm": {Mean: 1, Weight: reads, P99: new(3.0)}}}
	}
	timeline := &telemetry.Timeline{Series: []*telemetry.Series{of(telemetry.Client, 9), of(telemetry.Unknown, 9), of(telemetry.Server, 499), of(telemetry.Storage, 500)}}
	if got := storage(timeline, "warm"); len(got) != 2 || got[0].Host != telemetry.Server || !got[0].TooFew || got[1].TooFew {
		t.Errorf("got %+v", got)
	}
	if got := storage(timeline, "cold"); got != nil {
		t.Errorf("a phase with no reads has %+v", got)
	}
}

func TestAMissingHostMeansLoopback(t *testing.T) {
	for given, want := range map[string]string{"9": "127.0.0.1:9", ":9": "127.0.0.1:9", "0.0.0.0:9": "0.0.0.0:9", "[::1]:9": "[::1]:9", "": "", "host": "", ":70000": "", "http://a:9": ""} {
		if got, err := listenAddress(given); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", given, got, err, want)
		}
	}
}

func TestCapsAreSpeltOut(t *testing.T) {
	limits := scenarios.Limits{TotalTokens: 1000, TotalCost: 0.5}
	expect(t, strings.Join(capNotes(limits, Options{Every: 5 * time.Minute}), "\n"), "each check: up to 288000 a day", "each check: up to 144 a day")
	expect(t, strings.Join(capNotes(limits, Options{Every: time.Minute, Count: 3}), "\n"), "up to 3000 in all")
}
