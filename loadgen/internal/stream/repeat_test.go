package stream

import (
	"fmt"
	"testing"
)

func FuzzARepeatSaysWhatDecodingWould(f *testing.F) {
	for _, next := range []string{"b", "", "é", `\n`, `b"},"finish_reason":"stop","x":{"y":"`, "\x01", "\xff"} {
		f.Add(text("a"), text(next))
	}
	f.Add(`{"choices":[{"text":"a","token_ids":[1]},{"text":""}]}`, `{"choices":[{"text":"a","token_ids":[1]},{"text":"b"}]}`)
	f.Add(`{"choices":[{"text": "a"}],"usage":{"output_tokens":1}}`, `{"choices":[{"text": "bc"}],"usage":{"output_tokens":1}}`)
	says := func(f *frame) string {
		texts := fmt.Sprintf("%q", [][]byte{f.id, f.finish, f.content, f.reasoning, f.tool})
		return fmt.Sprint(texts, f.usage, f.tokenIDs, f.predicted, f.cacheN, f.failed, f.last)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var got, want frame
		var r repeat
		data := []byte(first)
		if got.decode(data) != nil {
			return
		}
		r.learn(data, &got)
		if r.recognise([]byte(second), &got) {
			if err := want.decode([]byte(second)); err != nil || says(&got) != says(&want) {
				t.Errorf("as a repeat it says %s, and decoded %s (%v)", says(&got), says(&want), err)
			}
		}
	})
}
