package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/proxy"

	"github.com/assay/assay/internal/base/network"
)

// A Dialer opens connections to a URL's host, through a proxy if there is one.
type Dialer struct {
	URL   *url.URL
	TLS   *tls.Config
	Proxy *url.URL
	// Sources, if any, are the local addresses that connections take in turn.
	Sources []netip.Addr

	http2    bool
	dialled  atomic.Uint64
	sessions tls.ClientSessionCache
	quickest atomic.Int64
}

// RoundTrip returns the shortest time that opening a connection took, or 0.
func (d *Dialer) RoundTrip() time.Duration { return time.Duration(d.quickest.Load()) }

func (d *Dialer) tcp(ctx context.Context, kind, address string) (net.Conn, error) {
	var from net.Dialer
	if n := uint64(len(d.Sources)); n > 0 {
		source := d.Sources[(d.dialled.Add(1)-1)%n]
		from.LocalAddr, from.Control = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0)), shareSourcePorts
	}
	start := time.Now()
	c, err := network.DialFrom(ctx, &from, kind, address)
	took := time.Since(start)
	if least := d.RoundTrip(); err == nil && d.Proxy == nil && (least == 0 || took < least) {
		d.quickest.Store(int64(took))
	}
	return c, err
}

// dial gives start the connection to speak HTTP on, and the TCP connection beneath it.
func (d *Dialer) dial(ctx context.Context, clock *kernelClock, start func(net.Conn, *stampedConn) error) error {
	c, err := d.tcp(ctx, "tcp", hostPort(cmp.Or(d.Proxy, d.URL)))
	if err != nil {
		return err
	}
	tcp := &stampedConn{Conn: c, kernel: clock.adopt(c)}
	stop := context.AfterFunc(ctx, func() { tcp.Close() })
	if c, err = d.negotiate(ctx, tcp); err == nil {
		err = start(c, tcp)
	}
	if !stop() && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		tcp.Close()
	}
	return err
}

// negotiate goes through the proxy and the TLS handshake, where there are any.
func (d *Dialer) negotiate(ctx context.Context, c net.Conn) (_ net.Conn, err error) {
	if d.Proxy != nil {
		if c, err = d.throughProxy(ctx, c); err != nil {
			return nil, fmt.Errorf("proxy %s: %w", d.Proxy.Host, err)
		}
	}
	if d.URL.Scheme == "https" {
		return d.secure(ctx, c, d.URL)
	}
	return c, nil
}

func (d *Dialer) secure(ctx context.Context, c net.Conn, peer *url.URL) (net.Conn, error) {
	config := cmp.Or(d.TLS, &tls.Config{}).Clone()
	if config.ServerName == "" || peer == d.Proxy {
		config.ServerName = peer.Hostname()
	}
	config.NextProtos, config.ClientSessionCache = []string{"http/1.1"}, d.sessions
	if d.http2 && peer == d.URL {
		config.NextProtos = []string{"h2"}
	}
	secure := tls.Client(c, config)
	return secure, secure.HandshakeContext(ctx)
}

func (d *Dialer) throughProxy(ctx context.Context, c net.Conn) (_ net.Conn, err error) {
	if isSOCKS(d.Proxy) {
		socks, err := proxy.FromURL(d.Proxy, openDialer{c})
		if err == nil {
			_, err = socks.Dial("tcp", hostPort(d.URL))
		}
		return c, err
	}
	if d.Proxy.Scheme == "https" {
		if c, err = d.secure(ctx, c, d.Proxy); err != nil {
			return nil, err
		}
	}
	if d.forwarded() {
		return c, nil
	}
	connect := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: hostPort(d.URL)}, Host: hostPort(d.URL), Header: http.Header{}}
	d.authorize(connect.Header)
	if err := connect.Write(c); err != nil {
		return nil, err
	}
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(c, maxHeaderBytes)), connect) //nolint:bodyclose // the body is the tunnel
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("it refused the tunnel: %s", reply.Status)
	}
	return c, err
}

// forwarded reports whether requests go to the proxy as they are, rather than through a tunnel.
func (d *Dialer) forwarded() bool {
	return d.Proxy != nil && !isSOCKS(d.Proxy) && d.URL.Scheme == "http" && !d.http2
}

func (d *Dialer) authorize(h http.Header) {
	if user := d.Proxy.User; user != nil {
		password, _ := user.Password()
		h.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
}

func isSOCKS(u *url.URL) bool { return strings.HasPrefix(u.Scheme, "socks5") }

// An openDialer hands the SOCKS client a connection that already has its stamps.
type openDialer struct{ conn net.Conn }

func (o openDialer) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func hostPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	} else if isSOCKS(u) {
		port = "1080"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// Alerted reports whether the peer ended the connection with a TLS alert. TLS 1.3 refuses a client's
// certificate only after the client has finished its handshake and written its request.
func Alerted(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}
