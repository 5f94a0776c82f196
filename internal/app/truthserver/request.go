package truthserver

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A request has been read to its end.
type request struct {
	method, path, id string
	body             []byte
	arrived          int64
}

type requestBody struct {
	Prompt              wordCount
	Input               []wordCount
	Encoding            string `json:"encoding_format"`
	Messages            []struct{ Content wordCount }
	Stream              bool
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
}

// A wordCount is the length of a text, of a list of token ids, or of a list of parts with text.
type wordCount int

func (n *wordCount) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"': // Counting spaces is near enough, and keeps a long prompt from holding other streams up.
		*n = wordCount(bytes.Count(data, []byte(" ")) + 1)
	case '{':
		var part struct{ Text wordCount }
		err := json.Unmarshal(data, &part)
		*n = part.Text
		return err
	case '[':
		var parts []wordCount
		err := json.Unmarshal(data, &parts)
		for _, part := range parts {
			*n += part
		}
		return err
	default:
		*n = 1
	}
	return nil
}

func (b requestBody) words() int {
	n := b.Prompt
	for _, input := range b.Input {
		n += input
	}
	for _, m := range b.Messages {
		n += m.Content
	}
	return int(n)
}

const mostTokens = 100

func (b requestBody) answerTokens() int {
	if n := max(b.MaxTokens, b.MaxCompletionTokens); n > 0 {
		return min(n, mostTokens)
	}
	return mostTokens
}

func (b requestBody) usage() string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":0}}`,
		b.words(), b.answerTokens(), b.words()+b.answerTokens())
}
