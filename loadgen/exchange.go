package loadgen

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/internal/drive"
	"github.com/assay/assay/loadgen/internal/stream"
	"github.com/assay/assay/loadgen/internal/wire"
	"github.com/assay/assay/loadgen/record"
)

var readers = sync.Pool{New: func() any { return new(stream.Reader) }}

// An exchange is one request, from its preparation to its record.
type exchange struct {
	client        *Client
	lagMeter      *pace.LagMeter
	request       record.Request
	prepared      wire.Prepared
	asked         protocol.Asked
	keepText      bool
	offer         []byte // the fields against which the answer is checked, or nil
	newConnection bool

	rec      *record.Record
	trace    wire.Trace
	reply    wire.Reply
	reader   *stream.Reader
	watchdog watchdog
	ended    time.Time
	// answered is the time of the last part of a whole answer, since the sending, or 0.
	answered time.Duration
	inFlight bool
	// hurried is set if the server is known to end its streams late, and left once the answer is whole in that case.
	hurried, left bool
	trailed       bool // the reply had a trailer
	leftOpen      *sync.WaitGroup
}

func (c *Client) prepare(r record.Request, session wire.Field, keepText, newConnection bool, lag *pace.LagMeter, leftOpen *sync.WaitGroup) drive.Call {
	r.ID = uuid.NewString()
	e := &exchange{client: c, lagMeter: lag, keepText: keepText || r.Keep != nil, newConnection: newConnection, leftOpen: leftOpen}
	speaks := c.protocol.For(&r)
	if speaks.Batch > 0 {
		r.OutputTokens = 0
	}
	fields := c.fields(&r)
	e.asked = speaks.Asks(&r, fields...)
	e.prepared = c.transport.Prepare(r.ID, c.config.Trace.header(r.ID), speaks.Body(c.config.Model, &r, fields...))
	if session.Name != "" {
		e.prepared = c.transport.With(e.prepared, session)
	}
	if last := fields[len(fields)-1]; protocol.MayOffer(last) {
		e.offer, e.keepText = last, true
	}
	e.rec = &record.Record{
		ID: r.ID, Tags: r.Tags, ChunksUS: []int64{},
		AskedInput: r.InputTokens, AskedOutput: r.OutputTokens, NaturalStop: r.NaturalStop, ReusableTokens: r.ReusableTokens,
		CarriedTokens: r.CarriedTokens,
		Media:         record.CountMedia(r.Messages),
		Unstreamed:    !speaks.Streams, Inputs: e.asked.Inputs,
	}
	for _, m := range r.Messages {
		e.rec.PromptChars += utf8.RuneCountInString(m.Content)
	}
	if c.config.Admit == nil {
		r.Messages, r.Tokens = nil, nil // the body is made, and only Admit would read them again
	} else if e.rec.Media != (record.MediaCount{}) {
		r.Messages = withoutMediaData(r.Messages)
	}
	e.request = r
	return drive.Call{Request: r, Size: e.prepared.Size(), Send: e.send}
}

// fields returns the JSON objects that a body has beside its prompt. Any tools or schema are in the last.
func (c *Client) fields(r *record.Request) [][]byte {
	if c.config.Fields != nil {
		return [][]byte{c.config.Fields(r)}
	}
	return [][]byte{c.protocol.For(r).PlainFields(r.OutputTokens), r.Extra}
}

func (e *exchange) send(ctx context.Context, planned time.Time, lag record.Lag) drive.Outcome {
	c := e.client
	var key wire.Field
	if c.config.Key != nil {
		key.Name, key.Value = c.config.Key.Header()
		e.prepared = c.transport.With(e.prepared, key)
	}
	load := ctx
	ctx, cancel := context.WithCancelCause(ctx)
	defer e.release()
	e.hurried = c.lateEnds.Load() >= lateEndsInARow
	e.watchdog.start(cancel, c.config.Timeout, c.config.StallTimeout)
	e.trace.Whole = e.rec.Unstreamed
	e.trace.Writing = func() {
		e.rec.InFlight, e.inFlight = int(c.inFlight.Add(1)), true
		if after := e.request.CancelAfter; after > 0 {
			e.watchdog.shorten(after, errPlannedCancel)
		}
	}
	failure := e.attempt(ctx)
	e.land()
	out := drive.Outcome{Record: e.rec}
	var onlyTheEnd bool
	if e.reader != nil {
		failure = cmp.Or(failure, e.reader.Fill(e.rec))
		if failure == nil {
			_, e.answered = e.reader.Due()
			onlyTheEnd = e.reader.SaidAllAtOnce() && !e.trailed
		}
		out.Answer = e.reader.Text()
		if failure == nil && e.offer != nil {
			c.unchecked.add(e.rec, e.offer, out.Answer, e.reader.Capped())
		}
		e.reader.Reset(stream.Options{})
		readers.Put(e.reader)
	}
	e.noteDimensions()
	e.setOutcome(failure, out.Answer)
	e.setTimes(planned, lag)
	out.Ended = e.ended
	if failure == nil && !e.left {
		c.noteEnd(onlyTheEnd && e.rec.LingerUS >= lateEnd.Microseconds())
	}
	if status := e.rec.HTTPStatus; c.config.Key != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		c.config.Key.Refused(load, key.Value)
	}
	if failure != nil {
		out.Ended = time.Now() // a bad frame may have been held before it was decoded, and the next request is not late by that
	}
	return out
}

// land takes the request out of those in flight.
func (e *exchange) land() {
	if e.inFlight {
		e.inFlight = false
		e.client.inFlight.Add(-1)
	}
}

func (e *exchange) attempt(ctx context.Context) *stream.Failure {
	var err error
	e.trace.Freed = e.client.uploads.begin(e.prepared.Size())
	e.reply, err = e.client.transport.Send(ctx, e.prepared, e.newConnection, &e.trace)
	e.trace.Freed()
	e.prepared = wire.Prepared{}
	if err != nil {
		return e.explain(ctx, err)
	}
	defer func() {
		if !e.left {
			e.reply.Close()
		}
	}()
	e.watchdog.heard(e.reply.Received())
	head := e.reply.Head() //nolint:bodyclose // the reply is closed
	e.rec.HTTPStatus = head.StatusCode
	e.rec.HeadersUS = new(e.sinceSent().Microseconds())
	if head.StatusCode != http.StatusOK {
		return e.refusal(head)
	}
	if coding := head.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return &stream.Failure{Status: record.BadStream, Message: "the reply is compressed, which was not asked for: " + coding}
	}
	defer e.keepHeaderTimes(head)
	e.reader = readers.Get().(*stream.Reader)
	e.reader.Reset(stream.Options{
		Protocol: e.client.protocol.For(&e.request), AskedTokens: e.request.OutputTokens, KeepText: e.keepText, Labelled: isEventStream(head), Receiver: e,
		Asked: e.expected(),
	})
	return e.read(ctx)
}

// read is the path that every chunk takes. It must not allocate.
func (e *exchange) read(ctx context.Context) *stream.Failure {
	var begun, finished bool
	var awaited wait
	for {
		p, err := e.reply.Next()
		if errors.Is(err, io.EOF) {
			e.ended = e.reply.Received()
			return e.reader.End(e.sinceSent())
		} else if err != nil {
			if e.reader.Whole() { // though its usage may be lost
				e.noteUsageMissed(ctx)
				return nil
			}
			return e.explain(ctx, err)
		}
		if len(p) > 0 {
			e.watchdog.heard(e.reply.Received())
		}
		if failure := e.reader.Feed(p, e.sinceSent()); failure != nil {
			e.ended = e.reply.Received()
			return failure
		}
		if !begun && e.reader.Chunks() > 0 {
			begun = true
			e.reply.FirstTokenIn(e.mayHold())
		}
		if finished = e.reader.Finished(); finished || e.reader.Done() {
			awaited = e.awaitEnd(awaited)
			if e.hurried && awaited.due == stream.Nothing {
				e.ended, e.left = e.reply.Received(), true
				return nil
			}
		}
		if after := e.request.CancelAfterChunks; after > 0 && e.reader.Chunks() >= after && !finished {
			return e.explain(ctx, errPlannedCancel)
		}
	}
}

// mayHold reports whether a frame that has its time may wait to be decoded.
func (e *exchange) mayHold() bool {
	return e.request.CancelAfterChunks == 0 && !e.hurried && e.client.config.StallTimeout >= 4*wire.LongestHold
}

func (e *exchange) sinceSent() time.Duration { return max(0, e.reply.Received().Sub(e.trace.Sent)) }

// These four are what the stream's reader knows of how the latest bytes were received.

func (e *exchange) Stamped() bool             { return e.reply.Stamped() }
func (e *exchange) NoteGap(gap time.Duration) { e.lagMeter.NoteGap(gap) }

func (e *exchange) Behind() pace.Lateness {
	late := e.lagMeter.Behind()
	late.Seen += e.reply.Unwatched()
	return late
}

// Merged assumes, where segments cannot be counted, that a client that is behind has merged some.
func (e *exchange) Merged() bool {
	if merged, known := e.reply.Merged(); known {
		return merged
	}
	return e.Behind().Seen > time.Millisecond
}

// setOutcome writes the status, and takes secrets out of all that the server said.
func (e *exchange) setOutcome(failure *stream.Failure, answer string) {
	r := e.rec
	r.Status = record.OK
	if failure != nil {
		r.Status, r.Error = failure.Status, e.client.tidy(failure.Message)
	}
	r.ReplyID, r.FinishReason = e.client.tidy(r.ReplyID), e.client.tidy(r.FinishReason)
	for i, t := range r.ServerTimings {
		r.ServerTimings[i].Text = strings.ToValidUTF8(e.client.redact(t.Text), "\ufffd")
	}
	if keep := e.request.Keep; keep != nil {
		r.Answer = cmp.Or(r.Answer, new(record.Answer))
		r.Answer.Prompt, r.Answer.Expected, r.Answer.Text = keep.Prompt, keep.Expected, e.client.redact(answer)
	} else {
		r.Answer = nil
	}
}

// setTimes puts the request on the run's timeline. What no other part of the lag explains is the client's.
func (e *exchange) setTimes(planned time.Time, lag record.Lag) {
	r, origin, sent := e.rec, e.client.config.Origin, e.trace.Sent
	if e.ended.IsZero() {
		e.ended = time.Now()
	}
	r.Unwritten = sent.IsZero()
	if r.Unwritten {
		sent = e.ended
	}
	r.NewConnection, r.Resent = e.trace.New, e.trace.Resent
	r.SentUS = sent.Sub(origin).Microseconds()
	r.PlannedUS = min(planned.Sub(origin).Microseconds(), r.SentUS)
	r.EndUS = max(0, e.ended.Sub(sent).Round(time.Microsecond).Microseconds())
	if linger := e.ended.Sub(sent) - e.answered; e.answered > 0 && linger >= leastLinger {
		r.LingerUS = linger.Microseconds()
		r.EndUS = e.answered.Round(time.Microsecond).Microseconds()
	}
	lag.ConnectUS = e.trace.Connecting.Microseconds()
	lag.ClientUS = r.SentUS - r.PlannedUS
	for _, part := range []*int64{&lag.ConnectUS, &lag.ThrottleUS, &lag.CapUS} {
		*part = min(*part, lag.ClientUS)
		lag.ClientUS -= *part
	}
	r.Lag = lag
}
