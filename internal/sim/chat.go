package sim

import (
	"cmp"
	"strings"
)

// completion is a chunk or a whole reply of the chat and completions routes.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
	replyTimes
}

type choice struct {
	Index        int          `json:"index"`
	Delta        *chatMessage `json:"delta,omitempty"`
	Message      *chatMessage `json:"message,omitempty"`
	Text         *string      `json:"text,omitempty"`
	FinishReason *string      `json:"finish_reason"`
}

type chatMessage struct {
	Role    string     `json:"role,omitempty"`
	Content string     `json:"content"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
}

type usage struct {
	PromptTokens     int            `json:"prompt_tokens"`
	CompletionTokens int            `json:"completion_tokens"`
	TotalTokens      int            `json:"total_tokens"`
	Details          *cachedDetails `json:"prompt_tokens_details,omitempty"`
}

// choicesRoute is the chat route, or else the completions route, whose choices have a text in place of a message.
type choicesRoute struct{ chat bool }

func (rt choicesRoute) fields() []string {
	const shared = "max_tokens n stop seed frequency_penalty presence_penalty logit_bias logprobs "
	if !rt.chat {
		return strings.Fields(shared + "prompt best_of echo suffix")
	}
	return strings.Fields(shared + "messages max_completion_tokens top_logprobs response_format tools tool_choice " +
		"parallel_tool_calls reasoning_effort metadata store service_tier prompt_cache_key")
}

func (rt choicesRoute) prompt(c *Config, req *request) ([]uint32, *int, *refusal) {
	if !rt.chat {
		ids, f := plainPrompt(req.Prompt)
		return ids, cmp.Or(req.MaxTokens, new(16)), f // the API's own default
	}
	ids, f := c.offeredPrompt(req, req.Messages, "messages")
	return ids, cmp.Or(req.MaxCompletionTokens, req.MaxTokens), f
}

func (rt choicesRoute) begin(x *exchange) {
	if rt.chat {
		rt.send(x, choice{Delta: &chatMessage{Role: "assistant"}})
	}
}

func (rt choicesRoute) delta(x *exchange, text string) { rt.send(x, rt.choice(x, text, nil)) }

// end puts the finish reason on the last token's chunk, as vLLM does.
func (rt choicesRoute) end(x *exchange, text string) {
	rt.send(x, rt.choice(x, text, &x.finish))
	last := rt.wrap(x, []choice{}, x.req.StreamOptions.IncludeUsage, true)
	last.replyTimes = x.lastTimes()
	if last.Usage != nil || last.replyTimes != (replyTimes{}) {
		x.frame("", last)
	}
	x.write([]byte(doneFrame))
}

const doneFrame = "data: [DONE]\n\n"

func (choicesRoute) fail(x *exchange, f *refusal) {
	x.frame("", errorBody{f})
	x.write([]byte(doneFrame))
}

func (rt choicesRoute) whole(x *exchange) any {
	return rt.wrap(x, []choice{rt.choice(x, x.text(), &x.finish)}, true, true)
}

func (rt choicesRoute) choice(x *exchange, text string, finish *string) choice {
	switch {
	case !rt.chat:
		return choice{Text: &text, FinishReason: finish}
	case x.call != "":
		return rt.callChoice(x, text, finish)
	case x.streaming:
		return choice{Delta: &chatMessage{Content: text}, FinishReason: finish}
	}
	return choice{Message: &chatMessage{Role: "assistant", Content: text}, FinishReason: finish}
}

func (choicesRoute) callChoice(x *exchange, text string, finish *string) choice {
	call := toolCall{Function: x.callPiece(text)}
	if call.Function.Name != "" {
		call.ID, call.Type = x.id("call_"), "function"
	}
	if finish != nil && *finish == "stop" {
		finish = new("tool_calls")
	}
	if x.streaming {
		return choice{Delta: &chatMessage{Calls: []toolCall{call}}, FinishReason: finish}
	}
	return choice{Message: &chatMessage{Role: "assistant", Calls: []toolCall{call}}, FinishReason: finish}
}

func (rt choicesRoute) send(x *exchange, c choice) {
	options := x.req.StreamOptions
	x.frame("", rt.wrap(x, []choice{c}, options.IncludeUsage && options.Continuous, false))
}

// wrap gives the token counts so far if counts is set, and the cached count
// too if the reply is over.
func (rt choicesRoute) wrap(x *exchange, choices []choice, counts, over bool) completion {
	prefix, object := "cmpl-", "text_completion"
	if rt.chat {
		prefix, object = "chatcmpl-", "chat.completion"
		if x.streaming {
			object = "chat.completion.chunk"
		}
	}
	c := completion{ID: x.id(prefix), Object: object, Created: x.entry.Arrived.Unix(), Model: x.cfg.Model, Choices: choices}
	if counts && x.fault.Kind != FaultNoUsage {
		in, out := x.entry.PromptTokens, x.entry.OutputTokens
		c.Usage = &usage{PromptTokens: in, CompletionTokens: out, TotalTokens: in + out}
		if over {
			c.Usage.Details = x.cachedDetails()
		}
	}
	return c
}
