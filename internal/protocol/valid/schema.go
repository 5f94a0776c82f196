package valid

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaURL = "assay:///schema"

// noLoader keeps a schema from reading a file or the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("only a $ref within the schema is followed")
}

func compile(text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(noLoader{})
	if err := c.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return c.Compile(schemaURL)
}

// CheckSchema says, in one line, why answers cannot be held against a JSON Schema.
func CheckSchema(text []byte) error {
	_, err := compile(text)
	if err == nil {
		return nil
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			for len(cause.Causes) > 0 {
				cause = cause.Causes[0]
			}
			err = cause
		}
	}
	return errors.New(strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), schemaURL, "")), " "))
}

// Constrains reports whether a schema has any of the keywords that say what a value is.
func Constrains(schema []byte) bool {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(schema, &keys) // true and false have none
	return slices.ContainsFunc(strings.Fields("type properties required items prefixItems enum const $ref anyOf oneOf allOf pattern"),
		func(keyword string) bool { return keys[keyword] != nil })
}
