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

// A kernelSocket reads and writes with recvmsg and sendmsg, which give the kernel's own time for the data.
// Its buffers and its callbacks are made once, so a read allocates nothing.
type kernelSocket struct {
	clock  clockMap
	peeker *peeker
	message

	// The read in progress.
	room     int
	oneByOne bool // it stops where the next segment starts, at the cost of two more system calls

	// When merged was last called, the kernel had counted `segments`. The reads since have had `arrivals`
	// different stamps, and `bytes` had the last of those.
	segments        uint32
	arrivals, bytes int
	lastStamp       int64
	total           uint64 // all the bytes ever read

	gap     time.Duration // between the last two arrivals
	maxHold time.Duration // how long an arrival may wait in the batch
	batch   readBatch

	requestBytes int
	stampsSends  bool

	conn net.Conn
	raw  syscall.RawConn
	seen peekLog
	info unix.TCPInfo

	// These methods are bound once, since binding one allocates.
	receiveFunc, batchFunc func(uintptr) bool
	tcpInfoFunc            func(uintptr)
}

func newKernelSocket(c net.Conn, p *peeker) *kernelSocket {
	raw := rawConn(c)
	if raw == nil {
		return nil
	}
	var receiveErr, sendErr error
	err := raw.Control(func(fd uintptr) { receiveErr, sendErr = askForStamps(int(fd)), allowSendStamps(int(fd)) })
	if err != nil || receiveErr != nil {
		return nil
	}
	now := time.Now()
	k := &kernelSocket{conn: c, raw: raw, clock: clockMap{now, now.UnixNano()}, peeker: p, stampsSends: sendErr == nil}
	k.link()
	k.receiveFunc, k.batchFunc, k.tcpInfoFunc = k.receive, k.receiveBatch, k.tcpInfo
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

// beginRequest has the reads of a stream keep each arrival's own time, until firstTokenIn.
func (k *kernelSocket) beginRequest(requestBytes int, stream bool) {
	k.oneByOne, k.maxHold = stream, 0
	k.requestBytes = requestBytes
	if stream {
		k.peeker.add(k.raw, &k.seen)
	}
}

func (k *kernelSocket) firstTokenIn(maxHold time.Duration) {
	k.maxHold = maxHold
	if k.oneByOne {
		k.oneByOne = false
		k.peeker.remove(k.raw, &k.seen)
	}
}

// receive makes one read, and reports false if there is nothing to read yet.
func (k *kernelSocket) receive(fd uintptr) bool {
	if k.oneByOne {
		k.seen.mu.Lock()
		defer k.seen.mu.Unlock()
		k.receiveOneArrival(fd)
	} else {
		k.recvmsg(fd, k.room, 0)
	}
	if k.errno == 0 && k.n == 0 {
		k.errno = k.seen.errno
	}
	return k.errno != unix.EAGAIN
}

func (k *kernelSocket) receiveOneArrival(fd uintptr) {
	size := k.firstArrival(fd)
	if k.errno != 0 {
		return
	}
	k.recvmsg(fd, k.seen.limit(size), 0)
	if k.errno != 0 {
		return
	}
	// A peek has the stamp of its last byte. If segments came out of order, earlier bytes may be later than that.
	if seen := k.seen.take(k.n, k.stamp); seen < k.stamp {
		k.tcpInfo(fd)
		if k.info.Rcv_ooopack == 0 {
			k.stamp = seen
		}
	}
}

// firstArrival returns how many of the waiting bytes share the first one's stamp. A read has only the
// stamp of its last byte, so one that stops there keeps a time that the next segment would replace.
func (k *kernelSocket) firstArrival(fd uintptr) int {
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
func (k *kernelSocket) read(p []byte) (arrival, error) {
	if len(p) == 0 {
		return arrival{}, nil
	}
	if k.batch.empty() && k.worthBatching() {
		k.fillBatch()
	}
	if !k.batch.empty() {
		return k.batch.take(p)
	}
	k.readInto(p)
	if err := k.raw.Read(k.receiveFunc); err != nil {
		return arrival{}, err
	}
	return k.arrived()
}

func (k *kernelSocket) readInto(p []byte) { k.vector.Base, k.room = &p[0], len(p) }

// arrived accounts for the read that was just made.
func (k *kernelSocket) arrived() (arrival, error) {
	if k.errno != 0 {
		return arrival{}, os.NewSyscallError("read", k.errno)
	} else if k.n == 0 {
		return arrival{}, io.EOF
	}
	k.gap = time.Duration(k.stamp - k.lastStamp)
	k.lastStamp = k.stamp
	if k.gap != 0 || k.stamp == 0 {
		k.arrivals, k.bytes = k.arrivals+1, 0
	}
	k.bytes += k.n
	k.total += uint64(k.n)
	now := time.Now()
	at, stamped := k.toMonotonic(k.stamp, now)
	k.peeker.poll(now)
	return arrival{k.n, at, stamped}, nil
}

func (k *kernelSocket) toMonotonic(stamp int64, now time.Time) (at time.Time, ok bool) {
	if !k.clock.agrees(now, now.UnixNano()) {
		now = time.Now() // a pause between the readings of the two clocks is likelier than a step of the wall clock
	}
	return k.clock.toMonotonic(stamp, now, now.UnixNano())
}

// merged reports whether more segments have come, since the last call, than the reads account for.
func (k *kernelSocket) merged() (merged, known bool) {
	info := &k.info
	if k.raw.Control(k.tcpInfoFunc) != nil || info.Data_segs_in == 0 {
		return false, false
	}
	expected := k.arrivals + (k.bytes-1)/int(max(info.Advmss, 1))
	merged = int(info.Data_segs_in-k.segments) > expected
	// While bytes are unread, the count holds segments that belong to a later read. A FIN counts as a byte.
	if unread := info.Bytes_received - k.total; unread == 0 || unread == 1 && info.State != unix.BPF_TCP_ESTABLISHED {
		k.segments, k.arrivals, k.bytes = info.Data_segs_in, 0, 0
	}
	return merged, true
}

// tcpInfo fills info, or leaves it zero.
func (k *kernelSocket) tcpInfo(fd uintptr) {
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
