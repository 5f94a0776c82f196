package sim

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/assay/assay/internal/base/network/networktest"
)

const (
	ms       = time.Millisecond
	chatPath = "/v1/chat/completions"
	textPath = "/v1/completions"
)

// rig is an engine and its clients, on a fake clock.
type rig struct {
	*testing.T
	url    string
	client *http.Client
	openai *openai.Client
	log    Log
}

func withEngine(t *testing.T, cfg Config, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t}
		ctx := networktest.Context(t.Context())
		cfg.OnRequest = r.log.Add
		s, err := Start(ctx, cfg)
		r.must(err)
		defer func() { r.must(s.Close()) }()
		r.url, r.client = s.URL, networktest.Client(ctx)
		oc := openai.DefaultConfig(cfg.APIKey)
		oc.BaseURL, oc.HTTPClient = s.URL+"/v1", r.client
		r.openai = openai.NewClientWithConfig(oc)
		test(r)
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("no %q in:\n%.2000s", want, text)
	}
}

// fields is a request body, untyped so that it can be wrong.
type fields = map[string]any

type reply struct {
	status int
	header http.Header
	body   string // the first MiB
	err    error
}

// send makes a GET if body is nil, and sends a string as it is.
func (r *rig) send(ctx context.Context, path string, body any) reply {
	method, text := http.MethodPost, ""
	switch b := body.(type) {
	case nil:
		method = http.MethodGet
	case string:
		text = b
	default:
		data, _ := json.Marshal(b)
		text = string(data)
	}
	req, _ := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(text))
	req.Header.Set("X-Request-Id", "test-id")
	resp, err := r.client.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	return reply{resp.StatusCode, resp.Header, string(data), err}
}

func (r *rig) do(path string, body any) reply { return r.send(r.Context(), path, body) }

// prompt is n tokens long, and shares no block with that of another word.
func prompt(word string, n int) string { return strings.Repeat(" "+word, n) }

// streamed is a body for the completions route that forces the answer's length.
func streamed(prompt string, tokens int, more ...fields) fields {
	f := fields{
		"prompt": prompt, "max_tokens": tokens, "ignore_eos": true,
		"stream": true, "stream_options": fields{"include_usage": true},
	}
	for _, m := range more {
		maps.Copy(f, m)
	}
	return f
}

// ask completes a prompt with one token, and returns the engine's account.
func (r *rig) ask(prompt string) Entry {
	r.Helper()
	r.must(r.do(textPath, streamed(prompt, 1)).err)
	return r.last()
}

func (r *rig) last() Entry {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.entries[len(r.log.entries)-1]
}

func user(text string) []openai.ChatCompletionMessage {
	return []openai.ChatCompletionMessage{{Role: "user", Content: text}}
}
