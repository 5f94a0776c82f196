package wire

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/base/pace"
)

const (
	// overdue is about the longest that a chunk's time is at risk while requests are at work.
	overdue = 250 * time.Microsecond
	// mostLooks bounds how long a poller goes on reading before it wakes the requests that are due.
	mostLooks = 3
	// reviewPeriod is the time between a poller's looks at all of its sockets, and at its own load.
	reviewPeriod = 125 * time.Millisecond

	// nap is how often a busy poller reads. Waking for each chunk costs more than reading it, and the kernel has
	// already taken its time.
	nap = time.Millisecond
	// Below this many chunks a second the core has time to spare. Above it, napping is safe unless many gaps between a
	// stream's chunks are so short that two could merge.
	leastRateToNap = 30_000
	quickGap       = 4 * nap
	mostQuickShare = 0.1
)

// A poller reads its sockets as soon as anything arrives, whatever their requests are doing. TCP joins an
// unread segment to the next and keeps only the later stamp, so it is the read that saves a chunk's time.
// Pollers share nothing while they read.
type poller struct {
	owner   *kernelClock
	last    atomic.Int64 // when the sockets were last read, since epoch
	napping atomic.Bool

	mu            sync.Mutex
	epoll         int       // negative once the poller has ended
	bell          int       // an event of the poller's own, with which a stand-in calls it
	due           []*socket // whose requests are to be woken
	sockets       []*socket
	vacant        []int32
	chunks, quick int // since the last review
	events        [128]unix.EpollEvent
}

// bellPlace tells the bell's events from those of the sockets.
const bellPlace = -1

func startPoller(owner *kernelClock) (_ *poller, err error) {
	p := &poller{owner: owner, bell: -1}
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err == nil {
		p.bell, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	}
	if err == nil {
		err = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, p.bell, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: bellPlace})
	}
	if err != nil {
		p.close()
		return nil, err
	}
	go p.keepReviewing()
	return p, nil
}

func (p *poller) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = unix.Close(p.epoll), unix.Close(p.bell)
	p.epoll, p.bell = -1, -1
}

func (p *poller) add(s *socket) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.vacant) == 0 {
		p.vacant, p.sockets = append(p.vacant, int32(len(p.sockets))), append(p.sockets, nil)
	}
	s.place = p.vacant[len(p.vacant)-1]
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: s.place}
	err := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, s.fd, &event)
	if err == nil {
		p.sockets[s.place], p.vacant = s, p.vacant[:len(p.vacant)-1]
	}
	return err
}

func (p *poller) remove(s *socket, fd int) {
	p.mu.Lock()
	_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil) // closing would not do it while a new process has a copy
	p.sockets[s.place], p.vacant = nil, append(p.vacant, s.place)
	p.mu.Unlock()
	p.owner.leave(p)
}

// keepReviewing ends the poller once it finds no socket left.
func (p *poller) keepReviewing() {
	ctx, stop := context.WithCancel(context.Background())
	var reading sync.WaitGroup
	reading.Go(func() { p.keepReading(ctx) })
	timer := pace.New(ctx)
	for from := time.Now(); timer.Until(from.Add(reviewPeriod)) && !p.owner.retire(p); {
		from = p.review(from)
	}
	stop()
	reading.Wait()
	p.close()
}

// keepReading also naps if it has no descriptor to wait on.
func (p *poller) keepReading(ctx context.Context) {
	timer := sync.OnceValue(func() pace.Timer { return pace.New(ctx) })
	for ctx.Err() == nil {
		if !p.napping.Load() {
			p.readAsTheyCome(ctx)
		}
		from := time.Now()
		p.read()
		timer().Until(from.Add(nap))
	}
}

// readAsTheyCome waits in Go's own poller, until napping pays. It does so on a copy of the descriptor, since for
// as long as Go has one, each arrival wakes a thread.
func (p *poller) readAsTheyCome(ctx context.Context) {
	fd, err := unix.FcntlInt(uintptr(p.epoll), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	_ = unix.SetNonblock(fd, true) // without which Go does not poll it
	file := os.NewFile(uintptr(fd), "epoll")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	raw, _ := file.SyscallConn() // the file is not nil
	_ = raw.Read(func(uintptr) bool {
		p.read()
		return p.napping.Load()
	})
}

func (p *poller) read() {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A server writes to many streams in a row, and looking again costs far less than being woken again.
	for look := 0; p.readReady() > 0 && look < mostLooks && !p.napping.Load(); {
		look++
	}
	for _, s := range p.due {
		s.resume()
	}
	clear(p.due)
	p.due = p.due[:0]
}

// standIn reads for a poller that may be waiting its turn behind the caller. It wakes no request. Go looks at
// timers and sockets only when nothing is ready to run, so requests that woke each other would make a start late.
func (p *poller) standIn() {
	if time.Since(epoch)-time.Duration(p.last.Load()) > overdue && p.mu.TryLock() {
		defer p.mu.Unlock()
		p.readForPoller()
	}
}

func (p *poller) readForPoller() {
	p.readReady()
	if len(p.due) > 0 && !p.napping.Load() {
		p.ring()
	}
}

func (p *poller) ring() {
	one := uint64(1)
	_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, uintptr(p.bell), uintptr(unsafe.Pointer(&one)), unsafe.Sizeof(one))
}

func (p *poller) readReady() (events int) {
	for n := len(p.events); n == len(p.events); {
		n = p.poll()
		events += n
		for _, event := range p.events[:n] {
			if event.Fd != bellPlace {
				p.readOne(p.sockets[event.Fd], event.Events)
			}
		}
	}
	p.last.Store(int64(time.Since(epoch)))
	return events
}

func (p *poller) readOne(s *socket, events uint32) {
	gap, due := s.ready(events)
	if due {
		p.due = append(p.due, s)
	}
	if gap > 0 {
		p.chunks++
		if gap < quickGap {
			p.quick++
		}
	}
}

func (p *poller) poll() int {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (p *poller) review(from time.Time) (now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now = time.Now()
	for _, s := range p.sockets {
		if s != nil {
			s.endHold(now)
		}
	}
	p.napping.Store(napPays(p.chunks, p.quick, now.Sub(from)))
	if len(p.due) > 0 { // a stand-in may have left them to a nap that is not to be
		p.ring()
	}
	p.chunks, p.quick = 0, 0
	return now
}

func napPays(chunks, quick int, period time.Duration) bool {
	return float64(chunks) >= leastRateToNap*period.Seconds() && float64(quick) <= mostQuickShare*float64(chunks)
}
