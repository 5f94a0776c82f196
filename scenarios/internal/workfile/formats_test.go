package workfile

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// load opens content under a name that says nothing of its format.
func load(t *testing.T, content string, o Options) (*File, []Row) {
	t.Helper()
	f, err := Open(t.Context(), write(t, "w", content), o)
	if err != nil {
		t.Fatal(err)
	}
	return f, collect(t, f)
}

// collect returns the rows, having checked that they are the ones that Open described.
func collect(t *testing.T, f *File) (rows []Row) {
	t.Helper()
	again := newTally()
	for r, err := range f.All() {
		if err != nil {
			t.Fatal(err)
		}
		if err := again.add(r); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, r)
	}
	g := *f
	if err := again.finish(&g); err != nil {
		t.Fatal(err)
	}
	g.Skipped = f.Skipped
	if !reflect.DeepEqual(&g, f) {
		t.Fatalf("the rows add up to\n%+v\nbut Open gave\n%+v", &g, f)
	}
	return rows
}

func sized(in, out int, blocks ...uint64) Turn {
	return Turn{InputTokens: in, OutputTokens: out, Blocks: blocks}
}

func say(roleAndText ...string) (m []Message) {
	for i := 0; i < len(roleAndText); i += 2 {
		m = append(m, Message{Role: roleAndText[i], Content: roleAndText[i+1]})
	}
	return m
}

func row(line int, at time.Duration, turns ...Turn) Row { return Row{line, at, turns} }

var formatCases = []struct {
	name, content string
	options       Options
	format        string
	blockSize     int
	rows          []Row
	skipped       map[string]int
}{
	{name: "mooncake", format: "mooncake", blockSize: 512, content: `
{"timestamp": 100, "input_length": 1100, "output_length": 7, "hash_ids": [0, 1, 2]}
{"timestamp": 3100, "input_length": 513, "output_length": 1, "hash_ids": [0, 3]}`,
		rows: []Row{row(2, 0, sized(1100, 7, 0, 1, 2)), row(3, 3000*ms, sized(513, 1, 0, 3))}},
	{name: "look-alike with wide ids", format: "mooncake", blockSize: 16, options: Options{TimeUnit: time.Second}, content: `
{"timestamp": 0.25, "input_length": 33, "output_length": 7, "hash_ids": [18446744073709551615, -2, 9007199254740993]}
{"timestamp": 1.5, "input_length": 16, "output_length": 1, "hash_ids": [4]}`,
		rows: []Row{row(2, 0, sized(33, 7, 1<<64-1, 1<<64-2, 1<<53+1)), row(3, 1250*ms, sized(16, 1, 4))}},
	{name: "ids for full blocks only", format: "mooncake", blockSize: 16, content: `
{"input_length": 47, "hash_ids": [1, 2]}
{"input_length": 48, "hash_ids": [1, 2, 3]}`,
		rows: []Row{row(2, 0, sized(47, 0, 1, 2)), row(3, 0, sized(48, 0, 1, 2, 3))}},
	{name: "aisim sessions", format: "mooncake", blockSize: 4, options: Options{BlockSize: 4}, content: `
{"session_id": "b", "created_time": 900, "output_tokens": 2, "hash_ids": [7]}
{"session_id": "a", "created_time": 400, "input_tokens": 7, "output_tokens": 3, "hash_ids": [1, 2], "delay_ms": 0}
{"session_id": "b", "created_time": 1200, "output_tokens": 4, "hash_ids": [7, 8]}
{"session_id": "a", "delay_ms": 50.5, "output_tokens": 5, "hash_ids": [1, 3]}
{"created_time": 900, "output_tokens": 6, "hash_ids": [9]}`,
		rows: []Row{
			row(3, 0, sized(7, 3, 1, 2), Turn{InputTokens: 8, OutputTokens: 5, Blocks: []uint64{1, 3}, Delay: 50500 * time.Microsecond, Whole: true}),
			row(2, 500*ms, sized(4, 2, 7), Turn{InputTokens: 8, OutputTokens: 4, Blocks: []uint64{7, 8}, Delay: 300 * ms, Whole: true}),
			row(6, 500*ms, sized(4, 6, 9)),
		}},
	{name: "sessions whose rows each have a time", format: "mooncake", blockSize: 512, content: `
{"session_id": "a", "timestamp": 0, "input_length": 600, "hash_ids": [1, 2]}
{"session_id": "a", "timestamp": 40, "input_length": 700, "hash_ids": [1, 3]}`,
		rows: []Row{row(2, 0, sized(600, 0, 1, 2)), row(3, 40*ms, sized(700, 0, 1, 3))}},
	{name: "aiperf text sessions", format: "aiperf", content: `
{"session_id": 1, "text_input": "Hi", "output_length": 3}
{"session_id": 2, "text": "Look", "video": "a.mp4"}
{"session_id": 2, "text": "And?"}
{"session_id": 1, "text_input": "More", "delay": 20}`,
		rows:    []Row{row(2, 0, Turn{Messages: say("user", "Hi"), OutputTokens: 3}, Turn{Messages: say("user", "More"), Delay: 20 * ms})},
		skipped: map[string]int{"in a session with " + string(skipMedia): 2}},
	{name: "aiperf single turn", format: "aiperf", content: `
{"texts": ["one", "two"], "timestamp": 10, "extra": {"top_p": 5e-1, "model": "m", "stream": false}}
{"videos": ["a.mp4"], "timestamp": 0}
{"text": "three", "images": [], "timestamp": 15}`,
		rows:    []Row{row(2, 0, Turn{Messages: say("user", "one\ntwo"), Model: "m", Extra: []byte(`{"top_p":0.5}`)}), row(4, 5*ms, Turn{Messages: say("user", "three")})},
		skipped: map[string]int{string(skipMedia): 1}},
	{name: "aiperf multi turn", format: "aiperf", content: `
{"session_id": "s", "turns": [{"role": "system", "text": "Be brief"}, {"text": "Hi", "timestamp": 30}, {"text": "Why?", "delay": 1500}]}
{"turns": [{"text": "A", "timestamp": 10}, {"text": "B", "timestamp": 12}]}`,
		rows: []Row{
			row(3, 0, Turn{Messages: say("user", "A")}, Turn{Messages: say("user", "B"), Delay: 2 * ms}),
			row(2, 20*ms, Turn{Messages: say("system", "Be brief", "user", "Hi")}, Turn{Messages: say("user", "Why?"), Delay: 1500 * ms}),
		}},
	{name: "azure 2023", format: "azure", content: "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-03-01 23:59:59.9000000,10,2\r\n2023-03-02 00:00:00.1500000,30,4",
		rows: []Row{row(2, 0, sized(10, 2)), row(3, 250*ms, sized(30, 4))}},
	{name: "azure 2024", format: "azure", content: "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-02-01 00:00:00.750000+00:00,10,2\n2024-02-01 01:00:01+01:00,30,4\n",
		rows: []Row{row(2, 0, sized(10, 2)), row(3, 250*ms, sized(30, 4))}},
	{name: "burstgpt", format: "burstgpt", content: `Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type
700.0,,1,GPT-4,9,0,9,API log
701.0,s,2,ChatGPT,10,2,12,Conversation log
705.0,s,2,ChatGPT,30,4,34,Conversation log`,
		rows: []Row{row(3, 0, sized(10, 2)), row(4, 4000*ms, sized(30, 4))}, skipped: map[string]int{string(skipNoOutput): 1}},
	{name: "qwen", format: "qwen", blockSize: 16, content: `
{"chat_id": 1, "parent_chat_id": -1, "timestamp": 2, "input_length": 10, "output_length": 2, "type": "text", "turn": 1, "hash_ids": [1]}
{"chat_id": 2, "parent_chat_id": 1, "timestamp": 2.5, "input_length": 20, "output_length": 4, "type": "thinking", "turn": 2, "hash_ids": [2, 3]}`,
		rows: []Row{row(2, 0, sized(10, 2, 1)), row(3, 500*ms, sized(20, 4, 2, 3))}},
	{name: "vidur", format: "vidur", content: "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,10,2\n0.30000000000000004,30,4\n",
		rows: []Row{row(2, 0, sized(10, 2)), row(3, 300*ms, sized(30, 4))}},
	{name: "times ignored", format: "csv", options: Options{IgnoreTimes: true}, content: "time,input_tokens,output_tokens\n9,10,2\n,30,4\n1,5,6\n",
		rows: []Row{row(2, 0, sized(10, 2)), row(3, 0, sized(30, 4)), row(4, 0, sized(5, 6))}},
	{name: "sharegpt", format: "sharegpt", content: `[
{"id": "a", "conversations": [
  {"from": "system", "value": "Be kind"}, {"from": "Human", "value": "Hi {"}, {"from": "gpt", "value": "Hello"}, {"from": "human", "value": "Bye"}]},
{"id": "b"},
{"id": "c", "conversations": [{"from": "gpt", "value": "Alone"}]},
{"id": "d", "video": "x.mp4", "conversations": [{"from": "human", "value": "What is it?"}]},
{"id": "e", "conversations": [{"from": "gpt", "value": "Earlier"}, {"from": "human", "value": "Go on"}, {"from": "gpt", "value": "Later"}]}
]`,
		rows: []Row{
			row(2, 0, Turn{Messages: say("system", "Be kind", "user", "Hi {"), Reference: "Hello", Estimated: 2}, Turn{Messages: say("user", "Bye")}),
			row(7, 0, Turn{Messages: say("user", "Go on"), Reference: "Later", Estimated: 2}),
		},
		skipped: map[string]int{string(skipEmpty): 2, string(skipMedia): 1}},
	{name: "chat batch", format: "openai-batch", content: `
{"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": {"model": "m", "stream": false, "max_completion_tokens": 9, "tools": [{"type": "function"}], "seed": 9007199254740993, "messages": [{"role": "assistant", "content": null, "tool_calls": [{"id": "c"}]}, {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "4"}]}]}}
{"custom_id": "2", "url": "/v1/chat/completions", "body": {"messages": [{"role": "user", "content": [{"type": "video_url", "video_url": {"url": "x"}}]}]}}
{"custom_id": "3", "url": "/v1/moderations", "body": {"input": "x"}}`,
		rows: []Row{row(2, 0, Turn{
			Messages:     []Message{{Role: "assistant", Extra: []byte(`{"tool_calls":[{"id":"c"}]}`)}, {Role: "tool", Content: "4", Extra: []byte(`{"tool_call_id":"c"}`)}},
			OutputTokens: 9, CapOnly: true, Model: "m", Extra: []byte(`{"seed":9007199254740993,"tools":[{"type":"function"}]}`),
		})},
		skipped: map[string]int{string(skipOtherRoute): 1, string(skipMedia): 1}},
	{name: "completions batch", format: "openai-batch", content: `{"url": "/v1/completions", "body": {"prompt": "Once ", "max_tokens": 5}}`,
		rows: []Row{row(1, 0, Turn{Messages: say("user", "Once "), Raw: true, OutputTokens: 5, CapOnly: true})}},
	{name: "responses batch", format: "openai-batch", content: `
{"url": "/v1/responses", "body": {"instructions": "Be brief", "input": "Hi", "max_output_tokens": 5, "text": {"verbosity": "low"}}}
{"url": "/v1/responses", "body": {"input": [{"role": "user", "content": [{"type": "input_text", "text": "Yo"}]}]}}`,
		rows: []Row{
			row(2, 0, Turn{Messages: say("system", "Be brief", "user", "Hi"), OutputTokens: 5, CapOnly: true, Extra: []byte(`{"text":{"verbosity":"low"}}`)}),
			row(3, 0, Turn{Messages: say("user", "Yo")}),
		}},
	{name: "vllm custom", format: "jsonl", content: `{"prompt": "2+2?", "output_tokens": 3, "answer": 4}`,
		rows: []Row{row(1, 0, Turn{Messages: say("user", "2+2?"), OutputTokens: 3, Expected: "4"})}},
	{name: "messages", format: "messages", content: `{"id": 1, "temperature": "0.5", "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}`,
		rows: []Row{row(1, 0, Turn{Messages: say("user", "Hi"), Reference: "Hello", Estimated: 2, Extra: []byte(`{"temperature":0.5}`)})}},
	{name: "instruction and input", format: "jsonl", content: `[{"instruction": "Add", "input": "one, two", "output": "three", "text": "all of it"}]`,
		rows: []Row{row(1, 0, Turn{Messages: say("user", "Add\n\none, two"), Reference: "three", Estimated: 2})}},
	{name: "array of strings", format: "jsonl", content: `["a \"b\"", "c"]`,
		rows: []Row{row(1, 0, Turn{Messages: say("user", `a "b"`)}), row(1, 0, Turn{Messages: say("user", "c")})}},
	{name: "csv prompts", format: "csv", content: ",Prompt,Expected Output\n0,\"Say \"\"a\"\",\n{\"\"text\"\": 1}\",a\n1,A 5\" nail,\n2,,x\n",
		rows:    []Row{row(2, 0, Turn{Messages: say("user", "Say \"a\",\n{\"text\": 1}"), Expected: "a"}), row(4, 0, Turn{Messages: say("user", `A 5" nail`)})},
		skipped: map[string]int{string(skipEmpty): 1}},
	{name: "one column", format: "csv", content: "prompt\nRed, or blue?\n",
		rows: []Row{row(2, 0, Turn{Messages: say("user", "Red, or blue?")})}},
	{name: "plain text", format: "text", content: "[INST] Hi, you [/INST]\n\n{name} “café” \r\nquestion\n# Title",
		rows: []Row{
			row(1, 0, Turn{Messages: say("user", "[INST] Hi, you [/INST]")}), row(3, 0, Turn{Messages: say("user", "{name} “café”")}),
			row(4, 0, Turn{Messages: say("user", "question")}), row(5, 0, Turn{Messages: say("user", "# Title")}),
		}},
	{name: "prompts above a header", format: "csv", content: "Tell me a joke\nquestion,answer\nWhy,Because\n",
		rows: []Row{row(3, 0, Turn{Messages: say("user", "Why"), Expected: "Because"})}, skipped: map[string]int{"lines above the header": 1}},
}

func TestFormats(t *testing.T) {
	for _, c := range formatCases {
		t.Run(c.name, func(t *testing.T) {
			f, rows := load(t, c.content, c.options)
			if f.Format != c.format || f.BlockSize != c.blockSize || !maps.Equal(f.Skipped, c.skipped) {
				t.Errorf("got %s, blocks of %d, skipped %v; want %s, %d, %v", f.Format, f.BlockSize, f.Skipped, c.format, c.blockSize, c.skipped)
			}
			if api, isBatch := strings.CutSuffix(c.name, " batch"); isBatch {
				for _, r := range c.rows {
					r.Turns[0].API = api
				}
			}
			if !reflect.DeepEqual(rows, c.rows) {
				t.Errorf("got  %+v\nwant %+v", rows, c.rows)
			}
		})
	}
}

func TestSummary(t *testing.T) {
	f, _ := load(t, `{"timestamp": 7, "input_length": 600, "output_length": 2, "hash_ids": [1, 2], "session_id": "a"}
{"timestamp": 2007, "input_length": 30, "output_length": 4, "hash_ids": [3]}
{"delay": 5, "input_length": 900, "output_length": 8, "hash_ids": [1, 4], "session_id": "a"}
`, Options{})
	got := *f
	got.Path, got.SHA256, got.source, got.settings = "", "", source{}, settings{}
	got.LengthsSHA256, got.ModelsSHA256, got.APIsSHA256, got.Notes = "", "", "", Notes{}
	want := File{
		Format: "mooncake", Timed: true, BlockSize: 512,
		Contents: Contents{Rows: 2, Requests: 3, Delays: 1, HasSessions: true, HasDelays: true, HasOutputLengths: true, Skipped: map[string]int{}},
		// Plans' digests are built on this hash, so it must never change.
		ContentSHA256: "7b01771cb6b4943f9c4c5f3d7ff16fa30c9c9ea1f55f57b72f7f31197f4f2313",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
