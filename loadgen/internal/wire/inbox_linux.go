package wire

import (
	"encoding/binary"
	"sync"
	"time"
)

const (
	inboxBytes = 4 << 10
	// Each arrival's bytes follow its time, its size, and whether the kernel gave that time.
	labelBytes = 8 + 2 + 1
)

var inboxBuffers = sync.Pool{New: func() any { return new([inboxBytes]byte) }}

// epoch lets a time be kept in eight bytes.
var epoch = time.Now()

// An inbox holds arrivals that have been read, and so have their times, and are yet to be decoded.
// An empty one has no buffer.
type inbox struct {
	buffer     []byte // not the array, whose check for nil would fetch its start into the cache
	start, end uint16 // of the arrivals
	taken      uint16 // the bytes of the first one that have been handed on
}

func (b *inbox) empty() bool { return b.start == b.end }

// room returns the place for the next arrival's bytes.
func (b *inbox) room() []byte {
	if b.buffer == nil {
		b.buffer = inboxBuffers.Get().(*[inboxBytes]byte)[:]
	}
	return b.buffer[min(b.end+labelBytes, inboxBytes):]
}

// add keeps an arrival that was read into the room.
func (b *inbox) add(a arrival) {
	label := b.buffer[b.end:][:labelBytes]
	binary.NativeEndian.PutUint64(label, uint64(a.at.Sub(epoch)))
	binary.NativeEndian.PutUint16(label[8:], uint16(a.n))
	label[10] = 0
	if a.stamped {
		label[10] = 1
	}
	b.end += labelBytes + uint16(a.n)
}

// take hands on the oldest arrival, or as much of it as fits.
func (b *inbox) take(p []byte) arrival {
	label := b.buffer[b.start:]
	size := binary.NativeEndian.Uint16(label[8:])
	a := arrival{copy(p, label[labelBytes:][b.taken:size]), epoch.Add(time.Duration(binary.NativeEndian.Uint64(label))), label[10] == 1}
	if b.taken += uint16(a.n); b.taken == size {
		b.start, b.taken = b.start+labelBytes+size, 0
		b.release()
	}
	return a
}

// release gives up the buffer if it holds nothing.
func (b *inbox) release() {
	if b.empty() && b.buffer != nil {
		inboxBuffers.Put((*[inboxBytes]byte)(b.buffer))
		*b = inbox{}
	}
}

// holdsLater reports whether an arrival waits of which nothing has been handed on.
func (b *inbox) holdsLater() bool {
	return !b.empty() && (b.taken == 0 || b.start+labelBytes+binary.NativeEndian.Uint16(b.buffer[b.start+8:]) < b.end)
}
