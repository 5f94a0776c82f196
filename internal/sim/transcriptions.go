package sim

import (
	"cmp"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

// spokenToken is the length of audio that gives one token of a transcript.
const spokenToken = 300 * time.Millisecond

// transcriptionsRoute streams as vLLM does, or with Config.TranscriptEvents as OpenAI does.
type transcriptionsRoute struct{}

type transcript struct {
	Type  string           `json:"type,omitempty"`
	Delta string           `json:"delta,omitempty"`
	Text  *string          `json:"text,omitempty"`
	Usage *transcriptUsage `json:"usage,omitempty"`
}

type transcriptUsage struct {
	Type    string `json:"type"`
	Seconds int    `json:"seconds,omitempty"`
	Input   int    `json:"input_tokens,omitempty"`
	Output  int    `json:"output_tokens,omitempty"`
}

func (transcriptionsRoute) fields() []string { return nil }

// readForm stands in for Config.read.
func (c *Config) readForm(w http.ResponseWriter, r *http.Request, req *request) *refusal {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	data, err := formFile(r)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "", "The body is over %d MiB.", maxBodyBytes>>20)
	}
	item, unreadable := newMediaItem(data)
	switch model := r.PostFormValue("model"); {
	case err != nil || unreadable != nil || item.IsImage():
		return refuse(http.StatusBadRequest, "file", "The form has no file of audio: %v", cmp.Or(err, unreadable, errors.New("it is an image")))
	case model != "" && model != c.Model:
		return refuse(http.StatusNotFound, "model", "The model `%s` does not exist.", model)
	}
	for _, name := range c.Refuse {
		if r.PostFormValue(name) != "" {
			return refuse(http.StatusBadRequest, name, "Unsupported parameter: '%s' is not supported with this model.", name)
		}
	}
	req.Messages = []message{{Role: "user", media: []mediaItem{item}}}
	req.Stream = r.PostFormValue("stream") == "true"
	req.StreamOptions.IncludeUsage = r.PostFormValue("stream_include_usage") == "true"
	req.StreamOptions.Continuous = r.PostFormValue("stream_continuous_usage_stats") == "true"
	if limit, err := strconv.Atoi(r.PostFormValue("max_completion_tokens")); err == nil {
		req.MaxCompletionTokens = &limit
	}
	return nil
}

func formFile(r *http.Request) ([]byte, error) {
	if err := r.ParseMultipartForm(maxBodyBytes); err != nil {
		return nil, err
	}
	file, _, err := r.FormFile("file")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// hear reads a request for a transcript, whose length follows that of the audio.
func (x *exchange) hear() (f *refusal) {
	if f = x.cfg.readForm(x.w, x.r, &x.req); f != nil {
		return f
	}
	prompt, limit, _ := x.route.prompt(x.cfg, &x.req)
	if x.prompt, x.length, f = x.cfg.fit(prompt, limit); f != nil {
		return f
	}
	x.entry.PromptTokens, x.answer, x.finish = len(x.prompt), newAnswer(x.prompt, x.cfg.Variant), "length"
	if spoken := 1 + int(x.req.Messages[0].media[0].Duration/spokenToken); spoken <= x.length {
		x.length, x.finish = spoken, "stop"
	}
	return nil
}

func (transcriptionsRoute) prompt(_ *Config, req *request) ([]uint32, *int, *refusal) {
	return req.Messages[0].media[0].appendTokens(nil), req.MaxCompletionTokens, nil
}

func (transcriptionsRoute) begin(*exchange) {}

func (rt transcriptionsRoute) delta(x *exchange, text string) {
	if x.cfg.TranscriptEvents {
		x.frame("", transcript{Type: "transcript.text.delta", Delta: text})
	} else {
		rt.chunk(x, []choice{{Delta: &chatMessage{Content: text}}}, x.req.StreamOptions.Continuous)
	}
}

func (rt transcriptionsRoute) end(x *exchange, text string) {
	if x.cfg.TranscriptEvents {
		rt.delta(x, text)
		counts := &transcriptUsage{Type: "tokens", Input: x.entry.PromptTokens, Output: x.entry.OutputTokens}
		x.frame("", transcript{Type: "transcript.text.done", Text: new(x.text()), Usage: counts})
	} else {
		rt.chunk(x, []choice{{Delta: &chatMessage{Content: text}, FinishReason: &x.finish}}, x.req.StreamOptions.Continuous)
		if x.req.StreamOptions.IncludeUsage {
			rt.chunk(x, []choice{}, true)
		}
	}
	x.write([]byte(doneFrame))
}

func (transcriptionsRoute) chunk(x *exchange, choices []choice, counts bool) {
	c := choicesRoute{}.wrap(x, choices, counts && x.req.StreamOptions.IncludeUsage, false)
	c.ID, c.Object = x.id("transcribe-"), "transcription.chunk"
	x.frame("", c)
}

func (transcriptionsRoute) fail(x *exchange, f *refusal) { choicesRoute{}.fail(x, f) }

func (transcriptionsRoute) whole(x *exchange) any {
	seconds := int(math.Ceil(x.req.Messages[0].media[0].Duration.Seconds()))
	return transcript{Text: new(x.text()), Usage: &transcriptUsage{Type: "duration", Seconds: seconds}}
}
