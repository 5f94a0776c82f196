package wire

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A segmentCount holds the reads against the kernel's count of segments.
type segmentCount struct {
	// When the two last agreed, the kernel had counted `segments`. The reads since have had `arrivals`
	// different stamps, and `bytes` had the last of those.
	segments, arrivals, bytes uint32
	total                     uint64 // all the bytes ever read
}

func (c *segmentCount) read(n int, newStamp bool) {
	if newStamp {
		c.arrivals, c.bytes = c.arrivals+1, 0
	}
	c.bytes += uint32(n)
	c.total += uint64(n)
}

// merged reports whether more segments have come, since the last call, than the reads account for.
func (s *socket) merged() (merged, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var info unix.TCPInfo
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = syscall.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0) // a failure leaves it zero
	if info.Data_segs_in == 0 {
		return false, false
	}
	c := &s.segments
	merged = info.Data_segs_in-c.segments > c.arrivals+(max(c.bytes, 1)-1)/max(info.Advmss, 1)
	// While a later arrival waits, here or in the kernel, the count holds segments that belong to it. A FIN counts as a byte.
	unread := info.Bytes_received - c.total
	if !s.inbox.holdsLater() && (unread == 0 || unread == 1 && info.State != unix.BPF_TCP_ESTABLISHED) {
		*c = segmentCount{segments: info.Data_segs_in, total: c.total}
	}
	return merged, true
}
