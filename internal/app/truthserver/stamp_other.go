//go:build !linux

package truthserver

import (
	"net"
	"time"
)

func listenStamped() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

// Read takes the time in user space, so the server's own delay counts as the client's error.
func (c *stampedConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	c.received = time.Now().UnixNano()
	return n, err
}
