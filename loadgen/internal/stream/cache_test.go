package stream

import (
	"fmt"
	"testing"

	"github.com/assay/assay/internal/protocol"
)

func FuzzTheFrameCacheSaysWhatDecodingWould(f *testing.F) {
	for _, next := range []string{"b", "", "é", `\n`, `b"},"finish_reason":"stop","x":{"y":"`, "\x01", "\xff"} {
		f.Add(text("a"), text(next))
	}
	f.Add(`{"choices":[{"text":"a","token_ids":[1]},{"text":""}]}`, `{"choices":[{"text":"a","token_ids":[1]},{"text":"b"}]}`)
	f.Add(`{"choices":[{"text": "a"}],"usage":{"output_tokens":1}}`, `{"choices":[{"text": "bc"}],"usage":{"output_tokens":1}}`)
	says := func(f *protocol.Frame) string {
		texts := fmt.Sprintf("%q", [][]byte{f.ID, f.FinishReason, f.Content, f.Reasoning, f.Tool})
		return fmt.Sprint(texts, f.Usage(), f.TokenIDs, f.Running, f.Ending, f.Failed, f.Last)
	}
	decode := func(f *protocol.Frame, data []byte) error {
		f.Reset()
		f.Clear()
		return chat.Decode(f, nil, data)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var got, want protocol.Frame
		var cache frameCache
		data := []byte(first)
		if decode(&got, data) != nil {
			return
		}
		cache.store(data, &got)
		if cache.match([]byte(second), &got) {
			if err := decode(&want, []byte(second)); err != nil || says(&got) != says(&want) {
				t.Errorf("from the cache it says %s, and decoded %s (%v)", says(&got), says(&want), err)
			}
		}
	})
}
