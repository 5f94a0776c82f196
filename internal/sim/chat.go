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
	Index        int     `json:"index"`
	Delta        *speech `json:"delta,omitempty"`
	Message      *speech `json:"message,omitempty"`
	Text         *string `json:"text,omitempty"`
	FinishReason *string `json:"finish_reason"`
}

type speech struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

type usage struct {
	PromptTokens     int            `json:"prompt_tokens"`
	CompletionTokens int            `json:"completion_tokens"`
	TotalTokens      int            `json:"total_tokens"`
	Details          *cachedDetails `json:"prompt_tokens_details,omitempty"`
}

// envelope names the replies of one of the two routes.
type envelope struct{ idPrefix, object string }

var (
	chatChunk      = envelope{"chatcmpl-", "chat.completion.chunk"}
	chatWhole      = envelope{"chatcmpl-", "chat.completion"}
	textCompletion = envelope{"cmpl-", "text_completion"}
)

// wrap gives the token counts so far if counts is set, and the cached count
// too if the reply is over.
func (e envelope) wrap(x *exchange, choices []choice, counts, over bool) completion {
	c := completion{ID: x.id(e.idPrefix), Object: e.object, Created: x.entry.Arrived.Unix(), Model: x.cfg.Model, Choices: choices}
	if counts && x.fault.Kind != FaultNoUsage {
		in, out := x.entry.PromptTokens, x.entry.OutputTokens
		c.Usage = &usage{PromptTokens: in, CompletionTokens: out, TotalTokens: in + out}
		if over {
			c.Usage.Details = x.cachedDetails()
		}
	}
	return c
}

func (e envelope) send(x *exchange, c choice) {
	options := x.req.StreamOptions
	x.frame("", e.wrap(x, []choice{c}, options.IncludeUsage && options.Continuous, false))
}

// sendLast puts the finish reason on the last token's chunk, as vLLM does.
func (e envelope) sendLast(x *exchange, c choice) {
	c.FinishReason = &x.finish
	e.send(x, c)
	last := e.wrap(x, []choice{}, x.req.StreamOptions.IncludeUsage, true)
	if last.replyTimes = x.lastTimes(); last.Usage != nil || last.replyTimes != (replyTimes{}) {
		x.frame("", last)
	}
	x.write([]byte(doneFrame))
}

const doneFrame = "data: [DONE]\n\n"

func sendErrorFrame(x *exchange, f *refusal) {
	x.frame("", errorBody{f})
	x.write([]byte(doneFrame))
}

type chatRoute struct{}

func (chatRoute) fields() []string {
	return strings.Fields("messages max_tokens max_completion_tokens n stop seed frequency_penalty presence_penalty " +
		"logit_bias logprobs top_logprobs response_format tools tool_choice parallel_tool_calls reasoning_effort " +
		"metadata store service_tier prompt_cache_key")
}

func (chatRoute) prompt(c *Config, req *request) ([]uint32, *int, *refusal) {
	ids, f := c.chatPrompt(req.Messages, "messages")
	return ids, cmp.Or(req.MaxCompletionTokens, req.MaxTokens), f
}

func (chatRoute) begin(x *exchange) { chatChunk.send(x, choice{Delta: &speech{Role: "assistant"}}) }

func (chatRoute) delta(x *exchange, text string) {
	chatChunk.send(x, choice{Delta: &speech{Content: text}})
}

func (chatRoute) end(x *exchange, text string) {
	chatChunk.sendLast(x, choice{Delta: &speech{Content: text}})
}

func (chatRoute) fail(x *exchange, f *refusal) { sendErrorFrame(x, f) }

func (chatRoute) whole(x *exchange) any {
	c := choice{Message: &speech{Role: "assistant", Content: x.text()}, FinishReason: &x.finish}
	return chatWhole.wrap(x, []choice{c}, true, true)
}

type completionsRoute struct{}

func (completionsRoute) fields() []string {
	return strings.Fields("prompt max_tokens n stop seed frequency_penalty presence_penalty logit_bias logprobs best_of echo suffix")
}

func (completionsRoute) prompt(_ *Config, req *request) ([]uint32, *int, *refusal) {
	ids, f := plainPrompt(req.Prompt)
	return ids, cmp.Or(req.MaxTokens, new(16)), f // the API's own default
}

func (completionsRoute) begin(*exchange) {}

func (completionsRoute) delta(x *exchange, text string) { textCompletion.send(x, choice{Text: &text}) }

func (completionsRoute) end(x *exchange, text string) {
	textCompletion.sendLast(x, choice{Text: &text})
}

func (completionsRoute) fail(x *exchange, f *refusal) { sendErrorFrame(x, f) }

func (completionsRoute) whole(x *exchange) any {
	return textCompletion.wrap(x, []choice{{Text: new(x.text()), FinishReason: &x.finish}}, true, true)
}
