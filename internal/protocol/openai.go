package protocol

import (
	"bytes"
	"net/http"

	"github.com/go-faster/jx"
)

// This file holds what OpenAI's routes share, with the fields that engines add to all of them.

var acceptEvents = http.Header{"Accept": {"text/event-stream"}}

var openAIEndings = map[string]Ending{
	"stop": Stopped, "tool_calls": Stopped, "eos_token": Stopped, "length": Capped, "incomplete": Capped,
	"completed": StoppedOrCapped, // some engines call a response that was cut completed
	"abort":     Aborted, "error": Aborted, "failed": Aborted, "cancelled": Aborted,
}

// A shape reads a frame, and reports whether the frame was of that shape.
type shape func(f *Frame, data []byte) (matched bool, err error)

// openAIDecoder reads a frame in the route's own shape, or else in the other one, since a gateway may
// pass on the frames of a route that it translated the request to.
func openAIDecoder(own, other shape) func(*Frame, []byte, []byte) error {
	return func(f *Frame, event, data []byte) error {
		if string(data) == "[DONE]" {
			f.Last = true
			return nil
		}
		matched, err := own(f, data)
		if err == nil && !matched {
			f.Clear()
			_, err = other(f, data)
		}
		if err != nil {
			if len(event) > 0 && string(event) != "message" && !bytes.HasPrefix(event, responsePrefix) {
				return ErrNotAFrame
			}
			return err
		}
		f.Failed = f.Failed || string(f.kind) == "error"
		f.Running = max(f.Running, f.usage.Output)
		if len(f.FinishReason) > 0 {
			f.Ending = openAIEndings[string(f.FinishReason)]
		}
		if !f.Failed && (f.usage.Input > 0 || f.usage.Output > 0) { // Ollama sends zeros ahead of the real usage
			f.total = f.usage
		}
		return nil
	}
}

// openAIField reads a field at the top of a frame of any shape.
func (f *Frame) openAIField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		return appendString(d, &f.ID)
	case "type":
		return setString(d, &f.kind)
	case "usage":
		return fields(d, f.usageField)
	case "error":
		return f.errorValue(d)
	case "object": // an error that is not nested says so here, and has its kind as its type
		raw, err := d.Raw()
		f.Failed = f.Failed || string(bytes.TrimSpace(raw)) == `"error"`
		return err
	case "timings":
		if err := d.Capture(func(d *jx.Decoder) error { return fields(d, f.timingsField) }); err != nil {
			return err
		}
		return keepObject(d, &f.Times.Timings)
	case "metrics":
		return keepObject(d, &f.Times.Metrics)
	case "nvext": // its other fields may hold the answer's tokens
		return oneField(d, "timing", func(d *jx.Decoder) error { return keepObject(d, &f.Times.NVExt) })
	case "prompt_progress":
		if len(f.Times.Progress) == 0 {
			return keepObject(d, &f.Times.Progress)
		}
	}
	return d.Skip()
}

// errorValue takes anything but null, false and an empty string or object for an error.
func (f *Frame) errorValue(d *jx.Decoder) error {
	raw, err := d.Raw()
	switch string(bytes.TrimSpace(raw)) {
	case "null", "false", `""`, "{}":
	default:
		f.Failed = true
	}
	return err
}

func (f *Frame) usageField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "prompt_tokens", "input_tokens":
		return count(d, &f.usage.Input)
	case "completion_tokens", "output_tokens":
		return count(d, &f.usage.Output)
	case "prompt_tokens_details", "input_tokens_details", "completion_tokens_details", "output_tokens_details":
		return fields(d, f.detailField)
	}
	return f.detailField(d, key)
}

func (f *Frame) detailField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "cached_tokens", "prompt_cache_hit_tokens":
		return count(d, &f.usage.Cached)
	case "reasoning_tokens":
		return count(d, &f.usage.Reasoning)
	}
	return d.Skip()
}

func (f *Frame) timingsField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "predicted_n":
		return count(d, &f.Running)
	case "cache_n":
		before := f.cacheN
		err := count(d, &f.cacheN)
		f.cacheN = max(f.cacheN, before)
		return err
	}
	return d.Skip()
}

// keepObject copies an object over to. It skips any other value.
func keepObject(d *jx.Decoder, to *[]byte) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	raw, err := d.Raw()
	if err == nil && len(raw) <= MaxTimingBytes {
		*to = append((*to)[:0], raw...)
	}
	return err
}
