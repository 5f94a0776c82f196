package protocol

import (
	"bytes"
	"cmp"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

func init() {
	register(&Protocol{
		API: record.Responses, Route: "/responses",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptEvents,
		PromptField: "input", Encode: encodeResponses, TakesImages: true,
		Cap: "max_output_tokens", LeastOutput: 16,
		Streams: true, Decode: openAIDecoder(responsesShape, choicesShape), DecodeWhole: openAIDecoder(wholeResponse, wholeChoices),
		form: &form{tool: responsesTool, choice: responsesChoice, format: responsesFormat, schemaIn: "text"},
	})
}

// responsesTool says that a tool is not strict, which here is not the default.
func responsesTool(t Tool) any {
	return wireTool{Type: "function", Name: t.Name, Description: t.Description, Parameters: orAnyObject(t.Parameters), Strict: cmp.Or(t.Strict, new(false))}
}

func responsesChoice(c Choice) any {
	if c.Name == "" {
		return c.Mode
	}
	return wireChoice{Type: "function", Name: c.Name}
}

func responsesFormat(f Format) any {
	if f.Schema == nil {
		return wireFormat{Type: "json_object"}
	}
	return wireFormat{Type: "json_schema", namedSchema: *f.named()}
}

// encodeResponses makes an item of each message, each tool call and each result.
func encodeResponses(w *jx.Writer, messages []record.Message) {
	answers := 0
	w.ArrStart()
	for _, m := range messages {
		step := stepOf(m)
		if step.ResultOf != "" {
			nextElement(w, `{"type":"function_call_output","call_id":`)
			w.Str(step.ResultOf)
			w.RawStr(`,"output":`)
			w.Str(m.Content)
			w.ObjEnd()
		} else if m.Content != "" || len(step.Calls) == 0 {
			responsesMessage(w, m, &answers)
		}
		for _, c := range step.Calls {
			nextElement(w, `{"type":"function_call","call_id":`)
			w.Str(c.ID)
			w.RawStr(`,"name":`)
			w.Str(c.Function.Name)
			w.RawStr(`,"arguments":`)
			w.Str(ObjectOrEmpty(c.Function.arguments()))
			w.ObjEnd()
		}
	}
	w.ArrEnd()
}

// responsesMessage gives an earlier answer the typed form, which every engine takes. OpenAI refuses two items with one id.
func responsesMessage(w *jx.Writer, m record.Message, answers *int) {
	nextElement(w, `{"role":`)
	w.Str(m.Role)
	w.RawStr(`,"content":`)
	if m.Role == "assistant" {
		w.RawStr(`[{"type":"output_text","annotations":[],"text":`)
		w.Str(m.Content)
		*answers++
		w.RawStr(`}],"type":"message","status":"completed","id":"msg_earlier_`)
		w.Int(*answers)
		w.RawStr(`"`)
	} else {
		responsesParts.writeContent(w, m)
	}
	w.ObjEnd()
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
	case "output_item.added", "output_item.done":
		f.Calls = true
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
		f.Tool, f.Calls = append(f.Tool, delta...), true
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
