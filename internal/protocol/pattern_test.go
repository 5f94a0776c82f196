package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

// The frames of real servers, with @ for the text and # for a number that grows.
var repeatingFrames = []string{
	`{"id":"c","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"content":"@"},"logprobs":null,"finish_reason":null,"token_ids":null}],"usage":{"prompt_tokens":9,"completion_tokens":#}}`,
	`{"choices":[{"finish_reason":null,"index":0,"delta":{"content":"@"}}],"created":#,"id":"c","model":"m","object":"chat.completion.chunk"}`,
	`{"id":"c","choices":[{"index":0,"delta":{"reasoning_content":"@"},"finish_reason":null}],"obfuscation":"#"}`,
	`{"choices":[{"delta":{"content":"a"},"text":"@"}]}`,
	`{"id":"c","choices":[{"index":0,"text":"@","logprobs":null,"finish_reason":null}]}`,
}

func meaning(f *Frame, err error) string {
	if err != nil {
		return "an error"
	}
	return fmt.Sprintf("%q %q %q %q %v", f.Content, f.Reasoning, f.Tool, f.FinishReason,
		[]any{f.Ending, f.Running, f.TokenIDs, f.Summary, f.Sealed, f.Calls, f.Counted, f.Timed, f.Unread, f.Failed, f.Last, f.Usage(), f.Times})
}

// decodeBothWays holds a decoder that learns against one that forgets, and reports whether the first has a pattern.
func decodeBothWays(t *testing.T, frames ...string) (learned bool) {
	chat, _ := ForAPI(record.Chat)
	var learning, forgetting Frame
	learning.Reset()
	forgetting.Reset()
	for _, frame := range frames {
		learning.Clear()
		forgetting.Clear()
		forgetting.pattern.reset()
		got, want := meaning(&learning, chat.Decode(&learning, nil, []byte(frame))), meaning(&forgetting, chat.Decode(&forgetting, nil, []byte(frame)))
		if got != want {
			t.Fatalf("of %q, %s says\n%s, not\n%s", frames, frame, got, want)
		} else if want == "an error" {
			break
		}
	}
	return learning.pattern.textAt > 0
}

func spell(form string, texts ...string) (frames []string) {
	for i, text := range texts {
		frames = append(frames, strings.NewReplacer("@", text, "#", fmt.Sprint(i+1)).Replace(form))
	}
	return frames
}

func TestAPatternIsLearnedAndChangesNothing(t *testing.T) {
	for _, form := range repeatingFrames {
		if !decodeBothWays(t, spell(form, "", "a", " b", `\n`, "é", "content", "", "}]", `x"},"finish_reason":"stop","y":{"z":"`, "\x01")...) {
			t.Errorf("nothing was learned of %s", form)
		}
	}
}

func TestNoPatternHidesWhatAFrameRepeats(t *testing.T) {
	for _, form := range []string{
		`{"usage":{"completion_tokens":1},"choices":[{"delta":{"content":"@"}}]}`,
		`{"choices":[{"delta":{"content":"@"},"token_ids":[7]}]}`,
		`{"choices":[{"delta":{"content":"@","reasoning":"b"}}]}`,
		`{"choices":[{"message":{"content":"@"}}]}`,
		`{"choices":[{"delta":{"content":"@","other":"x"}}]}`,
		`{"choices":[{"delta":{"content":"\u0007q7z"},"id":"@"}]}`,
	} {
		if decodeBothWays(t, spell(form, "a", "b", "c", "d")...) {
			t.Errorf("a pattern was learned of %s", form)
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, form := range repeatingFrames {
		f.Add(form, "a", "b", form)
	}
	f.Fuzz(func(t *testing.T, form, a, b, other string) {
		decodeBothWays(t, append(spell(form, a, b, a), spell(other, b, a)...)...)
	})
}
