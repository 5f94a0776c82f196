package wire

import (
	"io"
	"net"
	"os"
	"sort"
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
	info unix.TCPInfo

	// The read in progress: what it may take, and what came of the last call.
	room, waiting, n int
	apart            bool
	errno            syscall.Errno
	stamp            int64
	more             bool // it may have left bytes behind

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
	k.receive, k.inquire = k.take, k.tcpInfo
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

// recvmsg takes, or with MSG_PEEK looks at, up to size bytes, and notes the stamp of the last of them.
func (k *kernelReader) recvmsg(fd uintptr, size, flags int) {
	k.vector.SetLen(size)
	for k.errno = unix.EINTR; k.errno == unix.EINTR; {
		k.header.SetControllen(int(unsafe.Sizeof(k.control)))
		// The socket does not block, so the scheduler need not hear of the call.
		n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&k.header)), uintptr(flags))
		k.n, k.errno, k.stamp = int(n), errno, 0
	}
	if k.errno == 0 && k.header.Controllen > 0 && k.control.Level == unix.SOL_SOCKET && k.control.Type == unix.SCM_TIMESTAMPNS {
		k.stamp = k.control.Nano()
	}
}

func (k *kernelReader) take(fd uintptr) bool {
	size := k.room
	if k.apart {
		if size = k.firstArrival(fd); k.errno != 0 {
			return k.errno != unix.EAGAIN
		}
	}
	k.recvmsg(fd, size, 0)
	k.more = k.n == k.room || size < k.waiting
	return k.errno != unix.EAGAIN
}

// firstArrival returns how many of the waiting bytes share the first one's stamp. A read has only the
// stamp of its last byte, so one that stops there keeps a time that the next segment would replace.
func (k *kernelReader) firstArrival(fd uintptr) int {
	k.recvmsg(fd, k.room, unix.MSG_PEEK)
	last := k.stamp
	if k.waiting = k.n; k.errno != 0 || k.n <= 1 {
		return k.room
	}
	k.recvmsg(fd, 1, unix.MSG_PEEK)
	first := k.stamp
	if first == last {
		return k.waiting
	}
	return max(1, sort.Search(k.waiting, func(i int) bool {
		k.recvmsg(fd, i+1, unix.MSG_PEEK)
		return k.stamp != first
	}))
}

// read fills p. With apart, it leaves for the next read what arrived later than the first byte.
func (k *kernelReader) read(p []byte, apart bool) (n int, at time.Time, stamped bool, err error) {
	if len(p) == 0 {
		return 0, at, false, nil
	}
	k.vector.Base, k.room, k.apart, k.waiting = &p[0], len(p), apart, 0
	switch err := k.raw.Read(k.receive); {
	case err != nil:
		return 0, at, false, err
	case k.errno != 0:
		return 0, at, false, os.NewSyscallError("read", k.errno)
	case k.n == 0:
		return 0, at, false, io.EOF
	}
	if k.stamp != k.lastStamp || k.stamp == 0 {
		k.arrivals, k.bytes, k.lastStamp = k.arrivals+1, 0, k.stamp
	}
	k.bytes += k.n
	now := time.Now()
	if !k.clock.agrees(now, now.UnixNano()) {
		now = time.Now() // more likely interrupted between the two clocks than stepped
	}
	at, stamped = k.clock.place(k.stamp, now, now.UnixNano())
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
	if !k.more { // otherwise the count holds segments that the next read must answer for
		k.segments, k.arrivals, k.bytes = info.Data_segs_in, 0, 0
	}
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
