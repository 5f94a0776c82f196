package protocol_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestATranscriptionIsAForm(t *testing.T) {
	p, err := protocol.ForAPI(record.Transcriptions)
	must(t, err)
	audio := record.Media{Type: "audio/wav", Data: []byte("RIFF\r\n--\x00"), Duration: time.Second}
	body := p.Body("m", &record.Request{Messages: []record.Message{{Content: "unsent", Media: []record.Media{audio}}}},
		p.PlainFields(0), []byte(`{"language":"e\"n","timestamp_granularities":["word","segment"],"none":null,"chunking":{"a":1}}`))
	r := &http.Request{Method: http.MethodPost, Header: p.Header, Body: io.NopCloser(bytes.NewReader(body))}
	file, about, err := r.FormFile("file")
	must(t, err)
	data, _ := io.ReadAll(file)
	const want = `audio.wav map[chunking:[{"a":1}] language:[e"n] model:[m] stream:[true] stream_include_usage:[true] temperature:[0] ` +
		`timestamp_granularities[]:[word segment]]`
	if got := fmt.Sprint(about.Filename, " ", r.MultipartForm.Value); got != want || !bytes.Equal(data, audio.Data) {
		t.Errorf("%s, with %q", got, data)
	}
}

func TestATranscriptEndsWithItsLastPiece(t *testing.T) {
	events := func(all ...string) string { return "data: " + strings.Join(all, "\n\ndata: ") + "\n\n" }
	const (
		a, b   = `{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`, `{"choices":[{"delta":{"content":"b"}}]}`
		capped = `{"choices":[{"delta":{"content":""},"finish_reason":"length"}]}`
		usage  = `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`
		done   = `{"type":"transcript.text.done","text":"ab","usage":{"type":"tokens","input_tokens":9,"output_tokens":2}}`
	)
	for reply, want := range map[string]string{
		events(a, b, capped, usage, "[DONE]"): `"ab" in 2 chunks, 9 in, 2 out, length, finish timed: true`,
		events(a, b):                          "cut-stream: the stream ended after 2 chunks with no finish reason",
		events(a):                             "cut-stream: the stream ended after 1 chunks with no finish reason",
		events(capped, usage, "[DONE]"):       `"" in 0 chunks, 9 in, 2 out, length, finish timed: true`,
		events(a, `{"error":"full"}`):         "error-frame: full",
		events(done):                          `"ab" in 1 chunks, 9 in, 2 out, stop, finish timed: true`,
		events(`{"type":"transcript.text.delta","delta":"a"}`, `{"delta":"b","type":"transcript.text.delta"}`, done): `"ab" in 2 chunks, 9 in, 2 out, stop, finish timed: true`,
	} {
		if _, r := ask(t, "", record.Transcriptions, reply); outcome(r) != want {
			t.Errorf("%q: %s", reply, outcome(r))
		}
	}
}
