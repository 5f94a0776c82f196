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

// batching returns a connection that expects its arrivals in quick succession, and the server's end of it.
func batching(t *testing.T, maxHold time.Duration) (*stampedConn, net.Conn) {
	reply, server := open(t, false, false)
	c := reply.(*http1Conn).tcp
	c.firstTokenIn(maxHold)
	c.kernel.gap = time.Nanosecond
	return c, server
}

// A span holds the time at which a write arrived.
type span struct{ from, to time.Time }

func bytesRead(c *stampedConn) (n int) {
	_ = rawConn(c.Conn).Control(func(fd uintptr) {
		if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			unread, _ := unix.IoctlGetInt(int(fd), unix.SIOCINQ)
			n = int(info.Bytes_received) - unread
		}
	})
	return n
}

// writeInStep writes each piece once the client has read the one before from its socket.
func writeInStep(c *stampedConn, server net.Conn, pieces ...string) (spans []span) {
	for _, piece := range pieces {
		from, goal := time.Now(), bytesRead(c)+len(piece)
		_, _ = io.WriteString(server, piece)
		for bytesRead(c) < goal && time.Since(from) < 10*time.Second {
			time.Sleep(time.Millisecond)
		}
		spans = append(spans, span{from.Add(-stepTolerance), time.Now()})
	}
	return spans
}

func TestGatheredChunksKeepTheirOwnTimes(t *testing.T) {
	c, server := batching(t, time.Hour)
	var pieces []string
	for range 2*mostArrivals + 3 {
		pieces = append(pieces, httpChunk(plainEvent))
	}
	pieces = append(pieces, "0\r\n\r\n")
	written := make(chan []span, 1)
	go func() { written <- writeInStep(c, server, pieces...) }()
	var times []time.Time
	mostHeld := 0
	for i, want := range pieces {
		got := make([]byte, len(want))
		// A short read first, since an arrival may be handed on in parts.
		_, err := io.ReadFull(c, got[:2])
		if _, again := io.ReadFull(c, got[2:]); err != nil || again != nil || string(got) != want {
			t.Fatalf("piece %d is %q, with %v and %v", i, got, err, again)
		}
		times, mostHeld = append(times, c.received), max(mostHeld, len(c.kernel.batch.arrivals))
	}
	for i, s := range <-written {
		if times[i].Before(s.from) || times[i].After(s.to) {
			t.Errorf("piece %d arrived within %v, and has the time %v", i, s.to.Sub(s.from), times[i].Sub(s.from))
		}
	}
	if mostHeld < 2 || !c.drained() {
		t.Errorf("at most %d arrivals were held together; drained: %v", mostHeld, c.drained())
	}
}

func TestWhatWasGatheredComesBeforeAnyEnding(t *testing.T) {
	for name, ending := range map[string]struct {
		end  func(client, server net.Conn)
		want error
	}{
		"close":   {func(_, server net.Conn) { server.Close() }, io.EOF},
		"reset":   {func(_, server net.Conn) { _ = server.(*net.TCPConn).SetLinger(0); server.Close() }, syscall.ECONNRESET},
		"hang-up": {func(client, _ net.Conn) { client.Close() }, net.ErrClosed},
	} {
		c, server := batching(t, time.Hour)
		plain := httpChunk(plainEvent)
		go func() {
			writeInStep(c, server, plain, plain)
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

func TestSilenceEndsTheGatheringAndNotTheStream(t *testing.T) {
	c, server := batching(t, 20*time.Millisecond)
	defer time.AfterFunc(10*time.Second, func() { c.Close() }).Stop()
	plain, got := httpChunk(plainEvent), make([]byte, readBufferSize)
	for held := 0; held < 2; { // a chunk that this machine was slow to send is not held
		c.kernel.gap, c.kernel.lastStamp = time.Nanosecond, time.Now().UnixNano()
		_, _ = io.WriteString(server, plain)
		if n, err := c.Read(got); string(got[:n]) != plain || err != nil || !c.drained() {
			t.Fatalf("got %q and %v; drained: %v", got[:n], err, c.drained())
		}
		if !c.kernel.batch.deadline.IsZero() {
			held++
		}
	}
}

func TestAChunkThatEndsASilenceIsNotHeld(t *testing.T) {
	c, server := batching(t, time.Hour)
	c.kernel.lastStamp -= int64(time.Hour)
	defer time.AfterFunc(10*time.Second, func() { c.Close() }).Stop()
	_, _ = io.WriteString(server, httpChunk(plainEvent))
	if _, err := c.Read(make([]byte, readBufferSize)); err != nil || !c.drained() {
		t.Errorf("the read gave %v; it returned before the connection was closed: %v", err, c.drained())
	}
}
