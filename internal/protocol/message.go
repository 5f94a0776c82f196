package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/assay/assay/internal/protocol/provider"
)

// ErrorText returns the server's message in an error's body, or else the body.
func ErrorText(body []byte) string {
	return cmp.Or(ErrorMessage(body), string(bytes.TrimSpace(body)))
}

// ErrorMessage finds the server's own words in an error of any of the shapes in use, or returns "".
func ErrorMessage(body []byte) string { return findMessage(body, 5) }

func findMessage(value []byte, depth int) string {
	var (
		text   string
		list   []json.RawMessage
		object map[string]json.RawMessage
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		return text
	case depth == 0:
		return ""
	case json.Unmarshal(value, &list) == nil && len(list) > 0:
		return findMessage(list[0], depth-1)
	case json.Unmarshal(value, &object) != nil:
		return ""
	}
	for name, inner := range object {
		if lower := strings.ToLower(name); object[lower] == nil {
			object[lower] = inner
		}
	}
	places := []string{"message", "error", "detail", "response", "choices"}
	for _, h := range provider.All() {
		places = append(places, h.Envelopes...)
	}
	for _, name := range places {
		if text := findMessage(object[name], depth-1); text != "" {
			return text + findCause(object, depth-1)
		}
	}
	return ""
}

// findCause returns, after a colon, what an error says went wrong behind a gateway. That may be an error in turn.
func findCause(failure map[string]json.RawMessage, depth int) string {
	for _, h := range provider.All() {
		if len(h.Cause) == 0 {
			continue
		}
		value := failure[h.Cause[0]]
		for _, name := range h.Cause[1:] {
			var inner map[string]json.RawMessage
			_ = json.Unmarshal(value, &inner) // what is no object has no such field
			value = inner[name]
		}
		if text := findMessage(value, depth); text != "" {
			return ": " + cmp.Or(findMessage([]byte(text), depth), text)
		}
	}
	return ""
}
