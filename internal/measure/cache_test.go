package measure_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// delay holds back either new prompts or repeated ones.
func delay(repeated bool) front {
	var seen sync.Map
	return func(_ http.ResponseWriter, _ *http.Request, body []byte) bool {
		var request struct{ Messages json.RawMessage }
		_ = json.Unmarshal(body, &request)
		if _, again := seen.LoadOrStore(string(request.Messages), true); again == repeated {
			time.Sleep(120 * time.Millisecond)
		}
		return false
	}
}

func TestColdAndWarmUnderEachWayOfCounting(t *testing.T) {
	t.Parallel()
	const yes, no, open = report.Confirmed, report.Refuted, report.Unverified
	for name, c := range map[string]struct {
		config     sim.Config
		fronts     []front
		cold, warm report.Verdict
	}{
		"true counts":             {sim.Config{NoMetrics: true}, nil, yes, yes},
		"zeros left out":          {sim.Config{NoMetrics: true, Cached: sim.CachedOmitZero}, nil, yes, yes},
		"no counts, but counters": {sim.Config{Cached: sim.CachedOmitted}, nil, yes, yes},
		"false zero and counters": {sim.Config{Cached: sim.CachedZero}, nil, yes, yes},
		"no evidence":             {sim.Config{NoMetrics: true, Cached: sim.CachedOmitted}, nil, open, open},
		"false zero, but faster":  {sim.Config{NoMetrics: true, Cached: sim.CachedZero}, []front{delay(false)}, open, open},
		"zero, and no faster":     {sim.Config{NoMetrics: true, NoCache: true}, []front{delay(true)}, open, no},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			c.config.FirstToken = 10 * time.Millisecond
			o, _ := simulate(t, c.config, c.fronts...)
			r := measured(t, planOf(t, "cold-warm", append(sized("3", "256", "2"), "warmup=0")...), o)
			r.wantVerdict("cold", c.cold)
			if warm := r.wantVerdict("warm", c.warm); warm.Cache.SpeedupOver != "cold" {
				t.Errorf("the speed-up is over %q", warm.Cache.SpeedupOver)
			}
		})
	}
}

func TestARerunIsAsCold(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{})
		for range 3 {
			r := measured(t, planOf(t, "cold-warm", sized("4", "256", "2")...), o)
			if cold, warm := value(r.phase("cold").Tokens.Cached), value(r.phase("warm").Tokens.Cached); cold != 0 || warm != 4*240 {
				t.Errorf("%d tokens were cached when cold and %d when warm, want 0 and %d", cold, warm, 4*240)
			}
		}
	})
}

func TestReplicasAreAFindingEvenOnceEachIsWarm(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		for replicas, want := range map[int]bool{1: false, 6: true} {
			o, _ := simulate(t, sim.Config{Replicas: replicas})
			r := measured(t, planOf(t, "", append(sized("60", "256", "1"), "cache.state=warm")...), o)
			r.wantVerdict("warm", report.Confirmed)
			r.wantFinding("low-hit-rate", want)
		}
	})
}

func TestZipfGroupsShareTheirPrefixes(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{})
		r := measured(t, planOf(t, "agent", sized("40", "1000", "2")...), o)
		r.wantLengths(true)
		if hit := value(r.wantVerdict("agent", report.Confirmed).Cache.HitRate); hit < 0.88 || hit > 0.9 {
			t.Errorf("the hit rate is %v, want the shared 90%% less part of a block", hit)
		}
	})
}

func TestAWorkingSetEvictsOnlyIfItOutgrowsTheCache(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{CacheTokens: 8192})
		r := measured(t, planOf(t, "kv-tiers", append(sized("3", "512", "2"), "sweep.working_set=[2000, 10000]")...), o)
		if kept := r.phase("evicted/working_set=2000"); value(kept.Tokens.Cached) != 3*496 {
			t.Errorf("a small working set left %d tokens cached", value(kept.Tokens.Cached))
		}
		if gone := r.wantVerdict("evicted/working_set=10000", report.Confirmed); value(gone.Tokens.Cached) != 0 {
			t.Errorf("a large working set left %d tokens cached", value(gone.Tokens.Cached))
		}
		r.wantFinding("tier-end", true)
	})
}

func TestAResetIsBelievedOnlyWithEvidence(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config           sim.Config
		failed, unproven bool
	}{
		"it works":  {sim.Config{}, false, false},
		"it lies":   {sim.Config{ResetLies: true}, true, false},
		"no route":  {sim.Config{NoReset: true}, true, false},
		"no counts": {sim.Config{Cached: sim.CachedOmitted}, false, true},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			o, _ := simulate(t, c.config)
			r := measured(t, planOf(t, "", append(sized("2", "256", "1"), "cache.reset=true")...), o)
			r.wantFinding("reset-failed", c.failed)
			r.wantFinding("reset-unproven", c.unproven)
		})
	}
}

func TestPrimingThatIsTurnedAwayIsSentAgain(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		// Priming is told by its answer's length, which the trial has too. The first so many of those requests get 503.
		for declined, want := range map[int64]report.Verdict{3: report.Confirmed, 1000: report.Refuted} {
			var primers atomic.Int64
			o, _ := simulate(t, sim.Config{}, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
				var request struct {
					Cap int `json:"max_tokens"`
				}
				_ = json.Unmarshal(body, &request)
				away := request.Cap == 16 && len(body) > 500 && primers.Add(1) <= declined
				if away {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				return away
			})
			r := measured(t, planOf(t, "", append(sized("4", "256", "17"), "cache.state=warm", "cache.pool=4", "warmup=0")...), o)
			r.wantVerdict("warm", want)
			r.wantFinding("preparation-failed", want == report.Refuted)
			if sent, most := primers.Load(), min(4+declined, 3*4); sent != most {
				t.Errorf("%d priming requests were sent, want %d", sent, most)
			}
		}
	})
}

func TestAReplayHitsExactlyTheBlocksThatItsTraceShares(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		shared := []int{0, 3, 9, 5, 11, 4}
		var rows strings.Builder
		for row, n := range shared {
			ids := make([]int, 12)
			for i := range ids {
				ids[i] = i
				if row > 0 && i >= n {
					ids[i] += 100 * row
				}
			}
			list, _ := json.Marshal(ids)
			fmt.Fprintf(&rows, `{"timestamp":%d,"input_length":192,"output_length":1,"hash_ids":%s}`+"\n", row, list)
		}
		trace := fileOf(t, "trace.jsonl", rows.String())
		for _, api := range routes {
			o, _ := simulate(t, sim.Config{})
			r := measured(t, planOf(t, "", "workload.trace="+trace, "workload.time_unit=ms", "arrival.concurrency=1", "api="+api), o)
			r.wantLengths(true)
			for _, rec := range r.measured() {
				if got := value(rec.CachedTokens); got != 16*shared[rec.Seq] {
					t.Errorf("%s: row %d found %d tokens cached, want %d", api, rec.Seq, got, 16*shared[rec.Seq])
				}
			}
		}
	})
}

func TestConversationsCarryTheAnswersForward(t *testing.T) {
	t.Parallel()
	for _, api := range append(routes, "messages") {
		simtest.Subtest(t, api, func(t *simtest.T) {
			conversation(t, t.Sim(sim.Config{}).URL, api, "64", report.Confirmed)
		})
	}
}

func TestCancelledRequestsAreNoFailures(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{Faults: []sim.Fault{{Kind: "stall", After: 3}}})
		r := measured(t, planOf(t, "", append(sized("4", "64", "16"), "warmup=0", "arrival.cancel={share: 1, after_tokens: 2}")...), o)
		for _, rec := range r.measured() {
			if rec.Status != record.Cancelled {
				t.Errorf("request %d ended as %s", rec.Seq, rec.Status)
			}
		}
		if n := r.phase("cold").Requests; n.CancelledByPlan != 4 || n.Failed != 0 {
			t.Errorf("requests are %+v", n)
		}
	})
}
