package scenarios_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

const trace = `{"timestamp":1000,"input_length":1100,"output_length":10,"hash_ids":[1,2,3]}
{"timestamp":1500,"input_length":1500,"output_length":20,"hash_ids":[1,2,4]}
{"timestamp":3000,"input_length":600,"output_length":30,"hash_ids":[5,2]}
{"timestamp":7000,"input_length":1030,"output_length":40,"hash_ids":[1,2,3]}
`

const batch = `{"custom_id":"a","method":"POST","url":"/v1/chat/completions","body":{"model":"m","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Why?"}],"max_tokens":7,"top_p":0.5}}
{"custom_id":"b","method":"POST","url":"/v1/chat/completions","body":{"model":"m","messages":[{"role":"user","content":"How?"}]}}
`

func TestATraceIsReplayed(t *testing.T) {
	path := "workload.trace=" + write(t, "trace.jsonl", trace)
	plan := load(t, "", path, "arrival.concurrency=2")
	e, w := plan.Phases[0].Estimate, bind(t, plan, server(1))
	expectAll(t, "estimate", []int64{*e.Requests, *e.InputTokens, *e.OutputTokens, e.Span.Milliseconds()}, 4, 4230, 100, 6000)
	expect(t, "load", w.Phase.Load, record.Load{Arrival: record.Trace, Concurrency: 2, Varying: true, Rounds: 4})
	expect(t, "parts", outline(w, whole(w, time.Second)), "4 measure")
	expectAll(t, "reusable", each(measured(w), reusable), 0, 1024, 0, 1030)
	for settings, want := range map[string][]int64{
		"workload.speedup=1":                      {0, 500, 2000, 6000},
		"workload.speedup=4":                      {0, 125, 500, 1500},
		"requests=2":                              {0, 500},
		"workload.speedup=2;duration=3s":          {0, 250, 1000},
		"workload.window=400ms..6s":               {0, 1500},
		"workload.window=500ms..1h;duration=5.6s": {0, 1500, 5500},
	} {
		expectAll(t, settings, each(measured(workload(t, append(strings.Split(settings, ";"), path)...)), milliseconds), want...)
	}
	_, err := scenarios.Load(t.Context(), "", overrides(path, "workload.window=1h..2h")...)
	expectError(t, err, "no request of the trace lies in the window")
}

func TestADatasetIsSentInOrder(t *testing.T) {
	path := "workload.dataset=" + write(t, "batch.jsonl", batch)
	plan := load(t, "", path)
	if e := plan.Phases[0].Estimate; *e.Requests != 2 || e.InputTokens != nil || *e.OutputTokens != 71 || plan.API != record.Chat {
		t.Errorf("the estimate is %+v, and the route %q", e, plan.API)
	}
	for _, state := range []string{"cold", "replay"} {
		all := measured(workload(t, path, "requests=3", "cache.state="+state))
		expectAll(t, "prompts", each(all, func(s record.Session) string { _, rest := nonce(text(s)); return rest }), "Be brief.", "How?", "Be brief.")
		expect(t, "different prompts", distinct(each(all, text)), 3)
		expect(t, "second message", sent(all[0].First.Messages[1]), `{"role":"user","content":"Why?"}`)
		expect(t, "extra fields", string(all[0].First.Extra), `{"top_p":0.5}`)
		expectAll(t, "answers", each(all, outputTokens), 7, 64, 7)
	}
	expectAll(t, "answers asked for", each(measured(workload(t, path, "workload.output_tokens=5")), outputTokens), 5, 5)

	warm := load(t, "", path, "cache.state=warm")
	expectAll(t, "counted reusable tokens", each(measured(bind(t, warm, server(1))), reusable), 36, 31)
	expectAll(t, "uncounted reusable tokens", each(measured(bind(t, warm, scenarios.Binding{})), reusable), 9, 7)
}

func TestAFileInAnotherEncoding(t *testing.T) {
	legacy := "workload.dataset=" + write(t, "polish.txt", "Hello\nDzie\xf1 dobry\nCze\x9c\xe6\n")
	want := load(t, "", "workload.dataset="+write(t, "polish.txt", "Hello\nDzień dobry\nCześć\n"))
	second := func(plan *scenarios.Plan) string {
		_, prompt := nonce(text(measured(bind(t, plan, server(1)))[1]))
		return prompt
	}
	named := load(t, "", legacy, "workload.encoding=windows-1250")
	expect(t, "prompt", second(named), "Dzień dobry")
	expect(t, "digest", named.Digest, want.Digest)
	expect(t, "findings", len(named.Findings), 0)

	unnamed := load(t, "cold-warm", legacy, "requests=3", "cache.pool=3")
	expect(t, "prompt without the encoding", second(unnamed), "Dzie\ufffd dobry")
	if len(unnamed.Findings) != 1 {
		t.Fatalf("the findings of two phases are %v, want one", unnamed.Findings)
	}
	message := unnamed.Findings[0].Message
	expectError(t, errors.New(message), "polish.txt has", "in 2 lines", "first in line 2", "--encoding NAME")
	expect(t, "among the warnings", slices.Contains(unnamed.Warnings, message), true)
	expect(t, "findings for a real U+FFFD", len(load(t, "", "workload.dataset="+write(t, "w.txt", "Dzie\ufffd")).Findings), 0)
}

func TestADatasetOfConversationsIsReplayed(t *testing.T) {
	path := write(t, "chats.json", `[{"conversations":[{"from":"human","value":"Hi"},{"from":"gpt","value":"Hello"},{"from":"human","value":"Bye"},{"from":"gpt","value":"Bye"}]}]`)
	w := workload(t, "workload.dataset="+path)
	expect(t, "name", w.Phase.Name, "replay")
	next := measured(w)[0].Next(&record.Record{}, "The real answer")
	expectAll(t, "later messages", each(next.Messages[1:], sent), `{"role":"assistant","content":"The real answer"}`, `{"role":"user","content":"Bye"}`)
}

func sent(m record.Message) string {
	b, _ := m.MarshalJSON()
	return string(b)
}

func TestAMessagesFurtherFieldsGoToTheChatRoute(t *testing.T) {
	const call, result = `{"role":"assistant","content":"","tool_calls":[{"id":"c"}]}`, `{"role":"tool","content":"4","tool_call_id":"c"}`
	path := "workload.dataset=" + write(t, "tools.jsonl", `{"messages":[{"role":"user","content":"Add"},`+call+","+result+"]}")
	expectAll(t, "messages", each(measured(workload(t, path))[0].First.Messages[1:], sent), call, result)
	for api, want := range map[string]bool{"chat": false, "completions": true, "responses": true} {
		expect(t, "a warning for "+api, strings.Contains(strings.Join(load(t, "", path, "api="+api).Warnings, " "), "tool_calls"), want)
	}
}

func TestPromptsBeyondTheContext(t *testing.T) {
	path := "workload.trace=" + write(t, "trace.jsonl", trace)
	plan := load(t, "", path)
	_, err := plan.Bind(withContext(1110)).Workload(t.Context(), plan.Phases[0])
	expectError(t, err, "trace.jsonl:2:", "1500 tokens", "context of 1110", "--too-long clip", "--too-long skip")

	skip := bind(t, load(t, "", path, "workload.too_long=skip"), withContext(1110))
	expectAll(t, "counts", []int64{*skip.Phase.Requests, skip.Skipped, skip.Clipped}, 3, 1, 0)
	expectAll(t, "times", each(measured(skip), milliseconds), 0, 2000, 6000)

	clip := bind(t, load(t, "", path, "workload.too_long=clip"), withContext(1110))
	expectAll(t, "counts", []int64{*clip.Phase.Requests, clip.Skipped, clip.Clipped}, 4, 0, 1)
	expectAll(t, "lengths", each(measured(clip), inputTokens), 1100, 1078, 600, 1030)

	plan = load(t, "", "workload.too_long=skip")
	_, err = plan.Bind(withContext(191)).Workload(t.Context(), plan.Phases[0])
	expectError(t, err, "all or nearly all prompts are too long")

	talk := bind(t, load(t, "", "requests=6", "workload.turns=3", "workload.too_long=clip"), withContext(500))
	expectAll(t, "counts of conversations", []int64{*talk.Phase.Requests, talk.Skipped}, 4, 2)
}

func TestOnlySuspectTextIsCounted(t *testing.T) {
	// Line 2 has many bytes in few tokens. Line 3 is too long, and densest where clipping keeps it.
	lines := "A short prompt\n" + strings.Repeat("incomprehensibilities ", 300) + "\n" + strings.Repeat("é ", 900) + strings.Repeat("incomprehensibilities ", 200) + "\n"
	path := "workload.dataset=" + write(t, "prompts.txt", lines)
	for _, cheap := range []bool{true, false} {
		b := scenarios.Binding{ContextTokens: 600, CountIsCheap: cheap, Count: func(_ context.Context, m []record.Message) (int, error) {
			if strings.Contains(m[0].Content, "A short prompt") {
				t.Error("a prompt that cannot be too long was counted")
			}
			if n := len(tokenize(m)); cheap || n <= 600 {
				return n, nil
			}
			return 0, errors.New("beyond the context")
		}}
		plan := load(t, "", path)
		_, err := plan.Bind(b).Workload(t.Context(), plan.Phases[0])
		expectError(t, err, "prompts.txt:3:")

		w := bind(t, load(t, "", path, "workload.too_long=clip"), b)
		expect(t, "clipped", w.Clipped, 1)
		s := measured(w)[2]
		if n := len(tokenize(s.First.Messages)); n+64 > 600 || n < 400 || !utf8.ValidString(text(s)) {
			t.Errorf("cheap = %v: the clipped prompt has %d tokens", cheap, n)
		}
	}
}

func TestALargeFileIsStreamed(t *testing.T) {
	var lines strings.Builder
	for i := range 9 {
		fmt.Fprintf(&lines, `{"prompt":"Row %d %s"}`+"\n", i, strings.Repeat("x", 1<<20))
	}
	path := write(t, "large.jsonl", lines.String())
	w := bind(t, load(t, "", "workload.dataset="+path, "warmup=0"), scenarios.Binding{})
	b := scenarios.Block{FirstRound: 8, Rounds: 2}
	expectAll(t, "rows", each(sessions(w.Measure(b)), func(s record.Session) string { return strings.Fields(text(s))[7] }), "8", "0")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect(t, "sessions from a file that is gone", len(sessions(w.Measure(b))), 0)
	expectError(t, w.Err(), "phase cold", "large.jsonl")
}

func TestTurnsThatGiveTheirWholePrompt(t *testing.T) {
	path := write(t, "sessions.jsonl", `{"session_id":"a","timestamp":0,"input_length":600,"output_length":5,"hash_ids":[1,2]}
{"session_id":"a","delay":3000,"input_length":1100,"output_length":5,"hash_ids":[1,3,4]}
`)
	for _, state := range []string{"cold", "replay"} {
		sent := turns(measured(workload(t, "workload.trace="+path, "workload.speedup=2", "workload.time_unit=ms", "cache.state="+state))[0])
		seen, second := cache{}, sent[1]
		seen.serve(sent[0])
		expectAll(t, state, []int{len(second.Messages), second.InputTokens, second.ReusableTokens}, 1, 1100, 512)
		expect(t, "delay", second.Delay, 1500*time.Millisecond)
		if hit := seen.serve(second); hit < 512+6 || hit > 512+8+4 {
			t.Errorf("%s: the turns share %d tokens, want a block of 512 and its reach of 8", state, hit)
		}
	}
}
