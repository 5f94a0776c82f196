package report

// A Stage is one part of the time to the first token. Stages never overlap.
type Stage int

// The stages, in the order in which a request passes them.
const (
	Ingress      Stage = iota // a gateway or an HTTP layer, before the server takes the request up
	Tokenize                  // the chat template and the tokenizer
	Admission                 // inside the server, before the scheduler's queue; with tokenizing, unless that is measured
	Queue                     // waiting for the scheduler, or for a slot
	Prefill                   // from scheduling to the first token
	Undivided                 // queue and prefill together, where the source cannot tell them apart
	Delivery                  // from the first token to the first response
	Unattributed              // the rest of the client's TTFT, which no source covers

	// StageCount is the number of stages, as in: for s := range StageCount.
	StageCount
)

// String returns the stage's name in stored files, without the unit.
func (s Stage) String() string {
	return [...]string{"ingress", "tokenize", "admission", "queue", "prefill", "undivided", "delivery", "unattributed"}[s]
}

// StageTimes holds the stages of one request. One that was not measured is nil.
type StageTimes struct {
	IngressUS      *int64 `json:"ingress_us,omitempty"`
	TokenizeUS     *int64 `json:"tokenize_us,omitempty"`
	AdmissionUS    *int64 `json:"admission_us,omitempty"`
	QueueUS        *int64 `json:"queue_us,omitempty"`
	PrefillUS      *int64 `json:"prefill_us,omitempty"`
	UndividedUS    *int64 `json:"undivided_us,omitempty"`
	DeliveryUS     *int64 `json:"delivery_us,omitempty"`
	UnattributedUS *int64 `json:"unattributed_us,omitempty"`
}

func (t *StageTimes) field(s Stage) **int64 {
	return [...]**int64{&t.IngressUS, &t.TokenizeUS, &t.AdmissionUS, &t.QueueUS, &t.PrefillUS, &t.UndividedUS, &t.DeliveryUS, &t.UnattributedUS}[s]
}

// Of returns a stage's microseconds, or nil.
func (t *StageTimes) Of(s Stage) *int64 { return *t.field(s) }

// Set gives a stage its microseconds.
func (t *StageTimes) Set(s Stage, us int64) { *t.field(s) = &us }

// StageSummaries describes each stage over the same requests, so that the means add up to their mean
// TTFT. A stage that was not measured has a count of 0, and no figures.
type StageSummaries struct {
	Ingress      Summary `json:"ingress_ms"`
	Tokenize     Summary `json:"tokenize_ms"`
	Admission    Summary `json:"admission_ms"`
	Queue        Summary `json:"queue_ms"`
	Prefill      Summary `json:"prefill_ms"`
	Undivided    Summary `json:"undivided_ms"`
	Delivery     Summary `json:"delivery_ms"`
	Unattributed Summary `json:"unattributed_ms"`
}

// Of returns a stage's summary.
func (t *StageSummaries) Of(s Stage) *Summary {
	return [...]*Summary{&t.Ingress, &t.Tokenize, &t.Admission, &t.Queue, &t.Prefill, &t.Undivided, &t.Delivery, &t.Unattributed}[s]
}

// Stages splits the TTFT of a phase's measured requests, by the evidence of one source.
type Stages struct {
	// Coverage is the share of the requests with a TTFT that were joined, from 0 to 1.
	Coverage float64 `json:"coverage"`
	// Source names an entry of the report's stage_sources.
	Source string `json:"source"`
	StageSummaries
	Join    Join    `json:"join"`
	Slowest Slowest `json:"slowest"`
	// Worst lists up to ten requests with the longest TTFT, joined or not, the longest first.
	Worst []SlowRequest `json:"worst"`
}

// Join accounts for the requests that have a TTFT:
// Requests = Joined + Missing + Incomplete + Inconsistent + Conflicting.
type Join struct {
	Requests int64 `json:"requests"`
	Joined   int64 `json:"joined"`
	// Missing have no evidence from the source, and Incomplete lack a stage that most others have.
	Missing    int64 `json:"missing"`
	Incomplete int64 `json:"incomplete"`
	// Inconsistent have a negative stage, or stages that overlap or add up to more than their TTFT.
	Inconsistent int64 `json:"inconsistent"`
	// Duplicate counts the requests whose evidence came more than once. Where it differed they are Conflicting too.
	Duplicate   int64 `json:"duplicate"`
	Conflicting int64 `json:"conflicting"`
	// Failed counts the measured requests beyond Requests, which failed or were cancelled.
	Failed       int64   `json:"failed"`
	JoinedTTFT   Summary `json:"joined_ttft_ms"`
	UnjoinedTTFT Summary `json:"unjoined_ttft_ms"`
}

// Slowest describes the joined requests whose TTFT is at or above the phase's p95.
type Slowest struct {
	TTFT Summary `json:"ttft_ms"`
	StageSummaries
}

// A SlowRequest is one of a phase's worst.
type SlowRequest struct {
	ID     string `json:"id"`
	Seq    int64  `json:"seq"`
	SentUS int64  `json:"sent_us"`
	TTFTUS int64  `json:"ttft_us"`
	// Stages add up to TTFTUS. They are nil where the request was not joined.
	Stages *StageTimes `json:"stages"`
	Others Others      `json:"others"`
}

// Others counts the other requests in flight at the moment when one was sent.
type Others struct {
	// Waiting had not reached prefill.
	Waiting int64 `json:"waiting"`
	Prefill int64 `json:"prefill"`
	Decode  int64 `json:"decode"`
	// Unknown had no token yet, and no evidence says whether they were waiting or in prefill.
	Unknown int64 `json:"unknown"`
}

// A StageSource is one kind of evidence that a run received.
type StageSource struct {
	Name string `json:"name"`
	// Clocks names, for each stage that the source can give, the clock that timed both of its ends.
	Clocks map[string]string `json:"clocks"`
	// Unmatched counts the pieces of evidence that belong to no one request of the run.
	Unmatched int64 `json:"unmatched"`
}

// StageEvidence is a line of stages.jsonl: what one source says of one request. The lines are in the
// order of requests.jsonl, and never give unattributed_us.
type StageEvidence struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	StageTimes
}

// An Aggregate sets the means of the server's own histograms beside the client's, over a phase's whole
// load. It joins no request, so it has no percentiles, and its differences are of means alone.
type Aggregate struct {
	ClientRequests int64    `json:"client_requests"`
	ServerRequests int64    `json:"server_requests"`
	ClientTTFT     *float64 `json:"client_ttft_mean_ms"`
	ServerTTFT     *float64 `json:"server_ttft_mean_ms"`
	Queue          *float64 `json:"queue_mean_ms"`
	Prefill        *float64 `json:"prefill_mean_ms"`
	// Difference is ClientTTFT less ServerTTFT. It is nil where the two counts are over 2% apart.
	Difference *float64 `json:"difference_of_means_ms"`
}

// ServerSums is the change in the server's own histograms over a phase's load.
type ServerSums struct {
	TTFT    Sum `json:"ttft"`
	Queue   Sum `json:"queue"`
	Prefill Sum `json:"prefill"`
}

// A Sum is the total of Count times.
type Sum struct {
	Count int64 `json:"count"`
	US    int64 `json:"us"`
}

// An Origin names the run to which evidence was attached to make another.
type Origin struct {
	ID string `json:"id"`
	// Digest is that of its signed contents.
	Digest string `json:"digest"`
	// MeasuredAs is the id of the run that sent the requests, however often evidence was attached since.
	MeasuredAs string `json:"measured_as"`
}
