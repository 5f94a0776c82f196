package protocol

import (
	"bytes"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

func init() {
	register(&Protocol{
		API: record.Responses, Route: "/responses",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptEvents,
		PromptField: "input", Encode: encodeResponses,
		Cap: "max_output_tokens", LeastOutput: 16,
		Streams: true, Decode: openAIDecoder(responsesShape, choicesShape),
	})
}

// encodeResponses gives an earlier answer the typed form, which every engine takes.
func encodeResponses(w *jx.Writer, messages []record.Message) {
	writeMessages(w, messages, func(m record.Message) {
		if m.Role != "assistant" {
			w.Str(m.Content)
			return
		}
		w.RawStr(`[{"type":"output_text","annotations":[],"text":`)
		w.Str(m.Content)
		w.RawStr(`}],"type":"message","status":"completed","id":"msg_earlier"`)
	})
}

var responsePrefix = []byte("response.")

// responsesShape reads an event whose type starts with "response.". The type may come after the delta
// that it explains, so the delta is read as content and moved afterwards.
func responsesShape(f *Frame, data []byte) (matched bool, err error) {
	err = f.object(data, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "delta":
			return appendString(d, &f.Content)
		case "response":
			return fields(d, f.responseField)
		}
		return f.openAIField(d, key)
	})
	delta, status := f.Content, f.FinishReason
	f.Content, f.FinishReason = delta[:0], status[:0] // a status such as "in_progress" is no finish
	kind, matched := bytes.CutPrefix(f.kind, responsePrefix)
	if !matched {
		return false, err
	}
	switch string(kind) {
	case "completed", "incomplete":
		f.Last, f.FinishReason = true, status
		if len(status) == 0 {
			f.FinishReason = append(status, kind...)
		}
	case "failed", "error", "cancelled":
		f.Failed = true
	case "output_text.delta", "refusal.delta":
		f.Content = delta
	case "reasoning_summary_text.delta":
		f.Summary = true
		fallthrough
	case "reasoning_text.delta", "reasoning.delta":
		f.Reasoning = append(f.Reasoning, delta...)
	case "function_call_arguments.delta", "custom_tool_call_input.delta", "mcp_call_arguments.delta":
		f.Tool = append(f.Tool, delta...)
	}
	return true, err
}

func (f *Frame) responseField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		return setString(d, &f.ID)
	case "status":
		return setString(d, &f.FinishReason)
	case "usage", "metrics", "error":
		return f.openAIField(d, key)
	}
	return d.Skip()
}
