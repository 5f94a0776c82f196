package wire

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A socket is a TCP connection that a poller reads. One goroutine at a time takes what has arrived,
// and writes; any may close it.
type socket struct {
	mu    sync.Mutex // shared with the poller alone
	fd    int        // negative once closed
	inbox inbox
	err   error // follows the last arrival

	oneByOne  bool // a read stops where the next segment starts, at the cost of two more system calls
	streaming bool // the first token is in
	mayHold   bool
	hungUp    bool // the peer's end is among what there is to read
	unread    bool // the inbox was full, and no event will tell of the rest
	// The goroutine waits on wake, for something to take or for room to write.
	awaitsData, awaitsRoom bool

	lastStamp int64
	heldSince int64 // the stamp of the inbox's first arrival
	segments  segmentCount
	clock     clockMap

	wake         chan struct{}
	poller       *poller
	place        int32 // among the poller's sockets
	stampsSends  bool
	requestBytes int
}

// beginRequest has the reads of a stream keep each arrival's own time, until firstTokenIn.
func (s *socket) beginRequest(requestBytes int, stream bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oneByOne, s.streaming, s.mayHold, s.requestBytes = stream, false, false, requestBytes
}

func (s *socket) firstTokenIn(mayHold bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oneByOne, s.streaming, s.mayHold = false, true, mayHold
}

// read fills p from one arrival.
func (s *socket) read(p []byte) (arrival, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.inbox.empty() {
		if s.err != nil {
			return arrival{}, s.err
		}
		s.awaitsData = !s.unread
		s.wait()
		if s.unread {
			s.receive()
		}
	}
	return s.inbox.take(p), nil
}

// wait lets the other sockets be read, and returns once what the caller awaits, if anything, has come.
func (s *socket) wait() {
	waits := s.awaitsData || s.awaitsRoom
	s.mu.Unlock()
	defer s.mu.Lock()
	s.poller.standIn()
	if waits {
		<-s.wake
	}
}

// rouse ends a wait, if there is one.
func (s *socket) rouse() {
	if s.awaitsData || s.awaitsRoom {
		s.awaitsData, s.awaitsRoom = false, false
		s.wake <- struct{}{}
	}
}

// longestWrite keeps a large body from holding up the reads of the other sockets.
const longestWrite = 128 << 10

func (s *socket) Write(p []byte) (written int, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for written < len(p) {
		if s.fd < 0 {
			return written, net.ErrClosed
		}
		n, err := unix.SendmsgN(s.fd, p[written:min(written+longestWrite, len(p))], nil, nil, unix.MSG_NOSIGNAL)
		if s.awaitsRoom = errors.Is(err, unix.EAGAIN); err != nil && !s.awaitsRoom {
			return written, os.NewSyscallError("write", err)
		}
		if written += n; written < len(p) {
			s.wait()
		}
	}
	return written, nil
}

// Close leaves what has arrived to be taken.
func (s *socket) Close() error {
	s.mu.Lock()
	fd := s.fd
	if s.fd = -1; s.err == nil {
		s.err, s.unread = net.ErrClosed, false
	}
	s.rouse()
	s.mu.Unlock()
	if fd < 0 {
		return net.ErrClosed
	}
	s.poller.remove(s, fd)
	return unix.Close(fd)
}

// waiting reports whether bytes wait to be taken.
func (s *socket) waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.inbox.empty()
}

// ended reads what has come by now, and reports whether the connection has ended.
func (s *socket) ended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receive()
	return s.err != nil || s.hungUp
}

// unwatched is how long an arrival may wait for a poller that is on time.
func (s *socket) unwatched() time.Duration {
	if s.poller.napping.Load() {
		return nap
	}
	return 0
}
