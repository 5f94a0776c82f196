// Package selftest finds out how much load this machine can time, against a server on the same
// machine that keeps its own record of every request.
package selftest

import (
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

// A step holds if nothing fails and it stays within these.
const (
	mostKernelErrorMS = 0.25
	mostUserErrorMS   = 5.0
	mostLateMS        = 10.0
	mostMergedShare   = 0.05
	leastHeld         = 0.95
	// A server that is further behind than this sends its tokens in bunches, and tests nothing.
	mostServerBehindMS = 20.0
)

// Options bound the test.
type Options struct{ MaxStreams, MaxRate int }

// A Result is what the machine was seen to do.
type Result struct {
	Schema  string       `json:"schema"`
	Machine Machine      `json:"machine"`
	Clock   record.Clock `json:"clock"`
	// Streams and Rate are the highest that held, or 0.
	Streams int `json:"streams"`
	Rate    int `json:"requests_per_s"`
	// ErrorMS is the worst p99 of TTFT error among the steps that held.
	ErrorMS *float64 `json:"ttft_error_p99_ms"`
	Steps   []Step   `json:"steps"`
	Advice  []string `json:"advice"`
}

// A Machine holds the limits that bear on a load generator. What is unknown is nil.
type Machine struct {
	Cores     int  `json:"cores"`
	OpenFiles *int `json:"open_files"`
	Ports     *int `json:"ephemeral_ports"`
}

// fileBounds gives the most streams and requests a second that the limit on open files leaves room
// for. The test's server has the same limit, and could not go on beyond it.
func (m Machine) fileBounds() (streams, rate int) {
	if m.OpenFiles == nil {
		return math.MaxInt, math.MaxInt
	}
	streams = max(*m.OpenFiles-spareFiles, 1)
	// A short request is taken to hold its file twice as long as it should, since requests bunch up.
	return streams, int(min(float64(streams)/(2*(firstToken+tokenGap).Seconds()), math.MaxInt32))
}

// Held reports whether any step held.
func (r *Result) Held() bool { return r.ErrorMS != nil }

// Served reports whether any request succeeded.
func (r *Result) Served() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Failed < s.Requests })
}

// A Limit names what kept a step from holding.
type Limit string

// The limits.
const (
	ClientCPU Limit = "client-cpu"
	Resources Limit = "client-resources"
	OwnServer Limit = "test-server"
)

// A Step is one load: so many streams at 50 tokens a second each, or so many short requests a second.
type Step struct {
	Streams  int     `json:"streams,omitempty"`
	Rate     int     `json:"requests_per_s,omitempty"`
	Requests int     `json:"requests"`
	Failed   int     `json:"failed"`
	Failure  string  `json:"failure,omitempty"`
	LoadHeld float64 `json:"load_held"`
	// These are nil if no request succeeded.
	ErrorP50MS     *float64 `json:"ttft_error_p50_ms"`
	ErrorP99MS     *float64 `json:"ttft_error_p99_ms"`
	LateP99MS      *float64 `json:"late_p99_ms"`
	ServerBehindMS *float64 `json:"server_behind_p99_ms"`
	MergedShare    float64  `json:"merged_share"`
	// Limit is empty if the step held.
	Limit Limit `json:"limit,omitempty"`

	clock     record.Clock
	exhausted bool
}

// Run raises the streams, and then the rate, until a step does not hold. It calls tell after each try.
func Run(ctx context.Context, o Options, tell func(Step)) (*Result, error) {
	// GOMAXPROCS knows of a container's CPU limit.
	machine := Machine{min(runtime.NumCPU(), runtime.GOMAXPROCS(0)), openFiles(), ephemeralPorts()}
	return search(o, machine, func(s Step) (Step, error) {
		err := s.measure(ctx)
		s.Limit = s.judge()
		if err == nil {
			tell(s)
		}
		return s, err
	})
}

// search has try carry out the steps.
func search(o Options, machine Machine, try func(Step) (Step, error)) (r *Result, err error) {
	r = &Result{Schema: "assay.selftest/v1", Machine: machine, Advice: []string{}}
	streams, rate := machine.fileBounds()
	r.Streams, err = r.raise([]int{16, 256, 512, 1024, 2048, 4096, 8192, 16384}, min(o.MaxStreams, streams),
		func(n int) (Step, error) { return try(Step{Streams: n}) })
	if err != nil {
		return nil, err
	}
	r.Rate, err = r.raise([]int{100, 1000, 2000, 4000, 8000, 16000}, min(o.MaxRate, rate), func(n int) (Step, error) { return try(Step{Rate: n}) })
	if err != nil {
		return nil, err
	}
	r.advise()
	return r, nil
}

// raise tries the loads in turn, up to most, and returns the last that held.
func (r *Result) raise(loads []int, most int, try func(int) (Step, error)) (held int, _ error) {
	for _, n := range loads {
		n = min(n, most)
		s, err := try(n)
		if err == nil && s.Limit != "" { // one hiccup of the machine is not its limit
			s, err = try(n)
		}
		r.Steps = append(r.Steps, s)
		r.Clock = s.clock
		if err != nil || s.Limit != "" {
			return held, err
		}
		held = n
		if r.ErrorMS == nil || *s.ErrorP99MS > *r.ErrorMS {
			r.ErrorMS = s.ErrorP99MS
		}
		if n == most {
			break
		}
	}
	return held, nil
}

func (s *Step) judge() Limit {
	mostError := mostKernelErrorMS
	if s.clock != record.KernelClock {
		mostError = mostUserErrorMS
	}
	switch {
	case s.exhausted:
		return Resources
	case s.Failed > 0 || s.ErrorP99MS == nil || *s.ServerBehindMS > mostServerBehindMS:
		return OwnServer
	case *s.ErrorP99MS > mostError || *s.LateP99MS > mostLateMS || s.MergedShare > mostMergedShare || s.LoadHeld < leastHeld:
		return ClientCPU
	}
	return ""
}
