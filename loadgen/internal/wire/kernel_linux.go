package wire

import (
	"errors"
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// socketsPerPoller is the number from which a further core gets a poller.
const socketsPerPoller = 128

// A kernelClock turns connections into sockets whose times the kernel takes, and shares them among its pollers.
type kernelClock struct {
	mu sync.Mutex
	// The kernel starts stamping a little after the first socket asks, and stops with the last, which
	// would leave the first packets of a lone connection without a time. So anchor is a socket that
	// does nothing but keep asking. It is negative once closed.
	anchor  int
	sockets map[*poller]int
}

// newKernelClock returns nil if the kernel will not stamp.
func newKernelClock() *kernelClock {
	anchor, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	k := &kernelClock{anchor: anchor, sockets: map[*poller]int{}}
	if askForStamps(anchor) != nil {
		k.close()
		return nil
	}
	growTable(anchor)
	return k
}

// close leaves the pollers to end with their last sockets.
func (k *kernelClock) close() {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.anchor >= 0 {
		_ = unix.Close(k.anchor)
		k.anchor = -1
	}
}

// adopt takes a connection away from Go's poller, by closing it in favour of a copy. It returns nil if it cannot.
func (k *kernelClock) adopt(c net.Conn) *socket {
	system, ok := c.(syscall.Conn)
	if k == nil || !ok {
		return nil
	}
	fd, err := duplicate(system)
	if err != nil {
		return nil
	}
	now := time.Now()
	s := &socket{fd: fd, clock: clockMap{now, now.UnixNano()}, wake: make(chan struct{}, 1), stampsSends: allowSendStamps(fd) == nil}
	if askForStamps(fd) != nil || k.place(s) != nil {
		_ = unix.Close(fd)
		return nil
	}
	c.Close()
	return s
}

func duplicate(c syscall.Conn) (fd int, err error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(closed, err)
}

// place gives a socket to the poller that has the fewest.
func (k *kernelClock) place(s *socket) (err error) {
	if s.poller, err = k.enter(); err != nil {
		return err
	}
	if err = s.poller.add(s); err != nil {
		k.leave(s.poller)
	}
	return err
}

func (k *kernelClock) enter() (chosen *poller, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for p, n := range k.sockets {
		if chosen == nil || n < k.sockets[chosen] {
			chosen = p
		}
	}
	if chosen == nil || k.sockets[chosen] >= socketsPerPoller && len(k.sockets) < runtime.GOMAXPROCS(0) {
		if chosen, err = startPoller(k); err != nil {
			return nil, err
		}
	}
	k.sockets[chosen]++
	return chosen, nil
}

func (k *kernelClock) leave(p *poller) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sockets[p]--
}

// retire drops a poller that has no socket, and reports whether it did.
func (k *kernelClock) retire(p *poller) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sockets[p] > 0 {
		return false
	}
	delete(k.sockets, p)
	return true
}

// closedByPeer reports whether an idle connection that no poller reads has been closed, or holds bytes that answer no request.
func closedByPeer(c net.Conn) bool {
	system, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	var peeked message
	raw, err := system.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { peeked = recvmsg(int(fd), make([]byte, 1), unix.MSG_PEEK) })
	}
	return err != nil || peeked.errno != unix.EAGAIN
}

// shareSourcePorts has a source address's port chosen when the peer is known. Choosing it at once is slow when
// few are left, and takes it from every other peer.
func shareSourcePorts(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) })
}
