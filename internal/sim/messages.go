package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// messagesRoute is Anthropic's. As there, only what a mark covers is cached, and no length can be forced.
type messagesRoute struct{}

func (messagesRoute) fields() []string {
	return strings.Fields("messages system max_tokens stop_sequences top_k tools tool_choice output_config thinking metadata cache_control service_tier")
}

type block struct {
	Type         string                 `json:"type"`
	Text         *string                `json:"text,omitempty"`
	ID           string                 `json:"id,omitempty"`
	Name         string                 `json:"name,omitempty"`
	Input        json.RawMessage        `json:"input,omitempty"`
	ToolUseID    string                 `json:"tool_use_id,omitempty"`
	Content      content                `json:"content,omitempty"`
	CacheControl *struct{}              `json:"cache_control,omitempty"`
	Source       *struct{ Data string } `json:"source,omitempty"`
}

// blocks are a message's content, given as a string or as a list.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(b))
}

type blockMessage struct {
	Role    string
	Content blocks
}

func (messagesRoute) prompt(c *Config, req *request) ([]uint32, *int, *refusal) {
	var body struct {
		System       blocks
		Messages     []blockMessage
		CacheControl *struct{} `json:"cache_control"`
	}
	switch err := json.Unmarshal(req.body, &body); {
	case err != nil:
		return nil, nil, refuse(http.StatusBadRequest, "messages", "The body is not a valid request: %v", err)
	case req.MaxTokens == nil:
		return nil, nil, refuse(http.StatusBadRequest, "max_tokens", "max_tokens: Field required")
	case slices.ContainsFunc(body.Messages, func(m blockMessage) bool { return m.Role != "user" && m.Role != "assistant" }):
		return nil, nil, refuse(http.StatusBadRequest, "messages", "A message's role must be user or assistant; system is a field of the body.")
	}
	if body.System != nil {
		body.Messages = slices.Insert(body.Messages, 0, blockMessage{"system", body.System})
	}
	all, marked, f := asChat(body.Messages)
	if f != nil {
		return nil, nil, f
	}
	if body.CacheControl != nil {
		marked = all
	}
	const afterText = 4 // the tokens that close a message and open the answer
	req.IgnoreEOS, req.MinTokens, req.cacheable = false, 0, new(0)
	if marked != nil {
		*req.cacheable = len(applyTemplate(c.Preamble, req.withTools(marked))) - afterText
	}
	ids, f := c.offeredPrompt(req, all, "messages")
	return ids, req.MaxTokens, f
}

// asChat returns the messages with one for each tool result, and the same up to the last mark.
func asChat(given []blockMessage) (all, marked []message, _ *refusal) {
	const mostMarks = 4
	marks, calls := 0, map[string]bool{}
	for _, m := range given {
		for i, b := range m.Content {
			switch {
			case b.Type == "tool_result" && !calls[b.ToolUseID]:
				return nil, nil, refuse(http.StatusBadRequest, "messages", "The tool_result for %q follows no tool_use with that id.", b.ToolUseID)
			case b.Type == "tool_result":
				all = append(all, message{Role: "tool"})
			case i == 0 || m.Content[i-1].Type == "tool_result":
				all = append(all, message{Role: m.Role})
			}
			calls[b.ID] = b.ID != ""
			all[len(all)-1].Content += content(*cmp.Or(b.Text, new(""))+b.Name+compact(b.Input)) + b.Content
			if last := &all[len(all)-1]; b.Source != nil {
				item, _, err := mediaPart{Source: *b.Source}.item()
				if err != nil {
					return nil, nil, refuse(http.StatusBadRequest, "messages", "An image cannot be read: %v", err)
				}
				last.media = append(last.media, item)
			}
			if b.CacheControl != nil {
				marks, marked = marks+1, slices.Clone(all)
			}
		}
	}
	if marks > mostMarks {
		return nil, nil, refuse(http.StatusBadRequest, "messages", "At most %d blocks may have cache_control, not %d.", mostMarks, marks)
	}
	return all, marked, nil
}

type messageReply struct {
	ID         string        `json:"id"`
	Type       string        `json:"type"`
	Role       string        `json:"role"`
	Model      string        `json:"model"`
	Content    []block       `json:"content"`
	StopReason *string       `json:"stop_reason"`
	Usage      *messageUsage `json:"usage,omitempty"`
}

type messageUsage struct {
	Input   *int `json:"input_tokens,omitempty"`
	Read    *int `json:"cache_read_input_tokens,omitempty"`
	Written *int `json:"cache_creation_input_tokens,omitempty"`
	Output  int  `json:"output_tokens"`
}

type messageEvent struct {
	Type    string        `json:"type"`
	Message *messageReply `json:"message,omitempty"`
	Index   *int          `json:"index,omitempty"`
	Block   *block        `json:"content_block,omitempty"`
	Delta   *messageDelta `json:"delta,omitempty"`
	Usage   *messageUsage `json:"usage,omitempty"`
	Error   *refusal      `json:"error,omitempty"`
}

type messageDelta struct {
	Type        string `json:"type,omitempty"`
	Text        string `json:"text,omitempty"`
	PartialJSON string `json:"partial_json,omitempty"`
	StopReason  string `json:"stop_reason,omitempty"`
}

func (messagesRoute) send(x *exchange, e messageEvent) { x.frame(e.Type, e) }

func (rt messagesRoute) begin(x *exchange) {
	rt.send(x, messageEvent{Type: "message_start", Message: rt.reply(x)})
	if x.call == "" {
		rt.send(x, messageEvent{Type: "content_block_start", Index: new(0), Block: &block{Type: "text", Text: new("")}})
	}
	rt.send(x, messageEvent{Type: "ping"})
}

func (rt messagesRoute) delta(x *exchange, text string) {
	delta := messageDelta{Type: "text_delta", Text: text}
	if x.call != "" {
		piece := x.callPiece(text)
		if piece.Name != "" {
			rt.send(x, messageEvent{Type: "content_block_start", Index: new(0), Block: rt.toolUse(x, "{}")})
		}
		delta = messageDelta{Type: "input_json_delta", PartialJSON: piece.Arguments}
	}
	if delta.Text+delta.PartialJSON != "" {
		rt.send(x, messageEvent{Type: "content_block_delta", Index: new(0), Delta: &delta})
	}
}

func (rt messagesRoute) end(x *exchange, text string) {
	rt.delta(x, text)
	rt.send(x, messageEvent{Type: "content_block_stop", Index: new(0)})
	rt.send(x, messageEvent{Type: "message_delta", Delta: &messageDelta{StopReason: rt.stopReason(x)}, Usage: rt.usage(x)})
	rt.send(x, messageEvent{Type: "message_stop"})
}

func (rt messagesRoute) fail(x *exchange, f *refusal) {
	rt.send(x, messageEvent{Type: "error", Error: f})
}

func (rt messagesRoute) whole(x *exchange) any {
	r := rt.reply(x)
	r.StopReason, r.Content = new(rt.stopReason(x)), []block{{Type: "text", Text: new(x.text())}}
	if arguments := x.arguments(); x.call != "" && json.Valid([]byte(arguments)) {
		r.Content[0] = *rt.toolUse(x, arguments)
	} else if x.call != "" {
		r.Content[0] = *rt.toolUse(x, "{}")
	}
	return r
}

func (messagesRoute) toolUse(x *exchange, input string) *block {
	return &block{Type: "tool_use", ID: x.id("toolu_"), Name: x.call, Input: json.RawMessage(input)}
}

func (rt messagesRoute) reply(x *exchange) *messageReply {
	return &messageReply{ID: x.id("msg_"), Type: "message", Role: "assistant", Model: x.cfg.Model, Content: []block{}, Usage: rt.usage(x)}
}

func (messagesRoute) stopReason(x *exchange) string {
	switch {
	case x.finish == "length":
		return "max_tokens"
	case x.call != "":
		return "tool_use"
	}
	return "end_turn"
}

func (messagesRoute) usage(x *exchange) *messageUsage {
	if x.fault.Kind == FaultNoUsage {
		return nil
	}
	u := &messageUsage{Input: new(x.entry.PromptTokens), Output: x.entry.OutputTokens}
	if d := x.cachedDetails(); d != nil {
		u.Read, u.Written = &d.CachedTokens, new(0)
		if x.cfg.Cached != CachedZero && !x.cfg.NoCache {
			*u.Written = max(len(x.cacheable(x.prompt))/x.cfg.BlockTokens*x.cfg.BlockTokens-*u.Read, 0)
		}
		*u.Input -= *u.Read + *u.Written
	}
	return u
}

// cacheable returns as much of a text's tokens as the request lets the engine cache.
func (x *exchange) cacheable(tokens []uint32) []uint32 {
	if n := x.req.cacheable; n != nil {
		return tokens[:min(*n, len(tokens))]
	}
	return tokens
}
