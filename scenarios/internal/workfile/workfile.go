// Package workfile reads users' workload files: traces of lengths and times, and datasets of
// prompts. It recognises a file by its content, never by its name, and holds one row in memory at
// a time. docs/workloads.md describes the formats.
package workfile

import (
	"encoding/json"
	"time"

	"github.com/assay/assay/internal/base/textfile"
)

// Options settle what a file does not state. The zero value settles everything from the data, and
// Open then fails, naming the flag, where the data cannot. A value that contradicts the data is an error.
type Options struct {
	// TimeUnit is the unit of times written as bare numbers (--time-unit).
	TimeUnit time.Duration
	// BlockSize is the number of tokens that one block id stands for (--block-size).
	BlockSize int
	// Encoding names that of a file with no byte-order mark (--encoding). Empty means UTF-8.
	Encoding string
	// IgnoreTimes reads the file as a dataset: file order, no arrival times, so no time unit is
	// needed. Delays between the turns of a session are kept.
	IgnoreTimes bool
	// Ignore lists, with commas between, the columns or keys that are not to be read (--ignore-columns).
	Ignore string
	// MediaRoot is a folder, besides the file's own, from which its images and audio may be read (--media-root).
	MediaRoot string
	// NoImages and NoAudio skip the rows that have those, for a route that takes none.
	NoImages, NoAudio bool
	// InputsAPI is the run's API if that embeds or ranks. A row with a list of texts is then a request to it.
	InputsAPI string
	// OneAPI says that the run's API was chosen, so that requests of another kind are skipped.
	OneAPI bool
	// apart skips the requests of another kind than the run's, in a file that has several.
	apart bool
}

// File describes a workload file in which every row has been checked. It holds nothing open.
type File struct {
	Path string
	// Format is a short name for people, such as "mooncake" or "sharegpt".
	Format string
	// SHA256 is the hash of the file's bytes.
	SHA256 string
	// ContentSHA256 is the hash of the rows as All yields them, less their line numbers. It is the
	// same for every spelling of one workload.
	ContentSHA256 string
	// These hash what that leaves out, since not every phase uses it: each
	// turn's CapOnly, Recorded and Estimated, its Model, and its API.
	LengthsSHA256, ModelsSHA256, APIsSHA256 string
	// Notes say what became of the keys. Show them to the user.
	Notes Notes
	Contents
	// Timed says that every row has an arrival time.
	Timed bool
	// Agents says that the file is a trace of agents, whose load is a number of sessions at once.
	Agents bool
	// BlockSize is the number of tokens per entry of Turn.Blocks; 0 if no turn has any.
	BlockSize int
	// Undecoded counts the lines with bytes that did not decode. Show it to the user.
	Undecoded textfile.Undecoded
	// API is the route that a batch file's bodies were written for, and so the one that their Extra fields
	// suit; otherwise empty. In a file that is Mixed, each turn goes to its own, and this is the commonest that generates.
	API   string
	Mixed bool

	source   source
	settings settings
}

// Contents sums up a file's rows.
type Contents struct {
	// Rows counts sessions, and is never zero.
	Rows int64
	// Each of these says that some row has it: Messages, OutputTokens, several turns, or a Delay.
	HasText, HasOutputLengths, HasSessions, HasDelays bool
	// Requests counts turns. The others count those that have a Recorded or an Estimated length, that have
	// only a cap, that have Tokens, and that have a temperature, or one above 0.
	Requests, Recorded, Estimated, Capped, TokenPrompts, Temperatures, Sampled int64
	// Delays counts those with a Delay, and MessageFields those with a message that has an Extra.
	Delays, MessageFields int64
	// WithMedia counts those with an image or audio.
	WithMedia int64
	// Carried counts those that hold an earlier answer.
	Carried int64
	// Models counts turns by their Model, and Grammars by the field of Extra that holds the answer to one.
	Models, Grammars Counts
	// APIs counts them by their API, and Uses by their API and Model with a space between.
	APIs, Uses Counts
	// Skipped counts, by reason, the records that are no part of the rows. Show it to the user.
	Skipped map[string]int
}

// Row is one session: a request, or several of which each waits for earlier ones.
type Row struct {
	// Line is where the row starts in the file, from 1. In a folder it tells the file too: see File.Place.
	Line int
	// At is the time since the first arrival; 0 unless the file is Timed.
	At time.Duration
	// Turns is never empty.
	Turns []Turn
}

// Turn is one request. It has Messages or InputTokens, and may have both.
type Turn struct {
	// Messages is what this turn adds to the conversation; nil where only lengths are known.
	Messages []Message
	// Media follows the text of the last question, whether that is given or only its length.
	Media []Media
	// Batch is the number of texts to embed or rank, where only their length is known: each has InputTokens.
	// Texts that are known are Messages with record.InputRole, after any with record.QueryRole.
	Batch int
	// Raw marks a completions prompt: one message, to which no chat template belongs.
	Raw bool
	// InputTokens and OutputTokens are 0 where the file does not say.
	InputTokens, OutputTokens int
	// CapOnly says that OutputTokens is the most that the request allowed. Recorded is then, or without
	// OutputTokens, the tokens that its answer had, and Estimated what the text of the answer suggests.
	CapOnly             bool
	Recorded, Estimated int
	// Tokens is the prompt, where it was given as token ids. InputTokens and Blocks then describe it.
	Tokens []int
	// Model is the one that the request names, if any.
	Model string
	// API is the route that the request was made for, if the file says.
	API string
	// Blocks has an id for each File.BlockSize tokens of the prompt; the last block may be partial,
	// or have no id. Turns share a prefix as far as their leading ids are equal.
	Blocks []uint64
	// Delay is the wait after the previous turn, and any that this one awaits, have ended; 0 on a first turn.
	Delay time.Duration
	// Whole says that a later turn gives its whole prompt, not an addition to the history. It is
	// false on a first turn, where the two are the same.
	Whole bool
	// Link places a later turn in a graph. Nil means that it follows the turn listed before it, as the same
	// agent. The history that a turn adds to is that of its After, so a sub-agent's first turn, a compacted
	// one and one that follows the session's start are Whole, and a fork's is not.
	Link *Link
	// Carried, on a Whole turn, says that the prompt is that of its After, so many tokens of the answer to that,
	// and then more. The server's own answer is to stand in that place.
	Carried int
	// Reference is the answer that the file recorded.
	Reference string
	// Expected is the answer that the file calls right.
	Expected string
	// Extra is a JSON object of further request fields, such as tools, or nil. It never has the
	// model, the prompt, stream, stream_options or a length cap.
	Extra json.RawMessage

	packed *stretch // in place of Blocks
}

// Message is a chat message.
type Message struct {
	Role, Content string
	// Extra is a JSON object of the message's further fields (name, tool_calls, tool_call_id), or nil.
	Extra json.RawMessage
	Media []Media
}

// The limits, which docs/workloads.md states.
const (
	maxRecord  = 32 << 20  // bytes in a line or a JSON record
	maxSession = 256 << 20 // bytes in all the prompts of a session
	maxDepth   = 32        // of sub-agents
	maxLinks   = 1_000_000 // by which a file's sessions start others
	maxTokens  = 20_000_000
	maxTurns   = 10_000
	maxSpan    = 5 * 365 * 24 * time.Hour
	maxDelay   = 7 * 24 * time.Hour
)
