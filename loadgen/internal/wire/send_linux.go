package wire

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel stamps a write when its last byte leaves. That is also the first byte's time only for a
// request that leaves in one burst, as one of this size does on a new connection.
const longestStampedRequest = 8 << 10

// allowSendStamps has the kernel report a stamp without a copy of the packet. Each write must still ask.
func allowSendStamps(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPING, unix.SOF_TIMESTAMPING_OPT_TSONLY)
}

// sendStamped writes, and asks for the time at which TCP hands that to the device. The call is short, and telling
// the scheduler of it would wake a thread.
func sendStamped(fd int, p []byte) (n int, errno syscall.Errno) {
	var control struct {
		unix.Cmsghdr
		flags uint32
	}
	control.Level, control.Type, control.flags = unix.SOL_SOCKET, unix.SO_TIMESTAMPING, unix.SOF_TIMESTAMPING_TX_SCHED
	control.SetLen(unix.CmsgLen(4))
	vector := unix.Iovec{Base: unsafe.SliceData(p)}
	vector.SetLen(len(p))
	header := unix.Msghdr{Iov: &vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&control))}
	header.SetControllen(int(unsafe.Sizeof(control)))
	sent, _, errno := syscall.RawSyscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&header)), unix.MSG_NOSIGNAL)
	return int(sent), errno
}

// writeStamped writes as much of a request's start as the kernel can stamp, which may be nothing, and returns
// when that left. If no stamp comes during the call, it returns the given time. It never blocks.
func (s *socket) writeStamped(p []byte, before time.Time) (n int, at time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stampsSends || s.requestBytes > longestStampedRequest || s.fd < 0 {
		return 0, before, nil
	}
	s.sendStamp() // drops any stamp of an earlier write
	n, errno := sendStamped(s.fd, p)
	if errno == unix.EAGAIN || errno == unix.EINVAL {
		return 0, before, nil
	} else if errno != 0 {
		return 0, before, os.NewSyscallError("write", errno)
	}
	if at, stamped := s.toMonotonic(s.sendStamp()); stamped && at.After(before) {
		return n, at, nil
	}
	return n, before, nil
}

// sendStamp empties the queue of stamps, and returns the first, or 0. Each device on the way adds one.
func (s *socket) sendStamp() int64 {
	first := recvmsg(s.fd, nil, unix.MSG_ERRQUEUE).stamp
	for next := first; next != 0; {
		next = recvmsg(s.fd, nil, unix.MSG_ERRQUEUE).stamp
	}
	return first
}
