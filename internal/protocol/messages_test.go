package protocol

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func bodyOf(t testing.TB, api record.API, fields string, messages ...record.Message) string {
	t.Helper()
	p, err := ForAPI(api)
	if err != nil {
		t.Fatal(err)
	}
	body := p.Body("m", &record.Request{Messages: messages}, []byte(fields))
	if !json.Valid(body) {
		t.Fatalf("the body is not JSON: %s", body)
	}
	return strings.NewReplacer(`{"model":"m",`, "", `,"stream":true`, "", `,"cache_control":{"type":"ephemeral"}`, "^").Replace(string(body[:len(body)-1]))
}

func said(role, text string, marks ...int) record.Message {
	return record.Message{Role: role, Content: text, CacheMarks: marks}
}

func same(t *testing.T, name, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

func TestAHistoryTakesEachRoutesForm(t *testing.T) {
	history := []record.Message{
		said("system", "Be brief."), said("user", "List"),
		CallMessage("", []record.ToolCall{{ID: "f.ls:0", Name: "ls", Arguments: `{"a":1}`}, {ID: "c2", Name: "ls", Arguments: `{"a":`}}),
		ResultMessage("f.ls:0", "x"), ResultMessage("c2", "y"), said("assistant", " "), said("system", "Hurry"),
	}
	same(t, "messages", bodyOf(t, record.Messages, "", history...), `"messages":[{"role":"user","content":"List"},`+
		`{"role":"assistant","content":[{"type":"tool_use","id":"f_ls_0","name":"ls","input":{"a":1}},{"type":"tool_use","id":"c2","name":"ls","input":{}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"f_ls_0","content":"x"},{"type":"tool_result","tool_use_id":"c2","content":"y"}]},`+
		`{"role":"user","content":"Hurry"}],"system":"Be brief."`)
	same(t, "responses", bodyOf(t, record.Responses, "", history[2:4]...), `"input":[{"type":"function_call","call_id":"f.ls:0","name":"ls","arguments":"{\"a\":1}"},`+
		`{"type":"function_call","call_id":"c2","name":"ls","arguments":"{}"},{"type":"function_call_output","call_id":"f.ls:0","output":"x"}]`)
	same(t, "chat", bodyOf(t, record.Chat, "", CallMessage("", []record.ToolCall{{ID: "c", Name: "ls"}}), ResultMessage("c", "x")),
		`"messages":[{"role":"assistant","content":"","tool_calls":[{"id":"c","type":"function","function":{"name":"ls","arguments":"{}"}}]},`+
			`{"role":"tool","content":"x","tool_call_id":"c"}]`)
}

func TestCacheMarksCutATextAndStayWithinTheLimit(t *testing.T) {
	got := bodyOf(t, record.Messages, "", said("system", "S", 1), said("user", "ab cd ", 2, 5), said("user", "e", 1), said("user", "f", 1))
	same(t, "marks", strings.ReplaceAll(got, `"type":"text","text":`, ""), `"messages":[{"role":"user","content":[{"ab"},{" cd "}]},`+
		`{"role":"user","content":[{"e"^}]},{"role":"user","content":[{"f"^}]}],"system":[{"S"^}]`)
	same(t, "chat", bodyOf(t, record.Chat, "", said("user", "ab cd", 2)), `"messages":[{"role":"user","content":"ab cd"}]`)
}

func TestToolsAndSchemasInAnyFormTakeEachRoutesForm(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{},"a":{}}}`
	forms := map[record.API][]string{
		record.Chat: {`"tools":[{"type":"function","function":{"name":"ls","parameters":` + schema + `,"strict":true}}]`,
			`"tool_choice":{"type":"function","function":{"name":"ls"}}`, `"parallel_tool_calls":false`,
			`"response_format":{"type":"json_schema","json_schema":{"name":"answer","schema":` + schema + `}}`},
		record.Responses: {`"tools":[{"type":"function","name":"ls","parameters":` + schema + `,"strict":true}]`,
			`"tool_choice":{"type":"function","name":"ls"}`, `"parallel_tool_calls":false`,
			`"text":{"format":{"type":"json_schema","name":"answer","schema":` + schema + `}}`},
		record.Messages: {`"tools":[{"name":"ls","input_schema":` + schema + `,"strict":true}]`,
			`"tool_choice":{"type":"tool","name":"ls","disable_parallel_tool_use":true}`,
			`"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}`},
	}
	for from, given := range forms {
		fields := "{" + strings.Join(given, ",") + "}"
		for to, want := range forms {
			_, got, _ := strings.Cut(bodyOf(t, to, fields), "[],")
			same(t, fmt.Sprint(from, " to ", to), got, strings.Join(want, ","))
		}
		o := ReadOffer([]byte(fields))
		same(t, "the offer of "+string(from), fmt.Sprintf("%s %s %s", o.Choice.Name, o.Format.Schema, Grammar([]byte(fields))), "ls "+schema+" tool_choice")
	}
	same(t, "further fields", bodyOf(t, record.Messages, `{"stop":"x","tool_choice":"required","output_config":{"effort":"low"},"response_format":{"type":"json_object"}}`),
		`"messages":[],"tool_choice":{"type":"any"},"output_config":{"effort":"low","format":{"type":"json_schema","schema":{"type":"object"}}},"stop_sequences":["x"]`)
}

func TestMessagesUsageIsASumOfTotals(t *testing.T) {
	for _, c := range []struct{ name, start, end, want string }{
		{"Anthropic", `"input_tokens":5,"cache_read_input_tokens":2000,"cache_creation_input_tokens":30,"output_tokens":1`, `"output_tokens":9`, "2035 2000 30 9"},
		{"no cache fields", `"input_tokens":50,"output_tokens":0`, `"input_tokens":47,"output_tokens":9`, "47 -1 -1 9"},
		{"the split comes last", `"input_tokens":530`, `"input_tokens":0,"cache_read_input_tokens":512,"cache_creation_input_tokens":18,"output_tokens":9`, "530 512 18 9"},
		{"nulls", `"input_tokens":1,"cache_read_input_tokens":18`, `"input_tokens":null,"cache_read_input_tokens":null,"output_tokens":9`, "19 18 -1 9"},
		{"zeros for unknown", `"input_tokens":0,"cache_read_input_tokens":0`, `"input_tokens":0,"output_tokens":9`, "-1 -1 -1 9"},
		{"no last count", `"input_tokens":5,"output_tokens":1`, ``, "5 -1 -1 -1"},
	} {
		var f Frame
		f.Reset()
		for _, data := range []string{`{"message":{"usage":{` + c.start + `}},"type":"message_start"}`, `{"type":"message_delta","usage":{` + c.end + `}}`} {
			f.Clear()
			if err := decodeMessages(&f, nil, []byte(data)); err != nil {
				t.Fatal(err)
			}
		}
		u := f.Usage()
		same(t, c.name, fmt.Sprint(u.Input, u.Cached, u.CacheWritten, u.Output), c.want)
	}
}

var callReplies = map[string]struct {
	api    record.API
	frames string
}{
	"chat": {record.Chat, `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"ls","arguments":""}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b"}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":1,"function":{"name":"pwd"}},{"index":0,"function":{"name":"ls","arguments":"{\"x\""}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":null,"arguments":":1}"}}]}}]}`},
	"chat with one index": {record.Chat, `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"ls","arguments":{"x":1}}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"pwd"}}]}}]}`},
	"responses": {record.Responses, `{"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","id":"fc","call_id":"a","name":"ls","arguments":""}}
		{"type":"response.function_call_arguments.delta","output_index":1,"delta":"{\"x\":1}"}
		{"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","call_id":"a","name":"ls","arguments":"{\"x\":1}"}}
		{"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","call_id":"b","name":"pwd"}}`},
	"responses without places": {record.Responses, `{"type":"response.output_item.added","item":{"type":"function_call","call_id":"a","name":"ls"}}
		{"type":"response.function_call_arguments.delta","delta":"{\"x\":1}"}
		{"type":"response.output_item.added","item":{"type":"function_call","call_id":"b","name":"pwd"}}
		{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"ls","arguments":"{\"x\":1}"}}`},
	"messages": {record.Messages, `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"ls","input":{}}}
		{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"x\""}}
		{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":":1}"}}
		{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"b","name":"pwd","input":{}}}`},
	"a whole message": {record.Messages, `{"type":"message","content":[{"type":"tool_use","id":"a","name":"ls","input":{"x":1}},{"type":"tool_use","id":"b","name":"pwd"}]}`},
}

func callsIn(api record.API, text string) []record.ToolCall {
	p, _ := ForAPI(api)
	var f Frame
	var frames [][]byte
	f.Reset()
	for data := range strings.Lines(text) {
		f.Clear()
		if p.Decode(&f, nil, []byte(data)) == nil && f.Calls {
			frames = append(frames, []byte(data))
		}
	}
	return ReadCalls(frames)
}

func TestToolCallsAreJoinedOnEveryRoute(t *testing.T) {
	for name, c := range callReplies {
		same(t, name, fmt.Sprint(callsIn(c.api, c.frames)), `[{a ls {"x":1}} {b pwd }]`)
	}
}

// Whatever a server calls and a user writes, the next request is JSON.
func FuzzTheNextRequest(f *testing.F) {
	for _, c := range callReplies {
		f.Add(c.frames, `{"tools":[{"name":"ls"}],"stop":"x","text":{"format":{"type":"json_object"}}}`, 3)
	}
	f.Fuzz(func(t *testing.T, frames, fields string, mark int) {
		if !json.Valid([]byte(fields)) {
			return
		}
		for _, api := range []record.API{record.Chat, record.Responses, record.Messages} {
			ReadOffer([]byte(fields))
			bodyOf(t, api, fields, said("system", frames, mark), CallMessage(fields, callsIn(api, frames)), ResultMessage(frames, fields))
		}
	})
}
