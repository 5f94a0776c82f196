package stream

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assay/assay/loadgen/record"
)

// A writer spells one stream in any of the ways that JSON and server-sent events allow.
type writer struct{ *rapid.T }

func (w writer) oneOf(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(w.T, "choice")
}

func (w writer) str(s string) string {
	if w.oneOf("plain", "plain", "escaped") == "plain" {
		b, _ := json.Marshal(s)
		return string(b)
	}
	out := `"`
	for _, unit := range utf16.Encode([]rune(s)) {
		out += fmt.Sprintf(`\u%04x`, unit)
	}
	return out + `"`
}

func (w writer) object(pairs ...string) string {
	members := []string{`"other":{"content":"x","error":[1.5e3,null,"}"]}`}
	for pair := range slices.Chunk(pairs, 2) {
		members = append(members, w.str(pair[0])+w.oneOf(":", ": ", "\t:\n")+pair[1])
	}
	return "{" + strings.Join(rapid.Permutation(members).Draw(w.T, "order"), w.oneOf(",", ",\n", " , ")) + "}"
}

func (w writer) frames(texts []string) (frames []string) {
	usage := func(in, out string) string {
		return w.object(in, "11", out, fmt.Sprint(len(texts)), in+"_details", w.object("cached_tokens", "3"))
	}
	if w.oneOf("chat", "responses") == "responses" {
		frames = append(frames, w.object("type", w.str("response.created"), "response", w.object("id", `"r"`, "status", `"in_progress"`)))
		for _, s := range texts {
			frames = append(frames, w.object("type", w.str("response.output_text.delta"), "delta", w.str(s)))
		}
		reply := w.object("status", `"incomplete"`, "error", "null", "usage", usage("input_tokens", "output_tokens"))
		return append(frames, w.object("type", `"response.completed"`, "response", reply))
	}
	for _, s := range slices.Concat([]string{""}, texts) {
		choice := w.object("delta", w.object("content", w.str(s)), "finish_reason", "null")
		frames = append(frames, w.object("id", `"r"`, "object", `"chat.completion.chunk"`, "usage", "null", "choices", "["+choice+"]"))
	}
	return append(frames, ends("length"), w.object("choices", "[]", "usage", usage("prompt_tokens", "completion_tokens")), "[DONE]")
}

func (w writer) body(frames []string) string {
	body := w.oneOf("", "\ufeff")
	line := func(s string) {
		end := w.oneOf("\n", "\r", "\r\n")
		if s == "" && strings.HasSuffix(body, "\r") && end == "\n" {
			end = "\r" // a LF here would only complete the last line's end
		}
		body += s + end
	}
	for _, frame := range frames {
		for data := range strings.SplitSeq(frame, "\n") {
			if other := w.oneOf("", "", "", ":", ": data: x", "id: 1", "retry:5", "event: message", "unknown"); other != "" {
				line(other)
			}
			line(w.oneOf("data:", "data: ") + data)
		}
		line("")
		if w.oneOf("", "", "ping") != "" {
			line("event: error") // with no data it is no event, and its name must not carry over
			line("")
		}
	}
	return body
}

func TestAnyFramingSplitAnywhereGivesTheSameResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringN(1, 6, -1), 1, 4).Draw(t, "texts")
		w, whole := writer{t}, strings.Join(texts, "")
		body := w.body(w.frames(texts))
		want := read(len(texts), body)
		if want.Status != record.OK || want.InputTokens == nil || want.CachedTokens == nil {
			t.Fatalf("%q gives %+v", body, want)
		}
		got := fmt.Sprint(want.ReplyID, want.Answer.Text, want.OutputChars, len(want.ChunksUS), *want.InputTokens, *want.CachedTokens, *want.OutputTokens)
		if right := fmt.Sprint("r", whole, utf8.RuneCountInString(whole), len(texts), 11, 3, len(texts)); got != right {
			t.Fatalf("%q gives %q, want %q", body, got, right)
		}
		for _, size := range []int{1, 2, rapid.IntRange(3, len(body)).Draw(t, "size")} {
			if got := read(len(texts), pieces(body, size)...); !reflect.DeepEqual(got, want) {
				t.Fatalf("in pieces of %d, %q gives %+v, want %+v", size, body, got, want)
			}
		}
	})
}

func pieces(body string, size int) (all []string) {
	for p := range slices.Chunk([]byte(body), size) {
		all = append(all, string(p))
	}
	return all
}

func FuzzReader(f *testing.F) {
	for _, c := range shapes {
		f.Add(c.body, uint8(len(c.body)))
	}
	for _, frames := range deltas {
		for _, frame := range frames {
			usage := used(`"prompt_tokens":9,"completion_tokens":2,"total_tokens":99,"reasoning_tokens":40,"cache_read_input_tokens":30`)
			f.Add(events(frame, text("a"), text("b"), ends("length"), usage, "[DONE]"), uint8(len(frame)))
		}
	}
	f.Add("\ufeffdata:{\r\ndata:}\r\r {", uint8(0))
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		want, got := read(4, body), read(4, pieces(body, int(size)+1)...)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("in pieces it gives %+v, and whole %+v", got, want)
		}
		if want.Status == record.OK && (want.FinishUS == nil || want.OutputTokens == nil || *want.OutputTokens <= 0) {
			t.Errorf("it is ok with no finish or no output: %+v", want)
		}
		if want.ChunkTokens != nil && (len(want.ChunkTokens) != len(want.ChunksUS) || sum(want.ChunkTokens) > *want.OutputTokens) {
			t.Errorf("the chunks have %v tokens: %+v", want.ChunkTokens, want)
		}
	})
}
