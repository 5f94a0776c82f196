// Package wire carries one request at a time over a connection, and knows when its first byte left
// and when each byte of the reply arrived.
package wire

import (
	"net"
	"os"
	"time"
)

// A stampedConn is a TCP connection, beneath any TLS, that notes when it sends and receives.
type stampedConn struct {
	net.Conn         // gives only the addresses, if the kernel takes the times
	kernel   *socket // nil where they are taken in user space

	received time.Time
	stamped  bool // the kernel gave that time

	idle  bool // a read does not wait
	armed bool // the next write is the start of a request
	sent  time.Time
}

// An arrival is the bytes of one read.
type arrival struct {
	n       int
	at      time.Time
	stamped bool
}

func (c *stampedConn) Read(p []byte) (_ int, err error) {
	var a arrival
	if c.idle && (c.kernel == nil || !c.kernel.waiting()) {
		return 0, os.ErrDeadlineExceeded // after which TLS can go on
	}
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
	c.armed, c.sent = true, time.Time{}
}

func (c *stampedConn) Write(p []byte) (n int, err error) {
	first := c.armed
	if first {
		c.armed, c.sent = false, time.Now()
	}
	if c.kernel == nil {
		return c.Conn.Write(p)
	}
	if first {
		if n, c.sent, err = c.kernel.writeStamped(p, c.sent); err != nil {
			return n, err
		}
	}
	rest, err := c.kernel.Write(p[n:])
	return n + rest, err
}

func (c *stampedConn) Close() error {
	if c.kernel != nil {
		return c.kernel.Close()
	}
	return c.Conn.Close()
}
