package wire

import (
	"io"
	"os"
	"sort"
	"time"

	"golang.org/x/sys/unix"
)

// With many streams, much of a chunk's cost outside the kernel is in fetching its stream's state back into
// the CPU's cache. So chunks that have their times are held for this long, and then decoded together.
const hold = LongestHold - reviewPeriod

// ready is how a poller tells of events. It returns the gap before a chunk that it read, or 0, and whether
// what the socket's goroutine awaits has come.
func (s *socket) ready(events uint32) (gap time.Duration, due bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hungUp = s.hungUp || events&(unix.EPOLLRDHUP|unix.EPOLLHUP) != 0
	before := s.lastStamp
	due = events&unix.EPOLLIN != 0 && s.receive() && s.awaitsData
	if s.streaming {
		gap = time.Duration(s.lastStamp - before)
	}
	return gap, due || s.awaitsRoom && events&(unix.EPOLLOUT|unix.EPOLLHUP) != 0
}

func (s *socket) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rouse()
}

// endHold hands on what a stream that has fallen silent still holds.
func (s *socket) endHold(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.awaitsData && !s.inbox.empty() && time.Duration(now.UnixNano()-s.heldSince).Abs() >= hold {
		s.rouse()
	}
}

// receive moves what the kernel has into the inbox, and reports whether that is due to be decoded.
// A read that does not fill its room has taken everything, so a chunk costs one system call.
func (s *socket) receive() (due bool) {
	defer s.inbox.release()
	for more := true; more && s.err == nil; {
		room := s.inbox.room()
		if s.unread = len(room) == 0; s.unread {
			return true
		}
		var m message
		if s.oneByOne {
			m, more = s.receiveOne(room)
		} else {
			m, more = recvmsg(s.fd, room, 0), false
		}
		switch {
		case m.errno == unix.EAGAIN:
			return due
		case m.errno != 0:
			s.err = os.NewSyscallError("read", m.errno)
		case m.n == 0:
			s.err = io.EOF
		default:
			due = !s.keep(m, room) || due
			more = more || m.n == len(room) || s.hungUp
		}
	}
	return due || s.err != nil
}

// keep adds a read to the inbox, and reports whether it may be held. One that ends a silence
// may not, so that the silence cannot seem longer than it was.
func (s *socket) keep(m message, room []byte) (held bool) {
	gap := time.Duration(m.stamp - s.lastStamp)
	s.lastStamp = m.stamp
	s.segments.read(m.n, gap != 0 || m.stamp == 0)
	if s.inbox.empty() {
		s.heldSince = m.stamp
	}
	at, stamped := s.toMonotonic(m.stamp)
	s.inbox.add(arrival{m.n, at, stamped})
	return s.mayHold && stamped && gap > 0 && gap < hold/4 && time.Duration(m.stamp-s.heldSince)+gap < hold &&
		len(room) >= 3*m.n && isMidStreamEvent(room[:m.n])
}

// receiveOne reads the waiting bytes that share the first one's stamp, and reports whether more wait. A read
// has only the stamp of its last byte, so one that stops there keeps a time that the next segment would replace.
func (s *socket) receiveOne(room []byte) (_ message, more bool) {
	all := recvmsg(s.fd, room, unix.MSG_PEEK)
	if all.n == 0 {
		return all, false
	}
	size := all.n
	if first := recvmsg(s.fd, room[:1], unix.MSG_PEEK).stamp; first != all.stamp {
		size = max(1, sort.Search(all.n, func(i int) bool { return recvmsg(s.fd, room[:i+1], unix.MSG_PEEK).stamp != first }))
	}
	return recvmsg(s.fd, room[:size], 0), size < all.n
}

func (s *socket) toMonotonic(stamp int64) (at time.Time, ok bool) {
	now := time.Now()
	if !s.clock.agrees(now, now.UnixNano()) {
		now = time.Now() // a pause between the readings of the two clocks is likelier than a step of the wall clock
	}
	return s.clock.toMonotonic(stamp, now, now.UnixNano())
}
