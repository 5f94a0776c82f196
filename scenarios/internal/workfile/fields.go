package workfile

import (
	"errors"
	"regexp"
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
	fCap      // the most that a request allowed
	fRecorded // the tokens that its answer had
	fUsage
	fTokens
	fBlocks
	fSession
	fDelay
	fPrompt
	fInstruction
	fInput
	fFallback // the prompt, where a record has no other
	fContext
	fChoices
	fSystem
	fRole
	fMessages
	fConversation
	fTurns
	fBody
	fURL
	fModel
	fExtra
	fRequest // any of the fields that are passed on to the server
	fExpected
	fReference
	fAnswer // a recorded answer that only sets a length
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
	added  bool          // the first release passed it over, so reading it may change a plan's digest
}

// fieldNames lists each field's names, the preferred first. A bar precedes the added ones.
var fieldNames = [numFields]string{
	fTime:         "timestamp arrived_at created_time arrival_time arrival arrival_timestamp time_offset start_time request_time datetime time ts created_at | relative_timestamp timestamp_start_unix_ms",
	fInputTokens:  "input_length input_tokens ContextTokens request_tokens num_prefill_tokens prompt_tokens prompt_len prompt_length input_len num_input_tokens prefill_tokens isl | prompt_tokens_count input_tokens_count usage.prompt_tokens usage.input_tokens",
	fOutputTokens: "output_length output_tokens GeneratedTokens response_tokens num_decode_tokens completion_tokens output_len num_output_tokens decode_tokens osl",
	fCap:          "max_completion_tokens max_output_tokens max_tokens max_new_tokens | n_predict",
	fRecorded:     "| output_tokens_count completion_tokens_count usage.completion_tokens usage.output_tokens expected_output_len output_token_ids",
	fUsage:        "| usage",
	fTokens:       "| prompt_token_ids input_token_ids input_ids prompt_ids token_ids",
	fBlocks:       "hash_ids block_ids",
	fSession:      "session_id",
	fDelay:        "delay",
	fPrompt:       "prompt text_input text texts prompts user_prompt prompt_text input_text question query",
	fInstruction:  "instruction",
	fInput:        "input",
	fFallback:     "| content problem change_request user_input inputs questions turn",
	fContext:      "| context contexts retrieved_contexts passage passages document documents article",
	fChoices:      "| choices options",
	fSystem:       "system system_prompt instructions | prefix",
	fRole:         "role",
	fMessages:     "messages | chat_messages",
	fConversation: "conversations conversation",
	fTurns:        "turns",
	fBody:         "body | payload request request_body",
	fURL:          "url",
	fModel:        "| lora_name adapter model model_name",
	fExtra:        "extra extra_body",
	fExpected:     "expected expected_output expected_answer answer",
	fReference:    "reference response completion output",
	fAnswer:       "| response_body response_text generated_text solution canonical_solution highlights summary",
	fImage:        "image images image_url | image_path image_paths image_file",
	fAudio:        "audio audios | audio_path audio_filepath audio_file audio_url",
	fVideo:        "video videos",
	fParent:       "parent_chat_id",
	fResult:       "terminal_status terminal_time_ms request_e2e_time prefill_e2e_time mean_ttft_ms completed_requests",
}

var (
	nameFormats = map[string]string{
		"ContextTokens": "azure", "request_tokens": "burstgpt", "num_prefill_tokens": "vidur", "parent_chat_id": "qwen",
		"text_input": "aiperf", "text": "aiperf", "texts": "aiperf", "turns": "aiperf", "payload": "aiperf",
	}
	nameUnits = map[string]time.Duration{
		"arrived_at": time.Second, "created_time": time.Millisecond,
		"relative_timestamp": time.Second, "timestamp_start_unix_ms": time.Millisecond,
	}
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
		addNames(m, field(f), names)
	}
	for _, names := range [...]string{numberFields, switchFields, otherFields} {
		addNames(m, fRequest, names)
	}
	// These are plurals, not seconds.
	m["timestamps"], m["times"], m["arrivals"], m["delays"] = m["timestamp"], m["time"], m["arrival"], m["delay"]
	m["arrivaltimes"], m["starttimes"], m["requesttimes"] = m["arrival_time"], m["start_time"], m["request_time"]
	return m
}()

func addNames(m map[string]*alias, f field, names string) {
	added := false
	for rank, name := range strings.Fields(names) {
		if name == "|" {
			added = true
			continue
		}
		a := alias{name, f, rank, nameUnits[name], nameFormats[name], added}
		m[name], m[fold(name)] = &a, &a
		switch f {
		case fTime, fDelay:
			m[fold(name)+"utc"] = &a
			for word, unit := range unitWords {
				m[fold(name)+word] = &alias{name + "_" + word, f, rank, unit, "", added}
			}
			m[fold(name)+inSeconds] = &alias{name + "_s", f, rank, time.Second, "", true}
		case fInputTokens, fOutputTokens, fCap:
			m[fold(name)+"tokens"] = &a
		}
	}
}

// inSeconds ends the entry for a name whose last s stands apart. No folded name has it.
const inSeconds = " s"

var lastS = regexp.MustCompile(`([^\pL\d][sS]|\p{Ll}S)[^\pL\d]*$`)

// fold drops from a name all that spellings differ in: case, width, spaces and punctuation.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// foldEach folds the names in a list with commas between.
func foldEach(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = fold(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// lookup returns what a column or key means, or nil.
func lookup(name []byte) *alias {
	if a := aliases[string(name)]; a != nil || len(name) > 64 {
		return a
	}
	folded := fold(string(name))
	a := aliases[folded]
	if stem, ok := strings.CutSuffix(folded, "s"); ok && a != nil && a.unit == 0 && aliases[stem+inSeconds] != nil && lastS.Match(name) {
		return aliases[stem+inSeconds]
	}
	return a
}

const wantColumns = "a trace needs input_tokens and output_tokens, and timestamp for timed replay; a dataset needs prompt or messages"

var errResults = errors.New("this file holds the results of a simulator or a benchmark, not requests; give the trace that was its input")
