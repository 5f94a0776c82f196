package spec

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// File returns the workload's dataset or trace, or "" if it is synthetic.
func (w Workload) File() string { return cmp.Or(w.Trace, w.Dataset) }

// Unit returns TimeUnit as a duration, or 0 if it is unset.
func (w Workload) Unit() time.Duration {
	unit, _ := time.ParseDuration("1" + w.TimeUnit) // A bare "1" is refused, which gives the 0.
	return unit
}

// Kinds returns the mix of a synthetic workload. A plain one is a mix of one kind without a name.
func (w Workload) Kinds() []Kind {
	if len(w.Mix) > 0 || w.File() != "" {
		return w.Mix
	}
	return []Kind{{Weight: 1, InputTokens: w.InputTokens, OutputTokens: w.OutputTokens, Turns: w.Turns}}
}

// Conversations reports whether a synthetic workload can draw a session of several turns.
func (w Workload) Conversations() bool {
	return w.Subagents != nil && w.Subagents.Background || slices.ContainsFunc(w.Kinds(), func(k Kind) bool {
		_, most := cmp.Or(k.Turns, w.Turns, Fixed(1)).Bounds()
		return most != 1 // A file that is still being read may have no max yet.
	})
}

// Scheduled reports whether sessions start at planned times. If not, the phase is a closed loop.
func (p Phase) Scheduled() bool {
	return p.hasRate() || p.Arrival.Burst != nil || p.Workload.Timed()
}

// Timed reports whether sessions start at the times of a trace.
func (w Workload) Timed() bool { return w.Trace != "" && !w.AtOwnLoad }

func (p Phase) hasRate() bool { return p.Arrival.Rate > 0 || p.varies(Rate) }

// varies reports whether a ramp, steps, a sweep or a search gives the setting its values.
func (p Phase) varies(setting string) bool {
	a := p.Arrival
	return p.Series() == setting ||
		a.Ramp != nil && cmp.Or(a.Ramp.Of, Rate) == setting ||
		len(a.Steps) > 0 && a.Steps[0].Setting() == setting
}

// Setting returns what the step sets: Rate or Concurrency.
func (s Step) Setting() string {
	if s.Concurrency > 0 {
		return Concurrency
	}
	return Rate
}

// Series returns the setting that the phase sweeps or searches, or "".
func (p Phase) Series() string {
	if p.Search != nil {
		return p.Search.By
	}
	setting, _ := p.Sweep.Points()
	return setting
}

// Points returns the swept setting and its values in the file's order. A nil Sweep has none.
func (s *Sweep) Points() (setting string, values []float64) {
	switch {
	case s == nil:
		return "", nil
	case len(s.Concurrency) > 0:
		return Concurrency, floats(s.Concurrency)
	case len(s.Rate) > 0:
		return Rate, slices.Clone(s.Rate)
	case len(s.InputTokens) > 0:
		return InputTokens, floats(s.InputTokens)
	case len(s.OutputTokens) > 0:
		return OutputTokens, floats(s.OutputTokens)
	case len(s.Batch) > 0:
		return Batch, floats(s.Batch)
	case len(s.WorkingSet) > 0:
		return WorkingSet, floats(s.WorkingSet)
	}
	return "", nil
}

func floats[T int | int64](values []T) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = float64(v)
	}
	return out
}

// With returns one point of a sweep or a search: the phase, under the same name, with the setting at
// that value and with no Sweep or Search. Settings other than Rate are rounded, to 1 at the least.
// p is not changed. It panics on a setting that is not one of this package's.
func (p Phase) With(setting string, value float64) Phase {
	whole := max(1, math.Round(value))
	p.Sweep, p.Search = nil, nil
	switch setting {
	case Concurrency:
		p.Arrival.Concurrency = int(whole)
	case Rate:
		p.Arrival.Rate = value
		p.Arrival.Process = cmp.Or(p.Arrival.Process, record.Poisson)
	case InputTokens:
		p.Workload.InputTokens = Fixed(int(whole))
	case OutputTokens:
		p.Workload.OutputTokens = Fixed(int(whole))
	case Batch:
		p.Workload.Batch = int(whole)
	case WorkingSet:
		p.Cache.WorkingSet = int64(whole)
	default:
		panic("spec: no setting " + setting)
	}
	return p
}
