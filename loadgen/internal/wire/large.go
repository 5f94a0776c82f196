package wire

import "time"

// LargeBytes is the size from which a body is not copied, and is let go of while its reply is awaited.
const LargeBytes = 256 << 10

// A largeBody is written after the headers. A nil one stands for a body that lies with them.
type largeBody struct {
	bytes   []byte
	dropped bool
}

// held reports whether the body can still be written.
func (b *largeBody) held() bool { return b == nil || !b.dropped }

// dropAt frees a body that has been written, unless its result is called first.
func (b *largeBody) dropAt(at time.Time, freed func()) (keep func()) {
	timer := time.AfterFunc(time.Until(at), func() {
		b.bytes = nil
		if freed != nil {
			freed()
		}
	})
	return func() { b.dropped = !timer.Stop() }
}
