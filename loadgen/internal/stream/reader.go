package stream

import (
	"bytes"
	"fmt"
	"time"
	"unicode/utf8"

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
	AskedTokens int
	KeepText    bool
	// Labelled is set where the reply's Content-Type says that it is an event stream.
	Labelled bool
	Witness  Witness
}

// A Reader gathers one reply. It can be reused after Reset.
type Reader struct {
	options Options
	events  eventSplitter
	frame   frame
	repeat  repeat
	timing  timing

	bytes, frames int
	head          []byte
	opening       byte // the first byte that is not white space
	done          bool

	id, finish string
	usage      usage
	cacheN     int
	tokenIDs   int
	sizes      []int // bytes of text in each chunk
	running    []int // the server's running count of tokens at each chunk
	chars      int
	reasoned   bool
	text       []byte
}

// Reset readies the reader for a new reply, keeping its buffers.
func (r *Reader) Reset(o Options) {
	room := min(o.AskedTokens+1, baseChunks)
	if cap(r.sizes) < room {
		r.sizes, r.running = make([]int, 0, room), make([]int, 0, room)
	}
	r.events.reset()
	r.frame.server.reset()
	*r = Reader{
		options: o, events: r.events, frame: r.frame, repeat: repeat{last: r.repeat.last[:0]}, usage: noUsage, cacheN: absent,
		head: r.head[:0], sizes: r.sizes[:0], running: r.running[:0], text: r.text[:0],
		timing: timing{witness: o.Witness, chunks: make([]int64, 0, room), answer: absent, finish: absent},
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

// Feed takes the next bytes of the body, which arrived at the given time after the request was sent.
func (r *Reader) Feed(p []byte, at time.Duration) *Failure {
	r.bytes += len(p)
	if r.bytes > baseBytes+bytesPerToken*r.options.AskedTokens {
		return &Failure{record.TooLarge, "the stream is longer than 16 MiB plus 2 KiB for each token asked"}
	}
	if r.frames == 0 && r.sniff(p) {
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
		p = rest
		if complete {
			if failure := r.event(at); failure != nil {
				return failure
			}
		}
	}
	if len(p) > 0 {
		r.afterEnd(p)
	}
	return nil
}

// sniff keeps the start of the body, and reports whether it is JSON or markup rather than events.
func (r *Reader) sniff(p []byte) bool {
	if r.opening == 0 {
		if p = bytes.TrimLeft(p, " \t\r\n\x00"); len(p) > 0 {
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
	message := findMessage(r.head, 3)
	switch {
	case message != "":
	case bytes.Contains(r.head, []byte(`"choices"`)) || bytes.Contains(r.head, []byte(`"output"`)):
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
		return &Failure{record.ErrorFrame, ErrorMessage(data)}
	case len(data) == 0:
		return nil
	case string(data) == "[DONE]":
		r.done = true
		r.timing.other(at)
		return nil
	}
	f := &r.frame
	if r.repeat.recognise(data, f) {
		return r.apply(f, at)
	}
	r.repeat.forget()
	if err := f.decode(data); err != nil {
		if len(name) > 0 && string(name) != "message" && !bytes.HasPrefix(name, []byte("response.")) {
			return nil // an event of the server's own, such as a ping
		}
		return &Failure{record.BadStream, "a frame is not a JSON object: " + err.Error()}
	}
	if f.failed {
		return &Failure{record.ErrorFrame, ErrorMessage(data)}
	}
	r.repeat.learn(data, f)
	return r.apply(f, at)
}

func (r *Reader) apply(f *frame, at time.Duration) *Failure {
	if r.id == "" && len(f.id) > 0 {
		r.id = string(f.id)
	}
	if f.usage.input > 0 || f.usage.output > 0 { // Ollama sends zeros ahead of the real usage
		r.usage = f.usage
	}
	r.cacheN = max(r.cacheN, f.cacheN)
	r.tokenIDs += max(f.tokenIDs, 0)
	r.done = f.last
	if s := &f.server; len(s.progress) > 0 && s.progressUS == 0 {
		s.progressUS = microseconds(at)
	}

	size := len(f.content) + len(f.reasoning) + len(f.tool)
	finishes := len(f.finish) > 0 && r.finish == ""
	if size > 0 {
		if len(r.sizes) >= baseChunks+chunksPerToken*r.options.AskedTokens {
			return &Failure{record.TooLarge, fmt.Sprintf("the stream went on past %d chunks, with %d tokens asked",
				len(r.sizes), r.options.AskedTokens)}
		}
		r.chunk(f, size)
		r.timing.chunk(at, size > len(f.reasoning), finishes || r.Finished())
	} else if finishes {
		r.timing.finished(at)
	} else {
		r.timing.other(at)
	}
	if finishes {
		switch r.finish = string(f.finish); r.finish {
		case "abort", "error", "failed", "cancelled":
			return &Failure{record.ErrorFrame, "the server ended the answer with the reason " + r.finish}
		}
	}
	return nil
}

func (r *Reader) chunk(f *frame, size int) {
	running := max(f.usage.output, f.predicted)
	if running <= 0 && f.tokenIDs > 0 {
		running = r.tokenIDs
	}
	r.sizes, r.running = append(r.sizes, size), append(r.running, running)
	r.chars += utf8.RuneCount(f.content) + utf8.RuneCount(f.reasoning) + utf8.RuneCount(f.tool)
	r.reasoned = r.reasoned || len(f.reasoning) > 0 && !f.summary
	if r.options.KeepText {
		r.text = append(r.text, f.content...)
	}
}

// End is called when the body ends as HTTP says that it should.
func (r *Reader) End(at time.Duration) *Failure {
	if !r.done && r.events.flush() {
		// An event without its blank line counts if it is whole; if not, the stream was cut in it.
		if failure := r.event(at); failure != nil && failure.Status != record.BadStream {
			return failure
		}
	}
	switch {
	case r.Finished():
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
	r.timing.fill(rec)
	r.fillCounts(rec)
	r.frame.server.fill(rec)
	if !r.Finished() || r.Chunks() > 0 {
		return nil
	}
	// Tokens that the length cap cut off before any had text, such as half a character, are an answer.
	capped := r.finish == "length" || r.finish == "incomplete" || r.finish == "completed" && r.reachedCap()
	if capped && r.usage.output > 0 {
		return nil
	}
	return &Failure{record.EmptyAnswer, "the answer is empty; its finish reason is " + r.finish}
}
