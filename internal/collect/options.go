// Package collect samples the engine, exporters and this machine during a run, and writes
// telemetry.jsonl. Once it has started, no fault of a source can stop the run.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/endpoint"
)

const (
	// DefaultInterval is the time between samples.
	DefaultInterval = time.Second
	leastInterval   = 100 * time.Millisecond
	mostSources     = 16
)

// Options are what the user asks for. The zero value samples the engine and this machine.
type Options struct {
	// Continue adds to the telemetry of a run that was interrupted.
	Continue bool
	// Off writes no file. The engine is still read before and after each load, for the cache verdict.
	Off      bool
	Interval time.Duration
	// Scrape lists exporters, each as [NAME=]URL, and Metrics the names to keep from them as they are.
	Scrape, Metrics []string
	// LocalHost is server or client, or empty to go by the URL.
	LocalHost string
	// ReadProbe is a file, or a folder for a scratch file, whose reads are timed.
	ReadProbe string
	// Peers lists the HOST:PORT whose round trips are timed.
	Peers []string
	// Events is a file of the user's timed events, which is read again when the run ends.
	Events string
}

// Check finds what is wrong with the options, before any load.
func (o Options) Check() error {
	switch {
	case o.Off && len(o.Scrape)+len(o.Metrics)+len(o.Peers)+len(o.ReadProbe+o.Events) > 0:
		return errors.New("--no-telemetry leaves nothing for --scrape, --read-probe, --rtt or --events to do; give one or the other")
	case o.Interval != 0 && o.Interval < leastInterval:
		return fmt.Errorf("--telemetry-interval is %v; give at least %v", o.Interval, leastInterval)
	case !slices.Contains([]telemetry.Host{"", telemetry.Server, telemetry.Client}, telemetry.Host(o.LocalHost)):
		return errors.New("--local-host must be server or client")
	case len(o.Scrape) > mostSources || len(o.Peers) > mostSources:
		return fmt.Errorf("--scrape and --rtt may each be given %d times at most", mostSources)
	case len(o.Metrics) > 0 && len(o.Scrape) == 0:
		return errors.New("--scrape-metric needs a --scrape to take the metric from")
	}
	for i, peer := range o.Peers {
		name, port, err := net.SplitHostPort(peer)
		if number, portErr := net.DefaultResolver.LookupPort(context.Background(), "tcp", port); err != nil || portErr != nil || name == "" || number == 0 {
			return fmt.Errorf("--rtt %d is not of the form HOST:PORT, such as 10.0.0.9:4420", i+1)
		}
	}
	_, err := parseExporters(o.Scrape)
	return cmp.Or(err, checkReadProbe(o.ReadProbe), checkEvents(o.Events))
}

func (o Options) interval() time.Duration { return cmp.Or(o.Interval, DefaultInterval) }

// A Place says what Assay's machine is to a server.
type Place struct {
	Host  telemetry.Host
	Basis string
	// Port is where the engine's process listens on this machine, or 0.
	Port int
}

// Locate takes this machine for the server only if the URL is loopback and no tunnel listens there,
// or if the user says so.
func (o Options) Locate(ctx context.Context, e *endpoint.Endpoint) Place {
	switch {
	case o.LocalHost == string(telemetry.Server):
		return Place{telemetry.Server, "stated by the user", e.Port()}
	case o.LocalHost != "":
		return Place{telemetry.Client, "stated by the user", 0}
	case network.IsFake(ctx):
		return Place{telemetry.Client, "the server is on a fake network", 0}
	case !e.Local():
		return Place{telemetry.Client, "the server's URL is not loopback", 0}
	}
	if listener, ok := host.This.Listener(e.Port()); ok && listener.Tunnels() {
		return Place{telemetry.Client, "the server's URL is a tunnel of " + listener.Name, 0}
	}
	return Place{telemetry.Server, "the server's URL is loopback", e.Port()}
}
