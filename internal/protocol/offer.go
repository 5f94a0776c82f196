package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// This file reads what a body offers the model, its tools and the format of its answer, as any API writes that.

// A Tool is a function that the model may call.
type Tool struct {
	// Name is empty for a tool of another kind, such as one that the server runs.
	Name, Description string
	Parameters        json.RawMessage
	Strict            *bool
	api               record.API
}

// The modes of a Choice.
const (
	ChoiceAuto     = "auto"
	ChoiceNone     = "none"
	ChoiceRequired = "required"
)

// A Choice says whether a tool must be called. If it has a Name, that one must.
type Choice struct {
	Mode, Name string
	OneCall    bool
}

// A Format holds an answer to JSON, and to a Schema if it has one.
type Format struct {
	Name   string
	Schema json.RawMessage
	Strict *bool
}

// named gives the format the name that OpenAI's routes need.
func (f Format) named() *namedSchema {
	return &namedSchema{cmp.Or(f.Name, "answer"), f.Strict, f.Schema}
}

// These hold the fields of every API's form.
type (
	wireTool struct {
		Type        string          `json:"type,omitempty"`
		Function    *wireTool       `json:"function,omitempty"`
		Name        string          `json:"name,omitempty"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
		InputSchema json.RawMessage `json:"input_schema,omitempty"`
		Strict      *bool           `json:"strict,omitempty"`
		// MCPSchema is where a server of the Model Context Protocol lists the parameters.
		MCPSchema json.RawMessage `json:"inputSchema,omitempty"`
	}
	wireChoice struct {
		Type     string    `json:"type"`
		Function *wireTool `json:"function,omitempty"`
		Name     string    `json:"name,omitempty"`
		OneCall  bool      `json:"disable_parallel_tool_use,omitempty"`
	}
	wireFormat struct {
		Type       string       `json:"type"`
		JSONSchema *namedSchema `json:"json_schema,omitempty"`
		namedSchema
	}
	namedSchema struct {
		Name   string          `json:"name,omitempty"`
		Strict *bool           `json:"strict,omitempty"`
		Schema json.RawMessage `json:"schema,omitempty"`
	}
)

// ReadTool reads a tool's definition.
func ReadTool(text []byte) Tool {
	var t wireTool
	api := record.Responses
	switch {
	case json.Unmarshal(text, &t) != nil:
		return Tool{}
	case t.Function != nil:
		t, api = *t.Function, record.Chat
	case t.InputSchema != nil:
		t.Parameters, api = t.InputSchema, record.Messages
	case t.Type == "":
		api = "" // a bare function, which no API takes
		if t.MCPSchema != nil {
			t.Parameters = t.MCPSchema
		}
	case t.Type != "function":
		return Tool{}
	}
	return Tool{t.Name, t.Description, t.Parameters, t.Strict, api}
}

// readChoice reports false for a choice that only one API has.
func readChoice(text []byte) (c Choice, known bool) {
	var w wireChoice
	if json.Unmarshal(text, &w.Type) != nil && json.Unmarshal(text, &w) != nil {
		return c, false
	}
	if w.Function != nil {
		w.Name = w.Function.Name
	}
	switch w.Type {
	case ChoiceAuto, ChoiceNone:
		return Choice{w.Type, "", w.OneCall}, true
	case ChoiceRequired, "any":
		return Choice{ChoiceRequired, "", w.OneCall}, true
	case "function", "tool":
		return Choice{ChoiceRequired, w.Name, w.OneCall}, w.Name != ""
	}
	return c, false
}

func readFormat(text []byte) *Format {
	var w wireFormat
	if json.Unmarshal(text, &w) != nil || w.Type != "json_schema" && w.Type != "json_object" {
		return nil
	}
	named := cmp.Or(w.JSONSchema, &w.namedSchema)
	return &Format{named.Name, named.Schema, named.Strict}
}

// formatIn returns the format in a field of a body, or nil.
func formatIn(name string, value []byte) *Format {
	switch name {
	case "response_format":
		return readFormat(value)
	case "text", "output_config":
		return readFormat(split(value).get("format"))
	}
	return nil
}

// An Offer is the part of a body that says what a valid answer is.
type Offer struct {
	// Tools is a list of what ReadTool reads, or nil.
	Tools  json.RawMessage
	Choice Choice
	Format *Format
}

// MayOffer is a quick look at a body's fields. If it reports false, ReadOffer finds nothing.
func MayOffer(body []byte) bool {
	return bytes.Contains(body, []byte(`"tools"`)) || bytes.Contains(body, []byte(`json`))
}

// ReadOffer reads a body's fields, a JSON object. It also knows the fields in which engines take a schema.
func ReadOffer(body []byte) (o Offer) {
	for _, m := range split(body) {
		switch m.name {
		case "tools":
			if given(m.value) {
				o.Tools = m.value
			}
		case "tool_choice":
			o.Choice, _ = readChoice(m.value)
		case "guided_json", "json_schema":
			o.Format = cmp.Or(o.Format, bareFormat(m.value))
		case "structured_outputs":
			o.Format = cmp.Or(o.Format, bareFormat(split(m.value).get("json")))
		default:
			o.Format = cmp.Or(formatIn(m.name, m.value), o.Format)
		}
	}
	return o
}

// bareFormat takes a schema, or a string that holds one.
func bareFormat(schema []byte) *Format {
	var text string
	if json.Unmarshal(schema, &text) == nil {
		schema = []byte(text)
	}
	if !given(schema) {
		return nil
	}
	return &Format{Schema: schema}
}

// given reports whether a JSON value is other than null or empty.
func given(value []byte) bool {
	switch string(bytes.TrimSpace(value)) {
	case "", "null", `""`, "{}", "[]":
		return false
	}
	return true
}

// members are the fields of a JSON object, in their order.
type members []member

type member struct {
	name  string
	value []byte
}

// split returns nothing for what is no object.
func split(object []byte) (all members) {
	err := fields(jx.DecodeBytes(object), func(d *jx.Decoder, key []byte) error {
		name := string(key)
		value, err := d.Raw()
		all = append(all, member{name, bytes.TrimSpace(value)})
		return err
	})
	if err != nil {
		return nil
	}
	return all
}

func (all members) get(name string) []byte {
	for _, m := range all {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// with sets a field, or with nil removes it.
func (all members) with(name string, value []byte) (out members) {
	for _, m := range all {
		if m.name == name {
			m.value, value = value, nil
		}
		if m.value != nil {
			out = append(out, m)
		}
	}
	if value != nil {
		out = append(out, member{name, value})
	}
	return out
}

// join returns nil for no fields.
func (all members) join() []byte {
	if len(all) == 0 {
		return nil
	}
	var e jx.Encoder
	e.ObjStart()
	for _, m := range all {
		e.FieldStart(m.name)
		e.Raw(m.value)
	}
	e.ObjEnd()
	return e.Bytes()
}
