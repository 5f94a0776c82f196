package stream

import (
	"fmt"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestRepliesInOnePiece(t *testing.T) {
	const usage = `,"usage":{"prompt_tokens":9,"completion_tokens":2}}`
	message := func(fields, finish string) string {
		return `{"choices":[{"message":{"role":"assistant",` + fields + `},"finish_reason":"` + finish + `"}]`
	}
	for _, c := range []struct {
		api        record.API
		body, want string
	}{
		{record.Chat, message(`"content":"héllo"`, "stop") + usage, "ok stop 5 chars 2 tokens []"},
		{record.Chat, "\ufeff \n" + message(`"content":"hi"`, "stop") + "}\n", "ok stop 2 chars none tokens []"},
		{record.Chat, message(`"content":null,"reasoning_content":"hm"`, "length") + usage, "ok length 2 chars 2 tokens []"},
		{record.Chat, message(`"tool_calls":[{"id":"1","function":{"name":"ls","arguments":"{}"}}]`, "tool_calls") + usage, "ok tool_calls 4 chars 2 tokens []"},
		{record.Chat, message(`"content":"hi"`, "length") + `,"usage":{"completion_tokens":60}}`, "ok length 2 chars 60 tokens [output-unseen]"},
		{record.Chat, message(`"content":""`, "stop") + usage, "empty-answer"},
		{record.Chat, message(`"content":"hi"`, "abort") + usage, "error-frame"},
		{record.Chat, message(`"content":"hi"`, "stop"), "bad-stream"},
		{record.Chat, events(text("hi"), ends("stop")), "bad-stream"},
		{record.Chat, `{"status":"fine"}`, "empty-answer"},
		{record.Chat, `{"error":{"message":"busy"}}`, "error-frame"},
		{record.Chat, " ", "empty-answer"},
		{record.Completions, `{"choices":[{"text":"abc","finish_reason":"length"}]` + usage, "ok length 3 chars 2 tokens []"},
		{record.Responses, `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"reasoning","summary":[{"text":"hm"}]},` +
			`{"type":"message","content":[{"type":"output_text","text":"abc"}]},{"type":"function_call","name":"ls","arguments":"{}"}]` + usage, "ok incomplete 9 chars 2 tokens []"},
		{record.Responses, `{"status":"failed","output":[]}`, "error-frame"},
	} {
		p, _ := protocol.ForAPI(c.api)
		rec := readAs(p.Unstreamed(), 64, pieces(c.body, 7)...)
		got := string(rec.Status)
		if rec.Status == record.OK {
			tokens := "none"
			if rec.OutputTokens != nil {
				tokens = fmt.Sprint(*rec.OutputTokens)
			}
			got = fmt.Sprint("ok ", rec.FinishReason, " ", rec.OutputChars, " chars ", tokens, " tokens ", rec.Disputes)
			expect(t, "chunks", len(rec.ChunksUS), 0)
			expect(t, "clock", rec.Clock, record.KernelClock)
		}
		expect(t, c.body, got, c.want)
	}
}
