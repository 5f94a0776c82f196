package diagnose

import (
	"fmt"
	"math"
	"slices"
)

// startsCold reports whether the engine was restarted, or left idle, before each block.
func (p *phase) startsCold() bool { return len(p.Plan.Starts) > 0 || p.Plan.IdleUS > 0 }

// settled returns the requests that show what the phase's prompts cost once the engine is going.
func (p *phase) settled() group {
	later := func(r *request) bool { return r.sent > r.phase.opened[r.block] }
	calm := p.measured.where(later)
	if len(calm) >= 5 || !p.startsCold() {
		return calm
	}
	usual, load := p.measured.median((*request).computed), p.measured.median(inFlightOf)
	for _, other := range p.run.phases {
		if other != p {
			calm = append(calm, other.measured.where(func(r *request) bool {
				return later(r) && r.inFlight == load && math.Abs(r.computed()-usual) <= usual/4
			})...)
		}
	}
	return calm
}

// slowStart finds blocks that are slow from their very first request, and then recover for good.
func (p *phase) slowStart() *symptom {
	settled := p.settled()
	usual, work := settled.median(ttftOf), settled.median((*request).computed)
	isSlow := func(r *request) bool { return r.ttft >= math.Max(2*usual, usual+stallMS) }
	var slow group
	recovered := map[int]bool{}
	for _, r := range p.measured {
		// Requests that start together share the engine, and a first prompt has nothing to reuse.
		shared := usual * (r.inFlight + r.joined) / settled.median(inFlightOf)
		if r.sent == p.opened[r.block] && (r.ttft < 1.5*shared || r.computed() > 1.5*work+32) || !isSlow(r) {
			recovered[r.block] = true
		} else if !recovered[r.block] {
			slow = append(slow, r)
		}
	}
	if len(slow) == 0 || slow[0].sent != p.opened[slow[0].block] {
		return nil
	}
	_, calm := settled.split(func(r *request) bool { return slices.Contains(slow, r) })
	// A quick request beforehand shows that the engine was going already.
	going := !p.startsCold() && (p != p.run.phases[0] || p.unmeasured.share(isSlow) < 1)
	relapses := calm.share(func(r *request) bool { return isSlow(r) && r.ttft >= slow.median(ttftOf)/2 })
	if going || len(calm) < 3 || relapses > 0.01 {
		return nil
	}
	s := p.symptom(opening, FirstToken, ttftOf, slow, calm, "for the later ones")
	return s.withMessage("The first requests (" + s.slowCount() + ") took %s to the first token, against %s for later ones.")
}

func coldStart(s *symptom) finding {
	start := s
	if s.shape != opening {
		start = s.phase.slowStart()
		if start == nil || s.Reach == Median && start.Reach != Median || 2*start.Slow < s.Slow {
			return ruledOut("The slow requests were not just the first ones.")
		}
	}
	p := s.phase
	f := named(Inferred, 1, fmt.Sprintf("The first request took %s. %s", asTime(start.slow[0].ttft), start.says("Mean prompt", start.contrast(inputOf), tokens)))
	switch {
	case len(p.Plan.Starts) > 0:
		f.basis = Measured
		f.add("They followed a start of the engine or a loading of its model, of which the phase had %d.", len(p.Plan.Starts))
	case p.Plan.IdleUS > 0:
		f.add("Each followed %s of silence.", asTime(millis(p.Plan.IdleUS)))
	default:
		f.add("They opened the run, and the %d later requests were not as slow.", len(start.calm))
	}
	return f
}
