package workfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestFlatRowsToEmbedOrRank(t *testing.T) {
	for _, c := range []struct{ api, content, want string }{
		{"", `{"id":1,"query":"Q","documents":["a","b"],"top_n":1}`, `rerank q:Q i:a i:b {"top_n":1}`},
		{"", `{"query":"Q","texts":["a","b"]}`, "rerank q:Q i:a i:b"},
		{"", "Query,Documents\nQ,\"[\"\"a\"\"]\"\n", "rerank q:Q i:a"},
		{"", `{"model":"text-embedding-3","input":["a","b"]}`, "embeddings i:a i:b model=text-embedding-3"},
		{"", `{"input":"a","dimensions":8}`, `embeddings i:a {"dimensions":8}`},
		{"", `{"input":"a","dimensions":"3 by 4"}`, " u:a"},
		{"", `{"query":"Q","documents":["a"],"max_tokens":9}`, " u:a//Q cap=9"},
		{"chat", `{"query":"Q","documents":["a"]}`, " u:a//Q"},
		{rerankAPI, `{"question":"Q","contexts":[{"text":"a"},"b"]}`, "rerank q:Q i:a i:b"},
		{rerankAPI, `{"query":"Q","passage":"[1] a"}`, "rerank q:Q i:[1] a"},
		{rerankAPI, "query,documents\nQ,\"['a', 'b']\"\n", "it must be a list of texts, in JSON"},
		{embeddingsAPI, `{"input":"a","encoding_format":"base64"}`, `embeddings i:a {"encoding_format":"base64"}`},
		{embeddingsAPI, `{"input":"a"}`, " u:a"},
	} {
		o := Options{IgnoreTimes: true, OneAPI: c.api != "", InputsAPI: kindOf(c.api, "")}
		_, err := Open(t.Context(), write(t, "w", c.content), o)
		got := fmt.Sprint(err)
		if err == nil {
			f, rows := load(t, c.content, o)
			got = f.API + " " + outline(rows)
		}
		if got != c.want && (err == nil || !strings.HasSuffix(got, c.want)) {
			t.Errorf("on %q, %s\ngives %s\nwant  %s", c.api, c.content, got, c.want)
		}
	}
}

func TestAPathThatMayBeALabelSaysWhyItIsNotSent(t *testing.T) {
	const row = `{"text":"T","audio_filepath":"../a.wav"}`
	if f, rows := load(t, row, Options{}); outline(rows) != "u:T" || !strings.Contains(fmt.Sprint(f.Notes[Altered]), "--media-root") {
		t.Errorf("%s, with the notes %v", outline(rows), f.Notes)
	}
	if _, err := Open(t.Context(), write(t, "w", row), Options{NoImages: true}); err == nil || !strings.Contains(err.Error(), "--media-root") {
		t.Errorf("to transcribe: %v", err)
	}
}
