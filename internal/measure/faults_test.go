package measure_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A shakyServer is a simulator whose connections can be broken, and whose port can be shut and opened again.
type shakyServer struct {
	address  string
	handler  http.Handler
	requests atomic.Int64
	// slowAccept makes each new connection wait.
	slowAccept time.Duration

	mu     sync.Mutex
	server *http.Server
	idle   map[net.Conn]bool
}

type slowListener struct {
	net.Listener
	wait time.Duration
}

func (l slowListener) Accept() (net.Conn, error) {
	time.Sleep(l.wait)
	return l.Listener.Accept()
}

func (s *shakyServer) start(t *testing.T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ln, err := new(net.ListenConfig).Listen(context.Background(), "tcp", s.address)
	if err != nil {
		t.Error(err)
		return
	}
	s.address, s.idle = ln.Addr().String(), map[net.Conn]bool{}
	s.server = &http.Server{Handler: s.handler, ConnState: func(c net.Conn, state http.ConnState) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle[c] = state == http.StateIdle
	}}
	go s.server.Serve(slowListener{ln, s.slowAccept}) //nolint:errcheck // it ends by Close
}

func (s *shakyServer) kill() {
	s.mu.Lock()
	server := s.server
	s.mu.Unlock()
	server.Close()
}

func (s *shakyServer) closeIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c, idle := range s.idle {
		if idle {
			c.Close()
		}
	}
}

func reset(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"a"}}]}`+"\n\n")
	_ = http.NewResponseController(w).Flush()
	if c, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = c.(*net.TCPConn).SetLinger(0)
		c.Close()
	}
}

// A fault sees the server's nth generation request, and returns true if it has dealt with it.
type fault func(t *testing.T, s *shakyServer, n int64, w http.ResponseWriter, r *http.Request) bool

// It is not parallel, since it counts the process's goroutines and descriptors.
func TestEveryRequestIsAccountedForOnceThroughFaults(t *testing.T) {
	const planned, firstFault = 60, 15
	for name, c := range map[string]struct {
		fault      fault
		slowAccept time.Duration
		cause      record.Status // that must be among the failures
	}{
		"killed and restarted": {cause: record.CutStream, fault: func(t *testing.T, s *shakyServer, n int64, w http.ResponseWriter, _ *http.Request) bool {
			if n == firstFault {
				_ = http.NewResponseController(w).Flush()
				s.kill()
				s.start(t)
			}
			return n == firstFault
		}},
		"resets": {cause: record.CutStream, fault: func(_ *testing.T, _ *shakyServer, n int64, w http.ResponseWriter, _ *http.Request) bool {
			if n >= firstFault && n%5 == 0 {
				reset(w)
			}
			return n >= firstFault && n%5 == 0
		}},
		"a stall": {cause: record.Stalled, fault: func(_ *testing.T, _ *shakyServer, n int64, _ http.ResponseWriter, r *http.Request) bool {
			if n == firstFault {
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done()
			}
			return n == firstFault
		}},
		"idle connections closed": {fault: func(_ *testing.T, s *shakyServer, _ int64, _ http.ResponseWriter, _ *http.Request) bool {
			s.closeIdle()
			return false
		}},
		"a slow accept queue": {slowAccept: 20 * time.Millisecond},
	} {
		for _, load := range []string{"arrival.concurrency=4", "arrival.rate=200"} {
			t.Run(name+", "+load, func(t *testing.T) {
				goroutines, descriptors := runtime.NumGoroutine(), openDescriptors()
				s, engine := &shakyServer{address: "127.0.0.1:0", slowAccept: c.slowAccept}, sim.New(sim.Config{NoMetrics: true})
				s.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if !strings.HasSuffix(r.URL.Path, "/completions") || c.fault == nil || !c.fault(t, s, s.requests.Add(1), w, r) {
						engine.ServeHTTP(w, r)
					}
				})
				s.start(t)
				options := at("http://" + s.address)
				if c.cause == record.Stalled {
					options.Endpoint.StallTimeout = time.Second
				}
				run := measured(t, planOf(t, "", append(sized("60", "40", "4"), load, "warmup=0")...), options)
				s.kill()

				seen := make([]int, planned)
				for r, err := range report.Records(run.dir) {
					if err != nil {
						t.Fatal(err)
					} else if r.Measured {
						seen[r.Seq]++
					}
				}
				p := run.Phases[0]
				if slices.Min(seen) != 1 || slices.Max(seen) != 1 || p.Requests.OK+p.Requests.Failed != planned || p.Requests.OK == 0 {
					t.Errorf("requests %+v, each seen %v", p.Requests, seen)
				}
				named := slices.ContainsFunc(p.Failures, func(f report.Failure) bool { return f.Cause == c.cause && f.Message != "" })
				if c.cause != "" && !named || c.slowAccept > 0 && p.Requests.Failed > 0 {
					t.Errorf("the failures are %+v, want %q among them", p.Failures, c.cause)
				}
				awaitRelease(t, goroutines, descriptors)
			})
		}
	}
}

// openDescriptors is 0 where the system does not list them.
func openDescriptors() int {
	entries, _ := os.ReadDir("/proc/self/fd")
	return len(entries)
}

func awaitRelease(t *testing.T, goroutines, descriptors int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); runtime.NumGoroutine() > goroutines || openDescriptors() > descriptors; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines and %d descriptors are left, of %d and %d before", runtime.NumGoroutine(), openDescriptors(), goroutines, descriptors)
		}
	}
}
