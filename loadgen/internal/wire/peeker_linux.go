package wire

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// peekPeriod is about the longest that a first token's time is at risk while the process is reading.
const peekPeriod = 100 * time.Microsecond

// A peeker saves the times of first tokens that are waiting their turn to be read. TCP joins an
// unread segment to the next and keeps only the later stamp, and a busy process can take a whole
// token gap to get round to a socket. So whichever stream is running peeks, now and then, at the
// sockets that await a first token, and notes how many bytes had come by when.
type peeker struct {
	origin time.Time
	next   atomic.Int64 // the time of the next poll, since origin

	mu sync.Mutex
	// The kernel starts stamping a little after the first socket asks, and stops with the last, which
	// would leave the first packets of a lone connection without a time. So anchor is a socket that
	// does nothing but keep asking.
	anchor, epoll int // negative once closed
	watched       map[int32]watched
	lastID        int32
	events        [64]unix.EpollEvent
	message       message
	scratch       [16 << 10]byte
	peekFunc      func(uintptr)
}

type watched struct {
	raw  syscall.RawConn
	seen *peekLog
}

// newPeeker returns nil if the kernel will not stamp.
func newPeeker() *peeker {
	anchor, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	p := &peeker{origin: time.Now(), anchor: anchor, watched: map[int32]watched{}}
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil || askForStamps(anchor) != nil {
		p.close()
		return nil
	}
	growTable(anchor)
	p.message.link()
	p.message.vector.Base = &p.scratch[0]
	p.peekFunc = func(fd uintptr) { p.message.recvmsg(fd, len(p.scratch), unix.MSG_PEEK) }
	return p
}

func (p *peeker) close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, fd := range []*int{&p.anchor, &p.epoll} {
		if *fd >= 0 {
			_ = unix.Close(*fd)
			*fd = -1
		}
	}
}

// add watches a socket. One that cannot be watched is still read, and a merge still shows as a doubt.
func (p *peeker) add(raw syscall.RawConn, seen *peekLog) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The key is an id, since the descriptor of a cancelled request can be reused before it is removed.
	p.lastID++
	seen.reset(p.lastID)
	p.watched[seen.id] = watched{raw, seen}
	p.control(raw, unix.EPOLL_CTL_ADD, seen.id)
}

func (p *peeker) remove(raw syscall.RawConn, seen *peekLog) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.watched, seen.id)
	p.control(raw, unix.EPOLL_CTL_DEL, seen.id)
}

func (p *peeker) control(raw syscall.RawConn, op int, id int32) {
	_ = raw.Control(func(fd uintptr) {
		_ = unix.EpollCtl(p.epoll, op, int(fd), &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: id})
	})
}

// poll notes what has arrived on the watched sockets, unless that was done a moment ago.
func (p *peeker) poll(now time.Time) {
	if p == nil {
		return
	}
	at := now.Sub(p.origin)
	if int64(at) < p.next.Load() || !p.mu.TryLock() {
		return
	}
	defer p.mu.Unlock()
	p.next.Store(int64(at + peekPeriod))
	for more := len(p.watched) > 0; more; {
		ready := p.ready()
		for _, event := range ready {
			if w, ok := p.watched[event.Fd]; ok {
				p.peekAt(w)
			}
		}
		more = len(ready) == len(p.events)
	}
}

func (p *peeker) ready() []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return p.events[:n]
}

func (p *peeker) peekAt(w watched) {
	w.seen.mu.Lock()
	defer w.seen.mu.Unlock()
	m := &p.message
	switch {
	case w.raw.Control(p.peekFunc) != nil || m.errno == unix.EAGAIN:
	case m.errno != 0:
		w.seen.errno = m.errno
	case m.n > 0 && m.stamp != 0:
		w.seen.note(m.n, m.stamp)
	}
}
