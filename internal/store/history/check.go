package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// Schema names the JSON form of a Check.
const Schema = "assay.check/v1"

// An Outcome says how a check ended.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"          // a complete run, in each phase of which some request succeeded
	Failed      Outcome = "failed"      // no run, no signature, or a phase in which every request failed
	Partial     Outcome = "partial"     // the run stopped early, as at a cap
	Invalid     Outcome = "invalid"     // the client disturbed its own measurement
	Interrupted Outcome = "interrupted" // the watch was stopped
	Unfinished  Outcome = "unfinished"  // the check is going on, or the watch was killed during it
)

// A Check is one run of a watch, or one attempt at it. Its stored form is called its note, lies beside
// its run if it made one, and is not signed.
type Check struct {
	Schema string `json:"schema"`
	// Name is that of the run's folder, and starts with Number.
	Name    string    `json:"name"`
	Number  int       `json:"number"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason,omitempty"`
	Subject
	// LastSuccess is when a check of this subject last ended OK. It outlives that check's note.
	LastSuccess time.Time `json:"last_success,omitzero"`

	// Run is the run's id. What follows is empty where there is no run.
	Run       string  `json:"run,omitempty"`
	Model     string  `json:"model,omitempty"`
	Engine    string  `json:"engine,omitempty"`
	Simulated bool    `json:"simulated,omitempty"`
	Phases    []Phase `json:"phases,omitempty"`
	Cause     *Cause  `json:"cause,omitempty"`
}

// A Subject is what a watch sends, and where.
type Subject struct {
	URL      string `json:"url"`
	Scenario string `json:"scenario"`
	Digest   string `json:"plan_digest"`
}

// A Cause is the first that the diagnosis named.
type Cause struct {
	Code  string `json:"code"`
	Phase string `json:"phase"`
	Basis string `json:"basis"`
	// Baseline is the Name of the check that it was made against, if any.
	Baseline string `json:"baseline,omitempty"`
}

// A Phase holds one phase's figures. Its summaries are the report's, without their histograms.
type Phase struct {
	Name     string           `json:"name"`
	Requests report.Counts    `json:"requests"`
	Failures map[string]int64 `json:"failures,omitempty"`
	// TTFT runs from the planned time where arrivals are scheduled, as in the gate.
	TTFT report.Summary `json:"ttft_ms"`
	ITL  report.Summary `json:"itl_ms"`
	// E2E is kept in their place where no reply was streamed.
	E2E     *report.Summary `json:"e2e_ms,omitempty"`
	HitRate *float64        `json:"hit_rate"`
	Verdict report.Verdict  `json:"cache_verdict"`
	Storage []Storage       `json:"storage,omitempty"`
}

// Storage is the read latency of one device of the server or its storage, from one source.
type Storage struct {
	Signal telemetry.Signal `json:"signal"`
	Source string           `json:"source"`
	Host   telemetry.Host   `json:"host"`
	Device string           `json:"device,omitempty"`
	MeanMS float64          `json:"mean_ms"`
	P99MS  *float64         `json:"p99_ms"`
	// TooFew is set where the reads are too few to carry the p99.
	TooFew bool `json:"too_few,omitempty"`
}

// Phase returns the phase of a name, or nil.
func (c *Check) Phase(name string) *Phase {
	for i := range c.Phases {
		if c.Phases[i].Name == name {
			return &c.Phases[i]
		}
	}
	return nil
}

// Peers returns those of the earlier checks that c may be set against: the sound ones of its subject and model.
func (c *Check) Peers(earlier []Check) []Check {
	return slices.DeleteFunc(slices.Clone(earlier), func(e Check) bool {
		return e.Outcome != OK || e.Subject != c.Subject || e.Model != c.Model
	})
}

// Typical returns the check with the median TTFT, or nil if there is no check. Unlike the latest, it
// is still a healthy one for a while after the server has slowed.
func Typical(checks []Check) *Check {
	if len(checks) == 0 {
		return nil
	}
	sorted := slices.SortedStableFunc(slices.Values(checks), func(a, b Check) int { return cmp.Compare(a.totalTTFT(), b.totalTTFT()) })
	return &sorted[(len(sorted)-1)/2]
}

// totalTTFT adds up the medians of the phases.
func (c *Check) totalTTFT() (ms float64) {
	for _, p := range c.Phases {
		if p.TTFT.P50 != nil {
			ms += *p.TTFT.P50
		} else if p.E2E != nil && p.E2E.P50 != nil {
			ms += *p.E2E.P50
		}
	}
	return ms
}
