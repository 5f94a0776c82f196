package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

func TestHitsAreWholeBlocksOfAPrefix(t *testing.T) {
	withEngine(t, Config{PrefillPerToken: ms}, func(r *rig) {
		for _, tc := range []struct {
			name, prompt string
			cached       int
		}{
			{"cold", prompt("a", 100), 0},
			{"again", prompt("a", 100), 96},
			{"shared prefix", prompt("a", 40) + prompt("b", 60), 32},
			{"first token differs", "z" + prompt("a", 99), 0},
			{"the last token is always run", prompt("a", 64), 48},
		} {
			e := r.ask(tc.prompt)
			equal(r, tc.name, e.CachedTokens, tc.cached)
			equal(r, tc.name+": TTFT", e.TTFT(), time.Duration(e.PromptTokens-tc.cached)*ms)
		}
		metrics := r.do("/metrics", nil).body
		contains(r, metrics, `vllm:prefix_cache_queries_total{engine="0",model_name="sim"} 464`)
		contains(r, metrics, `vllm:prefix_cache_hits_total{engine="0",model_name="sim"} 176`)
	})
}

func TestBlocksAreCachedWhenPrefillEnds(t *testing.T) {
	withEngine(t, Config{PrefillPerToken: ms, DecodePerToken: time.Second}, func(r *rig) {
		p := prompt("a", 100)
		wait := r.inOrder(1, streamed(p, 5))
		equal(r, "during prefill", r.ask(p).CachedTokens, 0)
		p = prompt("b", 100)
		defer r.inOrder(1, streamed(p, 5))()
		time.Sleep(101 * ms)
		equal(r, "during decode", r.ask(p).CachedTokens, 96)
		wait()
	})
}

func TestNextTurnHitsTheAnswer(t *testing.T) {
	withEngine(t, Config{BlockTokens: 1}, func(r *rig) {
		req := openai.ChatCompletionRequest{Model: "sim", Messages: user("Tell me more.")}
		first, err := r.openai.CreateChatCompletion(r.Context(), req)
		r.must(err)
		req.Messages = append(req.Messages, first.Choices[0].Message, user("Go on.")[0])
		second, err := r.openai.CreateChatCompletion(r.Context(), req)
		r.must(err)
		equal(r, "cached", second.Usage.PromptTokensDetails.CachedTokens, first.Usage.TotalTokens)
	})
}

func TestEvictionDownTheTiers(t *testing.T) {
	cfg := Config{PrefillPerToken: 100 * ms, CacheTokens: 64, Tiers: []Tier{{64, ms}, {64, 10 * ms}}}
	for others, load := range []time.Duration{0, 64 * ms, 640 * ms, 6400 * ms} {
		withEngine(t, cfg, func(r *rig) {
			r.ask(prompt("a", 65))
			for _, word := range []string{"b", "c", "d"}[:others] {
				r.ask(prompt(word, 65))
			}
			equal(r, fmt.Sprint("TTFT after ", others), r.ask(prompt("a", 65)).TTFT(), load+100*ms)
			equal(r, "TTFT once promoted", r.ask(prompt("a", 65)).TTFT(), 100*ms)
		})
	}
}

func TestEvictionTakesTheOldestTail(t *testing.T) {
	withEngine(t, Config{CacheTokens: 128}, func(r *rig) {
		for _, p := range []string{prompt("a", 65), prompt("b", 65), prompt("a", 65), prompt("c", 17)} {
			r.ask(p)
		}
		equal(r, "used again", r.ask(prompt("a", 65)).CachedTokens, 64)
		equal(r, "least recently used", r.ask(prompt("b", 65)).CachedTokens, 48)
	})
}

func TestResetAndOffSwitch(t *testing.T) {
	tiered := Config{CacheTokens: 16, Tiers: []Tier{{Tokens: 999}}}
	for name, tc := range map[string]struct {
		cfg    Config
		query  string
		cached int
	}{
		"honest":         {Config{}, "", 0},
		"lying":          {Config{ResetLies: true}, "", 32},
		"off":            {Config{ResetLies: true, NoCache: true}, "", 0},
		"tiers stay":     {tiered, "", 32},
		"tiers, if told": {tiered, "?reset_external=true", 0},
	} {
		withEngine(t, tc.cfg, func(r *rig) {
			r.ask(prompt("a", 40))
			r.ask(prompt("b", 40))
			contains(r, r.do("/reset_prefix_cache"+tc.query, "").body, `{"success":true}`)
			equal(r, name, r.ask(prompt("a", 40)).CachedTokens, tc.cached)
		})
	}
}

func TestReplicasAreNotSticky(t *testing.T) {
	withEngine(t, Config{Replicas: 4}, func(r *rig) {
		hits := 0
		for i := range 200 {
			p := fmt.Sprint(i) + prompt("a", 20)
			first, second := r.ask(p), r.ask(p)
			equal(r, "hit", second.CachedTokens > 0, first.Replica == second.Replica)
			hits += second.CachedTokens / 16
		}
		if hits < 32 || hits > 68 {
			r.Errorf("%d hits in 200, want about 50", hits)
		}
	})
}

func TestCachedModes(t *testing.T) {
	for mode, want := range map[CachedMode]string{CachedTrue: "0 32", CachedOmitted: " ", CachedOmitZero: " 32", CachedZero: "0 0"} {
		withEngine(t, Config{Cached: mode}, func(r *rig) {
			said := func() string {
				_, after, _ := strings.Cut(r.do(textPath, streamed(prompt("a", 40), 1)).body, `"cached_tokens":`)
				count, _, _ := strings.Cut(after, "}")
				return count
			}
			equal(r, string(mode), said()+" "+said(), want)
			equal(r, "the log's count", r.last().CachedTokens, 32)
		})
	}
}

func TestCacheKeepsWithinCapacity(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	c := newPrefixCache(&Config{BlockTokens: 2, CacheTokens: 6, Tiers: []Tier{{Tokens: 4}}})
	for range 2000 {
		p := make([]uint32, 1+rng.IntN(14))
		for i := range p {
			p[i] = rng.Uint32N(2) // so that prefixes are often shared
		}
		c.store(p)
		hits, want := c.lookup(p), min((len(p)-1)/2*2, 10)
		if hits[0] != min(want, 6) || hits[0]+hits[1] != want {
			t.Fatalf("hits %v just after storing %v", hits, p)
		}
		if held := c.tiers[0].order.Len() + c.tiers[1].order.Len(); held != len(c.blocks) || held > 5 {
			t.Fatalf("tiers hold %d blocks and the index %d, of 5", held, len(c.blocks))
		}
	}
}
