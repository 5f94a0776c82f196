// Package record holds the plain types that flow through Assay: what to send, and the record of
// what became of it. Stored times are integer microseconds, so that sums over them come out the
// same on every CPU.
package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
)

// API names a kind of request, with its route and its reply.
type API string

// The routes of an OpenAI-compatible server.
const (
	Chat        API = "chat"
	Completions API = "completions"
	Responses   API = "responses"
	Embeddings  API = "embeddings"
	Rerank      API = "rerank"
	// Transcriptions turns speech into text.
	Transcriptions API = "transcriptions"
)

// Messages is Anthropic's route.
const Messages API = "messages"

// Purpose says why a request is sent. Only Measure enters a latency figure.
type Purpose string

// The purposes of a request.
const (
	Measure Purpose = "measure"
	Trial   Purpose = "trial"   // checks that the server answers, or times one request alone
	Sizing  Purpose = "sizing"  // learns how the server counts a prompt
	Warmup  Purpose = "warmup"  // precedes the measured requests
	Prime   Purpose = "prime"   // puts a prompt into the server's cache
	Control Purpose = "control" // shows what a cache miss or hit looks like on this server
	Evict   Purpose = "evict"   // pushes primed prompts out
	Tail    Purpose = "tail"    // holds the load until the last measured request ends
	// SetAside is what becomes of a request in work that was interrupted, and then done again.
	SetAside Purpose = "set-aside"
)

// On the embeddings and rerank routes, a message with InputRole is one text to embed or to rank, and one
// with QueryRole is what they are ranked for. A prompt without the former is one input.
const (
	InputRole = "input"
	QueryRole = "query"
)

// A Message is one turn of a prompt.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// Extra is a JSON object of further members, such as name, tool_calls and tool_call_id. The chat route
	// sends them all. Responses and Messages send the calls and their results, in their own forms.
	Extra json.RawMessage `json:"-"`
	// Media holds its images and audio, in their order.
	Media []Media `json:"-"`
	// CacheMarks are the rising places in Content, in bytes, up to which other requests have the same
	// prompt. Only Messages sends them.
	CacheMarks []int `json:"-"`
}

// MarshalJSON gives the message as the chat route takes it, with the members of Extra beside the others.
func (m Message) MarshalJSON() ([]byte, error) {
	type plain Message
	object, err := json.Marshal(plain(m))
	if err != nil || len(m.Extra) == 0 {
		return object, err
	}
	var extra bytes.Buffer
	if json.Compact(&extra, m.Extra) != nil || extra.Bytes()[0] != '{' {
		return nil, errors.New("a message's Extra is not a JSON object")
	}
	if extra.String() == "{}" {
		return object, nil
	}
	object[len(object)-1] = ','
	return append(object, extra.Bytes()[1:]...), nil
}

// Flatten returns messages as the one prompt that the completions route takes.
func Flatten(messages []Message) string {
	parts := make([]string, len(messages))
	for i, m := range messages {
		parts[i] = m.Content
	}
	return strings.Join(parts, "\n\n")
}

// A Request is one prompt, apart from any route or engine.
type Request struct {
	// ID is set by the client that sends the request, to the value of X-Request-Id.
	ID string
	// Model and API, if set, are asked in place of the client's.
	Model    string
	API      API
	Messages []Message
	// Tokens is a prompt of token ids, in place of Messages. Only the completions route takes one.
	Tokens []int
	// InputTokens is the length that the prompt was sized to, template included; 0 if unknown.
	InputTokens int
	// OutputTokens caps the answer. Unless NaturalStop is set, the server is asked to reach it.
	OutputTokens int
	NaturalStop  bool
	// Unstreamed asks for the reply in one piece, whatever the client's other requests do.
	Unstreamed bool
	// ReusableTokens counts the leading tokens that the plan has sent before, which a prefix cache
	// could serve.
	ReusableTokens int
	// CarriedTokens counts those of the server's last answer, which follow them. A cache may hold these too.
	CarriedTokens int
	// Extra is a JSON object of further body fields.
	Extra json.RawMessage
	// Delay is the think time before the request, from the end of its user's previous one.
	Delay time.Duration
	// The client hangs up on purpose after this many token-bearing chunks, or this long after
	// sending, whichever comes first. Zero means never.
	CancelAfterChunks int
	CancelAfter       time.Duration
	// Tags name the groups that the report shows apart, such as an entry of a mix.
	Tags []string
	// Keep, if set, has the answer's text recorded.
	Keep *Answer
}

// RouteTag is the tag of a request in a phase whose requests go to several APIs.
func RouteTag(api API) string { return "route " + string(api) }

// URLTag is the tag of the requests that went to one of a target's URLs, counted from 1.
func URLTag(place int) string { return "url " + strconv.Itoa(place) }

// A Session is what one user sends: usually one request, or the turns of a conversation.
type Session struct {
	ID int64
	// Key tells sessions apart for a router. One that primes a prompt has the Key of those that send it. The default is ID.
	Key uint64
	// Seq is the first request's place in the plan. Later turns take the places after it.
	Seq   int64
	Round int
	// Purpose is Measure if empty.
	Purpose Purpose
	// At is the planned start where arrivals are scheduled. A lead-in has negative times.
	At    time.Duration
	First Request
	// Turns is the number of requests; 0 means 1. Next makes each one after the first from the
	// previous turn's record and answer. A turn that does not succeed ends the session.
	Turns int
	Next  func(last *Record, answer string) Request
	// Links, if set, makes the session a graph, and has an entry for each of its Turns. Make then stands in for
	// Next: it is called at most once for each turn but the first, from many goroutines, with the record and the
	// answer of the turn's After, or with nil and "". A turn that does not succeed ends only those that follow it.
	Links []Link
	Make  func(turn int, last *Record, answer string) Request
}

// An Answer is the text of a reply, kept for comparison with other replies to the same prompt.
type Answer struct {
	// Prompt identifies the prompt: equal values mean equal text.
	Prompt   string `json:"prompt"`
	Expected string `json:"expected,omitempty"`
	Text     string `json:"text"`
	// Results is nil on a route that generates.
	Results *Results `json:"results,omitempty"`
}

// Results are what a request to embed or to rank gave.
type Results struct {
	// Vectors holds the first inputs' embeddings, each as base64 of little-endian float32.
	Vectors []string `json:"vectors,omitempty"`
	// Scores holds a reranker's, in the order of the inputs. One that top_n left out has none.
	Scores []Score `json:"scores,omitempty"`
}

// A ToolCall is a call that an answer made. Its Arguments are as the model wrote them.
type ToolCall struct{ ID, Name, Arguments string }

// A Score is the relevance of one input to a query.
type Score struct {
	Index int     `json:"index"`
	Value float64 `json:"value"`
}
