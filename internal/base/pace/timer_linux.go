package pace

import (
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/base/network"
)

// New returns the most exact Timer that the system has. It is released when ctx is done.
func New(ctx context.Context) Timer {
	if network.IsFake(ctx) {
		return Portable(ctx)
	}
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return Portable(ctx)
	}
	file := os.NewFile(uintptr(fd), "timerfd")
	context.AfterFunc(ctx, func() { file.Close() })
	raw, err := file.SyscallConn()
	if err != nil {
		return Portable(ctx)
	}
	t := &timerfd{ctx: ctx, raw: raw}
	t.step = t.armOrWake
	return t
}

// A timerfd wakes through Go's poller, in the same queue as the sockets, and without the poller's
// rounding of time-outs to milliseconds.
type timerfd struct {
	ctx   context.Context
	raw   syscall.RawConn
	step  func(uintptr) bool
	due   time.Time
	armed bool
	err   error
}

func (t *timerfd) Until(due time.Time) bool {
	t.due, t.armed = due, false
	if err := t.raw.Read(t.step); err != nil || t.err != nil {
		return Sleep(t.ctx, time.Until(due))
	}
	return t.ctx.Err() == nil
}

// armOrWake never reads the descriptor: arming it again clears it.
func (t *timerfd) armOrWake(fd uintptr) bool {
	left := time.Until(t.due)
	if t.armed && left <= 0 {
		return true
	}
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(max(int64(left), 1))}
	t.armed, t.err = true, unix.TimerfdSettime(int(fd), 0, &spec, nil)
	return t.err != nil
}

func (*timerfd) Slack() time.Duration { return 0 }
