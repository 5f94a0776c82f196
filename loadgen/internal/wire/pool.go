package wire

import "sync"

// A pool keeps idle connections, the most recently used on top.
type pool struct {
	mu            sync.Mutex
	idle          []*connection
	reused, stale int
	closed        bool
}

// Reuse stops once this many reused connections, and at least a tenth of them, have failed after the
// request was written. llama.cpp closes each connection just after promising to keep it.
const staleLimit = 3

func (p *pool) get() *connection {
	for {
		c := p.pop()
		if c == nil || c.usable() {
			return c
		}
		c.tcp.Close()
	}
}

func (p *pool) pop() *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := len(p.idle) - 1
	c := p.idle[last]
	p.idle[last], p.idle = nil, p.idle[:last]
	return c
}

func (p *pool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.tcp.Close()
	} else {
		p.idle = append(p.idle, c)
	}
}

// note records how the reuse of a connection went.
func (p *pool) note(stale bool) {
	p.mu.Lock()
	p.reused++
	if stale {
		p.stale++
	}
	giveUp := p.stale >= staleLimit && p.stale*10 >= p.reused
	p.mu.Unlock()
	if stale && giveUp {
		p.close()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.tcp.Close()
	}
	p.idle, p.closed = nil, true
}
