package truthserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

func (s *server) answer(w replier, r request) error {
	var body requestBody
	if len(r.body) > 0 && json.Unmarshal(r.body, &body) != nil {
		return reply(w, http.StatusBadRequest, `{"error":{"message":"the body must be JSON"}}`)
	}
	t := Record{ID: r.id, Arrived: r.arrived}
	switch r.method + " " + r.path {
	case "GET /v1/models":
		return reply(w, http.StatusOK, `{"object":"list","data":[{"id":"truth","object":"model","owned_by":"assay-accuracy"}]}`)
	case "GET /health":
		return reply(w, http.StatusOK, "{}")
	case "POST /v1/completions":
		return s.stream(w, completionFrames, body, t)
	case "POST /v1/embeddings":
		return s.embed(w, body, t)
	case "POST /tokenize":
		if body.Prompt == 0 && body.Messages == nil {
			return reply(w, http.StatusBadRequest, `{"error":{"message":"give prompt or messages"}}`)
		}
		n := body.words()
		return reply(w, http.StatusOK, fmt.Sprintf(`{"count":%d,"tokens":[%s]}`, n, strings.TrimSuffix(strings.Repeat("1,", n), ",")))
	case "POST /v1/chat/completions":
		if body.Stream {
			return s.stream(w, chatFrames, body, t)
		}
		return reply(w, http.StatusOK, `{"id":"chatcmpl-0","object":"chat.completion","model":"truth","choices":[{"index":0,`+
			`"message":{"role":"assistant","content":"`+strings.Repeat(" word", body.answerTokens())+`"},"finish_reason":"length"}],`+body.usage()+`}`)
	}
	return reply(w, http.StatusNotFound, `{"error":{"message":"no such route"}}`)
}

func reply(w replier, status int, body string) error {
	_, err := w.whole(status, []byte(body))
	return err
}

func event(data string) string { return "data: " + data + "\n\n" }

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
	opening, token []string
	last           string
}

var (
	chatFrames = frames{
		[]string{deltaEvent(`{"role":"assistant","content":""}`, "null")},
		[]string{deltaEvent(`{"content":" word"}`, "null")}, deltaEvent(`{"content":" word"}`, `"length"`),
	}
	completionFrames = frames{nil, []string{textEvent("null")}, textEvent(`"length"`)}
)

func (s *server) firstDue(arrived int64) time.Time {
	due := time.Now()
	if arrived != 0 {
		due = due.Add(time.Duration(arrived - due.UnixNano())) // back to the arrival, on the monotonic clock
	}
	return due.Add(s.First)
}

func (s *server) stream(w replier, f frames, body requestBody, t Record) error {
	defer s.keep(&t)
	if _, err := w.events(f.opening, false); err != nil {
		return err
	}
	closing := []string{f.last, event(chunkHead + `"choices":[],` + body.usage() + `}`), event("[DONE]")}
	n := body.answerTokens()
	t.Writes = make([]int64, 0, n)
	for due := s.firstDue(t.Arrived); len(t.Writes) < n; due = due.Add(s.Gap) {
		events, last := f.token, len(t.Writes) == n-1
		if last {
			events = closing
		}
		time.Sleep(time.Until(due))
		at, err := w.events(events, last)
		if err != nil {
			return err
		}
		t.Writes = append(t.Writes, at)
	}
	return nil
}
