package spec

import (
	"bytes"
	"os"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestPublishedSchemaIsCurrent(t *testing.T) {
	golden(t, "../../../schemas/scenario.schema.json", string(Schema()))
}

func TestSchema(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(Schema())))); err != nil {
		t.Fatal(err)
	}
	compiled := must(compiler.Compile("scenario.json"))
	validate := func(text []byte) error {
		var value any
		if err := yaml.UnmarshalWithOptions(text, &value); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
	good := [][]byte{must(os.ReadFile("testdata/every-key.yaml")), must(os.ReadFile("testdata/every-key.json"))}
	for _, s := range Shipped() {
		text, _ := Source(s.Name)
		good = append(good, text)
	}
	for _, text := range good {
		if err := validate(text); err != nil {
			t.Errorf("%.60s: %v", text, err)
		}
	}
	for _, text := range []string{
		"name: a", "sead: 1\nphases: [{}]", "defaults: {requets: 1}\nphases: [{}]",
		inPhaseAt3("requets: 1"), inPhaseAt3("arrival: {concurency: 1}"), inPhaseAt3("cache: wram"),
		inPhaseAt3("duration: 30"), inPhaseAt3("arrival: {rate: 5s}"), inPhaseAt3("objectives: {share: 99}"),
		inPhaseAt3("workload: {input_tokens: 0}"), inPhaseAt3("workload: {mix: [{wieght: 1}]}"),
	} {
		if validate([]byte(text)) == nil {
			t.Errorf("accepted %q", text)
		}
	}
}
