package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// This file makes the answers that a request's tools or schema call for.

// offer holds the fields in which any route gives those.
type offer struct {
	Tools          []tool          `json:"tools"`
	ToolChoice     json.RawMessage `json:"tool_choice"`
	ResponseFormat *format         `json:"response_format"`
	Text           struct{ Format *format }
	OutputConfig   struct{ Format *format } `json:"output_config"`
}

type tool struct {
	Function          *tool
	Name, Description string
	Parameters        json.RawMessage
	InputSchema       json.RawMessage `json:"input_schema"`
}

// plain returns a tool of any route as Responses has it.
func (t tool) plain() tool {
	if t.Function != nil {
		return *t.Function
	} else if t.InputSchema != nil {
		t.Parameters = t.InputSchema
	}
	return t
}

type format struct {
	Type   string
	Schema json.RawMessage
	Named  *format `json:"json_schema"`
}

// schema returns nil for an answer in free text.
func (o *offer) schema() json.RawMessage {
	f := cmp.Or(o.ResponseFormat, o.Text.Format, o.OutputConfig.Format)
	switch {
	case f == nil || !strings.HasPrefix(f.Type, "json_"):
		return nil
	case cmp.Or(f.Named, f).Schema != nil:
		return cmp.Or(f.Named, f).Schema
	}
	return json.RawMessage(`{"type":"object"}`)
}

// withTools puts the tools after the text of the system message, as most templates do.
func (o *offer) withTools(messages []message) []message {
	if len(o.Tools) == 0 || len(messages) == 0 {
		return messages
	}
	if messages = slices.Clone(messages); messages[0].Role != "system" {
		messages = slices.Insert(messages, 0, message{Role: "system"})
	}
	for _, t := range o.Tools {
		t = t.plain()
		messages[0].Content += content("\n" + t.Name + " " + t.Description + " " + compact(t.Parameters))
	}
	return messages
}

func compact(value []byte) string {
	var out bytes.Buffer
	_ = json.Compact(&out, value) // it was decoded, or is absent
	return out.String()
}

// A function is a call in a history, or a piece of one in a reply.
type function struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type toolCall struct {
	Index    int      `json:"index"`
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type,omitempty"`
	Function function `json:"function"`
}

// choose returns the tool to call, or nil. Left to itself, the model calls one unless its length is forced,
// but after a tool's result only every other time.
func (x *exchange) choose() *tool {
	var choice struct {
		Type, Name string
		Function   struct{ Name string }
	}
	if json.Unmarshal(x.req.ToolChoice, &choice.Type) != nil {
		_ = json.Unmarshal(x.req.ToolChoice, &choice) // absent means auto
	}
	tools, dice := x.req.Tools, mix(x.answer.prompt, 1)
	free := choice.Type == "" || choice.Type == "auto"
	if len(tools) == 0 || choice.Type == "none" || free && (x.req.IgnoreEOS || x.req.afterResult && dice>>32%2 == 0) {
		return nil
	}
	i := slices.IndexFunc(tools, func(t tool) bool { return t.plain().Name == cmp.Or(choice.Name, choice.Function.Name) })
	if i < 0 {
		i = int(dice % uint64(len(tools)))
	}
	return new(tools[i].plain())
}

// script replaces the prose by a call or by JSON, where the request asks for one. most is the cap.
func (x *exchange) script(most int) {
	var pieces []string
	schema, invalid := x.req.schema(), x.fault.Kind == FaultInvalid
	if t := x.choose(); t != nil {
		x.call, schema = t.Name, t.Parameters
		if invalid {
			x.call = "no_such_" + t.Name
		}
		pieces = []string{x.call}
	} else if schema == nil {
		return
	}
	var root *shape
	_ = json.Unmarshal(schema, &root) // what it cannot read, it does not follow
	root = cmp.Or(root, &shape{})
	text := root.example(root, 0)
	if invalid && x.call == "" {
		text = "Sure: " + text
	}
	for ; text != ""; text = text[pieceLen(text):] {
		pieces = append(pieces, text[:pieceLen(text)])
	}
	x.answer.pieces, x.length, x.finish = pieces, len(pieces), "stop"
	if most <= x.length {
		x.length, x.finish = most, "length"
	}
}

// compileCost is the wait for a schema that the engine has not met.
func (x *exchange) compileCost() time.Duration {
	if schema := x.req.schema(); schema != nil && x.cfg.SchemaCompile > 0 {
		if _, met := x.engine.schemas.LoadOrStore(tokenID(string(schema)), true); !met {
			return x.cfg.SchemaCompile
		}
	}
	return 0
}

// callPiece divides some of a call's text into the name, which is its first token, and arguments.
func (x *exchange) callPiece(text string) function {
	if x.called {
		return function{Arguments: text}
	}
	x.called = true
	return function{x.call, strings.TrimPrefix(text, x.call)}
}

func (x *exchange) arguments() string { return strings.TrimPrefix(x.text(), x.call) }

// A shape is the part of JSON Schema that the model follows.
type shape struct {
	Ref                 string `json:"$ref"`
	Type, Const         json.RawMessage
	Enum                []json.RawMessage
	AnyOf, OneOf, AllOf []*shape
	Properties          map[string]*shape
	Required            []string
	Items               *shape
	MinItems, MinLength int
	MaxLength           *int
	Minimum, Maximum    *float64
	ExclusiveMinimum    *float64
	Defs                map[string]*shape `json:"$defs"`
	Definitions         map[string]*shape
}

// example returns a small value of the shape, with only the properties that are required.
func (s *shape) example(root *shape, depth int) string {
	const deepest, longest = 8, 4096
	if s == nil || depth > deepest {
		return "null"
	}
	inner := func(of *shape) string { return of.example(root, depth+1) }
	if options := slices.Concat(s.AnyOf, s.OneOf, s.AllOf); len(options) > 0 && s.Properties == nil {
		return inner(options[0])
	}
	name := s.Ref[strings.LastIndex(s.Ref, "/")+1:]
	kind, _, _ := strings.Cut(strings.Trim(compact(s.Type), `["]`), `"`)
	switch {
	case s.Ref != "":
		return inner(cmp.Or(root.Defs[name], root.Definitions[name]))
	case s.Const != nil:
		return compact(s.Const)
	case len(s.Enum) > 0:
		return compact(s.Enum[0])
	case kind == "string":
		n := max(0, min(max(s.MinLength, len("gold")), *cmp.Or(s.MaxLength, new(longest)), longest))
		return `"` + strings.Repeat("gold", n/4+1)[:n] + `"`
	case kind == "integer" || kind == "number":
		n := min(max(1, math.Ceil(*cmp.Or(s.Minimum, new(1.0))), math.Floor(*cmp.Or(s.ExclusiveMinimum, new(0.0)))+1), *cmp.Or(s.Maximum, new(math.MaxFloat64)))
		text, _ := json.Marshal(n)
		return string(text)
	case kind == "boolean":
		return "true"
	case kind == "null":
		return "null"
	case kind == "array":
		item := inner(s.Items)
		return "[" + strings.Join(slices.Repeat([]string{item}, max(0, min(s.MinItems, longest/len(item)+1))), ",") + "]"
	}
	values := map[string]string{}
	for _, name := range s.Required {
		values[name] = inner(s.Properties[name])
	}
	var members []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, _ := json.Marshal(name)
		members = append(members, string(key)+":"+values[name])
	}
	return "{" + strings.Join(members, ",") + "}"
}
