package wire

import (
	"slices"
	"sync"
	"syscall"
)

// mostSightings bounds what is kept for one socket. The earliest matter most.
const mostSightings = 8

// sightings are what the lookout has seen of one socket's unread bytes.
type sightings struct {
	id int32

	// mu is held across a peek and across a read, so that both count from the same byte.
	mu    sync.Mutex
	list  []sighting
	errno syscall.Errno // the kernel tells of an error once, and the lookout was the one to hear
}

// A sighting says that the first so many unread bytes had all come by the time of the stamp.
type sighting struct {
	bytes int
	stamp int64
}

func (s *sightings) reset(id int32) { s.id, s.list, s.errno = id, s.list[:0], 0 }

func (s *sightings) note(bytes int, stamp int64) {
	if n := len(s.list); n == 0 || n < mostSightings && bytes > s.list[n-1].bytes {
		s.list = append(s.list, sighting{bytes, stamp})
	}
}

// limit shortens a read so that one sighting covers all of it.
func (s *sightings) limit(size int) int {
	if len(s.list) == 0 {
		return size
	}
	return min(size, s.list[0].bytes)
}

// take notes a read of n bytes, within the limit, and returns the earliest stamp that is known for them.
func (s *sightings) take(n int, stamp int64) int64 {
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
