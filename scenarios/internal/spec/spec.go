// Package spec reads scenario files. It merges a file's defaults and the caller's overrides, checks
// the result and fills in what was left out, so that the planner never meets a contradiction.
// docs/scenarios.md describes the keys.
//
// The struct tags are the one definition of the format: json names a key, and range, enum, need
// and doc drive the decoder and the JSON Schema. Unless a field says otherwise, zero means unset.
package spec

import (
	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/loadgen/record"
)

// A Scenario is a checked file with its defaults applied. Its JSON is the normalised form, which
// loads as the same scenario.
type Scenario struct {
	Name        string `json:"name" doc:"The scenario's name in reports. Default: the file's name."`
	Description string `json:"description,omitempty" doc:"One line on what the scenario measures."`
	Seed        uint64 `json:"seed" range:"0.." doc:"Seeds every prompt, length and arrival time. Default: 1."`
	// API is empty where neither the file nor an override chose one.
	API record.API `json:"api,omitempty" doc:"The route to call. Default: chat."`
	// Stream is nil or false.
	Stream *bool `json:"stream,omitempty" doc:"false asks for each reply in one piece, which has no TTFT or ITL. Default: true."`
	// Temperature is nil unless it was chosen, and then beats those of a file's rows.
	Temperature *float64 `json:"temperature,omitempty" range:"0..100" doc:"Sent with every request. Default: 0, or what a file's row says."`
	Limits      Limits   `json:"limits,omitzero" doc:"Caps on what the whole run may use, sizing and priming included."`
	Price       *Price   `json:"price,omitempty" doc:"Prices per million tokens, or of a GPU for an hour."`
	GPUs        float64  `json:"gpus,omitempty" range:">0..1e6" doc:"The number of GPUs behind the server. Default: those that telemetry shows at work."`
	Phases      []Phase  `json:"phases" doc:"The phases, run in order. Each is a row of the report."`
}

// Limits cap what a run may use.
type Limits struct {
	RequestsPerMinute int64   `json:"requests_per_minute,omitempty" range:"1..1e9" doc:"The most requests to start in a minute."`
	TokensPerMinute   int64   `json:"tokens_per_minute,omitempty" range:"1..1e12" doc:"The most input and output tokens to ask for in a minute."`
	TotalTokens       int64   `json:"total_tokens,omitempty" range:"1..1e15" doc:"The most input and output tokens for the whole run."`
	TotalCost         float64 `json:"total_cost,omitempty" range:">0..1e9" doc:"The most that the run may cost, in the currency of price."`
}

// Price is the cost of a million tokens, and of a GPU. Either may be left out.
type Price struct {
	Input       float64 `json:"input" range:"0..1e9" doc:"The price of a million input tokens."`
	CachedInput float64 `json:"cached_input" range:"0..1e9" doc:"The price of a million cached input tokens. Default: that of input."`
	Output      float64 `json:"output" range:"0..1e9" doc:"The price of a million output tokens."`
	CacheWrite  float64 `json:"cache_write,omitempty" range:">0..1e9" doc:"The price of a million input tokens that are written to a cache. Default: that of input."`
	GPUHour     float64 `json:"gpu_hour,omitempty" range:">0..1e9" doc:"The price of one GPU for an hour."`
}

// A Phase is a workload under one load in one cache state. One with a Sweep or a Search leaves the
// varied setting unset, and is planned through With.
type Phase struct {
	Name string `json:"name" doc:"The phase's name in reports: letters, digits, dots, - and _. Default: its cache state."`
	// At most one of Requests, Sessions and Duration is set. None means the whole of the workload's file.
	Requests int64    `json:"requests,omitempty" range:"1..1e9" doc:"The number of measured requests. Default: 100, or the whole of a dataset or trace."`
	Sessions int64    `json:"sessions,omitempty" range:"1..1e8" doc:"The number of measured sessions, each sent whole, in place of requests."`
	Duration Duration `json:"duration,omitempty" range:"1ms..720h" doc:"How long to go on starting measured requests, in place of requests."`
	// Warmup is nil for automatic.
	Warmup *int `json:"warmup,omitempty" range:"0..1e6" doc:"The number of unmeasured requests sent first. Default: automatic."`
	// Rounds is at least 1, and no more than Requests if that is set. In an engine-cold phase each
	// start of the engine is a round.
	Rounds     int         `json:"rounds" range:"1..1000" doc:"The number of consecutive slices into which the measured requests fall. Default: 10."`
	Drain      Duration    `json:"drain,omitempty" range:"1ms..24h" doc:"How long measured requests may go on after the last one was started."`
	Workload   Workload    `json:"workload" doc:"What to send."`
	Arrival    Arrival     `json:"arrival,omitzero" doc:"When to send it."`
	Cache      Cache       `json:"cache" doc:"The intended state of the server's prefix cache. Default: cold, replay for traces and conversations, warm with agreement."`
	Engine     *Engine     `json:"engine,omitempty" doc:"How an engine-cold phase makes the engine cold."`
	Agreement  *Agreement  `json:"agreement,omitempty" doc:"Keep the answers and compare them."`
	Objectives *Objectives `json:"objectives,omitempty" doc:"The limits within which a request counts as good."`
	Sweep      *Sweep      `json:"sweep,omitempty" doc:"Run the phase once for each value of one setting."`
	Search     *Search     `json:"search,omitempty" doc:"Find the highest rate or concurrency that meets the objectives."`
}

// A Workload is synthetic (the three lengths, or a Mix of them), a Dataset or a Trace.
type Workload struct {
	// InputTokens is nil with a file or a Mix.
	InputTokens *Length `json:"input_tokens,omitempty" range:"1..1e7" doc:"A prompt's length as the server counts it; with turns, each turn's new text. Default: 128."`
	// OutputTokens is nil with a Mix. With a file it is nil unless asked for, and then beats the file's lengths.
	OutputTokens *Length `json:"output_tokens,omitempty" range:"1..1e6" doc:"An answer's length. Default: 64, or what a dataset or trace says."`
	// InputsAPI is the scenario's API if that embeds or ranks.
	InputsAPI record.API `json:"-"`
	// OneAPI says that the scenario chose an API, which then stands for those of a file's rows.
	OneAPI bool    `json:"-"`
	Models []Model `json:"models,omitempty" doc:"Several models or adapters, one of which is drawn by weight for each session."`
	// Batch is 0 unless it is asked for, or the API embeds or ranks and no file brings its own.
	Batch   int    `json:"batch,omitempty" range:"1..2048" doc:"embeddings, rerank: the texts in a request, each of input_tokens. Default: 1 and 16, or what a file's row has."`
	Vectors string `json:"vectors,omitempty" enum:"float,base64" doc:"embeddings: the encoding_format to ask for. Default: the server's."`
	// Turns is nil for single requests.
	Turns       *Length `json:"turns,omitempty" range:"1..1000" doc:"The number of requests in a conversation. Default: 1."`
	NaturalStop bool    `json:"natural_stop,omitempty" doc:"Let the model stop by itself, so that output_tokens is only a cap."`
	Mix         []Kind  `json:"mix,omitempty" doc:"Several kinds of request, drawn by weight."`
	// These four describe agents, and go with any Mix.
	PrefixTokens int         `json:"prefix_tokens,omitempty" range:"1..1e7" doc:"The length of a text that comes before every session and sub-agent, as a system prompt and tools do."`
	FirstTokens  *Length     `json:"first_tokens,omitempty" range:"1..1e7" doc:"The new text of a session's first turn. Default: input_tokens."`
	Compaction   *Compaction `json:"compaction,omitempty" doc:"Replace a history that has grown too long by a summary."`
	Subagents    *Subagents  `json:"subagents,omitempty" doc:"Let some turns start children."`
	// With a Mix, Images, ImageSize and Audio are in its kinds. ImageSize is set exactly where images are generated.
	Images     int      `json:"images,omitempty" range:"0..64" doc:"The number of images in each request, after its text."`
	ImageSize  string   `json:"image_size,omitempty" doc:"The pixels of a generated image, such as 1024x768. Default: 512x512."`
	ImageFiles string   `json:"image_files,omitempty" doc:"An image, or a folder of them, to send in turn in place of generated ones. Relative to the scenario file."`
	Audio      Duration `json:"audio,omitempty" range:"100ms..30m" doc:"The length of the generated audio in each request. Default: none, or 10s for transcriptions."`
	AudioFiles string   `json:"audio_files,omitempty" doc:"A file of audio, or a folder of them, to send in turn in place of generated audio. Relative to the scenario file."`
	MediaRoot  string   `json:"media_root,omitempty" doc:"A folder, besides its own, from which a dataset's images and audio may be read. Only a flag can set it."`
	System     string   `json:"system,omitempty" doc:"A system prompt for every request. It comes on top of input_tokens, as tools do."`
	SystemFile string   `json:"system_file,omitempty" doc:"A text file that holds the system prompt. Relative to the scenario file."`
	Tools      Document `json:"tools,omitempty" doc:"The functions that the model may call, in any API's form: a list, or a file of JSON or YAML."`
	ToolChoice string   `json:"tool_choice,omitempty" doc:"auto, required, none, or the name of the tool that must be called. Default: the server's, which is auto."`
	JSONSchema Document `json:"json_schema,omitempty" doc:"The JSON Schema that answers must follow: a mapping, or a file of JSON or YAML."`
	NewSchemas float64  `json:"new_schemas,omitempty" range:"0..1" doc:"The part of the requests, from 0 to 1, whose schema is made new to the server. They are reported apart."`
	// Offer holds what the five before NewSchemas give, and is nil if they give nothing.
	Offer *Offer `json:"-"`
	// OwnImages and OwnAudio are what ImageFiles and AudioFiles hold. The planner fills them in.
	OwnImages, OwnAudio *media.Gallery `json:"-"`
	// Speech says that the scenario's API is transcriptions. NoImages and NoAudio say that it takes none.
	Speech, NoImages, NoAudio bool `json:"-"`
	// Dataset and Trace open from the current folder.
	Dataset string `json:"dataset,omitempty" doc:"A file of prompts or lengths, sent in file order. Relative to the scenario file."`
	Trace   string `json:"trace,omitempty" doc:"A file of timed requests to replay. Relative to the scenario file."`
	// AtOwnLoad says that the Trace's sessions start as a dataset's do, at the phase's load.
	AtOwnLoad bool `json:"-"`
	// Speedup is 1 by default with a Trace.
	Speedup       float64  `json:"speedup,omitempty" range:"1e-6..1e9" doc:"Replay the trace this many times faster. Default: 1."`
	MaxIdle       Duration `json:"max_idle,omitempty" range:"1ms..168h" doc:"The longest pause of a file's sessions, and the longest gap between a trace's arrivals, after speedup."`
	Scale         float64  `json:"scale,omitempty" range:"1e-4..1" doc:"Shrink prompts and answers to this share of their lengths, and keep what prompts share. Default: 1."`
	Window        *Window  `json:"window,omitempty" doc:"Replay only this part of the trace, in the trace's own time."`
	TimeUnit      string   `json:"time_unit,omitempty" enum:"s,ms,us,ns" doc:"The unit of the trace's times, where the file does not settle it."`
	BlockSize     int      `json:"block_size,omitempty" range:"1..1e6" doc:"The tokens that a block id stands for, where the file does not settle it."`
	Encoding      string   `json:"encoding,omitempty" doc:"The encoding of a dataset or trace that has no byte-order mark, such as windows-1250. Default: UTF-8."`
	IgnoreColumns string   `json:"ignore_columns,omitempty" doc:"Columns or keys of a dataset or trace that are not to be read, with commas between."`
	// TooLong is always set.
	TooLong string `json:"too_long" enum:"refuse,clip,skip" doc:"What to do with prompts beyond the model's context. Default: refuse."`
}

// The values of Workload.TooLong.
const (
	Refuse = "refuse"
	Clip   = "clip"
	Skip   = "skip"
)

// A Kind is one part of a mix. All but Turns is always set.
type Kind struct {
	Name         string     `json:"name" doc:"The kind's name. Default: kind-1, kind-2 and so on."`
	Weight       float64    `json:"weight" range:">0..1e9" doc:"How often this kind is drawn, relative to the others. Default: 1."`
	API          record.API `json:"api,omitempty" doc:"The route to call. Default: the scenario's."`
	Model        string     `json:"model,omitempty" doc:"The model to ask. Default: the run's, or on another route the one that its server lists."`
	Batch        int        `json:"batch,omitempty" range:"1..2048" doc:"embeddings, rerank: the texts in a request. Default: the workload's."`
	InputTokens  *Length    `json:"input_tokens" range:"1..1e7" doc:"A prompt's length. Default: the workload's."`
	OutputTokens *Length    `json:"output_tokens,omitempty" range:"1..1e6" doc:"An answer's length. Default: the workload's."`
	Turns        *Length    `json:"turns,omitempty" range:"1..1000" doc:"The number of requests in a conversation. Default: the workload's."`
	Images       int        `json:"images,omitempty" range:"1..64" doc:"The number of images in each request. Default: the workload's."`
	ImageSize    string     `json:"image_size,omitempty" doc:"The pixels of a generated image. Default: the workload's."`
	Audio        Duration   `json:"audio,omitempty" range:"100ms..30m" doc:"The length of the audio in each request. Default: the workload's."`
}

// A Window is a part of a trace, from its first arrival. A To of zero means its end.
type Window struct {
	From Duration `json:"from,omitempty" range:"0s..87600h" doc:"Where to start. Default: the beginning."`
	To   Duration `json:"to,omitempty" range:"1ms..87600h" doc:"Where to stop. Default: the end."`
}

// Arrival says when sessions start. See Phase.Scheduled.
type Arrival struct {
	// Concurrency is unset in a closed loop only where a Ramp, Steps, a Sweep or a Search gives it.
	Concurrency int     `json:"concurrency,omitempty" range:"1..1e6" doc:"The users of a closed loop (default: 1). With a rate, bursts or a trace, a cap."`
	Together    bool    `json:"together,omitempty" doc:"Start a closed loop's users at once, not staggered."`
	Rate        float64 `json:"rate,omitempty" range:"1e-6..1e6" doc:"Sessions started a second, whatever the server does."`
	// Process is set exactly where there is a rate: Rate, or a Ramp, Steps, a Sweep or a Search of it.
	Process     record.Arrival `json:"process,omitempty" enum:"poisson,constant,gamma" doc:"How the gaps between arrivals are drawn. Default: poisson."`
	Burstiness  float64        `json:"burstiness,omitempty" range:"0.01..1000" doc:"The shape of gamma arrivals: under 1 is burstier than Poisson. Default: 0.5."`
	Ramp        *Ramp          `json:"ramp,omitempty" doc:"Change the rate or the concurrency evenly over the phase's duration."`
	Steps       []Step         `json:"steps,omitempty" doc:"Hold one rate or concurrency after another. The phase lasts as long as its steps."`
	Burst       *Burst         `json:"burst,omitempty" doc:"Start many sessions at once, again and again, on top of any rate."`
	ThinkTime   *Pause         `json:"think_time,omitempty" doc:"A user's pause between an answer and the next request."`
	Cancel      *Cancel        `json:"cancel,omitempty" doc:"Hang up on a share of the requests."`
	Connections string         `json:"connections,omitempty" enum:"reuse,new" doc:"new gives each request a connection of its own. Default: reuse."`
	Idle        Duration       `json:"idle,omitempty" range:"1ms..24h" doc:"Silence before each round, which is then a block of its own."`
}

// NewConnections reports whether each request gets a connection of its own.
func (a Arrival) NewConnections() bool { return a.Connections == "new" }

// A Ramp runs over the phase's Duration, which is then set. One of concurrency rises, between whole numbers.
type Ramp struct {
	From float64 `json:"from" need:"" range:"0..1e6" doc:"The value at the start."`
	To   float64 `json:"to" need:"" range:"0..1e6" doc:"The value at the end."`
	Of   string  `json:"of" enum:"rate,concurrency" doc:"The setting that changes. Default: rate."`
}

// A Step holds one load for a time. A phase's steps all have a Rate, or all a Concurrency that never
// falls, and its Duration is the sum of theirs.
type Step struct {
	Rate        float64  `json:"rate,omitempty" range:"1e-6..1e6" doc:"Sessions started a second."`
	Concurrency int      `json:"concurrency,omitempty" range:"1..1e6" doc:"The users of a closed loop. It may only rise."`
	Duration    Duration `json:"duration" need:"" range:"1ms..720h" doc:"How long the step lasts."`
}

// A Burst starts Size sessions at once, Every so often.
type Burst struct {
	Size  int      `json:"size" need:"" range:"1..1e6" doc:"The sessions in a burst."`
	Every Duration `json:"every" need:"" range:"1ms..24h" doc:"The time from one burst to the next."`
}

// Cancel has exactly one of AfterTokens and After.
type Cancel struct {
	Share       float64  `json:"share" need:"" range:">0..1" doc:"The part of the requests to cancel, from 0 to 1."`
	AfterTokens int      `json:"after_tokens,omitempty" range:"1..1e6" doc:"Cancel once this many tokens have come."`
	After       Duration `json:"after,omitempty" range:"1ms..24h" doc:"Cancel this long after sending."`
}

// Cache is the intended state of the prefix cache.
type Cache struct {
	State record.Cache `json:"state" enum:"cold,warm,replay,evicted,engine-cold" doc:"The intended state."`
	// Implied says that nobody chose the State. A dataset that proves to hold conversations may then be replayed.
	Implied bool `json:"-"`
	// Pool is 0 for automatic, and with a SharedPrefix.
	Pool int `json:"pool,omitempty" range:"1..1e6" doc:"warm: the number of whole prompts to prime. Default: automatic."`
	// SharedPrefix is 0 where whole prompts are primed. With it, Groups is at least 1.
	SharedPrefix float64 `json:"shared_prefix,omitempty" range:">0..<1" doc:"warm, replay: the part of each prompt, between 0 and 1, that it shares with its group."`
	Groups       int     `json:"groups,omitempty" range:"1..1e6" doc:"The number of different shared prefixes. Default: 1."`
	// Zipf is 0 for groups that are equally popular.
	Zipf float64 `json:"zipf,omitempty" range:">0..10" doc:"The exponent of the groups' popularity. Default: all are equally popular."`
	// WorkingSet is set exactly in the state evicted, unless it is swept.
	WorkingSet int64 `json:"working_set,omitempty" range:"1..1e10" doc:"evicted: the tokens of other prompts sent between priming and measuring."`
	Reset      bool  `json:"reset,omitempty" doc:"Call the engine's cache reset route first. This hurts a shared server."`
}

// Engine is set exactly in an engine-cold phase, and has one of Restart, Stop with Start, and Unload.
type Engine struct {
	Restart       string `json:"restart,omitempty" doc:"A shell command that restarts the engine. Needs --allow-commands."`
	Stop          string `json:"stop,omitempty" doc:"A shell command that stops the engine. Needs start, and --allow-commands."`
	Start         string `json:"start,omitempty" doc:"A shell command that starts the engine. Needs stop, and --allow-commands."`
	Unload        bool   `json:"unload,omitempty" doc:"Ask the engine to unload the model. Default where there is no command."`
	Times         int    `json:"times" range:"1..1000" doc:"How many times to make the engine cold. Each is a round. Default: 1."`
	Weights       string `json:"weights,omitempty" doc:"The model's file or folder, to see whether it is in the page cache."`
	DropPageCache bool   `json:"drop_page_cache,omitempty" doc:"Drop the weights from the page cache before each start."`
	IfPossible    bool   `json:"if_possible,omitempty" doc:"Skip the phase, with a finding, where the engine cannot be made cold."`
	// CommandsFromFile says that a command was written in the scenario file rather than given as an
	// override. Such a command may run only with the user's explicit consent.
	CommandsFromFile bool `json:"-"`
}

// Agreement marks a phase whose answers are kept and compared.
type Agreement struct {
	Repeats int `json:"repeats" range:"1..100" doc:"How many times each prompt is sent. Default: 2."`
}

// Objectives have at least one limit.
type Objectives struct {
	TTFT  Duration `json:"ttft,omitempty" range:"1us..24h" doc:"The longest time to the first token."`
	ITL   Duration `json:"itl,omitempty" range:"1us..24h" doc:"The longest mean gap between a request's tokens."`
	E2E   Duration `json:"e2e,omitempty" range:"1us..24h" doc:"The longest time to the end of the answer."`
	Share float64  `json:"share" range:">0..1" doc:"The part of the requests, from 0 to 1, that must be good. Default: 0.99."`
}

// The settings that a sweep, a search or a ramp can vary.
const (
	Concurrency  = "concurrency"
	Rate         = "rate"
	InputTokens  = "input_tokens"
	OutputTokens = "output_tokens"
	WorkingSet   = "working_set"
	Batch        = "batch"
)

// A Sweep has exactly one list, without repeats. See Points.
type Sweep struct {
	Concurrency  []int     `json:"concurrency,omitempty" range:"1..1e6" doc:"The concurrencies to run."`
	Rate         []float64 `json:"rate,omitempty" range:"1e-6..1e6" doc:"The rates to run."`
	InputTokens  []int     `json:"input_tokens,omitempty" range:"1..1e7" doc:"The prompt lengths to run."`
	OutputTokens []int     `json:"output_tokens,omitempty" range:"1..1e6" doc:"The answer lengths to run."`
	Batch        []int     `json:"batch,omitempty" range:"1..2048" doc:"The numbers of texts in a request to run."`
	WorkingSet   []int64   `json:"working_set,omitempty" range:"1..1e10" doc:"The working sets to run, in tokens."`
}

// A Search has every field set, with From below To, and its phase has Objectives.
type Search struct {
	By        string  `json:"by" need:"" enum:"rate,concurrency" doc:"The setting to raise."`
	From      float64 `json:"from" range:"1e-6..1e6" doc:"The first value to try. Default: 1."`
	To        float64 `json:"to" range:"1e-6..1e6" doc:"The highest value to try. Default: 1024."`
	Precision float64 `json:"precision" range:"0.001..<1" doc:"Stop when the best pass and the lowest miss are within this part of each other. Default: 0.1."`
	MaxSteps  int     `json:"max_steps" range:"2..100" doc:"The most values to try. Default: 12."`
}
