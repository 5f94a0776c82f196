package workfile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// sketch writes each turn as its prompt, then "+" if that adds to the history, "<" with the turn that it follows if
// that is not the one before, "&" with those that it awaits, "#" with a child's number, and "~" with its pause.
func sketch(rows []Row) string {
	var all []string
	for _, r := range rows {
		var turns []string
		for i, l := range r.Links() {
			t := r.Turns[i]
			var texts []string
			for _, m := range t.Messages {
				texts = append(texts, cmp.Or(m.Content, "call"))
			}
			text := cmp.Or(strings.Join(texts, ","), fmt.Sprint(t.InputTokens))
			mark := func(applies bool, sign string, value any) {
				if applies {
					text += sign + fmt.Sprint(value)
				}
			}
			mark(i > 0 && !t.Whole, "+", "")
			mark(l.After != i-1, "<", l.After)
			mark(len(l.Awaits) > 0, "&", l.Awaits)
			mark(l.Agent > 0, "#", l.Agent)
			mark(t.Delay > 0, "~", t.Delay)
			turns = append(turns, text)
		}
		all = append(all, strings.Join(turns, " "))
	}
	return strings.Join(all, " | ")
}

func wekaOf(requests ...string) string {
	return `{"id":"s","block_size":10,"requests":[` + strings.Join(requests, ",") + "]}\n"
}

// asked is a Weka request with a block for each letter.
func asked(at, took float64, letters string, more ...string) string {
	return fmt.Sprintf(`{"t":%g,"type":"n","in":%d,"out":5,"api_time":%g,"hash_ids":%s%s}`,
		at, 10*len(letters), took, strings.ReplaceAll(fmt.Sprintf("%d", []byte(letters)), " ", ","), strings.Join(append([]string{""}, more...), ","))
}

func subAgent(fields string, requests ...string) string {
	return `{"type":"subagent",` + fields + `,"requests":[` + strings.Join(requests, ",") + "]}"
}

func dagOf(id string, turns ...string) string {
	for i, t := range turns {
		text, more, _ := strings.Cut(t, " ")
		turns[i] = strings.TrimSuffix(`{"messages":[{"role":"user","content":"`+text+`"}],`+more, ",") + "}"
	}
	return `{"session_id":"` + id + `","turns":[` + strings.Join(turns, ",") + "]}\n"
}

// spanOf is a span whose messages are a user's and an assistant's by turns.
func spanOf(trace string, from, to int, texts string, more ...string) string {
	var messages []string
	for i, text := range strings.Fields(texts) {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"parts":[{"type":"text","content":%q}]}`, [...]string{"user", "assistant"}[i%2], text))
	}
	return fmt.Sprintf(`{"trace_id":%q,"start_time":"2026-01-01T00:00:%02d","end_time":"2026-01-01T00:00:%02dZ",%s`+
		`"attributes":{"gen_ai.operation.name":"chat","gen_ai.input.messages":%q}}`+"\n",
		trace, from, to, strings.Join(append(more, ""), ","), "["+strings.Join(messages, ",")+"]")
}

const (
	toolCalls    = `"tool_calls":[{"id":"1","type":"function","function":{"name":"ls","arguments":{"path":"."}}}]`
	lsTool       = `"tools":[{"function":{"name":"ls"},"type":"function"}]`
	mlperfSample = `{"conversation_id":"c","turn":1,"role":"user","system":"S","content":"Fix",` + lsTool + `,"delay_seconds":0.5}
{"conversation_id":"d","turn":1,"role":"user","content":"One"}
{"conversation_id":"c","turn":2,"role":"assistant","reasoning_content":"Let me look",` + toolCalls + `}
{"conversation_id":"c","turn":4,"role":"assistant","content":"It is fixed now"}
{"conversation_id":"c","turn":3,"role":"tool","tool_results":[{"tool_call_id":"1","content":"a.go"}],"delay_seconds":1.5}
{"conversation_id":"d","turn":2,"role":"user","content":"Two"}`
	otlpSample = `{"resourceSpans":[{"scopeSpans":[{"spans":[
{"traceId":"t","spanId":"1","name":"agent","startTimeUnixNano":"1767225600000000000"},
{"traceId":"t","spanId":"2","startTimeUnixNano":"1767225600000000000","endTimeUnixNano":"1767225601000000000","attributes":[
 {"key":"gen_ai.usage.prompt_tokens","value":{"intValue":"9"}},{"key":"gen_ai.usage.completion_tokens","value":{"intValue":20}}]},
{"traceId":"t","spanId":"3","startTimeUnixNano":"1767225601250000000","endTimeUnixNano":"1767225602000000000","attributes":[
 {"key":"gen_ai.prompt.0.role","value":{"stringValue":"user"}},{"key":"gen_ai.prompt.0.content","value":{"stringValue":"Hi"}}]}]}]}]}`
)

var graphCases = []struct{ name, content, want string }{
	{"weka's pauses", wekaOf(asked(0, 2, "ab"), asked(5, 1, "abc"), asked(9, 1, "abcd", `"think_time":2.5`)), "20 30~3s 40~2.5s"},
	{"weka's sessions", wekaOf(asked(7, 1, "a")) + wekaOf(asked(0, 1, "ab")), "10 | 20"},
	{"a sub-agent's absolute times", wekaOf(asked(0, 2, "ab"), subAgent(`"t":3`, asked(3, 1, "x"), asked(5, 1, "xyz")), asked(8, 1, "abcd", `"think_time":6`)),
		"20 10#1~1s 30#1~1s 40<0&[2]~2s"},
	{"a sub-agent's relative times", wekaOf(asked(0, 2, "ab"), subAgent(`"t":3,"duration_ms":3000`, asked(0, 1, "x"), asked(2, 1, "xyz")), asked(8, 1, "abcd")),
		"20 10#1~1s 30#1~1s 40<0&[2]~2s"},
	{"sub-agents stamped at their ends", wekaOf(asked(0, 19, "ab"), subAgent(`"t":79.5,"duration_ms":60000`, asked(0, 59, "x")),
		subAgent(`"t":99.5,"duration_ms":80000`, asked(0, 80, "xyz")), asked(101, 1, "abcd")), "20 10#1~500ms 30<0#2~500ms 40<0&[1 2]~1.5s"},
	{"a sub-agent with only a duration", wekaOf(asked(0, 2, "ab"), subAgent(`"t":3,"duration_ms":4000`, asked(3, 0, "x")), asked(8, 1, "abc")), "20 10#1~1s 30<0&[1]~1s"},
	{"an async sub-agent", wekaOf(asked(0, 2, "ab"), subAgent(`"t":2,"status":"async_launched","duration_ms":null`, asked(0, 1, "x")), asked(8, 1, "abc")),
		"20 10#1 30<0~6s"},
	{"nested sub-agents", wekaOf(asked(0, 1, "ab"), subAgent(`"t":2`, asked(0, 1, "x"), subAgent(`"t":2`, asked(0, 1, "pqrst")), asked(4, 1, "xyz")), asked(7, 1, "abcd")),
		"20 10#1~1s 50#2~1s 30<1&[2]#1~1s 40<0&[3]"},
	{"a sub-agent first, and an empty one", wekaOf(subAgent(`"t":0`, asked(0, 1, "x")), subAgent(`"t":0`), asked(2, 1, "ab")), "10#1 20<-1&[0]~1s"},
	{"compaction", wekaOf(asked(0, 1, "abcdefgh"), asked(2, 1, "az"), asked(4, 1, "azy")), "80 20~1s 30~1s"},
	{"unmarked agents", wekaOf(asked(0, 1, "abc"), asked(2, 2, "x"), asked(2, 1, "pq"), asked(5, 1, "xyzzy"), asked(5, 2, "pqrstu"), asked(9, 1, "abcd")),
		"30 10#1~1s 20<0#2~1s 50<1#1~1s 60<2#2~2s 40<0&[3 4]~2s"},
	{"an unmarked call in the background", wekaOf(asked(0, 4, "abc"), asked(0.5, 1, "x"), asked(5, 1, "abcd")), "30 10<-1#1~500ms 40<0~1s"},

	{"spawns", dagOf("b", "B1", `B2 "delay":5`) + dagOf("a", `A1 "spawns":["b","c"]`, `A1 "delay":50`) + dagOf("c", `C "delay":7`) + dagOf("d", "D"),
		"A1 B1#1 B2+#1~5ms C<0#2~7ms A1+<0&[2 3]~50ms | D"},
	{"join_at", dagOf("a", `A1 "spawns":[{"children":["b"],"join_at":2}]`, "A2", `A3 "spawns":["b"]`) + dagOf("b", "B"), "A1 B#1 A2+<0 A3+&[1] B#2"},
	{"forks", dagOf("a", `A1 "forks":[{"child":"b","background":true}]`, `A2 "forks":["c"]`) + dagOf("b", "B") + dagOf("c", "C"), "A1 B+#1 A2+<0 C+#2"},
	{"a child of two parents", dagOf("a", `A "spawns":["c"]`) + dagOf("b", `B "spawns":["c"]`) + dagOf("c", "C"), "A C#1 | B C#1"},
	{"pre_session_spawns", `{"pre_session_spawns":["b"],` + dagOf("a", "A1", "A2")[1:] + dagOf("b", "B"), "A1 B<-1#1 A2+<0"},
	{"rounds", `{"session_id":"o","orchestrator":true,"turns":[],"spawns":["a","b"],"rounds":2,"think_time_ms":30}` + dagOf("a", "A") + dagOf("b", "B"),
		"A B<-1#1 A<-1&[0 1]#2~30ms B<-1&[0 1]#3~30ms"},
	{"listed rounds", `{"session_id":"o","orchestrator":true,"rounds":[{"spawns":["b"]},{"spawns":["a"],"think_time_ms":9}]}` + dagOf("a", "A") + dagOf("b", "B"),
		"B A<-1&[0]#1~9ms"},
	{"whole arrays", `{"context_mode":"message_array_with_responses",` + dagOf("a", "A1", "A2")[1:], "A1 A2"},
	{"deltas with responses", `{"context_mode":"deltas_with_responses",` + dagOf("a", "A1", "A2")[1:], "A1 A1,A2"},

	{"rows that name their parents", `Session ID,Parent Session ID,parentTurn,join_turn,fork,prompt,delay
b,a,0,1,,B1,10
a,,,,,A1,
b,a,0,1,,B2,
a,,,,,A2,20
c,a,1,,true,C,`, "A1 B1#1~10ms B2+#1 A2+<0&[2]~20ms C+#2"},
	{"children with times", `{"session_id":"a","timestamp_ms":100,"input_length":5,"output_length":1}
{"session_id":"b","parent_session_id":"a","parent_turn":0,"timestamp_ms":130,"input_length":6,"output_length":1}`, "5 6#1~30ms"},
	{"new tokens only", `{"session_id":"s","input_length":1536,"output_length":4,"hash_ids":[0,1,2],"timestamp":0}
{"session_id":"s","input_length":600,"output_length":4,"hash_ids":[50,51],"delay":20}`, "1536 600+~20ms"},
	{"payloads with delays", `{"session_id":"s","payload":{"prompt":"A"}}{"session_id":"s","delay":20,"payload":{"prompt":"B"}}`, "A B~20ms"},
	{"sglang", `{"metadata": {"conversations": 2},
"conversations": [[{"messages":[{"role":"user","content":"A"}]},{"messages":[{"role":"user","content":"A"}]}],[{"messages":[{"role":"user","content":"B"}]}]], "v": {}}`,
		"A A+ | B"},
	{"growing prompts that share nothing", `{"session_id":"s","input_length":600,"output_length":4,"hash_ids":[0,1],"timestamp":0}
{"session_id":"s","input_length":1536,"output_length":4,"hash_ids":[50,51,52],"delay":20}`, "600 1536~20ms"},

	{"spans out of order", spanOf("t", 3, 4, "a b c") + spanOf("u", 1, 2, "x") + spanOf("t", 0, 2, "a") + spanOf("t", 5, 6, "a", `"status":{"code":2}`), "a a,b,c~1s | x"},
	{"a session's spans", `{"trace_id":"t","spans":[` + spanOf("1", 0, 1, "a") + "," + spanOf("2", 2, 3, "a b c") + "]}", "a a,b,c~1s"},
	{"spans of sub-agents", spanOf("t", 0, 1, "a") + spanOf("t", 2, 4, "x") + spanOf("t", 2, 5, "y") + spanOf("t", 4, 6, "x b c") + spanOf("t", 8, 9, "a b c"),
		"a x#1~1s y<0#2~1s x,b,c<1#1 a,b,c<0&[2 3]~2s"},
	{"spans that fan in", spanOf("t", 0, 1, "a") + spanOf("t", 1, 4, "x") + spanOf("t", 1, 5, "y") + spanOf("t", 6, 7, "z"), "a x y<0#1 z<1&[2]~1s"},
	{"one call in two spans", spanOf("t", 0, 3, "a", `"span_id":"1"`) + spanOf("t", 1, 2, "a", `"span_id":"2","parent_span_id":"1"`), "a"},
	{"mlperf in an array", "[" + strings.ReplaceAll(mlperfSample, "\n", ",") + "]", "S,Fix S,Fix,call,a.go~1.5s | One Two+"},
	{"otlp", otlpSample, "9 Hi~250ms"},
	{"mlperf", mlperfSample, "S,Fix S,Fix,call,a.go~1.5s | One Two+"},
}

func TestGraphs(t *testing.T) {
	for _, c := range graphCases {
		t.Run(c.name, func(t *testing.T) {
			_, rows := load(t, c.content, Options{})
			if got := sketch(rows); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			checkGraphs(t, rows)
		})
	}
}

// checkGraphs holds rows to what the driver relies on.
func checkGraphs(t *testing.T, rows []Row) {
	t.Helper()
	for _, r := range rows {
		for i, l := range r.Links() {
			later := func(turn int) bool { return turn < 0 || turn >= i }
			if l.After < SessionStart || l.After >= i || slices.ContainsFunc(l.Awaits, later) || i > 0 && l.After == SessionStart && !r.Turns[i].Whole {
				t.Fatalf("turn %d has the link %+v in %s", i, l, sketch([]Row{r}))
			}
		}
	}
}

func chainOf(n int) (lines string) {
	for i := range n {
		lines += dagOf(fmt.Sprint(i), fmt.Sprintf(`A "spawns":["%d","%[1]d"]`, i+1))
	}
	return lines + dagOf(fmt.Sprint(n), "A")
}

var graphRefusals = []struct{ content, want string }{
	{dagOf("a", `A "spawns":["b"]`), `:1: session "a" starts "b", but no session has`},
	{dagOf("r", `R "spawns":["a"]`) + dagOf("a", `A "spawns":["b"]`) + dagOf("b", `B "forks":["a"]`), `cycle, and would never end: "a" starts "b" starts "a"`},
	{dagOf("a", `A "spawns":["a"]`), `:1: the sessions form a cycle`},
	{dagOf("a", `A "forks":["b"]`, "A") + dagOf("b", "B"), `:1: the fork "b" ends "a"`},
	{dagOf("a", `A "spawns":[{"children":["b"],"join_at":2}]`, "A") + dagOf("b", "B"), ":1: turn 1: join_at is 2"},
	{dagOf("a", `A "spawns":[{"children":["b"],"joinat":1}]`, "A") + dagOf("b", "B"), "it must be a list of session ids"},
	{dagOf("a", `A "spawns":["b"]`) + dagOf("b", "B") + dagOf("b", "B"), `:3: the session_id "b" is given twice`},
	{`{"context_mode":"other",` + dagOf("a", "A")[1:], `the context_mode "other" is not supported`},
	{`{"spawns":["b"],` + dagOf("a", "A")[1:], "spawns belongs to a turn"},
	{`{"session_id":"o","orchestrator":true,"spawns":["a"],"rounds":20000}`, "limit of 10000 turns"},
	{chainOf(40), "nested deeper than the limit of 32"},
	{chainOf(30), "limit of 10000 turns"},
	{`{"session_id":"b","parent_session_id":"a","parent_turn":0,"prompt":"B"}`, `:1: the parent_session_id is "a", but no row`},
	{`{"session_id":"a","prompt":"A"}{"session_id":"b","parent_session_id":"a","parent_turn":1,"prompt":"B"}`, `after turn 1 of "a", whose turns are 0 to 0`},
	{wekaOf(asked(0, 1, "a"), `{"t":1,"in":5}`), ":1: item 2 of requests: a request needs in and out"},
	{wekaOf(asked(-1, 1, "a")), "must not be negative"},
	{wekaOf(`{"t":0,"in":5,"out":1,"hash_ids":[1,2,3]}`), "3 hash_ids are too many for 5 tokens"},
	{wekaOf(strings.Repeat(`{"type":"subagent","t":0,"requests":[`, 40) + strings.Repeat("]}", 40)), "nested deeper than the limit of 32"},
	{`{"span_id":"1","start_time":1,"attributes":{"gen_ai.input.messages":"[{\"role\":"}}`, "may have cut it"},
	{`{"metadata":{},"conversations":[` + "\n" + `[{"messages":[{"role":"boss"}]}]]}`, `:2: turn 1: message 1 of messages: the role is "boss"`},
	{`{"metadata":{},"conversations":[[{"messages":[{"role":"user","content":"A"}]}]]`, "never closed"},
	{spanOf("t", 2, 1, "a"), "before the span's start"},
	{`{"span_id":"1","name":"GET /"}`, "spans that are no call of a model: 1"},
	{mlperfSample + `{"conversation_id":"d","turn":2,"role":"user","content":"Two"}`, `conversation "d" has turn 2 twice`},
}

func TestGraphRefusals(t *testing.T) {
	for _, c := range graphRefusals {
		if _, err := Open(t.Context(), write(t, "w", c.content), Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s\ngave %v\nwant %s", c.content, err, c.want)
		}
	}
}

func TestWekaSessionsShareOnlyToolsAndSystemPrompt(t *testing.T) {
	session := `{"tool_tokens":15,"system_tokens":10,` + wekaOf(asked(0, 1, "abcd"),
		subAgent(`"t":1,"tool_tokens":20`, asked(0, 1, "xyz")), subAgent(`"t":1,"tool_tokens":20`, asked(0, 1, "xwz")), asked(3, 1, "abcde"),
		`{"t":5,"in":45,"out":0,"hash_ids":[97,98,99,100,101]}`)[1:]
	_, rows := load(t, session+session, Options{})
	a, b := rows[0].Turns, rows[1].Turns
	var got []int
	for _, pair := range [][2]Turn{{a[0], b[0]}, {a[0], a[3]}, {a[3], b[3]}, {a[1], b[1]}, {a[1], a[2]}, {a[0], a[1]}, {a[3], a[4]}} {
		got = append(got, CommonPrefix(pair[0].Blocks, pair[1].Blocks))
	}
	if want := []int{2, 4, 2, 2, 1, 0, 4}; !slices.Equal(got, want) || a[4].OutputTokens != 1 {
		t.Errorf("the prompts share %v blocks, want %v; the unanswered one asks for %d", got, want, a[4].OutputTokens)
	}
	global := `{"hash_id_scope":"global",` + wekaOf(asked(0, 1, "abc"))[1:]
	if _, rows = load(t, global+global, Options{}); !slices.Equal(rows[0].Turns[0].Blocks, rows[1].Turns[0].Blocks) {
		t.Error("global ids differ between sessions")
	}
}

func TestToolsReachLaterTurns(t *testing.T) {
	const call = `{"reasoning_content":"Let me look","tool_calls":[{"id":"1","type":"function","function":{"name":"ls","arguments":"{\"path\":\".\"}"}}]}`
	steps := []Message{{Role: "assistant", Extra: []byte(call)}, {Role: "tool", Content: "a.go", Extra: []byte(`{"tool_call_id":"1"}`)}}
	_, rows := load(t, mlperfSample, Options{})
	if last := rows[0].Turns[1]; !reflect.DeepEqual(last.Messages[2:], steps) || string(last.Extra) != "{"+lsTool+"}" || last.Estimated != 4 {
		t.Errorf("mlperf gave %+v", last)
	}
	_, rows = load(t, `{"span_id":"1","start_time":0,"attributes":{"gen_ai.usage.output_tokens":7,"gen_ai.request.max_tokens":99,
"gen_ai.system_instructions":[{"type":"text","content":"S"}],"gen_ai.tool.definitions":"[{\"type\":\"function\",\"name\":\"ls\"}]",
"gen_ai.input.messages":[{"role":"user","content":"Fix"},{"role":"assistant","parts":[{"type":"reasoning","content":"Let me look"},
{"type":"tool_call","id":"1","name":"ls","arguments":{"path":"."}}]},{"role":"user","parts":[{"type":"tool_call_response","id":"1","response":"a.go"}]}]}}`, Options{})
	want := Turn{Messages: append(say("system", "S", "user", "Fix"), steps...), OutputTokens: 7, Extra: []byte("{" + lsTool + "}")}
	if got := rows[0].Turns[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("a span gave %+v", got)
	}
	_, rows = load(t, dagOf("a", `A "model":"m","extra":{"seed":1},"spawns":["b"],"forks":["c"],`+lsTool)+dagOf("b", "B")+dagOf("c", "C"), Options{})
	if spawned, forked := rows[0].Turns[1], rows[0].Turns[2]; spawned.Extra != nil || string(forked.Extra) != "{"+lsTool+"}" || forked.Model != "" {
		t.Errorf("the children are %+v and %+v", spawned, forked)
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	put := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	fmt.Fprint(z, "\n"+wekaOf(asked(0, 1, "ab")))
	z.Close()
	put("1.json", wekaOf(asked(0, 1, "a")))
	put("2.JSON.gz", packed.String())
	put("README.md", "Traces")
	put("._1.json", "\x00")
	f, err := Open(t.Context(), dir, Options{})
	if err != nil {
		t.Fatal(err)
	}
	joined, _ := load(t, wekaOf(asked(0, 1, "a"))+wekaOf(asked(0, 1, "ab")), Options{})
	if place := f.Place(collect(t, f)[1].Line); f.ContentSHA256 != joined.ContentSHA256 || place != filepath.Join(dir, "2.JSON.gz:2") || len(f.Skipped) != 1 {
		t.Errorf("the second row is at %s in %+v", place, f)
	}
	put("3.json", "\n"+`{"prompt":"Hi"}`)
	if _, err := Open(t.Context(), dir, Options{}); err == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, "3.json:2: a folder may hold only")) {
		t.Errorf("a dataset in the folder gave %v", err)
	}
}

// randomCrew returns requests whose times and prompts overlap in every way.
func randomCrew(random *rand.Rand, depth int) (requests []string) {
	prompts := []string{"a"}
	for i := range random.IntN(9) {
		if random.IntN(5) == 0 && depth > 0 {
			fields := fmt.Sprintf(`"t":%d,"duration_ms":%d`, 2*i, random.IntN(3)*6000)
			requests = append(requests, subAgent(fields, randomCrew(random, depth-1)...))
			continue
		}
		earlier := prompts[random.IntN(len(prompts))]
		prompt := earlier[:max(0, len(earlier)-random.IntN(3))] + "xyzw"[random.IntN(4):]
		prompts = append(prompts, prompt)
		requests = append(requests, asked(float64(2*i+random.IntN(4)), float64(random.IntN(5)), prompt))
	}
	return requests
}

func TestAnyTimelineIsAGraphAndPacksWithoutLoss(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	var content strings.Builder
	for range 300 {
		content.WriteString(wekaOf(randomCrew(random, 2)...))
	}
	f, rows := load(t, content.String(), Options{})
	checkGraphs(t, rows)
	if want := strings.Count(content.String(), `"in"`); f.Requests != int64(want) {
		t.Errorf("%d requests, want %d", f.Requests, want)
	}
	for _, r := range rows {
		before := slices.Clone(r.Turns)
		r.Pack()
		for i := range r.Turns {
			if !slices.Equal(r.Turns[i].BlockIDs(), before[i].Blocks) {
				t.Fatalf("packing changed turn %d of %s", i, sketch([]Row{r}))
			}
		}
	}
}
