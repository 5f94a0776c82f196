package predict

import "slices"

// A Result sets a phase beside its prediction. Times are in milliseconds, and what is unknown is nil.
// Every figure is over the same requests, those that Coverage counts as compared.
type Result struct {
	Schema    string `json:"schema"`
	Run       string `json:"run"`
	Phase     string `json:"phase"`
	Simulator string `json:"simulator"`
	// RunStatus and Simulated are those of the measured run.
	RunStatus string   `json:"run_status"`
	Simulated bool     `json:"simulated"`
	Coverage  Coverage `json:"coverage"`
	Checks    []Check  `json:"checks"`
	TTFT      Latency  `json:"ttft_ms"`
	Decode    Latency  `json:"decode_ms"`
	E2E       Latency  `json:"e2e_ms"`
	// Stages add up to the means of TTFT. There are none for a run without stage evidence.
	Stages   []Stage   `json:"stages"`
	Constant Constant  `json:"front_end_constant"`
	Requests []Request `json:"requests"`
}

// Coverage accounts for the measured requests: Measured = Compared + Failed + Missing + Unfinished + Unjoined.
type Coverage struct {
	Measured int `json:"measured"`
	Compared int `json:"compared"`
	// Failed did not succeed in the run, or have no TTFT.
	Failed int `json:"failed"`
	// Missing have no line in the prediction, and Unfinished did not complete there.
	Missing    int `json:"missing"`
	Unfinished int `json:"unfinished"`
	// Unjoined have no stages, where others do.
	Unjoined int `json:"unjoined"`
	// LeftOutTTFT is the measured mean of the last three kinds.
	LeftOutTTFT *float64 `json:"left_out_ttft_mean_ms"`
	// Unmatched counts the predicted requests that are not in the trace.
	Unmatched int `json:"unmatched"`
	// Traced counts the trace's requests, unmeasured ones too, and Estimated those whose input the server did not count.
	Traced    int `json:"traced"`
	Estimated int `json:"estimated_lengths"`
}

// Low reports whether more requests are left out than the 5% that the gap's p95 could pass over.
func (c Coverage) Low() bool { return 100*c.Compared < 95*c.Measured }

// The names of the checks.
const (
	Arrivals = "arrivals"
	Lengths  = "lengths"
	Reuse    = "cache_reuse"
	InFlight = "in_flight"
	Batches  = "batches"
)

// A Check counts the requests by whether the simulation had them as the run did.
type Check struct {
	Name    string `json:"name"`
	Same    int    `json:"same"`
	Differ  int    `json:"differ"`
	Unknown int    `json:"unknown"`
	// First describes the first request that differs.
	First string `json:"first_difference,omitempty"`
}

// A Latency's Gap describes each request's measured time less its predicted one.
type Latency struct {
	Measured  Summary `json:"measured"`
	Predicted Summary `json:"predicted"`
	Gap       Summary `json:"gap"`
}

// A Summary has exact percentiles, at rank ⌈pn⌉.
type Summary struct {
	Mean float64 `json:"mean"`
	P5   float64 `json:"p5"`
	P50  float64 `json:"p50"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	// TooFew names the percentiles that the requests are too few to carry.
	TooFew []string `json:"too_few"`
}

// A Stage holds means. Predicted is nil for a stage that lies outside the simulator, and Measured for
// one that the run's evidence does not give, whose time is then among the unattributed.
type Stage struct {
	Name      string   `json:"name"`
	Modelled  bool     `json:"modelled"`
	Measured  *float64 `json:"measured_ms"`
	Predicted *float64 `json:"predicted_ms"`
	Gap       *float64 `json:"gap_ms"`
}

// An Answer says whether a constant for the front end could explain the gap in TTFT.
type Answer string

// The answers.
const (
	Cannot  Answer = "cannot"
	Could   Answer = "could"
	NoGap   Answer = "no-gap"
	Unknown Answer = "unknown"
)

// Constant gives the answer with its grounds.
type Constant struct {
	Answer Answer `json:"answer"`
	Reason string `json:"reason"`
	// Outside is the mean time that was not measured in a modelled stage: the most that a front end can have taken.
	Outside *float64 `json:"outside_ms"`
	// Inside is the rest of the gap.
	Inside    *float64 `json:"inside_ms"`
	Tolerance float64  `json:"tolerance_ms"`
}

// A Request is one of those compared.
type Request struct {
	ID string `json:"id"`
	// Place is its place in the trace, from 0.
	Place         int     `json:"place"`
	MeasuredTTFT  float64 `json:"measured_ttft_ms"`
	PredictedTTFT float64 `json:"predicted_ttft_ms"`
	MeasuredE2E   float64 `json:"measured_e2e_ms"`
	PredictedE2E  float64 `json:"predicted_e2e_ms"`
}

// OtherWorkload reports whether the simulator was given other arrivals or lengths than the server.
func (r *Result) OtherWorkload() bool {
	return r.Coverage.Unmatched > 0 || slices.ContainsFunc(r.Checks, func(c Check) bool {
		return c.Differ > 0 && (c.Name == Arrivals || c.Name == Lengths)
	})
}
