// Package disturbance tells from a run's telemetry whether something other than its engine bore on it.
package disturbance

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// A Load holds the means of some signals of the server's host during a phase, as far as they are known.
type Load map[telemetry.Signal]float64

var signals = []telemetry.Signal{
	telemetry.CPUCount, telemetry.CPUEngine, telemetry.CPUEngineWait, telemetry.CPUOther, telemetry.CPUSteal, telemetry.GPUThrottleThermal,
}

// LoadIn takes each signal from the device where it was highest.
func LoadIn(t *telemetry.Timeline, phase string) Load {
	l := Load{}
	for _, signal := range signals {
		for _, s := range t.OfServer(signal) {
			if sum := s.Phases[phase]; sum.Samples >= 2 && !(l.of(signal) >= sum.Mean) {
				l[signal] = sum.Mean
			}
		}
	}
	return l
}

// Usual returns the median of each signal.
func Usual(all []Load) Load {
	usual := Load{}
	for _, signal := range signals {
		var values []float64
		for _, l := range all {
			if v, ok := l[signal]; ok {
				values = append(values, v)
			}
		}
		if len(values) > 0 {
			usual[signal] = stats.Median(values)
		}
	}
	return usual
}

// of is NaN where the signal is unknown, so that no comparison with it holds.
func (l Load) of(signal telemetry.Signal) float64 {
	if v, ok := l[signal]; ok {
		return v
	}
	return math.NaN()
}

// denied is the share of the time that the engine wanted a core and had to wait.
func (l Load) denied() float64 {
	return l.of(telemetry.CPUEngineWait) / (l.of(telemetry.CPUEngine) + l.of(telemetry.CPUEngineWait))
}

// Beyond says what hindered an engine under l that did not under calm, or returns "".
func (l Load) Beyond(calm Load) string {
	const (
		// An engine that wants fewer cores than this mostly sleeps, and does not mind its neighbours.
		computing = 0.1
		// Neighbours hinder an engine by keeping it waiting, or by taking a quarter of the machine: its
		// cores' other threads, its caches and its memory bandwidth.
		waitShare, fewCores, manyCores = 0.1, 0.25, 0.6
		stealShare, heatShare          = 0.1, 0.3
	)
	others, steal, heat := telemetry.CPUOther, telemetry.CPUSteal, telemetry.GPUThrottleThermal
	more := func(signal telemetry.Signal) float64 { return l.of(signal) - calm.of(signal) }
	engine := l.of(telemetry.CPUEngine)
	switch {
	case engine+max(l.of(telemetry.CPUEngineWait), 0) >= computing && more(others) >= fewCores && l.denied()-calm.denied() >= waitShare,
		engine >= computing && more(others) >= max(manyCores, l.of(telemetry.CPUCount)/4):
		return fmt.Sprintf("other programs took %s cores of its host, against %s", words.Short(l[others]), words.Short(math.Round(100*calm[others])/100))
	case !(engine < computing) && more(steal) >= stealShare:
		return fmt.Sprintf("the hypervisor took %s of its processors' time, against %s", words.Percent(l[steal]), words.Percent(calm[steal]))
	case more(heat) >= heatShare:
		return fmt.Sprintf("heat slowed its GPU for %s of the time, against %s", words.Percent(l[heat]), words.Percent(calm[heat]))
	}
	return ""
}

// Hindrance says what held an engine back whatever it is compared with, and for what share of the time.
// That is 0 where nothing did.
func (l Load) Hindrance() (share float64, what string) {
	const (
		// An engine that gets under idleCores, or wants under computingCores, mostly sleeps.
		idleCores, computingCores = 0.1, 0.5
		// A quarter of the time makes it a third slower.
		telling = 0.25
	)
	used, steal, heat := l.of(telemetry.CPUEngine), l.of(telemetry.CPUSteal), l.of(telemetry.GPUThrottleThermal)
	switch {
	case used >= idleCores && used+l.of(telemetry.CPUEngineWait) >= computingCores && l.denied() >= telling:
		return l.denied(), "the engine lacked a processor " + words.Percent(l.denied()) + " of the time that it wanted one"
	case !(used < idleCores) && steal >= telling:
		return steal, "the hypervisor took " + words.Percent(steal) + " of the processors' time"
	case heat >= telling:
		return heat, "heat slowed the GPU " + words.Percent(heat) + " of the time"
	}
	return 0, ""
}

// Worst gives the hindrance of the phase that had most. It is empty without one, or without telemetry.
func Worst(t *telemetry.Timeline) (phase, what string) {
	if t == nil {
		return "", ""
	}
	var worst float64
	for _, s := range t.Stretches {
		if share, said := LoadIn(t, s.Phase).Hindrance(); share > worst {
			worst, phase, what = share, s.Phase, said
		}
	}
	return phase, what
}
