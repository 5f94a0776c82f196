package diagnose

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// preemptions is their number in the phase, and for each of its requests.
func (p *phase) preemptions() (total, each float64) {
	sum := p.summary(telemetry.Preemptions)
	total = math.Round(sum.Mean * sum.Weight)
	return total, total / float64(max(p.Requests.Sent, 1))
}

func kvPressure(s *symptom) finding {
	p := s.phase
	total, each := p.preemptions()
	use, fullest := s.read(telemetry.KVUse), p.summary(telemetry.KVUse).Max
	if !known(total) && !known(use.slow) {
		if s.shape == stalled && s.slow.share(pausedAlone) >= 0.5 {
			return unmeasured("Streams paused while others went on, as preempted ones do. %s", needsKV)
		}
		return unmeasured("%s", needsKV)
	}
	state := fmt.Sprintf("The engine counted %s preemptions, and its KV memory was at most %s full.", figure(total), asShare(fullest))
	// A preemption pauses one stream, but shows that those in the queue lack memory too.
	preempted := total >= 1 && (s.Part == Stream && each >= 0.2*float64(s.Slow)/float64(s.Requests) || s.Part == FirstToken && p.queue.basis != "" && each >= 0.05)
	full := s.Part == FirstToken && p.queue.basis != "" && use.slow >= 0.9
	if s.acrossRuns() {
		_, was := p.baseline.preemptions()
		preempted = preempted && !(each < 1.5*was)
		full = full && !(use.calm >= 0.9)
	}
	if !preempted && !full || s.Part == FirstToken && queueing(s).state != isNamed {
		return ruledOut("%s", state)
	}
	f := named(Measured, 1, state)
	if s.shape == stalled {
		f.add("In %s of the pauses other streams went on, as they do when one is preempted.", asShare(s.slow.share(pausedAlone)))
	} else if full {
		f.add("%s", s.says("KV memory in use while requests waited", use.contrast, asShare))
	}
	need := p.measured.max(func(r *request) float64 { return r.demand })
	needed := tokens(need)
	if bytes := p.run.options.KVTokenBytes; bytes > 0 {
		needed += " (" + size(need*bytes) + ")"
	}
	f.add("The workload needs up to %s of KV memory: the prompts and answers of up to %s requests in flight, with no prefix shared.", needed, figure(p.measured.max(inFlightOf)))
	if have := p.run.kvTokens(); have > 0 {
		f.add("The engine has %s.", tokens(have))
	}
	f.remedies = []remedy{kvMemory.raise("Give the KV cache room for " + needed + " (vLLM's --kv-cache-memory-bytes or --gpu-memory-utilization, llama.cpp's --ctx-size).")}
	return f
}

// pausedAlone reports whether other streams went on through a request's longest gap.
func pausedAlone(r *request) bool { return r.passed >= 3 }

// setting returns the least number among the server's settings whose names start and end so.
func (r *run) setting(prefix string, suffixes ...string) float64 {
	least := unknown
	for name, text := range r.Config.Of(telemetry.Server) {
		for _, suffix := range suffixes {
			if v, err := strconv.ParseFloat(text, 64); err == nil && v > 0 && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) && !(v >= least) {
				least = v
			}
		}
	}
	return least
}

func (r *run) kvTokens() float64 {
	return orElse(r.setting("engine.", ".num_gpu_blocks")*r.setting("engine.", ".block_size"), r.setting("engine.", ".max_total_num_tokens"))
}
