package enginetest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRealLlamaStreams(t *testing.T) {
	for _, quant := range []Quant{Q8, Q4, F16} {
		t.Run(string(quant), func(t *testing.T) {
			s := Llama(t, LlamaOptions{Quant: quant, Slots: 2, Context: 1024})
			wantStreamedAnswer(t, s)

			var props struct {
				Slots int    `json:"total_slots"`
				Path  string `json:"model_path"`
			}
			resp, err := http.Get(s.URL + "/props")
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if err := json.NewDecoder(resp.Body).Decode(&props); err != nil {
				t.Fatal(err)
			}
			if props.Slots != 2 || !strings.Contains(props.Path, string(quant)) {
				t.Errorf("the server has %+v, want 2 slots and %s", props, quant)
			}
		})
	}
}

func TestRealLlamaKilledInMidStreamAndRestarted(t *testing.T) {
	options := LlamaOptions{Port: FreePort(t)}
	s := Llama(t, options)
	body := chat(t, s, `"max_tokens":1900,"ignore_eos":true`)
	s.Kill()
	if _, err := io.ReadAll(body); err == nil {
		t.Error("the stream ended cleanly, want it cut")
	}
	again := Llama(t, options)
	if again.URL != s.URL {
		t.Errorf("restarted at %s, want %s", again.URL, s.URL)
	}
	wantStreamedAnswer(t, again)
}

func TestRealVLLMStreams(t *testing.T) { wantStreamedAnswer(t, VLLM(t, Options{})) }

func TestRealOllamaStreams(t *testing.T) { wantStreamedAnswer(t, Ollama(t, Options{})) }

// chat asks the capital of France, with fields added to the request.
func chat(t *testing.T, s *Server, fields string) io.Reader {
	t.Helper()
	request := fmt.Sprintf(`{"model":%q,"stream":true,"temperature":0,%s,
		"messages":[{"role":"user","content":"What is the capital of France?"}]}`, Model, fields)
	resp, err := http.Post(s.URL+"/v1/chat/completions", "application/json", strings.NewReader(request))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("the server answered %s", resp.Status)
	}
	return resp.Body
}

func wantStreamedAnswer(t *testing.T, s *Server) {
	t.Helper()
	var pieces []string
	lines := bufio.NewScanner(chat(t, s, `"max_tokens":16`))
	for lines.Scan() && lines.Text() != "data: [DONE]" {
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if !ok {
			continue
		}
		var chunk struct {
			Choices []struct{ Delta struct{ Content string } }
		}
		if err := json.Unmarshal([]byte(data), &chunk); err != nil {
			t.Fatalf("frame %q: %v", data, err)
		}
		if len(chunk.Choices) > 0 && chunk.Choices[0].Delta.Content != "" {
			pieces = append(pieces, chunk.Choices[0].Delta.Content)
		}
	}
	if err := lines.Err(); err != nil {
		t.Fatal(err)
	}
	t.Logf("streamed %q", pieces)
	if len(pieces) < 2 || !strings.Contains(strings.Join(pieces, ""), "Paris") {
		t.Error("want an answer in several chunks that names Paris")
	}
}
