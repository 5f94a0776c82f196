package spec

import (
	"encoding/json"
	"reflect"
)

// A schema is the part of JSON Schema that the format needs.
type schema struct {
	Schema      string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Type        string `json:"type,omitempty"`

	Enum             []string `json:"enum,omitempty"`
	Pattern          string   `json:"pattern,omitempty"`
	Minimum          *float64 `json:"minimum,omitempty"`
	ExclusiveMinimum *float64 `json:"exclusiveMinimum,omitempty"`
	Maximum          *float64 `json:"maximum,omitempty"`
	ExclusiveMaximum *float64 `json:"exclusiveMaximum,omitempty"`

	Items    *schema `json:"items,omitempty"`
	MinItems int     `json:"minItems,omitempty"`
	MaxItems int     `json:"maxItems,omitempty"`

	Required             []string           `json:"required,omitempty"`
	AdditionalProperties *bool              `json:"additionalProperties,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AnyOf                []*schema          `json:"anyOf,omitempty"`
	Defs                 map[string]*schema `json:"$defs,omitempty"`
}

const (
	phaseRef        = "#/$defs/phase"
	durationPattern = `^(0|((\d+\.?\d*|\.\d+) ?(ns|us|µs|ms|s|m|h) ?)+)$`
)

// Schema returns the JSON Schema of a scenario file, for editors. It covers keys, types and the
// ranges of numbers; only Load checks how keys go together.
func Schema() []byte {
	s := objectSchema(field{typ: scenarioType})
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "Assay scenario"
	s.Required = []string{"phases"}
	s.Properties["defaults"] = &schema{Ref: phaseRef, Description: "Keys for every phase that they suit. A phase's own keys beat them."}
	s.Defs = map[string]*schema{"phase": objectSchema(field{typ: phaseType})}
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		panic(err) // It holds only strings and finite numbers.
	}
	return append(text, '\n')
}

func schemaOf(f field) *schema {
	switch kind := f.typ.Kind(); {
	case f.typ == phaseType:
		return &schema{Ref: phaseRef}
	case f.typ == documentType:
		return &schema{AnyOf: []*schema{{Type: "string"}, {Type: "object"}, {Type: "array"}}}
	case f.typ == durationType:
		return &schema{AnyOf: []*schema{{Type: "string", Pattern: durationPattern}, {Type: "integer", Minimum: new(0.0), Maximum: new(0.0)}}}
	case shortForms[f.typ] != "":
		short, _ := f.child(shortForms[f.typ])
		return &schema{AnyOf: []*schema{schemaOf(short), objectSchema(f)}}
	case kind == reflect.Struct:
		return objectSchema(f)
	case kind == reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(f.item()), MinItems: 1, MaxItems: maxItems}
	case kind == reflect.String:
		return &schema{Type: "string", Enum: f.enum}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	}
	return numberSchema(f)
}

// objectSchema requires no key, since the defaults may give what a phase leaves out.
func objectSchema(f field) *schema {
	s := &schema{Type: "object", AdditionalProperties: new(false), Properties: map[string]*schema{}}
	for _, key := range keysOf(f.typ) {
		child, _ := f.child(key)
		s.Properties[key] = schemaOf(child)
		s.Properties[key].Description = child.doc
	}
	return s
}

func numberSchema(f field) *schema {
	s := &schema{Type: "integer"}
	if f.typ.Kind() == reflect.Float64 {
		s.Type = "number"
	}
	low, high := f.allowed.bounds()
	if low.open {
		s.ExclusiveMinimum = &low.value
	} else {
		s.Minimum = &low.value
	}
	if high.open {
		s.ExclusiveMaximum = &high.value
	} else if high.text != "" {
		s.Maximum = &high.value
	}
	return s
}
