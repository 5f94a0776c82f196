package loadgen_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestWhatIsSent(t *testing.T) {
	request := record.Request{OutputTokens: 5, Extra: []byte(` {"seed":1} `), Messages: []record.Message{
		{Role: "assistant", Content: "a\"\n", Extra: []byte(`{"tool_calls":[{"id":"c","function":{"name":"f"}}]}`)},
		{Role: "tool", Content: "4", Extra: []byte(`{ }`)},
	}}
	const messages = `[{"role":"assistant","content":"a\"\n","tool_calls":[{"id":"c","function":{"name":"f"}}]},{"role":"tool","content":"4"}]`
	const rest = `,"stream":true,"temperature":0,"stream_options":{"include_usage":true},"max_tokens":5,"seed":1}`
	for api, want := range map[record.API]string{
		record.Chat:        `{"model":"m","messages":` + messages + rest,
		record.Completions: `{"model":"m","prompt":"a\"\n\n\n4"` + rest,
		record.Responses: `{"model":"m","input":[{"role":"assistant","content":[{"type":"output_text","annotations":[],"text":"a\"\n"}],` +
			`"type":"message","status":"completed","id":"msg_earlier_1"},{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},{"role":"tool","content":"4"}],` +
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

func TestEarlierAnswersHaveIDsOfTheirOwn(t *testing.T) {
	responses, _ := protocol.ForAPI(record.Responses)
	body := string(responses.Body("m", &record.Request{Messages: []record.Message{{Role: "assistant"}, {Role: "user"}, {Role: "assistant"}}}))
	expect(t, body, strings.Count(body, `"msg_earlier_1"`)+2*strings.Count(body, `"msg_earlier_2"`), 3)
}

type changingKey struct{ refusals atomic.Int64 }

func (k *changingKey) Header() (string, string)        { return "X-Key", fmt.Sprint(k.refusals.Load()) }
func (k *changingKey) Refused(context.Context, string) { k.refusals.Add(1) }

// Requests are made ready long before they are sent.
func TestAKeyIsTakenAtTheTimeOfSending(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		config := serve(t, http2, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("X-Key"), http.StatusUnauthorized)
		}, func(s *httptest.Server) { s.EnableHTTP2 = http2 })
		config.HTTP2, config.Key = http2, new(changingKey)
		for i, r := range sendAll(t, newClient(t, config), hello, 3) {
			expectStatus(t, r, record.HTTPError, fmt.Sprint("Unauthorized: ", i))
		}
	}
}
