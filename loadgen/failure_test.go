package loadgen_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func plain(status, headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 %s\r\n%sContent-Length: %d\r\n\r\n%s", status, headers, len(body), body)
}

func TestEachReplyHasItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		reply   string
		status  record.Status
		message string
	}{
		"429":                   {plain("429 Too Many", "", `{"error":{"message":"slow"}}`), record.RateLimited, "HTTP 429 Too Many: slow"},
		"529, flat":             {plain("529 Busy", "", `{"message":"full","code":529}`), record.Unavailable, "Busy: full"},
		"422 of TGI":            {plain("422 No", "", `{"error":"too long","error_type":"validation"}`), record.HTTPError, "No: too long"},
		"redirect":              {plain("307 Moved", "Location: /v2?key=k\r\n", ""), record.HTTPError, "(redirected to /v2)"},
		"a page":                {plain("200 OK", "", "<html>Sign in</html>"), record.NotStream, "Sign in"},
		"words":                 {plain("200 OK", "", "it works"), record.NotStream, "it works"},
		"labelled JSON":         {whole(`{"error":"no model"}`), record.NotStream, ": no model"},
		"no frames":             {whole(": hi\n\n"), record.EmptyAnswer, "no frames"},
		"no text":               {whole(finish + done), record.EmptyAnswer, "stop"},
		"no finish":             {whole(token + done), record.CutStream, "after 1 chunks"},
		"no reply":              {"", record.CutStream, "before any reply"},
		"cut in a frame":        {streamHead + chunk(token) + "ff\r\ndata: {", record.CutStream, "after 1 chunks"},
		"cut after the finish":  {streamHead + chunk(token+finish), record.OK, ""},
		"ended by closing":      {"HTTP/1.0 200 OK\r\n\r\n" + answer, record.OK, ""},
		"early hints":           {"HTTP/1.1 103 Early Hints\r\n\r\n" + whole(answer), record.OK, ""},
		"not HTTP":              {"SSH-2.0-x\r\n", record.BadStream, "malformed HTTP"},
		"endless headers":       {"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 300<<10), record.BadStream, "malformed HTTP"},
		"bad chunk size":        {streamHead + "zz\r\n", record.BadStream, "malformed HTTP"},
		"not JSON":              {whole("data: hello\n\n"), record.BadStream, "not a JSON object"},
		"compressed":            {plain("200 OK", "Content-Encoding: gzip\r\n", "x"), record.BadStream, "gzip"},
		"endless line":          {whole("data: " + strings.Repeat("x", 4<<20)), record.TooLarge, "4 MiB"},
		"endless tokens":        {whole(strings.Repeat(token, 8225)), record.TooLarge, "past 8224 chunks"},
		"error after an answer": {whole(token + finish + "data: {\"error\":\"late\"}\n\n"), record.ErrorFrame, "late"},
	} {
		t.Run(name, func(t *testing.T) {
			expectStatus(t, send(t, loadgen.Config{URL: replying(t, c.reply, false)}, hello), c.status, c.message)
		})
	}
}

func TestAReplyThatStaysOpen(t *testing.T) {
	const soon = 200 * time.Millisecond
	for name, c := range map[string]struct {
		reply   string
		config  loadgen.Config
		request record.Request
		status  record.Status
		by      record.Canceller
	}{
		"before the headers":   {config: loadgen.Config{StallTimeout: soon}, status: record.Stalled},
		"past the time-out":    {reply: streamHead + chunk(token), config: loadgen.Config{Timeout: soon}, status: record.Timeout},
		"after its end":        {reply: streamHead + chunk(answer), status: record.OK},
		"after an early end":   {reply: streamHead + chunk(token+done), status: record.CutStream},
		"hung up on by chunks": {reply: streamHead + chunk(token+token), request: record.Request{CancelAfterChunks: 2}, status: record.Cancelled, by: record.ByPlan},
		"hung up on by time":   {request: record.Request{CancelAfter: soon}, status: record.Cancelled, by: record.ByPlan},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.config.URL = replying(t, c.reply, true)
			r := send(t, c.config, c.request)
			expectStatus(t, r, c.status, "")
			expect(t, "cancelled by", r.CancelledBy, c.by)
		})
	}
}

func TestAHandshakeThatNeverEndsIsNoConnection(t *testing.T) {
	address := strings.Replace(listen(t, peer.awaitHangUp), "http", "https", 1)
	r := send(t, loadgen.Config{URL: address, StallTimeout: 50 * time.Millisecond}, hello)
	expectStatus(t, r, record.NoConnect, "no connection within 50ms")
	expect(t, "unwritten", r.Unwritten, true)
}

func TestRetryAfter(t *testing.T) {
	const date = "Date: Mon, 01 Jan 2001 00:00:00 GMT\r\n"
	for headers, want := range map[string]time.Duration{
		"Retry-After: 1.5":                                                  1500 * time.Millisecond,
		"Retry-After: 1\r\nRetry-After-Ms: 20":                              20 * time.Millisecond,
		date + "Retry-After: Mon, 01 Jan 2001 00:00:07 GMT":                 7 * time.Second,
		"Retry-After: Mon, 01 Jan 2001 00:00:07 GMT":                        0,
		"Retry-After: 1e300":                                                24 * time.Hour,
		"X-Ratelimit-Reset-Requests: 2s\r\nX-Ratelimit-Reset-Tokens: 1m30s": 2 * time.Second,
		"X-Ratelimit-Reset-Requests: 2s\r\nX-Ratelimit-Reset-Tokens: 1m30s\r\nX-Ratelimit-Remaining-Tokens: 0": 90 * time.Second,
		date + "X-RateLimit-Reset: 1000000000000":                                                              24 * time.Hour,
		date + "Anthropic-Ratelimit-Requests-Reset: 2001-01-01T00:00:09Z":                                      9 * time.Second,
		"Retry-After: -3":  0,
		"Retry-After: NaN": 0,
	} {
		r := send(t, loadgen.Config{URL: replying(t, plain("429 No", headers+"\r\n", ""), false)}, hello)
		expect(t, headers, r.RetryAfterUS, want.Microseconds())
	}
}

func TestASecretIsRemovedBeforeTheMessageIsCut(t *testing.T) {
	const secret = "sk-0123456789abcdefghijklmnopqrstuvwxyz"
	redact := func(s string) string { return strings.ReplaceAll(s, secret, "***") }
	text := strings.Repeat("x", 970) + secret + strings.Repeat("y", 500)
	for _, reply := range []string{plain("401 No", "", text), whole(`data: {"error":"` + text + "\"}\n\n")} {
		r := send(t, loadgen.Config{URL: replying(t, reply, false), Redact: redact}, hello)
		if !strings.Contains(r.Error, "x***y") || len(r.Error) != 1000+len("…") {
			t.Errorf("the error has %d bytes: %s", len(r.Error), r.Error)
		}
	}
	reply := whole(`data: {"id":"` + secret + `","choices":[{"text":"` + secret + `","finish_reason":"` + secret + "\"}]}\n\n")
	r := send(t, loadgen.Config{URL: replying(t, reply, false), Redact: redact}, record.Request{Keep: &record.Answer{}})
	expect(t, "id, finish and text", r.ReplyID+r.FinishReason+r.Answer.Text, "*********")
}

func TestNewRefusesABadConfig(t *testing.T) {
	const good = "http://127.0.0.1"
	for want, config := range map[string]loadgen.Config{
		"http://":      {URL: "localhost:8000"},
		`"edits"`:      {URL: good, API: "edits"},
		"line break":   {URL: good, Header: http.Header{"A": {"b\r\nC: d"}}},
		"name":         {URL: good, Header: http.Header{"A b": {"c"}}},
		"X-Request-Id": {URL: good, Header: http.Header{"x-request-id": {"1"}}},
		"proxy":        {URL: good, Proxy: &url.URL{Scheme: "socks4", Host: "127.0.0.1"}},
		"negative":     {URL: good, Timeout: -1},
	} {
		if _, err := loadgen.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
