package protocol

import (
	"cmp"
	"encoding/json"
	"slices"
)

// This file reads the tools and the schema of a scenario, and writes them as a request's fields.

// UnwrapSchema takes a JSON Schema, or a format of any API that holds one.
func UnwrapSchema(text []byte) *Format {
	var named namedSchema
	if f := readFormat(text); f != nil {
		f.Schema = orAnyObject(f.Schema)
		return f
	}
	if json.Unmarshal(text, &named) == nil && given(named.Schema) {
		return &Format{named.Name, named.Schema, named.Strict}
	}
	return &Format{Schema: text}
}

// UnreadOfTool returns a key of a tool's definition that ReadTool passes over, or "".
func UnreadOfTool(text []byte) string {
	all := split(text)
	for _, m := range append(all, split(all.get("function"))...) {
		if !slices.Contains([]string{"type", "function", "name", "description", "parameters", "input_schema", "inputSchema", "strict"}, m.name) {
			return m.name
		}
	}
	return ""
}

// OfferFields returns tools, their choice and a format as a JSON object in chat's form, or nil if there are none.
func OfferFields(tools []Tool, choice Choice, format *Format) []byte {
	var body members
	if tools != nil {
		list := make([]any, len(tools))
		for i, t := range tools {
			list[i] = chatTool(t)
		}
		body = body.with("tools", marshal(list))
	}
	if choice.Mode != "" {
		body = body.with("tool_choice", marshal(chatChoice(choice)))
	}
	if format != nil {
		body = body.with("response_format", marshal(chatFormat(*format)))
	}
	return body.join()
}

// Overlay returns the fields of one JSON object with those of another in their place. Tools take their choice with them.
func Overlay(below, above []byte) []byte {
	if len(below) == 0 {
		return above
	}
	all, over := split(below), split(above)
	if over.get("tools") != nil {
		all = all.with("tool_choice", nil)
	}
	for _, m := range over {
		all = all.with(m.name, m.value)
	}
	return all.join()
}

// WithProperty returns the format with a further property in its outermost object, or nil if it has none. That changes
// the grammar, as a new title or description would not. The property is null, and optional unless the format is strict.
func (f Format) WithProperty(name string) *Format {
	if f.Schema = withProperty(f.Schema, name, *cmp.Or(f.Strict, new(false))); f.Schema == nil {
		return nil
	}
	return &f
}

func withProperty(schema []byte, name string, required bool) []byte {
	all := split(schema)
	if properties := split(all.get("properties")); properties != nil {
		all = all.with("properties", properties.with(name, []byte(`{"type":"null"}`)).join())
		if required {
			var names []string
			_ = json.Unmarshal(all.get("required"), &names) // it may have none
			all = all.with("required", marshal(append(names, name)))
		}
		return all.join()
	}
	for _, m := range all {
		var changed []byte
		switch m.name {
		case "items":
			changed = withProperty(m.value, name, required)
		case "anyOf", "oneOf":
			var options []json.RawMessage
			_ = json.Unmarshal(m.value, &options) // the schema was checked
			for i := 0; i < len(options) && changed == nil; i++ {
				if option := withProperty(options[i], name, required); option != nil {
					options[i] = option
					changed = marshal(options)
				}
			}
		case "$defs", "definitions": // each, since any of them may be unused
			defined := split(m.value)
			for i, d := range defined {
				if inner := withProperty(d.value, name, required); inner != nil {
					defined[i].value = inner
					changed = defined.join()
				}
			}
		}
		if changed != nil {
			return all.with(m.name, changed).join()
		}
	}
	return nil
}
