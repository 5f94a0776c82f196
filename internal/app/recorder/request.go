package recorder

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
)

// A request is what a body of any API asks.
type request struct {
	Model   string `json:"model"`
	Stream  bool   `json:"stream"`
	Answers int    `json:"n"`
	// Previous names a reply whose history the server holds, and puts before this prompt.
	Previous string `json:"previous_response_id"`
	Salt     string `json:"cache_salt"`

	Tools        []any `json:"tools"`
	Functions    []any `json:"functions"`
	System       any   `json:"system"`
	Instructions any   `json:"instructions"`
	Messages     []any `json:"messages"`
	Input        any   `json:"input"`
	Prompt       any   `json:"prompt"`
	Query        any   `json:"query"`
	Documents    []any `json:"documents"`
	Texts        []any `json:"texts"`
}

// generates tells the routes that write an answer from those for embeddings and scores.
func generates(route *protocol.Protocol) bool { return route.Batch == 0 }

// A message is a part of a prompt, reduced to what a model reads of it, however the API and the client spell it.
type message struct {
	role string
	text []byte
}

const assistant = "assistant"

// prompt returns the messages in the order in which a prefix cache meets them.
func (r *request) prompt() (messages []message) {
	add := func(role string, text []byte) {
		if len(text) > 0 {
			messages = append(messages, message{role, text})
		}
	}
	if r.Previous == "" {
		for _, tool := range slices.Concat(r.Tools, r.Functions) {
			fields, _ := tool.(map[string]any)
			delete(fields, "cache_control")
			add("tool", appendJSON(nil, tool))
		}
		add("system", appendText(appendText(nil, r.System), r.Instructions))
	}
	items, _ := r.Input.([]any)
	for _, item := range slices.Concat(r.Messages, items) {
		add(roleOf(item), appendText(nil, item))
	}
	if items == nil {
		add("user", appendText(nil, r.Input))
	}
	add("user", appendText(nil, []any{r.Prompt, r.Query, r.Documents, r.Texts}))
	return messages
}

// batch returns the number of texts in a request for embeddings or scores.
func (r *request) batch() int {
	if items, _ := r.Input.([]any); len(items) > 0 {
		if _, isToken := items[0].(float64); !isToken {
			return len(items)
		}
	}
	return max(1, len(r.Documents)+len(r.Texts))
}

// roleOf also knows the items of the Responses API, which have a type in place of a role.
func roleOf(item any) string {
	fields, _ := item.(map[string]any)
	if role, ok := fields["role"].(string); ok {
		return role
	}
	if kind, _ := fields["type"].(string); kind == "reasoning" || strings.HasSuffix(kind, "_call") {
		return assistant
	}
	return "user"
}

// unread are the fields that no model reads, or that a client moves from one request to the next.
var unread = []string{"cache_control", "id", "call_id", "tool_call_id", "tool_use_id", "status", "signature", "encrypted_content", "index"}

// billingLine starts a system block that Claude Code changes in each request, and that servers remove.
const billingLine = "x-anthropic-billing-header"

// appendText adds the texts in a JSON value. A text thus equals a list of one part that holds it.
func appendText(text []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		if strings.HasPrefix(v, billingLine) {
			_, v, _ = strings.Cut(v, "\n")
		}
		return append(text, v...)
	case float64: // a token's id, in as many bytes as a token usually has
		id := uint32(v)
		return append(text, byte(id), byte(id>>8), byte(id>>16), byte(id>>24))
	case []any:
		for _, item := range v {
			text = appendText(text, item)
		}
	case map[string]any:
		return appendPart(text, v)
	}
	return text
}

func appendPart(text []byte, part map[string]any) []byte {
	for _, name := range unread {
		delete(part, name)
	}
	if kind, _ := part["type"].(string); isMedia(kind) {
		return appendMedia(text, part)
	}
	for _, name := range slices.Sorted(maps.Keys(part)) {
		switch name {
		case "role", "type":
		case "input": // a tool's arguments, whose names are the user's own
			text = appendJSON(text, part[name])
		default:
			text = appendText(text, part[name])
		}
	}
	return text
}

func appendJSON(text []byte, value any) []byte {
	out := bytes.NewBuffer(text)
	e := json.NewEncoder(out)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // It was just decoded.
	return out.Bytes()
}

func isMedia(kind string) bool {
	return slices.ContainsFunc([]string{"image", "audio", "video", "file", "document"}, func(word string) bool {
		return slices.Contains(strings.Split(kind, "_"), word)
	}) && !strings.Contains(kind, "_call")
}

// appendMedia adds a stand-in of about 500 tokens, since the bytes of an image say nothing of its length.
func appendMedia(text []byte, part map[string]any) []byte {
	name := fmt.Appendf(nil, "%016x", maphash.Bytes(seed, appendJSON(nil, part)))
	return append(text, bytes.Repeat(name, 128)...)
}
