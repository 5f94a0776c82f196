package report

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/line"
)

type requestLine struct {
	record.Record
	line.Shown
}

func TestSchemas(t *testing.T) {
	dir := finishVaried(t)
	r := &jsonschema.Reflector{AllowAdditionalProperties: true, Anonymous: true, ExpandedStruct: true}
	r.Namer = func(t reflect.Type) string {
		if t == reflect.TypeFor[record.Cache]() {
			return "Intent" // not to be taken for Cache
		}
		if t == reflect.TypeFor[record.Phase]() {
			return "PhasePlan" // nor this for Phase
		}
		return t.Name()
	}
	for _, source := range []string{".", "../loadgen/record"} {
		must(t, r.AddGoComments(reflect.TypeFor[Run]().PkgPath(), source, jsonschema.WithFullComment()))
	}
	for _, c := range []struct {
		name, file, title string
		value             any
	}{
		{"report", reportFile, "Assay's report.json", Report{}},
		{"run", runFile, "Assay's run.json", Run{}},
		{"phase", phasesFile, "A line of Assay's phases.jsonl", PhaseLog{}},
		{"request", requestsFile, "A line of Assay's requests.jsonl", requestLine{}},
		{"stage", "", "A line of Assay's stages.jsonl", StageEvidence{}},
		{"stage-sources", "", "Assay's stage-sources.json", sourceList{}},
	} {
		schema := r.Reflect(c.value)
		schema.Title = c.title
		refine(schema.Definitions, schema, reflect.TypeOf(c.value))
		want, err := jsonfile.Marshal(schema)
		must(t, err)
		path := filepath.Join("..", "schemas", c.name+".schema.json")
		if *update {
			must(t, os.WriteFile(path, want, 0o666))
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is out of date: run go test ./report -run TestSchemas -update", path)
		}
		if c.file != "" { // the tests of stages validate the others
			validate(t, path, filepath.Join(dir, c.file))
			validate(t, path, filepath.Join(sampleRun, c.file))
		}
	}
}

// refine adds what the reflector cannot see: which fields may be null, and the closed sets of values.
func refine(defs jsonschema.Definitions, object *jsonschema.Schema, t reflect.Type) {
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		property, ok := object.Properties.Get(name)
		if !ok || property.AnyOf != nil {
			continue
		}
		property.Description = strings.ReplaceAll(property.Description, "\n", " ")
		switch f.Type {
		case reflect.TypeFor[Status]():
			property.Enum = []any{Complete, Partial, Invalid}
		case reflect.TypeFor[Verdict]():
			property.Enum = []any{Confirmed, Refuted, Unverified}
		}
		if f.Type.Kind() == reflect.Pointer && options == "" || name == "error" {
			*property = jsonschema.Schema{
				Description: property.Description,
				AnyOf:       []*jsonschema.Schema{{Type: property.Type, Ref: property.Ref}, {Type: "null"}},
			}
		}
		inner := f.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if def := defs[inner.Name()]; def != nil && inner.Kind() == reflect.Struct {
			refine(defs, def, inner)
		}
	}
	object.Description = strings.ReplaceAll(object.Description, "\n", " ")
}

func validate(t *testing.T, schemaPath, path string) {
	t.Helper()
	schema, err := validator.NewCompiler().Compile(schemaPath)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	documents := [][]byte{data}
	if strings.HasSuffix(path, ".jsonl") {
		documents = bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	}
	for _, text := range documents {
		value, err := validator.UnmarshalJSON(bytes.NewReader(text))
		must(t, err)
		must(t, schema.Validate(value))
	}
	if schema.Validate(map[string]any{}) == nil {
		t.Errorf("%s accepts an empty object", schemaPath)
	}
}
