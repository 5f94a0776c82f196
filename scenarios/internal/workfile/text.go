package workfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
)

// text returns a field's text, or "" if the record lacks it. A nested value comes as its JSON.
func (v *values) text(f field) string { return string(v.cell[f].b) }

// checkNUL refuses text with a NUL in it, which is a sign of damage.
func checkNUL(turns []Turn) error {
	hasNUL := func(m Message) bool { return strings.ContainsRune(m.Content, 0) }
	for _, t := range turns {
		if slices.ContainsFunc(t.Messages, hasNUL) || strings.ContainsRune(t.Reference+t.Expected, 0) {
			return errors.New("the text holds a NUL character; remove it")
		}
	}
	return nil
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// readText fills a turn's messages, and its recorded and expected answers.
func readText(t *Turn, v *values) error {
	t.Expected, t.Reference = v.text(fExpected), v.text(fReference)
	messages, err := promptOf(v)
	if err != nil {
		return err
	}
	// Training data ends with the answer, which is no part of the request.
	if n := len(messages) - 1; n > 0 && messages[n].Role == "assistant" && !v.has(fURL) {
		t.Reference = messages[n].Content
		messages = messages[:n]
	}
	if !slices.ContainsFunc(messages, func(m Message) bool { return !blank(m.Content) || m.Extra != nil }) {
		return skipEmpty
	}
	t.Messages = withSystem(v, messages)
	return nil
}

func withSystem(v *values, messages []Message) []Message {
	if system := v.text(fSystem); !blank(system) {
		return append([]Message{{Role: "system", Content: system}}, messages...)
	}
	return messages
}

// promptOf reads a list of messages, or makes one from a prompt or from an instruction and its input.
func promptOf(v *values) ([]Message, error) {
	if v.has(fMessages) {
		return messageList(v.cell[fMessages])
	}
	var parts []string
	for _, f := range [...]field{fInstruction, fPrompt, fInput} {
		c := v.cell[f]
		// Beside an instruction, "text" is the whole training example, answer and all.
		if c.name == nil || f == fPrompt && v.has(fInstruction) && c.name.name == "text" {
			continue
		}
		if c.nested && f != fInstruction && c.name.name != "texts" && holdsObjects(c.b) {
			return messageList(c)
		}
		text, err := promptText(c)
		if err != nil {
			return nil, err
		}
		if !blank(text) {
			parts = append(parts, text)
		}
	}
	if in := v.cell[fInput]; len(parts) == 1 && isFigure(in.b) {
		return nil, in.fault(errors.New("if that is a length, name it input_tokens, and if a prompt, name it prompt"))
	}
	role := "user"
	if roles[fold(v.text(fRole))] == "system" {
		role = "system"
	}
	return []Message{{Role: role, Content: strings.Join(parts, "\n\n")}}, nil
}

func holdsObjects(list []byte) bool {
	return list[0] == '[' && bytes.HasPrefix(bytes.TrimSpace(list[1:]), []byte{'{'})
}

// promptText reads a string, or AIPerf's list of the parts of one message.
func promptText(c cell) (string, error) {
	if !c.nested {
		return string(c.b), nil
	}
	if c.b[0] == '{' {
		return "", c.fault(nil)
	}
	var parts []string
	if holdsObjects(c.b) {
		var named []struct{ Contents []string }
		if err := c.unmarshal(&named, "a list of texts"); err != nil {
			return "", err
		}
		for _, n := range named {
			parts = append(parts, n.Contents...)
		}
	} else if err := c.unmarshal(&parts, "text, not token ids or other values"); err != nil {
		return "", err
	}
	if len(parts) > 1 && c.name.name != "texts" {
		return "", fmt.Errorf("%s lists %d prompts; give each a record of its own", c.name.name, len(parts))
	}
	return strings.Join(parts, "\n"), nil
}

var roles = map[string]string{
	"system": "system", "developer": "developer", "user": "user", "human": "user",
	"assistant": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bard": "assistant", "bing": "assistant", "model": "assistant",
	"tool": "tool", "function": "function", "functioncall": "function", "observation": "function",
}

// messageList reads messages as the chat and Responses routes or ShareGPT write them.
func messageList(c cell) ([]Message, error) {
	var items []object
	if err := c.unmarshal(&items, "a list of messages"); err != nil {
		return nil, err
	}
	messages := make([]Message, len(items))
	for i, item := range items {
		var err error
		if messages[i], err = message(item); err != nil {
			return nil, fmt.Errorf("message %d of %s: %w", i+1, c.name.name, err)
		}
	}
	return messages, nil
}

func message(raw object) (m Message, err error) {
	item := object{}
	for _, k := range slices.Sorted(maps.Keys(raw)) {
		item[fold(k)] = raw[k]
	}
	first := func(keys ...string) any {
		for _, k := range keys {
			if item[k] != nil {
				return item[k]
			}
		}
		return nil
	}
	role, _ := first("role", "from").(string)
	if kind, _ := item["type"].(string); role == "" && kind != "" && kind != "message" {
		return m, skipToolSteps
	}
	if m.Role = roles[fold(role)]; m.Role == "" {
		return m, fmt.Errorf("the role is %s; use system, user, assistant or tool", words.Quote(role))
	}
	m.Extra, err = object{"name": item["name"], "tool_calls": item["toolcalls"], "tool_call_id": item["toolcallid"]}.canonical()
	content := first("content", "value", "text")
	switch {
	case err != nil:
		return m, err
	case m.Role == "function" && m.Extra == nil:
		return m, skipToolSteps
	case content == nil && item["toolcalls"] != nil:
		return m, nil
	}
	m.Content, err = contentText(content)
	return m, err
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
			if !ok && part["type"] != nil && part["text"] == nil {
				return "", skipMedia
			} else if !ok {
				return "", errors.New("a part of its content has no text")
			}
			texts[i] = text
		}
		return strings.Join(texts, "\n"), nil
	}
	return "", errors.New("it has no text; give it a content string")
}

var (
	// bodyFields are taken as request fields from a row that may also hold anything else.
	bodyFields    = append([]string{"tools", "tool_choice", "parallel_tool_calls", "response_format", "stop", "reasoning_effort"}, numericFields...)
	numericFields = []string{"temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty"}
	// ownFields are set by the run, never by the file.
	ownFields = slices.Concat([]string{"model", "stream", "stream_options", "instructions"}, protocol.PromptFields(), protocol.CapFields())
)

// extraFields gathers a row's further request fields.
func extraFields(v *values) (json.RawMessage, error) {
	if !v.has(fExtra) && (v.object == nil || !v.hasText()) {
		return nil, nil
	}
	fields := object{}
	if c := v.cell[fExtra]; c.nested && c.b[0] == '{' {
		if err := c.unmarshal(&fields, "an object"); err != nil {
			return nil, err
		}
	}
	if v.object != nil {
		err := jx.DecodeBytes(v.object).ObjBytes(func(d *jx.Decoder, key []byte) error {
			name := string(key)
			raw, err := d.Raw()
			if err != nil || !slices.Contains(bodyFields, name) {
				return err
			}
			var value any
			err = cell{b: raw, name: &alias{name: name}}.unmarshal(&value, "a value")
			fields[name] = value
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return fields.withoutOwn()
}

func (o object) withoutOwn() (json.RawMessage, error) {
	for _, k := range ownFields {
		delete(o, k)
	}
	return o.canonical()
}
