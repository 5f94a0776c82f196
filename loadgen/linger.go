package loadgen

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/assay/assay/loadgen/internal/stream"
)

// leastLinger is the wait for a stream's end below which it counts as a part of the request.
const leastLinger = time.Millisecond

// After lateEndsInARow streams that stayed open for lateEnd, users go on as soon as their answer is whole.
// With a prompt server they do not, since the next request would then need another connection.
const (
	lateEnd        = 5 * time.Millisecond
	lateEndsInARow = 3
)

func (c *Client) noteEnd(late bool) {
	if late {
		c.lateEnds.Add(1)
	} else {
		c.lateEnds.Store(0)
	}
}

// release frees what the request holds. A stream that its user has left is first read to its end in the
// background, for as long as the watchdog allows, which keeps its connection and shows whether ends are still late.
func (e *exchange) release() {
	if !e.left {
		e.watchdog.end()
		return
	}
	e.leftOpen.Go(func() {
		defer e.watchdog.end()
		defer e.reply.Close()
		var err error
		for err == nil {
			_, err = e.reply.Next()
		}
		if errors.Is(err, io.EOF) && e.reply.Received().Sub(e.ended) < lateEnd {
			e.client.noteEnd(false)
		}
	})
}

// A wait is the state of a reply for which the watchdog was last set. Pings do not change it.
type wait struct {
	due   stream.Due
	since time.Duration
	done  bool
}

// awaitEnd gives a stream whose answer has ended only as long as what is still due may take.
func (e *exchange) awaitEnd(before wait) wait {
	w := wait{done: e.reader.Done()}
	w.due, w.since = e.reader.Due()
	if w == before {
		return w
	}
	if w.due == stream.Nothing {
		e.land()
		e.client.usageMissed.Store(false)
	}
	switch {
	case w.done:
		e.watchdog.linger(lingerForEnd)
	case w.due == stream.Nothing:
		e.watchdog.linger(lingerForNothing)
	case w.due == stream.FinalUsage, e.client.usageMissed.Load():
		e.watchdog.linger(lingerForFinalUsage)
	default:
		e.watchdog.linger(lingerForUsage)
	}
	return w
}

// noteUsageMissed spares later requests the long wait for usage that did not come.
func (e *exchange) noteUsageMissed(ctx context.Context) {
	if due, _ := e.reader.Due(); due == stream.Usage && !e.reader.Done() && errors.Is(context.Cause(ctx), errLingering) {
		e.client.usageMissed.Store(true)
	}
}
