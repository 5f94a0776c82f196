package workfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// outline puts rows on one line: turns between bars, and rows between double bars.
func outline(rows []Row) string {
	var all []string
	for _, r := range rows {
		var turns []string
		for _, t := range r.Turns {
			var parts []string
			add := func(is bool, format string, args ...any) {
				if is {
					parts = append(parts, fmt.Sprintf(format, args...))
				}
			}
			for _, m := range t.Messages {
				add(true, "%s:%s", m.Role[:1], strings.ReplaceAll(m.Content, "\n", "/"))
			}
			length, capOnly := t.Length(true)
			add(t.Tokens != nil, "%v", t.Tokens)
			add(t.Messages == nil, "in=%d", t.InputTokens)
			add(capOnly, "cap=%d", length)
			add(!capOnly && length > 0, "out=%d", length)
			add(t.Model != "", "model=%s", t.Model)
			add(t.Delay > 0, "after=%v", t.Delay)
			add(t.Whole, "whole")
			add(t.Extra != nil, "%s", t.Extra)
			turns = append(turns, strings.Join(parts, " "))
		}
		all = append(all, strings.Join(turns, " | "))
	}
	return strings.Join(all, " || ")
}

const (
	hi       = `"messages":[{"role":"user","content":"Hi"}]`
	longText = "The river runs past the old mill."
)

// readings are read as datasets. corrected marks those that must tell the gate why their digest may be new.
var readings = []struct {
	name, content, ignore string
	want, unused          string
	corrected             bool
}{
	{name: "a passage", content: `{"input":"Q","context":"P","_id":1,"answers":["A"],"tags":[]}`, want: "u:P//Q", unused: "_id answers", corrected: true},
	{name: "an ignored passage", content: `{"input":"Q","context":"P"}`, ignore: "Context", want: "u:Q", unused: "context"},
	{name: "documents", content: `{"question":"Q","contexts":[{"text":"P1","score":1},"P2"]}`, want: "u:P1//P2//Q", unused: "contexts.score", corrected: true},
	{name: "a context that is none", content: `{"prompt":"Q","context":{"user":1},"code":"x = 1"}`, want: "u:Q", unused: "code context"},
	{name: "a label beside lengths", content: "isl,osl,context\n90,2,prod\n", want: "in=90 out=2", unused: "context"},
	{name: "LongBench v2", content: `{"context":"P","question":"Q","choice_A":"a","choice_B":"b"}`, want: "u:P//Q//A. a/B. b", corrected: true},
	{name: "choices", content: `{"question":"Q","choices":["a","b"]}`, want: "u:Q//A. a/B. b", corrected: true},
	{name: "a prompt that lost", content: `{"prompt":"Q","question":"R","input_tokens":4}`, want: "u:Q", unused: "input_tokens question"},
	{name: "times in a dataset", content: "timestamp,prompt,,note\n1,Q,x,\n", want: "u:Q", unused: "column 3 timestamp"},
	{name: "CNN/DailyMail", content: "article,highlights,id\nP,one two three,7\n", want: "u:P out=4", unused: "id", corrected: true},
	{name: "AIME", content: `{"problem":"Q","solution":"a b c"}`, want: "u:Q out=3", corrected: true},
	{name: "Blazedit", content: `{"code":"C","change_request":"Q"}`, want: "u:C//Q", corrected: true},
	{name: "prose with known words", content: "code, model, content\ncontext\n", want: "u:code, model, content || u:context"},
	{name: "GuideLLM", content: "prefix,content,output_tokens_count\nS,Q,5\n", want: "s:S u:Q out=5", corrected: true},
	{name: "GuideLLM's turns", content: "system,prompt_0,output_tokens_count_0,prompt_1,x_1\nS,Q,5,R,y\n", want: "s:S u:Q out=5 | u:R", unused: "x_1"},

	{name: "a cap", content: `{"prompt":"Q","max_tokens":300}`, want: "u:Q cap=300"},
	{name: "no cap", content: `{"prompt":"Q","max_tokens":-1}`, want: "u:Q", unused: "max_tokens"},
	{name: "a cap that forces itself", content: `{"body":{` + hi + `,"max_tokens":9,"ignore_eos":true}}`, want: `u:Hi out=9 {"ignore_eos":true}`},
	{name: "usage under a cap", content: `{"prompt":"Q","max_tokens":300,"usage":{"completion_tokens":5},"response":"x"}`, want: "u:Q out=5", unused: "response"},
	{name: "an answer beyond its cap", content: `{"prompt":"Q","max_tokens":2,"response":"a b c d"}`, want: "u:Q out=2"},
	{name: "a number for an answer", content: `{"prompt":"Q","output":128}`, want: "u:Q", unused: "output"},
	{name: "an answer in JSON", content: `{"prompt":"Q","response":"{\"text\":\"a\",\"other\":\"bbbbbbbbb\"}"}`, want: "u:Q out=8"},
	{name: "usage as text", content: `{"prompt":"Q","usage":{"completion_tokens":"5"}}{"prompt":"R","usage":{"completion_tokens":"n/a"}}`, want: "u:Q out=5 || u:R", unused: "usage"},
	{name: "totals under prompts", content: "prompt,osl\nTotal,5\nQ,6\nTotal,11\n", want: "u:Total out=5 || u:Q out=6", corrected: true},
	{name: "usage alone", content: `{"usage":{"prompt_tokens":40,"completion_tokens":5}}`, want: "in=40 out=5"},

	{name: "a log", want: "u:Hi out=5 model=a || u:Hi out=3 || u:Hi out=7 || i:Q model=text-embedding-3 || q:Q i:x || u:Hi cap=9", unused: "id request.headers request.stream response", corrected: true, content: `
{"id":1,"request":{"model":"a",` + hi + `,"max_tokens":9,"stream":false},"response":{"usage":{"completion_tokens":5}}}
{"request":"{\"messages\":[{\"role\":\"user\",\"content\":\"Hi\"}]}","response":"{\"choices\":[{\"message\":{\"content\":\"a b c\"}}]}"}
{"request":{"url":"/v1/chat/completions","headers":{"a":"b"},"body":{` + hi + `}},"response":"data: {}\n\ndata: {\"usage\":{\"completion_tokens\":7}}\n\ndata: [DONE]"}
{"request":{"model":"text-embedding-3","input":"Q"}}
{"path":"/v1/rerank","request":{"query":"Q","input":"x"}}
{"request":{` + hi + `,"max_tokens":9,"n":null},"response":{"error":"busy"}}`},
	{name: "a log's credentials", corrected: true, want: `u:Hi {"cache_salt":"s","metadata":{"team":"a"},"prompt_cache_key":"x9Qz7Lm2","text":{"password":{"type":"string"}}}`,
		content: `{"request":{` + hi + `,"api_key":"k","extra_headers":{"X-A":"k"},"extra_body":{"aws_secret_access_key":"k"},` +
			`"metadata":{"user_api_key":"k","team":"a"},"cache_salt":"s","prompt_cache_key":"x9Qz7Lm2","text":{"password":{"type":"string"}}}}`},
	{name: "a row's credentials", content: `{"prompt":"Q","extra":{"Authorization":"k","top_k":1}}`, want: `u:Q {"top_k":1}`, corrected: true},
	{name: "an SDK's extra_body", content: `{"body":{` + hi + `,"extra_body":{"guided_regex":"a+"}}}`, want: `u:Hi {"guided_regex":"a+"}`, corrected: true},
	{name: "llama.cpp's cap", content: `{"body":{` + hi + `,"n_predict":900}}{"prompt":"Q","n_predict":7}`, want: "u:Hi cap=900 || u:Q cap=7", corrected: true},
	{name: "two caps", content: `{"prompt":"Q","osl":5,"extra":{"n_predict":900}}`, want: "u:Q out=5", unused: "extra.n_predict", corrected: true},
	{name: "usage of several answers", content: `{"body":{` + hi + `,"n":4},"usage":{"completion_tokens":400}}`, want: `u:Hi out=100 {"n":4}`, unused: "body.n"},
	{name: "an error's text", content: "prompt,response,Status\nQ,Bad Gateway,502\nR,a b,200\n", want: "u:Q || u:R out=2", unused: "Status response"},
	{name: "Anthropic's usage", want: "in=1009 out=5 || in=40 out=5", content: `
{"usage":{"input_tokens":9,"cache_read_input_tokens":900,"cache_creation_input_tokens":100,"output_tokens":5}}
{"usage":{"prompt_tokens":40,"cache_read_input_tokens":30,"completion_tokens":5}}`},
	{name: "an answer that calls a tool", want: "u:Q out=5",
		content: `{"messages":[{"role":"user","content":"Q"},{"role":"assistant","tool_calls":[{"function":{"name":"look","arguments":"{\"city\":\"Oslo\"}"}}]}]}`},
	{name: "delays on a clock", content: "session_id,prompt,delay\n1,Q,\n1,R,0 days 00:00:01.250000\n1,S,0:01:00\n", want: "u:Q | u:R after=1.25s | u:S after=1m0s"},
	{name: "a log's ignored model", content: `{"body":{"model":"a",` + hi + `,"n":2}}`, ignore: "model", want: `u:Hi {"n":2}`, unused: "body.model body.n"},
	{name: "bodies in a session", content: strings.Repeat(`{"session_id":1,"body":{"prompt":"Q"}}`, 2), want: "u:Q | u:Q whole", corrected: true},
	{name: "SageMaker", want: "u:Hi out=2", content: `{"captureData":{"endpointInput":{"encoding":"BASE64",` +
		`"data":"eyJtZXNzYWdlcyI6W3sicm9sZSI6InVzZXIiLCJjb250ZW50IjoiSGkifV19"},"endpointOutput":{"data":"{\"usage\":{\"completion_tokens\":2}}"}}}`},
	{name: "AIPerf's inputs", content: `{"data":[{"session_id":"a","payloads":[{` + hi + `},{` + hi + `}]}],"version":1}`, want: "u:Hi | u:Hi whole", unused: "version"},

	{name: "request fields", content: `{` + hi + `,"seed":4,"min_p":0.1,"grammar":"g","user":"u","model":"a"}`, unused: "user", corrected: true,
		want: `u:Hi model=a {"grammar":"g","min_p":0.1,"seed":4}`},
	{name: "columns that are none", content: `{"prompt":"Q","seed":"task 4","grammar":"past tense","function":"def f(): pass"}`, want: "u:Q", unused: "function grammar seed"},
	{name: "request fields in a table", content: "Prompt;Temperature;Top P;stop;Model\nQ;0,5;high;[\"x\"];a\n", want: `u:Q model=a {"stop":["x"],"temperature":0.5}`, unused: "Top P", corrected: true},
	{name: "BFCL", content: `{"question":[[{"role":"user","content":"Q"}]],"function":[{"name":"f","parameters":{"type":"dict"}}]}`, corrected: true,
		want: `u:Q {"tools":[{"function":{"name":"f","parameters":{"type":"object"}},"type":"function"}]}`},
	{name: "a message's keys", want: "u:Q", unused: "messages.content.cache_control messages.weight",
		content: `{"messages":[{"role":"user","weight":0,"content":[{"type":"text","text":"Q","cache_control":{"type":"ephemeral"}}]}]}`},
	{name: "a prefill", content: `{"continue_final_message":true,"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":"A"}]}`,
		want: `u:Q a:A {"continue_final_message":true}`, corrected: true},
	{name: "token ids", content: `{"prompt_token_ids":[5,6],"output_token_ids":[1,2,3]}` + "\n" + `{"prompt":[7]}`, want: "[5 6] in=2 out=3 || [7] in=1", corrected: true},

	{name: "vLLM's turns", want: "u:Q out=1 | u:R out=2", unused: "id", corrected: true,
		content: `{"id":"a","messages":[{"role":"user","content":"Q"},{"role":"assistant","content":"A"},{"role":"user","content":"R"},{"role":"assistant","content":"B C"}]}`},
	{name: "one request with a history", want: "u:Q a:A u:R",
		content: `{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":"A"},{"role":"user","content":"R"}]}`},
	{name: "evalscope's lists", want: "u:Q out=1 | u:R || u:S",
		content: `[{"role":"user","content":"Q"},{"role":"assistant","content":"A"},{"role":"user","content":"R"}]` + "\n" + `[{"content":"S","role":"user"}]`},
	{name: "evalscope's pairs", content: `{"conversation":[{"human":"Q","assistant":"A"},{"human":"R","assistant":""}],"top_p":1}`, want: `u:Q out=1 {"top_p":1} | u:R {"top_p":1}`, corrected: true},
	{name: "SGLang's conversations", want: "u:Hi | u:R || u:Hi", unused: "conversations.prompt_tokens metadata", corrected: true,
		content: `{"metadata":{"a":1},"conversations":[[{` + hi + `,"prompt_tokens":9},{"messages":[{"role":"user","content":"R"}]}],[{` + hi + `}]]}`},
	{name: "MT-Bench", content: `{"prompt_id":1,"prompt":["Q","R"]}`, want: "u:Q | u:R", unused: "prompt_id"},
	{name: "SPEED-Bench", want: "u:Q | u:R", unused: "question_id", corrected: true,
		content: `{"question_id":"a","messages":[{"role":"user","content":"Q"},{"role":"user","content":"R"}]}` + "\n" + `{"turns":["` + placeholder + `"]}`},
	{name: "trie", want: "in=90 out=3 | in=7 out=4 after=500ms", content: `{"input_prompt_length":90,"num_turns":1,"assistant_response_length":[3],` +
		`"tool_call_output_length":[7],"tool_call_latency":[0.5],"final_assistant_response_length":4}`},
	{name: "a row for each message", content: "session_id,role,content\na,user,Q\na,assistant,A B\na,user,R\n", want: "u:Q out=2 | u:R", corrected: true},
	{name: "single turns", content: strings.Repeat(`{"type":"single_turn","session_id":1,"text":"Q"}`, 2), want: "u:Q | u:Q whole", corrected: true},
	{name: "whole prompts", content: "session_id,input\n1," + longText + "\n1," + longText + " So?\n1,New\n", corrected: true,
		want: "u:" + longText + " | u:" + longText + " So? whole | u:New whole"},
	{name: "short prompts", content: "session_id,input,model\n1,Go on,a\n1,Go on now,\n", want: "u:Go on model=a | u:Go on now model=a"},
	{name: "a system prompt in each row", content: "session_id,system,prompt,delay_s\n1,S,Q,\n1,S,R,2\n", want: "s:S u:Q | u:R after=2s", corrected: true},
}

func TestReadings(t *testing.T) {
	for _, c := range readings {
		t.Run(c.name, func(t *testing.T) {
			f, rows := load(t, c.content, Options{IgnoreTimes: true, Ignore: c.ignore})
			if got := outline(rows); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if got := strings.Join(slices.Sorted(maps.Keys(f.Notes[Unused])), " "); got != c.unused {
				t.Errorf("unused are %q, want %q", got, c.unused)
			}
			if got := f.Notes[Corrected]; len(got) > 0 != c.corrected {
				t.Errorf("the corrections are %v", got)
			}
		})
	}
}

// TestEveryKeyIsUsedOrNamed removes each key of a random record in turn. If the rows stay the same, a note must name it.
func TestEveryKeyIsUsedOrNamed(t *testing.T) {
	samples := map[string]string{
		"prompt": `"P"`, "question": `"Q"`, "instruction": `"I"`, "input": `"N"`, "text": `"T"`, "content": `"C"`, "context": `"X"`, "system": `"S"`,
		"messages": `[{"role":"user","content":"M"}]`, "conversations": `[{"from":"human","value":"V"}]`, "turns": `["U"]`, "choices": `["a"]`,
		"body": `{"messages":[{"role":"user","content":"B"}]}`, "input_ids": `[1,2]`, "input_tokens": "7", "output_tokens": "8", "max_tokens": "5",
		"usage": `{"completion_tokens":3}`, "response": `"R"`, "solution": `"a b"`, "expected": `"E"`, "model": `"m"`, "temperature": "0.5",
		"extra": `{"top_k":3}`, "timestamp": "9", "delay": "4", "role": `"system"`, "url": `"/v1/chat/completions"`, "whatever": "1",
	}
	path := write(t, "w", "")
	read := func(keys []string) (*File, error) {
		record := map[string]json.RawMessage{}
		for _, key := range keys {
			record[key] = []byte(samples[key])
		}
		text, _ := json.Marshal(record)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return Open(t.Context(), path, Options{IgnoreTimes: true})
	}
	names, random := slices.Sorted(maps.Keys(samples)), rand.New(rand.NewPCG(1, 2))
	for range 150 {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		keys := names[:2+random.IntN(5)]
		all, err := read(keys)
		for i := 0; err == nil && i < len(keys); i++ {
			less, err := read(slices.Delete(slices.Clone(keys), i, i+1))
			same := err == nil && less.ContentSHA256+less.LengthsSHA256+less.ModelsSHA256 == all.ContentSHA256+all.LengthsSHA256+all.ModelsSHA256
			named := all.Notes[Unused][keys[i]]+all.Notes[LengthKey][keys[i]]+all.Notes[AnswerKey][keys[i]] > 0
			if same && !named && keys[i] != "url" { // The route may only confirm what the body shows.
				t.Errorf("%s has no effect among %v, and the notes are %v", keys[i], keys, all.Notes)
			}
		}
	}
}

func TestNotesStaySmallWhereKeysAreData(t *testing.T) {
	var rows strings.Builder
	for i := range 2 * maxNames {
		fmt.Fprintf(&rows, `{"prompt":"Q","%d%s":1}`, i, strings.Repeat("k", 2*maxNameBytes))
	}
	f, _ := load(t, rows.String(), Options{})
	if unused := f.Notes[Unused]; len(unused) != maxNames+1 || unused[Others] != maxNames || unused["0"+strings.Repeat("k", maxNameBytes-1)+Others] != 1 {
		t.Errorf("%d names are kept, and %d rows have others", len(unused), unused[Others])
	}
}

func TestBurstsThatASpreadsheetMadeAreNoted(t *testing.T) {
	for content, want := range map[string]string{
		"timestamp_ms,isl,osl\n1700160000000,1,1\n1700160000000,1,1\n":          "one burst",
		azure + "1/31/24 6:17 PM,1,1\n1/31/24 6:17 PM,1,1\n1/31/24 6:18 PM,1,1": "no seconds",
	} {
		if f, _ := load(t, content, Options{}); !strings.Contains(fmt.Sprint(f.Notes[Altered]), want) {
			t.Errorf("%q has the notes %v", content, f.Notes)
		}
	}
}

func TestMessagesThatAnExportMadeTextAreNoted(t *testing.T) {
	f, _ := load(t, "prompt,osl\n\"[{'role': 'user', 'content': 'Hi'}]\",5\n\"[{'id': 1}] is what?\",5\n", Options{})
	if got := slices.Collect(maps.Values(f.Notes[Altered])); !slices.Equal(got, []int{1}) {
		t.Errorf("the notes are %v", f.Notes)
	}
}

// Each column of the sample, which pyarrow wrote, has the type in its comment. The names state another unit than the types.
func TestParquetTypesKeepTheirMeaning(t *testing.T) {
	columns := map[string]time.Duration{
		"arrival_s":       1250 * ms,           // duration[us]
		"start_time_ms":   90000 * time.Second, // duration[s]
		"request_time_us": 1250 * ms,           // duration[ms]
		"time_s":          1250 * ms,           // time64[ns]
		"arrival_time_us": 1250 * ms,           // time32[ms]
		"ts_s":            24 * time.Hour,      // date32
		"timestamp_ms":    1250 * ms,           // timestamp[ns]
		"time_offset_s":   999999999 * ms,      // decimal(9, 3), in 32 bits
		"created_at_ms":   1250 * ms,           // decimal(30, 2), in bytes
	}
	for column, want := range columns {
		others := slices.DeleteFunc(slices.Collect(maps.Keys(columns)), func(name string) bool { return name == column })
		f, err := Open(t.Context(), "testdata/types.parquet", Options{Ignore: strings.Join(others, ",")})
		if err != nil {
			t.Errorf("%s: %v", column, err)
			continue
		}
		var last Row
		for last, err = range f.All() {
		}
		// The turns are a list of structs, whose delay is a duration[ns].
		if got := outline([]Row{last}); err != nil || last.At != want || got != "u:Q | u:R after=2.5s" {
			t.Errorf("%s: %s at %v, want %v: %v", column, got, last.At, want, err)
		}
	}
}

func parquetSample(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/pyarrow.parquet")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// The sample was written by pyarrow, with its defaults but a row in each group, from these rows. The time is a
// timestamp in microseconds, and the temperature has 32 bits.
func TestParquetReadsAsItsJSON(t *testing.T) {
	want, _ := load(t, `
{"timestamp":"2026-01-05T09:00:00Z","id":1,"messages":[{"role":"user","content":"Größe?"}],"temperature":0.7,"usage":{"completion_tokens":5}}
{"timestamp":"2026-01-05T09:00:01.25Z","id":2,"messages":[{"role":"user","content":"Hi","name":"n"}],"stop":["a","b"]}`, Options{})
	f, rows := load(t, parquetSample(t), Options{})
	if f.ContentSHA256 != want.ContentSHA256 || f.LengthsSHA256 != want.LengthsSHA256 || rows[1].At != 1250*ms || !maps.Equal(f.Notes[Unused], Counts{"id": 2}) {
		t.Errorf("read as %s at %v, with the notes %v", outline(rows), rows[1].At, f.Notes)
	}
}
