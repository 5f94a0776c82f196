package sim

import (
	"container/list"
	"sync"
	"time"
)

// kvPool is the KV memory of running requests, in tokens, handed out first come first served. A
// request that is alone always fits, so that none waits for ever.
type kvPool struct {
	capacity int // zero for no limit

	mu      sync.Mutex
	used    int
	waiting list.List // of *kvClaim
}

type kvClaim struct {
	tokens  int
	granted chan struct{}
	place   *list.Element // nil once granted
}

// claim queues for memory. As on vLLM, a preempted request goes to the front.
func (p *kvPool) claim(tokens int, preempted bool) *kvClaim {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &kvClaim{tokens: tokens, granted: make(chan struct{})}
	c.place = p.waiting.PushBack(c)
	if preempted {
		p.waiting.MoveToFront(c.place)
	}
	p.grant()
	return c
}

func (p *kvPool) grant() {
	for first := p.waiting.Front(); first != nil; first = p.waiting.Front() {
		c := first.Value.(*kvClaim)
		if p.used > 0 && p.used+c.tokens > p.capacity {
			return
		}
		p.waiting.Remove(first)
		p.used, c.place = p.used+c.tokens, nil
		close(c.granted)
	}
}

// grow reports whether there was room for more tokens.
func (p *kvPool) grow(c *kvClaim, tokens int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used > c.tokens && p.used+tokens > p.capacity {
		return false
	}
	p.used, c.tokens = p.used+tokens, c.tokens+tokens
	return true
}

// swap gives up a claim, and queues for a larger one before anyone else can take the memory.
func (p *kvPool) swap(c *kvClaim, tokens int) *kvClaim {
	next := p.claim(tokens, true)
	p.release(c)
	return next
}

func (p *kvPool) release(c *kvClaim) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.place != nil {
		p.waiting.Remove(c.place)
	} else {
		p.used -= c.tokens
	}
	p.grant()
}

func (p *kvPool) load() (used, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used, p.waiting.Len()
}

// load counts a request that has a slot and no memory as waiting.
func (r *replica) load() (running, waiting int) {
	running, waiting = r.queue.load()
	_, starved := r.kv.load()
	return max(0, running-starved), waiting + starved
}

// holdKV waits for the prompt's memory, and reports whether the client is still there.
func (x *exchange) holdKV() bool {
	if x.cfg.KVTokens == 0 {
		return true
	}
	x.kv = x.replica.kv.claim(len(x.prompt), false)
	return x.awaitKV()
}

func (x *exchange) awaitKV() bool {
	select {
	case <-x.kv.granted:
	case <-x.r.Context().Done():
	}
	return x.present()
}

// growKV finds room for the next tokens, which were due at the given time, and returns when they
// are due now. A request that finds none is preempted: it waits, and then computes its context again.
func (x *exchange) growKV(tokens int, due time.Time) time.Time {
	if x.kv == nil || x.replica.kv.grow(x.kv, tokens) {
		return due
	}
	x.replica.preemptions.Add(1)
	context := x.kv.tokens
	x.kv = x.replica.kv.swap(x.kv, context+tokens)
	x.awaitKV()
	return time.Now().Add(x.cfg.FirstToken + time.Duration(context)*x.cfg.PrefillPerToken)
}
