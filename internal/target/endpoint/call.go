package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/assay/assay/internal/protocol"
)

const (
	callTimeout  = 30 * time.Second
	maxReplySize = 32 << 20
	maxShownSize = 500
)

// A CallError is the failure of a call, without secrets.
type CallError struct {
	URL string
	// Status is 0 if no reply came.
	Status  int
	Message string
}

func (e *CallError) Error() string { return e.URL + ": " + e.Message }

// Status returns the HTTP status behind an error, or 0.
func Status(err error) int {
	if call, ok := errors.AsType[*CallError](err); ok {
		return call.Status
	}
	return 0
}

// newClients makes the clients of Call and of Stream. The second keeps a connection only under TLS, where
// a handshake for each call would stall the load. Otherwise it would hold one of llama.cpp's few threads.
func (e *Endpoint) newClients() (calls, streams *http.Client) {
	once := &http.Transport{DialContext: e.dial, Proxy: http.ProxyURL(e.proxy), TLSClientConfig: e.tls.Clone(), DisableKeepAlives: true}
	if e.HTTP2 {
		once.Protocols = new(http.Protocols)
		once.Protocols.SetHTTP2(true)
		once.Protocols.SetUnencryptedHTTP2(true)
	}
	repeated := once.Clone()
	repeated.DisableKeepAlives, repeated.IdleConnTimeout = e.url.Scheme != "https", 10*time.Second
	repeated.DisableCompression = true
	// A redirect could take the key to another host.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	calls = &http.Client{Transport: once, CheckRedirect: noRedirects, Timeout: min(callTimeout, e.Timeout)}
	return calls, &http.Client{Transport: repeated, CheckRedirect: noRedirects}
}

// Get decodes the JSON at a path into reply, which may be nil.
func (e *Endpoint) Get(ctx context.Context, path string, reply any) error {
	return e.callJSON(ctx, http.MethodGet, path, nil, reply)
}

// Post sends request as JSON, and decodes the answer into reply, which may be nil.
func (e *Endpoint) Post(ctx context.Context, path string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return e.callJSON(ctx, http.MethodPost, path, body, reply)
}

func (e *Endpoint) callJSON(ctx context.Context, method, path string, body []byte, reply any) error {
	data, err := e.Call(ctx, method, path, body)
	if err == nil && reply != nil && json.Unmarshal(data, reply) != nil {
		return &CallError{e.shown(path), http.StatusOK, "the reply is not the JSON that was expected: " + e.excerpt(string(data))}
	}
	return err
}

// Call returns the body of a reply with status 200, or a *CallError.
func (e *Endpoint) Call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	reply, err := e.send(ctx, e.client, method, path, body)
	if err != nil {
		return nil, e.callError(path, 0, err)
	}
	defer reply.Body.Close()
	if e.HTTP2 && reply.ProtoMajor != 2 { // net/http falls back where TLS names no protocol
		return nil, e.callError(path, 0, errors.New("the server answers in "+reply.Proto))
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReplySize))
	if reply.StatusCode != http.StatusOK {
		err = errors.New(e.refusal(reply, data))
	}
	if err != nil {
		return nil, e.callError(path, reply.StatusCode, err)
	}
	return data, nil
}

// Stream is Call for a page that is fetched again and again while requests are being timed. The
// context alone limits it, and the caller closes the body.
func (e *Endpoint) Stream(ctx context.Context, path string) (io.ReadCloser, error) {
	reply, err := e.send(ctx, e.streams, http.MethodGet, path, nil)
	if err != nil {
		return nil, e.callError(path, 0, err)
	}
	if reply.StatusCode != http.StatusOK {
		reply.Body.Close()
		return nil, e.callError(path, reply.StatusCode, fmt.Errorf("HTTP %d", reply.StatusCode))
	}
	return reply.Body, nil
}

// A Dated reply has a Date header, which was written between Sent and Received.
type Dated struct{ Date, Sent, Received time.Time }

// Date asks for the list of models, and reports whether the reply, of any status, was dated.
func (e *Endpoint) Date(ctx context.Context) (Dated, bool) {
	sent := time.Now()
	reply, err := e.send(ctx, e.client, http.MethodGet, e.InAPI("/models"), nil)
	if err != nil {
		return Dated{}, false
	}
	defer reply.Body.Close()
	date, err := http.ParseTime(reply.Header.Get("Date"))
	// A reply with an Age comes from a cache, and has the date on which it was stored.
	return Dated{date, sent, time.Now()}, err == nil && reply.Header.Get("Age") == ""
}

func (e *Endpoint) send(ctx context.Context, client *http.Client, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.locate(path), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = e.headers(), e.header.Get("Host")
	// As on the timed requests, so that a firewall treats both alike.
	request.Header.Set("User-Agent", cmp.Or(request.UserAgent(), "assay"))
	for name, values := range e.Protocol.Header { // Anthropic wants its version on every route
		if name != "Accept" && name != "Content-Type" && request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return client.Do(request)
}

func (e *Endpoint) callError(path string, status int, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the wrapper quotes the URL, query and all
	}
	return &CallError{e.shown(path), status, e.Secrets.Redact(err.Error())}
}

// refusal gives a reply's status with the server's own message, or else with the start of its body.
func (e *Endpoint) refusal(reply *http.Response, body []byte) string {
	text := strings.TrimSuffix("HTTP "+reply.Status+": "+e.excerpt(protocol.ErrorText(body)), ": ")
	if to, _, _ := strings.Cut(reply.Header.Get("Location"), "?"); to != "" {
		text += " (redirected to " + e.excerpt(to) + ")"
	}
	return text
}

func (e *Endpoint) excerpt(text string) string {
	text = strings.Join(strings.Fields(e.Secrets.Redact(text)), " ")
	if len(text) > maxShownSize {
		text = strings.ToValidUTF8(text[:maxShownSize], "") + "…"
	}
	return text
}
