package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// readSources refuses an address that would fail its share of the connections. It quotes no text that is not an address.
func (e *Endpoint) readSources() error {
	for i, text := range e.Sources {
		source, err := netip.ParseAddr(strings.Trim(text, " []"))
		if source = source.Unmap(); err != nil || source.IsUnspecified() || source.IsMulticast() {
			return fmt.Errorf("source address %d is not one host's IP address\nhint: give each as 10.0.0.2 is, with no port, name or range", i+1)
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
		if source.IsLoopback() && !IsLoopback(e.firstHop().Hostname()) {
			return fmt.Errorf("the source address %s is on loopback, and %s is not", source, e.firstHop().Hostname())
		}
	}
	return nil
}

func (e *Endpoint) firstHop() *url.URL { return cmp.Or(e.proxy, e.url) }
