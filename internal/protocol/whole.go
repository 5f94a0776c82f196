package protocol

import (
	"net/http"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// This file holds the replies that are not streamed.

var acceptJSON = http.Header{"Accept": {"application/json"}}

// Unstreamed returns the protocol as it is spoken when each reply is to come in one piece.
func (p *Protocol) Unstreamed() *Protocol { return p.unstreamed }

// For returns the protocol as it is spoken for one request.
func (p *Protocol) For(r *record.Request) *Protocol {
	if r.Unstreamed {
		return p.unstreamed
	}
	return p
}

func (p *Protocol) withoutStream() *Protocol {
	whole := *p
	whole.Streams, whole.StreamOptions, whole.Decode = false, false, p.DecodeWhole
	whole.Header = p.Header.Clone()
	whole.Header["Accept"] = acceptJSON["Accept"]
	whole.unstreamed = &whole
	return &whole
}

// wholeChoices reads a completion, whose message has all that the deltas of a stream would.
func wholeChoices(f *Frame, data []byte) (matched bool, err error) {
	choiceField := func(d *jx.Decoder, key []byte) error {
		if string(key) == "message" {
			return f.delta(d)
		}
		return f.choiceField(d, key)
	}
	err = f.object(data, func(d *jx.Decoder, key []byte) error {
		if string(key) != "choices" {
			return f.openAIField(d, key)
		}
		matched = true
		return elements(d, func(d *jx.Decoder) error { return f.choiceBy(d, choiceField) })
	})
	return matched, err
}

// wholeResponse reads the object that the last event of a Responses stream would hold.
func wholeResponse(f *Frame, data []byte) (matched bool, err error) {
	err = f.object(data, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "output":
			matched = true
			return elements(d, f.outputItem)
		case "status", "incomplete_details":
			return f.responseField(d, key)
		}
		return f.openAIField(d, key)
	})
	switch string(f.FinishReason) {
	case "failed", "cancelled", "queued", "in_progress":
		f.Failed = true
	}
	return matched, err
}

// outputItem reads a message, reasoning, or a call of a tool.
func (f *Frame) outputItem(d *jx.Decoder) error {
	if err := d.Capture(func(d *jx.Decoder) error { return f.toolCall(d, 0) }); err != nil {
		return err
	}
	return f.text(d, &f.Content, 0)
}
