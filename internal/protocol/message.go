package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// ErrorText returns the server's message in an error's body, or else the body.
func ErrorText(body []byte) string {
	return cmp.Or(ErrorMessage(body), string(bytes.TrimSpace(body)))
}

// ErrorMessage finds the server's own words in an error of any of the shapes in use, or returns "".
func ErrorMessage(body []byte) string { return findMessage(body, 3) }

func findMessage(value []byte, depth int) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var object struct{ Error, Message, Detail, Response json.RawMessage }
	if depth == 0 || json.Unmarshal(value, &object) != nil {
		return ""
	}
	for _, inner := range []json.RawMessage{object.Message, object.Error, object.Detail, object.Response} {
		if text := findMessage(inner, depth-1); text != "" {
			return text
		}
	}
	return ""
}
