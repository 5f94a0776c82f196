// Package truthserver is an endpoint that keeps its own record of when each request arrived and when
// its first token left. It shares no code with the load generator, so that one mistake cannot cancel itself.
package truthserver

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// A Record is the server's record of one request, in Unix nanoseconds, since the kernel stamps
// on the wall clock. A reply of embeddings counts as one token.
type Record struct {
	ID         string `json:"id"`
	Arrived    int64  `json:"arrived_ns"`     // zero if the kernel gave no stamp
	FirstToken int64  `json:"first_token_ns"` // zero if none was written
	Ended      int64  `json:"ended_ns"`
	Tokens     int    `json:"tokens"`
}

// server speaks just enough HTTP/1.1, straight to the connection, so that a
// token costs one write and nothing is buffered between its stamp and the kernel.
type server struct {
	Settings
	tls *tls.Config // nil for plain HTTP

	mu      sync.Mutex
	records []Record
}

// serve accepts until ln closes, and returns once every client has left too.
func (s *server) serve(ln net.Listener) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	for {
		conn, err := ln.Accept()
		if err != nil {
			return err
		}
		conns.Go(func() { s.serveConn(&stampedConn{TCPConn: conn.(*net.TCPConn)}) })
	}
}

// stampedConn knows when the kernel received the bytes of its latest read.
type stampedConn struct {
	*net.TCPConn
	received int64
}

func (s *server) serveConn(raw *stampedConn) {
	var conn net.Conn = raw
	if s.tls != nil {
		conn = tls.Server(raw, s.tls)
	}
	defer conn.Close()
	in := bufio.NewReader(conn)
	for {
		if _, err := in.Peek(1); err != nil {
			return
		}
		arrived := raw.received // of the read that brought the request's first byte
		req, err := http.ReadRequest(in)
		if err != nil || s.answer(conn, req, arrived) != nil || req.Close {
			return
		}
	}
}

type requestBody struct {
	Prompt              wordCount
	Input               []wordCount
	Encoding            string `json:"encoding_format"`
	Messages            []struct{ Content wordCount }
	Stream              bool
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
}

// A wordCount is the length of a text, of a list of token ids, or of a list of parts with text.
type wordCount int

func (n *wordCount) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"': // Counting spaces is near enough, and keeps a long prompt from holding other streams up.
		*n = wordCount(bytes.Count(data, []byte(" ")) + 1)
	case '{':
		var part struct{ Text wordCount }
		err := json.Unmarshal(data, &part)
		*n = part.Text
		return err
	case '[':
		var parts []wordCount
		err := json.Unmarshal(data, &parts)
		for _, part := range parts {
			*n += part
		}
		return err
	default:
		*n = 1
	}
	return nil
}

func (b requestBody) words() int {
	n := b.Prompt
	for _, input := range b.Input {
		n += input
	}
	for _, m := range b.Messages {
		n += m.Content
	}
	return int(n)
}

const mostTokens = 100

func (b requestBody) answerTokens() int {
	if n := max(b.MaxTokens, b.MaxCompletionTokens); n > 0 {
		return min(n, mostTokens)
	}
	return mostTokens
}

func (b requestBody) usage() string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":0}}`,
		b.words(), b.answerTokens(), b.words()+b.answerTokens())
}

func (s *server) answer(w io.Writer, req *http.Request, arrived int64) error {
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	var body requestBody
	if len(data) > 0 && json.Unmarshal(data, &body) != nil {
		return reply(w, http.StatusBadRequest, `{"error":{"message":"the body must be JSON"}}`)
	}
	switch req.Method + " " + req.URL.Path {
	case "GET /v1/models":
		return reply(w, http.StatusOK, `{"object":"list","data":[{"id":"truth","object":"model","owned_by":"assay-accuracy"}]}`)
	case "GET /health":
		return reply(w, http.StatusOK, "{}")
	case "POST /v1/completions":
		return s.stream(w, completionFrames, body, Record{ID: req.Header.Get("X-Request-Id"), Arrived: arrived})
	case "POST /v1/embeddings":
		return s.embed(w, body, Record{ID: req.Header.Get("X-Request-Id"), Arrived: arrived})
	case "POST /tokenize":
		if body.Prompt == 0 && body.Messages == nil {
			return reply(w, http.StatusBadRequest, `{"error":{"message":"give prompt or messages"}}`)
		}
		n := body.words()
		return reply(w, http.StatusOK, fmt.Sprintf(`{"count":%d,"tokens":[%s]}`, n, strings.TrimSuffix(strings.Repeat("1,", n), ",")))
	case "POST /v1/chat/completions":
		if body.Stream {
			return s.stream(w, chatFrames, body, Record{ID: req.Header.Get("X-Request-Id"), Arrived: arrived})
		}
		return reply(w, http.StatusOK, `{"id":"chatcmpl-0","object":"chat.completion","model":"truth","choices":[{"index":0,`+
			`"message":{"role":"assistant","content":"`+strings.Repeat(" word", body.answerTokens())+`"},"finish_reason":"length"}],`+body.usage()+`}`)
	}
	return reply(w, http.StatusNotFound, `{"error":{"message":"no such route"}}`)
}

func reply(w io.Writer, status int, body string) error {
	_, err := fmt.Fprintf(w, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
	return err
}

// event is one server-sent event in one HTTP chunk.
func event(data string) string {
	return fmt.Sprintf("%x\r\ndata: %s\n\n\r\n", len("data: \n\n")+len(data), data)
}

// chunkHead makes a token's frame about as long as a real engine's.
const chunkHead = `{"id":"chatcmpl-5f0c2b7e9a4d4c1b8e3f6a2d7c9b1e40","object":"chat.completion.chunk","created":1700000000,"model":"truth",`

func deltaEvent(delta, finish string) string {
	return event(chunkHead + `"choices":[{"index":0,"delta":` + delta + `,"logprobs":null,"finish_reason":` + finish + `}]}`)
}

func textEvent(finish string) string {
	return event(chunkHead + `"choices":[{"index":0,"text":" word","logprobs":null,"finish_reason":` + finish + `}]}`)
}

// frames are the fixed parts of a route's stream.
type frames struct {
	opening, token []byte
	last           string
}

const streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"

var (
	chatFrames = frames{
		[]byte(streamHead + deltaEvent(`{"role":"assistant","content":""}`, "null")),
		[]byte(deltaEvent(`{"content":" word"}`, "null")), deltaEvent(`{"content":" word"}`, `"length"`),
	}
	completionFrames = frames{[]byte(streamHead), []byte(textEvent("null")), textEvent(`"length"`)}
)

func (s *server) keep(t *Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Keep {
		s.records = append(s.records, *t)
	}
}

func (s *server) firstDue(arrived int64) time.Time {
	due := time.Now()
	if arrived != 0 {
		due = due.Add(time.Duration(arrived - due.UnixNano())) // back to the arrival, on the monotonic clock
	}
	return due.Add(s.First)
}

func (s *server) stream(w io.Writer, f frames, body requestBody, t Record) error {
	defer s.keep(&t)
	t.Ended = t.Arrived
	if _, err := w.Write(f.opening); err != nil {
		return err
	}
	closing := []byte(f.last + event(chunkHead+`"choices":[],`+body.usage()+`}`) + event("[DONE]") + "0\r\n\r\n")
	due := s.firstDue(t.Arrived)
	for n := body.answerTokens(); t.Tokens < n; due = due.Add(s.Gap) {
		frame := f.token
		if t.Tokens == n-1 {
			frame = closing
		}
		time.Sleep(time.Until(due))
		t.Ended = time.Now().UnixNano()
		if _, err := w.Write(frame); err != nil {
			return err
		}
		t.Tokens++
		if t.Tokens == 1 {
			t.FirstToken = t.Ended
		}
	}
	return nil
}
