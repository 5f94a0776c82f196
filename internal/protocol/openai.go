package protocol

import (
	"bytes"
	"net/http"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol/provider"
)

// This file holds what OpenAI's routes share, with the fields that engines add to all of them.

var acceptEvents = http.Header{"Accept": {"text/event-stream"}}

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
			f.findEnding()
		}
		if !f.Failed {
			f.keepUsage()
		}
		return nil
	}
}

// findEnding prefers the reason from behind a gateway where that tells of a fault, which gateways call a stop.
// It also prefers the cause of an incomplete response to that status, unless the cause is the length cap.
func (f *Frame) findEnding() {
	f.Ending = provider.EndingOf(string(f.FinishReason))
	behind := provider.EndingOf(string(f.behind))
	unknownCause := string(f.FinishReason) == "incomplete" && len(f.behind) > 0 && behind == 0
	if f.Ending == provider.Unfinished {
		f.FinishReason, f.Ending = f.FinishReason[:0], 0
	} else if behind == provider.Aborted || behind == provider.Filtered || unknownCause {
		f.FinishReason, f.Ending = append(f.FinishReason[:0], f.behind...), behind
	}
}

// openAIField reads a field at the top of a frame of any shape.
func (f *Frame) openAIField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "id":
		return appendString(d, &f.ID)
	case "type":
		return setString(d, &f.kind)
	case "usage", "error":
		return f.outcomeField(d, key)
	case "object": // an error that is not nested says so here, and has its kind as its type
		raw, err := d.Raw()
		f.Failed = f.Failed || string(bytes.TrimSpace(raw)) == `"error"`
		return err
	case "timings":
		if err := d.Capture(func(d *jx.Decoder) error { return fields(d, f.timingsField) }); err != nil {
			return err
		}
		return f.keepTimes(d, &f.Times.Timings)
	case "metrics":
		return f.keepTimes(d, &f.Times.Metrics)
	case "nvext": // its other fields may hold the answer's tokens
		return oneField(d, "timing", func(d *jx.Decoder) error { return f.keepTimes(d, &f.Times.NVExt) })
	case "prompt_progress":
		if len(f.Times.Progress) == 0 {
			return f.keepTimes(d, &f.Times.Progress)
		}
	}
	if provider.IsEnvelope(key) {
		return fields(d, f.outcomeField)
	}
	return d.Skip()
}

// outcomeField reads usage or an error, which some providers put elsewhere than at the top of the frame.
func (f *Frame) outcomeField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "usage":
		return fields(d, f.usageField)
	case "error":
		return f.errorValue(d)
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

func (f *Frame) timingsField(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "predicted_n":
		return count(d, &f.Running)
	case "cache_n":
		return countUp(d, &f.cacheN)
	}
	return d.Skip()
}

// keepTimes copies an object over to. It skips any other value.
func (f *Frame) keepTimes(d *jx.Decoder, to *[]byte) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	raw, err := d.Raw()
	if err == nil && len(raw) <= MaxTimingBytes {
		*to, f.Timed = append((*to)[:0], raw...), true
	}
	return err
}
