// Package simtest runs Assay's real client against simulated engines on a fake clock and a network in
// memory. Each latency is then just what the engine was told to take, on a machine of any speed, and
// waiting costs almost nothing.
//
//	simtest.Run(t, func(t *simtest.T) {
//		server := t.Sim(sim.Config{FirstToken: 40 * time.Millisecond})
//		// Measure server.URL with t.Context(). Every TTFT is 40 ms.
//	})
//
// The clock moves only while every goroutine waits on a timer, a channel or this network. So it stands
// still while another program runs, and a load that is bounded by time needs an engine that takes some.
// Requests that are sent at one instant reach the engine in any order.
package simtest

import (
	"context"
	"net/http"
	"runtime/debug"
	"testing"
	"testing/synctest"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/base/network/networktest"
	"github.com/assay/assay/internal/sim"
)

// A short run leaves much garbage on a small heap, since each histogram gets a compressor of its own.
// Collecting it less often saves two fifths of these tests' time.
func init() { debug.SetGCPercent(400) }

// T is a test with a clock and a network of its own. As in any testing/synctest bubble, it can have
// no subtests and cannot call Parallel.
type T struct {
	*testing.T
	ctx     context.Context
	network *networktest.Network
}

// Run runs a test on a fake clock and an empty network.
func Run(t *testing.T, test func(*T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		fake := networktest.New()
		test(&T{t, network.WithFake(t.Context(), fake), fake})
	})
}

// Subtest is Run as a parallel subtest, for a case of a table.
func Subtest(t *testing.T, name string, test func(*T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		Run(t, test)
	})
}

// Context carries the network. Only what is given this context can reach the test's servers.
func (t *T) Context() context.Context { return t.ctx }

// LimitConnections has the client run out of file descriptors once so many connections are open. On a
// fake clock the client is never late, so this is the way to an invalid run. Call it before any load.
func (t *T) LimitConnections(most int) { t.network.MostOpen = int64(most) }

// Must ends the test if there is an error.
func (t *T) Must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Server is a simulated engine, with its own account of each request. Close plays a crash.
type Server struct {
	*sim.Server
	sim.Log
}

// Sim serves an engine on a free port until the test ends.
func (t *T) Sim(config sim.Config) *Server {
	t.Helper()
	return t.SimAt("127.0.0.1:0", config)
}

// SimAt is Sim at any HOST:PORT, such as that of a server that was closed.
func (t *T) SimAt(address string, config sim.Config) *Server {
	t.Helper()
	s := new(Server)
	config.AlsoReport(s.Add)
	listener, err := network.Listen(t.ctx, address)
	t.Must(err)
	s.Server, err = sim.Serve(listener, config)
	t.Must(err)
	t.Cleanup(func() { t.Must(s.Close()) })
	return s
}

// Serve serves a handler on a free port until the test ends, and returns its URL.
func (t *T) Serve(handler http.Handler) string {
	t.Helper()
	listener, err := network.Listen(t.ctx, "127.0.0.1:0")
	t.Must(err)
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { t.Must(server.Close()) })
	return "http://" + listener.Addr().String()
}

// Client returns an HTTP client on the test's network.
func (t *T) Client() *http.Client { return networktest.Client(t.ctx) }
