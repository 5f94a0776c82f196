package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/report"
)

const (
	readTimeout = 10 * time.Second
	longestText = 200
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
	// alwaysMoves is set for a source with some figure that changes at every reading, so that a repeat is stale.
	alwaysMoves bool
	// leastGap is the shortest time between readings that its counters are fine enough for.
	leastGap time.Duration
	// giveWay comes between the steps of a reading, so that streams and arrivals are served.
	giveWay func()
	// stampUS is when the reading's counters were read, if read says so. Otherwise that is its end.
	stampUS int64

	// The recorder's mu guards these.
	telemetry.Source
	ids      map[seriesKey]int
	answered bool
	absent   bool
	// lastUS is the latest reading, and changedUS the latest that was not a repeat. Without one, both are -1.
	lastUS, changedUS int64
	openFlaw          *telemetry.Flaw // a gap or staleness that has not ended yet
	flaws             map[telemetry.FlawKind]*flawTotal
}

type seriesKey struct {
	signal telemetry.Signal
	device string
}

type flawTotal struct {
	count   int
	us      int64
	message string
}

func (r *Recorder) add(about telemetry.Source, rules []meter.Rule, read func(context.Context, *meter.Meter) error) *source {
	s := &source{
		Recorder: r, Source: about, turn: make(chan struct{}, 1), meter: meter.New(rules), read: read,
		ids: map[seriesKey]int{}, flaws: map[telemetry.FlawKind]*flawTotal{}, lastUS: -1, changedUS: -1, giveWay: pace.GiveWay(r.ctx),
	}
	s.meter.Breathe = s.giveWay
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources = append(r.sources, s)
	r.write(telemetry.Line{Source: &about})
	return s
}

// run reads the source now, and then at every interval until the recorder closes.
func (s *source) run() {
	s.running.Go(func() {
		tick := time.Tick(s.options.interval())
		for s.ctx.Err() == nil {
			s.take(s.ctx, nil)
			select {
			case <-tick:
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
	s.stampUS = 0
	s.meter.Begin()
	if err := s.read(limited, s.meter); err != nil {
		// A reading that the end of the load cut short is no flaw, unless it had hung.
		if !errors.Is(ctx.Err(), context.Canceled) || s.now()-began > 3*s.options.interval().Microseconds() {
			s.failed(began, err, limited.Err() != nil)
		}
		return false
	}
	at := cmp.Or(s.stampUS, s.now())
	reading := s.meter.End()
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
	return !s.absent && (s.lastUS < 0 || s.now()-s.lastUS >= s.leastGap.Microseconds())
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
	s.beginFlaw(telemetry.Gap, beganUS, s.redact(message))
}

// beginFlaw needs mu. It opens a flaw, unless one of that kind is open.
func (s *source) beginFlaw(kind telemetry.FlawKind, sinceUS int64, message string) {
	if s.openFlaw == nil || s.openFlaw.Kind != kind {
		s.endFlaw(sinceUS, false)
		s.openFlaw = &telemetry.Flaw{Kind: kind, FromUS: sinceUS, Message: message}
	}
}

// endFlaw needs mu. It ends the open flaw. When the run is over, a source that never answered is dead.
func (s *source) endFlaw(atUS int64, runOver bool) {
	if flaw := s.openFlaw; flaw != nil {
		flaw.ToUS, s.openFlaw = atUS, nil
		if runOver && !s.answered {
			flaw.Kind = telemetry.Dead
		}
		s.addFlaw(*flaw)
	} else if runOver && !s.answered && s.Kind == unrecognised {
		s.addFlaw(telemetry.Flaw{Kind: telemetry.Dead, ToUS: atUS, Message: "no answer before the run ended"})
	}
}

// addFlaw needs mu.
func (s *source) addFlaw(flaw telemetry.Flaw) {
	flaw.Source, flaw.Message = s.Name, clip(flaw.Message)
	t := s.flaws[flaw.Kind]
	if t == nil {
		t = &flawTotal{message: flaw.Message}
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
	if len(text) > longestText {
		text = text[:longestText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func (s *source) record(atUS int64, reading meter.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lastUS, changedUS := s.lastUS, s.changedUS
	s.answered = true
	s.lastUS = atUS
	if s.alwaysMoves && reading.Unchanged && lastUS >= 0 && len(reading.Values) > 0 {
		s.beginFlaw(telemetry.Stale, lastUS, "")
		return
	}
	// A gauge says nothing of a time long before it was read, though a counter does.
	gaugesFromUS := max(lastUS, atUS-2*s.options.interval().Microseconds())
	afterGap := s.openFlaw != nil && s.openFlaw.Kind == telemetry.Gap
	s.changedUS = atUS
	if afterGap {
		s.endFlaw(atUS, false)
	} else {
		s.endFlaw(lastUS, false)
	}
	if reading.Reset {
		s.addFlaw(telemetry.Flaw{Kind: telemetry.Reset, FromUS: changedUS, ToUS: atUS})
	}
	if reading.Truncated {
		s.addFlaw(telemetry.Flaw{Kind: telemetry.Truncated, FromUS: atUS, ToUS: atUS})
	}
	switch {
	case lastUS < 0 || afterGap || atUS <= lastUS: // There is no interval to describe.
	case gaugesFromUS == changedUS:
		s.emit(changedUS, atUS, reading.Values, func(telemetry.Kind) bool { return true })
	default:
		s.emit(changedUS, atUS, reading.Values, func(k telemetry.Kind) bool { return k != telemetry.Gauge })
		s.emit(gaugesFromUS, atUS, reading.Values, func(k telemetry.Kind) bool { return k == telemetry.Gauge })
	}
}

// emit needs mu.
func (s *source) emit(fromUS, toUS int64, values []meter.Value, wanted func(telemetry.Kind) bool) {
	sample := &telemetry.Sample{FromUS: fromUS, ToUS: toUS, Phase: s.phaseOf(fromUS, toUS)}
	for _, v := range values {
		weighted := v.Kind == telemetry.Ratio || v.Kind == telemetry.Distribution
		if weighted {
			v.Amount /= v.Weight
		} else if v.Kind == telemetry.Rate {
			v.Amount /= float64(toUS-fromUS) / 1e6
			if v.Signal.Info().Unit == telemetry.Share {
				v.Amount = min(1, v.Amount) // the source's clock and ours are read a moment apart
			}
			v.Amount = capToCPUs(v, values)
		}
		if !wanted(v.Kind) || math.IsNaN(v.Amount) || math.Abs(v.Amount) >= 1e27 { // A ratio of no events is NaN.
			continue
		}
		id, ok := s.id(v, toUS)
		if !ok {
			continue
		}
		numbers := []float64{float64(id), rounded(v.Amount)}
		if weighted {
			numbers = append(numbers, rounded(v.Weight))
		}
		sample.Values = append(sample.Values, numbers)
		if v.Kind == telemetry.Distribution {
			sample.Histograms = append(sample.Histograms, telemetry.Histogram{ID: id, Buckets: v.Buckets})
		}
	}
	if len(sample.Values) > 0 {
		s.write(telemetry.Line{Sample: sample})
	}
}

// capToCPUs caps a use of processors at their number, which rounding to ticks can overshoot. A use
// that is too high for that to explain becomes NaN.
func capToCPUs(v meter.Value, values []meter.Value) float64 {
	if v.Signal != telemetry.CPUOther && v.Signal != telemetry.CPUEngine && v.Signal != telemetry.CPUClient {
		return v.Amount
	}
	count, ok := find(values, telemetry.CPUCount, "")
	if !ok {
		return v.Amount
	} else if v.Amount > 1.25*count.Amount {
		return math.NaN()
	}
	return min(v.Amount, count.Amount)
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
		s.addFlaw(telemetry.Flaw{Kind: telemetry.Truncated, FromUS: atUS, ToUS: atUS})
		return 0, false
	}
	d := telemetry.Declaration{Signal: v.Signal, Unit: v.Signal.Info().Unit, Source: s.Name, Device: clip(s.redact(v.Device))}
	for _, earlier := range s.declared {
		if d.ID = earlier.ID; d == earlier {
			s.ids[key] = d.ID
			return d.ID, true
		}
	}
	d.ID, s.ids[key] = s.series, s.series
	s.write(telemetry.Line{Series: &d})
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
