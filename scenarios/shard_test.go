package scenarios_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func shardOf(t *testing.T, plan *scenarios.Plan, index, count int, shared uint64) (*scenarios.Plan, *scenarios.Workload) {
	t.Helper()
	part, err := plan.Shard(t.Context(), index, count)
	if err != nil {
		t.Fatal(err)
	}
	b := server(uint64(100 + index))
	b.SharedNonce = shared
	return part, bind(t, part, b)
}

// apartFromNonces describes every turn of a session.
func apartFromNonces(s record.Session) string {
	out := fmt.Sprint(s.Purpose, s.ID, s.Seq, s.Round, s.At)
	for _, r := range turns(s) {
		_, rest := nonce(record.Flatten(r.Messages))
		out += fmt.Sprintln(rest, r.OutputTokens, r.ReusableTokens, r.Delay, r.Tags)
	}
	return out
}

func TestShardsTogetherSendThePlan(t *testing.T) {
	var trace strings.Builder
	for i := range 23 {
		fmt.Fprintf(&trace, `{"timestamp":%d,"input_length":%d,"output_length":4,"hash_ids":[1,%d]}`+"\n", 1000*i*i, 600+i, i%3+2)
	}
	for name, settings := range map[string][]string{
		"uneven users":  {"requests=41", "arrival.concurrency=6"},
		"poisson":       {"duration=10s", "arrival.rate=5"},
		"capped":        {"requests=30", "arrival.rate=5", "arrival.concurrency=5", "workload.input_tokens={distribution: uniform, min: 40, max: 90}"},
		"conversations": {"requests=50", "arrival.concurrency=4", "workload.turns={distribution: uniform, min: 1, max: 4}", "arrival.think_time=1s"},
		"warm":          {"requests=30", "arrival.concurrency=8", "cache.state=warm"},
		"trace":         {"workload.trace=" + write(t, "trace.jsonl", trace.String()), "workload.block_size=512", "workload.time_unit=ms"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := load(t, "", settings...)
			w := bind(t, plan, server(1))
			part := w.Measure(whole(w, time.Second))
			want := each(sessions(part), apartFromNonces)
			var got []string
			var joins []time.Duration
			var users int
			var requests, tokens int64
			for i := range 4 {
				part, w := shardOf(t, plan, i, 4, 7)
				own := w.Measure(whole(w, time.Second))
				var sent int64
				for s := range own.Sessions {
					got = append(got, apartFromNonces(s))
					if s.Purpose == record.Measure {
						sent += int64(max(s.Turns, 1))
					}
				}
				e := part.Phases[0].Estimate
				expectAll(t, "planned requests", []int64{*own.Requests, *w.Phase.Requests, *e.Requests}, sent, sent, sent)
				expect(t, "digest", part.Digest, plan.Digest)
				joins, users, requests, tokens = append(joins, own.Joins...), users+own.Load.Concurrency, requests+sent, tokens+*e.OutputTokens
			}
			expectAll(t, "sessions, with lead-in and tail", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
			expectAll(t, "joins", slices.Sorted(slices.Values(joins)), part.Joins...)
			expect(t, "users", users, part.Load.Concurrency)
			expect(t, "requests", requests, *part.Requests)
			expect(t, "output tokens", tokens, *plan.Phases[0].Estimate.OutputTokens)
		})
	}
}

func TestShardsShareOnlyTheNoncesThatShouldHit(t *testing.T) {
	for state, want := range map[string]int{"cold": 24, "warm": 3, "replay": 1} {
		settings := []string{"requests=24", "arrival.concurrency=4", "cache.state=" + state}
		if state == "warm" {
			settings = append(settings, "cache.pool=3")
		}
		plan := load(t, "", settings...)
		nonces := func(shared uint64) (all []string) {
			for i := range 4 {
				_, w := shardOf(t, plan, i, 4, shared)
				for _, s := range measured(w) {
					head, _ := nonce(text(s))
					all = append(all, head)
				}
			}
			return all
		}
		expect(t, state+" nonces", distinct(nonces(7)), want)
		if state != "cold" {
			expect(t, state+" nonces of two runs", distinct(append(nonces(7), nonces(8)...)), 2*want)
		}
	}
}

func TestShardsDivideWorkAndLimitsByTheirUsers(t *testing.T) {
	plan := load(t, "", "requests=60", "arrival.concurrency=6", "limits.requests_per_minute=10")
	var requests, limits []int64
	for i := range 4 {
		part, w := shardOf(t, plan, i, 4, 7)
		requests, limits = append(requests, *w.Phase.Requests), append(limits, part.Limits.RequestsPerMinute)
	}
	expectAll(t, "requests", requests, 20, 20, 10, 10)
	expectAll(t, "limits", limits, 3, 3, 2, 2)
}

func TestWhatCannotBeSharded(t *testing.T) {
	for reason, plan := range map[string]*scenarios.Plan{
		"step of a search":   load(t, "capacity"),
		"restart the engine": load(t, "", "cache.state=engine-cold", "engine.restart=true"),
		"agreement":          load(t, "agreement"),
		"evict":              load(t, "", "cache.state=evicted", "cache.working_set=1000"),
		"reset":              load(t, "", "arrival.concurrency=4", "cache.reset=true"),
		"without a user":     load(t, "", "arrival.concurrency=3"),
		"3 sessions":         load(t, "", "arrival.rate=1", "requests=3"),
		"a limit of 3":       load(t, "", "arrival.rate=1", "limits.requests_per_minute=3"),
	} {
		_, err := plan.Shard(t.Context(), 0, 4)
		expectError(t, err, reason)
	}
	_, err := load(t, "", "arrival.rate=1").Shard(t.Context(), 4, 4)
	expectError(t, err, "count from 0")
}
