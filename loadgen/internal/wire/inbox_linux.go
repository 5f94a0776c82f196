package wire

import (
	"errors"
	"os"
	"time"
)

// An inbox holds arrivals that have been read, and so have their times, and are yet to be decoded.
// With many streams, most of a chunk's cost outside the kernel is in fetching its stream's state back
// into the CPU's cache. Decoding a dozen chunks together pays that once.
type inbox struct {
	bytes        []byte // made at first use
	arrivals     []arrival
	offset, next int // of what was taken out
	deadline     time.Time
	err          error // follows the last arrival
}

const mostArrivals = 16

func (in *inbox) empty() bool { return in.next == len(in.arrivals) && in.err == nil }

// take hands on the oldest arrival, or as much of it as fits.
func (in *inbox) take(p []byte) (a arrival, err error) {
	if in.next == len(in.arrivals) {
		err, in.err = in.err, nil
		return a, err
	}
	left := &in.arrivals[in.next]
	a = *left
	a.n = copy(p, in.bytes[in.offset:][:left.n])
	in.offset += a.n
	left.n -= a.n
	if left.n == 0 {
		in.next++
	}
	return a, nil
}

func (k *kernelReader) drained() bool { return k.inbox.empty() }

// worthGathering reports whether several arrivals are likely within the reader's patience. One
// that ends a silence is never held, so that the silence cannot seem longer than it was.
func (k *kernelReader) worthGathering() bool { return k.gap > 0 && k.gap < k.patience/4 }

// fillInbox reads each arrival as it comes, until one needs attention or has waited long enough.
func (k *kernelReader) fillInbox() {
	in := &k.inbox
	*in = (inbox{bytes: in.bytes[:0], arrivals: in.arrivals[:0]})
	if in.bytes == nil {
		in.bytes, in.arrivals = make([]byte, 0, readBufferSize), make([]arrival, 0, mostArrivals)
	}
	if err := k.raw.Read(k.gather); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		in.err = err
	}
	if !in.deadline.IsZero() {
		_ = k.conn.SetReadDeadline(time.Time{}) // it fails only on a closed connection, as the next read will
	}
}

// takeWhilePlain returns false to wait for more.
func (k *kernelReader) takeWhilePlain(fd uintptr) bool {
	for in := &k.inbox; ; {
		room := in.bytes[len(in.bytes):cap(in.bytes)]
		k.aim(room)
		if !k.take(fd) {
			return false
		}
		a, err := k.arrived()
		in.err = err
		if err != nil {
			return true
		}
		in.bytes, in.arrivals = in.bytes[:len(in.bytes)+a.n], append(in.arrivals, a)
		if len(in.arrivals) == mostArrivals || len(room) < 3*a.n || !k.worthGathering() || !a.stamped || !plainChunk(room[:a.n]) {
			return true
		}
		if len(in.arrivals) == 1 {
			in.deadline = a.at.Add(k.patience)
			_ = k.conn.SetReadDeadline(in.deadline)
		} else if in.deadline.Sub(a.at) < 2*k.gap { // stopping here saves the deadline's waking
			return true
		}
	}
}
