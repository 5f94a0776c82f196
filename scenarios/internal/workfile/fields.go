package workfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// field is a meaning that a column or a JSON key can have, whatever the format calls it.
type field int

const (
	fTime field = iota
	fInputTokens
	fOutputTokens
	fBlocks
	fSession
	fDelay
	fPrompt
	fInstruction
	fInput
	fSystem
	fRole
	fMessages
	fConversation
	fTurns
	fBody
	fURL
	fExtra
	fExpected
	fReference
	fImage
	fAudio
	fVideo
	fParent // marks Qwen's traces
	fResult // marks the output of a simulator or a batch job
	numFields
)

// alias is one name of a field.
type alias struct {
	name   string
	field  field
	rank   int           // among a field's names, the lowest present is used
	unit   time.Duration // that the name states
	format string        // that the name belongs to
}

var fieldNames = [numFields]string{
	fTime:         "timestamp arrived_at created_time arrival_time arrival arrival_timestamp time_offset start_time request_time datetime time ts created_at",
	fInputTokens:  "input_length input_tokens ContextTokens request_tokens num_prefill_tokens prompt_tokens prompt_len prompt_length input_len num_input_tokens prefill_tokens isl",
	fOutputTokens: "output_length output_tokens GeneratedTokens response_tokens num_decode_tokens completion_tokens output_len num_output_tokens decode_tokens osl max_completion_tokens max_output_tokens max_tokens max_new_tokens",
	fBlocks:       "hash_ids block_ids",
	fSession:      "session_id",
	fDelay:        "delay",
	fPrompt:       "prompt text_input text texts prompts user_prompt prompt_text input_text question query",
	fInstruction:  "instruction",
	fInput:        "input",
	fSystem:       "system system_prompt instructions",
	fRole:         "role",
	fMessages:     "messages",
	fConversation: "conversations conversation",
	fTurns:        "turns",
	fBody:         "body",
	fURL:          "url",
	fExtra:        "extra extra_body",
	fExpected:     "expected expected_output expected_answer answer",
	fReference:    "reference response completion output",
	fImage:        "image images image_url",
	fAudio:        "audio audios",
	fVideo:        "video videos",
	fParent:       "parent_chat_id",
	fResult:       "terminal_status terminal_time_ms request_e2e_time prefill_e2e_time mean_ttft_ms completed_requests",
}

var (
	nameFormats = map[string]string{
		"ContextTokens": "azure", "request_tokens": "burstgpt", "num_prefill_tokens": "vidur", "parent_chat_id": "qwen",
		"text_input": "aiperf", "text": "aiperf", "texts": "aiperf", "turns": "aiperf",
	}
	nameUnits = map[string]time.Duration{"arrived_at": time.Second, "created_time": time.Millisecond}
	unitNames = map[time.Duration]string{time.Second: "s", time.Millisecond: "ms", time.Microsecond: "us", time.Nanosecond: "ns"}
	unitWords = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
		"ms": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
		"us": time.Microsecond, "μs": time.Microsecond, "microseconds": time.Microsecond,
		"ns": time.Nanosecond, "nanoseconds": time.Nanosecond,
	}
)

// aliases holds every name, both as listed and folded.
var aliases = func() map[string]*alias {
	m := map[string]*alias{}
	for f, names := range fieldNames {
		for rank, name := range strings.Fields(names) {
			a := alias{name, field(f), rank, nameUnits[name], nameFormats[name]}
			m[name], m[fold(name)] = &a, &a
			switch a.field {
			case fTime, fDelay:
				m[fold(name)+"utc"] = &a
				for word, unit := range unitWords {
					m[fold(name)+word] = &alias{name + "_" + word, a.field, rank, unit, ""}
				}
			case fInputTokens, fOutputTokens:
				m[fold(name)+"tokens"] = &a
			}
		}
	}
	// These are plurals, not seconds.
	m["timestamps"], m["times"], m["arrivals"], m["delays"] = m["timestamp"], m["time"], m["arrival"], m["delay"]
	m["arrivaltimes"], m["starttimes"], m["requesttimes"] = m["arrival_time"], m["start_time"], m["request_time"]
	return m
}()

// fold drops from a name all that spellings differ in: case, width, spaces and punctuation.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// lookup returns what a column or key means, or nil.
func lookup(name []byte) *alias {
	if a := aliases[string(name)]; a != nil || len(name) > 64 {
		return a
	}
	return aliases[fold(string(name))]
}

// cell is a field's value in one record: text, or a JSON array or object.
type cell struct {
	b      []byte
	name   *alias // nil where the record lacks the field
	nested bool
}

// values is a record's fields, still as the file spells them.
type values struct {
	cell [numFields]cell
	// object is the whole record, where it is JSON.
	object []byte
}

func (v *values) has(f field) bool { return v.cell[f].name != nil }

func (v *values) hasAny(fields ...field) bool { return slices.ContainsFunc(fields, v.has) }

func (v *values) hasText() bool {
	return v.hasAny(fPrompt, fInstruction, fInput, fMessages, fConversation, fTurns)
}

// set stores a cell unless a preferred name for its field is present.
func (v *values) set(c cell) error {
	old := &v.cell[c.name.field]
	switch {
	case old.name == nil || c.name.rank < old.name.rank:
		*old = c
	case c.name.rank == old.name.rank && string(c.b) != string(old.b):
		return fmt.Errorf("%s is given twice; keep one", c.name.name)
	}
	return nil
}

const wantColumns = "a trace needs input_tokens and output_tokens, and timestamp for timed replay; a dataset needs prompt or messages"

var errResults = errors.New("this file holds the results of a simulator or a benchmark, not requests; give the trace that was its input")
