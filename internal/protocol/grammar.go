package protocol

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// GrammarFields are the body fields whose value is a grammar that the answer must follow, on any engine.
var GrammarFields = strings.Fields(`guided_json guided_regex guided_choice guided_grammar guided_decoding structured_outputs
	structural_tag json_schema grammar regex ebnf format`)

// Grammar returns the field of a body, a JSON object, that holds the answer to a grammar or to a tool call,
// or "". Such an answer has an end after which only the end of text may come, and an engine that is told to
// go on can abort.
func Grammar(body []byte) (field string) {
	_ = fields(jx.DecodeBytes(body), func(d *jx.Decoder, key []byte) error { // What is no object has no grammar.
		name := string(key)
		value, err := d.Raw()
		if err == nil && field == "" && binds(name, value) {
			field = name
		}
		return err
	})
	return field
}

func binds(name string, value jx.Raw) bool {
	switch name {
	case "response_format", "format":
		kind, set := kindOf(value)
		return set && kind != "text"
	case "tool_choice", "function_call":
		kind, set := kindOf(value)
		return set && kind != "auto" && kind != "none"
	case "text", "output_config", "nvext": // These hold a format, and the guided fields, among other things.
		return Grammar(value) != ""
	}
	if !slices.Contains(GrammarFields, name) {
		return false
	}
	_, set := kindOf(value)
	return set
}

// kindOf returns a string, or an object's type, and whether the value is other than null or empty.
func kindOf(value jx.Raw) (kind string, set bool) {
	d := jx.DecodeBytes(value)
	switch d.Next() {
	case jx.Null:
		return "", false
	case jx.String:
		kind, _ = d.Str()
		return kind, kind != ""
	case jx.Object:
		_ = oneField(d, "type", func(d *jx.Decoder) (err error) { // A schema's type may be a list.
			kind, err = d.Str()
			return err
		})
	}
	return kind, true
}
