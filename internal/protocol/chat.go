package protocol

import (
	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

func init() {
	register(&Protocol{
		API: record.Chat, Route: "/chat/completions",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptEvents,
		PromptField: "messages", Encode: encodeChat, TakesImages: true, TakesAudio: true,
		Cap: "max_tokens", OtherCap: "max_completion_tokens", LeastOutput: 1, StreamOptions: true,
		Streams: true, Decode: openAIDecoder(choicesShape, responsesShape), DecodeWhole: openAIDecoder(wholeChoices, wholeResponse),
		form: &form{tool: chatTool, choice: chatChoice, format: chatFormat, stop: "stop"},
	})
}

func chatTool(t Tool) any {
	return wireTool{Type: "function", Function: &wireTool{Name: t.Name, Description: t.Description, Parameters: t.Parameters, Strict: t.Strict}}
}

func chatChoice(c Choice) any {
	if c.Name == "" {
		return c.Mode
	}
	return wireChoice{Type: "function", Function: &wireTool{Name: c.Name}}
}

func chatFormat(f Format) any {
	if f.Schema == nil {
		return wireFormat{Type: "json_object"}
	}
	return wireFormat{Type: "json_schema", JSONSchema: f.named()}
}

func encodeChat(w *jx.Writer, messages []record.Message) {
	writeMessages(w, messages, func(m record.Message) {
		chatParts.writeContent(w, m)
		writeFields(w, m.Extra)
	})
}

// choicesShape reads a frame that has a list of choices.
func choicesShape(f *Frame, data []byte) (matched bool, err error) {
	further, fits := f.pattern.apply(f, data)
	if fits && further != nil {
		_, err = f.choicesAndOthers(further)
	}
	if fits {
		return true, err
	}
	if matched, err = f.choicesAndOthers(data); matched && err == nil {
		f.pattern.learn(f, data)
	}
	return matched, err
}

func (f *Frame) choicesAndOthers(data []byte) (matched bool, err error) {
	err = f.object(data, func(d *jx.Decoder, key []byte) error {
		if string(key) != "choices" {
			return f.openAIField(d, key)
		}
		matched = true
		return elements(d, f.choice)
	})
	return matched, err
}

func (f *Frame) choice(d *jx.Decoder) error { return f.choiceBy(d, f.choiceField) }

// choiceBy takes the text from the delta, or failing that from beside it, where some servers repeat it.
func (f *Frame) choiceBy(d *jx.Decoder, field func(*jx.Decoder, []byte) error) error {
	start := f.mark()
	f.spare = f.spare[:0]
	err := fields(d, field)
	if f.mark() == start {
		f.Content = append(f.Content, f.spare...)
	}
	f.spoken = f.spoken || f.mark() != start
	return err
}

func (f *Frame) choiceField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "delta":
		return f.delta(d)
	case "text":
		return setString(d, &f.spare)
	case "message": // the answer so far, which is new only if nothing came before it
		if !f.spoken {
			return oneField(d, "content", func(d *jx.Decoder) error { return setString(d, &f.spare) })
		}
	case "finish_reason":
		return f.finishReason(d)
	case "native_finish_reason":
		return setString(d, &f.behind)
	case "provider_specific_fields":
		return oneField(d, "native_finish_reason", func(d *jx.Decoder) error { return setString(d, &f.behind) })
	case "token_ids":
		return elements(d, func(d *jx.Decoder) error {
			f.TokenIDs++
			return d.Skip()
		})
	}
	return f.outcomeField(d, key)
}

// finishReason also reads SGLang's own form, an object with a type, and a code in place of a name.
func (f *Frame) finishReason(d *jx.Decoder) error {
	switch d.Next() {
	case jx.Object:
		return oneField(d, "type", func(d *jx.Decoder) error { return setString(d, &f.FinishReason) })
	case jx.Number:
		code, err := d.Num()
		if err == nil && !code.Zero() {
			f.FinishReason = append(f.FinishReason[:0], code...)
		}
		return err
	}
	return setString(d, &f.FinishReason)
}
