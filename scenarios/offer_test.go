package scenarios_test

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/scenarios"
)

func TestEveryWayOfGivingToolsAndASchemaIsOnePlan(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"type":"integer"},"a":{"enum":["1.10",true]}}}`
	inline := write(t, "s.yaml", `phases:
- name: cold
  workload:
    system: |
      Be
      brief.
    tools: [{name: ls, parameters: `+schema+`}]
    json_schema:
      type: object
      properties: {z: {type: integer}, a: {enum: ["1.10", true]}}`)
	want := load(t, inline)
	first := measured(workload(t, "workload.json_schema="+schema))[0].First
	expect(t, "the schema's keys keep their order", string(protocol.ReadOffer(first.Extra).Format.Schema), schema)
	expect(t, "no length is forced", first.NaturalStop, true)
	for _, tools := range []string{
		`[{"type":"function","function":{"name":"ls","parameters":` + schema + `}}]`,
		"\ufeff" + `{"name":"ls","input_schema":` + schema + `}`,
		`{"tools":[{"name":"ls","inputSchema":` + schema + `}]}`,
		"- type: function\r\n  name: ls\r\n  parameters: " + schema,
	} {
		got := load(t, "", "workload.system_file="+write(t, "s.txt", "Be\r\nbrief.\r\n"), "workload.tools="+write(t, "tools.json", tools),
			"workload.json_schema="+write(t, "schema.json", `{"type":"json_schema","json_schema":{"schema":`+schema+`}}`))
		expect(t, "the digest with "+tools, got.Digest, want.Digest)
		expect(t, "the settings hold a file's text or folder", strings.Contains(string(got.Settings), "brief") || strings.Contains(string(got.Settings), "/"), false)
	}
	expect(t, "the digest of the stored settings", load(t, write(t, "again.json", string(want.Settings))).Digest, want.Digest)
	expect(t, "another system prompt has the same digest", load(t, inline, "workload.system=Be long.").Digest == want.Digest, false)
}

func TestToolsAndSchemasThatCannotBeUsed(t *testing.T) {
	for sets, want := range map[string]string{
		`tools=[{"name":"a"},{"name":"a"}]`:                   "two tools are named",
		`tools=[{"name":"a","params":{}}]`:                    `unknown key "params"`,
		`tools=[{"type":"web_search"}]`:                       "tool 1 is no function",
		`tools=[]`:                                            "lists no tool",
		`tools=[{"name":"a","parameters":{"type":"dict"}}]`:   "no usable JSON Schema",
		`tools=[{"name":"list"}]|tool_choice=lisst`:           "list",
		`tools=missing.json`:                                  "cannot read missing.json",
		`tool_choice=required`:                                "without tools",
		`json_schema={"$ref":"other.json"}`:                   "only a $ref within",
		`json_schema={"city":"Rome"}`:                         "not a sample answer",
		`json_schema={"type":"object"`:                        "not valid YAML",
		`json_schema={"type":"string"}|new_schemas=0.5`:       "no object with properties",
		`system=Hi|system_file=` + write(t, "s.txt", "Hello"): "contradicts",
	} {
		var overrides []scenarios.Override
		for set := range strings.SplitSeq(sets, "|") {
			key, value, _ := strings.Cut(set, "=")
			overrides = append(overrides, scenarios.Override{Key: "workload." + key, Value: value})
		}
		_, err := scenarios.Load(t.Context(), "", overrides...)
		expectError(t, err, want)
	}
	_, err := scenarios.Load(t.Context(), "", scenarios.Override{Key: "workload.system", Value: "Hi"}, scenarios.Override{Key: "api", Value: "completions"})
	expectError(t, err, "takes no system prompt")
}

func TestLoggedMessagesRequestsAreRead(t *testing.T) {
	const row = `{"url":"/v1/messages","body":{"model":"m","max_tokens":9,"cache_control":{"type":"ephemeral"},
		"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],
		"tools":[{"name":"ls","input_schema":{"type":"object"},"cache_control":{"type":"ephemeral"}}],
		"messages":[{"role":"user","content":"List"},
		{"role":"assistant","content":[{"type":"text","text":"Yes."},{"type":"tool_use","id":"t1","name":"ls","input":{"all":true}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"text","text":"a.go"}]},{"type":"text","text":"Go on"}]}]}}`
	plan := load(t, "", "workload.dataset="+write(t, "log.jsonl", strings.Join(strings.Fields(row), " ")))
	expect(t, "the route", plan.API, "")
	w, err := plan.Bind(scenarios.Binding{}).Workload(t.Context(), plan.Phases[0])
	if err != nil {
		t.Fatal(err)
	}
	first := measured(w)[0].First
	expectAll(t, "messages", each(first.Messages[1:], sent), `{"role":"user","content":"List"}`,
		`{"role":"assistant","content":"Yes.","tool_calls":[{"id":"t1","type":"function","function":{"name":"ls","arguments":"{\"all\":true}"}}]}`,
		`{"role":"tool","content":"a.go","tool_call_id":"t1"}`, `{"role":"user","content":"Go on"}`)
	expect(t, "fields", string(first.Extra), `{"tools":[{"input_schema":{"type":"object"},"name":"ls"}]}`)
}
