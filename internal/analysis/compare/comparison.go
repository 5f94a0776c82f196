// Package compare sets runs side by side at matched load. It labels what differs between them and
// goes on; judging is the gate's job.
//
// A comparison is stored in a signed folder and recomputed by [Check] years later, so neither its
// fields nor its arithmetic may change under one method. testdata/v1 holds that promise.
package compare

import (
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

const (
	// FileName is the name of a comparison in its folder.
	FileName = "comparison.json"

	schema = "assay.comparison/v1"
	// alpha is the chance that an interval misses at one end.
	alpha = 0.025
)

// A Comparison is the content of comparison.json. A list "by run" has an entry for each of Runs, in
// that order, and every ratio is to the first run. What is unknown is nil.
type Comparison struct {
	Schema string `json:"schema"`
	Method string `json:"method"`
	// Confidence is the chance that one interval holds the truth.
	Confidence  float64      `json:"confidence"`
	Runs        []Side       `json:"runs"`
	Differences []Difference `json:"differences"`
	Matches     []Match      `json:"matches"`
	Unmatched   []Unmatched  `json:"unmatched"`
	Sweeps      []Sweep      `json:"sweeps"`
	Capacities  []Capacity   `json:"capacities"`
	Agreement   []Agreement  `json:"agreement"`

	// The first method has none of these. Ranking is best first, and has every run and every setting that did not start.
	Goal      *Goal       `json:"goal,omitempty"`
	Ranking   []Rank      `json:"ranking,omitempty"`
	Unstarted []Unstarted `json:"unstarted,omitempty"`
}

// A Side says what one run tested.
type Side struct {
	Name      string        `json:"name"`
	Digest    string        `json:"digest"`
	ID        string        `json:"id"`
	URL       string        `json:"url"`
	Model     string        `json:"model"`
	Engine    string        `json:"engine"`
	Version   string        `json:"engine_version"`
	Simulated bool          `json:"simulated"`
	Redacted  bool          `json:"redacted"`
	Status    report.Status `json:"status"`
	// Interleaved is set where the run took turns with the first, which is never set for the first itself.
	Interleaved bool   `json:"interleaved"`
	RoundTripUS *int64 `json:"round_trip_us"`
	// Turns is the most turns that any of the run's phases had. One turn evens out no drift.
	Turns int    `json:"turns,omitempty"`
	Setup *Setup `json:"setup,omitempty"`
	// Findings lists the codes of the run's findings. Like them, it is not recomputed.
	Findings []string `json:"findings"`
	// Hindrance is what its telemetry shows to have held its engine back most, in words. Nor is that recomputed.
	Hindrance string `json:"hindrance,omitempty"`
}

// A Kind says what a difference means for a comparison.
type Kind string

// The kinds of difference.
const (
	Subject    Kind = "subject"    // what is being compared, such as the engine
	Conditions Kind = "conditions" // what was asked of it, or how that was measured
	Unknown    Kind = "unknown"    // some run does not tell, and the others agree; the first method has none
)

// A Difference is a setting or an outcome that is not the same in every run.
type Difference struct {
	Setting string `json:"setting"`
	Kind    Kind   `json:"kind"`
	// Phase names the match, if the difference is within one.
	Phase string `json:"phase"`
	// Values is by run, and nil where a run has none.
	Values []*string `json:"values"`
}

// A Place is the load and the cache state at which a phase ran.
type Place struct {
	Load   record.Load    `json:"load"`
	Cache  record.Cache   `json:"cache"`
	Series *record.Series `json:"series"`
}

// A Match holds the phases of two or more runs that had the same load and cache state. It takes its
// name from the earliest of them.
type Match struct {
	Name string `json:"name"`
	Place
	// Phases is by run, and nil where a run has no such phase.
	Phases  []*Population `json:"phases"`
	Figures []Figure      `json:"figures"`
}

// A Population is what stands behind one run's figures: every latency is over Requests.OK.
type Population struct {
	Phase    string        `json:"phase"`
	Requests report.Counts `json:"requests"`
	Failures []Failure     `json:"failures"`
	// The mean lengths of the requests that succeeded.
	InputTokens  *float64       `json:"input_tokens"`
	OutputTokens *float64       `json:"output_tokens"`
	CacheVerdict report.Verdict `json:"cache_verdict"`
	HitRate      *float64       `json:"hit_rate"`
	GoodShare    *float64       `json:"good_share"`
	Throttled    bool           `json:"throttled"`
	// InFlight is the client's mean concurrency, and Running and Waiting are the server's own.
	InFlight *float64 `json:"in_flight"`
	Running  *float64 `json:"server_running"`
	Waiting  *float64 `json:"server_waiting"`
	// ErrorRate is the share of requests that did not succeed, and ErrorGap that less the first run's.
	ErrorRate *Estimate `json:"error_rate"`
	ErrorGap  *Estimate `json:"error_rate_difference"`
}

// A Failure counts the requests that ended in one way.
type Failure struct {
	Cause record.Status `json:"cause"`
	Count int64         `json:"count"`
}

// A Figure is one statistic in each run. Metric is named as in report.json, and Statistic is mean,
// p50, p95, p99 or, for a throughput, empty.
type Figure struct {
	Metric    string `json:"metric"`
	Statistic string `json:"statistic"`
	// Values is by run.
	Values []*Value `json:"values"`
}

// An Estimate has no interval where it rests on fewer than two units of evidence.
type Estimate struct {
	Value    float64         `json:"value"`
	Interval *stats.Interval `json:"interval"`
}

// A Value is a figure in one run.
type Value struct {
	Estimate
	TooFew    bool `json:"too_few"`
	Estimated bool `json:"estimated"`
	// Ratio is nil for the first run, and where either value is unknown or zero.
	Ratio *Estimate `json:"ratio"`
	// Paired says that the ratio's interval comes from rounds taken in pairs.
	Paired bool `json:"paired"`
}

// An Unmatched phase has no single counterpart in any other run.
type Unmatched struct {
	Run   string `json:"run"`
	Phase string `json:"phase"`
	Place
	// Ambiguous is set where others had the same load and cache state, but names did not tell which to take.
	Ambiguous bool `json:"ambiguous"`
}

// A Sweep holds latency against throughput for the steps of a sweep or a search, matched or not.
type Sweep struct {
	Name    string `json:"name"`
	Setting string `json:"setting"`
	// Points is by rising value, then by run.
	Points []Point `json:"points"`
}

// A Point is one run's step. TTFT and E2E are from the plan where FromPlan is set.
type Point struct {
	Run          string        `json:"run"`
	Phase        string        `json:"phase"`
	Value        float64       `json:"value"`
	Requests     report.Counts `json:"requests"`
	OutputTokens *float64      `json:"output_tokens_per_s"`
	OutputChars  *float64      `json:"output_chars_per_s"`
	HitRate      *float64      `json:"hit_rate"`
	FromPlan     bool          `json:"from_plan"`
	TTFT         Latency       `json:"ttft_ms"`
	ITL          Latency       `json:"itl_ms"`
	E2E          Latency       `json:"e2e_ms"`

	// The first method has none of these.
	TPOT      *float64          `json:"tpot_p50_ms,omitempty"`
	Economics *report.Economics `json:"economics,omitempty"`
	Invalid   bool              `json:"invalid,omitempty"`
	Inputs    *float64          `json:"inputs_per_s,omitempty"`
}

// A Latency is a report's summary, cut down.
type Latency struct {
	P50       *float64 `json:"p50"`
	P95       *float64 `json:"p95"`
	TooFew    []string `json:"too_few"`
	Estimated bool     `json:"estimated"`
}

// A Capacity is the outcome of one run's search, with the objectives that it was found under.
type Capacity struct {
	Run string `json:"run"`
	report.Capacity
	Objectives *record.Objectives `json:"objectives"`
}

// An Agreement holds a run's answers against the first run's.
type Agreement struct {
	Run string `json:"run"`
	agreement.Result
}
