package diagnose

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/evidence/telemetry"
)

func (r *run) has(signals ...telemetry.Signal) bool {
	return slices.ContainsFunc(signals, func(s telemetry.Signal) bool { return len(r.Telemetry.OfServer(s)) > 0 })
}

// summary describes a signal over the phase, in the series where its mean is highest.
func (p *phase) summary(signal telemetry.Signal) telemetry.Summary {
	best := telemetry.Summary{Mean: unknown, Min: unknown, Max: unknown}
	for _, s := range p.run.Telemetry.OfServer(signal) {
		if sum, ok := s.Phases[p.Name]; ok && (best.Samples == 0 || sum.Mean > best.Mean) {
			best = sum
		}
	}
	return best
}

// A reading is one series, while the slow requests were slow and while the others were not.
type reading struct {
	contrast
	device string
	host   telemetry.Host
}

// on names the device, for a sentence.
func (r reading) on() string {
	if r.device == "" {
		return ""
	}
	return fmt.Sprintf(" on %.64s", r.device)
}

// readings has an entry for each series of the signal that was sampled during the slow requests.
func (s *symptom) readings(signal telemetry.Signal) []reading {
	var all []reading
	for _, series := range s.phase.run.Telemetry.OfServer(signal) {
		var earlier *telemetry.Series
		if b := s.phase.baseline; b != nil {
			earlier = counterpart(series, b.run.Telemetry.OfServer(signal))
		}
		c := compare(s.slow, s.calm, func(r *request) float64 {
			from := series
			if r.phase.run != s.phase.run {
				from = earlier
			}
			if from != nil {
				if sum, ok := from.Over(s.window(r)); ok {
					return sum.Mean
				}
			}
			return unknown
		})
		if known(c.slow) {
			all = append(all, reading{c, series.Device, series.Host})
		}
	}
	return all
}

// counterpart finds a series' device in another run, from the same source if it can.
func counterpart(s *telemetry.Series, others []*telemetry.Series) (found *telemetry.Series) {
	for _, o := range others {
		if o.Device == s.Device && o.Host == s.Host && (found == nil || o.Source == s.Source) {
			found = o
		}
	}
	return found
}

var noReading = reading{contrast: contrast{unknown, unknown, unknown, unknown}}

// highest returns the reading with the highest rank, of those that have one.
func highest(all []reading, rank func(reading) float64) reading {
	best := noReading
	for _, r := range all {
		if known(rank(r)) && (!known(rank(best)) || rank(r) > rank(best)) {
			best = r
		}
	}
	return best
}

// read returns the series of a signal that rose most, or failing a comparison the highest.
func (s *symptom) read(signal telemetry.Signal) reading {
	all := s.readings(signal)
	if best := highest(all, reading.rise); best.known() {
		return best
	}
	return highest(all, func(r reading) float64 { return r.slow })
}

// readOn returns the signal of the same device as another reading.
func (s *symptom) readOn(signal telemetry.Signal, like reading) reading {
	return highest(slices.DeleteFunc(s.readings(signal), func(r reading) bool { return r.device != like.device || r.host != like.host }), reading.rise)
}

// says puts a contrast into words.
func (s *symptom) says(subject string, c contrast, format func(float64) string) string {
	if !known(c.calm) {
		return fmt.Sprintf("%s: %s for the slow requests.", subject, format(c.slow))
	}
	return fmt.Sprintf("%s: %s for the slow requests, against %s %s.", subject, format(c.slow), format(c.calm), s.reference)
}
