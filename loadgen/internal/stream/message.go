package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// ErrorMessage finds the server's own words in an error body of any of the shapes in use. Failing
// that, it returns the body.
func ErrorMessage(body []byte) string {
	return cmp.Or(findMessage(body, 3), string(bytes.TrimSpace(body)))
}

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
