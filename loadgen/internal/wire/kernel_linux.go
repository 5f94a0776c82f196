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
	clock   clockMap
	lookout *lookout
	message

	// The read in progress.
	room  int
	apart bool // it stops where the next segment starts, at the cost of two more system calls

	// Since merged last looked, the reads account for `arrivals` segments. The last of them took `bytes`.
	segments        uint32
	arrivals, bytes int
	lastStamp       int64
	total           uint64 // all the bytes ever read

	gap      time.Duration // between the last two arrivals
	patience time.Duration // how long an arrival may wait in the inbox
	inbox    inbox

	requestBytes int
	stampsSends  bool

	conn            net.Conn
	raw             syscall.RawConn
	receive, gather func(uintptr) bool
	inquire         func(uintptr)
	seen            sightings
	info            unix.TCPInfo
}

func newKernelReader(c net.Conn, l *lookout) *kernelReader {
	raw := rawConn(c)
	if raw == nil {
		return nil
	}
	var optErr, sendErr error
	if err := raw.Control(func(fd uintptr) { optErr, sendErr = askForStamps(int(fd)), allowSendStamps(int(fd)) }); err != nil || optErr != nil {
		return nil
	}
	now := time.Now()
	k := &kernelReader{conn: c, raw: raw, clock: clockMap{now, now.UnixNano()}, lookout: l, stampsSends: sendErr == nil}
	k.link()
	k.receive, k.gather, k.inquire = k.take, k.takeWhilePlain, k.tcpInfo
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

// awaitFirst has the reads keep each arrival's own time, until relax.
func (k *kernelReader) awaitFirst(requestBytes int) {
	k.apart, k.patience, k.requestBytes = true, 0, requestBytes
	k.lookout.add(k.raw, &k.seen)
}

func (k *kernelReader) relax(patience time.Duration) {
	k.patience = patience
	if k.apart {
		k.apart = false
		k.lookout.remove(k.raw, &k.seen)
	}
}

func (k *kernelReader) take(fd uintptr) bool {
	if k.apart {
		k.seen.mu.Lock()
		defer k.seen.mu.Unlock()
		k.takeApart(fd)
	} else {
		k.recvmsg(fd, k.room, 0)
	}
	if k.errno == 0 && k.n == 0 {
		k.errno = k.seen.errno
	}
	return k.errno != unix.EAGAIN
}

func (k *kernelReader) takeApart(fd uintptr) {
	size := k.firstArrival(fd)
	if k.errno != 0 {
		return
	}
	k.recvmsg(fd, k.seen.limit(size), 0)
	if k.errno != 0 {
		return
	}
	// A sighting has the stamp of its last byte, which is no bound on the others if it overtook them.
	if seen := k.seen.take(k.n, k.stamp); seen < k.stamp {
		k.tcpInfo(fd)
		if k.info.Rcv_ooopack == 0 {
			k.stamp = seen
		}
	}
}

// firstArrival returns how many of the waiting bytes share the first one's stamp. A read has only the
// stamp of its last byte, so one that stops there keeps a time that the next segment would replace.
func (k *kernelReader) firstArrival(fd uintptr) int {
	k.recvmsg(fd, k.room, unix.MSG_PEEK)
	last := k.stamp
	waiting := k.n
	if k.errno != 0 || waiting <= 1 {
		return k.room
	}
	k.recvmsg(fd, 1, unix.MSG_PEEK)
	first := k.stamp
	if first == last {
		return waiting
	}
	return max(1, sort.Search(waiting, func(i int) bool {
		k.recvmsg(fd, i+1, unix.MSG_PEEK)
		return k.stamp != first
	}))
}

// read fills p, and returns when the last of its bytes arrived.
func (k *kernelReader) read(p []byte) (arrival, error) {
	if len(p) == 0 {
		return arrival{}, nil
	}
	if k.inbox.empty() && k.worthGathering() {
		k.fillInbox()
	}
	if !k.inbox.empty() {
		return k.inbox.take(p)
	}
	k.aim(p)
	if err := k.raw.Read(k.receive); err != nil {
		return arrival{}, err
	}
	return k.arrived()
}

func (k *kernelReader) aim(p []byte) { k.vector.Base, k.room = &p[0], len(p) }

// arrived accounts for the read that was just made.
func (k *kernelReader) arrived() (arrival, error) {
	if k.errno != 0 {
		return arrival{}, os.NewSyscallError("read", k.errno)
	} else if k.n == 0 {
		return arrival{}, io.EOF
	}
	if k.gap = time.Duration(k.stamp - k.lastStamp); k.gap != 0 || k.stamp == 0 {
		k.arrivals, k.bytes, k.lastStamp = k.arrivals+1, 0, k.stamp
	}
	k.bytes, k.total = k.bytes+k.n, k.total+uint64(k.n)
	now := time.Now()
	at, stamped := k.place(k.stamp, now)
	k.lookout.look(now)
	return arrival{k.n, at, stamped}, nil
}

func (k *kernelReader) place(stamp int64, now time.Time) (at time.Time, ok bool) {
	if !k.clock.agrees(now, now.UnixNano()) {
		now = time.Now() // more likely interrupted between the two clocks than stepped
	}
	return k.clock.place(stamp, now, now.UnixNano())
}

// merged reports whether more segments have come, since the last call, than the reads account for.
func (k *kernelReader) merged() (merged, known bool) {
	info := &k.info
	if k.raw.Control(k.inquire) != nil || info.Data_segs_in == 0 {
		return false, false
	}
	expected := k.arrivals + (k.bytes-1)/int(max(info.Advmss, 1))
	merged = int(info.Data_segs_in-k.segments) > expected
	// While bytes are unread, the count holds segments that a later read must answer for. A FIN counts as a byte.
	if unread := info.Bytes_received - k.total; unread == 0 || unread == 1 && info.State != unix.BPF_TCP_ESTABLISHED {
		k.segments, k.arrivals, k.bytes = info.Data_segs_in, 0, 0
	}
	return merged, true
}

// tcpInfo fills info, or leaves it zero.
func (k *kernelReader) tcpInfo(fd uintptr) {
	k.info = unix.TCPInfo{}
	size := uint32(unsafe.Sizeof(k.info))
	_, _, _ = unix.RawSyscall6(unix.SYS_GETSOCKOPT, fd, unix.IPPROTO_TCP, unix.TCP_INFO,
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
