package collect

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
)

func (r *rig) serve(page func(context.Context, int) (string, error)) {
	r.engine = r.addEngine(engine.Metrics{Rules: engine.AllRules(), Open: r.pages(page), CacheProof: true, Own: true})
}

func vllmPage(n int) string {
	return fmt.Sprintf("vllm:num_requests_running 4\nvllm:num_requests_waiting 2\nvllm:prefix_cache_hits_total %d\nvllm:prefix_cache_queries_total %d", 30*n, 100*n)
}

func TestCacheCounts(t *testing.T) {
	for name, c := range map[string]struct {
		page func(second int) (string, error)
		want string
	}{
		"steady":             {func(s int) (string, error) { return vllmPage(s), nil }, "150 of 500"},
		"a reset in between": {func(s int) (string, error) { return vllmPage(s + 3*(s%2)), nil }, "unknown"},
		"a gap in between": {func(s int) (string, error) {
			if s == 2 {
				return "", os.ErrDeadlineExceeded
			}
			return vllmPage(s), nil
		}, "150 of 500"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, Options{})
			r.serve(func(_ context.Context, second int) (string, error) { return c.page(second) })
			load, got := r.load(5500*time.Millisecond), "unknown"
			if load.Counted {
				got = fmt.Sprint(load.Hits, " of ", load.Queries)
			}
			if got != c.want || load.Readings == 0 || load.Waiting != 2*float64(load.Readings) {
				t.Errorf("%s: %+v", name, load)
			}
		})
	}
}

func TestTheEngineIsReadOnlyUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var scrapes atomic.Int64
		r := newRig(t, Options{})
		r.serve(func(_ context.Context, second int) (string, error) { scrapes.Add(1); return vllmPage(second % 60), nil })
		w := r.Begin(t.Context(), "p", time.Second, true)
		time.Sleep(10 * time.Second)
		if scrapes.Load() != 0 {
			t.Error("a sleeping engine was scraped")
		}
		w.Wake()
		time.Sleep(2500 * time.Millisecond)
		if load := w.End(t.Context()); load.Counted || scrapes.Load() != 4 {
			t.Errorf("%d scrapes gave %+v, which missed the first request", scrapes.Load(), load)
		}
		time.Sleep(50 * time.Second)
		if scrapes.Load() != 4 {
			t.Error("the engine was scraped between loads")
		}
		if load, timeline := r.load(2*time.Second), r.finish(); !load.Counted || len(timeline.Flaws) > 0 {
			t.Errorf("a restart between loads is no flaw: %+v, %v", load, timeline.Flaws)
		}
	})
}

func TestAHungEngineIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{})
		r.serve(func(ctx context.Context, _ int) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
		for range 5 {
			r.load(time.Second)
		}
		r.finish()
		if time.Since(r.origin) != 5*time.Second+longestWait || r.codes != "telemetry-dead " {
			t.Errorf("took %v, with findings %s", time.Since(r.origin), r.codes)
		}
	})
}

func TestAnEngineWithoutMetricsIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, scrapes := newRig(t, Options{}), 0
		r.serve(func(context.Context, int) (string, error) {
			scrapes++
			return "", &endpoint.CallError{Status: http.StatusNotImplemented}
		})
		r.load(time.Minute)
		if flaws := r.finish().Flaws; scrapes != 1 || r.codes != "" || len(flaws) != 1 || flaws[0].Kind != telemetry.Dead {
			t.Errorf("%d scrapes, findings %s, flaws %v", scrapes, r.codes, flaws)
		}
	})
}

func captured(t testing.TB, name string) string {
	t.Helper()
	page, err := os.ReadFile("../target/engine/testdata/" + name + ".response")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestCapturedPages(t *testing.T) {
	for name, want := range map[string]map[string]float64{
		"llama.cpp/metrics-busy": {"engine_running": 1, "engine_waiting": 20, "output_tokens": 0},
		"vllm/metrics":           {"engine_waiting": 0, "kv_use": 0, "preemptions": 0, "prompt_tokens": 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, page := newRig(t, Options{}), captured(t, name)
			r.serve(func(context.Context, int) (string, error) { return page, nil })
			r.load(2 * time.Second)
			expect(t, r.finish(), want)
		})
	}
}

// BenchmarkEnginePage reads and records a page of vLLM's, of 64 kB.
func BenchmarkEnginePage(b *testing.B) {
	r, page := newRig(b, Options{}), captured(b, "vllm/metrics")
	r.serve(func(context.Context, int) (string, error) { return page, nil })
	r.engine.meter.Breathe = nil
	b.ReportAllocs()
	for b.Loop() {
		r.engine.take(b.Context(), nil)
	}
}
