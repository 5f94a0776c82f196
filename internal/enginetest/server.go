package enginetest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

const tailLines = 40

// Server is a running engine. It is killed when the test ends, and the tail of
// its log is shown if the test failed. Kill may be called from any
// goroutine, and more than once.
type Server struct {
	URL string // http://127.0.0.1:PORT, without /v1

	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

type launch struct {
	name      string
	argv, env []string
	url       string
	readyPath string // answers 200 once the server is ready
	patience  time.Duration
	// transport, if set, asks for readyPath.
	transport http.RoundTripper
}

// FreePort returns a loopback port that nothing is listening on.
func FreePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatalf("find a free port: %v", err)
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func start(t testing.TB, l launch) *Server {
	t.Helper()
	// Another server on the port would answer the readiness check in our place.
	probe, err := net.Listen("tcp", l.url[strings.LastIndex(l.url, "/")+1:])
	if err != nil {
		t.Fatalf("start %s: its port is not free: %v", l.name, err)
	}
	probe.Close()

	s := &Server{URL: l.url, logPath: filepath.Join(t.TempDir(), "server.log"), exited: make(chan struct{})}
	if err := s.spawn(l.argv, l.env); err != nil {
		t.Fatalf("start %s: %v", l.name, err)
	}
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Logf("%s ran as %q; its log ends:\n%s", l.name, l.argv, tail(s.logPath))
		}
	})
	if err := s.waitReady(l); err != nil {
		t.Fatalf("%s %v", l.name, err)
	}
	return s
}

func (s *Server) spawn(argv, env []string) error {
	log, err := os.Create(s.logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	s.cmd = exec.Command(argv[0], argv[1:]...)
	s.cmd.Env = append(os.Environ(), env...)
	s.cmd.Stdout, s.cmd.Stderr = log, log
	isolate(s.cmd)

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends,
		// so that thread must last as long as the server.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := s.cmd.Start()
		started <- err
		if err != nil {
			return
		}
		_ = s.cmd.Wait()    // the outcome is in ProcessState
		kill(s.cmd.Process) // workers that outlived it
		close(s.exited)
	}()
	return <-started
}

func (s *Server) waitReady(l launch) error {
	path, patience := l.readyPath, l.patience
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	if l.transport != nil {
		client.Transport = l.transport
	}
	deadline := time.After(patience)
	for {
		resp, err := client.Get(s.URL + path)
		if err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
			err = fmt.Errorf("%s answers %s", path, resp.Status)
		}
		select {
		case <-s.exited:
			return fmt.Errorf("ended before it was ready: %v", s.cmd.ProcessState)
		case <-deadline:
			return fmt.Errorf("was not ready after %v: %w", patience, err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Kill ends the server and its workers at once, as a crash would, and waits
// until the server has gone.
func (s *Server) Kill() {
	select {
	case <-s.exited: // its id may be another's by now
	default:
		kill(s.cmd.Process)
		<-s.exited
	}
}

func tail(logPath string) string {
	log, err := os.ReadFile(logPath)
	if err != nil {
		return fmt.Sprintf("(the log cannot be read: %v)", err)
	}
	lines := strings.Split(strings.TrimRight(string(log), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
