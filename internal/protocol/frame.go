package protocol

import (
	"errors"
	"io"
	"math"

	"github.com/go-faster/jx"
)

// Absent stands for a count that the server does not give.
const Absent = -1

// Usage is the server's count of tokens. Input includes Cached, and Output includes Reasoning.
type Usage struct{ Input, Output, Cached, Reasoning int }

var noUsage = Usage{Absent, Absent, Absent, Absent}

// An Ending is what a finish reason means. It is zero for one that is not known.
type Ending int

// The ways in which an answer ends.
const (
	Stopped         Ending = iota + 1 // by the model's end token
	Capped                            // by the length cap
	StoppedOrCapped                   // only the token count can tell
	Aborted                           // by a failure of the server's
)

// ErrNotAFrame marks an event of the server's own, such as a ping.
var ErrNotAFrame = errors.New("the event is no part of the reply")

var errTrailingData = errors.New("more follows the JSON value")

// A Frame is what one event of a reply says. Its slices are reused for the next frame.
type Frame struct {
	ID, FinishReason []byte
	Ending           Ending
	// Content, Reasoning and Tool hold the frame's new text.
	Content, Reasoning, Tool []byte
	// Running is the server's count of output tokens so far, and TokenIDs the number of ids in this
	// frame. Both are 0 if not given.
	Running, TokenIDs int
	// Summary marks Reasoning that only sums up tokens that are not streamed.
	Summary      bool
	Failed, Last bool

	// These last from frame to frame, for the whole reply.
	Times  ServerTimes
	total  Usage
	cacheN int // llama.cpp's own count of cached tokens

	// What a decoder keeps while it reads one frame.
	kind    []byte
	usage   Usage
	decoder jx.Decoder
}

// ServerTimes holds the fields in which engines give their own times, as they were written.
type ServerTimes struct{ Timings, Metrics, NVExt, Progress []byte }

// MaxTimingBytes limits a field of the server's own times. A longer one is left out.
const MaxTimingBytes = 4 << 10

// Reset readies the frame for a new reply.
func (f *Frame) Reset() {
	t := &f.Times
	*t = ServerTimes{t.Timings[:0], t.Metrics[:0], t.NVExt[:0], t.Progress[:0]}
	f.total, f.cacheN = noUsage, Absent
}

// Clear readies the frame for the next event of the same reply.
func (f *Frame) Clear() {
	f.ID, f.FinishReason, f.kind = f.ID[:0], f.FinishReason[:0], f.kind[:0]
	f.Content, f.Reasoning, f.Tool = f.Content[:0], f.Reasoning[:0], f.Tool[:0]
	f.Ending, f.Running, f.TokenIDs, f.usage = 0, 0, 0, noUsage
	f.Summary, f.Failed, f.Last = false, false, false
}

// Usage returns the counts that the reply has given so far.
func (f *Frame) Usage() Usage {
	u := f.total
	if u.Cached == Absent {
		u.Cached = f.cacheN
	}
	return u
}

// object reads data, which must be one JSON object, field by field.
func (f *Frame) object(data []byte, field func(*jx.Decoder, []byte) error) error {
	f.decoder.ResetBytes(data)
	if err := f.decoder.ObjBytes(field); err != nil {
		return err
	}
	if !errors.Is(f.decoder.Skip(), io.EOF) {
		return errTrailingData
	}
	return nil
}

// The readers below skip a value of another type, such as null.

func (f *Frame) appendContent(d *jx.Decoder) error { return appendString(d, &f.Content) }

func fields(d *jx.Decoder, field func(*jx.Decoder, []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(field)
}

func elements(d *jx.Decoder, element func(*jx.Decoder) error) error {
	if d.Next() != jx.Array {
		return d.Skip()
	}
	return d.Arr(element)
}

func oneField(d *jx.Decoder, name string, value func(*jx.Decoder) error) error {
	return fields(d, func(d *jx.Decoder, key []byte) error {
		if string(key) != name {
			return d.Skip()
		}
		return value(d)
	})
}

func setString(d *jx.Decoder, to *[]byte) error {
	*to = (*to)[:0]
	return appendString(d, to)
}

func appendString(d *jx.Decoder, to *[]byte) (err error) {
	if d.Next() != jx.String {
		return d.Skip()
	}
	*to, err = d.StrAppend(*to)
	return err
}

func count(d *jx.Decoder, to *int) error {
	if d.Next() != jx.Number {
		return d.Skip()
	}
	n, err := d.Float64()
	if err == nil && n >= 0 && n <= math.MaxInt32 {
		*to = int(n)
	}
	return err
}
