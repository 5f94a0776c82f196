package loadgen_test

import (
	"bytes"
	"context"
	"io"
	"math"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func TestRunningOutOfDescriptorsIsTheClientsFault(t *testing.T) {
	const variable = "LOADGEN_TEST_URL"
	if address := os.Getenv(variable); address != "" {
		client := newClient(t, loadgen.Config{URL: address})
		expectStatus(t, sendAll(t, newClient(t, loadgen.Config{URL: address}), hello, 1)[0], record.OK, "")
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: 3}); err != nil {
			t.Fatal(err)
		}
		r := sendAll(t, client, hello, 1)[0]
		expectStatus(t, r, record.ClientLimit, "too many open files")
		expect(t, "unwritten", r.Unwritten, true)
		if !t.Failed() {
			_, _ = os.Stdout.WriteString("checked")
		}
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+replying(t, whole(answer), false), "GORACE=atexit_sleep_ms=0")
	if out, err := child.CombinedOutput(); !strings.Contains(string(out), "checked") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestARefusedConnection(t *testing.T) {
	// A socket that is bound and does not listen keeps its port, and refuses.
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	name, _ := syscall.Getsockname(fd)
	r := send(t, loadgen.Config{URL: "http://127.0.0.1:" + shown(&name.(*syscall.SockaddrInet4).Port)}, hello)
	expectStatus(t, r, record.NoConnect, "refused")
}

func TestASecondCloseClosesNothing(t *testing.T) {
	client := newClient(t, loadgen.Config{URL: "http://127.0.0.1"})
	client.Close()
	file, err := os.Open(os.DevNull) // takes the number that was just freed
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
	expect(t, "error on closing the file", file.Close(), nil)
}

func TestConnectionsTakeTheSourceAddressesInTurn(t *testing.T) {
	for _, multiplex := range []bool{false, true} {
		from := make(chan string, 4)
		config := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
			from <- netip.MustParseAddrPort(r.RemoteAddr).Addr().String()
			streamAnswer(w, r)
		}, allProtocols)
		config.Multiplex, config.Sources = multiplex, []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")}
		for r := range newClient(t, config).Run(t.Context(), record.Load{NewConnections: true}, nil, repeated(hello, 4)) {
			expectStatus(t, r, record.OK, "")
		}
		expect(t, "sources", [4]string{<-from, <-from, <-from, <-from}, [4]string{"127.0.0.2", "127.0.0.3", "127.0.0.2", "127.0.0.3"})
	}
}

func held() (goroutines, descriptors int) {
	open, _ := os.ReadDir("/proc/self/fd")
	return runtime.NumGoroutine(), len(open)
}

func TestARunLeavesNothingBehind(t *testing.T) {
	const users = 8
	for _, ending := range []string{"count", "break", "stop", "drain"} {
		for _, protocol := range []string{"HTTP/1.1", "HTTP/2", "multiplexed"} {
			arrived := make(chan struct{}, users)
			config := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); ending == "count" || strings.Contains(string(body), "quick") {
					streamAnswer(w, r)
					return
				}
				arrived <- struct{}{}
				<-r.Context().Done()
			}, allProtocols, quiet)
			config.HTTP2, config.Multiplex = protocol == "HTTP/2", protocol == "multiplexed"
			goroutines, descriptors := held()
			client := newClient(t, config)
			endRun(t, client, ending, users, arrived)
			expect(t, "in flight", client.InFlight(), 0)
			client.Close()
			for start := time.Now(); ; time.Sleep(time.Millisecond) {
				if g, d := held(); g <= goroutines && d <= descriptors {
					break
				} else if time.Since(start) > 5*time.Second {
					t.Fatalf("after a %s (%s), %d goroutines and %d descriptors are left", ending, protocol, g-goroutines, d-descriptors)
				}
			}
		}
	}
}

// endRun ends a run in one of the four ways.
func endRun(t *testing.T, client *loadgen.Client, ending string, users int, arrived chan struct{}) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	load, sessions := record.Load{Concurrency: users}, repeated(hello, users)
	status, by := record.OK, record.Canceller("")
	switch ending {
	case "break":
		for range client.Run(ctx, load, nil, func(yield func(record.Session) bool) {
			if yield(record.Session{First: record.Request{Messages: []record.Message{{Content: "quick"}}}}) {
				repeated(hello, math.MaxInt)(yield)
			}
		}) {
			break
		}
		return
	case "stop":
		status, by, sessions = record.Cancelled, record.ByStop, repeated(hello, math.MaxInt)
		go func() {
			for range users {
				<-arrived
			}
			stop()
		}()
	case "drain":
		status, by, load.DrainUS = record.Cancelled, record.ByDrain, 30_000
	}
	n := 0
	for r := range client.Run(ctx, load, nil, sessions) {
		n++
		expectStatus(t, r, status, "")
		expect(t, "cancelled by", r.CancelledBy, by)
	}
	expect(t, "records after a "+ending, n, users)
}

func TestHTTP2HeedsWhatCameWhileAConnectionWasIdle(t *testing.T) {
	for want, idle := range map[string]func(*framed){
		"NNNNN": func(f *framed) { _ = f.WriteGoAway(f.stream, http2.ErrCodeNo, nil) },
		"N....": func(f *framed) { _ = f.WritePing(false, [8]byte{}); _ = f.WriteRSTStream(f.stream, http2.ErrCodeNo) },
	} {
		address := listen(t, func(p peer) {
			var out bytes.Buffer // so that it has all come by the end of the reply
			for f := framing(p); f.request(); out.Reset() {
				together := &framed{http2.NewFramer(&out, nil), f.stream}
				together.answer()
				idle(together)
				p.say(out.String())
			}
		})
		expect(t, "connections", story(t, sendAll(t, newClient(t, loadgen.Config{URL: address, HTTP2: true}), hello, 5)), want)
	}
}
