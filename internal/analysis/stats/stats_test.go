package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/report"
)

// phaseOf returns a phase whose every latency is drawn by draw.
func phaseOf(rounds, requests int, draw func(round, i int) int64) *Phase {
	var all []report.Round
	for round := range rounds {
		us := make([]int64, requests)
		for i := range us {
			us[i] = draw(round, i)
		}
		all = append(all, gatetest.Round(round, us, us, us))
	}
	r := gatetest.Report("", all)
	p := Of(&r.Run, &r.Phases[0])
	p.Decode = gatetest.Decode
	return p
}

func at(t *testing.T, p *Phase, pct int) *Sample {
	t.Helper()
	s, err := p.percentile(metric.TTFT, pct)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func near(t *testing.T, name string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestPercentilesMatchSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		rounds := make([][]int64, 2+random.IntN(5))
		p := phaseOf(len(rounds), 1+random.IntN(40), func(round, _ int) int64 {
			v := 1 + random.Int64N(30)
			rounds[round] = append(rounds[round], v)
			return v
		})
		pct := 1 + random.IntN(99)
		sorted := func(rounds [][]int64) float64 {
			all := slices.Sorted(slices.Values(slices.Concat(rounds...)))
			return float64(all[(len(all)*pct+99)/100-1]) / 1000
		}
		s := at(t, p, pct)
		near(t, "the percentile", s.Value, sorted(rounds), 0)
		for i, got := range s.without.values {
			near(t, "without a round", got, math.Log(sorted(slices.Delete(slices.Clone(rounds), i, i+1))), 0)
		}
	}
}

func TestMeanHasStudentsInterval(t *testing.T) {
	// The rounds' means are 98 to 102 ms: a standard error of √0.5, and t is 2.776 at 4 degrees.
	s := phaseOf(5, 10, func(round, _ int) int64 { return int64(98+round) * 1000 }).mean(metric.TTFT)
	in := s.Interval(0.025)
	near(t, "the mean", s.Value, 100, 1e-9)
	near(t, "the half width", (in.High-in.Low)/2, 1.963, 0.002)
	if in := phaseOf(1, 10, func(_, _ int) int64 { return 5 }).mean(metric.TTFT).Interval(0.025); in != nil {
		t.Errorf("one round gave %v", in)
	}
}

// An interval must hold a true ratio of 1 as often as it says, whatever the shape of the latencies.
func TestCoverage(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for name, c := range map[string]struct {
		requests, pct int
		draw          func() float64
	}{
		"smooth":         {50, 95, func() float64 { return math.Exp(0.3 * random.NormFloat64()) }},
		"few":            {5, 90, func() float64 { return math.Exp(0.3 * random.NormFloat64()) }},
		"heavy tail":     {50, 99, func() float64 { return math.Pow(1-random.Float64(), -0.5) }},
		"whole steps":    {50, 50, func() float64 { return float64(1 + random.IntN(4)) }},
		"edge of a step": {100, 95, func() float64 { return 1 + 2*float64(random.IntN(20)/19) }},
	} {
		const trials = 300
		for _, pairing := range []Pairing{Independent, SamePlan, Interleaved} {
			missed := 0
			for range trials {
				side := func() *Sample {
					return at(t, phaseOf(10, c.requests, func(_, _ int) int64 { return int64(20_000 * c.draw()) }), c.pct)
				}
				if in := Ratio([]*Sample{side()}, side(), Options{Pairing: pairing}).Interval(0.025); in.Low > 1 || in.High < 1 {
					missed++
				}
			}
			if missed > trials*8/100 {
				t.Errorf("%s, pairing %d: a 95%% interval missed %d times in %d", name, pairing, missed, trials)
			}
		}
	}
}

func TestPairingCancelsTheWorkload(t *testing.T) {
	side := func(seed uint64, factor float64) *Sample {
		random := rand.New(rand.NewPCG(seed, 3))
		return at(t, phaseOf(10, 50, func(round, i int) int64 {
			return int64(factor * float64(10_000*(round+1)+500*i) * (1 + 0.01*random.NormFloat64()))
		}), 50)
	}
	b, c := []*Sample{side(1, 1)}, side(2, 1.2)
	for pairing, narrow := range map[Pairing]bool{Independent: false, SamePlan: true, Interleaved: true} {
		change := Ratio(b, c, Options{Pairing: pairing})
		if in := change.Interval(0.025); change.Paired != narrow || (in.High-in.Low < 0.1) != narrow || in.Low > 1.2 || in.High < 1.2 {
			t.Errorf("pairing %d: paired %v, %v", pairing, change.Paired, in)
		}
	}
}

func TestDriftWidensTheInterval(t *testing.T) {
	flat := func(us int64) *Sample { return phaseOf(10, 10, func(_, _ int) int64 { return us }).mean(metric.TTFT) }
	c := Ratio([]*Sample{flat(1000)}, flat(1000), Options{RunNoise: 0.05})
	near(t, "with run noise", math.Log(c.Interval(0.025).High), 1.96*0.05*math.Sqrt2, 0.001)
	c = Ratio([]*Sample{flat(980), flat(990), flat(1000), flat(1010), flat(1020)}, flat(1000), Options{})
	near(t, "with five baselines", math.Log(c.Interval(0.025).High), 2.776*0.01581*math.Sqrt(1.2), 0.001)
}

func TestBlocksAreUnitsWhereRestarted(t *testing.T) {
	r := gatetest.New(1, gatetest.Quiet).Report(6)
	for i := range r.Phases[0].Rounds {
		r.Phases[0].Rounds[i].Block = i / 3
	}
	for restarted, want := range map[bool]int{false: 6, true: 2} {
		r.Run.Interleaving = &report.Interleaving{Restarted: restarted}
		if got := Of(&r.Run, &r.Phases[0]).mean(metric.RequestRate).Units; got != want {
			t.Errorf("restarted %v: %d units, want %d", restarted, got, want)
		}
	}
}

func TestShares(t *testing.T) {
	// Newcombe's interval for 56/70 less 48/80.
	in := Difference([]*Share{{Count: 48, Total: 80}}, &Share{Count: 56, Total: 70}, Options{}).Interval(0.025)
	near(t, "low", in.Low, 0.0524, 1e-4)
	near(t, "high", in.High, 0.3339, 1e-4)

	p := phaseOf(10, 100, func(_, _ int) int64 { return 1000 })
	p.Requests = report.Counts{Planned: 1000, Sent: 990, OK: 900, Failed: 60, Cancelled: 30, CancelledByPlan: 20, Unsent: 10}
	even := p.ErrorRate()
	near(t, "the error rate", even.Value(), 80.0/980, 0)
	p.Rounds[3].Requests.OK = 20
	if clustered := p.ErrorRate().Interval(0.025); clustered.High < 2*even.Interval(0.025).High {
		t.Errorf("errors in one round gave %v", clustered)
	}
}

func TestUnitsFor(t *testing.T) {
	// t/√n is 0.7154 at 10 and first falls to half of that at 33.
	if got := UnitsFor(10, 0.025, 0.5); got != 33 {
		t.Errorf("got %d", got)
	}
	if got := UnitsFor(10, 0.025, 0); got != maxUnits {
		t.Errorf("got %d", got)
	}
}
