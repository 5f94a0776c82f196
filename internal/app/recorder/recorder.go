// Package recorder is the proxy behind assay record. It passes an application's traffic on unchanged, and
// keeps a copy of each exchange. One goroutine, which no request waits for, turns the copies into a trace.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/internal/target/endpoint"
)

// Options describe a recording.
type Options struct {
	// Server says how to reach the one server to which requests go. The application brings the key.
	Server endpoint.Settings
	Host   string
	Port   int
	Path   string
	// KeepText stores each request's body, and the text of its answer.
	KeepText bool
	// Listening is given the proxy's URL. Warn is told of each kind of trouble once.
	Listening, Warn func(string)
}

// patience is how long the end of a recording waits for replies, and then for a disk that takes nothing.
const patience = 5 * time.Second

// Run records until ctx ends.
func Run(ctx context.Context, o Options) (Summary, error) {
	server, err := endpoint.New(o.Server)
	if err != nil {
		return Summary{}, err
	}
	listener, err := network.Listen(ctx, net.JoinHostPort(o.Host, strconv.Itoa(o.Port)))
	if err != nil {
		return Summary{}, fmt.Errorf("%w\nhint: give another --port, or 0 for a free one", err)
	}
	defer listener.Close()
	if _, port, _ := net.SplitHostPort(listener.Addr().String()); server.Local() && port == strconv.Itoa(server.Port()) {
		return Summary{}, errors.New("--url names the proxy itself\nhint: --url is the server's address, and --port a free port")
	}
	file, err := create(o.Path)
	if err != nil {
		return Summary{}, err
	}
	return serve(ctx, listener, server, file, o)
}

func serve(ctx context.Context, listener net.Listener, server *endpoint.Endpoint, file disk, o Options) (Summary, error) {
	counts := newTally(o.Path, server.Base(), o.KeepText)
	requests, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	s := newScribe(file, counts, server.Secrets.Redact, o.KeepText, pace.GiveWay(requests))
	p := newProxy(server, s)
	front := &http.Server{
		Handler: p, BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: time.Minute, ErrorLog: silent,
	}
	failed := make(chan error, 1)
	go func() { failed <- front.Serve(listener) }()
	go s.run()
	o.Listening("http://" + listener.Addr().String())

	var err error
	for err == nil && ctx.Err() == nil {
		select {
		case text := <-counts.warnings:
			o.Warn(text)
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	grace, stop := context.WithTimeout(requests, patience)
	defer stop()
	_ = front.Shutdown(grace) // Replies that outlast it are cut, and recorded as far as they got.
	cut()
	_ = front.Close()
	p.close()
	s.close()
	for len(counts.warnings) > 0 {
		o.Warn(<-counts.warnings)
	}
	return counts.summary(), err
}

// silent takes the messages of net/http, which may quote a request.
var silent = log.New(io.Discard, "", 0)
