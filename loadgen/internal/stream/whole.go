package stream

import (
	"bytes"
	"strings"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// This file reads a reply that is not streamed. It makes no chunk, which would pass for a first token.

// bytesPerInput has room for a vector of 4,096 numbers with all their digits.
const bytesPerInput = 128 << 10

func (r *Reader) gather(p []byte, at time.Duration) *Failure {
	if len(r.head)+len(p) > baseBytes+bytesPerToken*r.options.AskedTokens+bytesPerInput*r.options.Asked.Inputs {
		return &Failure{record.TooLarge, "the reply is longer than 16 MiB plus 2 KiB for each token asked, or 128 KiB for each input"}
	}
	r.head, r.gathered = append(r.head, p...), at
	return nil
}

// whole decodes the reply. It was finished by its last byte, however much later HTTP said so.
func (r *Reader) whole() *Failure {
	body := bytes.TrimSpace(bytes.TrimPrefix(r.head, byteOrderMark))
	if len(body) == 0 {
		return &Failure{record.EmptyAnswer, "the reply has no body"}
	}
	f := &r.frame
	f.Clear()
	switch err := r.options.Protocol.Decode(f, nil, body); {
	case err != nil && (bytes.HasPrefix(body, []byte("data:")) || bytes.HasPrefix(body, []byte("event:"))):
		return &Failure{record.BadStream, "the reply is an event stream, which was not asked for"}
	case err != nil:
		return &Failure{record.BadStream, "the reply is not the JSON that was expected: " + strings.ReplaceAll(err.Error(), "callback: ", "")}
	case f.Failed:
		return &Failure{record.ErrorFrame, protocol.ErrorText(body)}
	}
	r.id = string(f.ID)
	if asked := r.options.Asked; asked.Inputs > 0 {
		var err error
		if r.dimensions, err = f.Results.Check(asked); err != nil {
			return &Failure{record.BadResults, err.Error()}
		}
	}
	r.textBytes = len(f.Content) + len(f.Reasoning) + len(f.Tool)
	r.addText()
	r.keepCalls(body)
	r.timing.finished(r.gathered)
	return r.noteFinish()
}

// fillWhole takes the server's word for the output, since there are no chunks to count in its place.
func (r *Reader) fillWhole(rec *record.Record) *Failure {
	if rec.FinishUS == nil {
		return nil
	}
	a := audit{Usage: r.frame.Usage()}
	a.mendInput()
	if r.options.Asked.Inputs == 0 {
		a.mendOutput(min(r.textBytes, 1))
	}
	fillInput(rec, a)
	r.fillServerTimes(rec)
	if r.options.Asked.Inputs > 0 {
		rec.OutputTokens, rec.OutputSource, rec.Dimensions = new(0), record.FromUsage, r.dimensions
		if r.options.KeepText {
			rec.Answer = &record.Answer{Results: new(record.Results)}
			r.frame.Results.Fill(rec.Answer.Results)
		}
		return nil
	}
	if a.Output > 0 {
		rec.OutputTokens, rec.OutputSource = new(a.Output), record.FromUsage
		if len(r.frame.Reasoning) == 0 {
			rec.HiddenTokens = min(max(a.Reasoning, 0), a.Output)
		}
	}
	shown := a.Output - max(a.Reasoning, 0)
	switch {
	case r.textBytes == 0:
		return r.failIfEmpty(a.Output)
	case shown > r.textBytes+countSlack:
		rec.Disputes = append(rec.Disputes, record.OutputUnseen)
	case a.Output > 0 && r.undercounted(a.Output):
		rec.Disputes = append(rec.Disputes, record.OutputUnderText)
	}
	return nil
}
