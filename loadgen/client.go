// Package loadgen sends sessions to an OpenAI-compatible endpoint and yields a record of each request.
// It keeps no files and no statistics.
//
// A request's clock starts when its first byte is written. On Linux each chunk has the time at which
// the kernel received it, so a busy client does not make the server look slow. Elsewhere, and where
// streams share a connection, the time is taken when the read returns. Each record says which.
package loadgen

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/valid"
	"github.com/assay/assay/loadgen/internal/drive"
	"github.com/assay/assay/loadgen/internal/wire"
	"github.com/assay/assay/loadgen/record"
)

// The time-outs that apply where a Config gives none.
const (
	DefaultTimeout      = 10 * time.Minute
	DefaultStallTimeout = 2 * time.Minute
)

// A Config describes an endpoint. Only URL and Model are needed.
type Config struct {
	// URL is the whole route, such as http://localhost:8000/v1/chat/completions.
	URL   string
	Model string
	// API says how requests are written and replies are read. The default is chat.
	API record.API
	// Shape is empty, or "tei" for rerank requests as text-embeddings-inference takes them.
	Shape string
	// Unstreamed asks for every reply in one piece, so that no record has a first token.
	Unstreamed bool
	Header     http.Header
	TLS        *tls.Config
	// Proxy is an http, https or socks5 proxy. The environment is not consulted.
	Proxy *url.URL
	// Sources, if any, are the local addresses that connections take in turn. Each has ports of its own.
	Sources []netip.Addr
	// HTTP2 gives each request in flight a connection. Multiplex is HTTP/2 with shared connections, on the user clock.
	HTTP2, Multiplex bool
	// UserClock takes times in user space even where the kernel could.
	UserClock bool
	Trace     Trace
	// Timeout limits a whole request, and StallTimeout any silence within it.
	Timeout, StallTimeout time.Duration
	// Origin is the time from which records count. The default is the call to New.
	Origin time.Time

	// Fields returns a JSON object of all the body's fields but the model, the prompt and "stream".
	// The default sends the length cap, temperature 0 and a request for usage, and then Request.Extra.
	Fields func(*record.Request) json.RawMessage
	// Redact removes secrets from text that the server sent, before it enters a record.
	Redact func(string) string
	// Admit may hold a request back; the wait is recorded as throttling. It returns a function that is
	// given the request's record. After an error, Run starts no more requests.
	Admit func(context.Context, *record.Request) (done func(*record.Record), err error)
	// Key, if set, gives each request a header of credentials that may change, at the time of its sending.
	Key interface {
		// Header must not wait, and must return what HTTP allows.
		Header() (name, value string)
		// Refused is told of a value that got status 401 or 403. The request's user waits for it.
		Refused(ctx context.Context, value string)
	}

	// SessionHeader, if set, names a header that carries each session's Key, for a router that keeps a session on one server.
	SessionHeader string
	// Others are further routes or servers of the same target. They have this one's Origin and Admit.
	Others []Config
	// Route returns 0 to send a request here, or the place of one of the Others, from 1. It is given the ID of
	// the request's session, is called from many goroutines, and may add to the request's Tags.
	Route func(r *record.Request, session int64) int
}

// A Client sends requests to one endpoint, and keeps its connections between runs.
type Client struct {
	config    Config
	protocol  *protocol.Protocol
	dialer    wire.Dialer
	transport wire.Transport
	*target
	// usageMissed is set while the server is known to leave a stream open and send no usage.
	usageMissed atomic.Bool
	// lateEnds counts the latest streams in a row that stayed open with nothing more to say.
	lateEnds atomic.Int64
	// dimensions holds the length of each model's first vectors, which its later ones must have too.
	dimensions sync.Map
}

// New returns a Client. It does not connect.
func New(c Config) (*Client, error) {
	u, err := url.Parse(c.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the URL must start with http:// or https:// and a host")
	}
	speaks, err := protocol.ForAPI(cmp.Or(c.API, record.Chat))
	if err != nil {
		return nil, err
	}
	if speaks, err = speaks.InShape(c.Shape); err != nil {
		return nil, err
	}
	if c.Unstreamed {
		speaks = speaks.Unstreamed()
	}
	if c.Trace != "" && c.Trace != Sampled && c.Trace != Unsampled {
		return nil, errors.New("the trace is neither Sampled nor Unsampled")
	}
	if p := c.Proxy; p != nil && (p.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, p.Scheme)) {
		return nil, errors.New("the proxy must start with http://, https:// or socks5:// and a host")
	}
	if c.Timeout < 0 || c.StallTimeout < 0 {
		return nil, errors.New("a time-out cannot be negative")
	}
	header, err := fixedHeader(speaks, c.Header)
	if err != nil {
		return nil, err
	}
	c.Timeout, c.StallTimeout = cmp.Or(c.Timeout, DefaultTimeout), cmp.Or(c.StallTimeout, DefaultStallTimeout)
	if c.Origin.IsZero() {
		c.Origin = time.Now()
	}
	client := &Client{target: new(target), config: c, protocol: speaks, dialer: wire.Dialer{URL: u, TLS: c.TLS, Proxy: c.Proxy, Sources: c.Sources}}
	switch {
	case c.Multiplex:
		client.transport = wire.NewMultiplexed(&client.dialer, header)
	case c.HTTP2:
		client.transport = wire.NewHTTP2(&client.dialer, header, c.UserClock)
	default:
		client.transport = wire.NewHTTP1(&client.dialer, header, c.UserClock)
	}
	if err := client.addOthers(); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

func fixedHeader(p *protocol.Protocol, given http.Header) (http.Header, error) {
	header := http.Header{"Content-Type": {"application/json"}, "Accept-Encoding": {"identity"}, "User-Agent": {"assay"}}
	maps.Copy(header, p.Header)
	for name, values := range given {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("a header's name has a character that HTTP does not allow")
		}
		name = http.CanonicalHeaderKey(name)
		switch name {
		case "X-Request-Id", "Content-Length", "Transfer-Encoding":
			return nil, fmt.Errorf("the header %s is set for each request, and cannot be given", name)
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf("the value of the header %s has a line break or a control character", name)
			}
		}
		header[name] = values
	}
	return header, nil
}

// Close closes the idle connections.
func (c *Client) Close() {
	for _, client := range c.clients {
		client.transport.Close()
	}
}

// Clock says what takes the receive times.
func (c *Client) Clock() record.Clock {
	if c.transport.KernelClock() {
		return record.KernelClock
	}
	return record.UserClock
}

// RoundTrip returns the shortest time that opening a TCP connection to the endpoint has taken, or 0.
func (c *Client) RoundTrip() time.Duration { return c.dialer.RoundTrip() }

// Run drives the sessions as one continuous load, and yields each request's record as it ends, or with
// 64 or more requests in flight within 0.1 s of that.
// A failed request is a record like any other. Ending ctx cancels the requests in flight, whose
// records are still yielded. The caller fills in Phase and Block.
//
// In a closed loop each of load.Concurrency users starts at its time in joins, or at once, and takes
// the next session when its last one ends, children and all. Under a schedule each session starts at its At. Sessions
// whose purpose is Tail come last, and are sent only while an earlier one is in progress. Where a
// duration bounds a closed loop, Run assigns the rounds, and the sessions that come too late are its tail.
func (c *Client) Run(ctx context.Context, load record.Load, joins []time.Duration, sessions iter.Seq[record.Session]) iter.Seq[*record.Record] {
	return c.RunAt(ctx, time.Time{}, load, joins, sessions)
}

// RunAt is Run from a set time, from which joins and the sessions' At count. The first requests are
// made ready before it.
func (c *Client) RunAt(ctx context.Context, start time.Time, load record.Load, joins []time.Duration, sessions iter.Seq[record.Session]) iter.Seq[*record.Record] {
	if !load.Scheduled() {
		load.Concurrency = max(load.Concurrency, 1)
	}
	return func(yield func(*record.Record) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		lag := pace.StartLagMeter(pace.New(ctx))
		records := make(chan *record.Record, 4096)
		go func() {
			defer close(records)
			var leftOpen sync.WaitGroup
			defer leftOpen.Wait()
			drive.Run(ctx, drive.Plan{
				Start: start, Load: load, Joins: joins, Sessions: c.uploads.throttle(ctx, sessions), Admit: c.config.Admit,
				NewTimer: pace.New,
				Prepare: func(r record.Request, s *record.Session, keep bool) drive.Call {
					to := c.route(&r, s)
					return to.prepare(r, c.sessionHeader(s), keep, load.NewConnections, lag, &leftOpen)
				},
				Emit: func(r *record.Record) { records <- r },
			})
		}()
		var checker valid.Checker
		rest := restBetweenRecords{timer: pace.New(ctx)}
		for r := range records {
			c.unchecked.check(r, &checker)
			if !yield(r) {
				stop()
				for r := range records {
					c.unchecked.Delete(r)
				}
			}
			rest.after(len(records), c.InFlight())
		}
	}
}

// InFlight returns the number of requests that have been sent and have not ended.
func (c *Client) InFlight() int { return int(c.inFlight.Load()) }
