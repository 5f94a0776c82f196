// Package wire carries one request at a time over a connection, and knows when its first byte left
// and when each byte of the reply arrived.
package wire

import (
	"net"
	"sync"
	"time"
)

// A stampedConn is a TCP connection, beneath any TLS, that notes when it sends and receives.
type stampedConn struct {
	net.Conn
	kernel *kernelSocket // nil where receive times are taken in user space

	received time.Time
	stamped  bool // the kernel gave that time

	// The first write after beginRequest is the start of a request. Closing a TLS connection writes too,
	// from another goroutine.
	mu    sync.Mutex
	armed bool // the next write is that first one
	sent  time.Time
}

// newStampedConn takes times in user space if there is no peeker.
func newStampedConn(c net.Conn, p *peeker) *stampedConn {
	s := &stampedConn{Conn: c}
	if p != nil {
		s.kernel = newKernelSocket(c, p)
	}
	return s
}

// An arrival is the bytes of one read.
type arrival struct {
	n       int
	at      time.Time
	stamped bool
}

func (c *stampedConn) Read(p []byte) (_ int, err error) {
	var a arrival
	if c.kernel != nil {
		a, err = c.kernel.read(p)
	} else {
		a.n, err = c.Conn.Read(p)
		a.at = time.Now()
	}
	if a.n > 0 {
		// A segment that was held for a lost one is stamped before the bytes that precede it.
		c.stamped = a.stamped
		if a.at.After(c.received) {
			c.received = a.at
		}
	}
	return a.n, err
}

// beginRequest says that a request of so many bytes is about to be written.
func (c *stampedConn) beginRequest(size int, stream bool) {
	if c.kernel != nil {
		c.kernel.beginRequest(size, stream)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.armed, c.sent = true, time.Time{}
}

func (c *stampedConn) firstTokenIn(maxHold time.Duration) {
	if c.kernel != nil {
		c.kernel.firstTokenIn(maxHold)
	}
}

// drained reports whether all that was read from the socket has been handed on.
func (c *stampedConn) drained() bool { return c.kernel == nil || c.kernel.drained() }

func (c *stampedConn) Write(p []byte) (n int, err error) {
	c.mu.Lock()
	if c.armed {
		c.armed, c.sent = false, time.Now()
		if c.kernel != nil {
			n, c.sent, err = c.kernel.writeStamped(p, c.sent)
		}
	}
	c.mu.Unlock()
	if err != nil || n == len(p) {
		return n, err
	}
	rest, err := c.Conn.Write(p[n:])
	return n + rest, err
}

func (c *stampedConn) sentAt() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sent
}

// A clockMap turns the kernel's wall-clock stamps into monotonic times. The two clocks tick
// together, so their offset changes only when the wall clock is stepped.
type clockMap struct {
	mono time.Time
	wall int64
}

// stepTolerance is above the time between the two readings that make up a time.Now.
const stepTolerance = 20 * time.Microsecond

func (m *clockMap) agrees(now time.Time, wall int64) bool {
	return (time.Duration(wall-m.wall) - now.Sub(m.mono)).Abs() <= stepTolerance
}

// toMonotonic returns the time of a stamp that is read at now, when the wall clock shows wall. If the wall
// clock was stepped since the last call, the stamp may be from either side of the step, and is not used.
func (m *clockMap) toMonotonic(stamp int64, now time.Time, wall int64) (at time.Time, ok bool) {
	if !m.agrees(now, wall) {
		m.mono, m.wall = now, wall
		return now, false
	}
	if stamp == 0 || time.Duration(stamp-wall) > stepTolerance {
		return now, false
	}
	return m.mono.Add(time.Duration(stamp - m.wall)), true
}
