// Package gatetest makes the reports of servers whose true speed is known, for tests and for the
// gate's simulation.
//
// Compressing histograms would take most of a simulation's time, so these reports hold theirs in a
// plain form. Pass Decode to whatever reads them.
package gatetest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Noise holds standard deviations of a latency's logarithm. Each metric has its own draws.
type Noise struct {
	Request float64
	// Wander is shared by requests that are close in time, with a memory of 100 requests.
	Wander float64
	Round  float64
	// Run is drawn once for a server.
	Run float64
}

// Noisy is a busy server's noise, and Quiet an idle machine's.
var (
	Noisy = Noise{Request: 0.25, Wander: 0.10, Round: 0.03}
	Quiet = Noise{Request: 0.05, Wander: 0.02, Round: 0.005}
)

const (
	memory       = 100
	users        = 8
	inputTokens  = 500
	outputTokens = 100
)

// The places of the metrics in a Server's arrays.
const (
	TTFT = iota
	ITL
	E2E
)

// A Server answers rounds of requests. Set its fields before the first one.
type Server struct {
	Noise    Noise
	Requests int // in a round
	// MedianMS holds the true medians.
	MedianMS [3]float64
	// SlowShare of the requests take three times as long to their first token.
	SlowShare float64
	// Idle, if set, gives the number of rounds' time for which the server waits before a round.
	Idle func(round int) int

	id          string
	random      *rand.Rand
	run, wander [3]float64
	rounds      []report.Round
	answered    int // rounds
}

// New returns a server that answers 200 requests a round. Its runs have an id made from the seed.
func New(seed uint64, noise Noise) *Server {
	s := &Server{Noise: noise, Requests: 200, MedianMS: [3]float64{100, 20, 2000}, id: fmt.Sprint("run-", seed), random: rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15))}
	for m := range s.run {
		s.run[m], s.wander[m] = s.random.NormFloat64(), s.random.NormFloat64()
	}
	return s
}

func (s *Server) draw(metric int) []int64 {
	keep := math.Exp(-1.0 / memory)
	fresh := math.Sqrt(1 - keep*keep)
	level := s.Noise.Run*s.run[metric] + s.Noise.Round*s.random.NormFloat64()
	if s.Idle != nil {
		kept := math.Pow(keep, float64(s.Idle(s.answered)*s.Requests))
		s.wander[metric] = kept*s.wander[metric] + math.Sqrt(1-kept*kept)*s.random.NormFloat64()
	}
	us := make([]int64, s.Requests)
	for i := range us {
		s.wander[metric] = keep*s.wander[metric] + fresh*s.random.NormFloat64()
		v := 1000 * s.MedianMS[metric] * math.Exp(level+s.Noise.Wander*s.wander[metric]+s.Noise.Request*s.random.NormFloat64())
		if metric == TTFT && s.random.Float64() < s.SlowShare {
			v *= 3
		}
		us[i] = int64(v)
	}
	return us
}

// Report returns the run so far, once the server has answered that many rounds in all.
func (s *Server) Report(rounds int) *report.Report {
	for len(s.rounds) < rounds {
		s.rounds = append(s.rounds, Round(len(s.rounds), s.draw(TTFT), s.draw(ITL), s.draw(E2E)))
		s.answered++
	}
	return Report(s.id, s.rounds)
}

// Round returns a closed loop's round with the given latencies in microseconds, which it sorts.
func Round(number int, ttft, itl, e2e []int64) report.Round {
	n := int64(len(e2e))
	r := report.Round{Round: number, Requests: report.Counts{Planned: n, Sent: n, OK: n}}
	r.TTFT, r.ITL, r.E2E = Summary(ttft), Summary(itl), Summary(e2e)
	r.TTFTFromPlan, r.TPOT, r.E2EFromPlan = r.TTFT, r.ITL, r.E2E
	if n > 0 {
		r.Throughput = throughput(n, int64(*r.E2E.Mean*1000)*n/users)
	}
	return r
}

func throughput(requests, windowUS int64) report.Throughput {
	rate := float64(requests) * 1e6 / float64(max(windowUS, 1))
	return report.Throughput{WindowUS: windowUS, Requests: &rate, OutputTokens: new(rate * outputTokens)}
}

// Report returns a complete report of one cold phase, named main. The phase's summaries hold only counts.
func Report(id string, rounds []report.Round) *report.Report {
	p := report.Phase{Name: "main", Rounds: slices.Clone(rounds), Cache: report.Cache{Intent: record.Cold, Verdict: report.Confirmed}}
	p.Plan.Phase = record.Phase{Name: p.Name, Load: record.Load{Arrival: record.Closed, Concurrency: users}, Cache: record.Cold}
	var n, window, ttft, itl int64
	for _, r := range rounds {
		n, window, ttft, itl = n+r.Requests.OK, window+r.Throughput.WindowUS, ttft+r.TTFT.Count, itl+r.ITL.Count
	}
	p.Requests, p.Throughput = report.Counts{Planned: n, Sent: n, OK: n}, throughput(n, window)
	p.Tokens = report.Tokens{Input: new(n * inputTokens), Output: new(n * outputTokens)}
	p.TTFT, p.ITL, p.E2E = counted(ttft), counted(itl), counted(n)
	p.TTFTFromPlan, p.TPOT, p.E2EFromPlan = p.TTFT, p.ITL, p.E2E
	run := report.Run{ID: id, Digest: "sha256:plan", Target: report.Target{Model: "model"}, Engine: report.Engine{Name: "engine"}}
	return &report.Report{Status: report.Complete, Run: run, Phases: []report.Phase{p}}
}

func counted(n int64) report.Summary {
	s := report.Summary{Count: n}
	for i, least := range []int64{10, 50, 100, 500} {
		if n > 0 && n < least {
			s.TooFew = append(s.TooFew, []string{"p50", "p90", "p95", "p99"}[i])
		}
	}
	return s
}

// Summary returns the count, the mean and the histogram of latencies in microseconds, which it sorts.
func Summary(us []int64) report.Summary {
	s := counted(int64(len(us)))
	if len(us) == 0 {
		return s
	}
	slices.Sort(us)
	var sum int64
	text := make([]byte, 0, 4*len(us))
	for _, v := range us {
		sum += v
		// The top of the value's bucket, at 1,024 buckets to each doubling.
		top := v | (1<<max(bits.Len64(uint64(v))-11, 0) - 1)
		text = binary.AppendUvarint(text, uint64(top))
	}
	s.Mean, s.HDR = new(float64(sum)/float64(len(us))/1000), string(text)
	return s
}

// Decode reads the histogram of a Summary that this package made.
func Decode(s report.Summary) ([]report.Bucket, error) {
	buckets := make([]report.Bucket, 0, s.Count)
	for text := []byte(s.HDR); len(text) > 0; {
		v, n := binary.Uvarint(text)
		if n <= 0 {
			return nil, errors.New("not a histogram of gatetest")
		}
		if last := len(buckets) - 1; last >= 0 && buckets[last].US == int64(v) {
			buckets[last].Count++
		} else {
			buckets = append(buckets, report.Bucket{US: int64(v), Count: 1})
		}
		text = text[n:]
	}
	return buckets, nil
}
