package diagnose

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/evidence/telemetry"
)

const (
	// An engine that wants at least computingCores is paced by the processors that it gets.
	computingCores = 0.5
	// One that gets under idleCores mostly sleeps, and its threads' waits are not its requests'.
	idleCores = 0.1
	// starvedShare of its wanted time without a processor makes it a third slower.
	starvedShare = 0.25
)

// denied is the share of the time that the engine wanted a processor and had none.
func denied(used, waited float64) float64 { return waited / (used + waited) }

func computes(used, waited float64) bool { return used >= idleCores && used+waited >= computingCores }

// starvation finds an engine that the kernel kept waiting while others ran. A steady hog leaves no
// quick requests to compare with, but the time that it takes is itself measured.
func (p *phase) starvation() *symptom {
	used, waited := p.summary(telemetry.CPUEngine).Mean, p.summary(telemetry.CPUEngineWait)
	others := p.summary(telemetry.CPUOther).Mean
	if waited.Samples < 2 || !(computes(used, waited.Mean) && denied(used, waited.Mean) >= starvedShare && others >= 0.4) {
		return nil
	}
	// Threads that wait side by side count twice, and the engine could gain no more than the others took.
	lost := denied(used, math.Min(waited.Mean, others))
	part, value := Stream, measure(tpotOf)
	if !(lost*p.measured.median(func(r *request) float64 { return millis(r.last - r.first) }) >= noticeMS) {
		part, value = FirstToken, ttftOf
		if lost*p.measured.median(ttftOf) < noticeMS {
			return nil
		}
	}
	s := p.symptom(starved, part, value, p.measured, nil, "")
	s.expected = s.ObservedMS * (1 - lost)
	return s.withMessage("The median " + partNames[part] + " was %s, with the engine kept waiting. Undisturbed, it might at best have been %s.")
}

func hostCPU(s *symptom) finding {
	used, waited, others := s.read(telemetry.CPUEngine), s.read(telemetry.CPUEngineWait), s.read(telemetry.CPUOther)
	busy, steal, pressure := s.read(telemetry.CPUBusy), s.read(telemetry.CPUSteal), s.read(telemetry.PressureCPU)
	if steal.above(2, 0.1) && steal.rise() >= 0.3*s.loss() {
		return named(Correlation, steal.rise()/s.loss(), s.says("Processor time that the hypervisor gave to others", steal.contrast, asShare))
	}
	neighbours := s.says("Processors used by other programs", others.contrast, cores)
	computing := computes(used.slow, orZero(waited.slow))
	lost := contrast{slow: denied(used.slow, waited.slow), calm: denied(used.calm, waited.calm)}
	waiting := s.says("Share of the time that the engine was ready to run and had no processor", lost, asShare)
	switch {
	case s.shape == starved:
		return named(Measured, 1, waiting, neighbours, fmt.Sprintf("The engine got %s, and the host was %s busy.", cores(used.slow), asShare(busy.slow)))
	case computing && lost.rise() >= 0.1 && waited.linesUp() && lost.rise()/(1-lost.calm) >= 0.4*s.loss() && (others.rise() >= 0.25 || s.acrossRuns()):
		return named(Measured, lost.rise()/(1-lost.calm)/s.loss(), waiting, neighbours)
	// A neighbour can also take a core's other thread, its cache or its memory bandwidth, which at most halves its speed.
	case computing && others.above(2, math.Max(0.6, s.read(telemetry.CPUCount).slow/4)) && (!known(waited.slow) || s.loss() <= 0.5):
		return named(Correlation, 0.6, neighbours, fmt.Sprintf("The engine used %s, so its speed depends on the processors.", cores(used.slow)))
	case !computing && waited.above(3, 0.4*s.loss()) && others.rise() >= 0.25:
		f := named(Correlation, waited.rise()/s.loss(), s.says("The engine's threads that had no processor", waited.contrast, cores), neighbours)
		f.follows = used.slow < idleCores
		return f
	case !computing && waited.slow >= computingCores:
		return unmeasured("The engine waited for %s but used only %s, too little to tell what the wait cost its requests.", cores(waited.slow), cores(used.slow))
	case known(lost.slow) && computing:
		return ruledOut("%s", waiting)
	case known(used.slow) && !computing:
		return ruledOut("The engine used %s, and waited for %s.", cores(used.slow), cores(waited.slow))
	case known(used.slow):
		return ruledOut("%s", neighbours)
	case !known(busy.slow):
		return unmeasured("%s", needsHost)
	}
	load := s.says("The host's processors were busy", busy.contrast, asShare)
	if busy.slow >= 0.9 && pressure.above(2, 0.25) && !s.contrast(inFlightOf).above(1.25, 1) {
		return named(Correlation, 0.6, s.says("Time in which some task waited for a processor", pressure.contrast, asShare), load)
	} else if busy.slow >= 0.9 {
		return unmeasured("%s Only a run on the server itself tells the engine's use from others'.", load)
	}
	return ruledOut("%s", load)
}

// busierHost reports whether an engine that is paced by the processors had less of them than for the calm requests.
func (s *symptom) busierHost() bool {
	used, waited := s.read(telemetry.CPUEngine), s.read(telemetry.CPUEngineWait)
	return computes(used.slow, orZero(waited.slow)) &&
		(denied(used.slow, waited.slow)-denied(used.calm, waited.calm) >= 0.05 || s.read(telemetry.CPUOther).rise() >= 0.25)
}

func gpuThrottle(s *symptom) finding {
	clock := highest(s.readings(telemetry.GPUClock), func(r reading) float64 { return -r.rise() })
	drop := -clock.rise() / clock.calm
	clocks := s.says("GPU clock"+clock.on(), clock.contrast, func(v float64) string { return withUnit(v, " MHz") })
	// A GPU at its power cap is normal under load, and an idle one lowers its clock.
	if clock.known() && (drop < 0.05 || drop < 0.3*s.loss() || clock.order > 0.25) {
		return ruledOut("%s", clocks)
	}
	reasons := false
	for _, why := range []struct {
		signal telemetry.Signal
		words  string
	}{{telemetry.GPUThrottleThermal, "heat"}, {telemetry.GPUThrottlePower, "its power cap"}, {telemetry.GPUThrottleOther, "the hardware"}} {
		r := s.read(why.signal)
		reasons = reasons || r.known()
		if !r.above(1, 0.3) {
			continue
		}
		f := named(Correlation, orElse(drop/s.loss(), 0.6), s.says("Time that the GPU"+r.on()+" was slowed by "+why.words, r.contrast, asShare))
		if clock.known() {
			f.basis = Measured
			f.add("%s", clocks)
		}
		if heat := s.readOn(telemetry.GPUTemperature, r); heat.known() {
			f.add("%s", s.says("Its temperature", heat.contrast, celsius))
		}
		return f
	}
	switch use := s.readOn(telemetry.GPUUse, clock); {
	case clock.known() && clock.z <= -2.5 && use.slow >= 0.8:
		return named(Correlation, drop/s.loss(), clocks, fmt.Sprintf("The GPU was %s busy, so it was not idling. It gave no reason for the lower clock.", asShare(use.slow)))
	case reasons:
		return ruledOut("The GPU was throttled no more for the slow requests than for the others.")
	}
	return unmeasured("%s", needsGPU)
}

func celsius(v float64) string { return withUnit(v, " °C") }
