package stream

import "time"

// Due says what a reply may still have to say.
type Due int

// What may still come.
const (
	Answer Due = iota // there is no finish reason yet
	Usage
	// FinalUsage may follow counts that came with the text, and often has more detail.
	FinalUsage
	Nothing
)

// closing follows a reply to its end, which is its finish reason and its usage, whatever the stream does next.
type closing struct {
	// at is the time of the latest frame that had text, the finish reason or usage.
	at time.Duration
	// counted is set once any usage has come, and settled if the latest cannot be a running count.
	finished, counted, settled bool
	// added is set if a frame said more when nothing was due.
	added bool
}

func (c *closing) add(at time.Duration, text, finish, usage bool) {
	if !text && !finish && !usage {
		return
	}
	c.at, c.added = at, c.added || c.closed()
	if text || usage {
		c.settled = !text && (c.finished || !c.counted || !finish)
	}
	c.finished, c.counted = c.finished || finish, c.counted || usage
}

func (c *closing) closed() bool { return c.finished && c.settled }

// SaidAllAtOnce reports whether the reply had its finish reason and its usage, and no text, usage or times after them.
func (r *Reader) SaidAllAtOnce() bool {
	return r.closing.closed() && !r.closing.added && r.serverTiming == ""
}

// Due returns what is still to come, and the time of the latest frame that was a part of the answer.
func (r *Reader) Due() (Due, time.Duration) {
	switch c := &r.closing; {
	case !c.finished:
		return Answer, c.at
	case c.settled:
		return Nothing, c.at
	case c.counted:
		return FinalUsage, c.at
	default:
		return Usage, c.at
	}
}

// Whole reports whether the answer came to its end. Some gateways never give a finish reason. There the
// last frame must have come, after either the final usage or all the tokens that were asked for.
func (r *Reader) Whole() bool {
	if r.Finished() || !r.done || r.Chunks() == 0 {
		return r.Finished()
	}
	asked := r.options.AskedTokens
	return r.closing.settled || asked > 0 && max(r.Chunks(), r.frame.Usage().Output) >= asked
}
