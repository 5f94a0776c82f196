package wire

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// http2 shares connections among streams, so no packet's time belongs to one request, and times
// are taken in user space.
type http2 struct {
	dialer
	transport *http.Transport
}

func newHTTP2(o Options) *http2 {
	t := &http2{dialer: dialer{Options: o}}
	t.transport = &http.Transport{
		Protocols: new(http.Protocols), Proxy: http.ProxyURL(o.Proxy), DialContext: t.tcp, TLSClientConfig: o.TLS.Clone(),
		DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	t.transport.Protocols.SetHTTP2(true)
	t.transport.Protocols.SetUnencryptedHTTP2(true)
	return t
}

func (t *http2) KernelClock() bool                       { return false }
func (t *http2) Close()                                  { t.transport.CloseIdleConnections() }
func (t *http2) Prepare(id string, body []byte) Prepared { return Prepared{id, body} }

func (t *http2) Send(ctx context.Context, p Prepared, fresh bool, trace *Trace) (Reply, error) {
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
		if trace.Resent = !trace.Sent.IsZero(); !trace.Resent {
			trace.Writing()
		}
		trace.New, trace.Sent = !info.Reused, time.Now()
		trace.Connecting = trace.Sent.Sub(start)
	}})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL.String(), bytes.NewReader(p.bytes))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host, request.Close = t.Header.Clone(), t.Header.Get("Host"), fresh
	request.Header.Set("X-Request-Id", p.id)
	if t.TraceFlags != "" {
		request.Header.Set("Traceparent", traceparent(p.id, t.TraceFlags))
	}
	head, err := t.transport.RoundTrip(request) //nolint:bodyclose // closed with the reply
	mu.Lock()
	defer mu.Unlock()
	if returned = true; err != nil {
		return nil, err
	}
	return &http2Reply{head: head, received: time.Now()}, nil
}

type http2Reply struct {
	head     *http.Response
	received time.Time
	err      error
	buffer   [readBufferSize]byte
}

func (r *http2Reply) Head() *http.Response         { return r.head }
func (r *http2Reply) Received() time.Time          { return r.received }
func (r *http2Reply) Stamped() bool                { return false }
func (r *http2Reply) Merged() (merged, known bool) { return false, false }
func (r *http2Reply) Relax()                       {}
func (r *http2Reply) Close()                       { r.head.Body.Close() }

func (r *http2Reply) Next() ([]byte, error) {
	for r.err == nil {
		var n int
		if n, r.err = r.head.Body.Read(r.buffer[:]); n > 0 {
			r.received = time.Now()
			return r.buffer[:n], nil
		}
	}
	return nil, r.err
}
