package loadgen_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func timingsOf(r *record.Record) (text string) {
	for _, t := range r.ServerTimings {
		text += fmt.Sprintf("%s=%s ", t.Field, t.Text)
	}
	return text
}

func TestServerTimingsAreKeptAsWritten(t *testing.T) {
	frame := func(members string) string { return "data: {" + members + "}\n\n" }
	const event = "event: trtllm.perf_metrics\n" + `data: {"X-TRTLLM-Step-Metrics":"%s","Server-Timing":"server_queue;dur=1"}` + "\n\n"
	for name, c := range map[string]struct{ reply, want string }{
		"none":       {whole(token + frame(`"metrics":null,"timings":3,"nvext":{"timing":null}`) + finish + done), ""},
		"the last":   {whole(frame(`"timings":{"a":1}`) + token + frame(`"timings": {"a": 2}`) + finish + done), `timings={"a": 2} `},
		"only times": {whole(token + frame(`"nvext":{"token_ids":[1],"timing":{"ttft_ms":4}}`) + finish + done), `nvext.timing={"ttft_ms":4} `},
		"too long":   {whole(token + frame(`"metrics":{"a":"`+strings.Repeat("a", 5000)+`"}`) + finish + done), ""},
		"a secret":   {whole(token + frame(`"metrics":{"a":"hush"}`) + finish + done), `metrics={"a":"***"} `},
		"after the end": {streamHead + chunk(answer) + chunk(fmt.Sprintf(event, strings.Repeat("a", 70_000))) + chunk("data: {broken\n\n") + lastChunk,
			"Server-Timing=server_queue;dur=1 "},
		"header and trailer": {strings.Replace(streamHead, "\r\n", "\r\nserver-timing: a;dur=1\r\n", 1) + chunk(answer) + "0\r\nOther: x\r\nSERVER-TIMING: b;dur=2\r\n\r\n",
			"Server-Timing=a;dur=1, b;dur=2 "},
	} {
		r := send(t, loadgen.Config{URL: replying(t, c.reply, false), Redact: strings.NewReplacer("hush", "***").Replace}, hello)
		expectStatus(t, r, record.OK, "")
		expect(t, name, timingsOf(r), c.want)
	}
}

func TestServerTimingsOfRealEngines(t *testing.T) {
	for name, want := range map[string]string{
		"llama.cpp/chat-progress": `prompt_progress={"total":130,"cache":24,"processed":24,"time_ms":0} timings={"cache_n":24,"prompt_n":106,"prompt_ms":613.953,`,
		"vllm/traced-queued":      `metrics={"time_to_first_token_ms":418.8153479999528,`,
		"vllm/traced-responses":   `metrics={"time_to_first_token_ms":205.30726200001936,`,
	} {
		reply, err := os.ReadFile("testdata/captures/" + name + ".response")
		if err != nil {
			t.Fatal(err)
		}
		r := send(t, loadgen.Config{URL: replying(t, string(reply), false)}, hello)
		if got := timingsOf(r); !strings.HasPrefix(got, want) {
			t.Fatalf("%s has %s", name, got)
		}
		if first := r.ServerTimings[0]; (first.Field == record.ProgressField) != (first.AtUS > 0) || first.AtUS > r.ChunksUS[0] {
			t.Errorf("%s: %s came at %d µs, and the first token at %d", name, first.Field, first.AtUS, r.ChunksUS[0])
		}
	}
}

func TestTheTraceIsTheRequest(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		for _, flags := range []loadgen.Trace{"", loadgen.Sampled, loadgen.Unsampled} {
			config := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
				streamAnswer(w, r)
				w.(http.Flusher).Flush()
				w.Header().Set(http.TrailerPrefix+"Server-Timing", "sent "+r.Header.Get("Traceparent")+".")
			}, func(s *httptest.Server) { s.EnableHTTP2 = http2 })
			var seen string
			config.HTTP2, config.Trace, config.Fields = http2, flags, func(r *record.Request) json.RawMessage { seen = r.ID; return nil }
			r := send(t, config, hello)
			want := ""
			id := strings.ReplaceAll(r.ID, "-", "")
			if flags != "" {
				want = "00-" + id + "-" + id[16:] + "-" + string(flags)
			}
			expect(t, "the id that Fields sees", seen, r.ID)
			expect(t, "the echo", timingsOf(r), "Server-Timing=sent "+want+". ")
		}
	}
}
