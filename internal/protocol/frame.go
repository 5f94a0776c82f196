package protocol

import (
	"errors"
	"io"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol/provider"
)

// ErrNotAFrame marks an event of the server's own, such as a ping.
var ErrNotAFrame = errors.New("the event is no part of the reply")

var errTrailingData = errors.New("more follows the JSON value")

// A Frame is what one event of a reply says. Its slices are reused for the next frame.
type Frame struct {
	ID, FinishReason []byte
	Ending           provider.Ending
	// Content, Reasoning and Tool hold the frame's new text.
	Content, Reasoning, Tool []byte
	// Running is the server's count of output tokens so far, and TokenIDs the number of ids in this
	// frame. Both are 0 if not given.
	Running, TokenIDs int
	// Summary marks Reasoning that only sums up tokens that are not streamed.
	Summary bool
	// Sealed marks the signature of reasoning, whose text may have been left out.
	Sealed bool
	// Calls marks a frame that ReadCalls needs.
	Calls bool
	// Counted marks a frame that has usage, and Timed one that has the server's own times.
	Counted, Timed bool
	// Unread marks a delta with a string under a name that is not known to mean text.
	Unread       bool
	Failed, Last bool

	// These last from frame to frame, for the whole reply.
	Times    ServerTimes
	Results  Results
	total    Usage
	cacheN   int  // llama.cpp's own count of cached tokens
	uncached int  // the input that Messages neither read from its cache nor wrote to it
	spoken   bool // some frame had text
	pattern  pattern
	// pieceEnd is the finish reason of a transcript's latest piece.
	pieceEnd []byte

	// What a decoder keeps while it reads one frame.
	kind  []byte
	usage Usage
	// spare is the text that a choice has outside its delta, and behind the finish reason that a gateway was given.
	spare, behind []byte
	thought       bool // the object that is being read says that its text is reasoning
	decoder       jx.Decoder
}

// ServerTimes holds the fields in which engines give their own times, as they were written.
type ServerTimes struct{ Timings, Metrics, NVExt, Progress []byte }

// MaxTimingBytes limits a field of the server's own times. A longer one is left out.
const MaxTimingBytes = 4 << 10

// Reset readies the frame for a new reply.
func (f *Frame) Reset() {
	f.Results.reset()
	f.pieceEnd = f.pieceEnd[:0]
	t := &f.Times
	*t = ServerTimes{t.Timings[:0], t.Metrics[:0], t.NVExt[:0], t.Progress[:0]}
	f.total, f.cacheN, f.spoken = noUsage, Absent, false
	f.pattern.reset()
	f.uncached = Absent
}

// Clear readies the frame for the next event of the same reply.
func (f *Frame) Clear() {
	f.ID, f.FinishReason, f.kind, f.behind = f.ID[:0], f.FinishReason[:0], f.kind[:0], f.behind[:0]
	f.Content, f.Reasoning, f.Tool = f.Content[:0], f.Reasoning[:0], f.Tool[:0]
	f.Ending, f.Running, f.TokenIDs, f.usage = 0, 0, 0, noUsage
	f.Summary, f.Counted, f.Failed, f.Last = false, false, false, false
	f.Timed, f.Unread, f.Sealed, f.Calls = false, false, false, false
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
	if err == nil && n >= 0 && n <= MaxCount {
		*to = int(n)
	}
	return err
}
