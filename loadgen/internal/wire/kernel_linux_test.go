package wire

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/internal/stream"
	"github.com/assay/assay/loadgen/record"
)

// open returns a reply, and the server's end of its connection, from which the test writes the body.
func open(t *testing.T, secure, userClock bool) (Reply, net.Conn) {
	return opener(t, secure, userClock)()
}

// opener returns a function that opens replies on one transport.
func opener(t *testing.T, secure, userClock bool) func() (Reply, net.Conn) {
	conns := make(chan net.Conn, 1)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(c, "HTTP/1.1 200 OK\r\n\r\n")
		conns <- c
	}))
	t.Cleanup(s.Close)
	var trust *tls.Config
	if secure {
		s.StartTLS()
		trust = s.Client().Transport.(*http.Transport).TLSClientConfig
	} else {
		s.Start()
	}
	u, _ := url.Parse(s.URL)
	transport := NewHTTP1(&Dialer{URL: u, TLS: trust}, http.Header{}, userClock)
	t.Cleanup(transport.Close)
	return func() (Reply, net.Conn) { return openOn(t, transport, conns) }
}

func openOn(t *testing.T, transport Transport, conns <-chan net.Conn) (Reply, net.Conn) {
	reply, err := transport.Send(t.Context(), transport.Prepare("id", "", nil), false, &Trace{Writing: func() {}})
	if err != nil {
		t.Fatal(err)
	}
	server := <-conns
	t.Cleanup(func() { reply.Close(); server.Close() })
	// With acknowledgements delayed the server may send a segment twice, which counts as a merge.
	if s := socketOf(reply); s != nil {
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	}
	// The kernel starts stamping a little after it is first asked to.
	for start := time.Now(); transport.KernelClock() && !reply.Stamped(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 2*time.Second {
			t.Skip("this kernel does not stamp TCP data")
		}
		readLate(t, reply, server, "a")
	}
	return reply, server
}

func socketOf(reply Reply) *socket { return reply.(*connection).tcp.kernel }

// stall keeps a reply's poller from reading, as in a process that does not run, until its result is called.
func stall(reply Reply) (resume func()) {
	s := socketOf(reply)
	if s == nil {
		return func() {}
	}
	s.poller.mu.Lock()
	return s.poller.mu.Unlock
}

// awaitBytes returns once the kernel holds so many unread bytes of a reply that is stalled.
func awaitBytes(reply Reply, n int) {
	for s := socketOf(reply); s != nil; time.Sleep(time.Millisecond) {
		if unread, _ := unix.IoctlGetInt(s.fd, unix.SIOCINQ); unread >= n {
			return
		}
	}
}

// readLate has the server write each piece, and reads them well afterwards. It returns the times
// just before the last write and just before the read.
func readLate(t *testing.T, reply Reply, server net.Conn, pieces ...string) (written, read time.Time) {
	t.Helper()
	left, resume := 0, stall(reply)
	for _, piece := range pieces {
		written, left = time.Now(), left+len(piece)
		if _, err := io.WriteString(server, piece); err != nil {
			t.Fatal(err)
		}
	}
	awaitBytes(reply, left)
	time.Sleep(20 * time.Millisecond)
	read = time.Now()
	for resume(); left > 0; {
		p, err := reply.Next()
		if err != nil {
			t.Fatal(err)
		}
		left -= len(p)
	}
	return written, read
}

func TestALateReaderGetsTheTimeOfArrival(t *testing.T) {
	for _, secure := range []bool{false, true} {
		reply, server := open(t, secure, false)
		written, read := readLate(t, reply, server, "a")
		if at := reply.Received(); !reply.Stamped() || at.Before(written.Add(-stepTolerance)) || !at.Before(read) {
			t.Errorf("with TLS %v, data that was read after %v has the time %v", secure, read.Sub(written), at.Sub(written))
		}
	}
	reply, server := open(t, false, true)
	if _, read := readLate(t, reply, server, "a"); reply.Stamped() || reply.Received().Before(read) {
		t.Error("the user clock gave a time before the read")
	}
}

func TestMergedSegmentsAreToldFromOne(t *testing.T) {
	for _, secure := range []bool{false, true} {
		reply, server := open(t, secure, false)
		reply.FirstTokenIn(false)
		reply.Merged()
		for _, pieces := range [][]string{{"abc"}, {"a", "b", "c"}, {"abc"}, {string(make([]byte, 1000))}, {"a", "b"}} {
			readLate(t, reply, server, pieces...)
			if merged, known := reply.Merged(); !known || merged != (len(pieces) > 1) {
				t.Errorf("with TLS %v, %d writes give merged %v, known %v", secure, len(pieces), merged, known)
			}
		}
	}
}

func TestASegmentThatCameBeforeTheCountHidesNoLaterMerge(t *testing.T) {
	reply, server := open(t, false, false)
	reply.FirstTokenIn(false)
	reply.Merged()
	resume := stall(reply)
	_, _ = io.WriteString(server, "a")
	awaitBytes(reply, 1)
	reply.Merged()
	resume()
	if _, err := reply.Next(); err != nil {
		t.Fatal(err)
	}
	readLate(t, reply, server, "b", "c")
	if merged, _ := reply.Merged(); !merged {
		t.Error("two segments in one read were taken for one")
	}
}

func TestAMergeThatWaitsInTheInboxIsNotForgotten(t *testing.T) {
	reply, server := open(t, false, false)
	reply.FirstTokenIn(false)
	reply.Merged()
	for _, pieces := range [][]string{{"a"}, {"b", "c"}} {
		resume := stall(reply)
		for _, piece := range pieces {
			_, _ = io.WriteString(server, piece)
		}
		awaitBytes(reply, len(pieces))
		socketOf(reply).ended()
		resume()
	}
	var got []string
	for range 2 {
		p, _ := reply.Next()
		if merged, _ := reply.Merged(); merged {
			got = append(got, string(p))
		}
	}
	if !slices.Contains(got, "bc") {
		t.Errorf("only %q count as merged", got)
	}
}

// A lateReceiver is a reply whose client knows that it is far behind.
type lateReceiver struct{ Reply }

func (lateReceiver) Behind() pace.Lateness { return pace.Lateness{Seen: time.Minute} }
func (lateReceiver) NoteGap(time.Duration) {}

func (w lateReceiver) Merged() bool {
	merged, _ := w.Reply.Merged()
	return merged
}

// The kernel may or may not join segments that wait. Either way, each time is right or in doubt.
func TestALateClientKeepsOrDoubtsEachTime(t *testing.T) {
	const frame = `data: {"choices":[{"text":"a"}]}` + "\n\n"
	for _, secure := range []bool{false, true} {
		reply, server := open(t, secure, false)
		reply.Merged()
		var reader stream.Reader
		completions, _ := protocol.ForAPI(record.Completions)
		reader.Reset(stream.Options{Protocol: completions, Receiver: lateReceiver{reply}})
		start := time.Now()
		var writtenUS []int64 // when each frame's write had returned
		for _, writes := range [][]int{{1, 1}, {3}, {1, 1}} {
			resume := stall(reply)
			for _, frames := range writes {
				time.Sleep(5 * time.Millisecond)
				_, _ = io.WriteString(server, strings.Repeat(frame, frames))
				writtenUS = append(writtenUS, slices.Repeat([]int64{time.Since(start).Microseconds()}, frames)...)
			}
			time.Sleep(20 * time.Millisecond)
			for resume(); reader.Chunks() < len(writtenUS); reply.FirstTokenIn(false) {
				p, err := reply.Next()
				if err != nil {
					t.Fatal(err)
				}
				reader.Feed(p, reply.Received().Sub(start))
			}
		}
		var rec record.Record
		reader.Fill(&rec)
		doubted := map[int]bool{}
		for _, d := range rec.Doubts {
			doubted[d.Chunk] = true
		}
		for i, at := range rec.ChunksUS {
			if late := at > writtenUS[i]+2000; late && !doubted[i] || doubted[i] && i != 0 && i != 5 {
				t.Errorf("with TLS %v, frames written at %v have the times %v and the doubts %v", secure, writtenUS, rec.ChunksUS, rec.Doubts)
			}
		}
		if rec.BatchedChunks != 2 || rec.MergedChunks != len(rec.Doubts) || !doubted[5] {
			t.Errorf("with TLS %v, %d are batched and %d merged, with the doubts %v", secure, rec.BatchedChunks, rec.MergedChunks, rec.Doubts)
		}
	}
}
