package stream

import (
	"fmt"
	"testing"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// BenchmarkChunk feeds frames as vLLM writes them.
func BenchmarkChunk(b *testing.B) {
	const head = `{"id":"chatcmpl-8b39f856be04d79c","object":"chat.completion.chunk","created":1798168936,"model":"smol","choices":[{"index":0,`
	const tail = `,"logprobs":null,"finish_reason":null,"token_ids":null}]`
	const usage = `,"usage":{"prompt_tokens":128,"total_tokens":%[1]d,"completion_tokens":%[1]d}`
	for _, c := range []struct {
		name   string
		api    record.API
		format string
	}{
		{"chat", record.Chat, head + `"delta":{"content":" w%d"}` + tail + "}"},
		{"chat-counting", record.Chat, head + `"delta":{"content":" w%d"}` + tail + usage + "}"},
		{"completions-counting", record.Completions, head + `"text":" w%d"` + tail + usage + "}"},
		{"responses", record.Responses, `{"content_index":0,"delta":" w%d","item_id":"9c1a2b7d","logprobs":[],"output_index":0,"sequence_number":%[1]d,"type":"response.output_text.delta"}`},
		{"messages", record.Messages, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" w%d"}}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			frames := make([][]byte, 1000)
			for i := range frames {
				frames[i] = []byte(events(fmt.Sprintf(c.format, i+1)))
			}
			p, _ := protocol.ForAPI(c.api)
			options := Options{Protocol: p, AskedTokens: len(frames), Labelled: true, Receiver: &receiver{}}
			var r Reader
			b.ReportAllocs()
			for i := 0; b.Loop(); i = (i + 1) % len(frames) {
				if i == 0 {
					r.Reset(options)
				}
				if r.Feed(frames[i], time.Duration(i+1)*time.Millisecond) != nil || r.Chunks() != i+1 {
					b.Fatal("the frame made no chunk")
				}
			}
		})
	}
}
