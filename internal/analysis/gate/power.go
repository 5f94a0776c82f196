package gate

import (
	"math"

	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/stats"
)

// The noise that a forecast assumes, as standard deviations of a latency's logarithm. With these, rounds
// of ten twins differ by 15%. In the duels that tools/gatesim has recorded they differ by 12 to 22%.
const (
	assumedRequestNoise = 0.25
	assumedRoundNoise   = 0.07
)

const (
	// missed is the chance that what a forecast promises does not happen.
	missed = 0.1
	// fewestRequests is what a median needs.
	fewestRequests = 10
)

// A Size is the number of measured requests in a phase, and of the rounds that they fall into.
type Size struct{ Requests, Rounds int }

// A Forecast says roughly what the default policy could tell from a plan, before it has been run.
type Forecast struct {
	// RequestNoise and RoundNoise are what it assumes: the standard deviations of a latency's logarithm.
	// Separate runs are taken to differ as much as rounds do.
	RequestNoise float64 `json:"request_noise"`
	RoundNoise   float64 `json:"round_noise"`
	// Runs is for two separate runs of the plan, and Duel for a duel that uses all of its default budget.
	Runs Power `json:"runs"`
	Duel Power `json:"duel"`
}

// A Power is what some evidence can decide. Each figure is that of the phase in which it is weakest.
type Power struct {
	// Rounds and Requests are a side's, in the phase with the fewest requests.
	Rounds   int `json:"rounds"`
	Requests int `json:"requests"`
	// FailsSlowdown is the least typical slowdown that fails nine times in ten. It is nil where none does.
	FailsSlowdown *float64 `json:"fails_slowdown"`
	// RulesOutSlowShare is the growth in the share of slow requests that a pass rules out. It is nil
	// where no server could pass, however steady.
	RulesOutSlowShare *float64 `json:"rules_out_slow_share"`
	// PassLikely says that an unchanged server with the assumed noise passes more often than not.
	PassLikely bool `json:"pass_likely"`
}

// ForecastOf returns the forecast for the phases whose latencies are compared, or nil if there are none.
func ForecastOf(phases []Size) *Forecast {
	if len(phases) == 0 {
		return nil
	}
	planned, smallestRound := 1, math.MaxInt
	for _, p := range phases {
		planned = max(planned, p.Rounds)
		smallestRound = min(smallestRound, p.perRound())
	}
	budget := max(DefaultBudget(smallestRound), planned)
	var extended []Size
	for _, p := range phases {
		extended = append(extended, Size{budget * p.perRound(), budget})
	}
	separate := design{phases: phases, looks: 1, look: look{falsePass, falsePass, 1}}
	duel := design{phases: extended, looks: len(manyLooks(planned, budget)), look: lookAt(budget, budget), interleaved: true}
	return &Forecast{assumedRequestNoise, assumedRoundNoise, separate.power(), duel.power()}
}

func (s Size) perRound() int { return max(s.Requests/max(s.Rounds, 1), 1) }

// A design is evidence as the last look will have it.
type design struct {
	phases      []Size
	looks       int
	look        look
	interleaved bool
}

func (d design) power() Power {
	smallest := d.phases[0]
	var slowdown float64
	likely := true
	for _, p := range d.phases {
		if min(p.Rounds, p.Requests) < 2 { // There is no interval.
			return Power{Rounds: p.Rounds, Requests: p.Requests}
		}
		if p.Requests < smallest.Requests {
			smallest = p
		}
		fails, passes := d.typical(p)
		slowdown = max(slowdown, fails)
		likely = likely && passes
	}
	power := Power{Rounds: smallest.Rounds, Requests: smallest.Requests, FailsSlowdown: new(math.Expm1(slowdown))}
	if smallest.Requests >= fewestRequests {
		power.RulesOutSlowShare = new(max(tailPoints[policy.OverP95], fewestSlow/float64(smallest.Requests)))
		power.PassLikely = likely
	}
	return power
}

// typical follows settleOne for a typical rule. It returns the slowdown that fails, in logs, and
// whether no change passes.
func (d design) typical(p Size) (fails float64, passes bool) {
	wander := math.Sqrt2 * assumedRoundNoise
	spread := math.Hypot(wander, math.Sqrt2*assumedRequestNoise/math.Sqrt(float64(p.perRound())))
	stdErr := spread / math.Sqrt(float64(p.Rounds))
	margin := func(alpha float64) float64 { return stats.MeanInterval(0, stdErr, p.Rounds, alpha).High }
	var between drift
	scatter := stdErr
	if !d.interleaved {
		between = drift{stats.Normal(falsePass) * wander, stats.Normal(driftAlpha) * min(spread, mostUnmeasured)}
		scatter = math.Hypot(stdErr, wander)
	}
	// The estimate varies, and so does a margin that is itself taken from the rounds.
	beyond := func(margin float64) float64 {
		return margin + stats.Normal(missed)*math.Hypot(scatter, margin/math.Sqrt(2*float64(p.Rounds-1)))
	}
	rules := 0
	for _, u := range usualRules {
		if u.role == typical {
			rules += len(d.phases)
		}
	}
	limit := math.Log1p(policy.Default().Tolerance)
	surely := beyond(max(margin(falseFails[typical]/float64(rules*d.looks)), between.fail))
	grossly := limit + math.Log(gross) + beyond(max(margin(falsePass), between.pass))
	return max(limit+beyond(0), min(surely, grossly)), beyond(max(margin(d.look.passAlpha), between.pass)) <= limit
}
