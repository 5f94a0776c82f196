package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A kernelReader reads with recvmsg, which gives the time at which the kernel received the data.
// Its buffers and its callbacks are made once, so a read allocates nothing.
type kernelReader struct {
	raw     syscall.RawConn
	receive func(uintptr) bool
	inquire func(uintptr)
	clock   clockMap

	header  unix.Msghdr
	vector  unix.Iovec
	control struct {
		unix.Cmsghdr
		unix.Timespec
	}
	info  unix.TCPInfo
	n     int
	errno syscall.Errno

	// Since merged last looked, the reads account for `arrivals` segments. The last of them took `bytes`.
	segments        uint32
	arrivals, bytes int
	lastStamp       int64
}

func newKernelReader(c net.Conn) *kernelReader {
	raw := rawConn(c)
	if raw == nil {
		return nil
	}
	var optErr error
	if err := raw.Control(func(fd uintptr) { optErr = askForStamps(int(fd)) }); err != nil || optErr != nil {
		return nil
	}
	now := time.Now()
	k := &kernelReader{raw: raw, clock: clockMap{now, now.UnixNano()}}
	k.header.Iov, k.header.Control = &k.vector, (*byte)(unsafe.Pointer(&k.control))
	k.header.SetIovlen(1)
	k.receive, k.inquire = k.recvmsg, k.tcpInfo
	return k
}

func rawConn(c net.Conn) syscall.RawConn {
	if c, ok := c.(syscall.Conn); ok {
		if raw, err := c.SyscallConn(); err == nil {
			return raw
		}
	}
	return nil
}

func askForStamps(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
}

// holdStamping keeps the kernel stamping. It starts a little after the first socket asks, and stops
// with the last, which would leave the first packets of a lone connection without a time.
func holdStamping() (release func(), ok bool) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return func() {}, false
	}
	return func() { _ = unix.Close(fd) }, askForStamps(fd) == nil
}

func (k *kernelReader) recvmsg(fd uintptr) bool {
	for {
		k.header.SetControllen(int(unsafe.Sizeof(k.control)))
		// The socket does not block, so the scheduler need not hear of the call.
		n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&k.header)), 0)
		if errno != unix.EINTR {
			k.n, k.errno = int(n), errno
			return errno != unix.EAGAIN
		}
	}
}

func (k *kernelReader) read(p []byte) (n int, at time.Time, stamped bool, err error) {
	if len(p) == 0 {
		return 0, at, false, nil
	}
	k.vector.Base = &p[0]
	k.vector.SetLen(len(p))
	switch err := k.raw.Read(k.receive); {
	case err != nil:
		return 0, at, false, err
	case k.errno != 0:
		return 0, at, false, os.NewSyscallError("read", k.errno)
	case k.n == 0:
		return 0, at, false, io.EOF
	}
	var stamp int64
	if k.header.Controllen > 0 && k.control.Level == unix.SOL_SOCKET && k.control.Type == unix.SCM_TIMESTAMPNS {
		stamp = k.control.Nano()
	}
	if stamp != k.lastStamp || stamp == 0 {
		k.arrivals, k.bytes, k.lastStamp = k.arrivals+1, 0, stamp
	}
	k.bytes += k.n
	now := time.Now()
	if !k.clock.agrees(now, now.UnixNano()) {
		now = time.Now() // more likely interrupted between the two clocks than stepped
	}
	at, stamped = k.clock.place(stamp, now, now.UnixNano())
	return k.n, at, stamped, nil
}

// merged reports whether more segments have come, since the last call, than the reads account for.
func (k *kernelReader) merged() (merged, known bool) {
	info := &k.info
	if k.raw.Control(k.inquire) != nil || k.errno != 0 || info.Data_segs_in == 0 {
		return false, false
	}
	expected := k.arrivals + (k.bytes-1)/int(max(info.Advmss, 1))
	merged = int(info.Data_segs_in-k.segments) > expected
	k.segments, k.arrivals, k.bytes = info.Data_segs_in, 0, 0
	return merged, true
}

func (k *kernelReader) tcpInfo(fd uintptr) {
	size := uint32(unsafe.Sizeof(k.info))
	_, _, k.errno = unix.RawSyscall6(unix.SYS_GETSOCKOPT, fd, unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(&k.info)), uintptr(unsafe.Pointer(&size)), 0)
}

// closedByPeer reports whether an idle connection has been closed, or holds bytes that answer no request.
func closedByPeer(c net.Conn) bool {
	raw := rawConn(c)
	if raw == nil {
		return false
	}
	var peekErr error
	err := raw.Control(func(fd uintptr) {
		var b [1]byte
		_, _, peekErr = unix.Recvfrom(int(fd), b[:], unix.MSG_PEEK|unix.MSG_DONTWAIT)
	})
	return err != nil || peekErr != unix.EAGAIN
}
