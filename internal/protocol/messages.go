package protocol

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// Anthropic's route. Of its two versions this is the one that takes a temperature, and that engines copy.
func init() {
	register(&Protocol{
		API: record.Messages, Route: "/messages",
		KeyHeader: "X-Api-Key", KeyEnv: "ANTHROPIC_API_KEY",
		Header:      http.Header{"Accept": {"text/event-stream"}, "Anthropic-Version": {"2023-06-01"}},
		PromptField: "messages", Encode: encodeMessages, TakesImages: true,
		Cap: "max_tokens", LeastOutput: 1, DefaultOutput: 4096, NaturalStop: true,
		form:    &form{tool: messagesTool, choice: messagesChoice, format: messagesFormat, schemaIn: "output_config", stop: "stop_sequences"},
		Streams: true, Decode: decodeMessages, DecodeWhole: decodeMessages,
	})
}

func messagesTool(t Tool) any {
	return wireTool{Name: t.Name, Description: t.Description, InputSchema: orAnyObject(t.Parameters), Strict: t.Strict}
}

func messagesChoice(c Choice) any {
	out := wireChoice{Type: c.Mode, Name: c.Name, OneCall: c.OneCall && c.Mode != ChoiceNone}
	if c.Name != "" {
		out.Type = "tool"
	} else if c.Mode == ChoiceRequired {
		out.Type = "any"
	}
	return out
}

func messagesFormat(f Format) any {
	return wireFormat{Type: "json_schema", namedSchema: namedSchema{Schema: orAnyObject(f.Schema)}}
}

func isSystem(m record.Message) bool { return m.Role == "system" || m.Role == "developer" }

// encodeMessages lifts the leading system messages out of the list. A later one stays in its place as the
// user's, since at the top it would change the start of the prompt.
func encodeMessages(w *jx.Writer, messages []record.Message) {
	lead := 0
	for lead < len(messages)-1 && isSystem(messages[lead]) {
		lead++
	}
	b := blockWriter{Writer: w}
	for _, m := range messages {
		b.marks += len(m.CacheMarks)
	}
	var system jx.Writer
	b.system(&system, messages[:lead])
	w.ArrStart()
	for rest := messages[lead:]; len(rest) > 0; {
		rest = b.message(rest)
	}
	w.ArrEnd()
	w.Raw(system.Buf)
}

// A blockWriter writes a prompt's content blocks in order, and counts its cache marks as they pass.
type blockWriter struct {
	*jx.Writer
	marks, passed int
}

// endBlock sends a prompt's first mark, which other sessions share, and its last two: the one that it reads
// and the one that it writes. That leaves the user one of the four that the API allows.
func (b *blockWriter) endBlock(marks int) {
	if marks > 0 && (b.passed == 0 || b.passed+marks > b.marks-2) {
		b.RawStr(`,"cache_control":{"type":"ephemeral"}`)
	}
	b.passed += marks
	b.ObjEnd()
}

func (b *blockWriter) system(to *jx.Writer, messages []record.Message) {
	messages = slices.DeleteFunc(slices.Clone(messages), func(m record.Message) bool { return isBlank(m.Content) })
	if len(messages) == 0 {
		return
	}
	defer func(list *jx.Writer) { b.Writer = list }(b.Writer)
	b.Writer = to
	b.RawStr(`,"system":`)
	if len(messages) == 1 && len(messages[0].CacheMarks) == 0 {
		b.Str(messages[0].Content)
		return
	}
	b.ArrStart()
	for _, m := range messages {
		b.text(m.Content, m.CacheMarks)
	}
	b.ArrEnd()
}

// message writes the first message, or all the tool results with which messages start, and returns the others.
// An empty answer is left out, since the API refuses one.
func (b *blockWriter) message(messages []record.Message) []record.Message {
	m, step := messages[0], stepOf(messages[0])
	role := "user"
	if m.Role == "assistant" {
		role = m.Role
	}
	if role == "assistant" && isBlank(m.Content) && len(step.Calls) == 0 {
		b.passed += len(m.CacheMarks)
		return messages[1:]
	}
	nextElement(b.Writer, `{"role":"`+role+`","content":`)
	used := 1
	switch {
	case step.ResultOf != "":
		used = b.results(messages)
	case len(step.Calls) > 0:
		b.calls(m, step.Calls)
	case slices.ContainsFunc(m.Media, record.Media.IsImage):
		b.withImages(m)
	case len(m.CacheMarks) > 0 && !isBlank(m.Content):
		b.ArrStart()
		b.text(m.Content, m.CacheMarks)
		b.ArrEnd()
	default:
		b.Str(m.Content)
	}
	b.ObjEnd()
	return messages[used:]
}

// withImages puts a mark at the end of a message's text after its last image, so that the images are cached too.
func (b *blockWriter) withImages(m record.Message) {
	b.ArrStart()
	from, marks := 0, m.CacheMarks
	textUpTo := func(end int) {
		if isBlank(m.Content[from:end]) {
			return
		}
		var within []int
		for ; len(marks) > 0 && marks[0] <= end && marks[0] < len(m.Content); marks = marks[1:] {
			within = append(within, marks[0]-from)
		}
		b.text(m.Content[from:end], within)
		from = end
	}
	for _, item := range m.Media {
		if item.IsImage() {
			textUpTo(placeOf(item, m.Content, from))
			nextElement(b.Writer, `{"type":"image","source":{"type":"base64","media_type":`)
			b.Str(item.Type)
			b.RawStr(`,"data":`)
			b.Base64(item.Data)
			b.RawStr(`}}`)
		}
	}
	textUpTo(len(m.Content))
	if len(marks) > 0 {
		b.Buf = b.Buf[:len(b.Buf)-1]
		b.endBlock(len(marks))
	}
	b.ArrEnd()
}

// text cuts a text into blocks at its marks, but never so that one is blank, which the API refuses.
func (b *blockWriter) text(text string, marks []int) {
	block := func(text string, marks int) {
		nextElement(b.Writer, `{"type":"text","text":`)
		b.Str(text)
		b.endBlock(marks)
	}
	from, waiting := 0, 0
	for _, at := range marks {
		waiting++
		if at > from && at < len(text) && !isBlank(text[from:at]) && !isBlank(text[at:]) {
			block(text[from:at], waiting)
			from, waiting = at, 0
		}
	}
	block(text[from:], waiting)
}

func (b *blockWriter) calls(m record.Message, calls []wireCall) {
	b.ArrStart()
	if !isBlank(m.Content) {
		b.text(m.Content, nil)
	}
	for i, c := range calls {
		nextElement(b.Writer, `{"type":"tool_use","id":`)
		b.Str(toolUseID(c.ID))
		b.RawStr(`,"name":`)
		b.Str(c.Function.Name)
		b.RawStr(`,"input":`)
		b.RawStr(ObjectOrEmpty(c.Function.arguments()))
		if i < len(calls)-1 {
			b.endBlock(0)
		}
	}
	b.endBlock(len(m.CacheMarks))
	b.ArrEnd()
}

func (b *blockWriter) results(messages []record.Message) (used int) {
	b.ArrStart()
	for _, m := range messages {
		id := stepOf(m).ResultOf
		if id == "" {
			break
		}
		nextElement(b.Writer, `{"type":"tool_result","tool_use_id":`)
		b.Str(toolUseID(id))
		b.RawStr(`,"content":`)
		b.Str(m.Content)
		b.endBlock(len(m.CacheMarks))
		used++
	}
	b.ArrEnd()
	return used
}

var notInID = regexp.MustCompile(`[^\w-]`)

// toolUseID replaces the characters that other APIs allow in a call's id and this one refuses.
func toolUseID(id string) string { return notInID.ReplaceAllString(id, "_") }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func orAnyObject(schema json.RawMessage) json.RawMessage {
	if !given(schema) {
		return json.RawMessage(`{"type":"object"}`)
	}
	return schema
}

// decodeMessages reads an event, or a whole message that was not streamed.
func decodeMessages(f *Frame, event, data []byte) error {
	if string(data) == "[DONE]" { // from a gateway
		f.Last = true
		return nil
	}
	if err := f.object(data, f.messagesField); err != nil {
		if len(event) > 0 && !bytes.HasPrefix(event, []byte("message")) && !bytes.HasPrefix(event, []byte("content_block")) {
			return ErrNotAFrame
		}
		return err
	}
	kind := f.kind
	if len(kind) == 0 {
		kind = event
	}
	switch string(kind) {
	case "ping":
		return ErrNotAFrame
	case "error":
		f.Failed = true
	case "message_start":
		f.usage.Output = Absent // it is 0 or 1, whatever follows
	case "message_stop", "message":
		f.Last = true
	}
	if len(f.FinishReason) > 0 {
		f.findEnding()
	}
	if !f.Failed {
		f.keepMessagesUsage()
	}
	return nil
}

// messagesField reads a field of an event, or of the message, block or delta in it. No name means two things.
func (f *Frame) messagesField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "message":
		return fields(d, f.messageField)
	case "delta", "content_block":
		return f.block(d)
	case "type", "error", "timings":
		return f.openAIField(d, key)
	}
	return f.messageField(d, key)
}

func (f *Frame) messageField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		return setString(d, &f.ID)
	case "usage":
		return fields(d, f.usageField)
	case "content":
		return elements(d, f.block)
	case "stop_reason":
		return setString(d, &f.FinishReason)
	}
	return d.Skip()
}

// block reads a content block or a delta. A tool's name is output, as it is in chat.
func (f *Frame) block(d *jx.Decoder) error {
	return fields(d, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "text":
			return appendString(d, &f.Content)
		case "thinking":
			return appendString(d, &f.Reasoning)
		case "name", "partial_json":
			f.Calls = true
			return appendString(d, &f.Tool)
		case "input":
			raw, err := d.Raw()
			if given(raw) {
				f.Tool = append(f.Tool, raw...)
			}
			return err
		case "signature", "data": // of thinking, and of redacted thinking
			raw, err := d.Raw()
			f.Sealed = f.Sealed || given(raw)
			return err
		case "stop_reason":
			return setString(d, &f.FinishReason)
		}
		return d.Skip()
	})
}

// keepMessagesUsage lays the frame's counts, which are totals, over the earlier ones. The prompt is the sum of
// three of them. If all three are 0 they stand for counts that the server does not have.
func (f *Frame) keepMessagesUsage() {
	u, all := &f.usage, &f.total
	keep := func(old *int, given int) {
		if given != Absent {
			*old = given
		}
	}
	if u.Input > 0 || u.CacheRead > 0 || u.CacheWritten > 0 {
		keep(&f.uncached, u.Input)
		keep(&all.CacheRead, u.CacheRead)
		keep(&all.CacheWritten, u.CacheWritten)
		if f.uncached != Absent {
			all.Input = int(min(int64(f.uncached)+int64(max(all.CacheRead, 0))+int64(max(all.CacheWritten, 0)), MaxCount))
		}
	}
	keep(&all.Reasoning, u.Reasoning)
	if u.Output > 0 || u.Output == 0 && all.Output == Absent {
		all.Output, f.Counted = u.Output, true
	}
}
