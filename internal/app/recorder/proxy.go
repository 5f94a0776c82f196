package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/target/endpoint"
)

// A proxy forwards every request to one server, and copies those that ask a model.
type proxy struct {
	server  *endpoint.Endpoint
	scribe  *scribe
	buffers buffers
	// open is held for reading by each request, so that close can wait for them.
	open sync.RWMutex

	reusing, once *http.Transport
	// closes marks llama.cpp, which closes a connection after a stream though it says that it will not.
	closes atomic.Bool
}

func newProxy(server *endpoint.Endpoint, s *scribe) *proxy {
	p := &proxy{server: server, scribe: s, reusing: server.Transport(), once: server.Transport()}
	p.once.DisableKeepAlives = true
	return p
}

func (p *proxy) close() {
	p.open.Lock()
	defer p.open.Unlock()
	p.reusing.CloseIdleConnections()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.open.RLock()
	defer p.open.RUnlock()
	if why := refusal(r); why != "" {
		p.scribe.counts.warn("refused", "a request was refused: "+why)
		answerError(w, http.StatusBadRequest, why)
		return
	}
	// Otherwise net/http closes the request's body when the reply starts, and the transport then drops the reply.
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 always has it.
	defer r.Body.Close()

	x := p.begin(r)
	forward := httputil.ReverseProxy{
		Transport: p.reusing, FlushInterval: -1, BufferPool: &p.buffers, ErrorLog: silent, ErrorHandler: p.unreachable,
		Rewrite: func(pr *httputil.ProxyRequest) {
			restore(pr)
			p.server.Aim(pr.Out)
			if x != nil && pr.Out.Body != nil {
				pr.Out.Body = x.request.tee(pr.Out.Body)
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.Header.Get("Server") == "llama.cpp" {
				p.closes.Store(true)
			}
			w.Header()["Content-Type"], w.Header()["Date"] = nil, nil // net/http would make up those that the reply lacks
			if x != nil && reply.StatusCode != http.StatusSwitchingProtocols {
				x.status, x.replyEncoding = reply.StatusCode, reply.Header.Get("Content-Encoding")
				reply.Body = x.reply.tee(reply.Body)
			}
			return nil
		},
	}
	if p.closes.Load() {
		forward.Transport = p.once
	}
	if x != nil {
		defer p.end(r.Context(), x) // A reply that is cut ends the handler with a panic.
	}
	forward.ServeHTTP(w, r)
}

// refusal says why a request could be meant for anything but the server's URL, if it could.
func refusal(r *http.Request) string {
	switch {
	case r.Method == http.MethodConnect, !strings.HasPrefix(r.RequestURI, "/"):
		return "this is no HTTP proxy; give the application its address as the API's base URL"
	case slices.Contains(strings.FieldsFunc(r.URL.Path, func(c rune) bool { return strings.ContainsRune(`/\;`, c) }), ".."):
		return "its path has a .. segment"
	}
	return ""
}

// restore puts back what ReverseProxy removes from a request for the sake of servers that trust their proxy.
func restore(pr *httputil.ProxyRequest) {
	pr.Out.URL.RawQuery = pr.In.URL.RawQuery
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := pr.In.Header[name]; ok {
			pr.Out.Header[name] = values
		}
	}
}

// begin returns nil for a request that asks no model.
func (p *proxy) begin(r *http.Request) *exchange {
	route := protocol.ForPath(strings.TrimRight(r.URL.Path, "/"))
	switch {
	case r.Header.Get("Upgrade") == "websocket":
		p.scribe.counts.passed()
	case r.Method != http.MethodPost:
	case route == nil, strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/"):
		p.scribe.counts.passed()
	default:
		x := &exchange{route: route, header: r.Header, query: r.URL.RawQuery, start: time.Now()}
		x.request.held, x.reply.held = &p.scribe.held, &p.scribe.held
		return x
	}
	return nil
}

func (p *proxy) end(ctx context.Context, x *exchange) {
	x.request.stop()
	x.reply.stop()
	x.hungUp, x.end = ctx.Err() != nil, time.Now()
	p.scribe.take(x)
}

func (p *proxy) unreachable(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(r.Context().Err(), context.Canceled) {
		panic(http.ErrAbortHandler) // A return would pass for an empty reply with status 200.
	}
	why := "no reply from " + p.server.Base() + ": " + p.server.Secrets.Redact(err.Error())
	p.scribe.counts.warn("unreachable", why)
	answerError(w, http.StatusBadGateway, why)
}

// answerError writes an error that OpenAI's and Anthropic's clients both show.
func answerError(w http.ResponseWriter, status int, message string) {
	var body struct {
		Error struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		} `json:"error"`
	}
	body.Error.Type, body.Error.Message = "api_error", "assay record: "+message
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have left.
}

const bufferBytes = 16 << 10

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferBytes)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferBytes]byte)(buffer)) }
