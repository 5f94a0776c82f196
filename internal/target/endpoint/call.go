package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/network"
)

const (
	callTimeout  = 30 * time.Second
	maxReplySize = 32 << 20
	maxShownSize = 500
)

// variableName matches short words in capitals, joined by underscores, as no key is.
var variableName = regexp.MustCompile(`^[A-Z0-9]{0,15}(_[A-Z0-9]{0,15})*$`)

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

func (e *Endpoint) newClient() *http.Client {
	transport := &http.Transport{DialContext: network.Dial, Proxy: http.ProxyURL(e.proxy), TLSClientConfig: e.tls.Clone(), DisableKeepAlives: true}
	if e.HTTP2 {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	// A redirect could take the key to another host.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: min(callTimeout, e.Timeout), CheckRedirect: noRedirects}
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
		return &CallError{e.shown(path), http.StatusOK, "the reply is not the JSON that was expected: " + e.excerpt(data)}
	}
	return err
}

// Call returns the body of a reply with status 200, or a *CallError.
func (e *Endpoint) Call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	fail := func(status int, err error) error {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // the wrapper quotes the URL, query and all
		}
		return &CallError{e.shown(path), status, e.Secrets.Redact(err.Error())}
	}
	request, err := http.NewRequestWithContext(ctx, method, e.locate(path), bytes.NewReader(body))
	if err != nil {
		return nil, fail(0, err)
	}
	request.Header, request.Host = e.header.Clone(), e.header.Get("Host")
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "assay") // as on the timed requests, so that a firewall treats both alike
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	reply, err := e.client.Do(request)
	if err != nil {
		return nil, fail(0, err)
	}
	defer reply.Body.Close()
	if e.HTTP2 && reply.ProtoMajor != 2 { // net/http falls back where TLS names no protocol
		return nil, fail(0, errors.New("the server answers in "+reply.Proto))
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReplySize))
	if reply.StatusCode != http.StatusOK {
		return nil, fail(reply.StatusCode, errors.New(e.refusal(reply, data)))
	} else if err != nil {
		return nil, fail(reply.StatusCode, err)
	}
	return data, nil
}

// refusal gives a reply's status with the server's own message, or else with the start of its body.
func (e *Endpoint) refusal(reply *http.Response, body []byte) string {
	var refusal struct{ Error struct{ Message string } }
	if json.Unmarshal(body, &refusal) == nil && refusal.Error.Message != "" {
		body = []byte(refusal.Error.Message)
	}
	text := strings.TrimSuffix("HTTP "+reply.Status+": "+e.excerpt(body), ": ")
	if to, _, _ := strings.Cut(reply.Header.Get("Location"), "?"); to != "" {
		text += " (redirected to " + e.excerpt([]byte(to)) + ")"
	}
	return text
}

func (e *Endpoint) excerpt(body []byte) string {
	text := strings.Join(strings.Fields(e.Secrets.Redact(string(body))), " ")
	if len(text) > maxShownSize {
		text = strings.ToValidUTF8(text[:maxShownSize], "") + "…"
	}
	return text
}
