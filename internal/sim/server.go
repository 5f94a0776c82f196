package sim

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/network"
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
func Start(ctx context.Context, cfg Config) (*Server, error) {
	ln, err := network.Listen(ctx, "127.0.0.1:0")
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

// Close cuts every connection, and returns once every request is logged.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.stopped
	s.conns.Wait()
	return errors.Join(s.serveErr, err)
}
