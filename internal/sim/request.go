package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const maxBodyBytes = 96 << 20

// request is the union of the bodies of the generation routes and /tokenize.
type request struct {
	inputsRequest
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	Prompt              json.RawMessage `json:"prompt"`
	Input               json.RawMessage `json:"input"`
	Instructions        string          `json:"instructions"`
	MaxTokens           *int            `json:"max_tokens"`
	MaxCompletionTokens *int            `json:"max_completion_tokens"`
	MaxOutputTokens     *int            `json:"max_output_tokens"`
	MinTokens           int             `json:"min_tokens"`
	IgnoreEOS           bool            `json:"ignore_eos"`
	Stream              bool            `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
		Continuous   bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
	ReturnProgress bool `json:"return_progress"`
	NVExt          struct {
		ExtraFields []string `json:"extra_fields"`
	} `json:"nvext"`
	offer

	body        []byte
	afterResult bool // the last message is a tool's
	cacheable   *int // the tokens that marks cover, on a route that has them
}

type message struct {
	Role    string     `json:"role"`
	Content content    `json:"content"`
	Calls   []toolCall `json:"tool_calls"`
	// These are of an item of Responses that is a call or its result.
	Type string `json:"type"`
	function
	Output content `json:"output"`

	media []mediaItem
}

// content is a message's text, given as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var b strings.Builder
	for _, p := range parts {
		b.WriteString(p.Text)
	}
	*c = content(b.String())
	return nil
}

// refusal is an error as OpenAI's API and vLLM give it.
type refusal struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Param   string `json:"param,omitempty"`
	Code    int    `json:"code"`
}

type errorBody struct {
	Error *refusal `json:"error"`
}

func refuse(status int, param, format string, args ...any) *refusal {
	kind := strings.TrimSuffix(strings.ReplaceAll(http.StatusText(status), " ", ""), "Error") + "Error"
	return &refusal{Message: fmt.Sprintf(format, args...), Type: kind, Param: param, Code: status}
}

func (f *refusal) send(w http.ResponseWriter) { writeJSON(w, f.Code, errorBody{f}) }

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has left
}

// read decodes a body and checks its model. It returns the bytes either way.
func (c *Config) read(w http.ResponseWriter, r *http.Request, req *request) ([]byte, *refusal) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(http.StatusRequestEntityTooLarge, "", "The body is over %d MiB.", maxBodyBytes>>20)
	}
	if err == nil {
		err = json.Unmarshal(body, req)
	}
	if err != nil {
		return body, refuse(http.StatusBadRequest, "", "The body is not a valid request: %v", err)
	}
	req.body = body
	if req.Model != "" && req.Model != c.Model {
		return body, refuse(http.StatusNotFound, "model", "The model `%s` does not exist.", req.Model)
	}
	return body, nil
}

// commonFields are the fields that a strict engine takes on every route.
var commonFields = strings.Fields("model stream stream_options stream_options.include_usage " +
	"stream_options.include_obfuscation temperature top_p user")

// checkFields applies Config.Strict and Config.Refuse to a body that read accepted.
func (c *Config) checkFields(body []byte, routeFields []string) *refusal {
	if !c.Strict && len(c.Refuse) == 0 {
		return nil
	}
	var top, options map[string]json.RawMessage
	_ = json.Unmarshal(body, &top)                      // read has shown it to be an object
	_ = json.Unmarshal(top["stream_options"], &options) // may be absent
	names := slices.Sorted(maps.Keys(top))
	for _, name := range slices.Sorted(maps.Keys(options)) {
		names = append(names, "stream_options."+name)
	}
	for _, name := range names {
		if slices.Contains(c.Refuse, name) {
			return refuse(http.StatusBadRequest, name, "Unsupported parameter: '%s' is not supported with this model.", name)
		}
		if c.Strict && !slices.Contains(commonFields, name) && !slices.Contains(routeFields, name) {
			return refuse(http.StatusBadRequest, name, "Unknown parameter: '%s'.", name)
		}
	}
	return nil
}

func (c *Config) chatPrompt(messages []message, param string) ([]uint32, *refusal) {
	if len(messages) == 0 || slices.ContainsFunc(messages, func(m message) bool { return m.Role == "" }) {
		return nil, refuse(http.StatusBadRequest, param, "'%s' must hold at least one message, each with a role.", param)
	}
	return applyTemplate(c.Preamble, messages), nil
}

// offeredPrompt is chatPrompt with the request's tools, and with earlier calls as they were generated.
func (c *Config) offeredPrompt(req *request, given []message, param string) ([]uint32, *refusal) {
	var messages []message
	for _, m := range given {
		for _, call := range m.Calls {
			m.Content += content(call.Function.Name + call.Function.Arguments)
		}
		switch m.Type {
		case "function_call":
			m.Role, m.Content = "assistant", content(m.Name+m.Arguments)
		case "function_call_output":
			m.Role, m.Content = "tool", m.Output
		}
		messages, req.afterResult = append(messages, m), m.Role == "tool"
	}
	return c.chatPrompt(req.withTools(messages), param)
}

// plainPrompt takes a string, a list of one string, or a list of token ids.
func plainPrompt(raw json.RawMessage) ([]uint32, *refusal) {
	var (
		text  string
		texts []string
		ids   []uint32
	)
	switch {
	case json.Unmarshal(raw, &text) == nil:
		return appendTokens([]uint32{}, text), nil
	case json.Unmarshal(raw, &ids) == nil:
		return ids, nil
	case json.Unmarshal(raw, &texts) == nil && len(texts) == 1:
		return appendTokens([]uint32{}, texts[0]), nil
	}
	return nil, refuse(http.StatusBadRequest, "prompt", "'prompt' must be one string or one list of token ids.")
}

// fit returns the prompt and the cap on the answer that the context leaves. A
// prompt that fits when its answer does not gets a shorter answer, as on vLLM.
func (c *Config) fit(prompt []uint32, limit *int) ([]uint32, int, *refusal) {
	if len(prompt) == 0 {
		return nil, 0, refuse(http.StatusBadRequest, "prompt", "The prompt is empty.")
	}
	most := *cmp.Or(limit, &c.MaxModelLen)
	if most < 1 {
		return nil, 0, refuse(http.StatusBadRequest, "", "The cap on output tokens must be at least 1, got %d.", most)
	}
	if len(prompt) >= c.MaxModelLen {
		if !c.Truncate {
			return nil, 0, refuse(http.StatusBadRequest, "",
				"This model's maximum context length is %d tokens. However, your request has %d input tokens.",
				c.MaxModelLen, len(prompt))
		}
		keep := c.MaxModelLen - min(most, c.MaxModelLen/2)
		prompt = prompt[len(prompt)-keep:]
	}
	return prompt, min(most, c.MaxModelLen-len(prompt)), nil
}
