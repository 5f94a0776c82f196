//go:build unix

package enginetest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary play an engine: "parent" starts a "worker"
// that serves, as vLLM and Ollama do.
func TestMain(m *testing.M) {
	switch os.Getenv("ENGINETEST_ROLE") {
	case "parent":
		worker := exec.Command(os.Args[0], os.Args[1])
		worker.Env = append(os.Environ(), "ENGINETEST_ROLE=worker")
		fmt.Println(worker.Run())
	case "worker":
		fmt.Println(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/loading":
				w.WriteHeader(http.StatusServiceUnavailable)
			case "/stream":
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		})))
	case "crash":
		fmt.Println("the model is corrupt")
		os.Exit(3)
	default:
		m.Run()
	}
}

func fake(t testing.TB, role string) launch {
	addr := loopback(FreePort(t))
	return launch{
		name: "fake", argv: []string{os.Args[0], addr}, env: []string{"ENGINETEST_ROLE=" + role},
		url: "http://" + addr, readyPath: "/health", patience: time.Minute,
	}
}

func TestEndingAServerEndsItsWorkers(t *testing.T) {
	for name, end := range map[string]func(*Server){
		"Kill": (*Server).Kill, "cleanup": func(*Server) {},
	} {
		t.Run(name, func(t *testing.T) {
			var stream io.Reader
			said := observe(t, t.Name(), func(tb testing.TB) {
				s := start(tb, fake(tb, "parent"))
				resp, err := (&http.Client{Timeout: time.Minute}).Get(s.URL + "/stream")
				if err != nil {
					tb.Fatalf("%v", err)
				}
				t.Cleanup(func() { resp.Body.Close() })
				stream = resp.Body
				end(s)
				if name != "cleanup" {
					_, _ = io.Copy(io.Discard, stream) // the same error comes again below
				}
			})
			if said != "" {
				t.Fatal(said)
			}
			if _, err := io.ReadAll(stream); err == nil || os.IsTimeout(err) {
				t.Errorf("the worker's stream ended with %v, want it cut", err)
			}
		})
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	busy, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()

	taken, slow := fake(t, "worker"), fake(t, "worker")
	taken.url = "http://" + busy.Addr().String()
	slow.readyPath, slow.patience = "/loading", 200*time.Millisecond

	for _, c := range []struct {
		launch launch
		want   []string
	}{
		{fake(t, "crash"), []string{"FAIL fake ended before it was ready: exit status 3", "the model is corrupt"}},
		{taken, []string{"FAIL start fake: its port is not free"}},
		{slow, []string{"FAIL fake was not ready after 200ms"}},
	} {
		said := observe(t, t.Name(), func(tb testing.TB) { start(tb, c.launch) })
		for _, want := range c.want {
			if !strings.Contains(said, want) {
				t.Errorf("got %q, want %q in it", said, want)
			}
		}
	}
}
