package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// holding returns a connection that may hold its arrivals, and the server's end of it.
func holding(t *testing.T) (*stampedConn, net.Conn) {
	reply, server := open(t, false, false)
	socketOf(reply).firstTokenIn(true)
	return reply.(*connection).tcp, server
}

// A span holds the time at which a write arrived.
type span struct{ from, to time.Time }

func bytesRead(s *socket) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.segments.total
}

// writeInStep writes each piece once the one before has been read from the client's socket.
func writeInStep(s *socket, server net.Conn, pieces ...string) (spans []span) {
	for _, piece := range pieces {
		from, goal := time.Now(), bytesRead(s)+uint64(len(piece))
		_, _ = io.WriteString(server, piece)
		for bytesRead(s) < goal && time.Since(from) < 10*time.Second {
			time.Sleep(time.Millisecond)
		}
		spans = append(spans, span{from.Add(-stepTolerance), time.Now()})
	}
	return spans
}

func TestEachChunkKeepsItsTimeWhileItsRequestIsBusy(t *testing.T) {
	for _, secure := range []bool{false, true} {
		reply, server := open(t, secure, false)
		reply.FirstTokenIn(false)
		pieces := []string{"first", "second", "third"}
		for i, s := range writeInStep(socketOf(reply), server, pieces...) {
			if p, err := reply.Next(); string(p) != pieces[i] || reply.Received().Before(s.from) || reply.Received().After(s.to) {
				t.Errorf("with TLS %v, got %q and %v at %v; it came within %v", secure, p, err, reply.Received().Sub(s.from), s.to.Sub(s.from))
			}
		}
	}
}

func TestHeldChunksKeepTheirOwnTimes(t *testing.T) {
	c, server := holding(t)
	var pieces []string
	for range 3 * inboxBytes / len(plainEvent) / 2 {
		pieces = append(pieces, httpChunk(plainEvent))
	}
	pieces = append(pieces, "0\r\n\r\n")
	written := make(chan []span, 1)
	go func() { written <- writeInStep(c.kernel, server, pieces...) }()
	var times []time.Time
	for i, want := range pieces {
		got := make([]byte, len(want))
		// A short read first, since an arrival may be handed on in parts.
		_, err := io.ReadFull(c, got[:2])
		if _, again := io.ReadFull(c, got[2:]); err != nil || again != nil || string(got) != want {
			t.Fatalf("piece %d is %q, with %v and %v", i, got, err, again)
		}
		times = append(times, c.received)
	}
	for i, s := range <-written {
		if times[i].Before(s.from) || times[i].After(s.to) {
			t.Errorf("piece %d arrived within %v, and has the time %v", i, s.to.Sub(s.from), times[i].Sub(s.from))
		}
	}
}

func TestOnlyAPlainChunkOfAFlowingStreamIsHeld(t *testing.T) {
	plain := httpChunk(plainEvent)
	for name, c := range map[string]struct {
		bytes     string
		gap, held time.Duration
		mayHold   bool
		want      bool
	}{
		"a token":               {plain, 20 * time.Millisecond, 100 * time.Millisecond, true, true},
		"not yet allowed":       {plain, 20 * time.Millisecond, 100 * time.Millisecond, false, false},
		"the end of a silence":  {plain, hold / 2, 0, true, false},
		"the last of its batch": {plain, 20 * time.Millisecond, hold - 10*time.Millisecond, true, false},
		"the body's end":        {plain + "0\r\n\r\n", 20 * time.Millisecond, 0, true, false},
	} {
		now := time.Now()
		stamp := now.Add(-time.Millisecond).UnixNano()
		s := &socket{mayHold: c.mayHold, lastStamp: stamp - int64(c.gap), heldSince: stamp - int64(c.held)}
		s.inbox.room()
		s.inbox.add(arrival{n: 1})
		for !s.clock.agrees(now, now.UnixNano()) {
			now = time.Now()
			s.clock, now = clockMap{now, now.UnixNano()}, time.Now()
		}
		room := s.inbox.room()
		if held := s.keep(message{n: copy(room, c.bytes), stamp: stamp}, room); held != c.want {
			t.Errorf("%s: held is %v", name, held)
		}
	}
}

func TestWhatWasHeldComesBeforeAnyEnding(t *testing.T) {
	for name, ending := range map[string]struct {
		end  func(client, server net.Conn)
		want error
	}{
		"close":   {func(_, server net.Conn) { server.Close() }, io.EOF},
		"reset":   {func(_, server net.Conn) { _ = server.(*net.TCPConn).SetLinger(0); server.Close() }, syscall.ECONNRESET},
		"hang-up": {func(client, _ net.Conn) { client.Close() }, net.ErrClosed},
	} {
		c, server := holding(t)
		plain := httpChunk(plainEvent)
		go func() {
			writeInStep(c.kernel, server, plain, plain)
			ending.end(c, server)
		}()
		got, err := io.ReadAll(c)
		if err == nil {
			err = io.EOF
		}
		if string(got) != plain+plain || !errors.Is(err, ending.want) {
			t.Errorf("a %s gives %q and %v", name, got, err)
		}
	}
}

func TestAnEndThatCameWithTheLastBytesIsSeen(t *testing.T) {
	reply, server := open(t, false, false)
	reply.FirstTokenIn(false)
	resume := stall(reply)
	_, _ = io.WriteString(server, "last")
	server.Close()
	for n := 0; n != 1; {
		n, _ = unix.Poll([]unix.PollFd{{Fd: int32(socketOf(reply).fd), Events: unix.POLLRDHUP}}, -1)
	}
	resume()
	if got, err := io.ReadAll(reply.(*connection).tcp); string(got) != "last" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestSilenceEndsTheHoldAndNotTheStream(t *testing.T) {
	c, server := holding(t)
	plain := httpChunk(plainEvent)
	for range 2 {
		go writeInStep(c.kernel, server, plain, plain, plain)
		if _, err := io.ReadFull(c, make([]byte, 3*len(plain))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMoreThanTheBuffersHoldPassesBothWays(t *testing.T) {
	c, server := holding(t)
	sent := make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		echo := make([]byte, len(sent))
		_, _ = io.ReadFull(server, echo)
		_, _ = server.Write(echo)
		server.Close()
	}()
	_, writeErr := c.Write(sent)
	if got, err := io.ReadAll(c); !bytes.Equal(got, sent) || err != nil || writeErr != nil {
		t.Errorf("%d of %d bytes came back, with %v and %v", len(got), len(sent), writeErr, err)
	}
}

func TestClosingEndsAWriteThatHasNoRoom(t *testing.T) {
	c, _ := holding(t)
	time.AfterFunc(20*time.Millisecond, func() { c.Close() })
	if _, err := c.Write(make([]byte, 64<<20)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
