//go:build unix

package service

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// fileServer returns a Service that is ready while the file "up" exists, in a new working folder.
func fileServer(t *testing.T) *Service {
	t.Chdir(t.TempDir())
	s := &Service{Ready: func(context.Context) bool { return exists("up") }}
	t.Cleanup(s.Close)
	return s
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// foreground stays up until it is signalled, and leaves its process id in "pid".
const foreground = `trap 'rm up; exit' TERM; echo $$ >pid; : >up; while :; do sleep 0.02; done`

func running(t *testing.T) bool {
	t.Helper()
	text, err := os.ReadFile("pid")
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	return syscall.Kill(pid, 0) == nil
}

func TestAForegroundServerIsEnded(t *testing.T) {
	s := fileServer(t)
	for name, end := range map[string]func(){"Stop": func() { must(t, s.Stop(t.Context(), "")) }, "Close": s.Close} {
		_, err := s.Start(t.Context(), foreground)
		must(t, err)
		if !running(t) {
			t.Fatal("the server is not running")
		}
		end()
		if running(t) || exists("up") {
			t.Errorf("the server outlived %s", name)
		}
	}
}

func TestStartLeavesAServerThatIsUpAlone(t *testing.T) {
	s := fileServer(t)
	must(t, os.WriteFile("up", nil, 0o600))
	if _, err := s.Start(t.Context(), ": >ran"); !errors.Is(err, ErrAlreadyUp) || exists("ran") {
		t.Errorf("the error is %v", err)
	}
}

func TestRestartDoesNotTakeTheOldServerForTheNew(t *testing.T) {
	s := fileServer(t)
	must(t, os.WriteFile("up", nil, 0o600))
	took, err := s.Restart(t.Context(), "sleep 0.1; rm up; : >new; : >up")
	must(t, err)
	if !exists("new") || took < 100*time.Millisecond {
		t.Errorf("it was ready after %v, before the restart", took)
	}
}

func TestACommandThatFailsIsReportedByItsOutputAlone(t *testing.T) {
	_, err := fileServer(t).Start(t.Context(), "KEY=hunter2; printf '%4000s' x; echo; echo out of memory >&2; exit 7")
	if want := "the start command: exit status 7; its output ends:\nout of memory"; err == nil || err.Error() != want {
		t.Errorf("the error is %q, want %q", err, want)
	}
}

func TestAServerThatNeverGetsReady(t *testing.T) {
	s := fileServer(t)
	s.Wait = 50 * time.Millisecond
	if _, err := s.Start(t.Context(), "exec sleep 600"); err == nil || !strings.Contains(err.Error(), "--wait-ready") {
		t.Errorf("the error is %v", err)
	}
}

func TestABackgroundServerThatDiesIsNotWaitedFor(t *testing.T) {
	s := fileServer(t)
	s.Wait = time.Minute
	const dies = "(sleep 0.05; echo no such model; exit 9) &"
	for _, command := range []string{dies, dies + " sleep 0.1", "(echo no such model; exit 9) &"} {
		_, err := s.Start(t.Context(), command)
		if err == nil || !strings.Contains(err.Error(), "exit status 9; its output ends:\nno such model") {
			t.Errorf("%s: %v", command, err)
		}
		s.Close()
	}
}

func TestAServerThatAnotherProgramStartsIsWaitedFor(t *testing.T) {
	s := fileServer(t)
	for _, command := range []string{"true", "true &"} {
		supervisor := time.AfterFunc(100*time.Millisecond, func() { _ = os.WriteFile("up", nil, 0o600) })
		defer supervisor.Stop()
		_, err := s.Start(t.Context(), command)
		must(t, err)
		must(t, s.Stop(t.Context(), "rm up"))
	}
}

func TestAStopCommandIsJudgedByTheServer(t *testing.T) {
	s := fileServer(t)
	must(t, os.WriteFile("up", nil, 0o600))
	if err := s.Stop(t.Context(), "exit 1"); err == nil {
		t.Error("a failed command left the server up, with no error")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, s.Stop(ended, "rm up; exit 1"))
	if exists("up") {
		t.Error("an interrupted run did not stop its server")
	}
}

func TestAServerIsHeldUntilItIsStopped(t *testing.T) {
	s := fileServer(t)
	_, err := s.Start(t.Context(), foreground)
	must(t, err)
	if unreleased.Load() != 1 {
		t.Errorf("%d commands are held, want the server's", unreleased.Load())
	}
	must(t, s.Stop(t.Context(), "true"))
	if unreleased.Load() != 0 {
		t.Errorf("%d commands are held after the stop", unreleased.Load())
	}
}
