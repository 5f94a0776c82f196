// Package report turns records into histograms and a run folder, and reads such folders back.
//
// Every figure of a report follows from run.json, phases.jsonl and requests.jsonl by a named
// method whose arithmetic never changes, so that Check gets the same answer on any machine and in
// any later release. A new run is computed by the latest method.
package report

import "github.com/assay/assay/loadgen/record"

// Status says whether a report's figures stand for what was planned.
type Status string

// The states of a report.
const (
	Complete Status = "complete"
	Partial  Status = "partial" // the run was stopped before its plan ended
	Invalid  Status = "invalid" // the client disturbed its own measurement beyond the limits
)

// A Report is the content of report.json. Latencies are in milliseconds; what is unknown is nil.
type Report struct {
	Schema string `json:"schema"`
	Method string `json:"method"`
	Status Status `json:"status"`
	// Stopped says why a partial run ended.
	Stopped  string    `json:"stopped,omitempty"`
	Run      Run       `json:"run"`
	Findings []Finding `json:"findings"`
	Phases   []Phase   `json:"phases"`
	// Capacities has an entry for each capacity search.
	Capacities []Capacity `json:"capacities,omitempty"`
	Spent      Spent      `json:"spent"`
	// StageSources lists the kinds of stage evidence that the run received.
	StageSources []StageSource `json:"stage_sources,omitempty"`
}

// A Finding is something that a reader of the figures should know.
type Finding struct {
	Code    string `json:"code"`
	Phase   string `json:"phase,omitempty"`
	Message string `json:"message"`
}

// A Phase holds the figures of one phase's measured requests.
type Phase struct {
	Name     string   `json:"name"`
	Plan     PhaseLog `json:"plan"`
	Requests Counts   `json:"requests"`
	// Failures counts failed and cancelled requests by cause, the commonest first.
	Failures []Failure `json:"failures"`
	// Finishes counts the requests by their finish reason, the commonest first. Method assay/1 has none.
	Finishes    []Finish    `json:"finish_reasons,omitempty"`
	Tokens      Tokens      `json:"tokens"`
	Concurrency Concurrency `json:"concurrency"`
	Rate        Rate        `json:"rate"`
	Throughput  Throughput  `json:"throughput"`
	Cache       Cache       `json:"cache"`
	Goodput     *Goodput    `json:"goodput,omitempty"`
	// Economics is nil where the number of GPUs is unknown.
	Economics *Economics `json:"economics,omitempty"`
	// Validity is nil where no request had a schema or tools.
	Validity *Validity `json:"validity,omitempty"`
	// Throttled is set where a Retry-After, or the user's own limit, held requests back.
	Throttled bool `json:"throttled"`
	Latencies
	// FirstAnswer runs to the first token that is not reasoning.
	FirstAnswer Summary `json:"first_answer_ms"`
	ChunkGap    Summary `json:"chunk_gap_ms"`
	SendLag     Summary `json:"send_lag_ms"`
	// The parts of the send lag.
	CapLag      Summary `json:"cap_lag_ms"`
	ThrottleLag Summary `json:"throttle_lag_ms"`
	ConnectLag  Summary `json:"connect_lag_ms"`
	ClientLag   Summary `json:"client_lag_ms"`
	Timing      Timing  `json:"timing"`
	Rounds      []Round `json:"rounds"`
	// Groups shows each turn of a conversation, and each tag, apart.
	Groups []Group `json:"groups,omitempty"`
	// Sessions is nil unless some have several turns. Methods before assay/3 have none.
	Sessions *Sessions `json:"sessions,omitempty"`
	// Media is nil where no request had an image or audio.
	Media *Media `json:"media,omitempty"`
	// Starts has an entry for each start of the engine.
	Starts []StartResult `json:"starts,omitempty"`
	// Stages is nil where the server gave no times for single requests.
	Stages *Stages `json:"stages,omitempty"`
	// Aggregate is nil where the server has no histogram of its own TTFT.
	Aggregate *Aggregate `json:"stage_aggregate,omitempty"`
}

// Latencies are taken over the requests that succeeded.
type Latencies struct {
	TTFT         Summary `json:"ttft_ms"`
	TTFTFromPlan Summary `json:"ttft_from_plan_ms"`
	ITL          Summary `json:"itl_ms"`
	TPOT         Summary `json:"tpot_ms"`
	E2E          Summary `json:"e2e_ms"`
	E2EFromPlan  Summary `json:"e2e_from_plan_ms"`
	// Session runs from a session's planned start to the end of its last request, pauses included. Only a phase
	// with Sessions has it, and its rounds.
	Session Summary `json:"session_ms,omitzero"`
}

// A Summary describes one metric. A percentile is the sample at rank ⌈pn⌉, to three digits.
type Summary struct {
	Count int64    `json:"count"`
	Mean  *float64 `json:"mean"`
	P50   *float64 `json:"p50"`
	P90   *float64 `json:"p90"`
	P95   *float64 `json:"p95"`
	P99   *float64 `json:"p99"`
	Max   *float64 `json:"max"`
	// TooFew lists the percentiles, such as p99, that the samples are too few to carry.
	TooFew []string `json:"too_few,omitempty"`
	// Estimated is set where some of the samples are estimates.
	Estimated bool `json:"estimated,omitempty"`
	// HDR is the histogram in microseconds: base64 of HdrHistogram's compressed V2 encoding.
	HDR string `json:"hdr"`
}

// Counts accounts for every measured request: Planned = Sent + Unsent, and
// Sent = OK + Failed + Cancelled.
type Counts struct {
	Planned   int64 `json:"planned"`
	Sent      int64 `json:"sent"`
	OK        int64 `json:"ok"`
	Failed    int64 `json:"failed"`
	Cancelled int64 `json:"cancelled"`
	Unsent    int64 `json:"unsent"`
	// CancelledByPlan is the part of Cancelled that the workload asked for.
	CancelledByPlan int64 `json:"cancelled_by_plan"`
	// NoText is the part of OK that has no TTFT, since none of its tokens had text.
	NoText int64 `json:"no_text"`
	// Unstreamed is the part of Sent whose replies were to come in one piece.
	Unstreamed int64 `json:"unstreamed,omitempty"`
}

// NoneStreamed reports whether every reply was to come in one piece, so that there is no TTFT, ITL or TPOT.
func (c Counts) NoneStreamed() bool { return c.Sent > 0 && c.Unstreamed == c.Sent }

// A Failure counts the requests that ended in one way, with the first message given.
type Failure struct {
	Cause   record.Status `json:"cause"`
	Count   int64         `json:"count"`
	Message string        `json:"message,omitempty"`
}

// A Finish counts the requests that had one finish reason, in lower case. (none) stands for a whole
// answer that had none, and (other) for what is no plain word, or past the first 31 in the alphabet.
type Finish struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

// Tokens are sums over the requests that succeeded. A sum is nil unless each of them gave its part.
type Tokens struct {
	Input  *int64 `json:"input"`
	Cached *int64 `json:"cached"`
	Output *int64 `json:"output"`
	// Hidden is the part of Output that was billed as reasoning and never streamed.
	Hidden      int64 `json:"hidden"`
	OutputChars int64 `json:"output_chars"`
	// Inputs counts the texts that were embedded or ranked, and Dimensions is the length of the longest vector.
	Inputs     int64 `json:"inputs,omitempty"`
	Dimensions int   `json:"dimensions,omitempty"`
	// OutputFromChunks counts the requests whose output is a count of chunks, for want of usage.
	OutputFromChunks int64 `json:"output_from_chunks"`
	// Requests whose prompt or answer did not have the length that was asked for.
	InputOff    int64 `json:"input_off_target"`
	InputCut    int64 `json:"input_cut"`
	OutputShort int64 `json:"output_short"`
	OutputLong  int64 `json:"output_long"`
}

// Concurrency counts the requests in flight, measured or not, over the steady window.
type Concurrency struct {
	Planned *int     `json:"planned"`
	Peak    int      `json:"peak"`
	Mean    *float64 `json:"mean"`
}

// Rate compares the measured sessions' arrivals a second, as scheduled and as sent.
type Rate struct {
	Planned  *float64 `json:"planned"`
	Achieved *float64 `json:"achieved"`
}

// Throughput is the work of the successful requests, measured or not, inside the steady window.
type Throughput struct {
	WindowUS     int64    `json:"window_us"`
	Requests     *float64 `json:"requests_per_s"`
	InputTokens  *float64 `json:"input_tokens_per_s"`
	OutputTokens *float64 `json:"output_tokens_per_s"`
	OutputChars  *float64 `json:"output_chars_per_s"`
	// AudioSeconds is the seconds of audio that were taken in each second.
	AudioSeconds *float64 `json:"audio_seconds_per_s,omitempty"`
	// Inputs is the rate of texts embedded or ranked. Where nothing else was done, the rates of output are nil.
	Inputs *float64 `json:"inputs_per_s,omitempty"`
}

// Verdict says whether the evidence bears a cache state out.
type Verdict string

// The verdicts on a cache state.
const (
	Confirmed  Verdict = "confirmed"
	Refuted    Verdict = "refuted"
	Unverified Verdict = "unverified"
)

// Cache holds a phase's intended cache state against the evidence.
type Cache struct {
	Intent  record.Cache `json:"intent"`
	Verdict Verdict      `json:"verdict"`
	// Reason puts the evidence in words. Like a finding, it is not recomputed.
	Reason string `json:"reason"`
	// HitRate is the share of input tokens that came from the cache, and Reusable the share that could have.
	HitRate  *float64 `json:"hit_rate"`
	Reusable *float64 `json:"reusable_share"`
	// Speedup is the median TTFT when cold over this phase's, and SpeedupOver says whence the former:
	// the name of a phase, or "control".
	Speedup     *float64 `json:"speedup,omitempty"`
	SpeedupOver string   `json:"speedup_over,omitempty"`
}

// Goodput counts the requests that met every objective. One that failed or was never sent is a miss.
type Goodput struct {
	Good      int64    `json:"good"`
	Judged    int64    `json:"judged"`
	Share     *float64 `json:"share"`
	PerSecond *float64 `json:"per_s"`
	Met       bool     `json:"met"`
}

// Timing is the client's account of itself.
type Timing struct {
	// UserClock counts the requests that were timed in user space rather than by the kernel.
	UserClock      int64 `json:"user_clock_requests"`
	Chunks         int64 `json:"chunks"`
	MergedChunks   int64 `json:"merged_chunks"`
	BatchedChunks  int64 `json:"batched_chunks"`
	NewConnections int64 `json:"new_connections"`
	Resent         int64 `json:"resent"`
	// Shifts lists the headline figures that the client's own lateness could have moved.
	Shifts []Shift `json:"shifts,omitempty"`
	// Invalid is set where the client passed a limit in this phase.
	Invalid bool `json:"invalid"`
}

// A Shift gives a figure as reported, and as it could have been with a punctual client.
type Shift struct {
	Metric     string  `json:"metric"`
	Percentile string  `json:"percentile"`
	Reported   float64 `json:"reported"`
	Punctual   float64 `json:"punctual"`
}

// A Round is one slice of a phase, the gate's unit of evidence.
type Round struct {
	Round int `json:"round"`
	Block int `json:"block"`
	// FromUS is where the round's part of the steady window starts, from the start of the run.
	FromUS      int64      `json:"from_us"`
	Requests    Counts     `json:"requests"`
	Concurrency *float64   `json:"mean_concurrency"`
	Throughput  Throughput `json:"throughput"`
	Economics   *Economics `json:"economics,omitempty"`
	Latencies
}

// A Group holds the figures of one turn, named as in "turn 2", or of one tag.
type Group struct {
	Name     string   `json:"name"`
	Requests Counts   `json:"requests"`
	Tokens   Tokens   `json:"tokens"`
	HitRate  *float64 `json:"hit_rate"`
	Latencies
}

// A StartResult is one start of the engine, with the TTFT of the first request after it.
type StartResult struct {
	Start
	FirstTTFTUS *int64 `json:"first_ttft_us"`
}

// A Capacity is the outcome of a search: it lies from Met up to Missed.
type Capacity struct {
	Name    string `json:"name"`
	Setting string `json:"setting"`
	// Met is the highest value that met the objectives below the lowest one that Missed them.
	Met    *float64 `json:"met"`
	Missed *float64 `json:"missed"`
	// Phase names the step at Met, and Economics is that step's: the figures to plan with.
	Phase     string     `json:"phase,omitempty"`
	Economics *Economics `json:"economics,omitempty"`
}

// Spent sums every request of the run, whatever its purpose.
type Spent struct {
	Requests     int64 `json:"requests"`
	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	// CacheWriteTokens is the part of the input that was written to a cache, where the server says so.
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty"`
	OutputTokens     int64 `json:"output_tokens"`
	// Uncounted is the number of requests that may have been billed, and for which the server gave no usage.
	Uncounted int64    `json:"uncounted"`
	Cost      *float64 `json:"cost,omitempty"`
}
