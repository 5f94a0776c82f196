package sim

import (
	"container/list"
	"sync"
)

// prefixCache holds blocks by the hash of all tokens up to their end. A block
// is in one tier at most: use moves it to the first, eviction to the next.
type prefixCache struct {
	blockTokens int

	mu     sync.Mutex
	tiers  []*lru // none if the cache is off
	blocks map[uint64]place
}

type lru struct {
	capacity int       // in blocks
	order    list.List // of hashes, most recent first
}

type place struct {
	tier int
	at   *list.Element
}

func newPrefixCache(cfg *Config) *prefixCache {
	c := &prefixCache{blockTokens: cfg.BlockTokens, blocks: map[uint64]place{}}
	if !cfg.NoCache {
		for _, t := range append([]Tier{{Tokens: cfg.CacheTokens}}, cfg.Tiers...) {
			c.tiers = append(c.tiers, &lru{capacity: t.Tokens / cfg.BlockTokens})
		}
	}
	return c
}

func (c *prefixCache) hashes(tokens []uint32) []uint64 {
	if len(c.tiers) == 0 {
		return nil
	}
	hashes := make([]uint64, len(tokens)/c.blockTokens)
	var h uint64
	for i := range hashes {
		h = chain(h, tokens[i*c.blockTokens:][:c.blockTokens])
		hashes[i] = h
	}
	return hashes
}

// lookup returns how many of the prompt's leading tokens each tier holds. The
// last token never counts, since a model must run it to produce the next.
func (c *prefixCache) lookup(prompt []uint32) []int {
	hashes := c.hashes(prompt[:len(prompt)-1])
	hits := make([]int, len(c.tiers))
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range hashes {
		p, ok := c.blocks[h]
		if !ok {
			break
		}
		hits[p.tier] += c.blockTokens
	}
	return hits
}

// store caches the whole blocks of tokens. It goes backwards so that a prefix
// outlives its continuations, which are useless without it.
func (c *prefixCache) store(tokens []uint32) {
	hashes := c.hashes(tokens)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := len(hashes) - 1; i >= 0; i-- {
		if p, ok := c.blocks[hashes[i]]; ok {
			c.tiers[p.tier].order.Remove(p.at)
		}
		c.push(hashes[i])
	}
}

func (c *prefixCache) push(h uint64) {
	for i, t := range c.tiers {
		c.blocks[h] = place{i, t.order.PushFront(h)}
		if t.order.Len() <= t.capacity {
			return
		}
		h = t.order.Remove(t.order.Back()).(uint64)
	}
	delete(c.blocks, h)
}

// reset empties the first tier, and the further ones if external is set.
func (c *prefixCache) reset(external bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for h, p := range c.blocks {
		if p.tier == 0 || external {
			c.tiers[p.tier].order.Remove(p.at)
			delete(c.blocks, h)
		}
	}
}
