package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes = 256 << 10
	readBufferSize = 4 << 10
	// A connection that was already closed says so within a round trip. One that fails later took the
	// request, and sending it again would hide a fault of the server's.
	staleWindow = time.Second
)

// exclusive gives each request in flight a connection, which is written and read on the caller's goroutine
// with nothing in between, so that a connection's stamps can only belong to the request that holds it.
type exclusive struct {
	version
	dialer *Dialer
	kernel *kernelClock // nil where receive times are taken in user space
	pool   pool
}

// A version is one of HTTP.
type version interface {
	Prepare(id, traceparent string, body []byte) Prepared
	With(p Prepared, header Field) Prepared
	// start readies a new connection for its first request.
	start(c *connection) (framing, error)
}

// A framing is the state that a version of HTTP keeps for a connection.
type framing interface {
	// write may return before all is written, if the reply has begun.
	write(p Prepared) error
	readHead() (*http.Response, error)
	// next is a Reply's Next.
	next() ([]byte, error)
	// answered reports whether the server is known to have taken the request.
	answered() bool
	// plainChunks reports whether the reply is in chunks of HTTP/1.1.
	plainChunks() bool
	// reusable reports whether a request may follow a whole reply, by what has come since. Its reads do not wait.
	reusable() bool
}

func newExclusive(d *Dialer, v version, userClock bool) Transport {
	d.sessions = tls.NewLRUClientSessionCache(0)
	t := &exclusive{version: v, dialer: d}
	if !userClock {
		t.kernel = newKernelClock()
	}
	return t
}

// ShareClock has the sockets of two new transports read together.
func ShareClock(first, other Transport) {
	a, _ := first.(*exclusive)
	if b, ok := other.(*exclusive); ok && a != nil {
		b.kernel.close()
		b.kernel = a.kernel
	}
}

func (t *exclusive) KernelClock() bool { return t.kernel != nil }

func (t *exclusive) Close() {
	t.pool.close()
	t.kernel.close()
}

func (t *exclusive) Send(ctx context.Context, p Prepared, fresh bool, trace *Trace) (Reply, error) {
	var c *connection
	if !fresh {
		c = t.pool.get()
	}
	start := time.Now()
	if c != nil {
		trace.Writing()
		reply, err := c.exchange(ctx, p, start.Add(staleWindow), trace)
		stale := err != nil && !c.framing.answered() && ctx.Err() == nil && time.Since(start) < staleWindow && p.large.held()
		t.pool.note(stale && !errors.Is(err, errNotTaken))
		if !stale {
			return reply, err
		}
		trace.Resent, trace.Sent = true, time.Time{}
	}
	c, err := t.connect(ctx)
	trace.New, trace.Connecting = true, time.Since(start)
	if err != nil {
		return nil, err
	}
	if !fresh {
		c.pool = &t.pool
	}
	if !trace.Resent {
		trace.Writing()
	}
	return c.exchange(ctx, p, time.Time{}, trace)
}

// connect works on a goroutine of its own. Dialling and TLS need a deep stack, which a stream would keep.
func (t *exclusive) connect(ctx context.Context) (c *connection, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		c = new(connection)
		err = t.dialer.dial(ctx, t.kernel, func(conn net.Conn, tcp *stampedConn) (err error) {
			c.conn, c.tcp = conn, tcp
			c.framing, err = t.start(c)
			return err
		})
	}()
	<-done
	return c, err
}

// A connection is also the reply that is being read from it.
type connection struct {
	conn    net.Conn
	tcp     *stampedConn
	framing framing
	pool    *pool // nil if the connection is not to be reused

	head  *http.Response
	whole bool // the reply was read to its end
	stop  func() bool
}

// buffered reads from r, which reads from the connection. Beneath a small buffer lies another, not a system call.
func (c *connection) buffered(r io.Reader) *bufio.Reader {
	if c.tcp.kernel == nil && c.conn == net.Conn(c.tcp) {
		return bufio.NewReaderSize(r, readBufferSize)
	}
	return bufio.NewReaderSize(r, 512)
}

// exchange writes the request and reads the reply's headers. On an error the connection is closed.
// A large body is kept only until the given time.
func (c *connection) exchange(ctx context.Context, p Prepared, keepUntil time.Time, trace *Trace) (_ Reply, err error) {
	c.stop = context.AfterFunc(ctx, func() { c.tcp.Close() })
	c.whole = false
	c.tcp.beginRequest(p.size, !trace.Whole)
	writeErr := c.framing.write(p)
	if p.large != nil && writeErr == nil {
		defer p.large.dropAt(keepUntil, trace.Freed)()
	}
	trace.Sent = c.tcp.sent
	// A server may refuse a request, and say why, before it has read all of it.
	if c.head, err = c.framing.readHead(); err != nil { //nolint:bodyclose // the body is read by the framing
		c.Close()
		if Alerted(err) {
			return nil, err
		}
		return nil, cmp.Or(writeErr, err)
	}
	c.head.Close = c.head.Close || writeErr != nil
	return c, nil
}

func (c *connection) Head() *http.Response { return c.head }
func (c *connection) Received() time.Time  { return c.tcp.received }
func (c *connection) Stamped() bool        { return c.tcp.stamped }

func (c *connection) FirstTokenIn(mayHold bool) {
	if c.tcp.kernel != nil {
		// Only chunks in the clear show where the reply ends.
		c.tcp.kernel.firstTokenIn(mayHold && c.conn == net.Conn(c.tcp) && c.framing.plainChunks())
	}
}

func (c *connection) Merged() (merged, known bool) {
	if c.tcp.kernel == nil {
		return false, false
	}
	return c.tcp.kernel.merged()
}

func (c *connection) Unwatched() time.Duration {
	if c.tcp.kernel == nil {
		return 0
	}
	return c.tcp.kernel.unwatched()
}

func (c *connection) Next() ([]byte, error) {
	p, err := c.framing.next()
	c.whole = err == io.EOF //nolint:errorlint // it is never wrapped, and this is done for each chunk
	return p, err
}

func (c *connection) Close() {
	if c.stop() && c.whole && c.pool != nil && !c.head.Close {
		c.head, c.stop = nil, nil
		c.pool.put(c)
	} else {
		c.tcp.Close()
	}
}

// usable reports whether an idle connection can take a request.
func (c *connection) usable() bool {
	c.tcp.idle = true
	defer func() { c.tcp.idle = false }()
	if c.tcp.kernel == nil {
		return !closedByPeer(c.tcp.Conn) && c.framing.reusable()
	}
	return !c.tcp.kernel.ended() && c.framing.reusable()
}
