package loadgen_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

const (
	streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	lastChunk  = "0\r\n\r\n"
	token      = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	finish     = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	done       = "data: [DONE]\n\n"
	answer     = token + token + finish + done
)

var hello = record.Request{Messages: []record.Message{{Role: "user", Content: "Hello"}}, OutputTokens: 8}

func chunk(s string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(s), s) }

func whole(body string) string { return streamHead + chunk(body) + lastChunk }

// A peer is the server's end of a connection.
type peer struct {
	net.Conn
	in *bufio.Reader
}

func (p peer) Read(b []byte) (int, error) { return p.in.Read(b) }

// request reads one, or returns nil if the client has left.
func (p peer) request() *http.Request {
	r, err := http.ReadRequest(p.in)
	if err != nil {
		return nil
	}
	_, _ = io.Copy(io.Discard, r.Body)
	return r
}

func (p peer) say(s string) bool { _, err := io.WriteString(p, s); return err == nil }
func (p peer) awaitHangUp()      { _, _ = io.Copy(io.Discard, p.in) }

// listen hands each connection to handle, closes it afterwards, and returns the server's URL.
func listen(t *testing.T, handle func(peer)) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer c.Close()
				defer context.AfterFunc(t.Context(), func() { c.Close() })()
				handle(peer{c, bufio.NewReader(c)})
			})
		}
	})
	t.Cleanup(func() { l.Close(); running.Wait() })
	return "http://" + l.Addr().String()
}

// replying answers one request with these bytes, and then closes the connection or holds it open.
func replying(t *testing.T, reply string, hold bool) string {
	return listen(t, func(p peer) {
		if p.request() != nil && p.say(reply) && hold {
			p.awaitHangUp()
		}
	})
}

func streamAnswer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, answer)
}

// serve starts a server once adjust has had its say, and returns a Config that trusts it.
func serve(t *testing.T, secure bool, h http.HandlerFunc, adjust ...func(*httptest.Server)) loadgen.Config {
	s := httptest.NewUnstartedServer(h)
	for _, f := range adjust {
		f(s)
	}
	t.Cleanup(s.Close)
	if !secure {
		s.Start()
		return loadgen.Config{URL: s.URL}
	}
	s.StartTLS()
	return loadgen.Config{URL: s.URL, TLS: s.Client().Transport.(*http.Transport).TLSClientConfig.Clone()}
}

func newClient(t *testing.T, config loadgen.Config) *loadgen.Client {
	t.Helper()
	config.Model = cmp.Or(config.Model, "m")
	c, err := loadgen.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func repeated(r record.Request, n int) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for i := range int64(n) {
			if !yield(record.Session{ID: i, Seq: i, First: r}) {
				return
			}
		}
	}
}

// sendAll sends a request n times, one after another.
func sendAll(t *testing.T, c *loadgen.Client, r record.Request, n int) []*record.Record {
	t.Helper()
	all := slices.Collect(c.Run(t.Context(), record.Load{}, nil, repeated(r, n)))
	if len(all) != n {
		t.Fatalf("%d records of %d requests", len(all), n)
	}
	for _, r := range all {
		l := r.Lag
		expect(t, "sum of the lag's parts", l.CapUS+l.ThrottleUS+l.ConnectUS+l.ClientUS, r.SentUS-r.PlannedUS)
	}
	slices.SortFunc(all, func(a, b *record.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

func send(t *testing.T, config loadgen.Config, r record.Request) *record.Record {
	t.Helper()
	return sendAll(t, newClient(t, config), r, 1)[0]
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func expectStatus(t *testing.T, r *record.Record, status record.Status, message string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Error, message) {
		t.Errorf("the request ended as %s %q, want %s %q", r.Status, r.Error, status, message)
	}
}
