package networktest

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// window is how many unread bytes make a writer wait. net.Pipe has none, so there a server that is
// writing and a client that is writing wait for each other for ever.
const window = 256 << 10

// A conn is one end of a connection.
type conn struct {
	at   address
	peer *conn
	// release, if set, gives the file descriptor back.
	release func()

	// changed is shared by the two ends. Its lock guards what follows.
	changed         *sync.Cond
	unread          bytes.Buffer
	closed          bool
	readBy, writeBy time.Time
}

func connect(from, to address) (client, server *conn) {
	changed := sync.NewCond(new(sync.Mutex))
	client = &conn{at: from, changed: changed}
	server = &conn{at: to, changed: changed, peer: client}
	client.peer = server
	return client, server
}

func (c *conn) Read(p []byte) (int, error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	err := c.await("read", &c.readBy, func() bool { return c.unread.Len() > 0 || c.peer.closed })
	if err != nil {
		return 0, err
	}
	if c.unread.Len() == 0 {
		return 0, io.EOF
	}
	c.changed.Broadcast()
	return c.unread.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	err := c.await("write", &c.writeBy, func() bool { return c.peer.unread.Len() < window || c.peer.closed })
	if err != nil {
		return 0, err
	}
	if c.peer.closed {
		return 0, failure("write", "write", c.peer.at, syscall.EPIPE)
	}
	c.changed.Broadcast()
	return c.peer.unread.Write(p)
}

// await waits, with the lock held, until ready. The deadline may be moved meanwhile.
func (c *conn) await(op string, deadline *time.Time, ready func() bool) error {
	for {
		switch {
		case c.closed:
			return &net.OpError{Op: op, Net: "tcp", Addr: c.peer.at, Err: net.ErrClosed}
		case !deadline.IsZero() && time.Until(*deadline) <= 0:
			return &net.OpError{Op: op, Net: "tcp", Addr: c.peer.at, Err: os.ErrDeadlineExceeded}
		case ready():
			return nil
		case deadline.IsZero():
			c.changed.Wait()
		default:
			alarm := time.AfterFunc(time.Until(*deadline), func() { _ = c.change(func() {}) })
			c.changed.Wait()
			alarm.Stop()
		}
	}
}

// change makes a change, and has all who wait look again. It never fails.
func (c *conn) change(change func()) error {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	change()
	c.changed.Broadcast()
	return nil
}

func (c *conn) Close() error {
	if c.release != nil {
		c.release()
	}
	return c.change(func() { c.closed = true })
}

func (c *conn) SetDeadline(t time.Time) error      { return c.change(func() { c.readBy, c.writeBy = t, t }) }
func (c *conn) SetReadDeadline(t time.Time) error  { return c.change(func() { c.readBy = t }) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.change(func() { c.writeBy = t }) }
func (c *conn) LocalAddr() net.Addr                { return c.at }
func (c *conn) RemoteAddr() net.Addr               { return c.peer.at }
