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
		Streams: true, Decode: openAIDecoder(responsesShape, choicesShape), DecodeWhole: openAIDecoder(wholeResponse, wholeChoices),
	})
}

// encodeResponses gives an earlier answer the typed form, which every engine takes. OpenAI refuses two items with one id.
func encodeResponses(w *jx.Writer, messages []record.Message) {
	answers := 0
	writeMessages(w, messages, func(m record.Message) {
		if m.Role != "assistant" {
			w.Str(m.Content)
			return
		}
		w.RawStr(`[{"type":"output_text","annotations":[],"text":`)
		w.Str(m.Content)
		answers++
		w.RawStr(`}],"type":"message","status":"completed","id":"msg_earlier_`)
		w.Int(answers)
		w.RawStr(`"`)
	})
}

var responsePrefix = []byte("response.")

// responsesShape reads an event whose type starts with "response.". The type may come after the delta
// that it explains, so the delta is read as content and moved afterwards.
func responsesShape(f *Frame, data []byte) (matched bool, err error) {
	err = f.object(data, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "delta":
			return f.text(d, &f.Content, 0)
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
	case "audio.delta": // sound, in base64
		f.Unread = len(delta) > 0
	default:
		f.otherDelta(kind, delta)
	}
	return true, err
}

// otherDelta goes by the words in an event's type. What is neither reasoning nor text is the input of some tool.
func (f *Frame) otherDelta(kind, delta []byte) {
	switch {
	case !bytes.HasSuffix(kind, []byte(".delta")):
	case namesReasoning(kind):
		f.Summary = bytes.Contains(kind, []byte("summary"))
		f.Reasoning = append(f.Reasoning, delta...)
	case holdsAny(kind, answerWords):
		f.Content = delta
	default:
		f.Tool = append(f.Tool, delta...)
	}
}

var answerWords = []string{"text", "content", "transcript"}

func (f *Frame) responseField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		return setString(d, &f.ID)
	case "status":
		return setString(d, &f.FinishReason)
	case "incomplete_details":
		return oneField(d, "reason", func(d *jx.Decoder) error { return setString(d, &f.behind) })
	case "usage", "metrics", "error":
		return f.openAIField(d, key)
	}
	return d.Skip()
}
