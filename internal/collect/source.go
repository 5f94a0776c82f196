package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/report"
)

const (
	readTimeout = 10 * time.Second
	// A reading gives way after working for breathEvery, so that streams and arrivals are served.
	breathEvery = 200 * time.Microsecond
	mostName    = 200
)

// errAbsent marks a source that was looked for unasked and is not there, which is no finding.
var errAbsent = errors.New("there is nothing to read")

// A source is read by one goroutine at a time: whichever holds turn.
type source struct {
	*Recorder
	turn  chan struct{}
	meter *meter.Meter
	read  func(context.Context, *meter.Meter) error
	// derive, if set, may add to a reading's values, or drop some.
	derive func([]meter.Value) []meter.Value
	// restless is set for a source whose figures never stand still, unless they are old.
	restless bool
	// least is the shortest interval that its counters are fine enough for.
	least    time.Duration
	breathed time.Time
	// stampUS is when the reading's counters were read, if read says so. Otherwise that is its end.
	stampUS int64

	// The recorder's mu guards these.
	telemetry.Source
	ids      map[seriesKey]int
	answered bool
	absent   bool
	// lastUS is the latest reading, and movedUS the latest that was not a repeat. Without one, both are -1.
	lastUS, movedUS int64
	trouble         *telemetry.Flaw // a gap or staleness that has not ended yet
	flaws           map[telemetry.FlawKind]*tally
	sample          telemetry.Sample
	numbers         []float64
}

type seriesKey struct {
	signal telemetry.Signal
	device string
}

type tally struct {
	count   int
	us      int64
	message string
}

func (r *Recorder) add(about telemetry.Source, rules []meter.Rule, read func(context.Context, *meter.Meter) error) *source {
	s := &source{
		Recorder: r, Source: about, turn: make(chan struct{}, 1), meter: meter.New(rules), read: read,
		ids: map[seriesKey]int{}, flaws: map[telemetry.FlawKind]*tally{}, lastUS: -1, movedUS: -1,
	}
	s.meter.Breathe = s.breathe
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources = append(r.sources, s)
	r.write(telemetry.Line{Source: &about})
	return s
}

// breathe sleeps where it could yield, since Go polls the network only when nothing is ready to run.
func (s *source) breathe() {
	if time.Since(s.breathed) > breathEvery {
		time.Sleep(breathEvery / 4)
		s.breathed = time.Now()
	}
}

// run reads the source now, and then at every interval until the recorder closes.
func (s *source) run() {
	s.running.Go(func() {
		tick := time.NewTicker(s.options.interval())
		defer tick.Stop()
		for s.ctx.Err() == nil {
			s.take(s.ctx, nil)
			select {
			case <-tick.C:
			case <-s.ctx.Done():
			}
		}
	})
}

// take makes one reading and records it, and reports whether the source answered. If observe is
// given, it sees the reading first and may change it.
func (s *source) take(ctx context.Context, observe func(*meter.Reading)) bool {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return false
	}
	if !s.due() {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	began := s.now()
	s.breathed, s.stampUS = time.Now(), 0
	s.meter.Begin()
	if err := s.read(limited, s.meter); err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) || s.now()-began > 3*s.options.interval().Microseconds() {
			s.failed(began, err, limited.Err() != nil)
		}
		return false
	}
	at, reading := cmp.Or(s.stampUS, s.now()), s.meter.End()
	if s.derive != nil {
		reading.Values = s.derive(reading.Values)
	}
	if observe != nil {
		observe(&reading)
	}
	s.record(at, reading)
	return true
}

func (s *source) stamp() { s.stampUS = s.now() }

func (s *source) due() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.absent && (s.lastUS < 0 || s.now()-s.lastUS >= s.least.Microseconds())
}

func (s *source) failed(beganUS int64, err error, late bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	message := err.Error()
	if late {
		message = "no answer in time"
	}
	s.absent = !s.answered && errors.Is(err, errAbsent)
	if s.lastUS >= 0 {
		beganUS = s.lastUS
	}
	s.troubled(telemetry.Gap, beganUS, s.redact(message))
}

// troubled needs mu. It opens a flaw, unless one of that kind is open.
func (s *source) troubled(kind telemetry.FlawKind, sinceUS int64, message string) {
	if s.trouble == nil || s.trouble.Kind != kind {
		s.settle(sinceUS, false)
		s.trouble = &telemetry.Flaw{Kind: kind, FromUS: sinceUS, Message: message}
	}
}

// settle needs mu. It ends the open flaw. At the last, a source that never answered is dead.
func (s *source) settle(atUS int64, last bool) {
	if flaw := s.trouble; flaw != nil {
		flaw.ToUS, s.trouble = atUS, nil
		if last && !s.answered {
			flaw.Kind = telemetry.Dead
		}
		s.flawed(*flaw)
	} else if last && !s.answered && s.Kind == unrecognised {
		s.flawed(telemetry.Flaw{Kind: telemetry.Dead, ToUS: atUS, Message: "no answer before the run ended"})
	}
}

// flawed needs mu.
func (s *source) flawed(flaw telemetry.Flaw) {
	flaw.Source, flaw.Message = s.Name, clip(flaw.Message)
	t := s.flaws[flaw.Kind]
	if t == nil {
		t = &tally{message: flaw.Message}
		s.flaws[flaw.Kind] = t
	} else if flaw.Kind == telemetry.Truncated {
		return
	}
	t.count, t.us = t.count+1, t.us+flaw.ToUS-flaw.FromUS
	if t.count <= mostFlaws {
		s.write(telemetry.Line{Flaw: &flaw})
	}
}

func clip(text string) string {
	if len(text) > mostName {
		text = text[:mostName] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func (s *source) record(atUS int64, reading meter.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lastUS, movedUS := s.lastUS, s.movedUS
	s.answered, s.lastUS = true, atUS
	if s.restless && reading.Unchanged && lastUS >= 0 && len(reading.Values) > 0 {
		s.troubled(telemetry.Stale, lastUS, "")
		return
	}
	// A gauge says nothing of a time long before it was read, though a counter does.
	gaugesFromUS := max(lastUS, atUS-2*s.options.interval().Microseconds())
	afterGap := s.trouble != nil && s.trouble.Kind == telemetry.Gap
	s.movedUS = atUS
	if afterGap {
		s.settle(atUS, false)
	} else {
		s.settle(lastUS, false)
	}
	if reading.Reset {
		s.flawed(telemetry.Flaw{Kind: telemetry.Reset, FromUS: movedUS, ToUS: atUS})
	}
	if reading.Truncated {
		s.flawed(telemetry.Flaw{Kind: telemetry.Truncated, FromUS: atUS, ToUS: atUS})
	}
	switch {
	case lastUS < 0 || afterGap || atUS <= lastUS:
	case gaugesFromUS == movedUS:
		s.emit(movedUS, atUS, reading.Values, func(telemetry.Kind) bool { return true })
	default:
		s.emit(movedUS, atUS, reading.Values, func(k telemetry.Kind) bool { return k != telemetry.Gauge })
		s.emit(gaugesFromUS, atUS, reading.Values, func(k telemetry.Kind) bool { return k == telemetry.Gauge })
	}
}

// emit needs mu.
func (s *source) emit(fromUS, toUS int64, values []meter.Value, wanted func(telemetry.Kind) bool) {
	sample := &s.sample
	*sample = telemetry.Sample{FromUS: fromUS, ToUS: toUS, Phase: s.phaseOf(fromUS, toUS), Values: sample.Values[:0], Histograms: sample.Histograms[:0]}
	s.numbers = s.numbers[:0]
	for _, v := range values {
		weighted := v.Kind == telemetry.Ratio || v.Kind == telemetry.Distribution
		if weighted {
			v.Amount /= v.Weight
		} else if v.Kind == telemetry.Rate {
			v.Amount /= float64(toUS-fromUS) / 1e6
			if v.Signal.Info().Unit == telemetry.Share {
				v.Amount = min(1, v.Amount) // the source's clock and ours are read a moment apart
			}
			v.Amount = withinHost(v, values)
		}
		if !wanted(v.Kind) || !(math.Abs(v.Amount) < 1e27) { // false for a ratio of no events
			continue
		}
		id, ok := s.id(v, toUS)
		if !ok {
			continue
		}
		start := len(s.numbers)
		s.numbers = append(s.numbers, float64(id), rounded(v.Amount))
		if weighted {
			s.numbers = append(s.numbers, rounded(v.Weight))
		}
		sample.Values = append(sample.Values, s.numbers[start:])
		if v.Kind == telemetry.Distribution {
			sample.Histograms = append(sample.Histograms, telemetry.Histogram{ID: id, Buckets: v.Buckets})
		}
	}
	if len(sample.Values) > 0 {
		s.write(telemetry.Line{Sample: sample})
	}
}

// withinHost holds a use of processors to their number, and gives NaN for one too far beyond it to
// come of rounding to ticks.
func withinHost(v meter.Value, values []meter.Value) float64 {
	if v.Signal != telemetry.CPUOther && v.Signal != telemetry.CPUEngine && v.Signal != telemetry.CPUClient {
		return v.Amount
	}
	switch count, ok := find(values, telemetry.CPUCount, ""); {
	case !ok:
		return v.Amount
	case v.Amount > 1.25*count.Amount:
		return math.NaN()
	default:
		return min(v.Amount, count.Amount)
	}
}

// rounded keeps five digits of a fraction, and all of a whole number.
func rounded(v float64) float64 {
	if size := math.Abs(v); size >= 1e4 {
		return math.Round(v)
	} else if size > 1e-12 {
		unit := math.Pow10(4 - int(math.Floor(math.Log10(size))))
		return math.Round(v*unit) / unit
	}
	return v
}

// id needs mu. It declares a series at its first value.
func (s *source) id(v meter.Value, atUS int64) (int, bool) {
	key := seriesKey{v.Signal, v.Device}
	if id, ok := s.ids[key]; ok {
		return id, true
	} else if len(s.ids) == mostPerSource || s.series == telemetry.MaxSeries {
		s.flawed(telemetry.Flaw{Kind: telemetry.Truncated, FromUS: atUS, ToUS: atUS})
		return 0, false
	}
	s.ids[key] = s.series
	s.write(telemetry.Line{Series: &telemetry.Declaration{
		ID: s.series, Signal: v.Signal, Unit: v.Signal.Info().Unit, Source: s.Name, Device: clip(s.redact(v.Device)),
	}})
	s.series++
	return s.series - 1, true
}

// findings needs mu.
func (s *source) findings() (findings []report.Finding) {
	for _, kind := range []telemetry.FlawKind{telemetry.Dead, telemetry.Gap, telemetry.Reset, telemetry.Stale, telemetry.Truncated} {
		if t := s.flaws[kind]; t != nil && !s.absent {
			message := fmt.Sprintf("telemetry from %s: %s", s.Name, kind.Describe(t.count, t.us, t.message))
			findings = append(findings, report.Finding{Code: "telemetry-" + string(kind), Message: message})
		}
	}
	return findings
}
