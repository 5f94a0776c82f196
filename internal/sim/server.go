package sim

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// Server is an engine that is being served.
type Server struct {
	URL string // such as http://127.0.0.1:8000, without /v1

	http     *http.Server
	conns    sync.WaitGroup
	stopped  chan struct{}
	serveErr error
}

// Start serves an engine on a free loopback port until Close.
func Start(cfg Config) (*Server, error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return Serve(ln, cfg)
}

// Serve serves an engine on ln, in the background, until Close. It owns ln,
// and closes it on an error too.
func Serve(ln net.Listener, cfg Config) (*Server, error) {
	if err := cfg.Validate(); err != nil {
		return nil, errors.Join(err, ln.Close())
	}
	s := &Server{URL: "http://" + ln.Addr().String(), stopped: make(chan struct{})}
	s.http = &http.Server{Handler: New(cfg), ConnState: s.track, ReadHeaderTimeout: time.Minute}
	go func() {
		defer close(s.stopped)
		if err := s.http.Serve(ln); !errors.Is(err, http.ErrServerClosed) {
			s.serveErr = err
		}
	}()
	return s, nil
}

func (s *Server) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.conns.Add(1)
	case http.StateClosed:
		s.conns.Done()
	}
}

// Wait serves until ctx is done or the listener fails, and then closes.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-s.stopped:
	}
	return s.Close()
}

// Close cuts every connection, and returns once every request is logged.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.stopped
	s.conns.Wait()
	return errors.Join(s.serveErr, err)
}

// Pipe is a listener whose connections are in memory, for use where sockets
// cannot be: inside a testing/synctest bubble. Give it to [Serve], and its
// DialContext to the client's transport.
type Pipe struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewPipe returns a Pipe that is ready to accept.
func NewPipe() *Pipe { return &Pipe{conns: make(chan net.Conn), closed: make(chan struct{})} }

// DialContext connects to the Pipe, whatever the address.
func (p *Pipe) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case p.conns <- server:
		return client, nil
	case <-p.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Accept implements [net.Listener].
func (p *Pipe) Accept() (net.Conn, error) {
	select {
	case c := <-p.conns:
		return c, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close implements [net.Listener].
func (p *Pipe) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// Addr implements [net.Listener]. Nothing is bound at the address.
func (p *Pipe) Addr() net.Addr { return pipeAddr{} }

type pipeAddr struct{}

func (pipeAddr) Network() string { return "pipe" }
func (pipeAddr) String() string  { return "sim.invalid" }
