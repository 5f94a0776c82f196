// Package metric declares each figure that is shown, compared or judged: its names, its unit, which
// way is better, and where a phase's report holds it.
package metric

import (
	"cmp"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A Unit is that of a figure.
type Unit string

// The units. A share runs from 0 to 1.
const (
	Milliseconds      Unit = "ms"
	Share             Unit = "share"
	TokensPerSecond   Unit = "tokens/s"
	CharsPerSecond    Unit = "chars/s"
	RequestsPerSecond Unit = "requests/s"
	SecondsPerSecond  Unit = "s/s"
	InputsPerSecond   Unit = "inputs/s"
	Characters        Unit = "chars"
	Users             Unit = "users"
	TokensPerGPU      Unit = "tokens/s/GPU"
	// Money is in the currency of the user's prices.
	Money  Unit = ""
	Joules Unit = "J"
)

// A Metric is one kind of figure. Each is declared once, so pointers to them can be compared.
type Metric struct {
	// Name is used in stored files, and Word in a policy, if one can ask for the metric.
	Name, Word string
	// Label is for a reader. Heading is the label in a comparison's table, which has little room.
	Label, Heading string
	// Title spells the label out above a chart, for the metrics that have one.
	Title          string
	Unit           Unit
	HigherIsBetter bool

	// At most one of these is set, and says where the figure is. Latencies and rates are kept for the
	// phase and for each of its rounds.
	Latency   func(*report.Latencies) report.Summary
	Rate      func(*report.Throughput) *float64
	PhaseOnly func(*report.Phase) report.Summary
	StartUS   func(*report.StartResult) *int64
	Economy   func(*report.Economics) *float64

	// Of, if set, gives the figure for one request that succeeded, or NaN.
	Of func(*record.Record) float64

	// fromPlan is the same latency counted from when the request was due.
	fromPlan *Metric
	// needsStream marks a figure that a reply in one piece does not have.
	needsStream bool
}

// The metrics.
var (
	TTFT = ofStreams(Metric{Name: "ttft_ms", Word: "ttft", Label: "TTFT", Title: "Time to first token", Unit: Milliseconds, fromPlan: TTFTFromPlan, Of: ttftOf,
		Latency: func(l *report.Latencies) report.Summary { return l.TTFT }})
	TTFTFromPlan = ofStreams(Metric{Name: "ttft_from_plan_ms", Label: "TTFT from plan", Heading: "TTFT", Unit: Milliseconds, Of: fromPlanOf(ttftOf),
		Latency: func(l *report.Latencies) report.Summary { return l.TTFTFromPlan }})
	ITL = ofStreams(Metric{Name: "itl_ms", Word: "itl", Label: "ITL", Title: "Inter-token latency", Unit: Milliseconds,
		Latency: func(l *report.Latencies) report.Summary { return l.ITL }})
	TPOT = ofStreams(Metric{Name: "tpot_ms", Word: "tpot", Label: "TPOT", Title: "Time per output token", Unit: Milliseconds, Of: tpotOf,
		Latency: func(l *report.Latencies) report.Summary { return l.TPOT }})
	E2E = declare(Metric{Name: "e2e_ms", Word: "e2e", Label: "E2E", Title: "End to end", Unit: Milliseconds, fromPlan: E2EFromPlan, Of: e2eOf,
		Latency: func(l *report.Latencies) report.Summary { return l.E2E }})
	E2EFromPlan = declare(Metric{Name: "e2e_from_plan_ms", Label: "E2E from plan", Heading: "E2E", Unit: Milliseconds, Of: fromPlanOf(e2eOf),
		Latency: func(l *report.Latencies) report.Summary { return l.E2EFromPlan }})
	Session = declare(Metric{Name: "session_ms", Word: "session", Label: "Session", Title: "Time to finish a session", Unit: Milliseconds,
		Latency: func(l *report.Latencies) report.Summary { return l.Session }})

	FirstAnswer = ofStreams(Metric{Name: "first_answer_ms", Word: "first_answer", Label: "First answer", Unit: Milliseconds, Of: firstAnswerOf,
		PhaseOnly: func(p *report.Phase) report.Summary { return p.FirstAnswer }})
	ChunkGap = ofStreams(Metric{Name: "chunk_gap_ms", Label: "Chunk gap", Unit: Milliseconds,
		PhaseOnly: func(p *report.Phase) report.Summary { return p.ChunkGap }})
	SendLag = declare(Metric{Name: "send_lag_ms", Label: "Send lag", Unit: Milliseconds,
		PhaseOnly: func(p *report.Phase) report.Summary { return p.SendLag }})

	// These are in no report. The gate takes them from the records.
	FirstWord       = ofStreams(Metric{Name: "first_word_ms", Word: "first_word", Label: "first word after blanks", Unit: Milliseconds, Of: firstWordOf})
	TTFTWithConnect = ofStreams(Metric{Name: "ttft_with_connect_ms", Word: "ttft_with_connect", Label: "TTFT with connecting", Unit: Milliseconds, Of: ttftWithConnectOf})
	Delivery        = ofStreams(Metric{Name: "delivery_ms", Word: "delivery", Label: "wait per token for chunks", Unit: Milliseconds, Of: deliveryOf})
	LongestPause    = ofStreams(Metric{Name: "longest_pause_ms", Word: "pause", Label: "pause between chunks", Unit: Milliseconds, Of: longestPauseOf})
	CharsPerToken   = declare(Metric{Name: "chars_per_token", Word: "chars_per_token", Label: "text per token counted", Unit: Characters, HigherIsBetter: true, Of: charsPerTokenOf})
	NoText          = declare(Metric{Name: "no_text_rate", Word: "no_text", Label: "answers with no text", Unit: Share})
	OddFinish       = declare(Metric{Name: "odd_finish_rate", Word: "odd_finish", Label: "odd finish reasons", Unit: Share})

	Ready = declare(Metric{Name: "ready_ms", Word: "ready", Label: "time to ready", Heading: "Ready", Unit: Milliseconds,
		StartUS: func(s *report.StartResult) *int64 { return s.ReadyUS }})
	FirstTTFT = ofStreams(Metric{Name: "first_ttft_ms", Word: "first_ttft", Label: "first TTFT", Heading: "First TTFT", Unit: Milliseconds,
		StartUS: func(s *report.StartResult) *int64 { return s.FirstTTFTUS }})

	TokenRate = declare(Metric{Name: "output_tokens_per_s", Word: "throughput", Label: "output tokens/s", Heading: "Tokens/s", Unit: TokensPerSecond, HigherIsBetter: true,
		Rate: func(t *report.Throughput) *float64 { return t.OutputTokens }})
	RequestRate = declare(Metric{Name: "requests_per_s", Label: "requests/s", Heading: "Requests/s", Unit: RequestsPerSecond, HigherIsBetter: true,
		Rate: func(t *report.Throughput) *float64 { return t.Requests }})
	AudioRate = declare(Metric{Name: "audio_seconds_per_s", Word: "audio_rate", Label: "audio seconds/s", Heading: "Audio s/s", Unit: SecondsPerSecond, HigherIsBetter: true,
		Rate: func(t *report.Throughput) *float64 { return t.AudioSeconds }})
	InputRate = declare(Metric{Name: "inputs_per_s", Label: "inputs/s", Heading: "Inputs/s", Unit: InputsPerSecond, HigherIsBetter: true,
		Rate: func(t *report.Throughput) *float64 { return t.Inputs }})
	CharRate = declare(Metric{Name: "output_chars_per_s", Label: "output chars/s", Heading: "Chars/s", Unit: CharsPerSecond, HigherIsBetter: true,
		Rate: func(t *report.Throughput) *float64 { return t.OutputChars }})

	ErrorRate = declare(Metric{Name: "error_rate", Word: "error_rate", Label: "error rate", Unit: Share})
	Valid     = declare(Metric{Name: "valid_share", Word: "valid", Label: "valid answers", Heading: "Valid", Unit: Share, HigherIsBetter: true})
	// ToolCalls shows a server that has stopped parsing calls, whose answers are still valid as text.
	ToolCalls = declare(Metric{Name: "tool_call_share", Word: "tool_calls", Label: "answers with a tool call", Heading: "Tool calls", Unit: Share, HigherIsBetter: true})
	// Capacity has the unit of the setting that its search varies.
	Capacity = declare(Metric{Name: "capacity", Word: "capacity", Label: "capacity", HigherIsBetter: true})
	Goodput  = declare(Metric{Name: "goodput", Word: "goodput", Label: "goodput", Unit: Share, HigherIsBetter: true})
	// GoodRate counts the requests that met every objective.
	GoodRate = declare(Metric{Name: "good_requests_per_s", Label: "good requests/s", Heading: "Good requests/s", Unit: RequestsPerSecond, HigherIsBetter: true})

	// These two are only followed through a history.
	HitRate     = declare(Metric{Name: "hit_rate", Label: "hit rate", Unit: Share, HigherIsBetter: true})
	ReadLatency = declare(Metric{Name: "read_latency_ms", Label: "read latency", Unit: Milliseconds})

	CommonShare = declare(Metric{Name: "common_share", Label: "common share", Unit: Share, HigherIsBetter: true})
	BeyondSelf  = declare(Metric{Name: "common_share_beyond_self", Label: "common share beyond self", Unit: Share, HigherIsBetter: true})
	Cosine      = declare(Metric{Name: "least_cosine", Label: "least cosine between vectors", Unit: Share, HigherIsBetter: true})
	SameOrder   = declare(Metric{Name: "same_order", Label: "pairs ranked in the same order", Unit: Share, HigherIsBetter: true})
	Score       = declare(Metric{Name: "score", Label: "score", Unit: Share, HigherIsBetter: true})
)

// All lists the metrics.
var All []*Metric

func declare(m Metric) *Metric {
	m.Heading = cmp.Or(m.Heading, m.Label)
	All = append(All, &m)
	return &m
}

func ofStreams(m Metric) *Metric {
	m.needsStream = true
	return declare(m)
}

// AppliesTo reports whether requests of the kind that were counted can have m at all. One that does
// not apply is left out of tables and default rules; one that applies and is missing is unknown.
func (m *Metric) AppliesTo(c report.Counts) bool { return !m.needsStream || !c.NoneStreamed() }

// NeedsStream reports whether a reply in one piece lacks the figure.
func (m *Metric) NeedsStream() bool { return m.needsStream }

// First returns the latency that ends when a user first sees anything: TTFT, or without a stream E2E.
func First(c report.Counts) *Metric {
	if TTFT.AppliesTo(c) {
		return TTFT
	}
	return E2E
}

// Named returns the metric of a stored name. For one that only a later release knows, it makes up a
// metric that has that name for its label.
func Named(name string) *Metric {
	if i := slices.IndexFunc(All, func(m *Metric) bool { return m.Name == name }); i >= 0 {
		return All[i]
	}
	return &Metric{Name: name, Label: name, Heading: name}
}

// String names the metric as a user writes it.
func (m *Metric) String() string { return cmp.Or(m.Word, m.Name) }

// PerRequest reports whether m is a latency of requests, which has percentiles in every round.
func (m *Metric) PerRequest() bool { return m.Latency != nil }

// IsTime reports whether m is a length of time.
func (m *Metric) IsTime() bool { return m.Unit == Milliseconds }

// Under returns the metric that stands for m under a load. Where arrivals are scheduled, waits count
// from the plan, so that a server cannot look quick by making the client wait.
func (m *Metric) Under(scheduled bool) *Metric {
	if scheduled && m.fromPlan != nil {
		return m.fromPlan
	}
	return m
}

// In returns m's summary over a whole phase, which is empty if m has none.
func (m *Metric) In(p *report.Phase) report.Summary {
	switch {
	case m.Latency != nil:
		return m.Latency(&p.Latencies)
	case m.PhaseOnly != nil:
		return m.PhaseOnly(p)
	}
	return report.Summary{}
}

// Statistic returns a summary's mean, p50, p90, p95, p99 or max, and nil for any other name.
func Statistic(s report.Summary, name string) *float64 {
	return map[string]*float64{"mean": s.Mean, "p50": s.P50, "p90": s.P90, "p95": s.P95, "p99": s.P99, "max": s.Max}[name]
}
