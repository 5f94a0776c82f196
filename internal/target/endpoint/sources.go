package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/network"
)

// readSources refuses an address that would fail its share of the connections. It quotes no text that is not an address.
func (e *Endpoint) readSources() error {
	for i, text := range e.Sources {
		source, err := netip.ParseAddr(strings.Trim(text, " []"))
		if source = source.Unmap(); err != nil || !source.IsGlobalUnicast() && !source.IsLoopback() && !source.IsLinkLocalUnicast() {
			return fmt.Errorf("source address %d is not one host's IP address\nhint: --source-address takes addresses such as 10.0.0.2, with no port, name or range", i+1)
		}
		bound, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(source, 0)))
		if err != nil {
			return fmt.Errorf("the source address %s cannot be used on this machine: %w", source, errors.Unwrap(err))
		}
		bound.Close()
		if slices.Contains(e.sources, source) {
			continue
		}
		e.sources = append(e.sources, source)
		if first := e.sources[0]; first.Is4() != source.Is4() {
			return fmt.Errorf("the source addresses %s and %s are not of one IP version", first, source)
		}
		if to, err := netip.ParseAddr(e.firstHop().Hostname()); err == nil && to.Unmap().Is4() != source.Is4() {
			return fmt.Errorf("the source address %s and %s are not of one IP version", source, to)
		}
		if source.IsLoopback() && !IsLoopback(e.firstHop().Hostname()) {
			return fmt.Errorf("the source address %s is on loopback, and %s is not", source, e.firstHop().Hostname())
		}
	}
	return nil
}

func (e *Endpoint) firstHop() *url.URL { return cmp.Or(e.proxy, e.url) }

// dial opens a connection that is not timed. It comes from the first source address, so that a firewall treats it as it does the load.
func (e *Endpoint) dial(ctx context.Context, kind, address string) (net.Conn, error) {
	var from net.Dialer
	if len(e.sources) > 0 {
		from.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(e.sources[0], 0))
	}
	return network.DialFrom(ctx, &from, kind, address)
}
