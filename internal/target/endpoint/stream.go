package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// newStreamClient keeps a connection only under TLS, where a handshake for each call would stall the
// load. Otherwise it would hold one of the few threads of a server such as llama.cpp.
func (e *Endpoint) newStreamClient() *http.Client {
	client := e.newClient()
	transport := client.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.DisableCompression = e.url.Scheme != "https", true
	transport.IdleConnTimeout, client.Timeout = 10*time.Second, 0
	return client
}

// Stream is Call for a page that is fetched again and again while requests are being timed. The
// context alone limits it, and the caller closes the body.
func (e *Endpoint) Stream(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.locate(path), nil)
	var reply *http.Response
	if err == nil {
		request.Header, request.Host = e.header.Clone(), e.header.Get("Host")
		reply, err = e.streams.Do(request)
	}
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // the wrapper quotes the URL, query and all
		}
		return nil, &CallError{e.shown(path), 0, e.Secrets.Redact(err.Error())}
	}
	if reply.StatusCode != http.StatusOK {
		reply.Body.Close()
		return nil, &CallError{e.shown(path), reply.StatusCode, "HTTP " + strconv.Itoa(reply.StatusCode)}
	}
	return reply.Body, nil
}

// Port returns the server's port.
func (e *Endpoint) Port() int {
	port, _ := strconv.Atoi(cmp.Or(e.url.Port(), map[string]string{"http": "80", "https": "443"}[e.url.Scheme]))
	return port
}

// IsLoopback reports whether a host name means this machine.
func IsLoopback(host string) bool { return isLoopback(host) }

// Trust returns TLS settings with the user's authorities, and without the client's certificate.
func (e *Endpoint) Trust() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: e.tls.RootCAs}
}
