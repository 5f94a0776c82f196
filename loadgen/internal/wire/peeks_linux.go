package wire

import (
	"slices"
	"sync"
	"syscall"
)

// mostPeeks bounds what is kept for one socket. The earliest matter most.
const mostPeeks = 8

// A peekLog holds what the peeker has seen of one socket's unread bytes.
type peekLog struct {
	id int32

	// mu is held across a peek and across a read, so that both count from the same byte.
	mu    sync.Mutex
	list  []peek
	errno syscall.Errno // an error that a peek got, which the kernel will not give again to the read
}

// A peek says that the first so many unread bytes had all come by the time of the stamp.
type peek struct {
	bytes int
	stamp int64
}

func (s *peekLog) reset(id int32) { s.id, s.list, s.errno = id, s.list[:0], 0 }

func (s *peekLog) note(bytes int, stamp int64) {
	if n := len(s.list); n == 0 || n < mostPeeks && bytes > s.list[n-1].bytes {
		s.list = append(s.list, peek{bytes, stamp})
	}
}

// limit shortens a read so that one peek covers all of it.
func (s *peekLog) limit(size int) int {
	if len(s.list) == 0 {
		return size
	}
	return min(size, s.list[0].bytes)
}

// take notes a read of n bytes, within the limit, and returns the earliest stamp that is known for them.
func (s *peekLog) take(n int, stamp int64) int64 {
	if len(s.list) == 0 {
		return stamp
	}
	stamp = min(stamp, s.list[0].stamp)
	for i := range s.list {
		s.list[i].bytes -= n
	}
	if s.list[0].bytes <= 0 {
		s.list = slices.Delete(s.list, 0, 1)
	}
	return stamp
}
