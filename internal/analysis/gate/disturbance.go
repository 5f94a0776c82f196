package gate

import "github.com/assay/assay/internal/analysis/disturbance"

// checkDisturbance reports whether something other than the change bore on one of the separate runs
// of a phase. It would fail a harmless candidate, or hide a slow one.
func (j *judge) checkDisturbance(m *match) (found bool) {
	// Beside an old anchor, a host that has long been busier would hide creep.
	if j.verdict.Evidence.Interleaved || j.anchored {
		return false
	}
	last := len(j.baselines)
	own := disturbance.LoadIn(j.candidate.Telemetry, m.name)
	for i, b := range j.baselines {
		theirs := disturbance.LoadIn(b.Telemetry, m.name)
		disturbed, what := last, own.Beyond(theirs)
		if what == "" {
			disturbed, what = i, theirs.Beyond(own)
		}
		if what != "" {
			found = true
			j.refuse(CodeDisturbed, m.name, "The run of %s was disturbed: %s in the other run. Measure it again, or run a duel.", j.nameOf(disturbed), what)
		}
	}
	return found
}
