// Package network opens TCP connections and listeners: the system's, unless the context carries a fake
// network. Tests use one because a real socket stops the clock of a testing/synctest bubble.
package network

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"strings"
)

// A Fake stands in for the system's network.
type Fake interface {
	Dial(address string) (net.Conn, error)
	Listen(address string) (net.Listener, error)
}

type fakeKey struct{}

// WithFake returns a context in which Dial and Listen use the fake.
func WithFake(ctx context.Context, fake Fake) context.Context {
	return context.WithValue(ctx, fakeKey{}, fake)
}

// IsFake reports whether ctx carries a fake network. If so, nothing may wait on the kernel.
func IsFake(ctx context.Context) bool { return ctx.Value(fakeKey{}) != nil }

// Dial is [net.Dialer.DialContext].
func Dial(ctx context.Context, kind, address string) (net.Conn, error) {
	return DialFrom(ctx, new(net.Dialer), kind, address)
}

// DialFrom is Dial with the given settings for the system's network.
func DialFrom(ctx context.Context, from *net.Dialer, kind, address string) (net.Conn, error) {
	if fake, ok := ctx.Value(fakeKey{}).(Fake); ok {
		return fake.Dial(address)
	}
	return from.DialContext(ctx, kind, address)
}

// Listen is [net.Listen] for TCP.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if fake, ok := ctx.Value(fakeKey{}).(Fake); ok {
		return fake.Listen(address)
	}
	return net.Listen("tcp", address)
}

// ListenAddress reads a user's PORT or HOST:PORT. It takes a missing host for loopback, not for every interface.
func ListenAddress(given string) (address string, ok bool) {
	if !strings.Contains(given, ":") {
		given = ":" + given
	}
	host, port, err := net.SplitHostPort(given)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", false
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), true
}
