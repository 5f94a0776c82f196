package wire

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// awaitEvent returns once the reply's socket shows the event, and leaves it unread.
func awaitEvent(t *testing.T, reply Reply, event int16) {
	t.Helper()
	_ = rawConn(reply.(*http1Conn).tcp.Conn).Control(func(fd uintptr) {
		for {
			if n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, 10_000); n == 1 {
				return
			} else if !errors.Is(err, unix.EINTR) {
				t.Fatal("nothing arrived:", err)
			}
		}
	})
}

func TestAFirstTokenKeepsItsTimeWhileOtherStreamsAreRead(t *testing.T) {
	for _, secure := range []bool{false, true} {
		open := opener(t, secure, false)
		waiting, server := open()
		busy, busyServer := open()
		before := time.Now()
		_, _ = io.WriteString(server, "first")
		awaitEvent(t, waiting, unix.POLLIN)
		after := time.Now()
		readLate(t, busy, busyServer, "other")
		_, _ = io.WriteString(server, "second")
		time.Sleep(5 * time.Millisecond)

		p, err := waiting.Next()
		if at := waiting.Received(); string(p) != "first" || at.Before(before.Add(-stepTolerance)) || at.After(after.Add(stepTolerance)) {
			t.Fatalf("with TLS %v, got %q, %v at %v; the first token came within %v", secure, p, err, at.Sub(before), after.Sub(before))
		}
		waiting.FirstTokenIn(0)
		if p, err := waiting.Next(); string(p) != "second" || !waiting.Received().After(after) {
			t.Errorf("with TLS %v, then got %q, %v at %v", secure, p, err, waiting.Received().Sub(before))
		}
	}
}

func TestAResetThatTheLookoutHearsIsStillAReset(t *testing.T) {
	for _, pastFirstToken := range []bool{false, true} {
		open := opener(t, false, false)
		waiting, server := open()
		busy, busyServer := open()
		_ = server.(*net.TCPConn).SetLinger(0)
		server.Close()
		awaitEvent(t, waiting, unix.POLLHUP)
		readLate(t, busy, busyServer, "other")
		if pastFirstToken {
			waiting.FirstTokenIn(0)
		}
		if _, err := waiting.Next(); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("pastFirstToken: %v; got %v", pastFirstToken, err)
		}
	}
}

func TestThePeekerLetsGoOfEachSocket(t *testing.T) {
	open := opener(t, false, false)
	first, _ := open()
	second, _ := open()
	l := first.(*http1Conn).tcp.kernel.peeker
	for i, step := range []func(){func() {}, func() { first.FirstTokenIn(0) }, second.Close} {
		step()
		if len(l.watched) != 2-i {
			t.Errorf("after step %d, %d are watched", i, len(l.watched))
		}
	}
}

func TestEachByteHasTheTimeOfTheFirstPeekThatSawIt(t *testing.T) {
	const joined = 99
	var s peekLog
	s.note(3, 10)
	s.note(3, 15)
	s.note(8, 20)
	for _, c := range []struct {
		room, size int
		stamp      int64
	}{{2, 2, 10}, {100, 1, 10}, {100, 5, 20}, {100, 100, joined}} {
		size := s.limit(c.room)
		if stamp := s.take(size, joined); size != c.size || stamp != c.stamp {
			t.Errorf("a read of %d took %d with the stamp %d; want %d and %d", c.room, size, stamp, c.size, c.stamp)
		}
	}
}
