package loadgen_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func quiet(s *httptest.Server) { s.Config.ErrorLog = log.New(io.Discard, "", 0) }

func allProtocols(s *httptest.Server) {
	s.EnableHTTP2, s.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	s.Config.Protocols = new(http.Protocols)
	s.Config.Protocols.SetHTTP1(true)
	s.Config.Protocols.SetHTTP2(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true)
}

// story gives a letter for each request: N on a new connection, R resent, and a dot on a reused one.
func story(t *testing.T, all []*record.Record) (s string) {
	t.Helper()
	for _, r := range all {
		expectStatus(t, r, record.OK, "")
		switch {
		case r.Resent:
			s += "R"
		case r.NewConnection:
			s += "N"
		default:
			s += "."
		}
	}
	return s
}

func TestProtocols(t *testing.T) {
	for name, c := range map[string]struct{ secure, http2, userClock, multiplex bool }{
		"plain": {}, "TLS": {secure: true}, "user clock": {userClock: true}, "h2": {secure: true, http2: true}, "h2c": {http2: true},
		"h2 on the user clock": {secure: true, http2: true, userClock: true}, "multiplexed": {secure: true, http2: true, multiplex: true},
	} {
		t.Run(name, func(t *testing.T) {
			config := serve(t, c.secure, func(w http.ResponseWriter, r *http.Request) {
				expect(t, "speaks HTTP/2", r.ProtoMajor == 2, c.http2)
				streamAnswer(w, r)
			}, allProtocols)
			config.HTTP2, config.UserClock, config.Multiplex = c.http2, c.userClock, c.multiplex
			client := newClient(t, config)
			all := sendAll(t, client, hello, 3)
			expect(t, "connections", story(t, all), "N..")
			expect(t, "chunks", len(all[2].ChunksUS), 2)
			expect(t, "in flight", [2]int{all[2].InFlight, client.InFlight()}, [2]int{1, 0})
			if c.multiplex || c.userClock || runtime.GOOS != "linux" {
				expect(t, "clocks", [2]record.Clock{client.Clock(), all[0].Clock}, [2]record.Clock{record.UserClock, record.UserClock})
			} else {
				expect(t, "clock", client.Clock(), record.KernelClock)
			}
			all = nil
			for r := range client.Run(t.Context(), record.Load{NewConnections: true}, nil, repeated(hello, 3)) {
				all = append(all, r)
			}
			expect(t, "connections that were to be new", story(t, all), "NNN")
		})
	}
}

func TestCertificates(t *testing.T) {
	var server *httptest.Server
	config := serve(t, true, streamAnswer, quiet, func(s *httptest.Server) {
		server, s.TLS = s, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	})
	expectStatus(t, send(t, loadgen.Config{URL: config.URL, TLS: &tls.Config{ServerName: "other", RootCAs: config.TLS.RootCAs}}, hello), record.NoConnect, "x509")
	expectStatus(t, send(t, config, hello), record.NoConnect, "certificate required")
	config.TLS.Certificates = server.TLS.Certificates
	expectStatus(t, send(t, config, hello), record.OK, "")
}

func TestAStaleConnectionIsReplacedAndReuseGivenUp(t *testing.T) {
	var answered atomic.Int64
	address := listen(t, func(p peer) {
		p.request()
		answered.Add(1)
		p.say(whole(answer))
		p.request() // only now does the connection prove to be closed
	})
	expect(t, "connections", story(t, sendAll(t, newClient(t, loadgen.Config{URL: address}), hello, 7)), "NRRRNNN")
	expect(t, "requests answered", answered.Load(), 7)
}

func TestARequestWhoseReplyBeganIsNeverResent(t *testing.T) {
	address := listen(t, func(p peer) {
		p.request()
		p.say(whole(answer))
		p.request()
		p.say("HTTP/1.1 200 OK\r\n")
	})
	r := sendAll(t, newClient(t, loadgen.Config{URL: address}), hello, 2)[1]
	expectStatus(t, r, record.CutStream, "")
	expect(t, "resent", r.Resent, false)
}

// relay joins a proxy's client to the target.
func relay(p peer, target string) {
	c, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(c, p.in); c.Close() }()
	_, _ = io.Copy(p.Conn, c)
}

// httpProxy serves one target, for the user u with the password p.
func httpProxy(p peer, target string) {
	for r := p.request(); r != nil; r = p.request() {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw":
			p.say(plain("407 Who", "", ""))
		case r.Method == http.MethodConnect && r.Host == target:
			p.say("HTTP/1.1 200 OK\r\n\r\n")
			relay(p, target)
		case r.RequestURI == "http://"+target+"/":
			p.say(whole(answer))
		default:
			return
		}
	}
}

func socksProxy(p peer, target string) {
	read := func(n int) string { b := make([]byte, n); _, _ = io.ReadFull(p, b); return string(b) }
	read(int(read(2)[1]))
	p.say("\x05\x02")
	if read(5) != "\x01\x01u\x01p" {
		p.say("\x01\x01")
		return
	}
	p.say("\x01\x00")
	read(10)
	p.say("\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
	relay(p, target)
}

func TestProxies(t *testing.T) {
	var server *httptest.Server
	secure, open := serve(t, true, streamAnswer, func(s *httptest.Server) { server = s }), serve(t, false, streamAnswer)
	open.TLS = secure.TLS
	for scheme, proxy := range map[string]func(peer, string){
		"http": httpProxy, "socks5": socksProxy,
		"https": func(p peer, target string) {
			c := tls.Server(p.Conn, server.TLS)
			httpProxy(peer{c, bufio.NewReader(c)}, target)
		},
	} {
		for _, config := range []loadgen.Config{open, secure} {
			kind, target, _ := strings.Cut(config.URL, "://")
			t.Run(kind+" through "+scheme, func(t *testing.T) {
				host := strings.TrimPrefix(listen(t, func(p peer) { proxy(p, target) }), "http://")
				config.Proxy = &url.URL{Scheme: scheme, Host: host, User: url.UserPassword("u", "p")}
				expect(t, "connections", story(t, sendAll(t, newClient(t, config), hello, 2)), "N.")

				config.Proxy = &url.URL{Scheme: scheme, Host: host, User: url.UserPassword("u", "q")}
				r := send(t, config, hello)
				if kind == "http" && scheme != "socks5" {
					expectStatus(t, r, record.HTTPError, "407")
				} else {
					expectStatus(t, r, record.NoConnect, "proxy "+host)
				}
			})
		}
	}
}
