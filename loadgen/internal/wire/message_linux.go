package wire

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A message is what came of one call of recvmsg.
type message struct {
	n     int
	errno syscall.Errno
	stamp int64 // of the last byte, on the wall clock, or 0
}

// recvmsg takes, or with MSG_PEEK looks at, as many bytes as fit in p.
func recvmsg(fd int, p []byte, flags int) message {
	var control struct {
		unix.Cmsghdr
		unix.Timespec
	}
	vector := unix.Iovec{Base: unsafe.SliceData(p)}
	vector.SetLen(len(p))
	header := unix.Msghdr{Iov: &vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&control))}
	header.SetControllen(int(unsafe.Sizeof(control)))
	// The socket does not block, so no signal interrupts the call and the scheduler need not hear of it.
	n, _, errno := syscall.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&header)), uintptr(flags))
	if errno != 0 {
		return message{errno: errno}
	}
	m := message{n: int(n)}
	if header.Controllen > 0 && control.Level == unix.SOL_SOCKET && control.Type == unix.SCM_TIMESTAMPNS {
		m.stamp = control.Nano()
	}
	return m
}

func askForStamps(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
}
