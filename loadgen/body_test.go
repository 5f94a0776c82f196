package loadgen_test

import (
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func TestWhatIsSent(t *testing.T) {
	request := record.Request{OutputTokens: 5, Extra: []byte(` {"seed":1} `), Messages: []record.Message{
		{Role: "assistant", Content: "a\"\n", Extra: []byte(`{"tool_calls":[{"id":"c"}]}`)},
		{Role: "tool", Content: "4", Extra: []byte(`{ }`)},
	}}
	const messages = `[{"role":"assistant","content":"a\"\n","tool_calls":[{"id":"c"}]},{"role":"tool","content":"4"}]`
	const rest = `,"stream":true,"temperature":0,"stream_options":{"include_usage":true},"max_tokens":5,"seed":1}`
	for api, want := range map[record.API]string{
		record.Chat:        `{"model":"m","messages":` + messages + rest,
		record.Completions: `{"model":"m","prompt":"a\"\n\n\n4"` + rest,
		record.Responses: `{"model":"m","input":[{"role":"assistant","content":[{"type":"output_text","annotations":[],"text":"a\"\n"}],` +
			`"type":"message","status":"completed","id":"msg_earlier"},{"role":"tool","content":"4"}],` +
			`"stream":true,"temperature":0,"max_output_tokens":5,"seed":1}`,
	} {
		seen := make(chan [5]string, 1)
		config := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			seen <- [5]string{string(body), r.RequestURI, r.Host, r.Header.Get("Authorization"), r.Header.Get("X-Request-Id")}
			streamAnswer(w, r)
		})
		config.URL += "/route?v=1"
		config.API, config.Header = api, http.Header{"authorization": {"Bearer k"}, "Host": {"other"}}
		r := send(t, config, request)
		expect(t, string(api), <-seen, [5]string{want, "/route?v=1", "other", "Bearer k", r.ID})
	}

	// A server's tokenizer must be shown the messages that its chat route gets.
	marshalled, _ := json.Marshal(request.Messages)
	expect(t, "marshalled messages", string(marshalled), messages)
	if _, err := json.Marshal(record.Message{Extra: []byte(`[1]`)}); err == nil {
		t.Error("an Extra that is no object was marshalled")
	}
}
