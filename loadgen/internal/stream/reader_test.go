package stream

import (
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

const (
	azureFilter = `{"id":"","object":"","choices":[{"index":0,"finish_reason":null,"content_filter_results":{"hate":{"filtered":false}}}]}`
	textDelta   = `{"type":"response.output_text.delta","delta":"a"}`
)

// shapes holds what engines send of which there is no capture. The result is the text or the error.
var shapes = map[string]struct {
	body   string
	status record.Status
	chunks int
	result string
}{
	"Azure's filter frames": {
		events(`{"id":"","choices":[],"prompt_filter_results":[{}]}`, text("a"), azureFilter, ends("stop"), azureFilter, "[DONE]"), record.OK, 1, "a",
	},
	"Azure's filter fails": {
		events(`{"choices":[{"delta":{"content":"a"},"content_filter_results":{"error":{"message":"down"}}}]}`, ends("content_filter")), record.OK, 1, "a",
	},
	"Azure filters it all": {events(ends("content_filter"), "[DONE]"), record.EmptyAnswer, 0, "the answer is empty; its finish reason is content_filter"},
	"TGI's completions": {
		events(`{"choices":[{"text":"a","finish_reason":""}]}`, `{"choices":[{"text":"b","finish_reason":"eos_token"}]}`), record.OK, 2, "ab",
	},
	"TGI's overload":           {events(`{"error":{"message":"overloaded","http_status_code":422}}`, "[DONE]"), record.ErrorFrame, 0, "overloaded"},
	"SGLang's overload":        {events(`{"error":{"object":"error","message":"queue full","code":503}}`, "[DONE]"), record.ErrorFrame, 0, "queue full"},
	"SGLang's abort":           {events(text("a"), ends("abort")), record.ErrorFrame, 1, "the server ended the answer with the reason abort"},
	"SGLang's extras":          {events(text("a"), ends("stop"), `{"choices":[],"sglext":{"x":1}}`, "[DONE]"), record.OK, 1, "a"},
	"a flat error":             {events(`{"object":"error","message":"bad","type":"BadRequestError","code":400}`), record.ErrorFrame, 0, "bad"},
	"a flat error, type first": {events(`{"type":"BadRequestError","object":"error","message":"bad"}`), record.ErrorFrame, 0, "bad"},
	"TRT's frames after the end": {
		events(`{"choices":[{"delta":{"role":"assistant"}}]} `, `{"choices":[{"delta":{"content":"a","reasoning_content":""},"finish_reason":"length"}]}`,
			"[DONE]", text("b"), "[DONE]"), record.OK, 1, "a",
	},
	"old llama.cpp's error": {events(text("a")) + "error: {\"code\":500,\"message\":\"full\"}\n\n", record.ErrorFrame, 1, "full"},
	"old Dynamo's error":    {"event: error\ndata: worker lost\n\n", record.ErrorFrame, 0, "worker lost"},
	"a ping event":          {"event: ping\ndata: 12:00\n\n" + events(text("a"), ends("stop")), record.OK, 1, "a"},
	"content in parts":      {events(`{"choices":[{"delta":{"content":[{"type":"text","text":"a"}]}}]}`, ends("stop")), record.OK, 1, "a"},
	"a null error":          {events(`{"error":null,"choices":[{"text":"a","finish_reason":"stop"}]}`), record.OK, 1, "a"},
	"no last blank line":    {events(text("a")) + "data: " + ends("stop"), record.OK, 1, "a"},
	"half a last frame":     {events(text("a")) + `data: {"cho`, record.CutStream, 1, "the stream ended after 1 chunks with no finish reason"},
	"two values in a frame": {events(text("a") + text("b")), record.BadStream, 0, "a frame is not a JSON object: more follows the JSON value"},
	"junk after a value":    {events(text("a") + "?"), record.BadStream, 0, "a frame is not a JSON object: more follows the JSON value"},
	"response.failed": {
		events(textDelta, `{"type":"response.failed","response":{"status":"failed","error":{"code":"x","message":"lost"}}}`), record.ErrorFrame, 1, "lost",
	},
	"Responses' flat error": {events(`{"type":"error","code":"x","message":"lost"}`), record.ErrorFrame, 0, "lost"},
	"Responses' done events": {
		events(textDelta, `{"type":"response.output_text.done","text":"a"}`, `{"type":"response.incomplete","response":{}}`), record.OK, 1, "a",
	},
	"Responses, cut": {
		events(`{"type":"response.created","response":{"status":"in_progress"}}`, textDelta), record.CutStream, 1,
		"the stream ended after 1 chunks with no finish reason",
	},
	"a status with no type": {
		events(textDelta, `{"response":{"status":"in_progress"}}`), record.CutStream, 1, "the stream ended after 1 chunks with no finish reason",
	},
	"Responses, empty with no cap": {
		events(`{"type":"response.completed","response":{"usage":{"input_tokens":1,"output_tokens":9}}}`), record.EmptyAnswer, 0,
		"the answer is empty; its finish reason is completed",
	},
}

// Each shape is read on each of OpenAI's routes, its own or not.
func TestShapesOfOtherEngines(t *testing.T) {
	for name, c := range shapes {
		t.Run(name, func(t *testing.T) {
			r := read(0, c.body)
			for _, api := range []record.API{record.Completions, record.Responses} {
				p, _ := protocol.ForAPI(api)
				if other := readAs(p, 0, c.body); !reflect.DeepEqual(other, r) {
					t.Errorf("%s gives %+v, and chat %+v", api, other, r)
				}
			}
			result := r.Error
			if r.Status == record.OK {
				result = r.Answer.Text
			}
			expect(t, "status", r.Status, c.status)
			expect(t, "chunks", len(r.ChunksUS), c.chunks)
			expect(t, "result", result, c.result)
		})
	}
}

func TestSizeLimits(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20-8)
	finish := events(text("a"), ends("stop"))
	comments := strings.Repeat(":"+mebibyte+"\n", 17)
	expect(t, "endless comments", read(1, comments, finish).Status, record.TooLarge)
	expect(t, "the same with a long answer asked", read(1024, comments, finish).Status, record.OK)
	expect(t, "an event of endless lines", read(1, strings.Repeat("data: "+mebibyte+"\n", 5)).Status, record.TooLarge)
	expect(t, "a large frame", read(1, events(text(strings.Repeat(mebibyte, 3))), finish).Status, record.OK)
	expect(t, "endless JSON", read(1, "{", mebibyte).Status, record.NotStream)
	expect(t, "deep JSON", read(1, events(`{"a":`+strings.Repeat("[", 1<<20))).Status, record.BadStream)
}
