package valid

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestAnswersAreHeldAgainstTheirRequests(t *testing.T) {
	const (
		schema = `{"type":"object","properties":{"n":{"$ref":"#/$defs/n"}},"required":["n"],"additionalProperties":false,"$defs":{"n":{"type":"integer"}}}`
		format = `"response_format":{"type":"json_schema","json_schema":{"schema":` + schema + `}}`
		tools  = `"tools":[{"name":"add","input_schema":` + schema + `},{"type":"function","function":{"name":"now"}}]`
	)
	call := func(name, arguments string) []record.ToolCall {
		return []record.ToolCall{{Name: name, Arguments: arguments}}
	}
	var checker Checker
	for _, c := range []struct {
		fields string
		answer Answer
		want   record.Validity
	}{
		{`"tools":[],"response_format":{"type":"text"}`, Answer{Text: "Hi"}, ""},
		{format, Answer{Text: " {\"n\": 12345678901234567890}\n"}, record.Valid},
		{format, Answer{Text: `{"n":1}  `, Capped: true}, record.Valid},
		{format, Answer{Text: `{"n":1.5}`}, record.SchemaMismatch},
		{format, Answer{Text: `{"n":1} Done.`}, record.NotJSON},
		{format, Answer{Text: "```json\n{\"n\":1}\n```"}, record.NotJSON},
		{format, Answer{Text: `{"n":`, Capped: true}, record.CutByCap},
		{`"response_format":{"type":"json_object"}`, Answer{Text: `{"a":1}`}, record.Valid},
		{`"response_format":{"type":"json_object"}`, Answer{Text: `Hi`}, record.NotJSON},
		{`"structured_outputs":{"json":` + schema + `}`, Answer{Text: `{}`}, record.SchemaMismatch},
		{`"guided_json":{"$ref":"other.json"}`, Answer{Text: `{`, Capped: true}, record.Unchecked},
		{tools, Answer{Text: "Hi", Capped: true}, record.Valid},
		{tools, Answer{Calls: append(call("add", `{"n":1}`), call("now", "")...)}, record.Valid},
		{tools, Answer{Calls: append(call("add", `{"n":1}`), call("add", `{"n":"1"}`)...)}, record.BadArguments},
		{tools, Answer{Calls: call("now", `[]`)}, record.BadArguments},
		{tools, Answer{Calls: call("now", ``), Capped: true}, record.CutByCap},
		{tools, Answer{Calls: call("sub", `{}`)}, record.WrongTool},
		{tools + `,"tool_choice":"none"`, Answer{Calls: call("now", `{}`)}, record.WrongTool},
		{tools + `,"tool_choice":{"type":"tool","name":"add"}`, Answer{Calls: call("now", `{}`)}, record.WrongTool},
		{tools + `,"tool_choice":"required"`, Answer{Text: "Hi"}, record.NoToolCall},
		{tools + "," + format, Answer{Calls: call("now", `{}`)}, record.Valid},
		{tools + "," + format, Answer{Text: "Hi"}, record.NotJSON},
		{`"tools":[{"type":"bash_20250124","name":"bash"}]`, Answer{Calls: call("bash", `{}`)}, record.Unchecked},
	} {
		if got := checker.Check(protocol.ReadOffer([]byte("{"+c.fields+"}")), c.answer); got != c.want {
			t.Errorf("%+v to %s is %q, want %q", c.answer, c.fields, got, c.want)
		}
	}
}

func TestASchemaReadsNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(path, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]string{
		`{"$ref":"file://` + filepath.ToSlash(path) + `"}`: "only a $ref within the schema",
		`{"properties":{"a":{"type":"text"}}}`:             "/properties/a/type",
	} {
		if err := CheckSchema([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", schema, err, want)
		}
	}
}
