package workfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/protocol"
)

// The keys that are taken as request fields from a row that may also hold anything else. As in
// fieldNames, a bar precedes those that the first release passed over.
const (
	numberFields = "temperature top_p top_k frequency_penalty presence_penalty | min_p typical_p repetition_penalty repeat_penalty " +
		"length_penalty seed min_tokens top_logprobs"
	switchFields = "parallel_tool_calls | ignore_eos logprobs skip_special_tokens include_stop_str_in_output add_generation_prompt " +
		"continue_final_message enable_thinking"
	otherFields = "tools tool_choice response_format stop reasoning_effort | chat_template_kwargs logit_bias stop_token_ids bad_words " +
		"cache_salt lora_path guided_json guided_regex guided_choice guided_grammar structured_outputs structural_tag " +
		toolNames + " " + doubtfulFields
	// toolNames are other names for the tools.
	toolNames = "functions function tool_definitions"
	// doubtfulFields could be a dataset's own columns, so they count only in a row that is a request.
	doubtfulFields = "grammar json_schema regex ebnf"
)

func listed(name, names string) bool { return strings.Contains(" "+names+" ", " "+name+" ") }

// ownFields are set by the run, or read into a turn's other fields.
var ownFields = slices.Concat([]string{"model", "stream", "stream_options", "instructions", "n_predict"}, protocol.PromptFields(), protocol.CapFields())

// requestFields reads a row's model and further request fields into a turn. besideText says that the
// row is one request with a prompt.
func (b *builder) requestFields(t *Turn, v *values, besideText bool) (err error) {
	if c := v.cell[fModel]; c.name != nil && !c.nested && !b.modelIsLabel {
		t.Model = strings.TrimSpace(v.text(fModel))
	}
	var fields object
	if c := v.cell[fExtra]; c.nested && c.opens("{") {
		var extra object
		if err := v.take(fExtra).unmarshal(&extra, "an object"); err != nil {
			return err
		}
		fields = extra
		t.Model = cmp.Or(t.Model, fields.takeModel())
		b.dropOwn(fields, string(c.key))
	}
	v.says("stream", "true")
	for i := range v.rest {
		c := &v.rest[i]
		if c.name == nil || c.name.field != fRequest || listed(c.name.name, doubtfulFields) && !v.hasAny(fMessages, fModel) {
			continue
		}
		name, value, asWritten := requestValue(*c, v.inTable)
		if value == nil || name != c.name.name && (fields[name] != nil || v.other(name) != nil) {
			continue
		}
		if fields == nil {
			fields = object{}
		}
		fields[name], c.taken = value, true
		if !asWritten || !besideText || c.name.added || string(c.key) != name {
			b.note(Corrected, string(c.key)+" is sent")
		}
	}
	t.Extra, err = fields.canonical()
	return err
}

// requestValue returns the field that a cell stands for, or a nil value if it holds nothing that the field takes.
func requestValue(c cell, inTable bool) (name string, value any, asWritten bool) {
	name = c.name.name
	text := string(c.b)
	isText := inTable || c.quoted
	switch {
	case len(c.b) == 0:
	case listed(name, numberFields) && (inTable || c.name.added):
		if n, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(norm.NFKC.String(text)), ",", ".", 1), 64); err == nil && math.Abs(n) < 1<<53 {
			value = n
		} else if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			value = json.Number(strings.TrimLeft(text, "0"))
		}
	case listed(name, switchFields) && (inTable || c.name.added):
		if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
			value = on
		}
	case isText && (c.opens("[") || c.opens("{")) && json.Valid(c.b), !isText:
		if c.unmarshal(&value, "a value") != nil {
			value = nil
		}
		asWritten = !isText
	case !inTable || !isFigure(c.b):
		value, asWritten = text, !inTable
	}
	if listed(name, toolNames) || name == "tools" && !asWritten {
		return "tools", asTools(value), false
	}
	return name, value, asWritten
}

// asTools returns definitions of functions as the chat route takes them, or nil if the value is none.
func asTools(value any) any {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for i, item := range list {
		switch tool, _ := item.(map[string]any); {
		case tool["type"] != nil:
		case tool["name"] != nil:
			useSchemaTypes(tool)
			list[i] = object{"type": "function", "function": tool}
		default:
			return nil
		}
	}
	if len(list) == 0 {
		return nil
	}
	return list
}

// pythonTypes are the names that the Berkeley function-calling data has for JSON Schema's types.
var pythonTypes = map[string]string{"dict": "object", "float": "number", "tuple": "array", "any": "string"}

func useSchemaTypes(schema map[string]any) {
	for key, value := range schema {
		if inner, ok := value.(map[string]any); ok {
			useSchemaTypes(inner)
		} else if name, _ := value.(string); key == "type" && pythonTypes[name] != "" {
			schema[key] = pythonTypes[name]
		}
	}
}

// spread gives the model and the request fields of a whole conversation to its turns, beneath their own.
func (b *builder) spread(turns []Turn, v *values) error {
	var shared Turn
	if err := b.requestFields(&shared, v, false); err != nil {
		return err
	}
	if v.cell[fExtra].taken && shared.Extra != nil {
		b.note(Corrected, string(v.cell[fExtra].key)+" is sent")
	}
	for i := range turns {
		t := &turns[i]
		t.Model = cmp.Or(t.Model, shared.Model)
		var err error
		if t.Extra, err = merged(shared.Extra, t.Extra); err != nil {
			return err
		}
	}
	return nil
}

// merged returns the fields of two objects, of which the second's prevail.
func merged(beneath, above json.RawMessage) (json.RawMessage, error) {
	both := slices.Concat(beneath, above)
	if beneath == nil || above == nil {
		return both, nil
	}
	var fields, own object
	d := json.NewDecoder(bytes.NewReader(both))
	d.UseNumber()
	if err := cmp.Or(d.Decode(&fields), d.Decode(&own)); err != nil {
		return nil, err
	}
	maps.Copy(fields, own)
	return fields.canonical()
}

// Tools returns the definitions of tools among a turn's further fields, or nil.
func Tools(extra json.RawMessage) json.RawMessage {
	var fields struct{ Tools json.RawMessage }
	if bytes.Contains(extra, []byte(`"tools"`)) {
		decodeLoosely(extra, &fields)
	}
	return fields.Tools
}

func (o object) takeModel() string {
	model, ok := o["model"].(string)
	if ok {
		delete(o, "model")
	}
	return strings.TrimSpace(model)
}

// dropOwn removes credentials and the fields that the run sets, and notes those by which a request asked for something else.
func (b *builder) dropOwn(o object, within string) {
	b.liftExtraBody(o)
	b.dropCredentials(o, within, true)
	b.dropCacheMarks(o)
	if o["n_predict"] != nil {
		b.note(Corrected, "n_predict does not override the length")
	}
	for _, name := range ownFields {
		if value := o[name]; value != nil && value != true && name != "stream_options" {
			b.note(Unused, within+"."+name)
		}
		delete(o, name)
	}
	if n := o["n"]; n != nil && n != json.Number("1") {
		b.note(Unused, within+".n") // A stream of several answers has no one token gap, so the run leaves it out.
	}
}

// dropCacheMarks leaves it to the phase's cache state what is marked.
func (b *builder) dropCacheMarks(o object) {
	tools, _ := o["tools"].([]any)
	for _, marked := range append([]any{map[string]any(o)}, tools...) {
		if fields, _ := marked.(map[string]any); fields["cache_control"] != nil {
			delete(fields, "cache_control")
			b.correct("cache_control is left out, since the phase's cache state decides what is marked")
		}
	}
}
