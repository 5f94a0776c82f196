package wire

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// multiplexed speaks HTTP/2 and shares connections among streams, so no packet's time belongs to
// one request, and times are taken in user space.
type multiplexed struct {
	dialer         *Dialer
	header         http.Header
	shared, single *http.Transport // single gives each request a connection of its own

	// The transport closes only the connections that it knows to be idle, and learns late of a stream
	// that was cancelled or a dial that was given up. So they are kept track of here.
	mu       sync.Mutex
	open     map[*trackedConn]struct{}
	inFlight int
	closed   bool
}

// NewMultiplexed is NewHTTP2 with as many streams to a connection as the server allows.
func NewMultiplexed(d *Dialer, header http.Header) Transport {
	t := &multiplexed{dialer: d, header: header, open: map[*trackedConn]struct{}{}}
	t.shared, t.single = t.newTransport(false), t.newTransport(true)
	return t
}

func (t *multiplexed) newTransport(single bool) *http.Transport {
	protocols := new(http.Protocols)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Transport{
		Protocols: protocols, Proxy: http.ProxyURL(t.dialer.Proxy), DialContext: t.track, TLSClientConfig: t.dialer.TLS.Clone(),
		DisableCompression: true, DisableKeepAlives: single, MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

type trackedConn struct {
	net.Conn
	owner *multiplexed
}

func (c *trackedConn) Close() error {
	c.owner.update(func() { delete(c.owner.open, c) })
	return c.Conn.Close()
}

func (t *multiplexed) track(ctx context.Context, network, address string) (net.Conn, error) {
	tcp, err := t.dialer.tcp(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &trackedConn{tcp, t}
	t.update(func() { t.open[c] = struct{}{} })
	return c, nil
}

// update makes a change, and closes every connection once the last request after Close has ended.
func (t *multiplexed) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	if t.closed && t.inFlight == 0 {
		for c := range t.open {
			c.Conn.Close()
		}
		clear(t.open)
	}
}

func (t *multiplexed) KernelClock() bool { return false }
func (t *multiplexed) Close()            { t.update(func() { t.closed = true }) }
func (t *multiplexed) Prepare(id, traceparent string, body []byte) Prepared {
	return Prepared{id: id, traceparent: traceparent, bytes: body, size: len(body)}
}

func (t *multiplexed) With(p Prepared, header Field) Prepared {
	p.late = append(p.late, header)
	return p
}

func (t *multiplexed) Send(ctx context.Context, p Prepared, fresh bool, trace *Trace) (Reply, error) {
	transport := t.shared
	t.update(func() {
		t.inFlight++
		if fresh || t.closed {
			transport = t.single
		}
	})
	ended := func() { t.update(func() { t.inFlight-- }) }
	head, err := t.roundTrip(ctx, transport, p, trace) //nolint:bodyclose // closed with the reply
	if err != nil {
		ended()
		return nil, err
	}
	return &sharedReply{head: head, received: time.Now(), ended: ended}, nil
}

func (t *multiplexed) roundTrip(ctx context.Context, transport *http.Transport, p Prepared, trace *Trace) (*http.Response, error) {
	// The hooks run on the transport's goroutines, perhaps after RoundTrip has failed.
	var mu sync.Mutex
	var returned bool
	start := time.Now()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		mu.Lock()
		defer mu.Unlock()
		if returned {
			return
		}
		trace.Resent = !trace.Sent.IsZero()
		if !trace.Resent {
			trace.Writing()
		}
		trace.New, trace.Sent = !info.Reused, time.Now()
		trace.Connecting = trace.Sent.Sub(start)
	}})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.dialer.URL.String(), bytes.NewReader(p.bytes))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = t.header.Clone(), t.header.Get("Host")
	request.Header.Set("X-Request-Id", p.id)
	for _, f := range p.late {
		request.Header.Set(f.Name, f.Value)
	}
	if p.traceparent != "" {
		request.Header.Set("Traceparent", p.traceparent)
	}
	head, err := transport.RoundTrip(request)
	mu.Lock()
	defer mu.Unlock()
	returned = true
	return head, err
}

type sharedReply struct {
	head     *http.Response
	received time.Time
	ended    func()
	err      error
	buffer   [readBufferSize]byte
}

func (r *sharedReply) Head() *http.Response         { return r.head }
func (r *sharedReply) Received() time.Time          { return r.received }
func (r *sharedReply) Stamped() bool                { return false }
func (r *sharedReply) Merged() (merged, known bool) { return false, false }
func (r *sharedReply) FirstTokenIn(bool)            {}
func (r *sharedReply) Unwatched() time.Duration     { return 0 }

func (r *sharedReply) Close() {
	r.head.Body.Close()
	r.ended()
}

func (r *sharedReply) Next() ([]byte, error) {
	for r.err == nil {
		var n int
		if n, r.err = r.head.Body.Read(r.buffer[:]); n > 0 {
			r.received = time.Now()
			return r.buffer[:n], nil
		}
	}
	return nil, r.err
}
