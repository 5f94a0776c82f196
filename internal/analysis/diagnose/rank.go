package diagnose

import (
	"cmp"
	"slices"
)

// A candidate is a suspect that was named, with the symptom that it explains best.
type candidate struct {
	*suspect
	finding
	of    *symptom
	score float64
	// phases holds every phase in which it was named.
	phases []*phase
}

// rank orders the causes by the severity of a symptom, times the share of it that they explain, times
// the strength of the evidence. A cause then moves ahead of those that it brings about.
func (d *Diagnosis) rank(cases []inquiry) {
	var all []*candidate
	for i := range suspects {
		best := &candidate{suspect: &suspects[i], score: -1}
		for _, c := range cases {
			f := c.findings[best.code]
			if f.state != isNamed {
				continue
			}
			score := c.severity() * f.share * f.weight
			if c.shape == mismeasured {
				score = 2 // no other figure of the phase can be trusted
			}
			best.phases = append(best.phases, c.phase)
			if score > best.score {
				best.finding, best.of, best.score = f, c.symptom, score
			}
		}
		if best.of != nil {
			all = append(all, best)
		}
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(b.score, a.score) })
	for len(all) > 0 {
		next := 0
		for range all { // bounded, should two causes each claim the other
			if root := slices.IndexFunc(all, func(c *candidate) bool { return c.bringsAbout(all[next]) }); root >= 0 {
				next = root
			}
		}
		d.Causes = append(d.Causes, all[next].cause())
		all = slices.Delete(all, next, next+1)
	}
}

func (c *candidate) bringsAbout(effect *candidate) bool {
	listed := slices.Contains(c.effects, effect.code)
	likely := effect.follows && !c.follows && !slices.Contains(effect.effects, c.code)
	return c != effect && slices.Contains(c.phases, effect.of.phase) && (listed || likely)
}

func (c *candidate) cause() Cause {
	return Cause{
		Code: c.code, Title: c.title, Phase: c.of.Phase, Symptom: c.of.Message, Basis: c.basis, Evidence: c.evidence,
		Check: c.check, Remedies: advise(slices.Concat(c.finding.remedies, c.suspect.remedies), c.of.phase.run.changes),
	}
}
