package workfile

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
)

func (b *builder) spanRequest(t *Turn, attributes object) (err error) {
	count := func(keys ...string) (int, bool) {
		text := attributes.pullText(keys...)
		if text == "" || err != nil {
			return 0, false
		}
		var n int
		n, err = b.tokens(cell{b: []byte(text), name: &alias{name: keys[0]}})
		return n, true
	}
	t.InputTokens, _ = count("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
	t.OutputTokens, t.CapOnly = count("gen_ai.request.max_tokens")
	recorded, counted := count("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
	if err != nil {
		return err
	}
	if t.Messages, err = b.spanPrompt(attributes); err != nil {
		return err
	}
	switch {
	case counted && recorded == 0:
		return skipNoOutput
	case t.Messages == nil && t.InputTokens == 0:
		return skipBareSpan
	case t.Messages == nil:
		b.note(Altered, "the span has no messages, so its prompt is synthetic and shares nothing with others")
	}
	t.CapOnly = t.OutputTokens > 0
	if counted {
		t.OutputTokens, t.CapOnly = recorded, false
	} else if answer := b.spanAnswer(attributes); answer != nil {
		t.recordAnswer(*answer, 0)
	}
	t.Model = attributes.pullText("gen_ai.request.model", "gen_ai.response.model")
	fields := object{}
	for name, field := range spanFields {
		fields[field] = decoded(attributes.pull("gen_ai.request." + name))
	}
	if tools := chatTools(decoded(attributes["gen_ai.tool.definitions"])); tools != nil && t.Messages != nil {
		fields["tools"] = tools
		delete(attributes, "gen_ai.tool.definitions")
	}
	t.Extra, err = fields.canonical()
	return err
}

// decoded returns the list or object that a text spells in JSON, and any other value as it is.
func decoded(value any) any {
	text, _ := value.(string)
	var inner any
	if c := (cell{b: []byte(text)}); (c.opens("[") || c.opens("{")) && c.unmarshal(&inner, "") == nil {
		return inner
	}
	return value
}

// chatTools returns a span's definitions of tools as the chat route takes them, or nil.
func chatTools(definitions any) (tools []object) {
	list, _ := definitions.([]any)
	for _, item := range list {
		fields, _ := decoded(item).(map[string]any)
		if function, ok := fields["function"].(map[string]any); ok {
			fields = function
		}
		if fields["name"] == nil {
			return nil
		}
		function := object{"name": fields["name"], "description": fields["description"], "parameters": decoded(object(fields).pull("parameters", "input_schema"))}
		for key, value := range function {
			if value == nil {
				delete(function, key)
			}
		}
		tools = append(tools, object{"type": "function", "function": function})
	}
	return tools
}

func (b *builder) spanPrompt(attributes object) ([]Message, error) {
	items, err := spanMessages(attributes, "gen_ai.input.messages", "gen_ai.prompt", "user")
	if err != nil || items == nil {
		return nil, err
	}
	if system := decoded(attributes["gen_ai.system_instructions"]); system != nil && items[0]["role"] != "system" {
		items = slices.Insert(items, 0, object{"role": "system", "content": system})
		delete(attributes, "gen_ai.system_instructions")
	}
	return b.agentMessages(items, "gen_ai.input.messages")
}

// spanAnswer returns what the model wrote, or nil if the span does not tell.
func (b *builder) spanAnswer(attributes object) *Message {
	if text := attributes.pullText("gen_ai.output.text"); text != "" {
		return &Message{Role: "assistant", Content: text}
	}
	items, err := spanMessages(attributes, "gen_ai.output.messages", "gen_ai.completion", "assistant")
	if err == nil && items != nil {
		var answer []Message
		if answer, err = b.agentMessage(items[0], "gen_ai.output.messages"); err == nil {
			return &answer[0]
		}
	}
	if err != nil {
		b.note(Unused, "attributes.gen_ai.output.messages")
	}
	return nil
}

// spanMessages reads a list under its current name or its older one, which may also hold plain text, or be numbered as in gen_ai.prompt.0.role.
func spanMessages(attributes object, name, older, role string) (items []object, _ error) {
	current := attributes[name] != nil && attributes[name] != ""
	value := decoded(attributes.pull(name, older))
	list, isList := value.([]any)
	switch text, _ := value.(string); {
	case !current && text != "":
		return []object{{"role": role, "content": text}}, nil
	case value == nil:
		list = numberedFields(attributes, older, "role", "content", "tool_call_id")
	case !isList && value != "":
		return nil, fmt.Errorf("%s is not a list of messages in JSON; an exporter's limit on an attribute's length may have cut it", name)
	}
	for i, item := range list {
		fields, ok := decoded(item).(map[string]any)
		if !ok {
			return nil, fmt.Errorf("message %d of %s is not an object", i+1, name)
		}
		if value == nil {
			if calls := numberedFields(attributes, fmt.Sprint(older, ".", i, ".tool_calls"), "id", "name", "arguments"); calls != nil {
				fields["tool_calls"] = calls
			}
		}
		fields["role"] = cmp.Or(object(fields).pullText("role"), role)
		items = append(items, fields)
	}
	return items, nil
}

// numberedFields takes the attributes PREFIX.0.FIELD, PREFIX.1.FIELD and so on, as a list of objects.
func numberedFields(attributes object, prefix string, names ...string) (list []any) {
	for {
		fields := map[string]any{}
		for _, name := range names {
			if value := attributes.pull(fmt.Sprint(prefix, ".", len(list), ".", name)); value != nil {
				fields[name] = value
			}
		}
		if len(fields) == 0 {
			return list
		}
		list = append(list, fields)
	}
}

var messageSeed = maphash.MakeSeed()
