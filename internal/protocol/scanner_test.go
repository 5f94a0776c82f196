package protocol

import (
	"encoding/json"
	"testing"

	"github.com/buger/jsonparser"
)

// BenchmarkScanners takes the id, the text and the finish reason from a frame of vLLM's. jx runs as the
// reader uses it, which also looks for usage and errors. jsonparser does not check that the frame is JSON.
func BenchmarkScanners(b *testing.B) {
	data := []byte(`{"id":"chatcmpl-8b39f856be04d79c","object":"chat.completion.chunk","created":1798168936,"model":"smol",` +
		`"choices":[{"index":0,"delta":{"content":" time"},"logprobs":null,"finish_reason":null,"token_ids":null}]}`)
	run := func(name string, textBytes func() int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if textBytes() != len(" time") {
					b.Fatal("the text was not found")
				}
			}
		})
	}
	var f Frame
	run("jx", func() int {
		f.Clear()
		_, _ = choicesShape(&f, data)
		return len(f.Content)
	})
	var typed struct {
		ID      string
		Choices []struct {
			Delta  struct{ Content string }
			Finish string `json:"finish_reason"`
		}
	}
	run("encoding-json", func() int {
		_ = json.Unmarshal(data, &typed)
		return len(typed.Choices[0].Delta.Content)
	})
	paths := [][]string{{"choices", "[0]", "delta", "content"}, {"choices", "[0]", "finish_reason"}, {"id"}}
	run("jsonparser", func() (n int) {
		jsonparser.EachKey(data, func(path int, value []byte, _ jsonparser.ValueType, _ error) {
			if path == 0 {
				n = len(value)
			}
		}, paths...)
		return n
	})
}
