package wire

import (
	"errors"
	"os"
	"time"
)

// A readBatch holds arrivals that have been read, and so have their times, and are yet to be decoded.
// With many streams, most of a chunk's cost outside the kernel is in fetching its stream's state back
// into the CPU's cache. Decoding a dozen chunks together pays that once.
type readBatch struct {
	bytes        []byte // made at first use
	arrivals     []arrival
	offset, next int // the first byte, and the first arrival, not yet handed on
	deadline     time.Time
	err          error // follows the last arrival
}

const mostArrivals = 16

func (b *readBatch) empty() bool { return b.next == len(b.arrivals) && b.err == nil }

// take hands on the oldest arrival, or as much of it as fits.
func (b *readBatch) take(p []byte) (a arrival, err error) {
	if b.next == len(b.arrivals) {
		err, b.err = b.err, nil
		return a, err
	}
	left := &b.arrivals[b.next]
	a = *left
	a.n = copy(p, b.bytes[b.offset:][:left.n])
	b.offset += a.n
	left.n -= a.n
	if left.n == 0 {
		b.next++
	}
	return a, nil
}

func (k *kernelSocket) drained() bool { return k.batch.empty() }

// worthBatching reports whether several arrivals are likely within maxHold. One
// that ends a silence is never held, so that the silence cannot seem longer than it was.
func (k *kernelSocket) worthBatching() bool { return k.gap > 0 && k.gap < k.maxHold/4 }

// fillBatch reads each arrival as it comes, until one needs attention or has waited long enough.
func (k *kernelSocket) fillBatch() {
	b := &k.batch
	*b = readBatch{bytes: b.bytes[:0], arrivals: b.arrivals[:0]}
	if b.bytes == nil {
		b.bytes, b.arrivals = make([]byte, 0, readBufferSize), make([]arrival, 0, mostArrivals)
	}
	if err := k.raw.Read(k.batchFunc); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		b.err = err
	}
	if !b.deadline.IsZero() {
		_ = k.conn.SetReadDeadline(time.Time{}) // it fails only on a closed connection, as the next read will
	}
}

// receiveBatch adds arrivals to the batch. It returns false to wait for more, and true to have them decoded.
func (k *kernelSocket) receiveBatch(fd uintptr) bool {
	b := &k.batch
	for {
		room := b.bytes[len(b.bytes):cap(b.bytes)]
		k.readInto(room)
		if !k.receive(fd) {
			return false
		}
		a, err := k.arrived()
		b.err = err
		if err != nil {
			return true
		}
		b.bytes, b.arrivals = b.bytes[:len(b.bytes)+a.n], append(b.arrivals, a)
		full := len(b.arrivals) == mostArrivals || len(room) < 3*a.n
		if full || !k.worthBatching() || !a.stamped || !isMidStreamEvent(room[:a.n]) {
			return true
		}
		if len(b.arrivals) == 1 {
			b.deadline = a.at.Add(k.maxHold)
			_ = k.conn.SetReadDeadline(b.deadline)
		} else if b.deadline.Sub(a.at) < 2*k.gap { // the deadline is near, and stopping now saves being woken for it
			return true
		}
	}
}
