// Package networktest is a network in memory, for use inside a testing/synctest bubble. Bytes arrive the
// moment they are written, and nothing leaves the process.
package networktest

import (
	"context"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/assay/assay/internal/base/network"
)

const (
	firstFreePort = 21000
	backlog       = 4096
)

// A Network starts with nothing listening. Any host can be listened on. localhost, and the addresses
// that stand for every interface, are 127.0.0.1.
type Network struct {
	// MostOpen, unless it is 0, is the number of open connections at which a client runs out of file descriptors.
	MostOpen int64
	open     atomic.Int64

	mu        sync.Mutex
	listeners map[address]*listener
	nextPort  int
}

// New returns a network, for [network.WithFake].
func New() *Network { return &Network{listeners: map[address]*listener{}, nextPort: firstFreePort} }

// Client returns an HTTP client on the network of ctx, whatever the contexts of its requests.
func Client(ctx context.Context) *http.Client {
	dial := func(_ context.Context, kind, address string) (net.Conn, error) {
		return network.Dial(ctx, kind, address)
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial}}
}

// Context returns a context with a new network.
func Context(ctx context.Context) context.Context { return network.WithFake(ctx, New()) }

type address struct{ host, port string }

func (a address) Network() string { return "tcp" }
func (a address) String() string  { return net.JoinHostPort(a.host, a.port) }

func resolve(hostPort string) (address, error) {
	host, port, err := net.SplitHostPort(hostPort)
	switch host {
	case "localhost", "", "0.0.0.0", "::":
		host = "127.0.0.1"
	}
	return address{host, port}, err
}

// failure has the form of the system's errors, by which callers tell the cause.
func failure(op, call string, at address, errno syscall.Errno) error {
	return &net.OpError{Op: op, Net: "tcp", Addr: at, Err: os.NewSyscallError(call, errno)}
}

func (m *Network) Listen(hostPort string) (net.Listener, error) {
	at, err := resolve(hostPort)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if at.port == "0" {
		at = m.free(at.host)
	}
	if m.listeners[at] != nil {
		return nil, failure("listen", "bind", at, syscall.EADDRINUSE)
	}
	m.listeners[at] = &listener{network: m, at: at, waiting: make(chan net.Conn, backlog)}
	return m.listeners[at], nil
}

// free never gives a port twice, so the address of a server that was closed stays dead.
func (m *Network) free(host string) address {
	for {
		at := address{host, strconv.Itoa(m.nextPort)}
		m.nextPort++
		if m.listeners[at] == nil {
			return at
		}
	}
}

func (m *Network) Dial(hostPort string) (net.Conn, error) {
	at, err := resolve(hostPort)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.MostOpen > 0 && m.open.Load() >= m.MostOpen {
		return nil, failure("dial", "socket", at, syscall.EMFILE)
	}
	l := m.listeners[at]
	if l == nil || len(l.waiting) == backlog {
		return nil, failure("dial", "connect", at, syscall.ECONNREFUSED)
	}
	client, server := connect(address{"127.0.0.1", "0"}, at)
	m.open.Add(1)
	client.release = sync.OnceFunc(func() { m.open.Add(-1) })
	l.waiting <- server
	return client, nil
}

type listener struct {
	network *Network
	at      address
	waiting chan net.Conn
}

func (l *listener) Addr() net.Addr { return l.at }

func (l *listener) Accept() (net.Conn, error) {
	c, open := <-l.waiting
	if !open {
		return nil, net.ErrClosed
	}
	return c, nil
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.network.listeners[l.at] != l {
		return net.ErrClosed
	}
	delete(l.network.listeners, l.at)
	close(l.waiting)
	for c := range l.waiting {
		c.Close()
	}
	return nil
}
