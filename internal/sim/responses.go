package sim

import (
	"encoding/json"
	"net/http"
	"strings"
)

type response struct {
	ID         string         `json:"id"`
	Object     string         `json:"object"`
	CreatedAt  int64          `json:"created_at"`
	Model      string         `json:"model"`
	Status     string         `json:"status"`
	Incomplete *incomplete    `json:"incomplete_details"`
	Output     []outputItem   `json:"output"`
	Usage      *responseUsage `json:"usage"`
	Metrics    *vllmMetrics   `json:"metrics,omitempty"`
}

type incomplete struct {
	Reason string `json:"reason"`
}

type outputItem struct {
	ID      string       `json:"id"`
	Type    string       `json:"type"`
	Role    string       `json:"role,omitempty"`
	Status  string       `json:"status"`
	Content []outputText `json:"content,omitzero"`
	CallID  string       `json:"call_id,omitempty"`
	*function
}

type outputText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type responseUsage struct {
	InputTokens  int            `json:"input_tokens"`
	OutputTokens int            `json:"output_tokens"`
	TotalTokens  int            `json:"total_tokens"`
	Details      *cachedDetails `json:"input_tokens_details,omitempty"`
}

type responseEvent struct {
	Type         string      `json:"type"`
	Sequence     int         `json:"sequence_number"`
	Response     *response   `json:"response,omitempty"`
	ItemID       string      `json:"item_id,omitempty"`
	OutputIndex  *int        `json:"output_index,omitempty"`
	ContentIndex *int        `json:"content_index,omitempty"`
	Item         *outputItem `json:"item,omitempty"`
	Part         *outputText `json:"part,omitempty"`
	Delta        string      `json:"delta,omitempty"`
	Text         *string     `json:"text,omitempty"`
	Code         string      `json:"code,omitempty"`
	Message      string      `json:"message,omitempty"`
}

type responsesRoute struct{}

func (responsesRoute) fields() []string {
	return strings.Fields("input instructions max_output_tokens include reasoning text tools tool_choice " +
		"parallel_tool_calls truncation metadata store service_tier prompt_cache_key")
}

func (responsesRoute) prompt(c *Config, req *request) ([]uint32, *int, *refusal) {
	var (
		text     string
		messages []message
	)
	if json.Unmarshal(req.Input, &messages) != nil {
		if json.Unmarshal(req.Input, &text) != nil {
			return nil, nil, refuse(http.StatusBadRequest, "input", "'input' must be a string or a list of messages.")
		}
		messages = []message{{Role: "user", Content: content(text)}}
	}
	if req.Instructions != "" {
		messages = append([]message{{Role: "system", Content: content(req.Instructions)}}, messages...)
	}
	req.Messages = messages
	ids, f := c.offeredPrompt(req, messages, "input")
	return ids, req.MaxOutputTokens, f
}

func (responsesRoute) begin(x *exchange) {
	r := newResponse(x)
	sendEvent(x, responseEvent{Type: "response.created", Response: r})
	sendEvent(x, responseEvent{Type: "response.in_progress", Response: r})
	item := newItem(x, "in_progress", []outputText{})
	sendEvent(x, responseEvent{Type: "response.output_item.added", OutputIndex: new(0), Item: &item})
	if x.call == "" {
		sendPartEvent(x, responseEvent{Type: "response.content_part.added", Part: &outputText{Type: "output_text"}})
	}
}

func (responsesRoute) delta(x *exchange, text string) {
	if x.call == "" {
		sendPartEvent(x, responseEvent{Type: "response.output_text.delta", Delta: text})
	} else if piece := x.callPiece(text); piece.Arguments != "" {
		sendPartEvent(x, responseEvent{Type: "response.function_call_arguments.delta", Delta: piece.Arguments})
	}
}

// end closes with response.completed even at the length cap, as vLLM does.
func (rt responsesRoute) end(x *exchange, text string) {
	if text != "" {
		rt.delta(x, text)
	}
	r := finishedResponse(x)
	item := &r.Output[0]
	if x.call == "" {
		sendPartEvent(x, responseEvent{Type: "response.output_text.done", Text: &item.Content[0].Text})
		sendPartEvent(x, responseEvent{Type: "response.content_part.done", Part: &item.Content[0]})
	}
	sendEvent(x, responseEvent{Type: "response.output_item.done", OutputIndex: new(0), Item: item})
	sendEvent(x, responseEvent{Type: "response.completed", Response: r})
}

func (responsesRoute) fail(x *exchange, f *refusal) {
	sendEvent(x, responseEvent{Type: "error", Code: "server_error", Message: f.Message})
}

func (responsesRoute) whole(x *exchange) any { return finishedResponse(x) }

func sendEvent(x *exchange, e responseEvent) {
	e.Sequence = x.events
	x.events++
	x.frame(e.Type, e)
}

func sendPartEvent(x *exchange, e responseEvent) {
	e.ItemID, e.OutputIndex, e.ContentIndex = x.id("msg_"), new(0), new(0)
	sendEvent(x, e)
}

func newItem(x *exchange, status string, parts []outputText) outputItem {
	if x.call != "" {
		return outputItem{ID: x.id("msg_"), Type: "function_call", Status: status, CallID: x.id("call_"), function: &function{x.call, x.arguments()}}
	}
	return outputItem{ID: x.id("msg_"), Type: "message", Role: "assistant", Status: status, Content: parts}
}

func newResponse(x *exchange) *response {
	return &response{
		ID: x.id("resp_"), Object: "response", CreatedAt: x.entry.Arrived.Unix(), Model: x.cfg.Model,
		Status: "in_progress", Output: []outputItem{},
	}
}

func finishedResponse(x *exchange) *response {
	r := newResponse(x)
	r.Status, r.Metrics = "completed", x.lastTimes().Metrics
	if x.finish == "length" {
		r.Status, r.Incomplete = "incomplete", &incomplete{"max_output_tokens"}
	}
	r.Output = []outputItem{newItem(x, r.Status, []outputText{{"output_text", x.text()}})}
	if x.fault.Kind != FaultNoUsage {
		in, out := x.entry.PromptTokens, x.entry.OutputTokens
		r.Usage = &responseUsage{in, out, in + out, x.cachedDetails()}
	}
	return r
}
