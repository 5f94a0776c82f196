package wire

import (
	"context"
	"net/http"
	"time"
)

// A Transport sends POST requests to one URL. It follows no redirect, asks for no compression, and
// sends a request again only if a reused connection proves to have been closed.
type Transport interface {
	// Prepare does all that can be done for a request before its time comes.
	// An empty traceparent is not sent.
	Prepare(id, traceparent string, body []byte) Prepared
	// With adds a header that differs from request to request.
	With(p Prepared, header Field) Prepared
	// Send returns once the reply's headers are in. Ending ctx ends the reply too.
	Send(ctx context.Context, p Prepared, fresh bool, trace *Trace) (Reply, error)
	// KernelClock reports whether the kernel takes the receive times.
	KernelClock() bool
	Close()
}

// A Prepared is a request that is ready for the Transport that made it.
type Prepared struct {
	id, traceparent string
	bytes           []byte
	large           *largeBody
	size            int
	late            []Field
}

// A Field is one header.
type Field struct{ Name, Value string }

// Size returns the memory that the request holds.
func (p Prepared) Size() int { return p.size }

// A Trace tells how a request got onto the wire.
type Trace struct {
	// Whole says that the reply has no first token, whose time it takes several system calls to guard.
	Whole bool
	// Writing is called once, just before the request is first written.
	Writing func()
	// Freed, if set, may be called on any goroutine, when a large body is let go of before the reply has come.
	Freed func()
	// Sent is when the first byte was written, or zero.
	Sent time.Time
	// Connecting is the time spent on connecting, and on a connection that proved to be closed.
	Connecting time.Duration
	New        bool
	Resent     bool
}

// LongestHold bounds how late a last frame is noticed, if the server then leaves the body open.
const LongestHold = 375 * time.Millisecond

// A Reply is a response whose body is still to be read.
type Reply interface {
	Head() *http.Response
	// Next returns bytes of the body that are valid until the following call, or io.EOF. It returns none
	// for something else that came, such as a ping.
	Next() ([]byte, error)
	// Received returns when the latest bytes arrived, and Stamped whether the kernel says so.
	Received() time.Time
	Stamped() bool
	// Merged reports whether the latest read spanned segments that were sent apart, if that is known.
	Merged() (merged, known bool)
	// Unwatched returns how long bytes may wait to be read even by a process that is on time.
	Unwatched() time.Duration
	// FirstTokenIn ends the reading of segments one by one, which guards the first token's time.
	// With mayHold, a frame that cannot be the body's last may from now on wait up to LongestHold, to be handed on with others.
	FirstTokenIn(mayHold bool)
	Close()
}
