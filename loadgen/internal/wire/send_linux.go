package wire

import (
	"encoding/binary"
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel stamps a write when its last byte leaves. That is also the first byte's time only for a
// request that leaves in one burst, as one of this size does on a new connection.
const longestStampedRequest = 8 << 10

// allowSendStamps has the kernel report a stamp without a copy of the packet. Each write must still ask.
func allowSendStamps(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPING, unix.SOF_TIMESTAMPING_OPT_TSONLY)
}

// stampRequest is the control message that asks for the time at which TCP hands a write to the device.
var stampRequest = func() []byte {
	b := make([]byte, unix.CmsgSpace(4))
	h := (*unix.Cmsghdr)(unsafe.Pointer(&b[0]))
	h.Level, h.Type = unix.SOL_SOCKET, unix.SO_TIMESTAMPING
	h.SetLen(unix.CmsgLen(4))
	binary.NativeEndian.PutUint32(b[unix.CmsgLen(0):], unix.SOF_TIMESTAMPING_TX_SCHED)
	return b
}()

// writeStamped writes as much of a request's start as the kernel can stamp, which may be nothing, and returns
// when that left. If no stamp comes during the call, it returns the given time. It never blocks.
func (k *kernelSocket) writeStamped(p []byte, before time.Time) (n int, at time.Time, err error) {
	if !k.stampsSends {
		return 0, before, nil
	}
	var stamp int64
	_ = k.raw.Control(func(fd uintptr) { // on a closed connection, the caller's own write says so
		// Drop any stamp of an earlier write. With the send buffer full, Go's poller would take it for an error.
		k.sendStamp(fd)
		if k.requestBytes <= longestStampedRequest {
			n, err = unix.SendmsgN(int(fd), p, stampRequest, nil, unix.MSG_NOSIGNAL)
			stamp = k.sendStamp(fd)
		}
	})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) || errors.Is(err, unix.EINVAL) {
		return 0, before, nil
	} else if err != nil {
		return 0, before, os.NewSyscallError("write", err)
	}
	if at, stamped := k.toMonotonic(stamp, time.Now()); stamped && at.After(before) {
		return n, at, nil
	}
	return n, before, nil
}

// sendStamp empties the queue of stamps, and returns the first, or 0. Each device on the way adds one.
func (k *kernelSocket) sendStamp(fd uintptr) (first int64) {
	for k.recvmsg(fd, 0, unix.MSG_ERRQUEUE); k.stamp != 0; k.recvmsg(fd, 0, unix.MSG_ERRQUEUE) {
		if first == 0 {
			first = k.stamp
		}
	}
	return first
}
