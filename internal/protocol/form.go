package protocol

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/assay/assay/loadgen/record"
)

// A form is how one API writes tools, the choice among them, an answer's format and stop strings.
type form struct {
	tool   func(Tool) any
	choice func(Choice) any
	format func(Format) any
	// schemaIn names the object whose field "format" holds the format. If it is empty, response_format does.
	schemaIn string
	// stop names the field of stop strings, if there is one.
	stop string
	// lastTools holds a list as it was given and as it is sent, since most requests have the same.
	lastTools atomic.Pointer[[2][]byte]
}

// translate rewrites those of a body's fields that are in another API's form. All others stay as they are.
func (p *Protocol) translate(object []byte) []byte {
	if p.form == nil || !slices.ContainsFunc(translatedWords, func(word string) bool { return bytes.Contains(object, []byte(word)) }) {
		return object
	}
	body := split(object)
	if body == nil {
		return object
	}
	if tools := body.get("tools"); given(tools) {
		body = body.with("tools", p.form.tools(p.API, tools))
	}
	return p.form.stops(p.form.formats(p.form.choices(p.API, body))).join()
}

var translatedWords = []string{`tool`, `format"`, `"stop`}

func (f *form) tools(api record.API, list []byte) []byte {
	if last := f.lastTools.Load(); last != nil && bytes.Equal(last[0], list) {
		return last[1]
	}
	var tools []json.RawMessage
	_ = json.Unmarshal(list, &tools) // what is no list is sent as it is
	list = bytes.Clone(list)
	sent, changed := list, false
	for i, text := range tools {
		if t := ReadTool(text); t.Name != "" && t.api != api {
			tools[i], changed = marshal(f.tool(t)), true
		}
	}
	if changed {
		sent = marshal(tools)
	}
	f.lastTools.Store(&[2][]byte{list, sent})
	return sent
}

// choices also moves the limit of one call to an answer, which only Messages has within the choice.
func (f *form) choices(api record.API, body members) members {
	const parallel = "parallel_tool_calls"
	text := body.get("tool_choice")
	c, known := readChoice(text)
	if api == record.Messages {
		if string(body.get(parallel)) == "false" && given(body.get("tools")) {
			if c.OneCall = true; text == nil {
				c.Mode, known = ChoiceAuto, true
			}
		}
		body = body.with(parallel, nil)
	} else if c.OneCall {
		body = body.with(parallel, []byte("false"))
	}
	if !known {
		return body
	}
	return body.with("tool_choice", marshal(f.choice(c)))
}

func (f *form) formats(body members) members {
	for _, m := range body {
		if m.name == f.schemaIn || m.name == "response_format" && f.schemaIn == "" {
			continue
		}
		format := formatIn(m.name, m.value)
		if format == nil {
			continue
		}
		var rest []byte
		if m.name != "response_format" {
			rest = split(m.value).with("format", nil).join()
		}
		body = body.with(m.name, rest)
		if text := marshal(f.format(*format)); f.schemaIn == "" {
			body = body.with("response_format", text)
		} else {
			body = body.with(f.schemaIn, split(body.get(f.schemaIn)).with("format", text).join())
		}
	}
	return body
}

func (f *form) stops(body members) members {
	for _, name := range []string{"stop", "stop_sequences"} {
		list := body.get(name)
		if f.stop == "" || name == f.stop || !given(list) {
			continue
		}
		if list[0] == '"' {
			list = slices.Concat([]byte("["), list, []byte("]"))
		}
		body = body.with(name, nil).with(f.stop, list)
	}
	return body
}

func marshal(value any) []byte {
	text, _ := json.Marshal(value) // its raw parts were decoded
	return text
}

// TakesTools reports whether a route has a place for a system prompt, tools and a schema.
func TakesTools(api record.API) bool {
	p, err := ForAPI(api)
	return err == nil && p.form != nil
}

// LeftOut says what a route other than chat does not send of a message's further fields.
func LeftOut(api record.API) string {
	if TakesTools(api) {
		return "a message's name, and sends tool_calls and their results in its own form"
	}
	return "a message's further fields, such as name or tool_calls"
}
