package sim

import (
	"container/list"
	"sync"
	"time"
)

// A pool hands out batch slots, or tokens of KV memory, first come first served. A claim that is alone
// always fits, so that none waits for ever.
type pool struct {
	capacity, queueLimit int // zero for no limit

	mu      sync.Mutex
	used    int
	waiting list.List // of *claim
}

// A claim is a place in a pool's queue, and then a part of the pool. It must be released once.
type claim struct {
	size    int
	granted chan struct{} // closed once granted
	place   *list.Element // nil once granted
}

// claim joins the queue at its back or its front. It returns nil if the queue is full.
func (p *pool) claim(size int, front bool) *claim {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queueLimit > 0 && p.waiting.Len() >= p.queueLimit {
		return nil
	}
	c := &claim{size: size, granted: make(chan struct{})}
	c.place = p.waiting.PushBack(c)
	if front {
		p.waiting.MoveToFront(c.place)
	}
	p.grant()
	return c
}

func (p *pool) grant() {
	for first := p.waiting.Front(); first != nil; first = p.waiting.Front() {
		c := first.Value.(*claim)
		if p.capacity > 0 && p.used > 0 && p.used+c.size > p.capacity {
			return
		}
		p.waiting.Remove(first)
		p.used += c.size
		c.place = nil
		close(c.granted)
	}
}

// grow enlarges a granted claim, and reports whether there was room.
func (p *pool) grow(c *claim, more int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.capacity > 0 && p.used > c.size && p.used+more > p.capacity {
		return false
	}
	p.used += more
	c.size += more
	return true
}

func (p *pool) release(c *claim) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.place != nil {
		p.waiting.Remove(c.place)
	} else {
		p.used -= c.size
	}
	p.grant()
}

func (p *pool) load() (used, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used, p.waiting.Len()
}

// A rateLimit allows a burst of one second's requests.
type rateLimit struct {
	rate float64 // a second; zero for no limit

	mu   sync.Mutex
	debt float64 // requests let in that time has not yet paid for
	last time.Time
}

// take returns zero if a request may go in, or else how long until one may.
func (b *rateLimit) take() time.Duration {
	if b.rate == 0 {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.debt = max(0, b.debt-now.Sub(b.last).Seconds()*b.rate)
	b.last = now
	if over := b.debt + 1 - max(1, b.rate); over > 1e-9 {
		return max(1, scale(time.Second, over/b.rate))
	}
	b.debt++
	return 0
}

// scale multiplies a duration, stopping far short of overflow.
func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(d)*factor, 1<<60))
}
