package wire

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lookPeriod is about the longest that a first token's time is at risk while the process is reading.
const lookPeriod = 100 * time.Microsecond

// A lookout saves the times of first tokens that are waiting their turn to be read. TCP joins an
// unread segment to the next and keeps only the later stamp, and a busy process can take a whole
// token gap to get round to a socket. So whichever stream is running peeks, now and then, at the
// sockets that await a first token, and notes how many bytes had come by when.
type lookout struct {
	origin time.Time
	next   atomic.Int64 // the time of the next look, since origin

	mu sync.Mutex
	// The kernel starts stamping a little after the first socket asks, and stops with the last, which
	// would leave the first packets of a lone connection without a time. The anchor keeps asking.
	anchor, epoll int // negative once closed
	watched       map[int32]watched
	lastID        int32
	events        [64]unix.EpollEvent
	message       message
	scratch       [16 << 10]byte
	peek          func(uintptr)
}

type watched struct {
	raw  syscall.RawConn
	seen *sightings
}

// newLookout returns nil if the kernel will not stamp.
func newLookout() *lookout {
	anchor, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	l := &lookout{origin: time.Now(), anchor: anchor, watched: map[int32]watched{}}
	if l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil || askForStamps(anchor) != nil {
		l.close()
		return nil
	}
	growTable(anchor)
	l.message.link()
	l.message.vector.Base = &l.scratch[0]
	l.peek = func(fd uintptr) { l.message.recvmsg(fd, len(l.scratch), unix.MSG_PEEK) }
	return l
}

func (l *lookout) close() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, fd := range []*int{&l.anchor, &l.epoll} {
		if *fd >= 0 {
			_ = unix.Close(*fd)
			*fd = -1
		}
	}
}

// add watches a socket. One that cannot be watched is still read, and a merge still shows as a doubt.
func (l *lookout) add(raw syscall.RawConn, seen *sightings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// An id, not the descriptor: a cancelled request's number can be reused before it is removed.
	l.lastID++
	seen.reset(l.lastID)
	l.watched[seen.id] = watched{raw, seen}
	l.control(raw, unix.EPOLL_CTL_ADD, seen.id)
}

func (l *lookout) remove(raw syscall.RawConn, seen *sightings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.watched, seen.id)
	l.control(raw, unix.EPOLL_CTL_DEL, seen.id)
}

func (l *lookout) control(raw syscall.RawConn, op int, id int32) {
	_ = raw.Control(func(fd uintptr) {
		_ = unix.EpollCtl(l.epoll, op, int(fd), &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: id})
	})
}

// look notes what has arrived on the watched sockets, unless that was done a moment ago.
func (l *lookout) look(now time.Time) {
	if l == nil {
		return
	}
	at := now.Sub(l.origin)
	if int64(at) < l.next.Load() || !l.mu.TryLock() {
		return
	}
	defer l.mu.Unlock()
	l.next.Store(int64(at + lookPeriod))
	for more := len(l.watched) > 0; more; {
		ready := l.ready()
		for _, event := range ready {
			if w, ok := l.watched[event.Fd]; ok {
				l.sight(w)
			}
		}
		more = len(ready) == len(l.events)
	}
}

func (l *lookout) ready() []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(l.epoll), uintptr(unsafe.Pointer(&l.events)), uintptr(len(l.events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return l.events[:n]
}

func (l *lookout) sight(w watched) {
	w.seen.mu.Lock()
	defer w.seen.mu.Unlock()
	switch m := &l.message; {
	case w.raw.Control(l.peek) != nil || m.errno == unix.EAGAIN:
	case m.errno != 0:
		w.seen.errno = m.errno
	case m.n > 0 && m.stamp != 0:
		w.seen.note(m.n, m.stamp)
	}
}
