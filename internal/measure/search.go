package measure

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// An Aim shortens a search with what is known beforehand.
type Aim struct {
	// Near is where it starts, and Stride the factor of its first move. Each further move is twice as long, up to a doubling.
	Near, Stride float64
	// Floor is the capacity below which it is not worth narrowing the bracket.
	Floor float64
	// Precision takes the place of the plan's, if that is finer.
	Precision float64
}

// A searchState is how far a phase's searches have got.
type searchState struct {
	// Finished counts the searches, and Found is the capacity by the last of them.
	Finished int     `json:"finished"`
	Found    float64 `json:"found"`
	// The rest is of the search that is under way.
	Steps  int           `json:"steps"`
	Met    float64       `json:"met"`
	Missed float64       `json:"missed"`
	Pace   time.Duration `json:"pace_ns"`
}

// A bracket holds what a search knows: capacity lies from met up to missed. Zero is not yet found.
type bracket struct {
	scenarios.Search
	met, missed float64
	aim         Aim
	steps       int
}

// next doubles the load until a step misses, and then halves the bracket on a log scale. With an aim it moves
// out from there, either way.
func (b bracket) next() (value float64, ok bool) {
	stride := 2.0
	if b.aim.Near > 0 {
		stride = min(math.Pow(b.aim.Stride, math.Exp2(float64(b.steps-1))), 2)
	}
	switch lost := b.missed > 0 && b.missed <= b.rounded(b.aim.Floor); {
	case b.met == 0 && b.missed == 0:
		return min(max(b.rounded(b.aim.Near), b.From), b.To), true
	case b.missed == 0:
		return min(b.moved(b.met, stride), b.To), b.met < b.To
	case b.met == 0 && lost:
		return max(b.moved(b.missed, 0.5), b.From), b.missed > b.From
	case b.met == 0:
		return max(b.moved(b.missed, 1/stride), b.From), b.missed > b.From
	case lost:
		return 0, false
	}
	value = b.rounded(math.Sqrt(b.met * b.missed))
	return value, b.missed > b.met*(1+max(b.Precision, b.aim.Precision)) && b.met < value && value < b.missed
}

func (b bracket) rounded(value float64) float64 {
	if b.Setting == "concurrency" {
		return math.Round(value)
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return value
}

// moved goes further than the factor where rounding would undo the move.
func (b bracket) moved(from, factor float64) float64 {
	if factor == 2 {
		return 2 * from
	}
	for (b.rounded(from*factor)-from)*(factor-1) <= 0 {
		factor *= factor
	}
	return b.rounded(from * factor)
}

// NearTo returns the aim of a search whose outcome is expected to be about the same as an earlier one's.
func NearTo(found, precision float64) Aim {
	const leastMove = 0.01
	// Just under the precision, so that one move brackets the capacity in spite of rounding.
	return Aim{Near: found, Stride: 1 + max(0.9*precision, leastMove), Precision: precision}
}

func (p *phase) aim() Aim {
	if p.searching.Found > 0 {
		return NearTo(p.searching.Found, p.Search.Precision)
	}
	return p.run.options.Aims[p.Name]
}

// Search has a phase's search made, until it has been so many times. Each repeat has steps of its own.
func (r *Runner) Search(ctx context.Context, phase, times int) error {
	p := r.phases[phase]
	for p.log.Skipped == "" && p.searching.Finished < times {
		if err := p.searchOn(ctx); err != nil {
			return err
		}
		r.progressed()
	}
	return nil
}

// searchOn runs one step, which is a phase of the report, or ends the search if the capacity is bracketed closely enough.
func (p *phase) searchOn(ctx context.Context) error {
	s := &p.searching
	value, ok := bracket{*p.Search, s.Met, s.Missed, p.aim(), s.Steps}.next()
	if !ok || s.Steps >= p.Search.MaxSteps {
		*s = searchState{Finished: s.Finished + 1, Found: s.Met}
		return nil
	}
	step, err := p.newStep(ctx, value)
	if err != nil {
		return err
	}
	if s.Pace > 0 {
		step.begun, step.pace = true, s.Pace
	}
	result, err := step.runStep(ctx)
	if err != nil {
		return err
	}
	s.Steps, s.Pace = s.Steps+1, step.pace
	if result.Goodput != nil && result.Goodput.Met {
		s.Met = value
	} else {
		s.Missed = value
	}
	if result.Timing.Invalid {
		p.journal.find("search-ended-by-client", result.Name, "the search ends at %s, since the client could not keep up", result.Name)
		s.Steps = p.Search.MaxSteps
	}
	return nil
}

// newStep names the steps of a second search as in capacity#2/rate=8.
func (p *phase) newStep(ctx context.Context, value float64) (*phase, error) {
	planned := p.Step(value)
	if p.searching.Finished == 0 || planned.Series == nil {
		return newPhase(ctx, p.run, planned)
	}
	first := planned.Series.Name
	planned.Series = new(*planned.Series)
	planned.Series.Name = fmt.Sprintf("%s#%d", first, p.searching.Finished+1)
	planned.Name = planned.Series.Name + strings.TrimPrefix(planned.Name, first)
	step, err := newPhase(ctx, p.run, planned)
	if err == nil {
		step.log.RepeatOf = first
	}
	return step, err
}

func (p *phase) runStep(ctx context.Context) (*report.Phase, error) {
	p.canSucceed = p.earlyStop()
	p.journal.logPhase(p.log)
	if err := p.runRounds(ctx, p.work.Phase.Load.Rounds); err != nil {
		return nil, err
	}
	if p.log.Overloaded {
		// The server is through its backlog when a request that came after it has been answered.
		if _, err := p.timeAlone(ctx, record.Trial, p.work.Sample(), false); err != nil {
			return nil, err
		}
	}
	rep, err := p.journal.writer.Figures()
	if err != nil {
		return nil, err
	}
	return &rep.Phases[slices.IndexFunc(rep.Phases, func(done report.Phase) bool { return done.Name == p.log.Name })], nil
}

// Where only time bounds a step, it is given up once most of this many requests have missed.
const leastToGiveUp = 20

// earlyStop returns a function that reports false once a step has more misses than it can afford.
func (p *phase) earlyStop() func(*record.Record) bool {
	var judged, missed float64
	objectives := *p.log.Objectives
	return func(rec *record.Record) bool {
		if good, counts := report.Judge(rec, p.log.Load, objectives); rec.Measured && counts {
			judged++
			if !good {
				missed++
			}
		}
		if planned := p.log.Requests; planned != nil {
			p.log.Overloaded = p.log.Overloaded || float64(*planned)-missed < objectives.Share*float64(*planned)-1e-9
		} else {
			p.log.Overloaded = p.log.Overloaded || judged >= leastToGiveUp && (judged-missed)/judged < objectives.Share/2
		}
		return !p.log.Overloaded
	}
}
