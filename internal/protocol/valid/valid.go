// Package valid holds an answer against the schema and the tools of its request.
package valid

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// An Answer is what a model gave. Its Text is without reasoning.
type Answer struct {
	Text   string
	Calls  []record.ToolCall
	Capped bool
}

// A Checker remembers the schemas and tools that it has met. Its zero value is ready, for one goroutine.
type Checker struct {
	schemas memo[*jsonschema.Schema]
	tools   memo[toolSet]
}

// A memo forgets all once it is full, since a workload may have another schema in each request.
type memo[T any] map[string]T

func (m *memo[T]) get(key []byte, build func() T) T {
	const most = 256
	value, known := (*m)[string(key)]
	if !known {
		if *m == nil || len(*m) == most {
			*m = memo[T]{}
		}
		value = build()
		(*m)[string(key)] = value
	}
	return value
}

// A toolSet holds each function's schema by its name. One with the name "" stands for tools of other kinds.
type toolSet map[string]json.RawMessage

func readTools(list []byte) toolSet {
	var all []json.RawMessage
	_ = json.Unmarshal(list, &all) // what is no list offers no tool
	set := toolSet{}
	for _, text := range all {
		t := protocol.ReadTool(text)
		set[t.Name] = t.Parameters
	}
	return set
}

// Check returns "" where the request asks for no format and offers no tool.
func (c *Checker) Check(o protocol.Offer, a Answer) record.Validity {
	if o.Tools == nil && o.Format == nil {
		return ""
	}
	v := c.check(o, a)
	if a.Capped && v != record.Valid && v != record.Unchecked {
		return record.CutByCap
	}
	return v
}

func (c *Checker) check(o protocol.Offer, a Answer) record.Validity {
	tools := c.tools.get(o.Tools, func() toolSet { return readTools(o.Tools) })
	_, otherKinds := tools[""]
	switch {
	case len(a.Calls) > 0:
		return c.calls(tools, o.Choice, a)
	case o.Choice.Mode == protocol.ChoiceRequired && otherKinds:
		return record.Unchecked
	case o.Choice.Mode == protocol.ChoiceRequired:
		return record.NoToolCall
	case o.Format == nil:
		return record.Valid
	}
	return c.fits(a.Text, o.Format.Schema)
}

// calls returns the first fault among the calls.
func (c *Checker) calls(tools toolSet, choice protocol.Choice, a Answer) record.Validity {
	result := record.Valid
	_, otherKinds := tools[""]
	for _, call := range a.Calls {
		schema, offered := tools[call.Name]
		arguments := strings.TrimSpace(call.Arguments)
		if !a.Capped {
			arguments = cmp.Or(arguments, "{}")
		}
		switch {
		case call.Name == "" || !offered && !otherKinds || choice.Mode == protocol.ChoiceNone || choice.Name != "" && choice.Name != call.Name:
			return record.WrongTool
		case !offered:
			result = record.Unchecked
			continue
		case !strings.HasPrefix(arguments, "{"):
			return record.BadArguments
		}
		if v := c.fits(arguments, schema); v == record.Unchecked {
			result = v
		} else if v != record.Valid {
			return record.BadArguments
		}
	}
	return result
}

// fits holds a text against a schema, or with none against the syntax of JSON.
func (c *Checker) fits(text string, schema []byte) record.Validity {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	compiled := c.schemas.get(schema, func() *jsonschema.Schema {
		s, _ := compile(schema) // nil leaves the answers unchecked
		return s
	})
	switch none := len(schema) == 0 || string(schema) == "null"; {
	case !none && compiled == nil:
		return record.Unchecked
	case err != nil:
		return record.NotJSON
	case !none && compiled.Validate(value) != nil:
		return record.SchemaMismatch
	}
	return record.Valid
}
