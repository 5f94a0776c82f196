package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	maxHeaderBytes = 256 << 10
	readBufferSize = 4 << 10
	// A connection that was already closed says so within a round trip. One that fails later took the
	// request, and sending it again would hide a fault of the server's.
	staleWindow = time.Second
)

// http1 writes and reads each request on its caller's goroutine, with nothing between it and the
// socket, so that a connection's stamps can only belong to the request that holds it.
type http1 struct {
	dialer *Dialer
	peeker *peeker // nil where receive times are taken in user space
	pool   pool
	head   []byte // the request line and the fixed headers
}

// NewHTTP1 returns a Transport that sends header with every request. A Host entry replaces the URL's host.
// With userClock it takes times in user space even where the kernel could.
func NewHTTP1(d *Dialer, header http.Header, userClock bool) Transport {
	d.sessions = tls.NewLRUClientSessionCache(0)
	t := &http1{dialer: d}
	if !userClock {
		t.peeker = newPeeker()
	}
	header = header.Clone()
	target := d.URL.RequestURI()
	if d.forwarded() {
		target = "http://" + d.URL.Host + target
		d.authorize(header)
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", target, cmp.Or(header.Get("Host"), d.URL.Host))
	header.Del("Host")
	_ = header.Write(&head) // a Buffer does not fail
	t.head = head.Bytes()
	return t
}

// ShareClock has the streams of two new transports guard each other's first tokens.
func ShareClock(first, other Transport) {
	a, _ := first.(*http1)
	if b, ok := other.(*http1); ok && a != nil {
		b.peeker.close()
		b.peeker = a.peeker
	}
}

func (t *http1) KernelClock() bool { return t.peeker != nil }

func (t *http1) Close() {
	t.pool.close()
	t.peeker.close()
}

func (t *http1) Prepare(id, traceparent string, body []byte) Prepared {
	length := len(body)
	var large *largeBody
	if length >= LargeBytes {
		large, body = &largeBody{bytes: body}, nil
	}
	b := append(make([]byte, 0, len(t.head)+len(id)+len(body)+160), t.head...)
	b = append(append(b, "X-Request-Id: "...), id...)
	if traceparent != "" {
		b = append(append(b, "\r\nTraceparent: "...), traceparent...)
	}
	b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), int64(length), 10)
	b = append(b, "\r\n\r\n"...)
	return Prepared{bytes: append(b, body...), large: large, size: len(b) + length}
}

func (t *http1) With(p Prepared, header Field) Prepared {
	p.bytes = slices.Insert(p.bytes, len(t.head), []byte(header.Name+": "+header.Value+"\r\n")...)
	return p
}

func (t *http1) Send(ctx context.Context, p Prepared, fresh bool, trace *Trace) (Reply, error) {
	var c *http1Conn
	if !fresh {
		c = t.pool.get()
	}
	t.peeker.poll(time.Now())
	start := time.Now()
	if c != nil {
		trace.Writing()
		reply, err := c.exchange(ctx, p, start.Add(staleWindow), trace)
		stale := err != nil && !c.answered() && ctx.Err() == nil && time.Since(start) < staleWindow && p.large.held()
		t.pool.note(stale)
		if !stale {
			return reply, err
		}
		trace.Resent, trace.Sent = true, time.Time{}
	}
	conn, tcp, err := t.dialer.dial(ctx, t.peeker)
	trace.New, trace.Connecting = true, time.Since(start)
	t.peeker.poll(time.Now()) // in a burst, many connections open in a row with no read between
	if err != nil {
		return nil, err
	}
	c = &http1Conn{conn: conn, tcp: tcp, limit: io.LimitedReader{R: conn}}
	c.in = bufio.NewReaderSize(&c.limit, readBufferSize)
	if !fresh {
		c.pool = &t.pool
	}
	if !trace.Resent {
		trace.Writing()
	}
	return c.exchange(ctx, p, time.Time{}, trace)
}

// An http1Conn is a connection, and the reply that is being read from it.
type http1Conn struct {
	conn  net.Conn
	tcp   *stampedConn
	limit io.LimitedReader
	in    *bufio.Reader
	pool  *pool // nil if the connection is not to be reused

	head  *http.Response
	body  body
	whole bool // the request was written, and the reply read, to their ends
	stop  func() bool
}

// answered reports whether any byte of a reply has come.
func (c *http1Conn) answered() bool { return c.limit.N < maxHeaderBytes }

// exchange writes the request and reads the reply's headers. On an error the connection is closed.
// A large body is kept only until the given time.
func (c *http1Conn) exchange(ctx context.Context, p Prepared, keepUntil time.Time, trace *Trace) (Reply, error) {
	c.stop = context.AfterFunc(ctx, func() { c.tcp.Close() })
	c.limit.N = maxHeaderBytes
	c.whole = false
	c.tcp.beginRequest(p.size, !trace.Whole)
	_, writeErr := c.conn.Write(p.bytes)
	if p.large != nil && writeErr == nil {
		_, writeErr = c.conn.Write(p.large.bytes)
		defer p.large.dropAt(keepUntil, trace.Freed)()
	}
	trace.Sent = c.tcp.sentAt()
	// A server may refuse a request, and say why, before it has read all of it.
	if err := c.readHead(); err != nil {
		c.Close()
		if Alerted(err) {
			return nil, err
		}
		return nil, cmp.Or(writeErr, err)
	}
	c.head.Close = c.head.Close || writeErr != nil
	c.limit.N = math.MaxInt64
	c.body = body{in: c.in, head: c.head, left: c.head.ContentLength}
	if len(c.head.TransferEncoding) > 0 {
		c.body.chunked, c.body.left = true, 0
	}
	return c, nil
}

func (c *http1Conn) readHead() (err error) {
	for {
		if c.head, err = http.ReadResponse(c.in, nil); err != nil { //nolint:bodyclose // the body is read from c.in
			var netErr net.Error
			if c.answered() && (c.limit.N == 0 || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.As(err, &netErr)) {
				return fmt.Errorf("%w: %w", ErrFraming, err)
			}
			return err
		}
		if c.head.StatusCode >= http.StatusOK {
			return nil
		}
	}
}

func (c *http1Conn) Head() *http.Response { return c.head }
func (c *http1Conn) Received() time.Time  { return c.tcp.received }
func (c *http1Conn) Stamped() bool        { return c.tcp.stamped }

func (c *http1Conn) FirstTokenIn(maxHold time.Duration) {
	if c.conn != net.Conn(c.tcp) || !c.body.chunked {
		maxHold = 0 // under TLS, or without chunks, the socket's bytes do not show where the reply ends
	}
	c.tcp.firstTokenIn(maxHold)
}

func (c *http1Conn) Merged() (merged, known bool) {
	if c.tcp.kernel == nil {
		return false, false
	}
	return c.tcp.kernel.merged()
}

func (c *http1Conn) Next() ([]byte, error) {
	p, err := c.body.next()
	c.whole = errors.Is(err, io.EOF)
	return p, err
}

func (c *http1Conn) Close() {
	c.tcp.firstTokenIn(0)
	if c.stop() && c.whole && c.pool != nil && !c.head.Close && c.in.Buffered() == 0 && c.tcp.drained() {
		c.head = nil
		c.pool.put(c)
	} else {
		c.tcp.Close()
	}
}
