package record

// Status is OK, or the cause for which a request did not succeed.
type Status string

// The ways in which a request ends.
const (
	OK          Status = "ok"
	Cancelled   Status = "cancelled"    // the client hung up; Record.CancelledBy says why
	RateLimited Status = "rate-limited" // HTTP 429
	Unavailable Status = "unavailable"  // HTTP 503 or 529
	HTTPError   Status = "http-error"   // any other status but 200
	ErrorFrame  Status = "error-frame"  // an error, or an abort, inside a 200
	CutStream   Status = "cut-stream"   // the reply ended with no finish reason
	EmptyAnswer Status = "empty-answer" // a finish reason, and no output
	NotStream   Status = "not-stream"   // a 200 whose body is not the server-sent events that were asked for
	BadStream   Status = "bad-stream"   // broken HTTP, or a frame that is not JSON
	BadResults  Status = "bad-results"  // vectors or scores that are too few, too many or not finite
	TooLarge    Status = "too-large"    // an event or the stream passed its size limit
	Stalled     Status = "stalled"      // the server was silent for too long
	Timeout     Status = "timeout"      // the whole request took too long
	NoConnect   Status = "no-connection"
	ClientLimit Status = "client-limit" // the client ran out of file descriptors, ports or memory
)

// Canceller says why the client hung up.
type Canceller string

// The reasons for a cancellation.
const (
	ByPlan  Canceller = "plan"  // the workload cancels this request on purpose
	ByDrain Canceller = "drain" // it outlasted the drain
	ByStop  Canceller = "stop"  // the load was stopped early
)

// Source says where a token count comes from.
type Source string

// The sources of a token count.
const (
	FromUsage    Source = "usage"    // the server's usage
	FromChunks   Source = "chunks"   // the number of chunks, which may be too low
	FromEstimate Source = "estimate" // the server's total, shared among the chunks by their length
)

// Clock names what took a request's receive times.
type Clock string

// The clocks.
const (
	KernelClock Clock = "kernel"
	UserClock   Clock = "user"
)

// A Record is what became of one request. PlannedUS and SentUS count from the start of the run,
// on the client's monotonic clock; the other times count from SentUS. What is unknown is nil.
type Record struct {
	// ID is the value sent in X-Request-Id.
	ID      string `json:"id"`
	Seq     int64  `json:"seq"`
	Session int64  `json:"session"`
	Turn    int    `json:"turn"`
	// Turns is the number of requests planned for a session of several. Turn is a place among them, and
	// Agent is that of the turn's Link.
	Turns int    `json:"turns,omitempty"`
	Agent int    `json:"agent,omitempty"`
	Phase string `json:"phase"`
	Round int    `json:"round"`
	// Block numbers the stretches of continuous load in a phase. A plain run has one.
	Block    int      `json:"block,omitempty"`
	Measured bool     `json:"measured"`
	Purpose  Purpose  `json:"purpose"`
	Tags     []string `json:"tags,omitempty"`

	Status Status `json:"status"`
	// Error is the server's own message where it gave one, without secrets.
	Error        string    `json:"error,omitempty"`
	CancelledBy  Canceller `json:"cancelled_by,omitempty"`
	HTTPStatus   int       `json:"http_status,omitempty"`
	RetryAfterUS int64     `json:"retry_after_us,omitempty"`
	FinishReason string    `json:"finish_reason,omitempty"`
	// ReplyID is the id that the server gave its reply.
	ReplyID string `json:"reply_id,omitempty"`

	// InputTokens and CachedTokens come from the server or are nil.
	InputTokens  *int `json:"input_tokens"`
	CachedTokens *int `json:"cached_tokens"`
	// CacheWriteTokens is the part of the input that the server says it wrote to its cache, for which it may bill more.
	CacheWriteTokens *int `json:"cache_write_tokens,omitempty"`
	// OutputTokens includes HiddenTokens: reasoning that was billed and never streamed.
	OutputTokens *int   `json:"output_tokens"`
	OutputSource Source `json:"output_source,omitempty"`
	HiddenTokens int    `json:"hidden_tokens,omitempty"`
	OutputChars  int    `json:"output_chars,omitempty"`
	// Disputes lists the ways in which the usage did not hold. BilledOutput is a count of the server's
	// that was not believed, and that it may still bill.
	Disputes     []Dispute `json:"usage_disputes,omitempty"`
	BilledOutput int       `json:"billed_output_tokens,omitempty"`
	// BilledTotal is the server's total of tokens, where it gave no count of the input.
	BilledTotal int `json:"billed_total_tokens,omitempty"`
	// PromptChars is the length of the prompt's text. A record without it has no BlankChunks either.
	PromptChars int `json:"prompt_chars,omitempty"`
	// Media counts the prompt's images and audio.
	Media MediaCount `json:"media,omitzero"`

	// What the plan asked for, as in Request.
	AskedInput     int  `json:"asked_input_tokens,omitempty"`
	AskedOutput    int  `json:"asked_output_tokens,omitempty"`
	NaturalStop    bool `json:"natural_stop,omitempty"`
	ReusableTokens int  `json:"reusable_tokens,omitempty"`
	CarriedTokens  int  `json:"carried_tokens,omitempty"`
	// Inputs counts the texts that were to be embedded or ranked, and Dimensions the length of their vectors.
	Inputs     int `json:"inputs,omitempty"`
	Dimensions int `json:"dimensions,omitempty"`
	// Unstreamed marks a reply that was to come in one piece. It has no chunks, and FinishUS is its last byte.
	Unstreamed bool `json:"unstreamed,omitempty"`

	PlannedUS int64 `json:"planned_us"`
	// SentUS is when the first byte was written, or, if Unwritten, when the attempt was given up.
	SentUS    int64 `json:"sent_us"`
	Unwritten bool  `json:"unwritten,omitempty"`
	Lag       Lag   `json:"lag"`
	// InFlight counts the requests in flight once this one was sent.
	InFlight int `json:"in_flight"`
	// Filling marks a request that was sent while a closed loop's users were still joining.
	Filling       bool `json:"filling,omitempty"`
	NewConnection bool `json:"new_connection,omitempty"`
	// Resent marks a request that was written again because a reused connection was closed.
	Resent bool `json:"resent,omitempty"`

	Clock     Clock  `json:"clock,omitempty"`
	HeadersUS *int64 `json:"headers_us,omitempty"`
	// AnswerUS is the first chunk that is not reasoning.
	AnswerUS *int64 `json:"answer_us,omitempty"`
	// FinishUS is the frame with the finish reason, or the last chunk of a whole answer that had none.
	FinishUS *int64 `json:"finish_us,omitempty"`
	// EndUS is when the request ended: for a whole answer, once it had its finish reason and its usage.
	EndUS int64 `json:"end_us"`
	// LingerUS is how long after that the client still waited for the stream to end, if 1 ms or more.
	LingerUS int64 `json:"linger_us,omitempty"`
	// ChunksUS holds the time of every chunk with a non-empty content, reasoning or tool delta.
	ChunksUS []int64 `json:"chunks_us"`
	// BlankChunks counts the first chunks, up to one that holds more than white space.
	BlankChunks int `json:"blank_chunks,omitempty"`
	// UnpacedChunks counts the first chunks whose tokens are not known, such as a summary of reasoning.
	// They stay out of ITL and TPOT.
	UnpacedChunks int `json:"unpaced_chunks,omitempty"`
	// ChunkTokens holds the tokens of each chunk, and is nil where each has one.
	ChunkTokens []int  `json:"chunk_tokens,omitempty"`
	ChunkSource Source `json:"chunk_tokens_source,omitempty"`

	// MergedChunks came in separate segments that the client read at once, so that they share the
	// last one's time. BatchedChunks were sent together by the server or a proxy.
	MergedChunks  int `json:"merged_chunks,omitempty"`
	BatchedChunks int `json:"batched_chunks,omitempty"`
	// Doubts lists the times that may be late because the client was.
	Doubts []Doubt `json:"doubts,omitempty"`

	// ServerTimings holds what the reply says of the server's own times.
	ServerTimings []ServerTiming `json:"server_timings,omitempty"`

	Answer *Answer `json:"answer,omitempty"`
	// Validity is set on a success whose request had a schema or tools.
	Validity Validity `json:"validity,omitempty"`
	// ToolCalls holds the calls of an answer that is checked or carried into a later turn. Only their number is stored.
	ToolCalls     []ToolCall `json:"-"`
	ToolCallCount int        `json:"tool_call_count,omitempty"`
}

// HasOutput reports whether the reply held anything for its user.
func (r *Record) HasOutput() bool {
	return len(r.ChunksUS) > 0 || r.Unstreamed && (r.OutputChars > 0 || r.Inputs > 0)
}

// A ServerTiming is one field of a reply, as the server wrote it.
type ServerTiming struct {
	Field string `json:"field"`
	// Text is JSON, or the value of a header.
	Text string `json:"text"`
	// AtUS is when the first prompt_progress arrived. The other fields have no use for it.
	AtUS int64 `json:"at_us,omitempty"`
}

// The fields that are kept. Of a frame's field the last is kept, but of prompt_progress the first.
const (
	TimingsField  = "timings"
	ProgressField = "prompt_progress"
	MetricsField  = "metrics"
	NVExtField    = "nvext.timing"
	// HeaderField comes as a header, as a trailer, or in an event after the stream's end.
	HeaderField = "Server-Timing"
)

// Lag splits the time from PlannedUS to SentUS. The parts add up to it.
type Lag struct {
	// CapUS is the wait under a concurrency cap.
	CapUS int64 `json:"cap_us,omitempty"`
	// ThrottleUS is the wait under a limit on requests or tokens, or after a Retry-After.
	ThrottleUS int64 `json:"throttle_us,omitempty"`
	// ConnectUS covers connecting, and any attempt on a connection that proved to be closed.
	ConnectUS int64 `json:"connect_us,omitempty"`
	// ClientUS is the client's own delay.
	ClientUS int64 `json:"client_us"`
}

// A Doubt says how much earlier than recorded a frame may have arrived.
type Doubt struct {
	// Chunk is an index into ChunksUS, or -1 for the finish reason.
	Chunk int   `json:"chunk"`
	US    int64 `json:"us"`
}
