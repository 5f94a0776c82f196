package recorder

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/protocol"
)

// version is that of the rows. A reader refuses a later one.
const version = 1

// A row is one request, as a line of the file. Its times are in milliseconds.
type row struct {
	Version int `json:"assay_record"`
	// Timestamp counts from the start of the recording.
	Timestamp float64 `json:"timestamp"`
	Duration  float64 `json:"duration"`

	Session string `json:"session_id,omitempty"`
	// Turn numbers a session's rows from 0. A later one began Delay after the turns After and Awaits had ended.
	Turn   int      `json:"turn,omitempty"`
	Agent  int      `json:"agent,omitempty"`
	After  *int     `json:"after,omitempty"`
	Awaits []int    `json:"awaits,omitempty"`
	Delay  *float64 `json:"delay,omitempty"`

	API     string  `json:"api"`
	Model   string  `json:"model,omitempty"`
	Stream  bool    `json:"stream"`
	Status  int     `json:"status,omitempty"`
	Outcome outcome `json:"outcome"`
	Tools   int     `json:"tool_count,omitempty"`
	Batch   int     `json:"batch,omitempty"`

	Input  int  `json:"input_length,omitempty"`
	Output int  `json:"output_length,omitempty"`
	Cached *int `json:"cached_tokens,omitempty"`
	// Carried is the length of the answer of After, where the prompt is that turn's, its answer, and then more.
	Carried int `json:"carried_length,omitempty"`
	// Estimated names the lengths that the server did not give.
	Estimated []string `json:"estimated,omitempty"`
	// Lost counts the requests since the row before that have no row.
	Lost int `json:"lost,omitempty"`

	BlockSize int             `json:"block_size,omitempty"`
	Blocks    []uint64        `json:"hash_ids,omitempty"`
	Body      json.RawMessage `json:"body,omitempty"`
	Answer    string          `json:"response_text,omitempty"`
}

// An outcome is how an exchange ended.
type outcome string

const (
	answered   outcome = "ok"
	calledTool outcome = "tool-call"
	hungUp     outcome = "hung-up"
	failed     outcome = "failed"
)

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e3 }

// secretNames remembers which headers are named as secrets, since finding that out is slow.
type secretNames map[string]bool

func (s secretNames) has(name string) bool {
	const most, longest = 1024, 100
	named, known := s[name]
	if !known {
		named = secret.Named(name)
	}
	if len(s) < most && len(name) <= longest {
		s[name] = named
	}
	return named
}

// secretsOf returns the keys that came with a request, which its text could repeat.
func (s secretNames) secretsOf(header http.Header, query string) *secret.Set {
	const shortestKey = len("Bearer ") + 8 // A placeholder such as "none" is a word that prompts have too.
	set := new(secret.Set)
	set.AddQuery(query)
	for name, values := range header {
		for _, value := range values {
			if s.has(name) && (len(value) >= shortestKey || len(value) >= 8 && name != "Authorization") {
				set.AddHeader(name, value)
			}
		}
	}
	return set
}

// readByModels are the fields in which a name such as "password" is a part of the prompt.
var readByModels = slices.Concat(protocol.PromptFields(),
	[]string{"system", "instructions", "tools", "functions", "tool_choice", "response_format", "output_config", "text", "query", "documents", "texts", "stop"})

// withoutSecrets returns a body less the credentials in its own fields and in the set, or nil if that is no longer JSON.
func withoutSecrets(body []byte, set *secret.Set, redact func(string) string) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return nil
	}
	settings := maps.Clone(fields)
	maps.DeleteFunc(settings, func(name string, _ json.RawMessage) bool { return slices.Contains(readByModels, name) })
	_ = json.Unmarshal(set.MaskJSON(appendJSON(nil, settings)), &fields) // It lays them over those that they came from.
	if text := []byte(redact(set.Redact(string(appendJSON(nil, fields))))); json.Valid(text) {
		return text
	}
	return nil
}
