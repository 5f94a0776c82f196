package workfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/words"
)

var roles = map[string]string{
	"system": "system", "developer": "developer", "user": "user", "human": "user",
	"assistant": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bard": "assistant", "bing": "assistant", "model": "assistant",
	"tool": "tool", "function": "function", "functioncall": "function", "observation": "function",
}

// isMessage reports a record that is one chat message, not a request.
func (v *values) isMessage() bool {
	request := v.hasText() || v.hasAny(fInputTokens, fBlocks, fTokens, fBody) || v.has(fFallback) && v.cell[fFallback].name.name != "content"
	return !request && !v.isMessageRow() && (v.has(fRole) || v.other("from") != nil && v.other("value") != nil)
}

// messageList reads messages as the chat and Responses routes or ShareGPT write them.
func (b *builder) messageList(c cell) ([]Message, error) {
	var items []object
	if err := c.unmarshal(&items, "a list of messages"); err != nil {
		return nil, err
	}
	messages := make([]Message, 0, len(items))
	for i, item := range items {
		if question, isPair := item["human"].(string); isPair && item["role"] == nil && item["from"] == nil {
			messages = append(messages, Message{Role: "user", Content: question})
			if answer, _ := item["assistant"].(string); answer != "" {
				messages = append(messages, Message{Role: "assistant", Content: answer})
			}
			delete(item, "human")
			delete(item, "assistant")
		} else if step := asStep(item); step != nil {
			some, err := b.agentMessage(step, string(c.key))
			if err != nil {
				return nil, fmt.Errorf("message %d of %s: %w", i+1, c.name.name, err)
			}
			messages, item = append(messages, some...), step
			b.note(Corrected, "tool calls and their results are read")
		} else if m, err := b.message(item, string(c.key)); err == nil {
			messages = append(messages, m)
		} else {
			return nil, fmt.Errorf("message %d of %s: %w", i+1, c.name.name, err)
		}
		b.accountFields(item, string(c.key))
	}
	return messages, nil
}

// asStep returns a message with blocks of tools or thinking, or an item of Responses that is a call or a result, as
// agentMessage reads it. For any other it returns nil.
func asStep(item object) object {
	if kind := item["type"]; kind == "function_call" || kind == "function_call_output" {
		return asMessage(item)
	}
	parts, _ := item["content"].([]any)
	for _, p := range parts {
		switch part, _ := p.(map[string]any); part["type"] {
		case "tool_use", "tool_result", "thinking", "redacted_thinking":
			return item
		}
	}
	return nil
}

// message reads one message, and deletes from it the fields that it uses.
func (b *builder) message(item object, within string) (m Message, err error) {
	spelt := map[string]string{}
	for _, key := range item.keys() {
		spelt[fold(key)] = key
	}
	take := func(names ...string) any {
		for _, name := range names {
			if key, ok := spelt[name]; ok && item[key] != nil {
				defer delete(item, key)
				return item[key]
			}
		}
		return nil
	}
	role, _ := take("role", "from").(string)
	if kind, _ := take("type").(string); role == "" && kind != "" && kind != "message" {
		return m, skipToolSteps
	}
	if m.Role = roles[fold(role)]; m.Role == "" {
		return m, fmt.Errorf("the role is %s; use system, user, assistant or tool", words.Quote(role))
	}
	calls := take("toolcalls")
	m.Extra, err = object{"name": take("name"), "tool_calls": calls, "tool_call_id": take("toolcallid")}.canonical()
	content := take("content", "value", "text")
	switch {
	case err != nil:
		return m, err
	case m.Role == "function" && m.Extra == nil:
		return m, skipToolSteps
	case content == nil && calls != nil:
		return m, nil
	}
	if parts, ok := content.([]any); ok && m.Role == "user" {
		if content, m.Media, err = b.takeMedia(parts, within+".content"); err != nil {
			return m, err
		}
	}
	m.Content, err = b.content(content, within+".content")
	return m, err
}

// content is contentText, with notes of what one text cannot keep of several parts.
func (b *builder) content(content any, within string) (string, error) {
	text, err := contentText(content)
	parts, _ := content.([]any)
	if len(parts) > 1 {
		b.note(Altered, "the text parts of a message are joined by line breaks")
	}
	for _, p := range parts {
		if part, ok := p.(map[string]any); ok {
			delete(part, "type")
			delete(part, "text")
			b.accountFields(part, within)
		}
	}
	return text, err
}

func contentText(content any) (string, error) {
	switch c := content.(type) {
	case string:
		return c, nil
	case json.Number:
		return c.String(), nil
	case []any:
		texts := make([]string, len(c))
		for i, p := range c {
			part, _ := p.(map[string]any)
			if part != nil {
				p = part["text"]
			}
			text, ok := p.(string)
			switch kind, _ := part["type"].(string); {
			case ok:
				texts[i] = text
			case part["type"] == nil || part["text"] != nil:
				return "", errors.New("a part of its content has no text")
			case strings.Contains(kind, "tool") || strings.Contains(kind, "thinking"):
				return "", skipToolSteps
			default:
				return "", skipMedia
			}
		}
		return strings.Join(texts, "\n"), nil
	}
	return "", errors.New("it has no text; give it a content string")
}
