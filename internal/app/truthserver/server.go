// Package truthserver is an endpoint that keeps its own record of when each request arrived and when
// each of its tokens left. It shares no code with the load generator, so that one mistake cannot cancel itself.
package truthserver

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// A Record is the server's record of one request, in Unix nanoseconds, since the kernel stamps
// on the wall clock. A reply of embeddings counts as one token.
type Record struct {
	ID      string `json:"id"`
	Arrived int64  `json:"arrived_ns"` // zero if the kernel gave no stamp
	// Writes holds the time just before the write of each token.
	Writes []int64 `json:"writes_ns"`
}

// Ended is the time of the last token, or of the arrival if there was none.
func (r Record) Ended() int64 {
	if len(r.Writes) == 0 {
		return r.Arrived
	}
	return r.Writes[len(r.Writes)-1]
}

// server speaks just enough HTTP, straight to the connection, so that a
// token costs one write and nothing is buffered between its stamp and the kernel.
type server struct {
	Settings
	tls *tls.Config // nil for plain HTTP

	mu      sync.Mutex
	records []Record
}

// A replier frames one reply. Each call makes one write, and returns its time.
type replier interface {
	whole(status int, body []byte) (at int64, err error)
	// events has the headers before it the first time.
	events(events []string, last bool) (at int64, err error)
}

// serve accepts until ln closes, and returns once every client has left too.
func (s *server) serve(ln net.Listener) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	for {
		conn, err := ln.Accept()
		if err != nil {
			return err
		}
		conns.Go(func() { s.serveConn(&stampedConn{TCPConn: conn.(*net.TCPConn)}) })
	}
}

// stampedConn knows when the kernel received the bytes of its latest read, and when its latest write began.
type stampedConn struct {
	*net.TCPConn
	received, written int64
}

func (c *stampedConn) Write(p []byte) (int, error) {
	c.written = time.Now().UnixNano()
	return c.TCPConn.Write(p)
}

// A link is a connection above any TLS.
type link struct {
	conn net.Conn
	in   *bufio.Reader
	raw  *stampedConn
}

func (l link) write(p []byte) (at int64, err error) {
	_, err = l.conn.Write(p)
	return l.raw.written, err
}

func (s *server) serveConn(raw *stampedConn) {
	l := link{conn: raw, raw: raw}
	if s.tls != nil {
		l.conn = tls.Server(raw, s.tls)
	}
	defer l.conn.Close()
	l.in = bufio.NewReader(l.conn)
	if start, _ := l.in.Peek(3); string(start) == "PRI" {
		s.serveHTTP2(l)
	} else {
		s.serveHTTP1(l)
	}
}

func (s *server) keep(t *Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Keep {
		s.records = append(s.records, *t)
	}
}
