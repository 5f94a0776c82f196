package stream

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

// Each frame has the text "ab" once, as the answer, as reasoning or as a tool's input, or else no text.
var deltas = map[string][]string{
	"answer": {
		`{"choices":[{"delta":"ab"}]}`,
		delta(`"content":[{"type":"text","text":"a"},{"text":"b","type":"output_text"}]`),
		delta(`"content":{"type":"text","text":{"value":"ab"}}`),
		delta(`"content":"ab","reasoning_content":"ab"`),
		delta(`"content":"ab","content_blocks":[{"index":0,"delta":{"text":"ab"}}]`),
		delta(`"audio":{"id":"x","data":"UklGRg==","transcript":"ab"}`),
		delta(`"content":"ab","extra_content":{"google":{"thought_signature":"xyz"}}`),
		`{"choices":[{"text":"ab","delta":{"token_id":1,"content":"ab"}}]}`,
		`{"choices":[{"delta":{"content":"ab"},"message":{"content":"ab"}}]}`,
		`{"choices":[{"message":{"role":"assistant","content":"ab"}}]}`,
		`{"choices":[{"delta":{"content":"ab"}}],"type":"response.output_text.delta","delta":"ab"}`,
		`{"choices":[{"delta":{"content":"ab"},"finish_reason":"null"}]}`,
		`{"type":"response.output_audio_transcript.delta","delta":"ab"}`,
	},
	"reasoning": {
		delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"ab"}]}]`),
		delta(`"content":[{"text":"ab","type":"reasoning_text"}]`),
		delta(`"content":[{"text":"ab","thought":true}]`),
		delta(`"reasoning_content":{"text":"ab","signature":"xyz"}`),
		delta(`"reasoning_content":{"reasoningContent":{"reasoningText":{"text":"ab"}}}`),
		delta(`"content":"","reasoning":"ab","reasoning_details":[{"type":"reasoning.text","text":"ab","format":"unknown"}]`),
		delta(`"reasoning":null,"reasoning_details":[{"type":"reasoning.summary","summary":"ab"}]`),
		delta(`"reasoning_content":"ab","thinking_blocks":[{"type":"thinking","thinking":"ab"}],"provider_specific_fields":{"thinking_blocks":[{"thinking":"ab"}]}`),
		delta(`"provider_specific_fields":{"reasoning_content":"ab"}`),
		delta(`"content":"ab","extra_content":{"google":{"thought":true}}`),
		delta(`"thinking":"ab"`),
		delta(`"tool_plan":"ab"`),
		delta(`"reasoning_text":"ab","reasoning_opaque":"xyz"`),
		`{"choices":[{"text":"ab","delta":{"content":"","reasoning":"ab"}}]}`,
		`{"type":"response.reasoning_summary.delta","delta":{"text":"ab"}}`,
	},
	"tool": {
		delta(`"tool_calls":[{"id":"x","type":"custom","custom":{"name":"a","input":"b"}}]`),
		delta(`"tool_calls":{"function":{"arguments":"ab"}}`),
		delta(`"tool_calls":[{"function":{"arguments":{}}}]`),
		delta(`"tool_calls":[{"function":{"arguments":"ab"}}],"function_call":{"arguments":"ab"}`),
		`{"type":"response.code_interpreter_call_code.delta","delta":"ab"}`,
	},
	"nothing": {
		delta(`"role":"assistant","channel":"analysis","name":"x"`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"xyz","id":"rs_1"}]`),
		delta(`"thinking_blocks":[{"type":"thinking","thinking":"","signature":"xyz"},{"type":"redacted_thinking","data":"xyz"}]`),
		delta(`"reasoning_items":[{"summary":[{"text":"all of it again"}]}]`),
		delta(`"annotations":[{"url_citation":{"title":"x","content":"y"}}],"provider_specific_fields":{"citation":{"text":"z"}}`),
		`{"type":"response.audio.delta","delta":"UklGRg=="}`,
	},
}

func TestAnyTextIsOneToken(t *testing.T) {
	want := map[string]string{"answer": `1 2 true "ab"`, "reasoning": `1 2 false ""`, "tool": `1 2 true ""`, "nothing": `0 0 false ""`}
	for kind, frames := range deltas {
		for _, frame := range frames {
			r := read(0, events(frame, ends("stop")))
			expect(t, frame, fmt.Sprintf("%d %d %t %q", len(r.ChunksUS), r.OutputChars, r.AnswerUS != nil, r.Answer.Text), want[kind])
			expect(t, frame, r.FinishReason, "stop")
		}
	}
	again := `{"choices":[{"message":{"content":"ab"},"finish_reason":"stop"}]}`
	expect(t, "an answer that is given again at its end", read(0, events(text("a"), text("b"), again)).Answer.Text, "ab")
}

func used(fields string) string { return `{"choices":[],"usage":{` + fields + `}}` }

func TestUsageIsHeldAgainstTheTotalTheStreamAndTheRequest(t *testing.T) {
	words := func(n int) []string { return slices.Repeat([]string{text(" word")}, n) }
	thoughts := func(n int) []string { return slices.Repeat([]string{delta(`"reasoning":" idea"`)}, n) }
	unknown := func(n int) []string { return slices.Repeat([]string{delta(`"scratchpad":" idea"`)}, n) }
	calls := func(n int) []string {
		return slices.Repeat([]string{delta(`"tool_calls":[{"index":0,"function":{"arguments":" word"}}]`)}, n)
	}
	const in = `"prompt_tokens":100,`
	for name, c := range map[string]struct {
		asked  int
		frames []string
		usage  string
		want   string // input, cached, output, hidden, unpaced chunks, billed output, disputes
	}{
		"sound":                         {10, words(10), in + `"completion_tokens":10,"total_tokens":110`, "100 - 10 0 0 0 []"},
		"several tokens a chunk":        {20, words(10), in + `"completion_tokens":20`, "100 - 20 0 0 0 []"},
		"reasoning only in the total":   {600, words(5), in + `"completion_tokens":5,"total_tokens":605`, "100 - 505 500 0 0 [reasoning-apart]"},
		"the same, past the cap":        {5, words(5), in + `"completion_tokens":5,"total_tokens":605`, "100 - 505 500 0 0 [reasoning-apart]"},
		"the same, and no text":         {16, nil, in + `"completion_tokens":0,"total_tokens":116`, "100 - 16 16 0 0 [reasoning-apart]"},
		"streamed, and in the total":    {25, append(thoughts(20), words(5)...), in + `"completion_tokens":5,"total_tokens":125`, "100 - 25 0 0 0 [reasoning-apart]"},
		"apart, with no total":          {99, words(5), in + `"completion_tokens":5,"reasoning_tokens":20`, "100 - 25 20 0 0 [reasoning-apart]"},
		"apart, as the chunks show":     {99, append(thoughts(5), words(20)...), in + `"completion_tokens":20,"reasoning_tokens":5`, "100 - 25 0 0 0 [reasoning-apart]"},
		"a total alone":                 {10, words(10), in + `"total_tokens":110`, "100 - 10 0 0 0 []"},
		"a summary":                     {600, append(thoughts(3), words(10)...), in + `"completion_tokens":510,"reasoning_tokens":500`, "100 - 510 500 3 0 []"},
		"a summary, and no answer":      {500, thoughts(3), in + `"completion_tokens":500,"reasoning_tokens":500`, "100 - 500 500 3 0 []"},
		"more than the text holds":      {600, words(10), in + `"completion_tokens":510`, "100 - 510 0 10 0 [output-unseen]"},
		"a call without its markup":     {600, calls(10), in + `"completion_tokens":32`, "100 - 32 0 10 0 [call-unseen]"},
		"a call that dwarfs it":         {600, calls(300), in + `"completion_tokens":322`, "100 - 322 0 0 0 []"},
		"tokens in empty frames":        {60, append(words(2), slices.Repeat([]string{text("")}, 58)...), in + `"completion_tokens":60`, "100 - 60 0 0 0 []"},
		"more than was asked and shown": {20, words(20), in + `"completion_tokens":40`, "100 - 20 0 0 40 [output-overclaimed]"},
		"a cap that is ignored":         {20, words(40), in + `"completion_tokens":40`, "100 - 40 0 0 0 []"},
		"fewer than the chunks":         {20, words(20), in + `"completion_tokens":1`, "100 - 20 0 0 1 [output-under-chunks]"},
		"tokens that are split":         {10, words(30), in + `"completion_tokens":10`, "100 - 10 0 0 0 [tokens-split]"},
		"too few for the text":          {200, []string{text(strings.Repeat(" word", 200))}, in + `"completion_tokens":1`, "100 - 1 0 1 0 [output-under-text]"},
		"long tokens, up to the cap":    {10, slices.Repeat([]string{text(strings.Repeat("-", 64))}, 10), in + `"completion_tokens":10`, "100 - 10 0 0 0 []"},
		"text under an unknown name":    {10, append(unknown(5), words(5)...), in + `"completion_tokens":10`, "100 - 10 0 5 0 [text-unread]"},
		"unknown fields, and no tokens": {5, append(unknown(5), words(5)...), in + `"completion_tokens":5`, "100 - 5 0 0 0 []"},
		"a short total":                 {10, words(10), in + `"completion_tokens":10,"total_tokens":100`, "100 - 10 0 0 0 [total-short]"},
		"cache only in the total":       {10, words(10), in + `"completion_tokens":10,"total_tokens":160,"cached_tokens":50`, "150 50 10 0 0 0 [cache-apart]"},
		"cache beside the input":        {10, words(10), in + `"completion_tokens":10,"total_tokens":110,"cache_read_input_tokens":900`, "1000 900 10 0 0 0 [cache-apart]"},
		"cache within the input":        {10, words(10), in + `"completion_tokens":10,"total_tokens":110,"cache_read_input_tokens":90`, "100 90 10 0 0 0 []"},
		"more cached than input":        {10, words(10), in + `"completion_tokens":10,"cached_tokens":900`, "100 - 10 0 0 0 [cached-over-input]"},
		"the input first": {
			10, append([]string{used(in + `"completion_tokens":1,"total_tokens":101,"cached_tokens":7`)}, words(10)...),
			`"prompt_tokens":0,"completion_tokens":10,"total_tokens":10`, "100 7 10 0 0 0 []",
		},
	} {
		r := read(c.asked, events(slices.Concat(c.frames, []string{ends("length"), used(c.usage)})...))
		expect(t, name, r.Status, record.OK)
		got := fmt.Sprint(shown(r.InputTokens), shown(r.CachedTokens), shown(r.OutputTokens), r.HiddenTokens, r.UnpacedChunks, r.BilledOutput, r.Disputes)
		expect(t, name, got, c.want)
	}
}

func TestATotalWithoutTheInputIsKept(t *testing.T) {
	for usage, want := range map[string]int{
		`"total_tokens":500`: 500,
		`"prompt_tokens":0,"completion_tokens":1,"total_tokens":500`: 500,
		`"prompt_tokens":0,"completion_tokens":1,"total_tokens":1`:   0,
		`"prompt_tokens":9,"completion_tokens":1,"total_tokens":10`:  0,
	} {
		expect(t, usage, read(1, events(text("a"), ends("length"), used(usage))).BilledTotal, want)
	}
}

func shown(n *int) string {
	if n == nil {
		return "- "
	}
	return fmt.Sprint(*n, " ")
}

func TestHowAnAnswerEnds(t *testing.T) {
	const counts = `"prompt_tokens":5,"completion_tokens":2`
	running := `{"choices":[{"text":"a"}],"usage":{` + counts + `}}`
	for _, c := range []struct {
		frames []string
		want   string
	}{
		{[]string{ends("EOS")}, "ok EOS"},
		{[]string{ends("new_word")}, "ok new_word"},
		{[]string{ends("insufficient_system_resource")}, "error-frame"},
		{[]string{ends("upstream_timeout")}, "error-frame"},
		{[]string{ends("stop"), ends("error")}, "error-frame error"},
		{[]string{`{"choices":[{"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`}, "error-frame MALFORMED"},
		{[]string{`{"choices":[{"finish_reason":"stop","native_finish_reason":"end_turn"}]}`}, "ok stop"},
		{[]string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`}, "ok content_filter"},
		{[]string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"shutdown"}}}`}, "ok shutdown"},
		{[]string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`}, "ok incomplete"},
		{[]string{`{"choices":[{"finish_reason":{"type":"abort","message":"x"}}]}`, used(counts), "[DONE]"}, "error-frame abort"},
		{[]string{`{"choices":[{"finish_reason":3}]}`}, "ok 3"},
		{[]string{used(counts), "[DONE]"}, "ok  usage"},
		{[]string{text("b"), text("c"), "[DONE]"}, "ok  chunks"},
		{[]string{used(counts)}, "cut-stream"},
		{[]string{running, "[DONE]"}, "cut-stream"},
		{[]string{`{"choices":[{"finish_reason":"stop"}],"x_groq":{"usage":{` + counts + `}}}`}, "ok stop usage"},
		{[]string{`{"choices":[{"finish_reason":"stop","usage":{` + counts + `}}]}`}, "ok stop usage"},
		{[]string{`{"choices":[],"x_groq":{"error":"over_capacity"}}`}, "error-frame  chunks over_capacity"},
		{[]string{`{"choices":[{"error":{"message":"lost"}}]}`}, "error-frame  chunks lost"},
		{[]string{`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"full\"}}"}}}`}, "error-frame  chunks Provider returned error: full"},
	} {
		r := read(3, events(text("a"))+events(c.frames...))
		got := fmt.Sprintf("%s %s %s %s", r.Status, r.FinishReason, r.OutputSource, r.Error)
		if !strings.HasPrefix(got, c.want) || r.Status == record.OK && r.FinishUS == nil {
			t.Errorf("%s gives %q, want %q", c.frames, got, c.want)
		}
	}
}

func TestARepeatedOpeningChangesNothing(t *testing.T) {
	opened := func(id, rest string) string { return `{"id":"` + id + `","created":7,` + rest }
	first := opened("a", text("x")[1:])
	r := read(0, events(first, first, opened("b", text("y")[1:]), opened("a", ends("stop")[1:])))
	expect(t, "id and text", r.ReplyID+r.Answer.Text, "axxy")
	expect(t, "an error", read(0, events(first, opened("a", `"error":"full"}`))).Error, "full")
	expect(t, "a broken frame", read(0, events(first, opened("a", `}`))).Status, record.BadStream)
}
