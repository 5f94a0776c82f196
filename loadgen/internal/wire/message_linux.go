package wire

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A message holds the arguments of recvmsg, and what came of the last call.
type message struct {
	header  unix.Msghdr
	vector  unix.Iovec
	control struct {
		unix.Cmsghdr
		unix.Timespec
	}
	n     int
	errno syscall.Errno
	stamp int64
}

// link readies the message, which must not be copied afterwards.
func (m *message) link() {
	m.header.Iov, m.header.Control = &m.vector, (*byte)(unsafe.Pointer(&m.control))
	m.header.SetIovlen(1)
}

// recvmsg takes, or with MSG_PEEK looks at, up to size bytes, and notes the stamp of the last of them.
func (m *message) recvmsg(fd uintptr, size, flags int) {
	m.vector.SetLen(size)
	for m.errno = unix.EINTR; m.errno == unix.EINTR; {
		m.header.SetControllen(int(unsafe.Sizeof(m.control)))
		// The socket does not block, so the scheduler need not hear of the call.
		n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&m.header)), uintptr(flags))
		m.n, m.errno, m.stamp = int(n), errno, 0
	}
	if m.errno == 0 && m.header.Controllen > 0 && m.control.Level == unix.SOL_SOCKET && m.control.Type == unix.SCM_TIMESTAMPNS {
		m.stamp = m.control.Nano()
	}
}

func askForStamps(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
}
