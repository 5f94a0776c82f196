package workfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
	sent "github.com/assay/assay/loadgen/record"
)

// This file reads the bodies that assay record --keep-text stores.

// recordedText leaves a turn to its lengths where its body cannot be sent, since a recording cannot be corrected.
func (b *builder) recordedText(t *Turn, route *protocol.Protocol, body cell) {
	var fields object
	written := *t
	err := body.unmarshal(&fields, "a request")
	if err == nil {
		err = b.recordedFields(&written, route, fields)
	}
	if err == nil {
		*t = written
		return
	}
	why, known := errors.AsType[skipError](err)
	if !known {
		why = "a form that Assay does not send"
	}
	b.note(Altered, "the body has "+string(why)+", so synthetic text of its length stands in")
}

func (b *builder) recordedFields(t *Turn, route *protocol.Protocol, fields object) (err error) {
	fields.pull("model")
	if route.Batch > 0 {
		t.Batch, t.InputTokens = 0, 0
		return b.inputsBody(t, t.API, fields, "body")
	}
	if t.Messages, err = b.recordedMessages(fields, route); err != nil {
		return err
	}
	fields.pull("stream")
	fields.pull(protocol.CapFields()...)
	b.dropOwn(fields, "body")
	t.Raw = route.RawPrompt
	t.Extra, err = fields.canonical()
	return err
}

// recordedMessages takes the prompt out of a body.
func (b *builder) recordedMessages(fields object, route *protocol.Protocol) ([]Message, error) {
	if fields["previous_response_id"] != nil || fields["conversation"] != nil {
		return nil, skipError("a history that the server held")
	}
	var items []object
	if system := fields.pull("system", "instructions"); system != nil {
		items = append(items, object{"role": "system", "content": withoutBilling(system)})
	}
	switch prompt := fields.pull(route.PromptField).(type) {
	case string:
		items = append(items, object{"role": "user", "content": prompt})
	case []any:
		for _, item := range prompt {
			message, _ := item.(map[string]any)
			if route.API == sent.Responses && message["type"] == "reasoning" {
				b.note(Altered, "earlier reasoning is left out")
				continue
			}
			items = append(items, asMessage(message))
		}
	}
	messages, err := b.agentMessages(items, "body")
	if err == nil && messages == nil {
		err = skipEmpty
	}
	return messages, err
}

// withoutBilling drops the block that Claude Code changes in each request, and that servers keep from the model.
func withoutBilling(system any) any {
	parts, ok := system.([]any)
	if !ok {
		return system
	}
	return slices.DeleteFunc(parts, func(part any) bool {
		fields, _ := part.(map[string]any)
		text, _ := fields["text"].(string)
		return strings.HasPrefix(text, "x-anthropic-billing-header")
	})
}

// asMessage gives the Responses route's calls and their results the form that they have in chat.
func asMessage(item object) object {
	switch item.pull("type") {
	case "function_call":
		call := map[string]any{"id": item["call_id"], "name": item["name"], "arguments": item["arguments"]}
		return object{"role": "assistant", "tool_calls": []any{call}}
	case "function_call_output":
		return object{"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
	}
	return item
}
