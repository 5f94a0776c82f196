package diagnose

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// heldByPrefill reports whether all streams stood still until another request got its first token.
func heldByPrefill(r *request) bool { return r.prefills > 0 && !pausedAlone(r) && r.gap() >= 3*r.pace }

// pausedOf is the share of a stream's time that is beyond its own steady pace.
func pausedOf(r *request) float64 { return math.Max(0, 1-r.pace/r.tpot) }

func prefillInterference(s *symptom) finding {
	held := s.slow.where(heldByPrefill)
	coincidence := fmt.Sprintf("In %s the longest gap stopped every stream, and ended as another request got its first token.", outOf(len(held), len(s.slow)))
	share := float64(len(held)) / float64(len(s.slow))
	if share < 0.6 {
		return ruledOut("%s", coincidence)
	}
	paused := s.contrast(pausedOf)
	pauses := s.says("Share of a stream's time spent in pauses", paused, asShare)
	if s.shape != stalled {
		// A slower engine stretches its pauses and its steps alike.
		share = s.contrast(func(r *request) float64 { return r.tpot - r.pace }).rise() / s.excess()
		if !(share >= 0.5 && paused.rise() >= 0.1) {
			return ruledOut("%s", pauses)
		}
	}
	prompt := held.median(func(r *request) float64 { return r.prefilled / r.prefills })
	usual := s.phase.measured.median((*request).computed)
	f := named(Inferred, share, coincidence, fmt.Sprintf("Those gaps lasted about %s. The prompts that caused them had %s to compute, where the phase's median is %s.",
		asTime(held.median((*request).gap)), tokens(prompt), tokens(usual)), pauses)
	// Every engine that batches pauses its streams for a usual prompt.
	f.ordinary = !s.userExpected() && !(prompt >= 3*usual && prompt >= usual+256)
	f.follows = true
	return f
}

// lightLoad is the most streams at which a GPU can be expected to have compute to spare for drafts.
const lightLoad = 16

func speculation(s *symptom) finding {
	accepted := s.read(telemetry.SpecAcceptance)
	if !known(accepted.slow) {
		if s.phase.run.has(telemetry.Preemptions) {
			return ruledOut("The engine's metrics count no draft tokens.")
		}
		return unmeasured("%s", needsEngine)
	}
	rate := s.says("Draft tokens accepted", accepted.contrast, asShare)
	if fall := -accepted.rise(); fall >= 0.1 && accepted.order <= 0.25 && accepted.z <= -2.5 {
		return named(Correlation, 1, rate)
	}
	streams := s.slow.median(streamingOf)
	if b := s.phase.baseline; s.acrossRuns() && b.run.has(telemetry.EngineRunning) && !b.run.has(telemetry.SpecAcceptance) && (accepted.slow < 0.5 || streams > lightLoad) {
		return named(Correlation, 1, rate, fmt.Sprintf("The baseline drafted none. This run had %s streams at once.", figure(streams)))
	}
	return ruledOut("%s", rate)
}

func decodeBound(s *symptom) finding {
	p, pace := s.phase, s.contrast(paceOf)
	steps := s.says("The steady time per token, pauses aside", pace, asTime)
	share := (pace.slow - s.expected) / s.excess()
	if s.shape == regressed {
		share = pace.rise() / s.excess()
	}
	if s.shape == stalled || !(share >= 0.5) {
		return ruledOut("%s", steps)
	}
	f := named(Inferred, share, steps)
	if streams := s.contrast(streamingOf); streams.order >= 0.75 && streams.slow >= 1.5*streams.calm {
		f.add("%s", s.says("Streams decoded at once", streams, figure))
	}
	if context := s.contrast(inputOf); context.above(1.5, 1000) {
		f.add("%s", s.says("The context that each step reads", context, tokens))
	}
	if memory := s.read(telemetry.GPUMemoryBusy); memory.slow >= 0.7 {
		f.add("The GPU's memory was busy %s of the time.", asShare(memory.slow))
	}
	if limit := p.bandwidth(); limit != nil && limit.Share >= 0.6 && limit.Share <= 1 {
		f.add("%s", limit.Message)
	}
	if s.acrossRuns() {
		if now, was := p.run.Report.Run.Engine.Weights, p.baseline.run.Report.Run.Engine.Weights; now != was && now != "" && was != "" {
			f.add("The weights are %.80q, where the baseline had %.80q.", now, was)
		}
		// Whatever slows the whole machine slows prefill as much.
		first := p.measured.median(ttftOf) / p.baseline.measured.median(ttftOf)
		if slower := pace.slow / pace.calm; s.Reach == Median && slower >= 1.2 && first-1 < (slower-1)/3 {
			f.add("Steps took %s times as long as in the baseline and the first token %s times, so the loss is in decode itself.", figure(slower), figure(first))
		}
	}
	if len(f.evidence) == 1 {
		return unmeasured("%s Nothing shows what limits it: give --weight-bytes and --memory-bandwidth, or sample the server's host.", steps)
	}
	f.ordinary = !s.userExpected()
	f.remedies = p.decodeRemedies()
	return f
}

// fp8Capability is the first CUDA compute capability with FP8 arithmetic.
const fp8Capability = 8.9

func (p *phase) decodeRemedies() (remedies []remedy) {
	fewerBits := "Use lower precision, so that each step reads fewer bytes: 8-bit or 4-bit weights. FP8 compute needs compute capability 8.9 or higher"
	switch capability := p.run.setting("gpu.", ".compute_capability", ".compute_cap"); {
	case capability >= fp8Capability:
		fewerBits += fmt.Sprintf(", and this GPU has %.1f.", capability)
	case known(capability):
		fewerBits += fmt.Sprintf(", and this GPU has %.1f: keep to weight-only formats.", capability)
	default:
		fewerBits += "."
	}
	bits := bitsOf("", p.run.Config.Of(telemetry.Server)[quantizationByName])
	if bits <= 8 {
		fewerBits = "Use lower precision, so that each step reads fewer bytes: 4-bit weights."
	}
	if !(bits <= 4) {
		remedies = append(remedies, precision.lower(fewerBits+" Check the answers with the agreement scenario."))
	}
	remedies = append(remedies, modelFile.lower("Use a smaller model."), tensorParallel.raise("Use tensor parallelism, which adds the memory bandwidth of several GPUs."))
	if streams := p.measured.median(streamingOf); streams <= lightLoad && p.queue.basis == "" && !p.run.has(telemetry.SpecAcceptance) {
		remedies = append(remedies, drafting.raise(fmt.Sprintf("Try speculative decoding, which pays only at light to medium load. Streams at once here: %s.", figure(streams))))
	}
	return remedies
}

func (p *phase) bandwidth() *Bandwidth {
	o, step := p.run.options, p.measured.median(paceOf)
	if o.WeightBytes <= 0 || o.Bandwidth <= 0 || !(step > 0) {
		return nil
	}
	b := &Bandwidth{Phase: p.Name, StepMS: step, LimitMS: 1000 * o.WeightBytes / o.Bandwidth}
	b.Share = b.LimitMS / step
	b.Message = fmt.Sprintf("Reading %s of weights at %s takes %s, which allows a stream %s tokens a second. A token took %s: %s of that limit.",
		size(o.WeightBytes), byteRate(o.Bandwidth), asTime(b.LimitMS), figure(1000/b.LimitMS), asTime(step), asShare(b.Share))
	if b.Share > 1 {
		b.Message += " That is beyond it, so a step reads less (a mixture of experts), yields several tokens (speculation), or the figures are wrong."
	}
	return b
}
