package scenarios_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// TestMain seeds the properties. The -rapid.seed flag chooses other cases.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A trial is a random phase that has an end, and a server for it.
type trial struct {
	settings []string
	context  int
	pace     time.Duration
}

// trials generates every kind of workload under every kind of arrival, in every cache state.
func trials(t *testing.T) *rapid.Generator[trial] {
	var trace, chats strings.Builder
	for i := range 30 {
		fmt.Fprintf(&trace, `{"timestamp":%d,"input_length":%d,"output_length":%d,"hash_ids":[%d,%d,%d]}`+"\n",
			i/2*170, 130+i*2, 1+i%7, i%2, 10+i%6, 100+i)
	}
	for i := range 7 {
		chats.WriteString(`{"conversations":[`)
		for turn := range 1 + i%3 {
			fmt.Fprintf(&chats, `%s{"from":"human","value":"Question %d: %s"},{"from":"gpt","value":"Yes."}`,
				strings.Repeat(",", min(turn, 1)), i, strings.Repeat("why ", 1+i*i*4))
		}
		chats.WriteString("]}\n")
	}
	tracePath, chatsPath := write(t, "trace.jsonl", trace.String()), write(t, "chats.jsonl", chats.String())
	return rapid.Custom(func(t *rapid.T) trial {
		pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
		number := func(key string, least, most int) string {
			return fmt.Sprintf("%s=%d", key, rapid.IntRange(least, most).Draw(t, key))
		}
		work := pick("workload", "workload.input_tokens=70",
			"workload.input_tokens={distribution: uniform, min: 60, max: 200}",
			"workload.mix=[{name: a, input_tokens: 60}, {name: b, input_tokens: 90, turns: {distribution: uniform, min: 1, max: 4}}]",
			"workload.dataset="+chatsPath, "workload.dataset="+tracePath, "workload.trace="+tracePath+";workload.time_unit=ms")
		requests := number("requests", 3, 40)
		load := pick("arrival", requests, requests+";arrival.concurrency=3", requests+";arrival.concurrency=4;arrival.together=true",
			requests+";arrival.rate=7", requests+";arrival.rate=30;arrival.process=gamma;arrival.concurrency=2", "duration=2s;arrival.rate=9.3",
			requests+";arrival.burst={size: 4, every: 1s}", requests+";arrival.burst={size: 3, every: 1s};arrival.rate=2.5",
			"duration=3s;arrival.ramp={from: 0, to: 12}", "arrival.steps=[{rate: 3, duration: 1s}, {rate: 9, duration: 2s}]")
		if strings.HasPrefix(work, "workload.trace") {
			load = pick("cut", requests, "duration=1500ms", "workload.speedup=3;arrival.concurrency=2")
		}
		states := []string{"cold", "warm", "replay", "evicted;cache.working_set=300", "engine-cold;engine.times=1"}
		if !strings.Contains(work, ".jsonl") {
			states = append(states, "warm;cache.shared_prefix=0.6;cache.groups=3", "replay;cache.shared_prefix=0.6;cache.groups=2")
		}
		state := pick("cache", states...)
		all := []string{number("seed", 0, 99), work, "workload.output_tokens=9", load, "cache.state=" + state, "workload.too_long=" + pick("too long", "clip", "skip")}
		if !strings.HasPrefix(state, "engine") {
			all = append(all, number("rounds", 1, 3), pick("warmup", "", "warmup=0", "warmup=5"))
		}
		return trial{
			settings: strings.FieldsFunc(strings.Join(all, ";"), func(r rune) bool { return r == ';' }),
			context:  rapid.SampledFrom([]int{0, 0, 180}).Draw(t, "context"),
			pace:     rapid.SampledFrom([]time.Duration{0, 300 * time.Millisecond, time.Hour}).Draw(t, "pace"),
		}
	})
}

func (c trial) bind(t *rapid.T, b scenarios.Binding) (*scenarios.Plan, *scenarios.Workload) {
	plan := load(t, "", c.settings...)
	b.ContextTokens = c.context
	w, err := plan.Bind(b).Workload(t.Context(), plan.Phases[0])
	if err != nil && strings.Contains(err.Error(), "nearly all prompts are too long") {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return plan, w
}

func TestMeasuredRequestsAreCountedInOrder(t *testing.T) {
	gen := trials(t)
	rapid.Check(t, func(t *rapid.T) {
		c := gen.Draw(t, "trial")
		_, w := c.bind(t, server(1))
		part := w.Measure(whole(w, c.pace))
		all := sessions(part)
		order := map[record.Purpose]int{record.Measure: 1, record.Tail: 2}
		for i := 1; i < len(all); i++ {
			if a, b := all[i-1], all[i]; order[a.Purpose] > order[b.Purpose] || a.At > b.At {
				t.Fatalf("%s at %v comes before %s at %v", a.Purpose, a.At, b.Purpose, b.At)
			}
		}
		var seq int64
		last := -1
		for i, s := range measuredOf(all) {
			if s.ID != int64(i) || s.Seq != seq || s.Round != last && s.Round != last+1 || i == 0 && s.At != 0 {
				t.Fatalf("session %d has id %d, seq %d (want %d), round %d after %d, at %v", i, s.ID, s.Seq, seq, s.Round, last, s.At)
			}
			seq, last = seq+int64(max(1, s.Turns)), s.Round
		}
		if seq != *w.Phase.Requests || seq != *part.Requests || last != w.Phase.Load.Rounds-1 || w.Err() != nil {
			t.Fatalf("%d requests in %d rounds, but the phase says %d in %d, the part %d, and the error is %v",
				seq, last+1, *w.Phase.Requests, w.Phase.Load.Rounds, *part.Requests, w.Err())
		}
	})
}

func TestBlocksDoNotChangeWhatIsMeasured(t *testing.T) {
	gen := trials(t)
	rapid.Check(t, func(t *rapid.T) {
		c := gen.Draw(t, "trial")
		_, w := c.bind(t, server(1))
		rounds := 2*w.Phase.Load.Rounds + 1
		want := measuredOf(sessions(w.Measure(scenarios.Block{Rounds: rounds})))
		for b := (scenarios.Block{Pace: c.pace}); b.FirstRound < rounds; b.Index, b.FirstRound = b.Index+1, b.FirstRound+b.Rounds {
			b.Rounds = rapid.IntRange(1, rounds-b.FirstRound).Draw(t, "rounds")
			part := w.Measure(b)
			origin, requests := want[0].At, int64(0)
			for i, got := range measuredOf(sessions(part)) {
				s := want[0]
				if i == 0 && w.Phase.Cache == record.EngineCold {
					s.First.ReusableTokens = got.First.ReusableTokens
				}
				if got.ID != s.ID || got.Seq != s.Seq || got.Round != s.Round || got.At != s.At-origin || !reflect.DeepEqual(turns(got), turns(s)) {
					t.Fatalf("block %+v has\n%+v\nin place of\n%+v", b, got, s)
				}
				if limit := part.Load.DurationUS; limit > 0 && got.At >= time.Duration(limit)*time.Microsecond {
					t.Fatalf("a session at %v falls outside its block of %d µs", got.At, limit)
				}
				want, requests = want[1:], requests+int64(max(1, s.Turns))
			}
			if requests != *part.Requests {
				t.Fatalf("block %+v has %d requests, and says %d", b, requests, *part.Requests)
			}
		}
		if len(want) > 0 {
			t.Fatalf("%d sessions are in no block", len(want))
		}
	})
}

func TestServersDifferOnlyInNonces(t *testing.T) {
	gen := trials(t)
	rapid.Check(t, func(t *rapid.T) {
		c := gen.Draw(t, "trial")
		_, one := c.bind(t, server(1))
		_, other := c.bind(t, server(2))
		as, bs := measured(one), measured(other)
		for i, a := range as {
			b := bs[i]
			nonceA, restA := nonce(text(a))
			nonceB, restB := nonce(text(b))
			a.First.Messages, b.First.Messages = nil, nil
			if nonceA == nonceB || restA != restB || a.At != b.At || a.Turns != b.Turns || !reflect.DeepEqual(a.First, b.First) {
				t.Fatalf("one server gets\n%s | %s %+v\nand the other\n%s | %s %+v", nonceA, restA, a, nonceB, restB, b)
			}
		}
	})
}

// A perfect cache must find what the plan calls reusable, and of a cold prompt not even the nonce.
func TestReusableTokensAreWhatACacheFinds(t *testing.T) {
	gen := trials(t)
	rapid.Check(t, func(t *rapid.T) {
		c := gen.Draw(t, "trial")
		_, w := c.bind(t, server(1))
		seen := cache{}
		seen.serve(w.Sample())
		for b := (scenarios.Block{Rounds: 1, Pace: min(c.pace, time.Second)}); b.Index <= w.Phase.Load.Rounds; b.Index++ {
			b.FirstRound = b.Index
			for _, part := range append(w.Prepare(b), w.Measure(b)) {
				for s := range part.Sessions {
					for turn, req := range turns(s) {
						hit, length := seen.serve(req), len(tokenize(req.Messages))
						// Two tokens are the tolerance of sizing. Beyond the plan's, only a nonce and a few chance words may hit.
						most := max(req.ReusableTokens, templateTokens) + 12
						if strings.Contains(strings.Join(c.settings, " "), "trace.jsonl") {
							most += 8 // a block's text reaches past its end
						}
						if w.Phase.Cache == record.Cold {
							most = templateTokens + 5
						}
						if hit < req.ReusableTokens-2 || hit > most && turn == 0 && s.Purpose != record.Prime {
							t.Fatalf("%s request %d.%d in round %d: %d of %d tokens hit, and %d are called reusable", s.Purpose, s.ID, turn, b.Index, hit, length, req.ReusableTokens)
						}
						if req.InputTokens > 0 && (length < req.InputTokens-2 || length > req.InputTokens+2) {
							t.Fatalf("a %s prompt of %d tokens is called %d", s.Purpose, length, req.InputTokens)
						}
						if c.context > 0 && length+req.OutputTokens > c.context {
							t.Fatalf("a %s request of %d + %d tokens is beyond the context", s.Purpose, length, req.OutputTokens)
						}
					}
				}
			}
		}
	})
}

func TestEstimatesHoldAndBoundsBound(t *testing.T) {
	gen := trials(t)
	rapid.Check(t, func(t *rapid.T) {
		c := gen.Draw(t, "trial")
		var sent [3]int64
		send := func(req record.Request) int {
			n := len(tokenize(req.Messages))
			sent = [3]int64{sent[0] + 1, sent[1] + int64(n), sent[2] + int64(req.OutputTokens)}
			return n
		}
		plan, w := c.bind(t, scenarios.Binding{Count: func(_ context.Context, m []record.Message) (int, error) {
			return send(record.Request{Messages: m, OutputTokens: 1}), nil
		}})
		for range 8 {
			send(w.Sample())
		}
		var requests, output int64
		b := whole(w, c.pace)
		for _, part := range append(w.Prepare(b), w.Measure(b)) {
			for s := range part.Sessions {
				for _, req := range turns(s) {
					send(req)
					if s.Purpose == record.Measure {
						requests, output = requests+1, output+int64(req.OutputTokens)
					}
				}
			}
		}
		e := plan.Phases[0].Estimate
		if sent[0] > *e.MaxRequests || sent[1] > *e.MaxInputTokens || sent[2] > *e.MaxOutputTokens {
			t.Fatalf("sent %v, beyond the bounds %d, %d and %d", sent, *e.MaxRequests, *e.MaxInputTokens, *e.MaxOutputTokens)
		}
		if c.context == 0 && (requests != *e.Requests || output != *e.OutputTokens) {
			t.Fatalf("measured %d requests with %d output tokens, and estimated %d with %d", requests, output, *e.Requests, *e.OutputTokens)
		}
	})
}

func TestTheMeanRateHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, rate := rapid.IntRange(1, 60).Draw(t, "requests"), rapid.Float64Range(0.01, 5000).Draw(t, "rate")
		process := rapid.SampledFrom([]string{"arrival.process=poisson", "arrival.process=constant", "arrival.burstiness=0.01"}).Draw(t, "process")
		plan := load(t, "", fmt.Sprint("requests=", n), fmt.Sprintf("arrival.rate=%.6f", rate), process, fmt.Sprint("seed=", n))
		all := measured(bind(t, plan, scenarios.Binding{}))
		want := time.Duration(float64(n-1) / plan.Phases[0].Load.Rate * 1e9)
		if got := all[n-1].At; (got-want).Abs() > 2 || *plan.Phases[0].Estimate.Span != got {
			t.Fatalf("the last arrival is at %v, want %v; the estimate is %v", got, want, *plan.Phases[0].Estimate.Span)
		}
	})
}
