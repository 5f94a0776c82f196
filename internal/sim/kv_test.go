package sim

import (
	"os"
	"sync"
	"testing"
	"time"
)

func TestKVMemoryDelaysAndPreempts(t *testing.T) {
	withEngine(t, Config{KVTokens: 230, NoCache: true, DecodePerToken: 10 * ms, PrefillPerToken: ms}, func(r *rig) {
		var all sync.WaitGroup
		for _, word := range []string{"a", "b", "c"} {
			all.Go(func() { r.must(r.do(textPath, streamed(prompt(word, 100), 30)).err) })
			time.Sleep(ms)
		}
		metrics := func() string { return r.do("/metrics", nil).body }
		contains(r, metrics(), `vllm:num_requests_waiting{engine="0",model_name="sim"} 1`)
		contains(r, metrics(), `vllm:kv_cache_usage_perc{engine="0",model_name="sim"} 0.869`)
		all.Wait()
		contains(r, metrics(), `vllm:num_preemptions_total{engine="0",model_name="sim"} 2`)
		contains(r, metrics(), `vllm:kv_cache_usage_perc{engine="0",model_name="sim"} 0`+"\n")
		contains(r, metrics(), `vllm:generation_tokens_total{engine="0",model_name="sim"} 90`)
	})
}

func TestOnlyHitsInTheLastTierReadTheDisk(t *testing.T) {
	dir := t.TempDir()
	disk, err := NewDisk(t.Context(), dir, 16, 4096)
	if err != nil {
		if _, statErr := os.Stat("/proc/self"); statErr == nil {
			t.Fatal(err)
		}
		return // only Linux has direct I/O
	}
	left, _ := os.ReadDir(dir)
	equal(t, "files with a name", len(left), 0)
	withEngine(t, Config{CacheTokens: 64, Tiers: []Tier{{Tokens: 1024}}, Disk: disk}, func(r *rig) {
		for _, word := range []string{"a", "a", "b"} {
			r.ask(prompt(word, 65))
		}
		equal(r, "tokens from the disk", r.ask(prompt("a", 65)).CachedTokens, 64)
		contains(r, r.do("/metrics", nil).body, "assay_sim_tier_read_seconds_count 1\n")
		r.must(disk.Close())
		equal(r, "tokens from a disk that fails", r.ask(prompt("b", 65)).CachedTokens, 0)
	})
}
