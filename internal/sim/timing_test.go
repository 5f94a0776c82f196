package sim

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	openai "github.com/sashabaranov/go-openai"
	"gonum.org/v1/gonum/stat"
)

func TestChunkTimesAtTheClient(t *testing.T) {
	base := Config{FirstToken: 10 * ms, PrefillPerToken: ms, DecodePerToken: 5 * ms}
	batched, early := base, base
	batched.TokensPerChunk, early.EarlyRole = 3, true
	for want, cfg := range map[string]Config{ // the prompt has 20 tokens; the first chunk is the role
		"[30ms 30ms 35ms 40ms 45ms 50ms]": base,
		"[30ms 30ms 45ms 50ms]":           batched,
		"[0s 30ms 35ms 40ms 45ms 50ms]":   early,
	} {
		withEngine(t, cfg, func(r *rig) {
			start := time.Now()
			stream, err := r.openai.CreateChatCompletionStream(r.Context(),
				openai.ChatCompletionRequest{Model: "sim", Messages: user("Hello, world"), MaxCompletionTokens: 5})
			r.must(err)
			defer stream.Close()
			equal(r, "time to headers", time.Since(start), 0)
			times := drain(r, func() (time.Duration, error) { _, err := stream.Recv(); return time.Since(start), err })
			equal(r, "chunk times", fmt.Sprint(times), want)
			equal(r, "logged TTFT", r.last().TTFT(), 30*ms)
			equal(r, "logged last token", r.last().LastToken.Sub(start), 50*ms)
		})
	}
}

// inOrder starts n requests at one instant, each in the engine before the next.
func (r *rig) inOrder(n int, body fields) (wait func()) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() { r.do(textPath, body) })
		synctest.Wait()
	}
	return wg.Wait
}

func TestQueueIsFirstComeFirstServed(t *testing.T) {
	withEngine(t, Config{Slots: 2, QueueLimit: 3, FirstToken: 100 * ms}, func(r *rig) {
		wait := r.inOrder(6, streamed("a", 1))
		equal(r, "status past the limit", r.last().Status, 503)
		metrics := r.do("/metrics", nil).body
		contains(r, metrics, `vllm:num_requests_running{engine="0",model_name="sim"} 2`)
		contains(r, metrics, `vllm:num_requests_waiting{engine="0",model_name="sim"} 3`)
		contains(r, r.do("/reset_prefix_cache", "").body, `{"success":false}`)
		wait()
		waits := make([]time.Duration, 5)
		for _, e := range r.log.Entries()[1:] {
			waits[e.N-1] = e.Admitted.Sub(e.Arrived)
		}
		equal(r, "waits", fmt.Sprint(waits), "[0s 0s 100ms 100ms 200ms]")
	})
}

func TestDecodeSlowsWithTheBatch(t *testing.T) {
	withEngine(t, Config{FirstToken: ms, DecodePerToken: 10 * ms, DecodePerSequence: 2 * ms}, func(r *rig) {
		for n, want := range map[int]time.Duration{1: 100 * ms, 4: 160 * ms} {
			r.inOrder(n, streamed("a", 11))()
			equal(r, "ten tokens", r.last().LastToken.Sub(r.last().FirstToken), want)
		}
	})
}

func TestLeavingFreesThePlaceAtOnce(t *testing.T) {
	withEngine(t, Config{Slots: 1, DecodePerToken: time.Hour}, func(r *rig) {
		for _, patience := range []time.Duration{70 * ms, 30 * ms} { // one runs, one waits
			ctx, cancel := context.WithTimeout(r.Context(), patience)
			defer cancel()
			go r.send(ctx, textPath, streamed("a", 9))
			synctest.Wait()
		}
		equal(r, "the next request's TTFT", r.ask("b").TTFT(), 70*ms)
		waiter := r.log.Entries()[0]
		equal(r, "outcome", waiter.Outcome, OutcomeCancelled)
		equal(r, "never admitted", waiter.Admitted.IsZero(), true)
		contains(r, r.do("/metrics", nil).body, `num_requests_running{engine="0",model_name="sim"} 0`)
	})
}

func TestModelLoadBeginsWithTheFirstRequest(t *testing.T) {
	withEngine(t, Config{ModelLoad: time.Second, FirstToken: 10 * ms}, func(r *rig) {
		time.Sleep(time.Minute)
		wait := r.inOrder(1, streamed("a", 1))
		time.Sleep(400 * ms)
		r.ask("b")
		wait()
		both := r.log.Entries() // which end together, in either order
		equal(r, "during the load", min(both[0].TTFT(), both[1].TTFT()), 610*ms)
		equal(r, "after the load", r.ask("c").TTFT(), 10*ms)
	})
}

func TestJitterIsSeededAndLogNormal(t *testing.T) {
	logs := func(seed uint64, n int) (out []float64) {
		withEngine(t, Config{Seed: seed, FirstToken: time.Second, Jitter: 0.25}, func(r *rig) {
			for range n {
				out = append(out, math.Log(r.ask("a").TTFT().Seconds()))
			}
		})
		return out
	}
	all := logs(1, 600)
	if mean, sd := stat.MeanStdDev(all, nil); math.Abs(mean) > 0.03 || math.Abs(sd-0.25) > 0.025 {
		t.Errorf("log factors have mean %.3f and σ %.3f, want 0 and 0.25", mean, sd)
	}
	equal(t, "one seed repeats", slices.Equal(all[:5], logs(1, 5)), true)
	equal(t, "another seed repeats it", slices.Equal(all[:5], logs(2, 5)), false)
}

func TestSlowShareOfMisses(t *testing.T) {
	withEngine(t, Config{FirstToken: 10 * ms, Slow: Slow{Share: 0.25, Factor: 4, MissesOnly: true}}, func(r *rig) {
		ttfts := map[time.Duration]int{}
		for i := range 200 {
			p := fmt.Sprint(i) + prompt("a", 40)
			ttfts[r.ask(p).TTFT()]++
			equal(r, "a hit's TTFT", r.ask(p).TTFT(), 10*ms)
		}
		if slow := ttfts[40*ms]; slow < 32 || slow > 68 || slow+ttfts[10*ms] != 200 {
			r.Errorf("misses took %v, want about 50 at 40ms and the rest at 10ms", ttfts)
		}
	})
}

func TestRateLimit(t *testing.T) {
	withEngine(t, Config{RateLimit: 0.25}, func(r *rig) {
		equal(r, "first", r.ask("a").Status, 200)
		time.Sleep(1500 * ms)
		got := r.do(textPath, streamed("a", 1))
		equal(r, "too soon", got.status, 429)
		equal(r, "Retry-After", got.header.Get("Retry-After"), "3")
		time.Sleep(2500 * ms)
		equal(r, "in time", r.ask("a").Status, 200)
	})
	withEngine(t, Config{RateLimit: 10}, func(r *rig) {
		var statuses strings.Builder
		for range 101 {
			fmt.Fprintln(&statuses, r.ask("a").Status)
			time.Sleep(20 * ms)
		}
		equal(r, "let in: a burst of 10, and 20 in 2 s", strings.Count(statuses.String(), "200"), 30)
	})
}
