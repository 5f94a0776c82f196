package stream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

// A stream is cut where it passes either of two limits, each a base plus an allowance for every
// token that was asked for.
const (
	baseBytes, bytesPerToken   = 16 << 20, 2 << 10
	baseChunks, chunksPerToken = 8192, 4
)

// headBytes is how much of a body that is not a stream is kept for the error message.
const headBytes = 16 << 10

// A Failure is a fault in the stream, with the server's message if it gave one.
type Failure struct {
	Status  record.Status
	Message string
}

// Options describe the request that a stream answers.
type Options struct {
	Protocol    *protocol.Protocol
	AskedTokens int
	// Asked is zero unless the reply is of vectors or scores.
	Asked    protocol.Asked
	KeepText bool
	// Labelled is set where the reply's Content-Type says that it is an event stream.
	Labelled bool
	Receiver Receiver
}

// A Reader gathers one reply. It can be reused after Reset.
type Reader struct {
	options Options
	events  eventSplitter
	frame   protocol.Frame
	timing  timing

	bytes, frames int
	head          []byte // the start of a body that may be no stream, or all of one that is not meant to be
	opening       byte   // the first byte that is not white space
	done          bool
	dimensions    int
	gathered      time.Duration // when the latest bytes of a reply that is not streamed came

	id, finish string
	ending     provider.Ending
	tokenIDs   int
	sizes      []int // bytes of text in each chunk
	running    []int // the server's running count of tokens at each chunk
	chars      int
	calls      bool
	blanks     int // the first chunks, which held only white space
	unread     int // frames that made no chunk, and may have held text all the same
	textBytes  int
	thoughts   thoughts
	sealed     bool // some reasoning was signed
	text       []byte
	callFrames [][]byte // kept with the text
	closing    closing

	progressUS   int64 // when the first prompt_progress came, or 0
	serverTiming string
}

// thoughts describes the chunks that held reasoning alone.
type thoughts struct {
	chunks, bytes int
	end           int  // the index after the last of them
	summary       bool // the server called them a summary
}

// Reset readies the reader for a new reply, keeping its buffers.
func (r *Reader) Reset(o Options) {
	room := min(o.AskedTokens+1, baseChunks)
	if cap(r.sizes) < room {
		r.sizes, r.running = make([]int, 0, room), make([]int, 0, room)
	}
	r.events.reset()
	r.frame.Reset()
	r.frame.Results.Keep = o.KeepText
	*r = Reader{
		options: o, events: r.events, frame: r.frame,
		head: r.head[:0], sizes: r.sizes[:0], running: r.running[:0], text: r.text[:0],
		timing: timing{receiver: o.Receiver, chunks: make([]int64, 0, room), answer: untimed, finish: untimed},
	}
}

// Chunks returns the number of token-bearing chunks so far.
func (r *Reader) Chunks() int { return len(r.sizes) }

// Finished reports whether the finish reason has come.
func (r *Reader) Finished() bool { return r.finish != "" }

// Done reports whether the server has said that no more frames will come.
func (r *Reader) Done() bool { return r.done }

// Text returns the answer, without reasoning, if it was to be kept.
func (r *Reader) Text() string { return string(r.text) }

// Capped reports whether the length cap ended the answer. Some servers call a call that it cut a call.
func (r *Reader) Capped() bool {
	output, asked := r.frame.Usage().Output, r.options.AskedTokens
	return r.ending == provider.Capped || asked > 0 && output >= asked
}

// Feed takes the next bytes of the body, which arrived at the given time after the request was sent.
// None at all stand for something that came on the connection, and is no part of the body.
func (r *Reader) Feed(p []byte, at time.Duration) *Failure {
	if len(p) == 0 {
		r.timing.trail(at)
		return nil
	}
	if !r.options.Protocol.Streams {
		return r.gather(p, at)
	}
	r.bytes += len(p)
	if r.bytes > baseBytes+bytesPerToken*r.options.AskedTokens {
		return &Failure{record.TooLarge, "the stream is longer than 16 MiB plus 2 KiB for each token asked"}
	}
	if r.frames == 0 && r.isJSONOrMarkup(p) {
		if len(r.head) == headBytes {
			return r.notStream()
		}
		return nil
	}
	for len(p) > 0 && !r.done {
		rest, complete, err := r.events.next(p)
		if err != nil {
			return &Failure{record.TooLarge, err.Error()}
		}
		if complete {
			if failure := r.event(at); failure != nil {
				return failure
			}
		} else if string(p) != "\n" { // which only completes a CR
			r.timing.trail(at)
		}
		p = rest
	}
	if len(p) > 0 {
		r.afterEnd(p)
	}
	return nil
}

// isJSONOrMarkup tells those from events by the body's first byte, and keeps its start for the message.
func (r *Reader) isJSONOrMarkup(p []byte) bool {
	if r.opening == 0 {
		p = bytes.TrimLeft(p, " \t\r\n\x00")
		if len(p) > 0 {
			r.opening = p[0]
		}
	}
	foreign := r.opening == '{' || r.opening == '[' || r.opening == '<'
	if foreign || !r.options.Labelled {
		r.head = append(r.head, p[:min(len(p), headBytes-len(r.head))]...)
	}
	return foreign
}

func (r *Reader) notStream() *Failure {
	message := protocol.ErrorMessage(r.head)
	switch {
	case message != "":
	case bytes.Contains(r.head, []byte(`"choices"`)) || bytes.Contains(r.head, []byte(`"output"`)) || bytes.Contains(r.head, []byte(`"stop_reason"`)):
		message = "a whole answer in JSON"
	default:
		message = string(bytes.TrimSpace(r.head))
	}
	return &Failure{record.NotStream, "the reply is not an event stream: " + message}
}

func (r *Reader) event(at time.Duration) *Failure {
	name, data := r.events.name, bytes.TrimSpace(r.events.data)
	r.frames++
	switch {
	case string(name) == "error":
		return &Failure{record.ErrorFrame, protocol.ErrorText(data)}
	case len(data) == 0:
		r.timing.trail(at)
		return nil
	}
	r.frame.Clear()
	if err := r.options.Protocol.Decode(&r.frame, name, data); err != nil || r.frame.Failed {
		r.timing.trail(at)
		return badFrame(data, err)
	}
	r.keepCalls(data)
	return r.apply(at)
}

func (r *Reader) keepCalls(frame []byte) {
	r.calls = r.calls || r.frame.Calls
	if r.frame.Calls && r.options.KeepText {
		r.callFrames = append(r.callFrames, bytes.Clone(frame))
	}
}

// badFrame words a frame that could not be decoded, or else the error that it holds.
func badFrame(data []byte, err error) *Failure {
	switch {
	case errors.Is(err, protocol.ErrNotAFrame):
		return nil
	case err != nil:
		return &Failure{record.BadStream, "a frame is not a JSON object: " + err.Error()}
	}
	return &Failure{record.ErrorFrame, protocol.ErrorText(data)}
}

// apply adds the current frame to the reply.
func (r *Reader) apply(at time.Duration) *Failure {
	f := &r.frame
	if r.id == "" && len(f.ID) > 0 {
		r.id = string(f.ID)
	}
	r.tokenIDs += f.TokenIDs
	r.done, r.sealed = f.Last, r.sealed || f.Sealed
	if len(f.Times.Progress) > 0 && r.progressUS == 0 {
		r.progressUS = microseconds(at)
	}

	size := len(f.Content) + len(f.Reasoning) + len(f.Tool)
	finishes := len(f.FinishReason) > 0 && (!r.Finished() || f.Ending == provider.Aborted)
	r.closing.added = r.closing.added || f.Timed && r.closing.closed()
	r.closing.add(at, size > 0, finishes, f.Counted)
	switch {
	case size > 0 && r.Chunks() >= baseChunks+chunksPerToken*r.options.AskedTokens:
		return &Failure{record.TooLarge, fmt.Sprintf("the stream went on past %d chunks, with %d tokens asked", r.Chunks(), r.options.AskedTokens)}
	case size > 0:
		running := f.Running
		if running == 0 && f.TokenIDs > 0 {
			running = r.tokenIDs
		}
		if r.blanks == r.Chunks() && isBlank(f) {
			r.blanks++
		}
		r.sizes, r.running = append(r.sizes, size), append(r.running, running)
		r.textBytes += size
		if size == len(f.Reasoning) {
			t := &r.thoughts
			*t = thoughts{t.chunks + 1, t.bytes + size, r.Chunks(), t.summary || f.Summary}
		}
		r.addText()
		r.timing.chunk(at, size > len(f.Reasoning), finishes || r.Finished())
	case finishes:
		r.timing.finished(at)
	default:
		if f.Unread {
			r.unread++
		}
		r.timing.other(at)
	}
	if finishes {
		return r.noteFinish()
	}
	return nil
}

// isBlank reports whether a frame shows its reader nothing.
func isBlank(f *protocol.Frame) bool {
	visible := func(c rune) bool { return !unicode.IsSpace(c) && !unicode.In(c, unicode.Cc, unicode.Cf) }
	return !bytes.ContainsFunc(f.Content, visible) && !bytes.ContainsFunc(f.Reasoning, visible) && len(f.Tool) == 0
}

func (r *Reader) addText() {
	f := &r.frame
	r.chars += utf8.RuneCount(f.Content) + utf8.RuneCount(f.Reasoning) + utf8.RuneCount(f.Tool)
	if r.options.KeepText {
		r.text = append(r.text, f.Content...)
	}
}

func (r *Reader) noteFinish() *Failure {
	r.finish, r.ending = string(r.frame.FinishReason), r.frame.Ending
	if r.ending == provider.Aborted {
		return &Failure{record.ErrorFrame, "the server ended the answer with the reason " + r.finish}
	}
	return nil
}

// End is called when the body ends as HTTP says that it should.
func (r *Reader) End(at time.Duration) *Failure {
	if !r.options.Protocol.Streams {
		return r.whole()
	}
	if !r.done && r.events.flush() {
		// An event without its blank line counts if it is whole; if not, the stream was cut in it.
		if failure := r.event(at); failure != nil && failure.Status != record.BadStream {
			return failure
		}
	}
	switch {
	case r.Whole():
		return nil
	case r.frames == 0 && len(r.head) > 0:
		return r.notStream()
	case r.frames == 0:
		return &Failure{record.EmptyAnswer, "the reply has no frames"}
	}
	return &Failure{record.CutStream, fmt.Sprintf("the stream ended after %d chunks with no finish reason", r.Chunks())}
}

// Fill writes what was gathered into rec. It fails a finished stream that had no output.
func (r *Reader) Fill(rec *record.Record) *Failure {
	rec.ReplyID, rec.FinishReason, rec.OutputChars = r.id, r.finish, r.chars
	rec.BlankChunks, rec.ToolCalls = r.blanks, protocol.ReadCalls(r.callFrames)
	rec.ToolCallCount = len(rec.ToolCalls)
	r.timing.fill(rec)
	if !r.options.Protocol.Streams {
		return r.fillWhole(rec)
	}
	if !r.Finished() && r.Whole() {
		rec.FinishUS = new(rec.ChunksUS[r.Chunks()-1])
	}
	usage := r.audit()
	r.fillCounts(rec, usage)
	r.fillServerTimes(rec)
	if !r.Finished() || r.Chunks() > 0 {
		return nil
	}
	return r.failIfEmpty(usage.Output)
}

// failIfEmpty judges a finished answer that has no text, by its count of tokens.
func (r *Reader) failIfEmpty(output int) *Failure {
	// Tokens that the length cap cut off before any had text, such as half a character or hidden reasoning, are an answer.
	// So is the transcript of audio in which nothing is said.
	if r.ended(provider.Capped, output) && output > 0 || r.options.Protocol.Transcribes {
		return nil
	}
	return &Failure{record.EmptyAnswer, "the answer is empty; its finish reason is " + cmp.Or(r.finish, "missing")}
}
