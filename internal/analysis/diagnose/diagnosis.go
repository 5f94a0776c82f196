// Package diagnose says why a run was slow. It first looks for symptoms in the requests' own times,
// and only then asks each cause whether the evidence ties it to one of them. It takes plain data.
package diagnose

// Schema names the JSON form of a Diagnosis.
const Schema = "assay.diagnosis/v1"

// A Diagnosis is the answer for one run, alone or against a baseline. Its lists are never null.
type Diagnosis struct {
	Schema string `json:"schema"`
	// Run and Baseline are the runs' ids.
	Run       string `json:"run"`
	Baseline  string `json:"baseline,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	// Summary names the leading cause, or says that none was found.
	Summary string `json:"summary"`
	// Changes are the settings that differ from the baseline's, as far as both runs recorded them.
	Changes  []Change  `json:"changes,omitempty"`
	Symptoms []Symptom `json:"symptoms"`
	// Causes are best first. Each explains a symptom, so a run without symptoms has none.
	Causes []Cause `json:"causes"`
	// Every other code is in one of these two lists.
	RuledOut    []Dismissal `json:"ruled_out"`
	NotMeasured []Dismissal `json:"not_measured"`
	// Bandwidth has an entry for each phase, if the hardware was described.
	Bandwidth []Bandwidth `json:"bandwidth,omitempty"`
	// Notes say what limits the diagnosis, such as gaps in the telemetry.
	Notes []string `json:"notes"`

	// sideIssue is set where the best cause is not why the run got slower.
	sideIssue bool
}

// A Part is the part of a reply that is slow.
type Part string

// The parts.
const (
	FirstToken Part = "first-token"
	Stream     Part = "stream"
)

// A Reach says how many of the requests are slow.
type Reach string

// The reaches.
const (
	Median Reach = "median"
	Tail   Reach = "tail"
)

// A Symptom is a way in which a phase's requests were slower than they could be expected to be.
type Symptom struct {
	Phase string `json:"phase"`
	Part  Part   `json:"part"`
	// Cache is the phase's intended cache state, such as cold or warm.
	Cache string `json:"cache"`
	Reach Reach  `json:"reach"`
	// Against says whence ExpectedMS: baseline, objective or own-run.
	Against    string  `json:"against"`
	ObservedMS float64 `json:"observed_ms"`
	// ExpectedMS is nil where time is known to be lost, but not how much.
	ExpectedMS *float64 `json:"expected_ms"`
	// Slow counts the requests that show it, of so many Requests.
	Slow     int    `json:"slow"`
	Requests int    `json:"requests"`
	Message  string `json:"message"`
}

// A Basis says what kind of evidence ties a cause to a symptom.
type Basis string

// The bases, from the strongest.
const (
	Measured    Basis = "measured"    // the lost time, or the event that loses it, was itself timed or counted
	Inferred    Basis = "inferred"    // the requests' own times have the pattern that this cause leaves
	Correlation Basis = "correlation" // a signal moved when the requests were slow, which proves nothing
)

// A Cause is one explanation of a symptom.
type Cause struct {
	Code  Code   `json:"code"`
	Title string `json:"title"`
	Phase string `json:"phase"`
	// Symptom is the message of the symptom that it explains best.
	Symptom  string   `json:"symptom"`
	Basis    Basis    `json:"basis"`
	Evidence []string `json:"evidence"`
	// Check is what to do next to confirm it.
	Check    string   `json:"next_check"`
	Remedies []string `json:"remedies"`
}

// A Dismissal says why a cause is not named: what speaks against it, or what would have to be measured.
type Dismissal struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
}

// Bandwidth sets a phase's decode against the limit of reading the weights once for each step.
type Bandwidth struct {
	Phase string `json:"phase"`
	// StepMS is the median time per token of one stream, and LimitMS the weights over the bandwidth.
	StepMS  float64 `json:"step_ms"`
	LimitMS float64 `json:"limit_ms"`
	// Share is LimitMS over StepMS.
	Share   float64 `json:"share_of_limit"`
	Message string  `json:"message"`
}

// A Lead is what a failed gate says of a diagnosis.
type Lead struct {
	Summary string   `json:"summary"`
	Changes []Change `json:"changes,omitempty"`
	// Cause is nil where none was found.
	Cause *Cause `json:"cause"`
}

// Lead returns the leading cause, with the summary and the changes.
func (d *Diagnosis) Lead() *Lead {
	return &Lead{Summary: d.Summary, Changes: d.Changes, Cause: d.leading()}
}

func (d *Diagnosis) leading() *Cause {
	if len(d.Causes) == 0 || d.sideIssue {
		return nil
	}
	return &d.Causes[0]
}

// A Code names a cause.
type Code string

// The causes.
const (
	Queueing            Code = "queueing"
	LongPrompts         Code = "long-prompts"
	PrefixCacheMiss     Code = "prefix-cache-miss"
	SlowPrefill         Code = "slow-prefill"
	ColdStart           Code = "cold-start"
	Network             Code = "network"
	StorageLatency      Code = "storage-latency"
	StorageQueue        Code = "storage-queue"
	StorageBackground   Code = "storage-background"
	StorageDevice       Code = "storage-device"
	Fabric              Code = "fabric"
	KVPressure          Code = "kv-pressure"
	PrefillInterference Code = "prefill-interference"
	DecodeBound         Code = "decode-bound"
	Speculation         Code = "speculation"
	GPUThrottle         Code = "gpu-throttle"
	HostCPU             Code = "host-cpu"
	Overload            Code = "overload"
	Client              Code = "client"
)
