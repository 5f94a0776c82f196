// Package scenarios decides what to send and when. [Load] turns a scenario into a seeded [Plan],
// [Plan.Bind] ties the plan to one server, and each phase's [Workload] then yields its sessions
// lazily. The package does no networking: a token counter is handed in.
//
// Apart from its nonce, every measured request is a function of the seed, the phase and its place
// in the phase, so two servers get the same requests at the same times. docs/scenarios.md has the rules.
package scenarios

import (
	"encoding/json"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// An Override sets one key of a scenario from outside its file. Key is a dotted path such as
// "arrival.concurrency", Value is written as in the file, and Source, such as "--concurrency",
// names the override in errors.
type Override = struct{ Key, Value, Source string }

// A Plan is a checked scenario with its sweeps expanded. It is the same for any server.
type Plan struct {
	Name, Description string
	// Digest is the hex SHA-256 of what decides the measured requests.
	Digest string
	// API is empty if neither the scenario nor a batch file chooses one.
	API record.API
	// Unstreamed asks for every reply in one piece.
	Unstreamed  bool
	Temperature float64
	Limits      Limits
	Price       *Price
	// GPUs is the number behind the server, and GPUHourPrice the price of one. Either is 0 if not given.
	GPUs, GPUHourPrice float64
	Phases             []*Phase
	// Warnings say where the plan will show less than its author may expect.
	Warnings []string
	// Findings are those of the Warnings that a run's report must carry too.
	Findings []struct{ Code, Message string }
	// Routes lists the APIs and the models that the requests name.
	Routes []Route
	// Files describes the datasets and traces.
	Files []File
	// Settings is the normalised scenario, without commands and with only the base names of files.
	Settings json.RawMessage

	seed      uint64
	templates *templates
}

// A File is a dataset or a trace, as the plan reads it.
type File struct {
	// Name has no folder.
	Name, Format string
	Requests     int64
	// Digest is the hex SHA-256 of the rows, however they are spelt.
	Digest string
	// Corrections name what the first release read otherwise, so that it gave the plan another digest.
	Corrections []string
	// Models counts the requests that name each model. With SeveralModels, each request goes to its own,
	// if the server has it. Otherwise all go to the run's.
	Models        map[string]int
	SeveralModels bool
	// MessageFields counts the requests with messages whose further fields, such as a name, not every route sends.
	MessageFields int64
}

// Limits cap what a run may use. Zero means no cap.
type Limits struct {
	RequestsPerMinute, TokensPerMinute, TotalTokens int64
	TotalCost                                       float64
}

// Price is the cost of a million tokens. A CacheWrite of 0 stands for the price of Input.
type Price struct{ Input, CachedInput, Output, CacheWrite float64 }

// A Phase is one planned row of a report. A point of a sweep is named NAME/concurrency=8.
type Phase struct {
	record.Phase
	// Summary describes the phase in one line.
	Summary string
	// Reset asks for the engine's cache to be reset first.
	Reset bool
	// Idle is the silence before each round, which is then a block of its own.
	Idle time.Duration
	// Engine is set in an engine-cold phase.
	Engine *EngineStart
	// Search is set where the phase stands for a capacity search. Run its steps, not the phase.
	Search   *Search
	Estimate Estimate
	// FileRequests is the number of requests in the phase's file, where the server's speed decides how many of them are sent.
	FileRequests int64

	design *design
	shard  shard
	// most is the requests that its load and preparation can take, or 0 if only time bounds them.
	most int64
	// err is why a step could not be planned.
	err error
}

// EngineStart says how an engine is made cold. Each of the Times starts is a block of one round.
type EngineStart struct {
	// Restart, Stop and Start are shell commands, and Weights is a path.
	Restart, Stop, Start, Weights     string
	Unload, DropPageCache, IfPossible bool
	Times                             int
	// CommandsInFile is false where the commands came from an Override, and so from the user.
	CommandsInFile bool
}

// A Search looks for the highest value of Setting, rate or concurrency, that meets the objectives.
type Search struct {
	Setting             string
	From, To, Precision float64
	MaxSteps            int
}

// An Estimate says how much a phase sends.
type Estimate struct {
	// These cover the measured requests, and are nil where only a server can tell.
	Requests, InputTokens, OutputTokens *int64
	Span                                *time.Duration
	// PerBlock is about how many unmeasured requests a block adds, however few it measures.
	PerBlock int64
	// These bound all that one pass over the planned rounds can send, with trials, sizing probes and
	// ten Samples, and are nil where nothing bounds it. Text counts a token a byte, and a search
	// counts its worst case. The rounds are taken as one block, or one each with Idle or Engine.
	MaxRequests, MaxInputTokens, MaxOutputTokens *int64
}
