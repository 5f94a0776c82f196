package sim

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// drain reads a go-openai stream to its end.
func drain[T any](r *rig, recv func() (T, error)) []T {
	r.Helper()
	var all []T
	for {
		v, err := recv()
		if errors.Is(err, io.EOF) {
			return all
		}
		r.must(err)
		all = append(all, v)
	}
}

func TestChatStreamsWhatItSaysUnstreamed(t *testing.T) {
	withEngine(t, Config{APIKey: "k"}, func(r *rig) {
		req := openai.ChatCompletionRequest{Model: "sim", Messages: user("Hello, world"), MaxCompletionTokens: 12}
		whole, err := r.openai.CreateChatCompletion(r.Context(), req)
		r.must(err)
		req.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
		stream, err := r.openai.CreateChatCompletionStream(r.Context(), req)
		r.must(err)
		defer stream.Close()
		chunks := drain(r, stream.Recv)
		if len(chunks) != 14 {
			r.Fatalf("%d chunks, want the role, 12 tokens and usage", len(chunks))
		}
		equal(r, "role", chunks[0].Choices[0].Delta.Role, "assistant")
		text := ""
		for _, c := range chunks[:13] {
			text += c.Choices[0].Delta.Content
		}
		equal(r, "text", text, whole.Choices[0].Message.Content)
		equal(r, "tokens in the text", len(appendTokens(nil, text)), 12)
		equal(r, "finish", chunks[12].Choices[0].FinishReason, openai.FinishReasonLength)
		equal(r, "prompt tokens, with 17 of template", chunks[13].Usage.PromptTokens, 20)
		equal(r, "output tokens", chunks[13].Usage.CompletionTokens, 12)
		equal(r, "cached tokens", chunks[13].Usage.PromptTokensDetails.CachedTokens, 16)
	})
}

func TestCompletionsDefaultToSixteenTokens(t *testing.T) {
	withEngine(t, Config{}, func(r *rig) {
		req := openai.CompletionRequest{Model: "sim", Prompt: "Once upon a time"}
		whole, err := r.openai.CreateCompletion(r.Context(), req)
		r.must(err)
		stream, err := r.openai.CreateCompletionStream(r.Context(), req)
		r.must(err)
		defer stream.Close()
		text := ""
		for _, c := range drain(r, stream.Recv) {
			text += c.Choices[0].Text
		}
		equal(r, "text", text, whole.Choices[0].Text)
		equal(r, "prompt tokens", whole.Usage.PromptTokens, 4)
		equal(r, "output tokens", whole.Usage.CompletionTokens, 16)
	})
}

func TestResponses(t *testing.T) {
	withEngine(t, Config{}, func(r *rig) {
		req := openai.CreateResponseRequest{Model: "sim", Input: "Hello, world", MaxOutputTokens: 5}
		whole, err := r.openai.CreateResponse(r.Context(), req)
		r.must(err)
		req.Input = []fields{{"role": "user", "content": []fields{{"type": "input_text", "text": "Hello, world"}}}}
		stream, err := r.openai.CreateResponseStream(r.Context(), req)
		r.must(err)
		defer stream.Close()
		events, text := drain(r, stream.Recv), ""
		for i, e := range events {
			equal(r, "sequence number", e.SequenceNumber, i)
			text += e.Delta
		}
		last := events[len(events)-1]
		equal(r, "first event", events[0].Type, openai.ResponseStreamEventCreated)
		equal(r, "last event", last.Type, openai.ResponseStreamEventCompleted)
		equal(r, "status", string(last.Response.Status), "incomplete")
		equal(r, "text", text, whole.GetOutputText())
		equal(r, "input tokens", last.Response.Usage.InputTokens, 20)
		equal(r, "output tokens", last.Response.Usage.OutputTokens, 5)
		equal(r, "cached tokens", last.Response.Usage.InputTokensDetails.CachedTokens, 16)
	})
}

func TestUsageComesOnlyAsAsked(t *testing.T) {
	withEngine(t, Config{}, func(r *rig) {
		for want, options := range map[int]fields{
			0: nil, 1: {"include_usage": true}, 4: {"include_usage": true, "continuous_usage_stats": true},
		} {
			got := r.do(textPath, streamed("hi", 3, fields{"stream_options": options}))
			equal(r, "frames with usage", strings.Count(got.body, `"usage"`), want)
			equal(r, "ends in [DONE]", strings.HasSuffix(got.body, "\n\ndata: [DONE]\n\n"), true)
			contains(r, got.body, `"id":"cmpl-test-id"`)
		}
	})
}

func TestAnswerLength(t *testing.T) {
	for name, tc := range map[string]struct {
		cfg       Config
		more      fields
		low, high int
		finish    string
	}{
		"forced":             {Config{}, nil, 200, 200, "length"},
		"natural":            {Config{}, fields{"ignore_eos": false}, 32, 95, "stop"},
		"min_tokens":         {Config{}, fields{"ignore_eos": false, "min_tokens": 150}, 150, 150, "stop"},
		"ignore_eos ignored": {Config{NoIgnoreEOS: true, AnswerTokens: 10}, nil, 5, 14, "stop"},
		"context runs out":   {Config{MaxModelLen: 50}, nil, 40, 40, "length"},
	} {
		withEngine(t, tc.cfg, func(r *rig) {
			contains(r, r.do(textPath, streamed(prompt("a", 10), 200, tc.more)).body, `"finish_reason":"`+tc.finish+`"`)
			if n := r.last().OutputTokens; n < tc.low || n > tc.high {
				r.Errorf("%s: %d tokens, want %d to %d", name, n, tc.low, tc.high)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	continuous := fields{"prompt": "a", "stream_options": fields{"continuous_usage_stats": true}}
	for _, tc := range []struct {
		cfg    Config
		path   string
		body   any
		status int
		want   string
	}{
		{Config{}, textPath, fields{"model": "other", "prompt": "a"}, 404, "`other` does not exist"},
		{Config{}, textPath, "{", 400, "not a valid request"},
		{Config{}, textPath, fields{"prompt": ""}, 400, "prompt is empty"},
		{Config{}, textPath, fields{"prompt": []string{"a", "b"}}, 400, "one string"},
		{Config{}, textPath, fields{"prompt": []int{5, 6, 7}}, 200, `"prompt_tokens":3`},
		{Config{}, textPath, streamed("a", 0), 400, "at least 1"},
		{Config{}, chatPath, fields{}, 400, "'messages'"},
		{Config{}, "/v1/responses", fields{"input": 3}, 400, "'input'"},
		{Config{APIKey: "k"}, textPath, streamed("a", 1), 401, "API key"},
		{Config{APIKey: "k"}, "/v1/models", nil, 401, "API key"},
		{Config{MaxModelLen: 50}, textPath, streamed(prompt("a", 50), 1), 400, "maximum context length is 50"},
		{Config{MaxModelLen: 50, Truncate: true}, textPath, streamed(prompt("a", 99), 8), 200, `"prompt_tokens":42,"completion_tokens":8`},
		{Config{Strict: true}, textPath, streamed("a", 1), 400, "'ignore_eos'"},
		{Config{Strict: true}, textPath, continuous, 400, "'stream_options.continuous_usage_stats'"},
		{Config{Strict: true}, textPath, fields{"prompt": "a", "temperature": 0}, 200, "choices"},
		{Config{Refuse: []string{"temperature"}}, textPath, fields{"prompt": "a", "temperature": 0}, 400, "'temperature'"},
		{Config{NoTokenize: true}, "/tokenize", fields{"prompt": "a"}, 404, "not found"},
		{Config{NoMetrics: true}, "/metrics", nil, 404, "not found"},
		{Config{NoReset: true}, "/reset_prefix_cache", "", 404, "not found"},
		{Config{}, "/tokenize", fields{"content": "a"}, 400, "'prompt'"},
	} {
		withEngine(t, tc.cfg, func(r *rig) {
			got := r.do(tc.path, tc.body)
			equal(r, "status for "+tc.want, got.status, tc.status)
			contains(r, got.body, tc.want)
		})
	}
}

func TestIdentityAfterLoading(t *testing.T) {
	withEngine(t, Config{Loading: time.Minute, Version: "2.1"}, func(r *rig) {
		equal(r, "health", r.do("/health", nil).status, 503)
		equal(r, "generation", r.do(textPath, streamed("a", 1)).status, 503)
		time.Sleep(time.Minute)
		equal(r, "health", r.do("/health", nil).status, 200)
		contains(r, r.do("/version", nil).body, `{"version":"2.1"}`)
		contains(r, r.do("/v1/models", nil).body, `"owned_by":"assay-sim","max_model_len":131072`)
		models, err := r.openai.ListModels(r.Context())
		r.must(err)
		equal(r, "model", models.Models[0].ID, "sim")
	})
}

func TestTokenizeAgreesWithUsage(t *testing.T) {
	withEngine(t, Config{}, func(r *rig) {
		const text = "Extraordinarily, 42 naïve words!"
		for path, body := range map[string]fields{textPath: {"prompt": text}, chatPath: {"messages": user(text)}} {
			var got struct {
				Count  int
				Tokens []int32
			}
			r.must(json.Unmarshal([]byte(r.do("/tokenize", body).body), &got))
			r.do(path, body)
			equal(r, "count", got.Count, r.last().PromptTokens)
			equal(r, "ids", len(got.Tokens), got.Count)
		}
	})
}

// FuzzBody holds that any body gets a well-formed answer or refusal.
func FuzzBody(f *testing.F) {
	for _, seed := range []string{
		`{"prompt":"a b","messages":[{"role":"user","content":[{"text":"é"}]}],"input":"x","max_tokens":3}`,
		`{"prompt":[1,2],"input":[{"role":"user","content":null}],"min_tokens":-1,"stream_options":null}`, `null`, `[]`,
	} {
		f.Add(seed)
	}
	e := New(Config{MaxModelLen: 40, Truncate: true, BlockTokens: 2, CacheTokens: 8, Refuse: []string{"stream"}})
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{chatPath, textPath, "/v1/responses", "/tokenize"} {
			w := httptest.NewRecorder()
			e.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
			if w.Code >= 500 || !json.Valid(w.Body.Bytes()) && !strings.Contains(w.Body.String(), "data: ") {
				t.Errorf("%s: %d %s", path, w.Code, w.Body)
			}
		}
	})
}
