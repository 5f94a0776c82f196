package stream

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/go-faster/jx"
)

// absent stands for a count that a frame does not give.
const absent = -1

type usage struct{ input, output, cached, reasoning int }

var noUsage = usage{absent, absent, absent, absent}

// A frame is what one event says. It is recognised by its shape, not by the route that was asked,
// and its slices are reused for the next frame.
type frame struct {
	id, finish, kind []byte
	// content, reasoning and tool hold the frame's deltas; delta is that of a Responses event.
	content, reasoning, tool, delta []byte
	// literal is the last string of content as it stands in the event, if it has no escapes.
	literal []byte
	usage   usage
	// tokenIDs, predicted and cacheN are the extensions that count tokens frame by frame.
	tokenIDs, predicted, cacheN int
	failed, summary, last       bool

	server           serverTimes
	decoder, escaped jx.Decoder
}

var errTrailingData = errors.New("more follows the JSON value")

func (f *frame) decode(data []byte) error {
	f.id, f.finish, f.kind = f.id[:0], f.finish[:0], f.kind[:0]
	f.content, f.reasoning, f.tool, f.delta = f.content[:0], f.reasoning[:0], f.tool[:0], f.delta[:0]
	f.usage, f.tokenIDs, f.predicted, f.cacheN = noUsage, absent, absent, absent
	f.failed, f.summary, f.last, f.literal = false, false, false, nil
	f.decoder.ResetBytes(data)
	if err := f.decoder.ObjBytes(f.topField); err != nil {
		return err
	}
	if !errors.Is(f.decoder.Skip(), io.EOF) {
		return errTrailingData
	}
	f.applyKind()
	return nil
}

func (f *frame) topField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		return appendString(d, &f.id)
	case "choices":
		return elements(d, func(d *jx.Decoder) error { return fields(d, f.choiceField) })
	case "usage":
		return fields(d, f.usageField)
	case "timings":
		return f.timingsValue(d)
	case "metrics":
		return f.server.metricsValue(d)
	case "nvext":
		return fields(d, f.server.nvextField)
	case "prompt_progress":
		return f.server.progressValue(d)
	case "type":
		f.kind = f.kind[:0]
		return appendString(d, &f.kind)
	case "object": // in a flat error, the type is the kind of error
		raw, err := d.Raw()
		f.failed = f.failed || string(bytes.TrimSpace(raw)) == `"error"`
		return err
	case "delta":
		return appendString(d, &f.delta)
	case "response":
		return fields(d, f.responseField)
	case "error":
		return f.errorValue(d)
	}
	return d.Skip()
}

// errorValue takes anything but null, false and an empty string or object for an error.
func (f *frame) errorValue(d *jx.Decoder) error {
	raw, err := d.Raw()
	switch string(bytes.TrimSpace(raw)) {
	case "null", "false", `""`, "{}":
	default:
		f.failed = true
	}
	return err
}

func (f *frame) choiceField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "delta":
		return fields(d, f.deltaField)
	case "text":
		return f.contentValue(d)
	case "finish_reason":
		f.finish = f.finish[:0]
		return appendString(d, &f.finish)
	case "token_ids":
		return elements(d, func(d *jx.Decoder) error {
			f.tokenIDs = max(f.tokenIDs, 0) + 1
			return d.Skip()
		})
	case "error":
		return f.errorValue(d)
	}
	return d.Skip()
}

func (f *frame) deltaField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "content", "refusal":
		if d.Next() == jx.Array {
			return d.Arr(func(d *jx.Decoder) error { return fields(d, f.partField) })
		}
		return f.contentValue(d)
	case "reasoning", "reasoning_content":
		if len(f.reasoning) > 0 { // some servers send the same text under both names
			return d.Skip()
		}
		return appendString(d, &f.reasoning)
	case "tool_calls":
		return elements(d, func(d *jx.Decoder) error { return fields(d, f.toolField) })
	case "function_call":
		return fields(d, f.functionField)
	}
	return d.Skip()
}

func (f *frame) contentValue(d *jx.Decoder) error {
	if d.Next() != jx.String {
		return d.Skip()
	}
	raw, err := d.Raw()
	if err != nil {
		return err
	}
	if inner := raw[bytes.IndexByte(raw, '"')+1 : len(raw)-1]; bytes.IndexByte(inner, '\\') < 0 {
		f.content, f.literal = append(f.content, inner...), inner
		return nil
	}
	f.escaped.ResetBytes(raw)
	f.literal = nil
	return appendString(&f.escaped, &f.content)
}

func (f *frame) partField(d *jx.Decoder, key []byte) error {
	if string(key) == "text" {
		return f.contentValue(d)
	}
	return d.Skip()
}

func (f *frame) toolField(d *jx.Decoder, key []byte) error {
	if string(key) == "function" {
		return fields(d, f.functionField)
	}
	return d.Skip()
}

func (f *frame) functionField(d *jx.Decoder, key []byte) error {
	if string(key) == "name" || string(key) == "arguments" {
		return appendString(d, &f.tool)
	}
	return d.Skip()
}

func (f *frame) usageField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "prompt_tokens", "input_tokens":
		return count(d, &f.usage.input)
	case "completion_tokens", "output_tokens":
		return count(d, &f.usage.output)
	case "prompt_tokens_details", "input_tokens_details", "completion_tokens_details", "output_tokens_details":
		return fields(d, f.detailField)
	}
	return f.detailField(d, key)
}

func (f *frame) detailField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "cached_tokens", "prompt_cache_hit_tokens":
		return count(d, &f.usage.cached)
	case "reasoning_tokens":
		return count(d, &f.usage.reasoning)
	}
	return d.Skip()
}

func (f *frame) timingsField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "predicted_n":
		return count(d, &f.predicted)
	case "cache_n":
		return count(d, &f.cacheN)
	}
	return d.Skip()
}

func (f *frame) responseField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		f.id = f.id[:0]
		return appendString(d, &f.id)
	case "status":
		f.finish = f.finish[:0]
		return appendString(d, &f.finish)
	case "metrics":
		return f.server.metricsValue(d)
	case "usage":
		return fields(d, f.usageField)
	case "error":
		return f.errorValue(d)
	}
	return d.Skip()
}

// applyKind reads a Responses event by its type, which may come after the fields that it explains.
func (f *frame) applyKind() {
	kind, isResponses := bytes.CutPrefix(f.kind, []byte("response."))
	if !isResponses {
		f.failed = f.failed || string(kind) == "error"
		return
	}
	switch string(kind) {
	case "completed", "incomplete":
		f.last = true
		if len(f.finish) == 0 {
			f.finish = append(f.finish, kind...)
		}
		return
	case "failed", "error", "cancelled":
		f.failed = true
	case "output_text.delta", "refusal.delta":
		f.content = append(f.content, f.delta...)
	case "reasoning_summary_text.delta":
		f.summary = true
		fallthrough
	case "reasoning_text.delta", "reasoning.delta":
		f.reasoning = append(f.reasoning, f.delta...)
	case "function_call_arguments.delta", "custom_tool_call_input.delta", "mcp_call_arguments.delta":
		f.tool = append(f.tool, f.delta...)
	}
	f.finish = f.finish[:0] // "in_progress" is a status, and no finish
}

// The readers below skip a value of another type, such as null.

func fields(d *jx.Decoder, field func(*jx.Decoder, []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(field)
}

func elements(d *jx.Decoder, element func(*jx.Decoder) error) error {
	if d.Next() != jx.Array {
		return d.Skip()
	}
	return d.Arr(element)
}

func appendString(d *jx.Decoder, to *[]byte) (err error) {
	if d.Next() != jx.String {
		return d.Skip()
	}
	*to, err = d.StrAppend(*to)
	return err
}

func count(d *jx.Decoder, to *int) error {
	if d.Next() != jx.Number {
		return d.Skip()
	}
	n, err := d.Float64()
	if err == nil && n >= 0 && n <= math.MaxInt32 {
		*to = int(n)
	}
	return err
}
