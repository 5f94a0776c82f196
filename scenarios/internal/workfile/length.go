package workfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Length returns the length of the turn's answer, or 0, and whether that is only a cap. The length of a
// recorded answer's text counts only if byText is set.
func (t *Turn) Length(byText bool) (tokens int, capOnly bool) {
	switch {
	case t.Recorded > 0:
		return t.Recorded, false
	case t.Estimated > 0 && byText:
		return t.Estimated, false
	}
	return t.OutputTokens, t.CapOnly
}

// estimate returns about how many tokens a text has. It asks no server, so that all get the same requests.
func estimate(text string) int {
	words := 0
	for range strings.FieldsSeq(text) {
		words++
	}
	if words == 0 {
		return 0
	}
	return min(max(words, (len(text)+3)/4), maxTokens)
}

// statedLength reads the length or the cap that a request gives for its answer.
func (b *builder) statedLength(t *Turn, v *values) (err error) {
	limit, capErr := b.tokens(v.cell[fCap])
	switch {
	case v.has(fOutputTokens):
		t.OutputTokens, err = b.tokens(v.take(fOutputTokens))
		v.cell[fCap].taken = capErr == nil && limit >= t.OutputTokens
	case v.has(fCap) && !errors.Is(capErr, errNegative): // llama.cpp takes -1 for no cap.
		v.take(fCap)
		t.OutputTokens, t.CapOnly, err = limit, true, capErr
	default:
		return nil
	}
	if err == nil && t.OutputTokens == 0 {
		return skipNoOutput
	}
	return err
}

// recordedLength reads how long the answer was, unless the turn states a length: from a count, from a
// reply's usage, or else from its text. answer is the text of a last assistant message.
func (b *builder) recordedLength(t *Turn, v *values, answer string) error {
	if t.OutputTokens > 0 && !t.CapOnly {
		return nil
	}
	count, err := b.recordedCount(v)
	if err != nil {
		return err
	}
	for _, f := range [...]field{fReference, fAnswer} {
		if count == nil && answer == "" && v.has(f) && !failed(v) {
			count, answer = readReply(v.cell[f])
			v.cell[f].taken = count != nil || answer != ""
		}
	}
	switch {
	case count == nil:
		t.Estimated = estimate(answer)
	case *count <= 0:
		b.note(Corrected, "rows whose recorded answer has no tokens are left out")
		return skipNoOutput
	default:
		t.Recorded = *count
		if n := answersAsked(t); n > 1 {
			t.Recorded = (*count + n - 1) / n
			b.note(Altered, "one of n answers is asked for, with its share of the recorded tokens")
		}
	}
	if t.CapOnly && (max(t.Recorded, t.Estimated) >= t.OutputTokens || forcesItself(t)) {
		t.Recorded, t.Estimated, t.CapOnly = 0, 0, false // The answer ran into its cap.
	}
	return nil
}

// failed reports a logged request whose response is an error's text, not an answer.
func failed(v *values) bool {
	return slices.ContainsFunc([]string{"status", "status_code", "statusCode", "http_status", "response_status"}, func(key string) bool {
		c := v.other(key)
		return c != nil && failureStatus.Match(c.b)
	})
}

var failureStatus = regexp.MustCompile(`(?i)^([45]\d\d(\.0)?|error|failure|failed)$`)

// answersAsked returns a request's n, or 0. A reply's usage counts all of its answers.
func answersAsked(t *Turn) int {
	if !bytes.Contains(t.Extra, []byte(`"n"`)) {
		return 0
	}
	var asks struct{ N uint16 }
	decodeLoosely(t.Extra, &asks)
	return int(asks.N)
}

// answerText returns all that the model wrote in a message, its calls of tools included.
func answerText(m Message) string {
	if m.Extra == nil {
		return m.Content
	}
	var text strings.Builder
	written := reply{Text: m.Content}
	decodeLoosely(m.Extra, &written)
	written.read(&text)
	return text.String()
}

func (b *builder) recordedCount(v *values) (*int, error) {
	for _, f := range [...]field{fOutputTokens, fRecorded} {
		switch c := v.cell[f]; {
		case c.name == nil:
		case c.opens("["):
			ids, err := tokenIDs(v.take(f))
			return new(len(ids)), err
		default:
			n, err := b.tokens(v.take(f))
			return &n, err
		}
	}
	u := usageOf(v)
	v.cell[fUsage].taken = u.output() != nil
	return u.output(), nil
}

// forcesItself reports whether a request asks the engine to reach its cap.
func forcesItself(t *Turn) bool {
	var asks struct {
		IgnoreEOS bool    `json:"ignore_eos"`
		MinTokens float64 `json:"min_tokens"`
	}
	return t.Extra != nil && decodeLoosely(t.Extra, &asks) && (asks.IgnoreEOS || asks.MinTokens >= float64(t.OutputTokens))
}

// decodeLoosely fills the fields that have the expected type, and reports whether the text is JSON.
func decodeLoosely(text []byte, into any) bool {
	err := json.Unmarshal(text, into)
	_, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || wrongType
}

// usage has its counts as they are written, since some logs quote their numbers.
type usage struct {
	Prompt     json.RawMessage `json:"prompt_tokens"`
	Input      json.RawMessage `json:"input_tokens"`
	Completion json.RawMessage `json:"completion_tokens"`
	Output     json.RawMessage `json:"output_tokens"`
	// Anthropic's input_tokens leaves these out, unlike anyone's prompt_tokens.
	CacheRead    json.RawMessage `json:"cache_read_input_tokens"`
	CacheWritten json.RawMessage `json:"cache_creation_input_tokens"`
}

func usageOf(v *values) usage {
	if !v.has(fUsage) {
		return usage{}
	}
	var u usage
	decodeLoosely(v.cell[fUsage].b, &u)
	return u
}

func (u usage) input() (sum int) {
	if n := countOf(u.Prompt); n != nil {
		return *n
	}
	for _, part := range [...]json.RawMessage{u.Input, u.CacheRead, u.CacheWritten} {
		if n := countOf(part); n != nil {
			sum += *n
		}
	}
	return min(sum, maxTokens)
}

func (u usage) output() *int { return cmp.Or(countOf(u.Completion), countOf(u.Output)) }

// countOf returns nil for what is no count of tokens.
func countOf(value json.RawMessage) *int {
	if value == nil {
		return nil
	}
	d, err := exactNumber(strings.Trim(string(value), `" `))
	if err != nil || d.billionths != 0 || d.whole > maxTokens {
		return nil
	}
	return new(int(d.whole))
}

// reply is what a logged reply, or one frame of it, says of its answer.
type reply struct {
	Usage usage
	// Body holds the reply in a batch job's output, and Response in the last frame of the Responses route.
	Body, Response  *reply
	Choices, Output []reply
	Message, Delta  *reply
	Content, Error  any
	Text            string
	Reasoning       string `json:"reasoning_content"`
	Calls           []struct {
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (r *reply) read(text *strings.Builder) (count *int) {
	if r == nil {
		return nil
	}
	text.WriteString(r.Reasoning + r.Text)
	if content, err := contentText(r.Content); err == nil {
		text.WriteString(content)
	}
	for _, call := range r.Calls {
		text.WriteString(call.Function.Name + call.Function.Arguments)
	}
	count = cmp.Or(r.Usage.output(), r.Body.read(text), r.Response.read(text), r.Message.read(text), r.Delta.read(text))
	for i := range r.Output {
		r.Output[i].read(text)
	}
	if len(r.Choices) > 0 {
		r.Choices[0].read(text)
	}
	return count
}

// readReply returns the output tokens that a logged reply states, and its text. A reply is plain text, a
// JSON object, a list of frames, or a stream as it came. A bare number could as well be a length, and is neither.
func readReply(c cell) (count *int, answer string) {
	var frames []reply
	switch {
	case c.opens("{"):
		frames = make([]reply, 1)
		decodeLoosely(c.b, &frames[0])
	case c.opens("[{"):
		decodeLoosely(c.b, &frames)
	case bytes.HasPrefix(c.b, []byte("data:")), bytes.HasPrefix(c.b, []byte("event:")):
		for line := range bytes.Lines(c.b) {
			var frame reply
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && decodeLoosely(data, &frame) {
				frames = append(frames, frame)
			}
		}
	}
	var text strings.Builder
	for i := range frames {
		count = cmp.Or(frames[i].read(&text), count)
	}
	isReply := count != nil || slices.ContainsFunc(frames, func(r reply) bool { return r.Choices != nil || r.Error != nil }) // An answer may be JSON too.
	if isReply || c.nested || isFigure(c.b) {
		return count, text.String()
	}
	return nil, string(c.b)
}
