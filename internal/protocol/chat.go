package protocol

import (
	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

func init() {
	register(&Protocol{
		API: record.Chat, Route: "/chat/completions",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptEvents,
		PromptField: "messages", Encode: encodeChat,
		Cap: "max_tokens", OtherCap: "max_completion_tokens", LeastOutput: 1, StreamOptions: true,
		Streams: true, Decode: openAIDecoder(choicesShape, responsesShape),
	})
}

func encodeChat(w *jx.Writer, messages []record.Message) {
	writeMessages(w, messages, func(m record.Message) {
		w.Str(m.Content)
		writeFields(w, m.Extra)
	})
}

// choicesShape reads a frame that has a list of choices.
func choicesShape(f *Frame, data []byte) (matched bool, err error) {
	err = f.object(data, func(d *jx.Decoder, key []byte) error {
		if string(key) != "choices" {
			return f.openAIField(d, key)
		}
		matched = true
		return elements(d, func(d *jx.Decoder) error { return fields(d, f.choiceField) })
	})
	return matched, err
}

func (f *Frame) choiceField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "delta":
		return fields(d, f.deltaField)
	case "text":
		return f.appendContent(d)
	case "finish_reason":
		return setString(d, &f.FinishReason)
	case "token_ids":
		return elements(d, func(d *jx.Decoder) error {
			f.TokenIDs++
			return d.Skip()
		})
	case "error":
		return f.errorValue(d)
	}
	return d.Skip()
}

func (f *Frame) deltaField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "content", "refusal":
		if d.Next() == jx.Array {
			return elements(d, func(d *jx.Decoder) error { return oneField(d, "text", f.appendContent) })
		}
		return f.appendContent(d)
	case "reasoning", "reasoning_content":
		if len(f.Reasoning) == 0 { // some servers send the same text under both names
			return appendString(d, &f.Reasoning)
		}
	case "tool_calls":
		return elements(d, func(d *jx.Decoder) error { return oneField(d, "function", f.functionValue) })
	case "function_call":
		return f.functionValue(d)
	}
	return d.Skip()
}

func (f *Frame) functionValue(d *jx.Decoder) error {
	return fields(d, func(d *jx.Decoder, key []byte) error {
		if string(key) == "name" || string(key) == "arguments" {
			return appendString(d, &f.Tool)
		}
		return d.Skip()
	})
}
