package gate

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// hostLoad is what the telemetry says of the server's host during a phase. What it does not say is NaN.
type hostLoad struct {
	cores, engine, engineWait, others float64 // in cores
	steal, heat                       float64 // as shares of the time
}

func hostLoadIn(t *telemetry.Timeline, phase string) hostLoad {
	mean := func(signal telemetry.Signal) float64 {
		highest := math.NaN()
		for _, s := range t.OfServer(signal) {
			if sum := s.Phases[phase]; sum.Samples >= 2 && !(highest >= sum.Mean) {
				highest = sum.Mean
			}
		}
		return highest
	}
	return hostLoad{
		cores: mean(telemetry.CPUCount), engine: mean(telemetry.CPUEngine), engineWait: mean(telemetry.CPUEngineWait),
		others: mean(telemetry.CPUOther), steal: mean(telemetry.CPUSteal), heat: mean(telemetry.GPUThrottleThermal),
	}
}

// disturbance says what hindered an engine under h that did not under calm, or returns "".
func (h hostLoad) disturbance(calm hostLoad) string {
	const (
		// An engine that wants fewer cores than this mostly sleeps, and does not mind its neighbours.
		computing = 0.1
		// Neighbours hinder an engine by keeping it waiting, or by taking a quarter of the machine: its
		// cores' other threads, its caches and its memory bandwidth.
		waitShare, fewCores, manyCores = 0.1, 0.25, 0.6
		stealShare, heatShare          = 0.1, 0.3
	)
	denied := func(h hostLoad) float64 { return h.engineWait / (h.engine + h.engineWait) }
	taken := h.others - calm.others
	switch {
	case h.engine+max(h.engineWait, 0) >= computing && taken >= fewCores && denied(h)-denied(calm) >= waitShare,
		h.engine >= computing && taken >= max(manyCores, h.cores/4):
		return fmt.Sprintf("other programs took %s cores of its host, against %s", words.Short(h.others), words.Short(math.Round(100*calm.others)/100))
	case !(h.engine < computing) && h.steal-calm.steal >= stealShare:
		return fmt.Sprintf("the hypervisor took %s of its processors' time, against %s", words.Percent(h.steal), words.Percent(calm.steal))
	case h.heat-calm.heat >= heatShare:
		return fmt.Sprintf("heat slowed its GPU for %s of the time, against %s", words.Percent(h.heat), words.Percent(calm.heat))
	}
	return ""
}

// checkDisturbance reports whether something other than the change bore on one of the separate runs
// of a phase. It would fail a harmless candidate, or hide a slow one.
func (j *judge) checkDisturbance(m *match) (found bool) {
	if j.verdict.Evidence.Interleaved {
		return false
	}
	last := len(j.baselines)
	own := hostLoadIn(j.candidate.Telemetry, m.name)
	for i, b := range j.baselines {
		theirs := hostLoadIn(b.Telemetry, m.name)
		disturbed, what := last, own.disturbance(theirs)
		if what == "" {
			disturbed, what = i, theirs.disturbance(own)
		}
		if what != "" {
			found = true
			j.refuse(CodeDisturbed, m.name, "The run of %s was disturbed: %s in the other run. Measure it again, or run a duel.", j.nameOf(disturbed), what)
		}
	}
	return found
}
