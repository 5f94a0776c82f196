package workfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/words"
)

// This file reads agents' messages, whose parts may be calls of tools and their results, into the chat route's form.

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// pull deletes the first of some fields that has a value, and returns that.
func (o object) pull(keys ...string) any {
	for _, key := range keys {
		if value := o[key]; value != nil {
			delete(o, key)
			return value
		}
	}
	return nil
}

// pullText is pull for a text. Any other value comes as its JSON.
func (o object) pullText(keys ...string) string {
	value := o.pull(keys...)
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // It was decoded from JSON.
	return strings.TrimSpace(text.String())
}

// agentMessages reads messages as OpenAI, Anthropic or OpenTelemetry write them. Each result of a tool becomes a message.
func (b *builder) agentMessages(items []object, within string) (messages []Message, _ error) {
	for i, item := range items {
		some, err := b.agentMessage(item, within)
		if err != nil && within != "" {
			return nil, fmt.Errorf("message %d of %s: %w", i+1, within, err)
		} else if err != nil {
			return nil, err
		}
		messages = append(messages, some...)
		b.accountFields(item, within)
	}
	return messages, nil
}

// A draft is a message whose parts are being read.
type draft struct {
	texts, reasoning []string
	calls            []toolCall
	results          []Message
}

func (b *builder) agentMessage(item object, within string) ([]Message, error) {
	role := item.pullText("role")
	m := Message{Role: roles[fold(role)]}
	if m.Role == "" {
		return nil, fmt.Errorf("the role is %s; use system, user, assistant or tool", words.Quote(role))
	}
	var d draft
	key := "content"
	if item["parts"] != nil {
		key = "parts"
	}
	if list, ok := item[key].([]any); ok && (key == "parts" || m.Role != "tool" || allTyped(list)) {
		delete(item, key)
		var err error
		if m.Role == "user" {
			list, m.Media, err = b.takeMedia(list, strings.TrimPrefix(within+".parts", "."))
		}
		if err == nil {
			err = b.readParts(&d, list, within)
		}
		if err != nil {
			return nil, err
		}
	} else if item[key] != nil {
		d.texts = []string{item.pullText(key)}
	}
	calls, _ := item["tool_calls"].([]any)
	for _, c := range calls {
		fields, _ := c.(map[string]any)
		d.calls = append(d.calls, callOf(fields))
		delete(item, "tool_calls")
	}
	if len(d.texts) > 1 {
		b.note(Altered, "the text parts of a message are joined by line breaks")
	}
	extra := object{"name": item.pull("name"), "tool_call_id": item.pull("tool_call_id")}
	if reasoning := strings.Join(d.reasoning, "\n") + item.pullText("reasoning_content"); reasoning != "" {
		extra["reasoning_content"] = reasoning
	}
	if d.calls != nil {
		extra["tool_calls"] = d.calls
	}
	if d.results != nil && d.texts == nil && d.calls == nil && m.Media == nil {
		return d.results, nil
	}
	var err error
	m.Content = strings.Join(d.texts, "\n")
	if m.Extra, err = extra.canonical(); m.Extra == nil && m.Media == nil && blank(m.Content) && m.Role == "user" {
		return nil, skipEmpty
	}
	return append(d.results, m), err
}

// allTyped tells parts from a tool's result that is a list.
func allTyped(list []any) bool {
	for _, p := range list {
		if fields, _ := p.(map[string]any); fields["type"] == nil {
			return false
		}
	}
	return len(list) > 0
}

func (b *builder) readParts(d *draft, parts []any, within string) error {
	for _, p := range parts {
		fields, isObject := p.(map[string]any)
		if !isObject {
			fields = map[string]any{"text": p}
		}
		part := object(fields)
		switch kind := part.pullText("type"); kind {
		case "", "text", "input_text", "output_text":
			if part["content"] == nil && part["text"] == nil && kind == "" {
				return errors.New("a part of its content has no text")
			}
			d.texts = append(d.texts, part.pullText("content", "text"))
		case "reasoning", "thinking":
			d.reasoning = append(d.reasoning, part.pullText("content", "thinking", "text"))
		case "tool_call", "tool_use":
			d.calls = append(d.calls, callOf(part))
		case "tool_call_response", "tool_result":
			result, err := resultOf(part)
			if err != nil {
				return err
			}
			d.results = append(d.results, result)
		case "blob", "file", "uri", "image", "image_url", "input_image", "input_audio", "audio", "video", "document":
			return skipMedia
		default:
			b.note(Altered, "parts of the type "+words.Quote(kind)+" are left out")
			continue
		}
		b.accountFields(part, strings.TrimPrefix(within+".parts", "."))
	}
	return nil
}

func callOf(fields object) toolCall {
	c := toolCall{ID: fields.pullText("id", "tool_call_id"), Type: "function"}
	if function, ok := fields.pull("function").(map[string]any); ok {
		fields = function
	}
	c.Function.Name, c.Function.Arguments = fields.pullText("name"), cmp.Or(fields.pullText("arguments", "input"), "{}")
	return c
}

func resultOf(part object) (m Message, err error) {
	if list, _ := part["content"].([]any); allTyped(list) {
		if part["content"], err = contentText(list); err != nil {
			return m, err
		}
	}
	m = Message{Role: "tool", Content: part.pullText("response", "result", "content")}
	m.Extra, err = object{"tool_call_id": part.pullText("id", "tool_call_id", "tool_use_id")}.canonical()
	return m, err
}

func messageBytes(messages []Message) (n int) {
	for _, m := range messages {
		n += len(m.Role) + len(m.Content) + len(m.Extra)
	}
	return n
}
