package loadgen_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func capture(t *testing.T, name string) string {
	t.Helper()
	b, err := os.ReadFile(filepath.Join("testdata", "captures", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

// capturedRequest returns the route and the length cap that a capture asked for.
func capturedRequest(t *testing.T, name string) (record.API, int) {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(capture(t, name+".request"))))
	if err != nil {
		t.Fatal(err)
	}
	var caps struct {
		Chat      int `json:"max_tokens"`
		Responses int `json:"max_output_tokens"`
	}
	_ = json.NewDecoder(r.Body).Decode(&caps) // some bodies are broken on purpose
	api := map[string]record.API{"/v1/completions": record.Completions, "/v1/responses": record.Responses, "/v1/messages": record.Messages}[r.URL.Path]
	return cmp.Or(api, record.Chat), max(caps.Chat, caps.Responses)
}

func shown(n *int) string {
	if n == nil {
		return "-"
	}
	return strconv.Itoa(*n)
}

func TestCapturesOfRealEngines(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(capture(t, "expected.tsv")), "\n")[1:]
	files, _ := filepath.Glob("testdata/captures/*/*.response")
	expect(t, "captures with expected values", len(rows), len(files))
	for _, row := range rows {
		c := strings.Split(row, "\t")
		name, code, status, in, cached, out, chunks, reason, end, message := c[0], c[1], record.Status(c[2]), c[3], c[4], c[5], c[6], c[7], c[8], c[9]
		t.Run(name, func(t *testing.T) {
			api, asked := capturedRequest(t, name)
			// A reply that is whole must end its request with no help from a closing connection.
			config := loadgen.Config{URL: replying(t, capture(t, name+".response"), end != "cut" || status == record.Stalled), API: api}
			if status == record.Stalled {
				config.StallTimeout = 400 * time.Millisecond
			}
			r := send(t, config, record.Request{OutputTokens: asked, Keep: &record.Answer{}})
			expectStatus(t, r, status, strings.TrimPrefix(message, "-"))
			if strings.Contains(r.Error, `"message"`) {
				t.Errorf("the error is the body, not its message: %s", r.Error)
			}
			if status == record.CutStream {
				expect(t, "blames the connection", strings.Contains(r.Error, "connection"), end == "cut")
			}
			source := record.FromUsage
			if out == "-" {
				source = ""
				if chunks != "0" {
					out, source = chunks, record.FromChunks
				}
			}
			expect(t, "HTTP status", strconv.Itoa(r.HTTPStatus), code)
			expect(t, "in, cached, out", [3]string{shown(r.InputTokens), shown(r.CachedTokens), shown(r.OutputTokens)}, [3]string{in, cached, out})
			expect(t, "source", r.OutputSource, source)
			expect(t, "chunks", strconv.Itoa(len(r.ChunksUS)), chunks)
			expect(t, "finish", cmp.Or(r.FinishReason, "-"), reason)
			expect(t, "has a finish time", r.FinishUS != nil, reason != "-")
			if strings.HasSuffix(name, "tool-call") && (len(r.ToolCalls) != 1 || r.ToolCalls[0].Name != "get_weather" || r.ToolCalls[0].ID == "" ||
				strings.ReplaceAll(r.ToolCalls[0].Arguments, " ", "") != `{"city":"Paris"}`) {
				t.Errorf("the calls are %+v", r.ToolCalls)
			}
			if status == record.OK && (api == record.Chat || api == record.Completions) {
				expect(t, "text", r.Answer.Text, referenceText(t, config.URL, api))
			}
		})
	}
}

// referenceText reads a stream with go-openai.
func referenceText(t *testing.T, url string, api record.API) string {
	config := openai.DefaultConfig("")
	config.BaseURL, config.HTTPClient = url, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	client := openai.NewClientWithConfig(config)
	if api == record.Completions {
		s, err := client.CreateCompletionStream(t.Context(), openai.CompletionRequest{Model: "m", Prompt: "p"})
		return gather(t, s, err, func(r openai.CompletionResponse) (text string) {
			for _, c := range r.Choices {
				text += c.Text
			}
			return text
		})
	}
	s, err := client.CreateChatCompletionStream(t.Context(), openai.ChatCompletionRequest{Model: "m"})
	return gather(t, s, err, func(r openai.ChatCompletionStreamResponse) (text string) {
		for _, c := range r.Choices {
			text += c.Delta.Content
		}
		return text
	})
}

type referenceStream[F any] interface {
	Recv() (F, error)
	io.Closer
}

func gather[F any](t *testing.T, s referenceStream[F], err error, text func(F) string) (all string) {
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for {
		frame, err := s.Recv()
		if errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all += text(frame)
	}
}
